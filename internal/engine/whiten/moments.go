// Package whiten finds the directions in which data vary, decides how many of them
// to keep, and maps the data to uncorrelated signals of unit variance.
//
// The steps are Measure, Moments.Spectrum, Spectrum.Choose, Spectrum.Transform and
// Moments.Project. There are T samples, m channels and k components, and every mean divides by T.
package whiten

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/engine/view"
)

// Moments holds the first and second moments of some data.
type Moments struct {
	Samples int
	view.Summary
	// Covariance is m×m. It is nil when there are no more samples than channels, and after MeasureMeans.
	Covariance *mat.Dense

	x engine.Matrix
	// retained is the data less shift, a channel a row, if Measure was asked to keep it.
	retained kernel.Mat[float32]
	shift    []float64
	// reducing is the data as they were read for the axes, where that was in float32.
	reducing *standardised
}

// Measure reads x once. With retain it keeps a float32 copy, which the first call
// of Project turns into its result, and so saves a second reading.
func Measure(ctx context.Context, x engine.Matrix, retain bool, progress engine.Progress) (*Moments, error) {
	rows, cols := x.Dims()
	if cols >= rows {
		return MeasureMeans(ctx, x)
	}
	m := &Moments{Samples: rows, x: x}
	// Sums about a rough mean lose no precision to a large offset.
	rough, err := view.Summarise(ctx, view.Rows(x, view.Spread(rows, 128, 4), 1))
	if err != nil {
		return nil, err
	}
	m.shift = rough.Mean
	if retain {
		m.retained = kernel.NewPadded[float32](cols, rows)
	}
	sums, err := m.accumulate(ctx, progress)
	if err != nil {
		return nil, err
	}
	kernel.Scale(sums.Data, 1/float64(rows), sums.Data)
	products, offset := sums.RowRange(0, cols), sums.Row(cols)
	m.Mean, m.Deviation = make([]float64, cols), make([]float64, cols)
	for j := range cols {
		kernel.Axpy(products.Row(j), -offset[j], offset)
		m.Mean[j], m.Deviation[j] = m.shift[j]+offset[j], math.Sqrt(max(0, products.Row(j)[j]))
	}
	kernel.Mirror(products)
	m.Covariance = mat.NewDense(cols, cols, products.Data[:cols*cols])
	return m, nil
}

// MeasureMeans is Measure without the covariance.
func MeasureMeans(ctx context.Context, x engine.Matrix) (*Moments, error) {
	rows, _ := x.Dims()
	summary, err := view.Summarise(ctx, x)
	return &Moments{Samples: rows, Summary: summary, x: x, shift: summary.Mean}, err
}

// accumulate returns the m×m sums of products of the shifted data, above one more row with its sums.
func (m *Moments) accumulate(ctx context.Context, progress engine.Progress) (view.Block, error) {
	cols := len(m.shift)
	shifted, pieces := view.Shifted(m.x, m.shift), view.Pieces(m.x)
	total, done := kernel.New[float64](cols+1, cols), 0
	err := parallel.Reduce(ctx, len(pieces), func() view.Block { return kernel.New[float64](cols+1, cols) },
		func(part view.Block, i int) error {
			clear(part.Data)
			scratch, release := view.BorrowPadded(cols, view.BlockRows(cols))
			defer release()
			return view.Visit(shifted, pieces[i], func(block view.Block, start int) error {
				channels, sums := scratch.ColRange(0, block.Rows), part.Row(cols)
				kernel.Transpose(channels, block)
				for j := range cols {
					sums[j] += kernel.Sum(channels.Row(j))
					if m.retained.Rows > 0 { // It arrives while the products are summed.
						kernel.Prefetch(m.retained.Row(j)[start : start+block.Rows])
					}
				}
				kernel.GramAdd(part.RowRange(0, cols), channels)
				if m.retained.Rows > 0 {
					kernel.Copy(m.retained.ColRange(start, start+block.Rows), channels)
				}
				return ctx.Err()
			})
		}, func(part view.Block) {
			kernel.Axpy(total.Data, 1, part.Data)
			done++
			progress.Report("whitening", float64(done)/float64(len(pieces)))
		})
	return total, err
}

