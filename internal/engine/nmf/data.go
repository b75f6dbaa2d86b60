package nmf

import (
	"context"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/parallel"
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
	// loss is the one that the data were laid out for.
	loss Loss
	sums
}

// sums are taken over cells as they are laid out.
type sums struct {
	// weight, total and squares are the sums of w, w·x and w·x².
	weight, total, squares float64
	// guessLoss is the loss that guesses like those in the gaps have on the observed cells,
	// and mostReciprocal is 1 over the least weight above zero. Both are for weighted data.
	guessLoss, mostReciprocal float64
}

func (s *sums) merge(p sums) {
	s.weight, s.total, s.squares = s.weight+p.weight, s.total+p.total, s.squares+p.squares
	s.guessLoss, s.mostReciprocal = s.guessLoss+p.guessLoss, max(s.mostReciprocal, p.mostReciprocal)
}

// tile holds some cells of one panel. A dense tile has a row for each lane of panel
// number far of the other axis. A sparse one lists its cells, with their lane as at.Near.
type tile struct {
	far int
	// x has the values, with a guess in each gap, and w their weights if the data have any.
	x, w []float32
	at   kernel.Pattern
	// cells and offset find a tile that was spilled.
	cells  int
	offset int64
}

// IsSparse reports whether a matrix is held by its non-zero cells. That depends
// on its values alone, not on the kind of file that it came in.
func (s *Summary) IsSparse(loss Loss, weighted bool) bool {
	const breakEven = 8 // A listed cell takes about this many times the work of a dense one.
	return loss != L1 && !weighted && s.Missing == 0 && s.NonZeros*breakEven < int64(s.Rows)*int64(s.Cols)
}

// layOut cuts m, which d.Summary describes, into tiles.
func (d *Data) layOut(ctx context.Context, m engine.Matrix, weights scaled) error {
	height := denseBand(d.Cols)
	if d.sparse {
		height = sparseBand(d.Rows, d.NonZeros)
	}
	for axis := range d.panels {
		d.panels[axis] = make([][]tile, parallel.Pieces(d.length(Axis(axis)), lanes))
	}
	return parallel.Reduce(ctx, parallel.Pieces(d.Rows, height), func() *band { return &band{Data: d} },
		func(b *band, i int) error {
			start, end := parallel.Piece(i, d.Rows, height)
			b.placed, b.sums = b.placed[:0], sums{}
			if d.sparse {
				return b.cutSparse(m, start, end)
			}
			return b.cutDense(scaled{m, d.scale()}, weights, start, end)
		}, func(b *band) {
			d.sums.merge(b.sums)
			for _, p := range b.placed {
				d.panels[p.axis][p.panel] = append(d.panels[p.axis][p.panel], p.tile)
			}
		})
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

func fill[T any](x []T, v T) {
	for i := range x {
		x[i] = v
	}
}
