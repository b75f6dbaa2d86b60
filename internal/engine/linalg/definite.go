package linalg

import (
	"context"
	"math"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/parallel"
)

// AddRowProducts adds a·aᵀ to the upper triangle of c. The cores share out bands of
// the one matrix, since a copy of it for each could outweigh the data.
func AddRowProducts(ctx context.Context, c, a matrix) error {
	const rows = 48
	return parallel.For(ctx, parallel.Pieces(a.Rows, rows), func(i int) error {
		top, bottom := parallel.Piece(i, a.Rows, rows)
		sums, band := c.RowRange(top, bottom), a.RowRange(top, bottom)
		kernel.GramAdd(sums.ColRange(top, bottom), band)
		kernel.MulTAdd(sums.ColRange(bottom, a.Rows), band, a.RowRange(bottom, a.Rows))
		return nil
	})
}

// EigenvaluesExceed reports whether every eigenvalue of the symmetric matrix a is above level, which
// is so just when a − level·I has a Cholesky factor. It reads and overwrites the upper triangle.
func EigenvaluesExceed(ctx context.Context, a matrix, level float64) (bool, error) {
	const panel = 48
	n := a.Rows
	negated := kernel.NewPadded[float64](panel, n)
	for first := 0; first < n; first += panel {
		last := min(n, first+panel)
		for j := first; j < last; j++ {
			row := a.RowRange(j, j+1).ColRange(j, n)
			kernel.TMulAdd(row, negated.RowRange(0, j-first).ColRange(j, j+1), a.RowRange(first, j).ColRange(j, n))
			pivot := row.Data[0] - level
			if !(pivot > 0) {
				return false, nil
			}
			kernel.Scale(row.Row(0), 1/math.Sqrt(pivot), row.Row(0))
			kernel.Scale(negated.Row(j - first)[j:], -1, row.Row(0))
		}
		err := parallel.For(ctx, parallel.Pieces(n-last, panel), func(i int) error {
			top, bottom := parallel.Piece(i, n-last, panel)
			kernel.TMulAdd(a.RowRange(last+top, last+bottom).ColRange(last+top, n), negated.ColRange(last+top, last+bottom), a.RowRange(first, last).ColRange(last+top, n))
			return nil
		})
		if err != nil {
			return false, err
		}
	}
	return true, nil
}
