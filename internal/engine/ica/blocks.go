package ica

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/parallel"
)

func eachRow(ctx context.Context, rows int, body func(i int)) error {
	return parallel.For(ctx, rows, func(i int) error { body(i); return nil })
}

// meanGram returns E[uuᵀ] for the features u of each sample. features makes a block
// of them, with the given number of rows, and may use the scratch block for that.
func meanGram(ctx context.Context, z kernel.Mat[float32], rows int, features func(scratch, block kernel.Mat[float32]) kernel.Mat[float32]) (*mat.Dense, error) {
	type part struct{ gram, scratch kernel.Mat[float32] }
	chunk, sum, widened := chunkSamples(rows, z.Cols), kernel.New[float64](rows, rows), make([]float64, rows*rows)
	err := parallel.Reduce(ctx, parallel.Pieces(z.Cols, chunk),
		func() part {
			return part{kernel.New[float32](rows, rows), kernel.NewPadded[float32](rows, blockSamples)}
		},
		func(p part, i int) error {
			p.gram.Clear()
			for start, end := parallel.Piece(i, z.Cols, chunk); start < end; start += blockSamples {
				block := z.ColRange(start, min(end, start+blockSamples))
				kernel.GramAdd(p.gram, features(p.scratch.ColRange(0, block.Cols), block))
			}
			return nil
		},
		func(p part) {
			kernel.Convert(widened, p.gram.Data)
			kernel.Axpy(sum.Data, 1/float64(z.Cols), widened)
		})
	kernel.Mirror(sum)
	return mat.NewDense(rows, rows, sum.Data), err
}

// MultiplyInPlace replaces the first rows of z by wz.
func MultiplyInPlace(ctx context.Context, w *mat.Dense, z kernel.Mat[float32]) error {
	weights := kernel.ToSingle(w)
	return parallel.ForWith(ctx, parallel.Pieces(z.Cols, blockSamples),
		func() kernel.Mat[float32] { return kernel.NewPadded[float32](weights.Rows, blockSamples) },
		func(scratch kernel.Mat[float32], i int) error {
			block := z.ColRange(parallel.Piece(i, z.Cols, blockSamples))
			scratch = scratch.ColRange(0, block.Cols)
			kernel.Mul(scratch, weights, block)
			kernel.Copy(block.RowRange(0, weights.Rows), scratch)
			return nil
		})
}

// project fills y with wz. If y is shorter than z it takes short runs, spread evenly.
func project(y, w, z kernel.Mat[float32]) {
	length := 64
	if y.Cols == z.Cols {
		length = z.Cols
	}
	runs := parallel.Pieces(y.Cols, length)
	for run := range runs {
		first, last := parallel.Piece(run, y.Cols, length)
		start := run * (z.Cols / length) / runs * length
		kernel.Mul(y.ColRange(first, last), w, z.ColRange(start, start+last-first))
	}
}

// Covariance measures E[zzᵀ], for a part of the data that is not exactly white.
func Covariance(ctx context.Context, z kernel.Mat[float32]) (*mat.Dense, error) {
	return meanGram(ctx, z, z.Rows, func(_, block kernel.Mat[float32]) kernel.Mat[float32] { return block })
}
