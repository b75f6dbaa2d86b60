package ica

import (
	"context"
	"slices"
	"sort"
	"sync/atomic"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/jointdiag"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/fault"
)

// DefaultLags returns SOBI's lags: 1 to 100, or to a third of the longest unbroken stretch.
func (d Data) DefaultLags() []int {
	lags := make([]int, max(1, min(100, newBrokenSeries(d).longest()/3)))
	for i := range lags {
		lags[i] = i + 1
	}
	return lags
}

// amuse is the method of Tong, Liu, Soon and Huang (1991): SOBI with one lag.
func amuse(ctx context.Context, data Data, opts Options) (*Result, error) {
	if len(opts.Lags) == 0 {
		opts.Lags = []int{1}
	}
	if len(opts.Lags) > 1 {
		return nil, fault.Invalidf("lags", "amuse takes one lag, not %d; sobi takes several", len(opts.Lags))
	}
	return sobi(ctx, data, opts)
}

// sobi is the method of Belouchrani, Abed-Meraim, Cardoso and Moulines (1997): the rotation that makes
// the lagged covariances most nearly diagonal. It separates sources by their spectra, Gaussian or not.
func sobi(ctx context.Context, data Data, opts Options) (*Result, error) {
	series := newBrokenSeries(data)
	if len(opts.Lags) == 0 {
		opts.Lags = data.DefaultLags()
	}
	if lag := slices.Max(opts.Lags); lag >= series.longest() {
		return nil, fault.Invalidf("lags", "no two fitted samples are %d apart: the longest unbroken stretch has %d; use shorter lags", lag, series.longest())
	}
	stack, err := series.laggedCovariances(ctx, opts.Lags, opts.Progress.Between(0, 0.5))
	if err != nil {
		return nil, err
	}
	if len(opts.Lags) == 1 { // One matrix has an exact answer, which a sweep only confirms.
		if opts.Init, err = onlyEigenvectors(ctx, stack, data.Z.Rows); err != nil {
			return nil, err
		}
	}
	res, err := diagonaliseJointly(ctx, stack, opts)
	if err != nil {
		return nil, err
	}
	res.Confounded, err = confoundedSources(ctx, data.Z, res.Unmixing, stack, opts.Lags)
	return res, err
}

func onlyEigenvectors(ctx context.Context, stack *jointdiag.Stack, k int) (*mat.Dense, error) {
	only := mat.NewDense(k, k, nil)
	only.Apply(func(i, j int, _ float64) float64 { return float64(stack.Cell(i, j)[0]) }, only)
	eigen, err := linalg.EigenSym(ctx, only)
	if err != nil {
		return nil, err
	}
	return eigen.Leading(ctx, k)
}

// brokenSeries is signals in stretches, each from one edge to the next.
type brokenSeries struct {
	z     kernel.Mat[float32]
	edges []int
}

func newBrokenSeries(data Data) brokenSeries {
	return brokenSeries{z: data.Z, edges: slices.Concat([]int{0}, data.Breaks, []int{data.Z.Cols})}
}

func (s brokenSeries) longest() (length int) {
	for i := 1; i < len(s.edges); i++ {
		length = max(length, s.edges[i]-s.edges[i-1])
	}
	return length
}

// pairs counts the samples that have a partner lag later in their own stretch.
func (s brokenSeries) pairs(lag int) (count int) {
	for i := 1; i < len(s.edges); i++ {
		count += max(0, s.edges[i]-s.edges[i-1]-lag)
	}
	return count
}

const (
	lagBlock = 512
	lagChunk = 16 * lagBlock
)

// laggedCovariances returns the symmetrised covariance at each lag. With each stretch padded by
// zeros, Σ(zₜ − zₜ₊τ)(zₜ − zₜ₊τ)ᵀ is twice Σzₜzₜᵀ less twice the sum that is wanted. That is a
// Gram matrix, which costs half as much as the plain product.
func (s brokenSeries) laggedCovariances(ctx context.Context, lags []int, progress engine.Progress) (*jointdiag.Stack, error) {
	k := s.z.Rows
	unpaired, err := s.differenceGrams(ctx, []int{s.z.Cols}) // At this lag no sample has a partner.
	if err != nil {
		return nil, err
	}
	stack, groupSize := jointdiag.NewStack(k, len(lags)), max(1, min(8, (1<<17)/(k*k)))
	var done atomic.Int64
	return stack, parallel.For(ctx, parallel.Pieces(len(lags), groupSize), func(group int) error {
		first, last := parallel.Piece(group, len(lags), groupSize)
		grams, err := s.differenceGrams(ctx, lags[first:last])
		for n := first; n < last; n++ {
			divisor := 2 * float64(s.pairs(lags[n]))
			for i := range k {
				for j := i; j < k; j++ {
					stack.Cell(i, j)[n] = float32((unpaired.At(i, j) - grams.At((n-first)*k+i, j)) / divisor)
				}
			}
		}
		progress.Report("lagged covariances", float64(done.Add(int64(last-first)))/float64(len(lags)))
		return err
	})
}

// differenceGrams returns, one above the other, the upper triangle of the differences' Gram matrix at each lag.
func (s brokenSeries) differenceGrams(ctx context.Context, lags []int) (*mat.Dense, error) {
	type part struct{ differences, sums kernel.Mat[float32] }
	k := s.z.Rows
	newPart := func() part {
		return part{kernel.NewPadded[float32](k, 2*lagBlock), kernel.New[float32](len(lags)*k, k)}
	}
	total := mat.NewDense(len(lags)*k, k, nil)
	return total, parallel.Reduce(ctx, parallel.Pieces(s.z.Cols, lagChunk), newPart, func(p part, chunk int) error {
		p.sums.Clear()
		for start, end := parallel.Piece(chunk, s.z.Cols, lagChunk); start < end && ctx.Err() == nil; start += lagBlock {
			for n, lag := range lags {
				kernel.GramAdd(p.sums.RowRange(n*k, (n+1)*k), s.differences(p.differences, start, min(end, start+lagBlock), lag))
			}
		}
		return ctx.Err()
	}, func(p part) { total.Add(total, kernel.ToDense(p.sums)) })
}

// differences returns zₜ − zₜ₊τ for the samples [start, end), followed by those of them
// that are no earlier sample's partner, and so are paired with the padding.
func (s brokenSeries) differences(scratch kernel.Mat[float32], start, end, lag int) kernel.Mat[float32] {
	width := end - start
	for at := sort.SearchInts(s.edges, start+1); at < len(s.edges) && s.edges[at-1] < end; at++ {
		from, to := max(start, s.edges[at-1]), min(end, s.edges[at])
		paired, head := max(from, min(to, s.edges[at]-lag)), max(from, min(to, s.edges[at-1]+lag))
		for i := range s.z.Rows {
			z, out := s.z.Row(i), scratch.Row(i)
			if paired > from {
				kernel.Sub(out[from-start:paired-start], z[from:paired], z[from+lag:paired+lag])
			}
			copy(out[paired-start:], z[paired:to])
			copy(out[width:], z[from:head])
		}
		width += head - from
	}
	return scratch.ColRange(0, width)
}
