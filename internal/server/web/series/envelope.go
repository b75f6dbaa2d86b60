// Package series reduces long signals to what a plot can show: min-max envelopes,
// spectra and histograms. It reads matrices block by block, in bounded memory.
package series

import (
	"context"
	"math"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/engine/view"
)

// Window is the samples [Start, End).
type Window = view.Span

// Envelope holds the least and greatest value of some columns in each bin of Step samples.
// Bins are cut from sample 0, not from the window's start, so a trace keeps its shape as it pans.
type Envelope struct {
	Window
	Step           int
	first, columns int
	// low and high are bins × columns. A bin with no value has low > high.
	low, high []float64
}

// pieceCells is how much of a matrix a core takes at a time.
const pieceCells = 1 << 18

func newEnvelope(w Window, step, first, columns int) *Envelope {
	w.Start -= w.Start % step
	cells := parallel.Pieces(w.Len(), step) * columns
	e := &Envelope{Window: w, Step: step, first: first, columns: columns, low: make([]float64, cells), high: make([]float64, cells)}
	for i := range e.low {
		e.low[i], e.high[i] = math.Inf(1), math.Inf(-1)
	}
	return e
}

// Reduce reads a window of columns [first, first+count) into about the given number of bins.
func Reduce(ctx context.Context, m engine.Matrix, w Window, bins, first, count int) (*Envelope, error) {
	_, width := m.Dims()
	e := newEnvelope(w, max(1, parallel.Pieces(w.Len(), bins)), first, count)
	pieceRows := e.Step * parallel.Pieces(max(1, pieceCells/width), e.Step) // Whole bins, so no two cores share one.
	return e, parallel.For(ctx, parallel.Pieces(e.Len(), pieceRows), func(piece int) error {
		from, to := parallel.Piece(piece, e.Len(), pieceRows)
		return view.Visit(m, Window{Start: e.Start + from, End: e.Start + to}, func(block view.Block, start int) error {
			for i := range block.Rows {
				values := block.Row(i)[first:][:count]
				e.widen((start+i-e.Start)/e.Step, values, values)
			}
			return nil
		})
	})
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
	merged := newEnvelope(w, e.Step*max(1, parallel.Pieces(w.Len(), bins*e.Step)), column, 1)
	for sample := max(merged.Start, e.Start); sample < min(w.End, e.End); sample += e.Step {
		cell := (sample-e.Start)/e.Step*e.columns + column - e.first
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
		cell := bin*e.columns + column - e.first
		first, second := e.low[cell], e.high[cell]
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
