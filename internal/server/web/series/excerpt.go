package series

import (
	"context"
	"math"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/engine/view"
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
		return []Window{{End: n}}
	}
	stretches := make([]Window, max(2, limit/length))
	for i := range stretches {
		start := i * (n - length) / (len(stretches) - 1)
		stretches[i] = Window{Start: start, End: start + length}
	}
	return stretches
}

// ReadExcerpt reads the stretches of columns [first, first+count).
func ReadExcerpt(ctx context.Context, m engine.Matrix, stretches []Window, first, count int) (*Excerpt, error) {
	_, width := m.Dims()
	pieceRows := max(1, pieceCells/width)
	type piece struct {
		Window
		// shift takes a row of the matrix to its place in the excerpt.
		shift int
	}
	var pieces []piece
	total := 0
	for _, s := range stretches {
		for start := s.Start; start < s.End; start += pieceRows {
			pieces = append(pieces, piece{Window{Start: start, End: min(start+pieceRows, s.End)}, total - s.Start})
		}
		total += s.Len()
	}
	all := kernel.Wrap(make([]float64, count*total), count, total)
	err := parallel.For(ctx, len(pieces), func(i int) error {
		return view.Visit(m, pieces[i].Window, func(block view.Block, start int) error {
			start += pieces[i].shift
			kernel.Transpose(all.ColRange(start, start+block.Rows), block.ColRange(first, first+count))
			return nil
		})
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
