package series

import (
	"context"
	"math"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/parallel"
)

// Excerpt holds chosen stretches of some of a matrix's columns in memory.
type Excerpt struct {
	Stretches []Window
	first     int
	// columns holds each column's stretches end to end.
	columns [][]float64
}

// Spread returns the whole of n samples if they are at most limit, or else evenly
// spaced stretches of the given length that add up to about limit.
func Spread(n, limit, length int) []Window {
	if n <= max(limit, 2*length) {
		return []Window{{0, n}}
	}
	stretches := make([]Window, max(2, limit/length))
	for i := range stretches {
		start := i * (n - length) / (len(stretches) - 1)
		stretches[i] = Window{start, start + length}
	}
	return stretches
}

// ReadExcerpt reads the stretches of columns [first, first+count).
func ReadExcerpt(ctx context.Context, m engine.Matrix, stretches []Window, first, count int) (*Excerpt, error) {
	_, width := m.Dims()
	blockRows := max(1, blockCells/width)
	type piece struct{ start, rows, offset int }
	var pieces []piece
	total := 0
	for _, s := range stretches {
		for start := s.Start; start < s.End; start += blockRows {
			pieces = append(pieces, piece{start, min(blockRows, s.End-start), total + start - s.Start})
		}
		total += s.Len()
	}
	all := kernel.Wrap(make([]float64, count*total), count, total)
	newBlock := func() []float64 { return make([]float64, min(blockRows, total)*width) }
	err := parallel.ForWith(ctx, len(pieces), newBlock, func(block []float64, i int) error {
		p := pieces[i]
		if err := m.ReadRows(block[:p.rows*width], p.start); err != nil {
			return err
		}
		kernel.Transpose(all.ColRange(p.offset, p.offset+p.rows), kernel.Wrap(block, p.rows, width).ColRange(first, first+count))
		return nil
	})
	e := &Excerpt{Stretches: stretches, first: first, columns: make([][]float64, count)}
	for j := range e.columns {
		e.columns[j] = all.Row(j)
	}
	return e, err
}

// Bytes returns the memory that the excerpt holds.
func (e *Excerpt) Bytes() int { return 8 * len(e.columns) * len(e.columns[0]) }

// Column returns a column's stretches end to end. Callers do not modify it.
func (e *Excerpt) Column(column int) []float64 { return e.columns[column-e.first] }

// Runs returns a column's unbroken runs: its stretches, cut at each of the rising breaks.
func (e *Excerpt) Runs(column int, breaks []int) [][]float64 {
	var runs [][]float64
	rest := e.Column(column)
	for _, s := range e.Stretches {
		at := s.Start
		for ; len(breaks) > 0 && breaks[0] < s.End; breaks = breaks[1:] {
			if breaks[0] > at {
				runs, rest, at = append(runs, rest[:breaks[0]-at]), rest[breaks[0]-at:], breaks[0]
			}
		}
		runs, rest = append(runs, rest[:s.End-at]), rest[s.End-at:]
	}
	return runs
}

// Peak returns the sample at which a column is farthest from zero.
func (e *Excerpt) Peak(column int) int {
	peak, largest := 0, 0.0
	rest := e.Column(column)
	for _, s := range e.Stretches {
		for i, v := range rest[:s.Len()] {
			if math.Abs(v) > largest {
				peak, largest = s.Start+i, math.Abs(v)
			}
		}
		rest = rest[s.Len():]
	}
	return peak
}
