package ica

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/engine/prior"
)

// startNoisyModel finds a consistent model by direct means, because EM moves slowly
// when the noise is low: probabilistic PCA, a rotation, and each source's likeliest shape.
func startNoisyModel(ctx context.Context, data Data, opts Options) (*noisyModel, error) {
	m := &noisyModel{z: data.Z, covariance: linalg.Identity(data.Z.Rows), shape: data.Noise, scale: 1}
	var err error
	if m.unmixing, err = startingRotation(ctx, data, opts.Init, opts); err != nil {
		return nil, err
	}
	if data.Noise != nil {
		m.covariance.Add(m.covariance, data.Noise)
	} else if err := m.findNoise(ctx, data.UnitNoise, opts); err != nil {
		return nil, err
	}
	marginals, err := m.marginals(ctx)
	if err != nil {
		return nil, err
	}
	noise := m.noise()
	m.sources = make([]prior.Shape, len(marginals))
	for i, marginal := range marginals {
		if marginal.IsSpike() {
			m.held = append(m.held, i)
		}
	}
	return m, parallel.For(ctx, len(marginals), func(i int) error {
		m.sources[i], _ = marginals[i].Fit(noise.At(i, i))
		return nil
	})
}

func startingRotation(ctx context.Context, data Data, init *mat.Dense, opts Options) (*mat.Dense, error) {
	res, err := inStages(fastICA, 1e-3, 1e-10)(ctx, data, Options{
		Algorithm: "gaussian_moments", Seed: opts.Seed, Init: init, MaxIterations: 200, Tolerance: 1e-6, Progress: opts.Progress.Between(0, 0.2),
	})
	if err != nil {
		return nil, err
	}
	return res.Unmixing, nil
}

// findNoise serves when there are as many sources as channels, so that no discarded dimension shows the
// noise. Its level is then the one that best explains how blurred the sources' distributions are.
// A new level changes the whitening and so the sources, and a few rounds settle both.
func (m *noisyModel) findNoise(ctx context.Context, unit *mat.Dense, opts Options) error {
	if m.shape, m.scale = unit, 0; unit == nil {
		m.shape = linalg.Identity(m.z.Rows)
	}
	eigen, err := linalg.EigenSym(ctx, m.shape)
	if err != nil {
		return err
	}
	ceiling := 0.9 / eigen.Values[0] // Noise cannot have more variance than the weakest direction has.
	corrected := kernel.NewPadded[float32](m.z.Rows, m.z.Cols)
	for range 4 {
		before := m.scale
		if m.scale, err = m.likeliestScale(ctx, ceiling); err != nil || math.Abs(m.scale-before) < 0.01*ceiling {
			return err
		}
		var less mat.Dense
		less.Scale(-m.scale, m.shape)
		correction, err := shiftedPower(ctx, &less, -0.5)
		if err != nil {
			return err
		}
		kernel.Mul(corrected, kernel.ToSingle(correction), m.z)
		noise := linalg.Product(correction, correction)
		linalg.AddIdentity(noise, -1)
		rotation, err := startingRotation(ctx, Data{Z: corrected, Noise: noise}, m.unmixing, opts)
		if err != nil {
			return err
		}
		m.unmixing = linalg.Product(rotation, correction)
	}
	return nil
}

// likeliestScale maximises the likelihood of the sources' marginals, on ever finer grids.
func (m *noisyModel) likeliestScale(ctx context.Context, ceiling float64) (float64, error) {
	marginals, err := m.marginals(ctx)
	if err != nil {
		return 0, err
	}
	const points = 7
	unit, floor := m.inSources(m.shape), 1e-4*ceiling
	low, high, best := floor, ceiling, 0.0
	for range 3 {
		scales, likelihood := floats.Span(make([]float64, points), low, high), make([]float64, points)
		err := parallel.For(ctx, points, func(n int) error {
			for i, marginal := range marginals {
				_, value := marginal.Fit(scales[n] * unit.At(i, i))
				likelihood[n] += value
			}
			return nil
		})
		if err != nil {
			return 0, err
		}
		place, _ := prior.Peak(likelihood)
		spacing := scales[1] - scales[0]
		best = low + place*spacing
		low, high = max(floor, best-spacing), min(ceiling, best+spacing)
	}
	return best, nil
}

// marginals returns the distribution of each linear source estimate.
func (m *noisyModel) marginals(ctx context.Context) ([]*prior.Marginal, error) {
	k, w, covariance := m.z.Rows, kernel.ToSingle(m.unmixing), m.inSources(m.covariance)
	marginals, scratch := make([]*prior.Marginal, k), kernel.NewPadded[float32](k, modeBlock)
	for i := range marginals {
		marginals[i] = prior.NewMarginal(covariance.At(i, i))
	}
	for start := 0; start < m.z.Cols && ctx.Err() == nil; start += modeBlock {
		z := m.z.ColRange(start, min(m.z.Cols, start+modeBlock))
		y := scratch.ColRange(0, z.Cols)
		kernel.Mul(y, w, z)
		for i, marginal := range marginals {
			marginal.Add(y.Row(i))
		}
	}
	return marginals, ctx.Err()
}
