package whiten

import (
	"context"
	"errors"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
)

var errNoConvergence = errors.New("whiten: the singular value iteration did not converge")

// decompose returns all the eigenvalues of a symmetric matrix, in falling order, and its eigenvectors as rows.
func decompose(ctx context.Context, a *mat.Dense) ([]float64, *mat.Dense, error) {
	eigen, err := linalg.EigenSym(ctx, a)
	if err != nil {
		return nil, nil, err
	}
	vectors, err := eigen.Leading(ctx, len(eigen.Values))
	return eigen.Values, vectors, err
}

// divided returns the covariance of channels that have been divided by divisors.
func divided(covariance *mat.Dense, divisors []float64) *mat.Dense {
	gains := reciprocals(divisors)
	return scaleRows(scaleColumns(mat.DenseCopyOf(covariance), gains), gains)
}

func reciprocals(values []float64) []float64 {
	result := make([]float64, len(values))
	for i, v := range values {
		result[i] = 1 / v
	}
	return result
}

// scaleRows and scaleColumns work in place, and return a.
func scaleRows(a *mat.Dense, gains []float64) *mat.Dense {
	for i, gain := range gains {
		kernel.Scale(a.RawRowView(i), gain, a.RawRowView(i))
	}
	return a
}

func scaleColumns(a *mat.Dense, gains []float64) *mat.Dense {
	rows, _ := a.Dims()
	for i := range rows {
		kernel.Times(a.RawRowView(i), a.RawRowView(i), gains)
	}
	return a
}

func rowRange(a *mat.Dense, start, end int) *mat.Dense {
	_, cols := a.Dims()
	return a.Slice(start, end, 0, cols).(*mat.Dense)
}
