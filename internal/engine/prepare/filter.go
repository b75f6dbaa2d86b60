package prepare

import (
	"context"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/engine/view"
)

// stretchRows is the distance between saved filter states. They take a sixteenth
// of the data's size as float32 for each edge of the band.
const stretchRows = 256

// stretchRowsFor shortens the stretches of very wide data, where one would outweigh the states.
func stretchRowsFor(cols int) int {
	if cols > 1<<13 {
		return stretchRows / 8
	}
	return stretchRows
}

// StateBytes bounds the memory that Filter takes for each edge of its band.
func StateBytes(rows, cols int) int64 {
	return 8 * 2 * stateRows * int64(cols) * int64(rows/stretchRowsFor(cols)+1)
}

// filtered is a recording after a forward and a backward filter. It keeps no
// samples, only the states with which each direction enters each stretch, and from
// those any rows can be computed again exactly.
type filtered struct {
	engine.Matrix
	cascade   cascade
	stretches view.Spans
	// states has two cascade states for each stretch that is not a whole run, from row saved[i] on; saved[i] is -1 otherwise.
	states view.Block
	saved  []int
}

// Filter returns x with each run of rows filtered on its own, with no shift of phase.
// Rows outside the runs stay as they are. It reads x twice.
func Filter(ctx context.Context, x engine.Matrix, runs view.Spans, band Band) (engine.Matrix, error) {
	if band == (Band{}) {
		return x, nil
	}
	_, cols := x.Dims()
	size := stretchRowsFor(cols)
	f := &filtered{Matrix: x, cascade: butterworth(band), stretches: runs.Cut(size)}
	saved := 0
	for _, run := range runs {
		for range parallel.Pieces(run.Len(), size) {
			if run.Len() <= size {
				f.saved = append(f.saved, -1)
			} else {
				f.saved, saved = append(f.saved, saved), saved+2*f.cascade.stateRows()
			}
		}
	}
	f.states = kernel.New[float64](saved, cols)
	return f, parallel.For(ctx, len(runs), func(i int) error { return f.saveStates(ctx, runs[i]) })
}

func (f *filtered) savedState(stretch int, backward bool) view.Block {
	start, size := f.saved[stretch], f.cascade.stateRows()
	if backward {
		start += size
	}
	return f.states.RowRange(start, start+size)
}

// load reads stretches [first, end), which follow one another, and visits each, last first if backward.
func (f *filtered) load(first, end int, backward bool, visit func(stretch int, rows view.Block)) error {
	offset := f.stretches[first].Start
	block, release := view.Borrow(f.stretches[end-1].End-offset, f.states.Cols)
	defer release()
	if err := f.Matrix.ReadRows(block.Data, offset); err != nil {
		return err
	}
	for i := first; i < end; i++ {
		next := i
		if backward {
			next = first + end - 1 - i
		}
		visit(next, block.RowRange(f.stretches[next].Start-offset, f.stretches[next].End-offset))
	}
	return nil
}

// batch is the number of stretches to read at a time.
func (f *filtered) batch() int {
	return max(1, view.BlockRows(f.states.Cols)/stretchRowsFor(f.states.Cols))
}

func (f *filtered) saveStates(ctx context.Context, run view.Span) error {
	first, last := f.stretches.Search(run.Start), f.stretches.Search(run.End-1)
	if first == last {
		return nil
	}
	state, forward := kernel.New[float64](f.cascade.stateRows(), f.states.Cols), kernel.New[float64](f.cascade.stateRows(), f.states.Cols)
	batches := view.Spans{{Start: first, End: last + 1}}.Cut(f.batch())
	var err error
	for b := 0; b < len(batches) && err == nil && ctx.Err() == nil; b++ {
		err = f.load(batches[b].Start, batches[b].End, false, func(i int, rows view.Block) {
			if i == first {
				f.cascade.settle(state, rows.Row(0))
			}
			kernel.Copy(f.savedState(i, false), state)
			f.cascade.run(rows, state, false)
			if i == last {
				f.cascade.turn(state, rows.Row(rows.Rows-1))
			}
		})
	}
	for b := len(batches) - 1; b >= 0 && err == nil && ctx.Err() == nil; b-- {
		err = f.load(batches[b].Start, batches[b].End, true, func(i int, rows view.Block) {
			kernel.Copy(f.savedState(i, true), state)
			kernel.Copy(forward, f.savedState(i, false))
			f.cascade.run(rows, forward, false)
			f.cascade.run(rows, state, true)
		})
	}
	if err != nil {
		return err
	}
	return ctx.Err()
}

// ReadRows implements engine.Matrix.
func (f *filtered) ReadRows(dst []float64, start int) error {
	cols := f.states.Cols
	end := start + len(dst)/cols
	state, release := view.Borrow(f.cascade.stateRows(), cols)
	defer release()
	for row := start; row < end; {
		first := f.stretches.Search(row)
		if first == len(f.stretches) || f.stretches[first].Start >= end {
			return f.Matrix.ReadRows(dst[(row-start)*cols:], row)
		}
		if next := f.stretches[first].Start; next > row {
			if err := f.Matrix.ReadRows(dst[(row-start)*cols:(next-start)*cols], row); err != nil {
				return err
			}
		}
		last := first
		for last+1 < min(len(f.stretches), first+f.batch()) && f.stretches[last+1].Start == f.stretches[last].End && f.stretches[last].End < end {
			last++
		}
		err := f.load(first, last+1, false, func(i int, rows view.Block) {
			f.replay(i, rows, state)
			from := max(start, f.stretches[i].Start)
			copy(dst[(from-start)*cols:], rows.Data[(from-f.stretches[i].Start)*cols:rows.Rows*cols])
		})
		if err != nil {
			return err
		}
		row = f.stretches[last].End
	}
	return nil
}

// replay filters one stretch in place.
func (f *filtered) replay(stretch int, rows, state view.Block) {
	if f.saved[stretch] < 0 {
		f.cascade.bothWays(rows)
		return
	}
	for _, backward := range []bool{false, true} {
		kernel.Copy(state, f.savedState(stretch, backward))
		f.cascade.run(rows, state, backward)
	}
}
