package prior

import (
	"math"
	"testing"

	"github.com/icad-project/icad/internal/engine/simulate"
)

func TestKnownShapesHaveTheirKurtosis(t *testing.T) {
	for excess, want := range map[float64]Shape{3: 1, 0: 2, 22.2: 0.5} {
		if got := WithKurtosis(excess); math.Abs(float64(got-want)) > 1e-3 {
			t.Errorf("kurtosis %g has shape %g, want %g", excess, got, want)
		}
	}
}

func TestShrinkageHasTheClosedForms(t *testing.T) {
	const noise = 0.3
	laplace, gauss := Shape(1).Shrinkage(noise), Shape(2).Shrinkage(noise)
	for _, y := range []float64{-40, -2, -0.1, 0, 0.2, 0.9, 15.99, 100} {
		soft, linear := math.Copysign(min(math.Abs(y), math.Sqrt2*noise), y), y*noise/(1+noise)
		if a, b := float64(laplace.Odd(float32(y))), float64(gauss.Odd(float32(y))); math.Abs(a-soft)+math.Abs(b-linear) > 1e-4 {
			t.Errorf("at %g: %g and %g, want %g and %g", y, a, b, soft, linear)
		}
	}
}

func TestMarginalFindsTheShapeUnderNoise(t *testing.T) {
	r, y := simulate.Rand(1), make([]float32, 200_000)
	for i := range y {
		y[i] = float32(simulate.Laplace(r) + 0.5*r.NormFloat64())
	}
	m := NewMarginal(1.25)
	m.Add(y)
	shape, atTruth := m.Fit(0.25)
	_, tooLow := m.Fit(0.15)
	_, tooHigh := m.Fit(0.35)
	if math.Abs(float64(shape)-1) > 0.03 || atTruth < max(tooLow, tooHigh) {
		t.Errorf("shape %.3f; log-likelihoods %.1f, %.1f and %.1f", shape, tooLow, atTruth, tooHigh)
	}
}
