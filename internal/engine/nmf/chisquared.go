package nmf

import (
	"cmp"
	"context"
	"math"

	"github.com/icad-project/icad/internal/engine/kernel"
)

// emphasis returns, for each entry along an axis, the reciprocal square root of its share of the
// data's total. Least squares with the squares of these as weights is Pearson's χ² against
// a model of rank one, which is the cheapest picture of KL's curvature.
func (d *Data) emphasis(ctx context.Context, axis Axis) ([]float32, error) {
	ones := newFactor(1, d.length(axis.Other()))
	fill(ones.data, 1)
	totals, err := d.workshop(1).multiply(ctx, axis, ones, 1)
	whole := totals.sums()[0]
	for i, total := range totals.data {
		totals.data[i] = float32(1 / math.Sqrt(float64(total)*reciprocal(whole)+0.01/float64(totals.n)))
	}
	return totals.data, err
}

// emphasised returns f with its entries weighted by the squares of emphasis, and its Gram matrix under those weights.
func emphasised(ctx context.Context, f factor, emphasis []float32, weighted factor) (quadratic, error) {
	weigh := func(from factor) error {
		return eachPiece(ctx, f.panels(), float64(16*f.k*lanes), func(start, end int) error {
			for i := start * f.k; i < end*f.k; i++ {
				kernel.Times(weighted.data[i*lanes:], from.data[i*lanes:][:lanes], emphasis[i/f.k*lanes:])
			}
			return nil
		})
	}
	if err := weigh(f); err != nil {
		return quadratic{}, err
	}
	products, err := gram[float32](ctx, weighted)
	return newQuadratic(products, nil), cmp.Or(err, weigh(weighted))
}

// approachByChiSquared does the first part of a KL fit of dense data with HALS on Pearson's χ²,
// whose iterations cost a third of those on KL itself.
func (s *descent) approachByChiSquared(ctx context.Context) error {
	const mostMomentum, lift = 0.8, 0.01
	s.last = [2]factor{s.f[Sources].clone(), s.f[Mixing].clone()}
	squares, pace := *s, momentum{}
	squares.Loss, squares.Solver = Frobenius, HALS
	for range min(20, 7+s.k/2) {
		for _, axis := range []Axis{Sources, Mixing} {
			other := axis.Other()
			q, err := emphasised(ctx, s.f[other], s.emphasis[other], s.emphasised[other])
			p := &pass{workshop: s.workshop, axis: axis, fixed: s.emphasised[other]}
			if err == nil {
				_, err = p.eachPanel(ctx, s.f[axis], func(w *worker) error {
					err := w.project(ctx)
					w.halsStep(q)
					return err
				})
			}
			if err != nil {
				return err
			}
		}
		if err := squares.extrapolate(ctx, min(mostMomentum, pace.next(false))); err != nil {
			return err
		}
	}
	s.f, s.startsNearItsEnd = s.last, true
	for _, f := range s.f {
		for c, sum := range f.sums() {
			least := float32(max(leastEntry, lift*sum/float64(f.n)))
			f.eachRun(c, func(_ int, run []float32) { kernel.Affine(run, 1, run, least) })
		}
		f.lift(leastEntry)
	}
	return nil
}
