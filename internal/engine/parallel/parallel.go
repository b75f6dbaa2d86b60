// Package parallel shares the machine's cores among all running jobs. A lone job
// takes every core, and many jobs together take no more than there are.
//
// Results must not depend on the number of cores. So callers cut work into
// pieces by the data's shape alone, and add partial sums with Reduce.
package parallel

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

var (
	cores atomic.Int64
	// busy counts the running jobs and the helpers that they have borrowed.
	busy atomic.Int64
)

func init() { cores.Store(int64(runtime.GOMAXPROCS(0))) }

// Cores returns the size of the budget, which starts as GOMAXPROCS.
func Cores() int { return int(cores.Load()) }

// SetCores changes the budget and returns the old one.
func SetCores(n int) int { return int(cores.Swap(int64(max(1, n)))) }

// Enter counts the caller as a running job until it calls leave.
func Enter() (leave func()) {
	busy.Add(1)
	return func() { busy.Add(-1) }
}

// For calls body for each i in [0, n), on the caller and on any idle cores. It
// stops at the first error or when ctx ends. A panic in body reaches the caller.
func For(ctx context.Context, n int, body func(i int) error) error {
	return ForWith(ctx, n, func() struct{} { return struct{}{} }, func(_ struct{}, i int) error { return body(i) })
}

// ForWith is For with scratch space, made once for each core that takes part.
func ForWith[S any](ctx context.Context, n int, newScratch func() S, body func(scratch S, i int) error) error {
	var (
		next    atomic.Int64
		helpers atomic.Int64
		done    sync.WaitGroup
		mu      sync.Mutex
		failure error
		failed  = n
		crash   any
	)
	fail := func(i int, err error) {
		next.Store(int64(n))
		mu.Lock()
		defer mu.Unlock()
		if i < failed { // The first piece's error, whichever core meets one first.
			failed, failure = i, err
		}
	}
	var work func(isHelper bool)
	work = func(isHelper bool) {
		defer func() {
			if p := recover(); p != nil {
				next.Store(int64(n))
				mu.Lock()
				defer mu.Unlock()
				crash = fmt.Sprintf("%v\n%s", p, debug.Stack())
			}
		}()
		var scratch S
		for first := true; !isHelper || busy.Load() <= cores.Load(); first = false {
			i := int(next.Add(1) - 1)
			if i >= n {
				return
			}
			if i+1 < n && helpers.Load()+1 < cores.Load() && borrow() {
				helpers.Add(1)
				done.Add(1)
				startHelper(func() {
					work(true)
					busy.Add(-1)
					done.Done()
					helpers.Add(-1)
				})
			}
			if first {
				scratch = newScratch()
			}
			err := ctx.Err()
			if err == nil {
				err = body(scratch, i)
			}
			if err != nil {
				fail(i, err)
			}
		}
	}
	work(false)
	spin(func() bool { return helpers.Load() == 0 })
	done.Wait()
	if crash != nil {
		panic(crash)
	}
	return failure
}

func borrow() bool {
	b := busy.Load()
	return b < cores.Load() && busy.CompareAndSwap(b, b+1)
}

// Reduce computes n partial results in parallel and merges them in the order of
// i, so a floating-point sum is the same on any number of cores. Parts are
// reused: compute must overwrite what it finds. A part may hold scratch space too.
func Reduce[P any](ctx context.Context, n int, newPart func() P, compute func(part P, i int) error, merge func(part P)) error {
	var (
		mu      sync.Mutex
		moved   = sync.NewCond(&mu)
		free    []P
		ready   = map[int]P{}
		turn    int
		stopped bool
	)
	window := 2 * Cores() // Bounds the parts alive when one core falls behind.
	// A piece that was handed out must either run or stop the others, so the context is checked here.
	return For(context.WithoutCancel(ctx), n, func(i int) error {
		mu.Lock()
		for i >= turn+window && !stopped {
			moved.Wait()
		}
		var part P
		reused, abandoned := len(free) > 0, stopped && i >= turn+window
		if reused {
			part, free = free[len(free)-1], free[:len(free)-1]
		}
		mu.Unlock()
		if abandoned {
			return nil
		}
		computed := false
		defer func() {
			mu.Lock()
			defer mu.Unlock()
			defer moved.Broadcast()
			if stopped = stopped || !computed; stopped {
				return
			}
			ready[i] = part
			for p, ok := ready[turn]; ok; p, ok = ready[turn] {
				stopped = true // Stays set if merge panics.
				merge(p)
				stopped = false
				delete(ready, turn)
				free = append(free, p)
				turn++
			}
		}()
		if err := ctx.Err(); err != nil {
			return err
		}
		if !reused {
			part = newPart()
		}
		err := compute(part, i)
		computed = err == nil
		return err
	})
}

// Pieces returns how many pieces of the given size cover n items.
func Pieces(n, size int) int { return (n + size - 1) / size }

// Piece returns the items [start, end) of piece i.
func Piece(i, n, size int) (start, end int) { return i * size, min(n, (i+1)*size) }
