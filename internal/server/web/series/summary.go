package series

import (
	"math"

	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/icad-project/icad/internal/engine/kernel"
)

// Welch estimates the one-sided power spectral density of the runs, from Hann-tapered
// segments of an even length, each less its mean. They overlap by half unless there are plenty.
// Segments with a missing value are skipped. Both results leave out 0 Hz, and are nil if no segment is whole.
func Welch(runs [][]float64, length int, rate float64) (frequencies, density []float64) {
	taper := make([]float64, length)
	for i := range taper {
		taper[i] = 0.5 - 0.5*math.Cos(2*math.Pi*float64(i)/float64(length))
	}
	fft := fourier.NewFFT(length)
	segment, coefficients := make([]float64, length), make([]complex128, length/2+1)
	density = make([]float64, length/2)
	count, total, hop := 0, 0, length/2
	for _, run := range runs {
		total += len(run)
	}
	const plenty = 64
	if total >= plenty*length {
		hop = length
	}
	for _, run := range runs {
		for ; len(run) >= length; run = run[hop:] {
			mean := kernel.Sum(run[:length]) / float64(length)
			if math.IsNaN(mean) {
				continue
			}
			for i, weight := range taper {
				segment[i] = (run[i] - mean) * weight
			}
			for i, c := range fft.Coefficients(coefficients, segment)[1:] {
				density[i] += real(c)*real(c) + imag(c)*imag(c)
			}
			count++
		}
	}
	if count == 0 {
		return nil, nil
	}
	kernel.Scale(density, 2/(rate*kernel.Dot(taper, taper)*float64(count)), density)
	density[len(density)-1] /= 2 // The Nyquist frequency has no mirror image.
	frequencies = make([]float64, len(density))
	for i := range frequencies {
		frequencies[i] = float64(i+1) * rate / float64(length)
	}
	return frequencies, density
}

// Histogram is a distribution in bins of equal width.
type Histogram struct {
	Centres, Density []float64
	Width            float64
	Mean, Deviation  float64
}

// NewHistogram counts the values that are not missing. It returns nil if they do not vary.
func NewHistogram(values []float64, bins int) *Histogram {
	low, high := Range(values)
	if !(high > low) {
		return nil
	}
	h := &Histogram{Centres: make([]float64, bins), Density: make([]float64, bins), Width: (high - low) / float64(bins)}
	var n, sum, squares float64
	for _, v := range values {
		if !math.IsNaN(v) {
			at := (v - low) / h.Width
			h.Density[min(int(at), bins-1)]++
			n, sum, squares = n+1, sum+at, squares+at*at
		}
	}
	for i := range bins {
		h.Centres[i] = low + (float64(i)+0.5)*h.Width
		h.Density[i] /= n * h.Width
	}
	h.Mean, h.Deviation = low+h.Width*sum/n, h.Width*math.Sqrt(squares/n-sum*sum/n/n)
	return h
}

// Range returns the least and greatest of the values that are not missing; low > high if all are.
func Range(values []float64) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, v := range values {
		if v < low {
			low = v
		}
		if v > high {
			high = v
		}
	}
	return low, high
}
