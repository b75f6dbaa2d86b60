package view

import (
	"context"
	"math"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/parallel"
)

// Pieces cuts the rows of x into shares of work for the cores, by its shape alone.
func Pieces(x engine.Matrix) Spans {
	rows, cols := x.Dims()
	size := BlockRows(cols)
	return Spans{{0, rows}}.Cut(size * min(16, max(2, rows/size/16)))
}

// Summary holds the mean and the standard deviation of each column.
type Summary struct{ Mean, Deviation []float64 }

// Summarise reads x once. A constant column's deviation is exactly zero.
func Summarise(ctx context.Context, x engine.Matrix) (Summary, error) {
	rows, cols := x.Dims()
	first := make([]float64, cols)
	if err := x.ReadRows(first, 0); err != nil {
		return Summary{}, err
	}
	shifted, pieces := Shifted(x, first), Pieces(x)
	width := len(NewTile(first))
	sums, squares := make([]float64, cols), make([]float64, cols)
	err := parallel.Reduce(ctx, len(pieces), func() Block { return kernel.New[float64](2, width) },
		func(part Block, i int) error {
			part.Clear()
			return Visit(shifted, pieces[i], func(block Block, _ int) error {
				for start := 0; start < len(block.Data); start += width {
					cells := block.Data[start:min(start+width, len(block.Data))]
					kernel.Axpy(part.Row(0)[:len(cells)], 1, cells)
					kernel.Times(cells, cells, cells)
					kernel.Axpy(part.Row(1)[:len(cells)], 1, cells)
				}
				return nil
			})
		}, func(part Block) {
			for j := range width {
				sums[j%cols] += part.Row(0)[j]
				squares[j%cols] += part.Row(1)[j]
			}
		})
	for j := range cols {
		mean := sums[j] / float64(rows)
		sums[j], squares[j] = first[j]+mean, math.Sqrt(max(0, squares[j]/float64(rows)-mean*mean))
	}
	return Summary{Mean: sums, Deviation: squares}, err
}

// Where returns the rows of x of which test holds.
func Where(ctx context.Context, x engine.Matrix, test func(row []float64) bool) (Spans, error) {
	var all Spans
	pieces := Pieces(x)
	err := parallel.Reduce(ctx, len(pieces), func() *Spans { return new(Spans) }, func(found *Spans, i int) error {
		*found = (*found)[:0]
		return Visit(x, pieces[i], func(block Block, start int) error {
			for row := range block.Rows {
				if test(block.Row(row)) {
					*found = found.Append(Span{start + row, start + row + 1})
				}
			}
			return nil
		})
	}, func(found *Spans) {
		for _, span := range *found {
			all = all.Append(span)
		}
	})
	return all, err
}

// Signals loads x with a row for each of its columns.
func Signals(ctx context.Context, x engine.Matrix) (Block, error) {
	rows, cols := x.Dims()
	signals, pieces := kernel.NewPadded[float64](cols, rows), Pieces(x)
	return signals, parallel.For(ctx, len(pieces), func(i int) error {
		return Visit(x, pieces[i], func(block Block, start int) error {
			kernel.Transpose(signals.ColRange(start, start+block.Rows), block)
			return nil
		})
	})
}
