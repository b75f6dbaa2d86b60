package linear

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/ica"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/unmix"
	"github.com/icad-project/icad/internal/engine/view"
	"github.com/icad-project/icad/internal/fault"
)

// estimate improves the linear estimates of all the sources with what the model knows of the noise.
func (d *download) estimate(ctx context.Context, linear engine.Matrix) (engine.Matrix, error) {
	m, k := d.model, d.model.Count()
	if m.noise == nil {
		return nil, fault.Invalidf("estimator", "%s needs a noise variance, and this model has none; fit with noise_variance, or with fewer components than the rank", d.query.Estimator)
	}
	// The estimators take sources whose noise-free part has unit variance.
	sizes, gains := make([]float64, k), make([]float64, k)
	for i := range k {
		if sizes[i] = 1; !m.Corrected {
			sizes[i] = math.Sqrt(max(1e-3, 1-m.noise.At(i, i)))
		}
		gains[i] = 1 / sizes[i]
	}
	filtering := m.NoiseGain
	if d.query.Prepared {
		filtering = 1
	}
	var noise mat.Dense
	noise.Apply(func(i, j int, v float64) float64 { return v * gains[i] * gains[j] / filtering }, m.noise)
	improve, err := d.estimator(ctx, &noise)
	if err != nil {
		return nil, err
	}
	improved := view.Scaled(view.Map(view.Scaled(linear, gains), k, func(dst, src view.Block, _ int) {
		copy(dst.Data, src.Data)
		if !math.IsNaN(kernel.Sum(src.Data)) {
			improve(dst)
			return
		}
		unmix.ZeroMissing(dst.Data)
		improve(dst)
		kernel.Axpy(dst.Data, 0, src.Data) // Zero times a missing value is missing.
	}), sizes)
	if m.Mask != nil {
		return view.Masked(improved, m.Mask), nil
	}
	return improved, nil
}

func (d *download) estimator(ctx context.Context, noise *mat.Dense) (ica.Estimator, error) {
	switch d.query.Estimator {
	case "lmmse":
		return ica.LMMSE(ctx, noise)
	case "map":
		var kurtosis []float64
		for _, c := range d.job.Components {
			if c.Order == d.query.Order {
				kurtosis = append(kurtosis, c.Kurtosis)
			}
		}
		return ica.MAP(ctx, noise, kurtosis)
	}
	return nil, fault.Invalidf("estimator", "%q is not one of linear, lmmse and map", d.query.Estimator)
}
