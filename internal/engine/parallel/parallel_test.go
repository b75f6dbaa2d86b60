package parallel

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func useCores(t *testing.T, n int) {
	t.Helper()
	old := SetCores(n)
	t.Cleanup(func() { SetCores(old) })
}

func TestReduceMergesInOrder(t *testing.T) {
	for _, n := range []int{1, 2, 7} {
		useCores(t, n)
		var merged []int
		err := Reduce(t.Context(), 500, func() *int { return new(int) },
			func(part *int, i int) error {
				for range i % 3 {
					runtime.Gosched()
				}
				*part = i
				return nil
			},
			func(part *int) { merged = append(merged, *part) })
		if err != nil || len(merged) != 500 || !slices.IsSorted(merged) {
			t.Errorf("on %d cores: %d parts, sorted %t, error %v", n, len(merged), slices.IsSorted(merged), err)
		}
	}
}

func reduceWith(ctx context.Context, compute func(i int) error) error {
	return Reduce(ctx, 200, func() int { return 0 }, func(_, i int) error { runtime.Gosched(); return compute(i) }, func(int) {})
}

func TestTheFirstPiecesErrorWins(t *testing.T) {
	useCores(t, 4)
	for range 50 {
		err := reduceWith(t.Context(), func(i int) error {
			if i >= 40 {
				return fmt.Errorf("piece %d", i)
			}
			return nil
		})
		if err == nil || err.Error() != "piece 40" {
			t.Fatalf("error = %v, want piece 40", err)
		}
	}
}

func TestCancellationAndPanicsReachTheCaller(t *testing.T) {
	useCores(t, 4)
	ctx, cancel := context.WithCancel(t.Context())
	if err := reduceWith(ctx, func(int) error { cancel(); return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v, want cancellation", err)
	}
	defer func() {
		if p := recover(); !strings.Contains(fmt.Sprint(p), "piece 30 broke") || busy.Load() != 0 {
			t.Errorf("recovered %v with %d cores still taken", p, busy.Load())
		}
	}()
	_ = reduceWith(t.Context(), func(i int) error {
		if i == 30 {
			panic("piece 30 broke")
		}
		return nil
	})
}

func TestJobsDoNotOversubscribe(t *testing.T) {
	useCores(t, 3)
	defer Enter()()
	defer Enter()()
	var running atomic.Int64
	var jobs sync.WaitGroup
	for range 2 {
		jobs.Go(func() {
			_ = For(t.Context(), 300, func(int) error {
				defer running.Add(-1)
				if n := running.Add(1); n > 3 {
					t.Errorf("%d pieces run at once on 3 cores", n)
				}
				runtime.Gosched()
				return nil
			})
		})
	}
	jobs.Wait()
}