// Constant lists the channels that do not vary. They must be left out before Spectrum.
func (m *Moments) Constant() []int {
	var constant []int
	for j, deviation := range m.Deviation {
		if deviation == 0 {
			constant = append(constant, j)
		}
	}
	return constant
}

// Centred returns the data less its mean.
func (m *Moments) Centred() engine.Matrix { return view.Shifted(m.x, m.Mean) }

// Project returns the k signals weights·(x − mean), one a row.
func (m *Moments) Project(ctx context.Context, weights *mat.Dense) (kernel.Mat[float32], error) {
	if m.reducing != nil && m.suitsSingle(weights) {
		return m.reducing.project(ctx, scaleColumns(mat.DenseCopyOf(weights), m.Deviation))
	}
	k, cols := weights.Dims()
	retained := m.retained
	m.retained = kernel.Mat[float32]{}
	z := retained.RowRange(0, k)
	if retained.Rows < k {
		z = kernel.NewPadded[float32](k, m.Samples)
	}
	pieces, size := view.Pieces(m.x), view.BlockRows(cols)
	if !m.suitsSingle(weights) || cols >= m.Samples {
		exact := view.Product(m.Centred(), weights)
		return z, parallel.For(ctx, len(pieces), func(i int) error {
			return view.Visit(exact, pieces[i], func(block view.Block, start int) error {
				transposeToSingle(z.ColRange(start, start+block.Rows), block)
				return nil
			})
		})
	}
	// A last row of ones, with a last column of weights, removes what the shift left of the mean.
	w, offset := kernel.New[float32](k, cols+1), make([]float64, cols)
	kernel.Copy(w.ColRange(0, cols), kernel.FromDense(weights))
	kernel.Sub(offset, m.shift, m.Mean)
	for i := range k {
		w.Row(i)[cols] = float32(kernel.Dot(weights.RawRowView(i), offset))
	}
	newScratch := func() kernel.Mat[float32] {
		scratch := kernel.NewPadded[float32](cols+1, min(size, m.Samples))
		copy(scratch.Row(cols), slices.Repeat([]float32{1}, scratch.Cols))
		return scratch
	}
	shifted := view.Shifted(m.x, m.shift)
	return z, parallel.ForWith(ctx, len(pieces), newScratch, func(scratch kernel.Mat[float32], i int) error {
		if retained.Rows == 0 {
			return view.Visit(shifted, pieces[i], func(block view.Block, start int) error {
				channels := scratch.ColRange(0, block.Rows)
				transposeToSingle(channels.RowRange(0, cols), block)
				kernel.Mul(z.ColRange(start, start+block.Rows), w, channels)
				return nil
			})
		}
		for _, block := range pieces[i : i+1].Cut(size) {
			channels := scratch.ColRange(0, block.Len())
			kernel.Copy(channels.RowRange(0, cols), retained.ColRange(block.Start, block.End))
			kernel.Mul(z.ColRange(block.Start, block.End), w, channels)
		}
		return nil
	})
}

func transposeToSingle(dst kernel.Mat[float32], src view.Block) {
	scratch, release := view.BorrowPadded(src.Cols, src.Rows)
	defer release()
	kernel.Transpose(scratch, src)
	kernel.Copy(dst, scratch)
}

// suitsSingle reports whether float32 can hold the data and the weights, and
// whether its rounding, once the weights have amplified it, stays under 1e-4.
func (m *Moments) suitsSingle(weights *mat.Dense) bool {
	if slices.Min(m.Deviation) < 1e-25 || slices.Max(m.Deviation) > 1e25 {
		return false
	}
	k, cols := weights.Dims()
	standardised := make([]float64, cols)
	for i := range k {
		kernel.Times(standardised, weights.RawRowView(i), m.Deviation)
		if kernel.Dot(standardised, standardised) > 1e7 {
			return false
		}
	}
	return true
}
