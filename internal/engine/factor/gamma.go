package factor

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mathext"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/fault"
)

var errNotFinite = fault.Invalidf("", "the fit left the range of floating-point numbers; use priors nearer to the defaults")

// Gamma is the distribution with mean Shape/Rate.
type Gamma struct{ Shape, Rate float64 }

func (g Gamma) mean() float64    { return g.Shape / g.Rate }
func (g Gamma) meanLog() float64 { return mathext.Digamma(g.Shape) - math.Log(g.Rate) }

func (g Gamma) draw(rng *rand.Rand) float64 { return drawGamma(rng, g.Shape) / g.Rate }

// given is the conjugate update.
func (g Gamma) given(count, exposure float64) Gamma { return Gamma{g.Shape + count, g.Rate + exposure} }

func (g Gamma) entropy() float64 {
	return g.Shape - math.Log(g.Rate) + logGamma(g.Shape) + (1-g.Shape)*mathext.Digamma(g.Shape)
}

// divergence is Kullback and Leibler's, of g from a prior.
func (g Gamma) divergence(prior Gamma) float64 {
	return logGamma(prior.Shape) - prior.Shape*math.Log(prior.Rate) - (prior.Shape-1)*g.meanLog() + prior.Rate*g.mean() - g.entropy()
}

// ShapePrior is uniform in the logarithm of a gamma shape. Equal ends fix the shape.
type ShapePrior struct{ Least, Most float64 }

// AnyShape reaches from entries that are nearly all zero to entries that are nearly all alike.
var AnyShape = ShapePrior{0.03, 50}

func (p ShapePrior) nearest(shape float64) float64 { return min(max(shape, p.Least), p.Most) }

// population sums up n values θ ~ Gamma(a, a·β), as far as they tell of the shape a.
// Spread is Σ (ln βθ − βθ), which is −n when all are alike, and lower otherwise.
type population struct{ n, spread float64 }

// logDensity is that of the values' logarithms.
func (p population) logDensity(shape float64) float64 {
	return p.n*(shape*math.Log(shape)-logGamma(shape)) + shape*p.spread
}

// bestShape finds by bisection where logDensity, which is concave, is level.
func (p population) bestShape(prior ShapePrior) float64 {
	low, high := prior.Least, prior.Most
	for high > low*(1+1e-6) {
		if a := math.Sqrt(low * high); p.n*(math.Log(a)+1-mathext.Digamma(a))+p.spread > 0 {
			low = a
		} else {
			high = a
		}
	}
	return low
}

func (p population) drawShape(rng *rand.Rand, prior ShapePrior, current float64) float64 {
	if prior.Least == prior.Most {
		return current
	}
	const tries = 60 // The bracket is then down to rounding.
	return math.Exp(slice(rng, func(log float64) float64 { return p.logDensity(math.Exp(log)) }, math.Log(prior.Least), math.Log(current), math.Log(prior.Most), tries))
}

// sumOfLogs adds the exponents and multiplies the mantissas of positive numbers. A negative one gives NaN.
func sumOfLogs[F kernel.Float](x []F) (sum float64) {
	const mantissaBits, bias, together = 52, 1023, 1000
	for chunk := range slices.Chunk(x, together) {
		product, exponents, signs := 1.0, uint64(0), uint64(0)
		for _, v := range chunk {
			bits := math.Float64bits(float64(v))
			product *= math.Float64frombits(bits&(1<<mantissaBits-1) | bias<<mantissaBits)
			exponents, signs = exponents+bits>>mantissaBits, signs|bits
		}
		if signs>>63 != 0 {
			return math.NaN()
		}
		sum += math.Log(product) + math.Ln2*(float64(exponents)-bias*float64(len(chunk)))
	}
	return sum
}
