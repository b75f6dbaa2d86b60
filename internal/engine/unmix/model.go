package unmix

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/view"
	"github.com/icad-project/icad/internal/engine/whiten"
)

// Model is a linear model of some columns of a matrix. The others are never
// read into a product, so their missing cells do not spread.
type Model struct {
	// Columns lists the fitted columns, to which those of Axes and Mean belong.
	Columns []int
	whiten.Axes
	Mean []float64
	// Mask, if it is not nil, holds the only rows that the model speaks of. Sources are zero in the others.
	Mask view.Spans
}

// Count returns the number of components.
func (m Model) Count() int { return m.Filters.RawMatrix().Rows }

// Pick returns the model of some components only.
func (m Model) Pick(components []int) Model {
	pick := func(a *mat.Dense) *mat.Dense {
		picked := mat.NewDense(len(components), len(m.Columns), nil)
		for i, c := range components {
			picked.SetRow(i, a.RawRowView(c))
		}
		return picked
	}
	m.Axes = whiten.Axes{Filters: pick(m.Filters), Patterns: pick(m.Patterns)}
	return m
}

// Widen spreads a matrix over the fitted columns to all cols columns, with zeros for the rest.
func (m Model) Widen(a *mat.Dense, cols int) *mat.Dense {
	rows, _ := a.Dims()
	wide := mat.NewDense(rows, cols, nil)
	for i := range rows {
		for j, v := range a.RawRowView(i) {
			wide.RawRowView(i)[m.Columns[j]] = v
		}
	}
	return wide
}

// Sources returns (x − mean)·filtersᵀ. A row with a missing fitted cell is missing.
func (m Model) Sources(x engine.Matrix) engine.Matrix {
	sources := view.Product(view.Shifted(view.Columns(x, m.Columns), m.Mean), m.Filters)
	if m.Mask != nil {
		return view.Masked(sources, m.Mask)
	}
	return sources
}

// RemovedFrom returns x less all the model's components. What the model never saw
// stays, and so does a row whose sources a missing cell hides.
func (m Model) RemovedFrom(x engine.Matrix) engine.Matrix {
	rows, cols := x.Dims()
	mixing := mat.DenseCopyOf(m.Widen(m.Patterns, cols).T())
	holes := view.Spans{{Start: 0, End: rows}}.Without(m.Mask)
	remove := view.Multiplier(mixing)
	pick, tile, unmix := view.Picker(m.Columns), view.NewTile(m.Mean), view.Multiplier(m.Filters)
	return view.Map(x, cols, func(dst, src view.Block, start int) {
		fitted := kernel.Wrap(dst.Data, src.Rows, len(m.Columns))
		sources, release := view.Borrow(src.Rows, m.Count())
		defer release()
		pick(fitted, src)
		tile.Apply(kernel.Sub[float64], fitted.Data)
		unmix(sources, fitted)
		if m.Mask != nil {
			view.ClearRows(sources, start, holes)
		}
		if math.IsNaN(kernel.Sum(sources.Data)) {
			ZeroMissing(sources.Data)
		}
		remove(dst, sources)
		kernel.Sub(dst.Data, src.Data, dst.Data)
	})
}

// ZeroMissing replaces each NaN by zero.
func ZeroMissing(cells []float64) {
	for i, v := range cells {
		if math.IsNaN(v) {
			cells[i] = 0
		}
	}
}
