package prior

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"

	"github.com/icad-project/icad/internal/engine/kernel"
)

const (
	// Distributions are held as the masses of cells of cellWidth, out to reach cells on either side of zero.
	cellWidth = 0.04
	reach     = 300
	// rungs is the number of shapes that are tried, five to each doubling. Three of them have names.
	rungs                               = 41
	laplaceRung, gaussRung, uniformRung = 10, 15, rungs - 1
)

// Marginal is the distribution of the size of a noisy signal.
type Marginal struct {
	// counts has a cell for each cellWidth·unit, and unit is the signal's deviation.
	counts [reach + 1]float64
	unit   float64
}

// NewMarginal returns an empty histogram for a centred signal of the given variance.
func NewMarginal(variance float64) *Marginal { return &Marginal{unit: math.Sqrt(variance)} }

// Add counts some values of the signal.
func (m *Marginal) Add(y []float32) {
	perCell := 1 / (cellWidth * m.unit)
	for _, v := range y {
		m.counts[min(reach, uint(math.Abs(float64(v))*perCell+0.5))]++
	}
}

// IsSpike reports whether most of the signal's variance lies beyond the histogram, over 12 deviations out.
func (m *Marginal) IsSpike() bool {
	within := 0.0
	for cell, count := range m.counts[:reach] {
		within += count * float64(cell*cell) * cellWidth * cellWidth
	}
	return within < floats.Sum(m.counts[:])/2
}

// Fit takes the signal for a source plus Gaussian noise of the given variance, which is less
// than the signal's. It returns the most likely shape of the source, and its penalised log-likelihood.
func (m *Marginal) Fit(noiseVariance float64) (Shape, float64) {
	sourceDeviation := math.Sqrt(m.unit*m.unit - noiseVariance)
	blur, stretch := gaussianTaps(math.Sqrt(noiseVariance)/sourceDeviation/cellWidth), m.unit/sourceDeviation
	var likelihood [rungs]float64
	for r, masses := range ladder() {
		blurred := func(cell int) float64 { return kernel.Dot(blur, masses[2*reach+cell-len(blur)/2:][:len(blur)]) }
		for cell, count := range m.counts {
			if count == 0 {
				continue
			}
			mass := 1e-9 // Outliers cost every shape the same.
			if whole, part := math.Modf(float64(cell) * stretch); whole < reach {
				mass += stretch * ((1-part)*blurred(int(whole)) + part*blurred(int(whole)+1))
			}
			likelihood[r] += count * math.Log(mass)
		}
	}
	// A free shape can pass for more or less noise, so it must earn its parameter (Schwarz 1978).
	r, peak := Peak(likelihood[:])
	peak -= math.Log(floats.Sum(m.counts[:])) / 2
	for _, named := range []int{laplaceRung, gaussRung, uniformRung} {
		if likelihood[named] > peak {
			r, peak = float64(named), likelihood[named]
		}
	}
	return rung(r), peak
}

// Peak returns the place and height of the greatest value, refined by a parabola through its neighbours.
func Peak(values []float64) (place, height float64) {
	i := floats.MaxIdx(values)
	if i == 0 || i == len(values)-1 {
		return float64(i), values[i]
	}
	slope, bend := (values[i+1]-values[i-1])/2, 2*values[i]-values[i-1]-values[i+1]
	return float64(i) + slope/bend, values[i] + slope*slope/bend/2
}

func rung(r float64) Shape {
	return sparsest * Shape(math.Pow(float64(flattest/sparsest), r/(rungs-1)))
}

// ladder holds each rung's masses, with reach zeros at both ends to blur into.
var ladder = sync.OnceValue(func() *[rungs][4*reach + 1]float64 {
	var all [rungs][4*reach + 1]float64
	for r := range all {
		b, inside := rung(float64(r)), 0.0
		for cell := range reach + 1 {
			within := mathext.GammaIncReg(1/float64(b), math.Pow((float64(cell)+0.5)*cellWidth/b.width(), float64(b)))
			all[r][2*reach+cell] += (within - inside) / 2
			all[r][2*reach-cell] += (within - inside) / 2
			inside = within
		}
	}
	return &all
})

// gaussianTaps returns the masses of a Gaussian whose deviation is given in cells.
func gaussianTaps(deviation float64) []float64 {
	half := min(reach, int(6*deviation)+1)
	taps := make([]float64, 2*half+1)
	for i := range taps {
		edge := float64(i-half) + 0.5
		taps[i] = (math.Erf(edge/deviation/math.Sqrt2) - math.Erf((edge-1)/deviation/math.Sqrt2)) / 2
	}
	return taps
}
