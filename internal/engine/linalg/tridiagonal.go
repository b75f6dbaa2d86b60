package linalg

import (
	"context"
	"math"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/parallel"
)

// The matrix is worked on in bands of rows. Each band holds its square on the diagonal
// whole, and what lies to the right of that, so every load is a whole aligned vector.
const band = 8

// tridiagonalise reflects the trailing matrix A into A − vwᵀ − wvᵀ, column by column. As
// in LAPACK's dsytrd, a panel of these updates is put off and then made as one
// product, so that each step only reads A.
func (e *Eigen) tridiagonalise(ctx context.Context) error {
	const panel = 2 * band
	a, n := e.reflectors, len(e.diagonal)
	for top := 0; top < n; top += band {
		kernel.Mirror(a.RowRange(top, min(n, top+band)).ColRange(top, min(n, top+band)))
	}
	// The rows of pairs are v, w, v, w…, and those of swapped are −w, −v, −w, −v…, so A + swappedᵀ·pairs is up to date.
	pairs, swapped := kernel.NewPadded[float64](2*panel, n), kernel.NewPadded[float64](2*panel, n)
	along, shares := kernel.New[float64](1, 2*panel), kernel.NewPadded[float64](4, n)
	for first := 0; first < n; first += panel {
		last := min(n, first+panel)
		for j := first; j < last; j++ {
			done := 2 * (j - first)
			pending, weights := pairs.RowRange(0, done).ColRange(j, n), swapped.RowRange(0, done).ColRange(j, n)
			v, w := pairs.RowRange(done, done+1), pairs.RowRange(done+1, done+2)
			v.Clear()
			copy(v.Row(0)[j:], a.Row(j)[j:])
			kernel.TMulAdd(v.ColRange(j, n), weights.ColRange(0, 1), pending)
			e.diagonal[j], v.Data[j] = v.Data[j], 0
			e.offDiagonal[j] = householder(v.Row(0)[j+1:])

			if err := symmetricProduct(ctx, w, v, a, j/band*band, shares); err != nil {
				return err
			}
			along.Clear()
			kernel.MulTAdd(along.ColRange(0, done), v.ColRange(j, n), weights)
			kernel.MulAdd(w.ColRange(j, n), along.ColRange(0, done), pending)
			kernel.Axpy(w.Row(0), -kernel.Dot(w.Row(0), v.Row(0))/2, v.Row(0))
			kernel.Scale(swapped.Row(done), -1, w.Row(0))
			kernel.Scale(swapped.Row(done+1), -1, v.Row(0))
		}
		for j := first; j < last; j++ {
			copy(a.Row(j), pairs.Row(2*(j-first)))
		}
		const rows = 6 * band
		err := parallel.For(ctx, parallel.Pieces(n-last, rows), func(i int) error {
			top, bottom := parallel.Piece(i, n-last, rows)
			kernel.TMulAdd(a.RowRange(last+top, last+bottom).ColRange(last+top, n), swapped.ColRange(last+top, last+bottom), pairs.ColRange(last+top, n))
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// symmetricProduct stores v·A in the row w, for the part of A from row and column start on.
// A large one is summed in the rows of shares, which the cores divide among them.
func symmetricProduct(ctx context.Context, w, v, a matrix, start int, shares matrix) error {
	if a.Rows-start < 1000 {
		bandsProduct(w, v, a, start, band)
		return nil
	}
	err := parallel.For(ctx, shares.Rows, func(i int) error {
		bandsProduct(shares.RowRange(i, i+1), v, a, start+i*band, shares.Rows*band)
		return nil
	})
	w.Clear()
	for i := range shares.Rows {
		kernel.Axpy(w.Row(0), 1, shares.Row(i))
	}
	return err
}

// bandsProduct stores in w what the bands that begin at start, start + step… add to v·A.
func bandsProduct(w, v, a matrix, start, step int) {
	w.Clear()
	for top, n := start, a.Rows; top < n; top += step {
		bottom := min(n, top+band)
		rows := a.RowRange(top, bottom)
		kernel.MulTAdd(w.ColRange(top, bottom), v.ColRange(top, n), rows.ColRange(top, n))
		kernel.MulAdd(w.ColRange(bottom, n), v.ColRange(top, bottom), rows.ColRange(bottom, n))
	}
}

// householder replaces x by the v for which (I − vvᵀ)x has only a first entry, and returns that entry.
func householder(x []float64) float64 {
	norm := math.Sqrt(kernel.Dot(x, x))
	if norm < negligible {
		clear(x)
		return 0
	}
	first := -math.Copysign(norm, x[0])
	x[0] -= first
	kernel.Scale(x, 1/math.Sqrt(norm*math.Abs(x[0])), x)
	return first
}
