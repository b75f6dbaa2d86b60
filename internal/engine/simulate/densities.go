package simulate

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// Density draws one value from a distribution with mean 0 and variance 1.
type Density func(*rand.Rand) float64

// Gaussian is the standard normal Density.
func Gaussian(r *rand.Rand) float64 { return r.NormFloat64() }

// Laplace is a Density with excess kurtosis 3.
func Laplace(r *rand.Rand) float64 { return sign(r) * r.ExpFloat64() / math.Sqrt2 }

// Uniform is a Density with excess kurtosis −1.2.
func Uniform(r *rand.Rand) float64 { return (r.Float64() - 0.5) * math.Sqrt(12) }

// Exponential is a Density with skewness 2 and excess kurtosis 6.
func Exponential(r *rand.Rand) float64 { return r.ExpFloat64() - 1 }

// Binary is the Density of −1 or 1.
func Binary(r *rand.Rand) float64 { return sign(r) }

func sign(r *rand.Rand) float64 { return float64(2*r.IntN(2) - 1) }

// StudentT returns Student's distribution, for three or more degrees of freedom.
func StudentT(degrees int) Density {
	return func(r *rand.Rand) float64 {
		chiSquare := 0.0
		for range degrees {
			g := r.NormFloat64()
			chiSquare += g * g
		}
		return r.NormFloat64() * math.Sqrt(float64(degrees-2)/chiSquare)
	}
}

// Sparse returns a distribution that is Gaussian with probability active, and otherwise zero.
func Sparse(active float64) Density {
	return func(r *rand.Rand) float64 {
		if r.Float64() >= active {
			return 0
		}
		return r.NormFloat64() / math.Sqrt(active)
	}
}

// Blend returns the standardised mixture of shifted and scaled copies of one
// distribution. The weights need not sum to 1.
func Blend(base Density, weights, means, deviations []float64) Density {
	total := floats.Sum(weights)
	mean, variance := floats.Dot(weights, means)/total, 0.0
	for i, w := range weights {
		variance += w / total * (deviations[i]*deviations[i] + (means[i]-mean)*(means[i]-mean))
	}
	return func(r *rand.Rand) float64 {
		i := 0
		for u := r.Float64() * total; i < len(weights)-1 && u >= weights[i]; i++ {
			u -= weights[i]
		}
		return (means[i] - mean + deviations[i]*base(r)) / math.Sqrt(variance)
	}
}

// BachJordan returns the 18 test distributions of Bach and Jordan (2002), (a) to (r).
func BachJordan() []Density {
	type v = []float64
	return []Density{
		StudentT(3), Laplace, Uniform, StudentT(5), Exponential,
		Blend(Laplace, v{1, 1}, v{-1, 1}, v{.5, .5}),
		Blend(Gaussian, v{1, 1}, v{-.5, .5}, v{.15, .15}),
		Blend(Gaussian, v{1, 1}, v{-.5, .5}, v{.4, .4}),
		Blend(Gaussian, v{1, 1}, v{-.5, .5}, v{.5, .5}),
		Blend(Gaussian, v{1, 3}, v{-.5, .5}, v{.15, .15}),
		Blend(Gaussian, v{1, 2}, v{-.7, .5}, v{.4, .4}),
		Blend(Gaussian, v{1, 2}, v{-.7, .5}, v{.5, .5}),
		Blend(Gaussian, v{1, 2, 2, 1}, v{-1, -.33, .33, 1}, v{.16, .16, .16, .16}),
		Blend(Gaussian, v{1, 2, 2, 1}, v{-1, -.2, .2, 1}, v{.2, .3, .3, .2}),
		Blend(Gaussian, v{1, 2, 2, 1}, v{-.7, -.2, .2, .7}, v{.2, .3, .3, .2}),
		Blend(Gaussian, v{1, 1, 2, 1}, v{-1, .3, -.3, 1.1}, v{.2, .2, .2, .2}),
		Blend(Gaussian, v{1, 3, 2, .5}, v{-1, -.2, .3, 1}, v{.2, .3, .2, .2}),
		Blend(Gaussian, v{1, 2, 2, 1}, v{-.8, -.2, .2, .5}, v{.22, .3, .3, .2}),
	}
}
