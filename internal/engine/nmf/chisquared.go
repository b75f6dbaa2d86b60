package nmf

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/icad-project/icad/internal/engine/kernel"
)

// emphasis returns, for each entry along an axis, the reciprocal square root of its total, as a share of the
// mean one. Least squares with the squares of these as weights is Pearson's χ² against
// a model of rank one, which is the cheapest picture of KL's curvature.
func (d *Data) emphasis(ctx context.Context, axis Axis) ([]float32, error) {
	ones := newFactor(1, d.length(axis.Other()))
	fill(ones.data, 1)
	totals, err := d.workshop(1).multiply(ctx, axis, ones, 1)
	mean := totals.sums()[0] / float64(totals.n)
	for i, total := range totals.data {
		totals.data[i] = float32(1 / math.Sqrt(float64(total)*reciprocal(mean)+0.01))
	}
	return totals.data, err
}

// weigh stores in f the entries of from, each times its weight.
func (f factor) weigh(ctx context.Context, from factor, weights []float32) error {
	return eachPiece(ctx, f.panels(), float64(16*f.k*lanes), func(start, end int) error {
		for i := start * f.k; i < end*f.k; i++ {
			kernel.Times(f.data[i*lanes:], from.data[i*lanes:][:lanes], weights[i/f.k*lanes:])
		}
		return nil
	})
}

// emphasised stores in weighted the entries of f times their emphasis, and returns their Gram matrix.
func emphasised(ctx context.Context, f factor, emphasis []float32, weighted factor) (quadratic, error) {
	if err := weighted.weigh(ctx, f, emphasis); err != nil {
		return quadratic{}, err
	}
	products, err := gram[float32](ctx, weighted)
	return newQuadratic(products, nil), err
}

// startByChiSquared does the first part of a KL fit of dense data by least squares, on a sketch of the emphasised data.
func (s *descent) startByChiSquared(ctx context.Context, rng *rand.Rand, init Init) error {
	const iterations, tolerance, lift = 50, 3e-3, 0.01
	sketch, err := s.newSketch(ctx, rng, s.k, 1, s.emphasis)
	if err != nil {
		return err
	}
	// The sketch stands in for all of the data, so its own size is what the loss starts from.
	plain, lengths := *s.Data, sketch.f[sketch.short.Other()].norms()
	plain.weighted, plain.squares = false, kernel.Dot(lengths, lengths)
	rough := &descent{workshop: plain.workshop(s.k), sketch: sketch}
	rough.Options = Options{Loss: Frobenius, Solver: HALS, MaxIterations: iterations, Tolerance: tolerance}
	if init == Random {
		rough.f = s.randomStart(rng, s.k)
	} else if rough.f, err = sketch.nndsvd(ctx, s.k, lift*s.typicalEntry(s.k)); err != nil {
		return err
	}
	if _, err := rough.run(ctx); err != nil {
		return err
	}
	s.f, s.startsNearItsEnd = rough.f, true
	for axis, f := range s.f {
		for c, sum := range f.sums() {
			f.eachRun(c, func(first int, run []float32) {
				kernel.Affine(run, 1, run, float32(lift*sum/float64(f.n)))
				for i, emphasis := range s.emphasis[axis][first:][:len(run)] {
					run[i] /= emphasis
				}
			})
		}
		f.lift(leastEntry)
	}
	return nil
}
