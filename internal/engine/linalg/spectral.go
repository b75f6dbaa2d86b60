package linalg

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
)

// Functions returns the means to apply any function to the eigenvalues of a covariance.
func Functions(ctx context.Context, a *mat.Dense) (func(f func(float64) float64) *mat.Dense, error) {
	eigen, err := EigenSym(ctx, a)
	if err != nil {
		return nil, err
	}
	vectors, err := eigen.Leading(ctx, len(eigen.Values))
	return func(f func(float64) float64) *mat.Dense {
		scaled := mat.DenseCopyOf(vectors)
		for i, value := range eigen.Values {
			kernel.Scale(scaled.RawRowView(i), f(max(0, value)), scaled.RawRowView(i))
		}
		return Product(vectors.T(), scaled)
	}, err
}
