package prepare

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/engine/view"
	"github.com/icad-project/icad/internal/fault"
)

// fitAutoregression solves the Yule-Walker equations for the autocorrelation pooled
// over the standardised channels. One filter for all keeps the mixing matrix as it is.
func fitAutoregression(ctx context.Context, x engine.Matrix, runs view.Spans, order int) ([]float64, error) {
	summary, err := view.Summarise(ctx, x)
	if err != nil {
		return nil, err
	}
	gains := make([]float64, len(summary.Deviation))
	for j, deviation := range summary.Deviation {
		if deviation > 0 {
			gains[j] = 1 / deviation
		}
	}
	lagged, err := laggedProducts(ctx, view.Scaled(view.Shifted(x, summary.Mean), gains), runs, order)
	if err != nil {
		return nil, err
	}
	// The small ridge keeps a band that a low-pass has emptied from being raised without bound.
	lagged[0] *= 1 + 1e-9
	toeplitz := mat.NewSymDense(order, nil)
	for i := range order {
		for j := i; j < order; j++ {
			toeplitz.SetSym(i, j, lagged[j-i])
		}
	}
	var factor mat.Cholesky
	var coefficients mat.VecDense
	if !factor.Factorize(toeplitz) || factor.SolveVecTo(&coefficients, mat.NewVecDense(order, lagged[1:])) != nil {
		return nil, fault.Invalidf("temporal_whitening", "the data vary too little to fit a filter of order %d; lower it or leave it out", order)
	}
	return coefficients.RawVector().Data, nil
}

// laggedProducts returns, for each lag from 0 to most, the sum over channels and runs of x(t)·x(t + lag).
func laggedProducts(ctx context.Context, x engine.Matrix, runs view.Spans, most int) ([]float64, error) {
	_, cols := x.Dims()
	pieces, total := runs.Cut(max(view.BlockRows(cols), 4*most)), make([]float64, most+1)
	err := parallel.Reduce(ctx, len(pieces), func() []float64 { return make([]float64, most+1) }, func(sums []float64, i int) error {
		piece := pieces[i]
		block, release := view.Borrow(min(piece.End+most, runs[runs.Search(piece.Start)].End)-piece.Start, cols)
		defer release()
		err := x.ReadRows(block.Data, piece.Start)
		clear(sums)
		for lag := range min(most+1, block.Rows) {
			cells := min(piece.Len(), block.Rows-lag) * cols
			sums[lag] = kernel.Dot(block.Data[:cells], block.Data[lag*cols:][:cells])
		}
		return err
	}, func(sums []float64) { kernel.Axpy(total, 1, sums) })
	return total, err
}

// innovations returns what the coefficients, at lags of step rows, fail to predict of
// x. A lag that would reach before its run takes the run's first row.
func innovations(x engine.Matrix, runs view.Spans, coefficients []float64, step int) engine.Matrix {
	rows, cols := x.Dims()
	reach := len(coefficients) * step
	return view.Func{Rows: rows, Cols: cols, Read: func(dst view.Block, start int) error {
		offset, end := max(0, start-reach), start+dst.Rows
		past, release := view.Borrow(end-offset, cols)
		defer release()
		if err := x.ReadRows(past.Data, offset); err != nil {
			return err
		}
		copy(dst.Data, past.Data[(start-offset)*cols:])
		for r := runs.Search(start); r < len(runs) && runs[r].Start < end; r++ {
			to := min(end, runs[r].End)
			for i, a := range coefficients {
				lag, from := (i+1)*step, max(start, runs[r].Start)
				for ; from < min(to, runs[r].Start+lag); from++ {
					kernel.Axpy(dst.Row(from-start), -a, past.Row(runs[r].Start-offset))
				}
				if from < to {
					kernel.Axpy(dst.Data[(from-start)*cols:(to-start)*cols], -a, past.Data[(from-lag-offset)*cols:(to-lag-offset)*cols])
				}
			}
		}
		return nil
	}}
}
