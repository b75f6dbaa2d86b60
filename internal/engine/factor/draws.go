package factor

import (
	"context"
	"slices"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/engine/view"
)

// Units takes a model's own scale to the data's: a cell of channel j is Centres[j] + Gains[j]·v.
type Units struct{ Centres, Gains []float64 }

// Draws is a sample of the posterior, from which any cell's interval can be had later.
type Draws struct {
	// Factors have a column for each draw, and a row for each entry: by sample or channel, and then by component.
	Factors [2]engine.Matrix
	Units
}

// Side is one end of an interval.
type Side float32

// The sides are the signs that make their tail the low one.
const (
	Lower Side = 1
	Upper Side = -1
)

// Bound returns one end of the credible interval of each cell's noise-free mean, computed as it is read.
func (d *Draws) Bound(ctx context.Context, side Side, level float64) (engine.Matrix, error) {
	entries, n := d.Factors[mixing].Dims()
	cols := len(d.Gains)
	width, y := entries/cols, kernel.New[float32](entries, n)
	if err := view.Visit(d.Factors[mixing], view.Span{End: entries}, func(block view.Block, start int) error {
		kernel.Copy(y.RowRange(start, start+block.Rows), block)
		return ctx.Err()
	}); err != nil {
		return nil, err
	}
	type scratch struct {
		*tail
		read          []float64
		s             kernel.Mat[float32]
		cell, product []float32
	}
	newScratch := func() scratch {
		return scratch{newTail(n, level), make([]float64, width*n), kernel.New[float32](width, n), make([]float32, n), make([]float32, n)}
	}
	entries, _ = d.Factors[sources].Dims()
	return view.Func{Rows: entries / width, Cols: cols, Read: func(dst view.Block, start int) error {
		return parallel.ForWith(ctx, dst.Rows, newScratch, func(w scratch, i int) error {
			err := d.Factors[sources].ReadRows(w.read, (start+i)*width)
			kernel.Convert(w.s.Data, w.read)
			for j := range cols {
				clear(w.cell)
				for c := range width {
					kernel.Times(w.product, w.s.Row(c), y.Row(j*width+c))
					kernel.Axpy(w.cell, 1, w.product)
				}
				dst.Row(i)[j] = d.Centres[j] + d.Gains[j]*w.bound(w.cell, side)
			}
			return err
		})
	}}, nil
}

// tail finds one quantile of many sets of draws.
type tail struct {
	// The quantile lies this far from the second last of the lowest draws to the last.
	lowest   []float32
	fraction float64
}

// newTail places the quantile p at rank p·(n + 1), so that a further draw falls below it with just that probability.
func newTail(n int, level float64) *tail {
	rank := max(1, (1-level)/2*float64(n+1))
	return &tail{make([]float32, int(rank)+1), rank - float64(int(rank))}
}

func (t *tail) bound(draws []float32, side Side) float64 {
	lowest, last := t.lowest, len(t.lowest)-1
	kernel.Scale(lowest, float32(side), draws[:len(lowest)])
	slices.Sort(lowest)
	for _, v := range draws[len(lowest):] {
		if v *= float32(side); v < lowest[last] {
			at := last
			for ; at > 0 && lowest[at-1] > v; at-- {
				lowest[at] = lowest[at-1]
			}
			lowest[at] = v
		}
	}
	return float64(side) * ((1-t.fraction)*float64(lowest[last-1]) + t.fraction*float64(lowest[last]))
}
