// Package view builds matrices that are computed from others as they are read, so
// that a chain of steps over a large recording needs memory for one block only.
package view

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
)

// Block is some rows of a matrix.
type Block = kernel.Mat[float64]

// BlockRows returns how many rows to handle at a time: few enough to stay in a
// core's cache, but enough for a product to run at full speed.
func BlockRows(cols int) int {
	if cols > 1<<14 { // No product runs down the rows of data this wide.
		return max(1, (1<<18)/cols)
	}
	return max(min(256, (1<<20)/cols), (1<<14)/cols) &^ 15
}

// pools has one pool for each order of size, so that no small request holds a large buffer.
var pools [65]sync.Pool

// Borrow returns a block with undefined cells and no gap between rows, and the function that gives it back.
func Borrow(rows, cols int) (block Block, release func()) {
	size := max(rows*cols, 1<<15)
	pool := &pools[bits.Len(uint(size))]
	buffer, _ := pool.Get().(*Block)
	if buffer == nil || len(buffer.Data) < size {
		buffer = new(kernel.New[float64](1, size))
	}
	return kernel.Wrap(buffer.Data, rows, cols), func() { pool.Put(buffer) }
}

// BorrowPadded is Borrow for long rows. They lie an odd number of cache lines apart, so they do not compete for places in the cache.
func BorrowPadded(rows, cols int) (block Block, release func()) {
	block, release = Borrow(rows, ((cols+7)/8|1)*8)
	return block.ColRange(0, cols), release
}

// Visit reads a span of x in order, a block at a time. The block is the visitor's to overwrite.
func Visit(x engine.Matrix, span Span, visit func(block Block, start int) error) error {
	_, cols := x.Dims()
	size := min(BlockRows(cols), span.Len())
	buffer, release := Borrow(size, cols)
	defer release()
	for start := span.Start; start < span.End; start += size {
		block := kernel.Wrap(buffer.Data, min(size, span.End-start), cols)
		if err := x.ReadRows(block.Data, start); err != nil {
			return err
		}
		if err := visit(block, start); err != nil {
			return err
		}
	}
	return nil
}

// Func is a Matrix whose rows, from row start on, are written to dst by Read.
type Func struct {
	Rows, Cols int
	Read       func(dst Block, start int) error
}

// Dims implements engine.Matrix.
func (f Func) Dims() (rows, cols int) { return f.Rows, f.Cols }

// ReadRows implements engine.Matrix.
func (f Func) ReadRows(dst []float64, start int) error {
	if len(dst) == 0 {
		return nil
	}
	return f.Read(kernel.Wrap(dst, len(dst)/f.Cols, f.Cols), start)
}

// Map returns a matrix of cols columns, each row of which compute makes from the
// same row of x. Compute may overwrite src. Neither block has a gap between rows.
func Map(x engine.Matrix, cols int, compute func(dst, src Block, start int)) engine.Matrix {
	rows, _ := x.Dims()
	return Func{rows, cols, func(dst Block, first int) error {
		return Visit(x, Span{first, first + dst.Rows}, func(src Block, start int) error {
			compute(kernel.Wrap(dst.Data[(start-first)*cols:], src.Rows, cols), src, start)
			return nil
		})
	}}
}

// Columns picks distinct columns of x, in any order.
func Columns(x engine.Matrix, columns []int) engine.Matrix {
	if _, cols := x.Dims(); len(columns) == cols && slices.IsSorted(columns) {
		return x
	}
	pick := Picker(columns)
	return Map(x, len(columns), func(dst, src Block, _ int) { pick(dst, src) })
}

// Picker returns Columns for one block. Dst has no gap between rows.
func Picker(columns []int) func(dst, src Block) {
	var runs []Span
	for _, c := range columns {
		if n := len(runs); n > 0 && runs[n-1].End == c {
			runs[n-1].End++
		} else {
			runs = append(runs, Span{c, c + 1})
		}
	}
	return func(dst, src Block) {
		to := dst.Data
		if len(runs) == 1 && runs[0].Len() == src.Stride {
			copy(to, src.Data)
			return
		}
		for i := range src.Rows {
			row := src.Row(i)
			for _, run := range runs {
				to = to[copy(to, row[run.Start:run.End]):]
			}
		}
	}
}

// Rows picks every step-th row of each span of x.
func Rows(x engine.Matrix, spans Spans, step int) engine.Matrix {
	rows, cols := x.Dims()
	if step == 1 && spans.Len() == rows {
		return x
	}
	parts := make([]engine.Matrix, len(spans))
	for i, span := range spans {
		parts[i] = Func{(span.Len() + step - 1) / step, cols, func(dst Block, start int) error {
			first := span.Start + start*step
			if step == 1 {
				return x.ReadRows(dst.Data, first)
			}
			return Visit(x, Span{first, first + (dst.Rows-1)*step + 1}, func(src Block, start int) error {
				for row := (start - first + step - 1) / step; first+row*step < start+src.Rows; row++ {
					copy(dst.Row(row), src.Row(first+row*step-start))
				}
				return nil
			})
		}}
	}
	return Stack(parts...)
}

// Stack puts matrices with the same columns one below another.
func Stack(parts ...engine.Matrix) engine.Matrix {
	if len(parts) == 1 {
		return parts[0]
	}
	places := make(Spans, len(parts))
	total, cols := 0, 0
	for i, part := range parts {
		var rows int
		rows, cols = part.Dims()
		places[i], total = Span{total, total + rows}, total+rows
	}
	return Func{total, cols, func(dst Block, first int) error {
		for i, start := places.Search(first), first; start < first+dst.Rows; i++ {
			end := min(places[i].End, first+dst.Rows)
			if err := parts[i].ReadRows(dst.Data[(start-first)*cols:(end-first)*cols], start-places[i].Start); err != nil {
				return err
			}
			start = end
		}
		return nil
	}}
}

// Beside puts matrices with the same rows side by side.
func Beside(parts ...engine.Matrix) engine.Matrix {
	if len(parts) == 1 {
		return parts[0]
	}
	edges := make([]int, len(parts)+1)
	for i, part := range parts {
		_, cols := part.Dims()
		edges[i+1] = edges[i] + cols
	}
	rows, _ := parts[0].Dims()
	return Func{rows, edges[len(parts)], func(dst Block, first int) error {
		for i, part := range parts {
			err := Visit(part, Span{first, first + dst.Rows}, func(src Block, start int) error {
				kernel.Copy(dst.RowRange(start-first, start-first+src.Rows).ColRange(edges[i], edges[i+1]), src)
				return nil
			})
			if err != nil {
				return err
			}
		}
		return nil
	}}
}

// Masked is x with zeros in the rows outside kept.
func Masked(x engine.Matrix, kept Spans) engine.Matrix {
	rows, cols := x.Dims()
	holes := Spans{{0, rows}}.Without(kept)
	return Func{rows, cols, func(dst Block, start int) error {
		err := x.ReadRows(dst.Data, start)
		ClearRows(dst, start, holes)
		return err
	}}
}

// ClearRows sets to zero the given rows of a block that begins at row start.
func ClearRows(block Block, start int, rows Spans) {
	for i := rows.Search(start); i < len(rows) && rows[i].Start < start+block.Rows; i++ {
		block.RowRange(max(0, rows[i].Start-start), min(block.Rows, rows[i].End-start)).Clear()
	}
}
