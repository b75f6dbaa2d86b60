package nmf

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/parallel"
)

// block is a matrix in the working precision. Most are k × lanes: one panel of a factor.
type block = kernel.Mat[float32]

// factor is k components of n entries, stored panel by panel so that each panel is
// one run of memory. The lanes of the last panel that lie past n hold no meaning.
type factor struct {
	k, n int
	data []float32
}

func newFactor(k, n int) factor {
	return factor{k, n, kernel.New[float32](k, parallel.Pieces(n, lanes)*lanes).Data}
}

func (f factor) clone() factor {
	g := newFactor(f.k, f.n)
	copy(g.data, f.data)
	return g
}

func (f factor) panels() int { return parallel.Pieces(f.n, lanes) }

// panel views all the lanes of panel i, and used only those that hold entries.
func (f factor) panel(i int) block { return kernel.Wrap(f.data[i*f.k*lanes:], f.k, lanes) }
func (f factor) used(i int) block  { return f.panel(i).ColRange(0, min(lanes, f.n-i*lanes)) }

// eachRun visits the entries of component c, a panel at a time. First numbers the run's first entry.
func (f factor) eachRun(c int, visit func(first int, run []float32)) {
	for i := range f.panels() {
		visit(i*lanes, f.data[(i*f.k+c)*lanes:][:min(lanes, f.n-i*lanes)])
	}
}

// sums returns the sum of each component.
func (f factor) sums() []float64 {
	sums, partial := make([]float64, f.k), kernel.New[float32](f.k, lanes)
	for i := range f.panels() {
		const flushEvery = 64
		if used := f.used(i); used.Cols == lanes {
			kernel.Axpy(partial.Data, 1, f.panel(i).Data)
		} else {
			for c := range f.k {
				sums[c] += float64(kernel.Sum(used.Row(c)))
			}
		}
		if (i+1)%flushEvery == 0 || i+1 == f.panels() {
			for c := range f.k {
				sums[c] += float64(kernel.Sum(partial.Row(c)))
			}
			clear(partial.Data)
		}
	}
	return sums
}

// norms returns the Euclidean length of each component.
func (f factor) norms() []float64 {
	norms := make([]float64, f.k)
	for c := range norms {
		f.eachRun(c, func(_ int, run []float32) { norms[c] += float64(kernel.Dot(run, run)) })
		norms[c] = math.Sqrt(norms[c])
	}
	return norms
}

// lift raises every entry to at least least.
func (f factor) lift(least float32) { atLeast(f.data, least) }

func atLeast(x []float32, least float32) { kernel.Clamp(x, x, least, math.MaxFloat32) }

// gram returns f·fᵀ, from products in the precision F.
func gram[F kernel.Float](ctx context.Context, f factor) (kernel.Mat[float64], error) {
	const run = 8 // Panels that are laid end to end, because long dot products are cheaper.
	type part struct {
		joined, sum kernel.Mat[F]
		wide        kernel.Mat[float64]
	}
	total, piece := kernel.New[float64](f.k, f.k), run*max(1, 8192/(f.k*(f.k+8)))
	err := parallel.Reduce(ctx, parallel.Pieces(f.panels(), piece), func() part {
		return part{kernel.NewPadded[F](f.k, min(f.n, run*lanes)), kernel.New[F](f.k, f.k), kernel.New[float64](f.k, f.k)}
	}, func(p part, i int) error {
		clear(p.sum.Data)
		for start, end := parallel.Piece(i, f.panels(), piece); start < end; start += run {
			cols := 0
			for j := start; j < min(end, start+run); j++ {
				used := f.used(j)
				kernel.Copy(p.joined.ColRange(cols, cols+used.Cols), used)
				cols += used.Cols
			}
			kernel.GramAdd(p.sum, p.joined.ColRange(0, cols))
		}
		kernel.Convert(p.wide.Data, p.sum.Data)
		return nil
	}, func(p part) { kernel.Axpy(total.Data, 1, p.wide.Data) })
	kernel.Mirror(total)
	return total, err
}

// eachPiece visits runs of panels [start, end) in parallel. Cost is the work of one
// panel in multiplications, so that a small problem stays on one core.
func eachPiece(ctx context.Context, panels int, cost float64, visit func(start, end int) error) error {
	const worthACore = 1 << 20
	piece := int(max(1, worthACore/max(1, cost)))
	return parallel.For(ctx, parallel.Pieces(panels, piece), func(i int) error { return visit(parallel.Piece(i, panels, piece)) })
}

// combined returns the factor whose components are the rows of by·f.
func (f factor) combined(ctx context.Context, by *mat.Dense) (factor, error) {
	k, _ := by.Dims()
	out, weights := newFactor(k, f.n), kernel.ToSingle(by)
	return out, eachPiece(ctx, f.panels(), float64(k*f.k*lanes), func(start, end int) error {
		for i := start; i < end; i++ {
			kernel.Mul(out.used(i), weights, f.used(i))
		}
		return nil
	})
}

// factorOf takes column order[c] of the n×k matrix m, times gain[c], as component c.
func factorOf(m *mat.Dense, order []int, gain []float64) factor {
	n, k := m.Dims()
	f := newFactor(k, n)
	for i := range n {
		row, first := m.RawRowView(i), i/lanes*k*lanes+i%lanes
		for c, column := range order {
			f.data[first+c*lanes] = float32(row[column] * gain[c])
		}
	}
	return f
}

// dense is the reverse of factorOf: component c, times gain[c], becomes column order[c].
func (f factor) dense(order []int, gain []float64) *mat.Dense {
	m := mat.NewDense(f.n, f.k, nil)
	for i := range f.n {
		row, first := m.RawRowView(i), i/lanes*f.k*lanes+i%lanes
		for c, column := range order {
			row[column] = float64(f.data[first+c*lanes]) * gain[c]
		}
	}
	return m
}

// inOrder returns 0 to k − 1.
func inOrder(k int) []int {
	order := make([]int, k)
	for c := range order {
		order[c] = c
	}
	return order
}

// reciprocal is 1/x, or 0 for a component that is empty.
func reciprocal[F kernel.Float](x F) F {
	if x > 1e-30 {
		return 1 / x
	}
	return 0
}
