package ica

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/cluster"
	"github.com/icad-project/icad/internal/engine/jointdiag"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/engine/serial"
)

const (
	// A pair is confounded when the angle between them has a standard error above confoundedAngle
	// radians, or when their autocorrelations differ by little more than chance would make them.
	confoundedAngle = 0.12
	// The sources' spectra are only weights here, so a coarse estimate from a part of the data serves.
	weightSamples = 8192
	weightLags    = 64
	weightBands   = 128
)

// lagProfile is what SOBI sees of one source.
type lagProfile struct {
	// rho is the autocorrelation at the fitted lags, response is Σ ρ(τ)·cos τω, and power is the spectrum.
	rho             []float32
	response, power []float64
}

// confoundedSources groups the sources whose autocorrelations at the fitted lags are too
// alike to fix the rotation between them. The stack holds their lagged covariances.
func confoundedSources(ctx context.Context, z kernel.Mat[float32], unmixing *mat.Dense, stack *jointdiag.Stack, lags []int) ([][]int, error) {
	k, grid := z.Rows, serial.NewGrid(weightBands)
	sources := kernel.NewPadded[float32](k, min(z.Cols, weightSamples))
	kernel.Mul(sources, kernel.ToSingle(unmixing), z.ColRange((z.Cols-sources.Cols)/2, (z.Cols+sources.Cols)/2))
	profiles := make([]lagProfile, k)
	err := parallel.For(ctx, k, func(i int) error {
		p := lagProfile{rho: stack.Cell(i, i), response: make([]float64, grid.Len()), power: grid.Spectrum(serial.Autocorrelation(sources.Row(i), weightLags))}
		for n, lag := range lags {
			grid.AddCosine(p.response, float64(p.rho[n]), lag)
		}
		profiles[i] = p
		return nil
	})
	if err != nil {
		return nil, err
	}
	squares := make([]float64, grid.Len())
	for _, lag := range lags {
		grid.AddCosine(squares, 0.5, 0)
		grid.AddCosine(squares, 0.5, 2*lag)
	}
	search := 1.5 * math.Pow(1+min(2, math.Sqrt(float64(k)/float64(len(lags)))), 2)
	return cluster.Connected(k, func(i, j int) bool { return profiles[i].confounds(profiles[j], squares, z.Cols, search) }), nil
}

// confounds tests one pair, by Bartlett's formula for the variance of its cross-covariances c(τ). The angle's
// error is Σ h(τ)·c(τ) over the criterion's curvature, for autocorrelations that differ by h.
// squares is Σ cos²τω, and search is the factor by which fitting inflates a gap that is only chance.
func (a lagProfile) confounds(b lagProfile, squares []float64, samples int, search float64) bool {
	var gap, whitening, meanSquare float64
	for n, rho := range a.rho {
		h, mean := float64(rho-b.rho[n]), float64(rho+b.rho[n])/2
		gap, whitening, meanSquare = gap+h*h, whitening+h*mean, meanSquare+mean*mean
	}
	var variance, chance float64
	for f, response := range a.response {
		power, weight := a.power[f]*b.power[f]/float64(samples*len(a.response)), response-b.response[f]-whitening
		variance += weight * weight * power
		chance += 4 * (squares[f] - response - b.response[f] + meanSquare) * power
	}
	return gap <= search*chance || math.Sqrt(variance) >= confoundedAngle*(gap-chance)
}
