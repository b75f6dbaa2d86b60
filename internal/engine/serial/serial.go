// Package serial measures how much a series depends on its own past.
package serial

import (
	"math"

	"github.com/icad-project/icad/internal/engine/kernel"
)

// Autocorrelation returns the correlations of a centred series at lags 0 to count − 1,
// in the biased form whose spectrum is never negative. A series of zeros counts as white.
func Autocorrelation(x []float32, count int) []float64 {
	rho := make([]float64, count)
	rho[0] = 1
	if power := float64(kernel.Dot(x, x)); power > 0 {
		for lag := 1; lag < min(count, len(x)); lag++ {
			rho[lag] = float64(kernel.Dot(x[lag:], x[:len(x)-lag])) / power
		}
	}
	return rho
}

// Parzen is the lag window of that name, which falls from 1 at 0 to 0 at 1.
func Parzen(u float64) float64 {
	if u <= 0.5 {
		return 1 - 6*u*u*(1-u)
	}
	return 2 * (1 - u) * (1 - u) * (1 - u)
}

// Grid is a set of evenly spread frequencies between 0 and π.
type Grid struct{ cosines []float64 }

// NewGrid returns the midpoints of n equal bands.
func NewGrid(n int) Grid {
	cosines := make([]float64, 4*n)
	for i := range cosines {
		cosines[i] = math.Cos(math.Pi * float64(i) / float64(2*n))
	}
	return Grid{cosines}
}

// Len returns the number of frequencies.
func (g Grid) Len() int { return len(g.cosines) / 4 }

// AddCosine adds weight·cos(lag·ω) to the value of dst for each frequency ω.
func (g Grid) AddCosine(dst []float64, weight float64, lag int) {
	period := len(g.cosines)
	at, step := lag%period, 2*lag%period
	for i := range dst {
		dst[i] += weight * g.cosines[at]
		if at += step; at >= period {
			at -= period
		}
	}
}

// Spectrum returns the power at each frequency, with a mean of 1, of a series with the
// autocorrelations rho, under a Parzen window as long as they are.
func (g Grid) Spectrum(rho []float64) []float64 {
	power := make([]float64, g.Len())
	g.AddCosine(power, rho[0], 0)
	for lag := 1; lag < len(rho); lag++ {
		g.AddCosine(power, 2*rho[lag]*Parzen(float64(lag)/float64(len(rho))), lag)
	}
	return power
}

// Memory returns 1 + 2Σ|ρ|, about the number of samples that a centred series takes to forget
// its past. The sum stops at the given lag, or where the autocorrelations ρ sink into chance.
func Memory(x []float32, lags int) float64 {
	memory, chance, quiet := 1.0, 3/math.Sqrt(float64(len(x))), 0
	for _, rho := range Autocorrelation(x, max(1, min(lags, len(x)/4)))[1:] {
		if quiet++; math.Abs(rho) > chance {
			memory, quiet = memory+2*math.Abs(rho), 0
		} else if quiet > 4 {
			break
		}
	}
	return memory
}
