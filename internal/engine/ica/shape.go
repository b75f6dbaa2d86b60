package ica

import (
	"math"

	"github.com/icad-project/icad/internal/engine/kernel"
)

// shape is the function f that a pass applies to a component: a contrast, or minus a log density.
type shape struct {
	family family
	spline *kernel.Spline
}

type family int

const (
	logCosh      family = iota // ln cosh y
	logCoshScore               // the same without E[f], which FastICA does not need
	bell                       // −exp(−y²/2)
	quartic                    // y⁴/4
	fitted                     // the spline
)

// named returns the shape that the nonlinearity parameter asks for.
func named(nonlinearity string) shape {
	return shape{family: map[string]family{"exp": bell, "cube": quartic}[nonlinearity]}
}

// everywhere gives every component this shape.
func (s shape) everywhere(int) shape { return s }

// applyScore replaces y by f′(y), and returns Σ f″(y) and Σ f(y).
func applyScore[F kernel.Float](s shape, y []F) (slope, total float64) {
	switch s.family {
	case logCosh:
		return kernel.LogCosh(y)
	case logCoshScore:
		return kernel.Tanh(y), 0
	case bell:
		return kernel.Bell(y)
	case quartic:
		var buffer [blockSamples]F
		square := buffer[:len(y)]
		kernel.Times(square, y, y)
		kernel.Times(y, y, square)
		return 3 * float64(kernel.Sum(square)), float64(kernel.Dot(square, square)) / 4
	default:
		return kernel.SplineScore(y, s.spline)
	}
}

// underGaussian says how a shape's statistics behave for a standard Gaussian y.
type underGaussian struct {
	// mean is E[f].
	mean float64
	// spread is √T times the standard error of E[f″ − y·f′], whose expectation is zero.
	spread float64
}

// gaussian integrates the shape against the normal density, by the trapezoid rule.
func (s shape) gaussian() (g underGaussian) {
	if s.family == logCoshScore {
		s.family = logCosh
	}
	const step = 0.25
	var square, alongVariance float64
	for y := -9.0; y <= 9; y += step {
		weight, score := step*math.Exp(-y*y/2)/math.Sqrt(2*math.Pi), []float64{y}
		slope, value := applyScore(s, score)
		statistic := slope - y*score[0]
		g.mean += weight * value
		square += weight * statistic * statistic
		alongVariance += weight * statistic * (y*y - 1) / math.Sqrt2
	}
	// Whitening fixes the variance, which takes that part of the error away.
	g.spread = math.Sqrt(square - alongVariance*alongVariance)
	return g
}

// nonGaussianity returns E[f″]E[y²] − E[y·f′] for each component. It is zero for a
// Gaussian, and for ln cosh it is positive when the tails are heavy.
func (m *moments) nonGaussianity(variance func(i int) float64) []float64 {
	kappa := make([]float64, len(m.slope))
	for i := range kappa {
		kappa[i] = m.slope[i]*variance(i) - m.cross.At(i, i)
	}
	return kappa
}
