package ica

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
)

// Covariance returns E[zzᵀ] of centred signals, for callers that whiten a resample.
func Covariance(ctx context.Context, z kernel.Mat[float32]) (*mat.Dense, error) {
	return (&signals{z: z}).sampleCovariance(ctx)
}

// MultiplyInPlace replaces the first rows of z by wz. w may have fewer rows than z.
func MultiplyInPlace(ctx context.Context, w *mat.Dense, z kernel.Mat[float32]) error {
	return multiplyInPlace(ctx, w, z)
}
