package nmf

import (
	"context"
	"errors"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/fault"
)

// lanes is how many rows, or columns, are solved side by side. They form a panel.
const lanes = kernel.SweepLanes

// Axis names one of the two factors of X ≈ sources·mixingᵀ.
type Axis int

// Sources spans the rows of X, and Mixing its columns.
const (
	Sources Axis = iota
	Mixing
)

// Other returns the opposite factor.
func (a Axis) Other() Axis { return 1 - a }

// Data is a matrix laid out for factoring: divided by its largest value, in
// float32, and held once for each factor, so that both are updated by the same code.
// Fits only read it, so they can share it.
type Data struct {
	*Summary
	// panels lists, for each axis and each of its panels, the tiles that hold that panel's cells.
	panels           [2][][]tile
	sparse, weighted bool
	spill            *spill
	// weight, total and squares are the sums of w, w·x and w·x² over all cells.
	weight, total, squares float64
}

// tile holds some cells of one panel. A dense tile has a row for each lane of panel
// number far of the other axis. A sparse one lists its cells, with their lane as at.Near.
type tile struct {
	far int
	// x has the values, with a column's mean in each missing cell, and w their weights if the data have any.
	x, w []float32
	at   kernel.Pattern
	// cells and offset find a tile that was spilled.
	cells  int
	offset int64
}

// Layout says how to hold a matrix.
type Layout struct {
	// Weights multiplies each cell's loss. It may be nil.
	Weights engine.Matrix
	// Loss matters because L1 has to visit the zeros too.
	Loss Loss
	// Scratch, if set, takes the cells in place of memory, and fits stream them from it.
	Scratch File
}

// IsSparse reports whether a matrix is held by its non-zero cells. That depends
// on its values alone, not on the kind of file that it came in.
func (s *Summary) IsSparse(loss Loss, weighted bool) bool {
	const breakEven = 8 // A listed cell takes about this many times the work of a dense one.
	return loss != L1 && !weighted && s.Missing == 0 && s.NonZeros*breakEven < int64(s.Rows)*int64(s.Cols)
}

// Load lays out m, of which s is the Survey.
func Load(ctx context.Context, m engine.Matrix, s *Summary, layout Layout) (*Data, error) {
	d := &Data{Summary: s, weighted: layout.Weights != nil || s.Missing > 0, sparse: s.IsSparse(layout.Loss, layout.Weights != nil)}
	if layout.Scratch != nil {
		d.spill = &spill{file: layout.Scratch}
	}
	weights, err := scaledWeights(ctx, layout.Weights)
	if err != nil {
		return nil, err
	}
	height := denseBand(s.Cols)
	if d.sparse {
		height = sparseBand(s.Rows, s.NonZeros)
	}
	for axis := range d.panels {
		d.panels[axis] = make([][]tile, parallel.Pieces(d.length(Axis(axis)), lanes))
	}
	err = parallel.Reduce(ctx, parallel.Pieces(s.Rows, height), func() *band { return &band{Data: d} },
		func(b *band, i int) error {
			start, end := parallel.Piece(i, s.Rows, height)
			b.placed, b.weight, b.total, b.squares = b.placed[:0], 0, 0, 0
			if d.sparse {
				return b.cutSparse(m, start, end)
			}
			return b.cutDense(scaled{m, d.scale()}, weights, start, end)
		}, func(b *band) {
			d.weight, d.total, d.squares = d.weight+b.weight, d.total+b.total, d.squares+b.squares
			for _, p := range b.placed {
				d.panels[p.axis][p.panel] = append(d.panels[p.axis][p.panel], p.tile)
			}
		})
	return d, err
}

// length is the number of entries in each component of a factor.
func (d *Data) length(axis Axis) int { return [...]int{d.Rows, d.Cols}[axis] }

// width is the number of lanes that a panel uses.
func (d *Data) width(axis Axis, panel int) int { return min(lanes, d.length(axis)-panel*lanes) }

// scale is what the values were divided by.
func (d *Data) scale() float64 {
	if d.Largest == 0 {
		return 1
	}
	return d.Largest
}

func denseBand(cols int) int { return max(1, readCells/cols/lanes) * lanes }

func sparseBand(rows int, nonZeros int64) int {
	return int(min(int64(rows), 2*readCells*int64(rows)/max(1, nonZeros))/lanes+1) * lanes
}

// scaled is a matrix to be divided by a number.
type scaled struct {
	engine.Matrix
	by float64
}

func scaledWeights(ctx context.Context, weights engine.Matrix) (scaled, error) {
	if weights == nil {
		return scaled{}, nil
	}
	s, err := Survey(ctx, weights)
	if negative, ok := errors.AsType[*NegativeCell](err); ok {
		return scaled{}, fault.Invalidf("weights_dataset_id", "%v; weights must be zero or more", negative)
	}
	if err == nil && s.Largest == 0 {
		err = fault.Invalidf("weights_dataset_id", "every weight is zero, so there is nothing to fit")
	}
	return scaled{weights, s.Largest}, err
}

func fill[T any](x []T, v T) {
	for i := range x {
		x[i] = v
	}
}
