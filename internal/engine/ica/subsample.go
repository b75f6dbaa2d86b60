package ica

import (
	"context"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
)

// subsample draws one sample from each of many equal stretches, and whitens them afresh
// by the matrix that it returns. It returns nil when that would not save time.
func subsample(ctx context.Context, from *signals, rng *rand.Rand, wanted bool) (*signals, *mat.Dense, error) {
	k, samples := from.z.Rows, from.z.Cols
	n := max(8192, 160*k, k*k*5/4, samples/8) // With under k² samples, noise hides the way from a random start.
	if !wanted || from.noise != nil || samples < 3*n {
		return nil, nil, nil
	}
	picks := make([]int, n)
	for i := range picks {
		picks[i] = i*samples/n + rng.IntN(samples/n) // Even steps could alias a periodic source.
	}
	z := kernel.NewPadded[float32](k, n)
	err := eachRow(ctx, k, func(i int) {
		row := z.Row(i)
		gather(row, from.z.Row(i), picks)
		kernel.Affine(row, 1, row, -kernel.Sum(row)/float32(n))
	})
	if err != nil {
		return nil, nil, err
	}
	sample := &signals{z: z}
	covariance, err := Covariance(ctx, sample.z)
	if err != nil {
		return nil, nil, err
	}
	whitener, err := linalg.SymmetricPower(ctx, covariance, -0.5)
	// A source that is only a few bursts can be missing from the subsample.
	if err != nil || !(mat.Max(whitener) < 10) {
		return nil, nil, err
	}
	return sample, whitener, MultiplyInPlace(ctx, whitener, z)
}

func gather(dst, src []float32, picks []int) {
	dst = dst[:len(picks)]
	for i, t := range picks {
		dst[i] = src[t]
	}
}
