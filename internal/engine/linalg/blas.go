// Package linalg holds the small dense steps that methods share. Importing it
// also puts icad's products behind gonum's.
package linalg

import (
	"context"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/parallel"
)

func init() { blas64.Use(backend{}) }

// backend is gonum's BLAS with the general product, on which its LAPACK leans too, replaced.
type backend struct{ gonum.Implementation }

type matrix = kernel.Mat[float64]

// Dgemm sets C to alpha·op(A)·op(B) + beta·C.
func (backend) Dgemm(tA, tB blas.Transpose, m, n, k int, alpha float64, a []float64, lda int, b []float64, ldb int, beta float64, c []float64, ldc int) {
	out := matrix{Data: c, Rows: m, Cols: n, Stride: ldc}
	if beta == 0 {
		out.Clear()
	}
	for i := 0; i < m && beta != 0 && beta != 1; i++ {
		kernel.Scale(out.Row(i), beta, out.Row(i))
	}
	if m == 0 || n == 0 || k == 0 || alpha == 0 {
		return
	}
	left, right := operand(tA, m, k, a, lda), operand(tB, k, n, b, ldb)
	if alpha != 1 {
		scaled := kernel.New[float64](left.Rows, left.Cols)
		for i := range left.Rows {
			kernel.Scale(scaled.Row(i), alpha, left.Row(i))
		}
		left = scaled
	}
	const longRows = 128 // Below this the inner product's final sums cost more than a transposition.
	product, leftBand, rightBand := kernel.MulAdd[float64], matrix.RowRange, matrix.ColRange
	switch {
	case tB != blas.NoTrans && tA == blas.NoTrans && k >= longRows:
		product, rightBand = kernel.MulTAdd[float64], matrix.RowRange
	case tB != blas.NoTrans:
		right = transposed(right)
	}
	if tA != blas.NoTrans {
		product, leftBand = kernel.TMulAdd[float64], matrix.ColRange
	}
	if m*n*k < 1<<22 {
		product(out, left, right)
		return
	}
	const height, width = 96, 512
	across := parallel.Pieces(n, width)
	// The body cannot fail, and BLAS cannot be cancelled.
	_ = parallel.For(context.Background(), parallel.Pieces(m, height)*across, func(i int) error {
		top, bottom := parallel.Piece(i/across, m, height)
		first, last := parallel.Piece(i%across, n, width)
		product(out.RowRange(top, bottom).ColRange(first, last), leftBand(left, top, bottom), rightBand(right, first, last))
		return nil
	})
}

// operand views a factor as it is stored, given its shape in the product.
func operand(t blas.Transpose, rows, cols int, data []float64, stride int) matrix {
	if t != blas.NoTrans {
		rows, cols = cols, rows
	}
	return matrix{Data: data, Rows: rows, Cols: cols, Stride: stride}
}

func transposed(a matrix) matrix {
	t := kernel.NewPadded[float64](a.Cols, a.Rows)
	kernel.Transpose(t, a)
	return t
}
