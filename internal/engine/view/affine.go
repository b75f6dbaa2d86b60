package view

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
)

// Tile is one row repeated, so that a block of few columns can be treated as one long vector.
type Tile []float64

// NewTile repeats row until it is long enough for vector routines to run at full speed.
func NewTile(row []float64) Tile { return slices.Repeat(row, max(1, 1024/len(row))) }

// Apply calls a vector routine such as kernel.Sub in place, between each row of a block with no gaps and the tile's row.
func (t Tile) Apply(routine func(dst, x, y []float64), cells []float64) {
	for part := range slices.Chunk(cells, len(t)) {
		routine(part, part, t[:len(part)])
	}
}

// Shifted is x with the same row subtracted from each of its rows.
func Shifted(x engine.Matrix, shift []float64) engine.Matrix {
	return tiled(x, kernel.Sub[float64], shift)
}

// Scaled is x with each column multiplied by its gain.
func Scaled(x engine.Matrix, gains []float64) engine.Matrix {
	if !slices.ContainsFunc(gains, func(g float64) bool { return g != 1 }) {
		return x
	}
	return tiled(x, kernel.Times[float64], gains)
}

func tiled(x engine.Matrix, routine func(dst, x, y []float64), row []float64) engine.Matrix {
	rows, cols := x.Dims()
	tile := NewTile(row)
	return Func{rows, cols, func(dst Block, start int) error {
		err := x.ReadRows(dst.Data, start)
		tile.Apply(routine, dst.Data)
		return err
	}}
}

// Product is x·weightsᵀ.
func Product(x engine.Matrix, weights *mat.Dense) engine.Matrix {
	multiply := Multiplier(weights)
	return Map(x, weights.RawMatrix().Rows, func(dst, src Block, _ int) { multiply(dst, src) })
}

// Multiplier returns Product for one block.
func Multiplier(weights *mat.Dense) func(dst, src Block) {
	k, m := weights.Dims()
	w := kernel.FromDense(weights)
	if k >= 16 { // The result's rows fill the vectors as they are.
		wT := kernel.NewPadded[float64](m, k)
		kernel.Transpose(wT, w)
		return func(dst, src Block) { kernel.Mul(dst, src, wT) }
	}
	return func(dst, src Block) {
		scratch, release := BorrowPadded(m+k, src.Rows)
		defer release()
		channels, result := scratch.RowRange(0, m), scratch.RowRange(m, m+k)
		kernel.Transpose(channels, src)
		kernel.Mul(result, w, channels)
		kernel.Transpose(dst, result)
	}
}
