package factor

import (
	"math"
	"math/rand/v2"
)

// stream returns one of a seed's many generators. Work that runs side by side takes one for each piece.
func stream(seed uint64, number int) *rand.Rand {
	const spreader = 0x9e3779b97f4a7c15
	return rand.New(rand.NewPCG(seed, spreader*uint64(number+1)))
}

// tiniest keeps gamma draws, their products and their logarithms finite.
const tiniest = 1e-140

// drawGamma has rate 1 (Marsaglia and Tsang 2000). It is gonum's method, without the set-up that gonum repeats for each draw.
func drawGamma(rng *rand.Rand, shape float64) float64 {
	if shape < 1 {
		return max(tiniest, drawGamma(rng, shape+1)*exp(-rng.ExpFloat64()/shape))
	}
	d := shape - 1.0/3
	c := 1 / math.Sqrt(9*d)
	for {
		z := rng.NormFloat64()
		v := 1 + c*z
		if v <= 0 {
			continue
		}
		v, z = v*v*v, z*z
		if u := rng.Float64(); u < 1-0.0331*z*z || math.Log(u) < z/2+d*(1-v+math.Log(v)) {
			return d * v
		}
	}
}

// drawBinomial counts the successes in n trials.
func drawBinomial(rng *rand.Rand, n, p float64) float64 {
	switch {
	case p > 0.5:
		return n - drawBinomial(rng, n, 1-p)
	case n*p >= 10:
		return binomialByRejection(rng, n, p)
	}
	u := rng.Float64()
	if u < 1-n*p { // That is at most the chance of none.
		return 0
	}
	odds, mass, x := p/(1-p), exp(n*math.Log1p(-p)), 0.0
	for u > mass && x < n && mass > 0 {
		u, mass, x = u-mass, mass*(odds*(n-x)/(x+1)), x+1
	}
	return x
}

// binomialByRejection is Hörmann's (1993) transformed rejection with squeeze, for p ≤ ½ and np ≥ 10.
func binomialByRejection(rng *rand.Rand, n, p float64) float64 {
	deviation := math.Sqrt(n * p * (1 - p))
	b := 1.15 + 2.53*deviation
	a, squeeze := -0.0873+0.0248*b+0.01*p, 0.92-4.2/b
	for {
		u, v := rng.Float64()-0.5, rng.Float64()
		margin := 0.5 - math.Abs(u)
		x := math.Floor((2*a/margin+b)*u + n*p + 0.5)
		if margin >= 0.07 && v <= squeeze {
			return x
		}
		if !(x >= 0 && x <= n) {
			continue
		}
		mode, odds := math.Floor((n+1)*p), p/(1-p)
		v *= (2.83 + 5.1/b) * deviation / (a/(margin*margin) + b)
		const near = 40 // Products are cheaper than logarithms this close to the mode.
		if math.Abs(x-mode) > near {
			if math.Log(v) <= logFactorial(mode)+logFactorial(n-mode)-logFactorial(x)-logFactorial(n-x)+(x-mode)*math.Log(odds) {
				return x
			}
			continue
		}
		ratio := 1.0
		for i := min(x, mode); i < max(x, mode); i++ {
			ratio *= odds * (n - i) / (i + 1)
		}
		if (x >= mode && v <= ratio) || (x < mode && v*ratio <= 1) {
			return x
		}
	}
}

// slice takes one step of slice sampling (Neal 2003) from current, on a density that lies between low and high.
// It stays where it is if its tries run out.
func slice(rng *rand.Rand, logDensity func(float64) float64, low, current, high float64, tries int) float64 {
	height := logDensity(current) - rng.ExpFloat64()
	for range tries {
		switch x := low + rng.Float64()*(high-low); {
		case logDensity(x) >= height:
			return x
		case x < current:
			low = x
		default:
			high = x
		}
	}
	return current
}

func logFactorial(n float64) float64 { return logGamma(n + 1) }

func logGamma(x float64) float64 {
	value, _ := math.Lgamma(x)
	return value
}
