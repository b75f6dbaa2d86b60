// Package series reduces long signals to what a plot can show: min-max envelopes,
// spectra and histograms. It reads matrices block by block, in bounded memory.
package series

import (
	"context"
	"math"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/parallel"
)

// Window is the samples [Start, End).
type Window struct{ Start, End int }

// Len returns the number of samples.
func (w Window) Len() int { return w.End - w.Start }

// Envelope holds the least and greatest value of every column in each bin of Step samples.
// Bins are cut from sample 0, not from the window's start, so a trace keeps its shape as it pans.
type Envelope struct {
	Window
	Step    int
	columns int
	// low and high are bins × columns. A bin with no value has low > high.
	low, high []float64
}

// blockCells is how much of a matrix is read at once: enough to keep a product busy, and still in cache.
const blockCells = 1 << 16

func newEnvelope(w Window, step, columns int) *Envelope {
	w.Start -= w.Start % step
	cells := parallel.Pieces(w.Len(), step) * columns
	e := &Envelope{Window: w, Step: step, columns: columns, low: make([]float64, cells), high: make([]float64, cells)}
	for i := range e.low {
		e.low[i], e.high[i] = math.Inf(1), math.Inf(-1)
	}
	return e
}

// Reduce reads a window of m into about the given number of bins.
func Reduce(ctx context.Context, m engine.Matrix, w Window, bins int) (*Envelope, error) {
	_, columns := m.Dims()
	e := newEnvelope(w, max(1, parallel.Pieces(w.Len(), bins)), columns)
	blockRows := max(1, blockCells/columns)
	pieceRows := e.Step * parallel.Pieces(4*blockRows, e.Step) // Whole bins, so no two cores share one.
	newBlock := func() []float64 { return make([]float64, min(blockRows, e.Len())*columns) }
	err := parallel.ForWith(ctx, parallel.Pieces(e.Len(), pieceRows), newBlock, func(block []float64, piece int) error {
		from, to := parallel.Piece(piece, e.Len(), pieceRows)
		for row := from; row < to; row += blockRows {
			rows := min(blockRows, to-row)
			if err := m.ReadRows(block[:rows*columns], e.Start+row); err != nil {
				return err
			}
			for i := range rows {
				values := block[i*columns:][:columns]
				e.widen((row+i)/e.Step, values, values)
			}
		}
		return nil
	})
	return e, err
}

// widen stretches a bin to hold the given bounds. NaN fails both comparisons, and so is skipped.
func (e *Envelope) widen(bin int, lows, highs []float64) {
	low, high := e.low[bin*e.columns:][:len(lows)], e.high[bin*e.columns:][:len(lows)]
	highs = highs[:len(lows)]
	for j, v := range lows {
		if v < low[j] {
			low[j] = v
		}
		if highs[j] > high[j] {
			high[j] = highs[j]
		}
	}
}

// Coarsen merges one column's bins within a window into about the given number, without reading the matrix again.
func (e *Envelope) Coarsen(column int, w Window, bins int) *Envelope {
	merged := newEnvelope(w, e.Step*max(1, parallel.Pieces(w.Len(), bins*e.Step)), 1)
	for sample := max(merged.Start, e.Start); sample < min(w.End, e.End); sample += e.Step {
		cell := (sample-e.Start)/e.Step*e.columns + column
		merged.widen((sample-merged.Start)/merged.Step, e.low[cell:cell+1], e.high[cell:cell+1])
	}
	return merged
}

// Bytes returns the memory that the envelope holds.
func (e *Envelope) Bytes() int { return 16 * len(e.low) }

// Trace returns a line through one column's extremes, with positions in samples.
// It is the signal itself when Step is 1. Bins with no value are NaN.
func (e *Envelope) Trace(column int) (positions, values []float64) {
	bins := len(e.low) / e.columns
	positions, values = make([]float64, 0, 2*bins), make([]float64, 0, 2*bins)
	last := math.NaN()
	for bin := range bins {
		first, second := e.low[bin*e.columns+column], e.high[bin*e.columns+column]
		if first > second {
			first, second = math.NaN(), math.NaN()
		}
		if math.Abs(second-last) < math.Abs(first-last) { // Enter each bin at its nearer end.
			first, second = second, first
		}
		start := float64(e.Start + bin*e.Step)
		positions, values = append(positions, start), append(values, first)
		if e.Step > 1 {
			positions, values = append(positions, start+float64(e.Step)/2), append(values, second)
		}
		last = second
	}
	return positions, values
}
