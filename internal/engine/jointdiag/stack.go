// Package jointdiag finds the rotation that makes many symmetric matrices as nearly
// diagonal as they can be together.
package jointdiag

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/parallel"
)

// lanes is the number of float32 values in the widest vector and in a cache line.
const lanes = 16

// Stack holds symmetric k×k matrices cell by cell: the values that one cell takes in
// all of them lie together, so that rotating them all is a few long vector operations.
type Stack struct {
	k, count int
	// cells has a row for each cell of a triangle, filled up to whole vectors with zeros.
	cells kernel.Mat[float32]
}

// NewStack returns count k×k matrices of zeros.
func NewStack(k, count int) *Stack {
	return &Stack{k: k, count: count, cells: kernel.NewPadded[float32](k*(k+1)/2, parallel.Pieces(count, lanes)*lanes)}
}

// StackBytes returns the memory that NewStack takes.
func StackBytes(k, count int) int64 { return 4 * int64(k*(k+1)/2) * int64(count+2*lanes) }

// Cell returns the values of cell (i, j), which is also (j, i), in every matrix.
func (s *Stack) Cell(i, j int) []float32 { return s.padded(i, j)[:s.count] }

func (s *Stack) padded(i, j int) []float32 {
	i, j = min(i, j), max(i, j)
	return s.cells.Row(j*(j+1)/2 + i)
}

// Turn replaces each matrix M by V·M·Vᵀ.
func (s *Stack) Turn(ctx context.Context, v *mat.Dense) error {
	k, turn := s.k, kernel.New[float32](s.k, s.k)
	kernel.Copy(turn, kernel.FromDense(v))
	newScratch := func() kernel.Mat[float32] { return kernel.New[float32](2*k, k*lanes) }
	return parallel.ForWith(ctx, s.cells.Cols/lanes, newScratch, func(scratch kernel.Mat[float32], piece int) error {
		whole, half, first := scratch.RowRange(0, k), scratch.RowRange(k, 2*k), piece*lanes
		for i := range k {
			for j := range k {
				copy(whole.Row(i)[j*lanes:][:lanes], s.padded(i, j)[first:])
			}
		}
		kernel.Mul(half, turn, whole)
		for i := range k {
			row := kernel.Wrap(whole.Row(i), i+1, lanes)
			kernel.Mul(row, turn.RowRange(0, i+1), kernel.Wrap(half.Row(i), k, lanes))
			for j := range i + 1 {
				copy(s.padded(i, j)[first:], row.Row(j))
			}
		}
		return nil
	})
}
