package factor

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mathext"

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
	return math.Exp(slice(rng, func(log float64) float64 { return p.logDensity(math.Exp(log)) }, math.Log(prior.Least), math.Log(current), math.Log(prior.Most)))
}

// logSum adds up logarithms, taking one for many terms. Each must lie within 1e±150. Start from noLogs.
type logSum struct{ product, sum float64 }

var noLogs = logSum{product: 1}

func (l *logSum) add(x float64) {
	if l.product *= x; l.product < 1e-150 || l.product > 1e150 {
		l.product, l.sum = 1, l.value()
	}
}

func (l *logSum) value() float64 { return l.sum + math.Log(l.product) }
