package ica

import (
	"context"
	"math"
	"sync/atomic"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/jointdiag"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/parallel"
)

// jade is Cardoso and Souloumiac's (1993) method: the rotation that makes all the
// k(k+1)/2 matrices of fourth-order cumulants most nearly diagonal.
func jade(ctx context.Context, data Data, opts Options) (*Result, error) {
	stack, err := cumulantMatrices(ctx, data, opts.Progress.Between(0, 0.5))
	if err != nil {
		return nil, err
	}
	return diagonaliseJointly(ctx, stack, opts)
}

// diagonaliseJointly is the second half of JADE, SOBI and AMUSE. Tolerance bounds the largest
// angle of a sweep. Without Init it starts from the identity, so the seed plays no part.
func diagonaliseJointly(ctx context.Context, stack *jointdiag.Stack, opts Options) (*Result, error) {
	jacobi := jointdiag.NewJacobi(stack, opts.Tolerance)
	if opts.Init != nil {
		jacobi.Rotation = linalg.Polar(opts.Init)
		if err := stack.Turn(ctx, jacobi.Rotation); err != nil {
			return nil, err
		}
	}
	res := &Result{Unmixing: jacobi.Rotation}
	for !res.Converged && res.Iterations < opts.MaxIterations {
		angle, err := jacobi.Sweep(ctx)
		if err != nil {
			return nil, err
		}
		res.Iterations, res.Residual, res.History = res.Iterations+1, angle, append(res.History, angle)
		res.Converged = angle < opts.Tolerance
		opts.Progress.Report("diagonalising", 0.5+0.5*min(1, math.Abs(math.Log(angle)/math.Log(opts.Tolerance))))
	}
	return res, nil
}

const (
	// A tile's products, for momentBlock samples, fit in the second-level cache.
	momentTile  = 128
	momentBlock = 512
	// momentChunk samples are summed in single precision.
	momentChunk = 16 * momentBlock
)

// signalPair names the product of two signals, low ≤ high.
type signalPair struct{ low, high int }

// cumulantMatrices returns, for each pair (p, q), the matrix of cum(zᵢ, zⱼ, z_p, z_q).
// The moments are one product: pairs of signals times pairs of signals. Only those with
// i ≤ j ≤ p ≤ q differ, a sixth of the whole, and they form a staircase when the left
// pairs are sorted by their high index and the right ones by their low.
func cumulantMatrices(ctx context.Context, data Data, progress engine.Progress) (*jointdiag.Stack, error) {
	k := data.Z.Rows
	var left, right []signalPair
	for a := range k {
		for b := range k {
			if b <= a {
				left = append(left, signalPair{b, a})
			}
			if b >= a {
				right = append(right, signalPair{a, b})
			}
		}
	}
	tiles := staircaseTiles(left, right)
	stack, covariance := jointdiag.NewStack(k, len(left)), linalg.Identity(k)
	if data.Noise != nil {
		covariance.Add(covariance, data.Noise)
	}
	var done atomic.Int64
	return stack, parallel.For(ctx, len(tiles), func(i int) error {
		moments, err := tiles[i].moments(ctx, data.Z)
		if err == nil {
			tiles[i].storeCumulants(stack, moments, covariance)
			progress.Report("cumulants", float64(done.Add(1))/float64(len(tiles)))
		}
		return err
	})
}

// pairTile is a rectangle of the product of pairs.
type pairTile struct{ left, right []signalPair }

func staircaseTiles(left, right []signalPair) (tiles []pairTile) {
	for top := 0; top < len(left); top += momentTile {
		rows := left[top:min(len(left), top+momentTile)]
		for first := firstFrom(right, rows[0].high); first < len(right); first += momentTile {
			tile := pairTile{rows, right[first:min(len(right), first+momentTile)]}
			for tile.left[len(tile.left)-1].high > tile.right[len(tile.right)-1].low {
				tile.left = tile.left[:len(tile.left)-1]
			}
			tiles = append(tiles, tile)
		}
	}
	return tiles
}

// firstFrom returns the place of the first pair whose low index is at least low.
func firstFrom(right []signalPair, low int) (at int) {
	for at < len(right) && right[at].low < low {
		at++
	}
	return at
}

// moments returns the means of the tile's products, where they lie on the staircase.
func (t pairTile) moments(ctx context.Context, z kernel.Mat[float32]) (*mat.Dense, error) {
	const stepRows = 12 // Whole tiles of the product kernel, on every processor.
	type part struct{ left, right, sums kernel.Mat[float32] }
	rows, cols := len(t.left), len(t.right)
	newPart := func() part {
		return part{kernel.NewPadded[float32](stepRows, momentBlock), kernel.NewPadded[float32](cols, momentBlock), kernel.New[float32](rows, cols)}
	}
	total := mat.NewDense(rows, cols, nil)
	err := parallel.Reduce(ctx, parallel.Pieces(z.Cols, momentChunk), newPart, func(p part, chunk int) error {
		p.sums.Clear()
		for start, end := parallel.Piece(chunk, z.Cols, momentChunk); start < end; start += momentBlock {
			block := z.ColRange(start, min(end, start+momentBlock))
			right := pairProducts(p.right, block, t.right)
			for top := 0; top < rows; top += stepRows {
				bottom, first := min(rows, top+stepRows), firstFrom(t.right, t.left[top].high)
				left := pairProducts(p.left, block, t.left[top:bottom])
				kernel.MulTAdd(p.sums.RowRange(top, bottom).ColRange(first, cols), left, right.RowRange(first, cols))
			}
		}
		return nil
	}, func(p part) { total.Add(total, kernel.ToDense(p.sums)) })
	total.Scale(1/float64(z.Cols), total)
	return total, err
}

func pairProducts(scratch, block kernel.Mat[float32], pairs []signalPair) kernel.Mat[float32] {
	products := scratch.RowRange(0, len(pairs)).ColRange(0, block.Cols)
	for i, pair := range pairs {
		kernel.Times(products.Row(i), block.Row(pair.low), block.Row(pair.high))
	}
	return products
}

// storeCumulants takes the Gaussian terms from each moment, and puts it in every place where it belongs.
func (t pairTile) storeCumulants(stack *jointdiag.Stack, moments, covariance *mat.Dense) {
	put := func(i, j, p, q int, value float64) {
		if p != q {
			value *= math.Sqrt2 // This matrix stands for (q, p) as well.
		}
		stack.Cell(i, j)[q*(q+1)/2+p] = float32(value)
	}
	for row, a := range t.left {
		for col := firstFrom(t.right, a.high); col < len(t.right); col++ {
			i, j, p, q := a.low, a.high, t.right[col].low, t.right[col].high
			pairings := [3][4]int{{i, j, p, q}, {i, p, j, q}, {i, q, j, p}}
			value := moments.At(row, col)
			for _, n := range pairings {
				value -= covariance.At(n[0], n[1]) * covariance.At(n[2], n[3])
			}
			for _, n := range pairings {
				put(n[0], n[1], n[2], n[3], value)
				put(n[2], n[3], n[0], n[1], value)
			}
		}
	}
}
