package dataset

import (
	"context"
	"sync"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/parallel"
)

const (
	// pieceCells keeps a piece, and its encoding, in a core's cache.
	pieceCells = 64 << 10
	// A matrix that lies by columns pays for a read of each column in each piece.
	// It gets pieces of gatherRows rows, up to maxPieceCells.
	gatherRows    = 2048
	maxPieceCells = 1 << 20
)

// ByColumns is implemented by matrices whose storage may run down the columns.
type ByColumns interface{ LiesByColumns() bool }

// PieceRows returns how many rows to read at a time in a pass over the whole of m.
func PieceRows(m engine.Matrix) int {
	_, cols := m.Dims()
	cols = max(1, cols)
	rows := pieceCells / cols
	if c, ok := m.(ByColumns); ok && c.LiesByColumns() {
		rows = max(rows, min(gatherRows, maxPieceCells/cols))
	}
	return max(1, rows)
}

// InOrder computes n parts on all idle cores, and emits them in order on the
// caller's goroutine, while the next are computed. A slow emit, such as a write to
// a slow client, holds no other core. Parts begin as zero values and are reused.
func InOrder[P any](ctx context.Context, n int, compute func(part *P, i int) error, emit func(part *P) error) error {
	batch := min(n, max(4, min(parallel.Cores(), 16)))
	ready, spare := make([]P, 0, batch), make([]P, batch)
	for next := 0; next < n || len(ready) > 0; next += batch {
		spare = spare[:max(0, min(batch, n-next))]
		err := parallel.For(ctx, 1+len(spare), func(task int) error {
			if task > 0 {
				return compute(&spare[task-1], next+task-1)
			}
			for i := range ready {
				if err := emit(&ready[i]); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		ready, spare = spare, ready
	}
	return nil
}

// Resize returns a slice of length n, in the storage of s if that has room. Its contents are arbitrary.
func Resize[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n)
	}
	return s[:n]
}

// Pool lends scratch slices. Its zero value is ready for use.
type Pool[T any] struct{ pool sync.Pool }

// Get returns a slice of length n with arbitrary contents.
func (p *Pool[T]) Get(n int) *[]T {
	s, ok := p.pool.Get().(*[]T)
	if !ok {
		s = new([]T)
	}
	*s = Resize(*s, n)
	return s
}

// Put takes back what Get lent.
func (p *Pool[T]) Put(s *[]T) { p.pool.Put(s) }
