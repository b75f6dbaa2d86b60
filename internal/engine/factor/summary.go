package factor

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/engine/view"
)

// summarise fills in the posterior's part of a result.
func (c *collector) summarise(ctx context.Context, model Model, r *Result) (err error) {
	shares, relativeError, err := model.assess(ctx, c.mean)
	if err != nil {
		return err
	}
	k, units := c.mean.k, model.units()
	order := view.Spans{{End: k}}.Positions()
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(shares[b], shares[a]) })
	r.RelativeError, r.Draws = relativeError, &Draws{Factors: [2]engine.Matrix{widened(c.draws[sources]), widened(c.draws[mixing])}, Units: units}
	lengths := make([]float64, k)
	for place, component := range order {
		r.Shares = append(r.Shares, shares[component])
		if slices.Contains(c.loose, component) {
			r.Loose = append(r.Loose, place)
		}
		y := c.mean.factors[mixing].Row(component)
		sign := math.Copysign(1, slices.Max(y)+slices.Min(y))
		lengths[place] = sign * cmp.Or(floats.Norm(floats.MulTo(make([]float64, len(y)), y, units.Gains), 2), 1)
	}
	gains := [2]func(i, place int) float64{
		func(_, place int) float64 { return lengths[place] },
		func(j, place int) float64 { return units.Gains[j] / lengths[place] },
	}
	for axis, gain := range gains {
		if err := c.intervals(ctx, r, axis, order, gain); err != nil {
			return err
		}
	}
	for j, variance := range c.mean.noiseVariance {
		r.NoiseVariance = append(r.NoiseVariance, min(variance*units.Gains[j]*units.Gains[j], math.MaxFloat64))
		if y := c.mean.factors[mixing]; y.Rows > k {
			r.Offset = append(r.Offset, units.Centres[j]+units.Gains[j]*y.Row(k)[j])
		}
	}
	if !c.variational {
		r.Chains, err = c.monitor.diagnose(ctx, order)
	}
	return err
}

// intervals stores one factor's mean and bounds. The bounds always take in the mean, which for a score that is seldom selected they would miss.
func (c *collector) intervals(ctx context.Context, r *Result, axis int, order []int, gain func(i, place int) float64) error {
	const height = 64
	f, k := c.mean.factors[axis], len(order)
	r.Mean[axis], r.Lower[axis], r.Upper[axis] = mat.NewDense(f.Cols, k, nil), mat.NewDense(f.Cols, k, nil), mat.NewDense(f.Cols, k, nil)
	return parallel.ForWith(ctx, parallel.Pieces(f.Cols, height), func() *tail { return newTail(c.draws[axis].Cols, c.Level) }, func(t *tail, b int) error {
		for i, end := parallel.Piece(b, f.Cols, height); i < end; i++ {
			for place, component := range order {
				draws, g := c.draws[axis].Row(i*f.Rows+component), gain(i, place)
				mean, one, other := g*f.Row(component)[i], g*t.bound(draws, Lower), g*t.bound(draws, Upper)
				r.Mean[axis].Set(i, place, mean)
				r.Lower[axis].Set(i, place, min(mean, one, other))
				r.Upper[axis].Set(i, place, max(mean, one, other))
			}
		}
		return nil
	})
}

func widened(m kernel.Mat[float32]) engine.Matrix {
	return view.Func{Rows: m.Rows, Cols: m.Cols, Read: func(dst view.Block, start int) error {
		kernel.Copy(dst, m.RowRange(start, start+dst.Rows))
		return nil
	}}
}
