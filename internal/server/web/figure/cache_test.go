package figure

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
)

type sized int

func (s sized) Bytes() int { return int(s) }

func TestCacheDropsTheLeastRecentlyUsed(t *testing.T) {
	const size = 10_000
	c := NewCache(2 * (size + entryOverhead))
	computed := ""
	for _, name := range []string{"a", "b", "a", "c", "a", "b"} {
		if _, err := cached(t.Context(), c, cacheKey{what: name}, func() (sized, error) {
			computed += name
			return size, nil
		}); err != nil {
			t.Fatal(err)
		}
	}
	if computed != "abcb" || len(c.entries) != 2 {
		t.Errorf("computed %q and kept %d entries, want abcb and 2", computed, len(c.entries))
	}
}

func TestOneCallersFailureIsNotTheOthers(t *testing.T) {
	c := NewCache(1 << 20)
	var attempts, failures atomic.Int32
	var callers sync.WaitGroup
	for range 16 {
		callers.Go(func() {
			value, err := cached(t.Context(), c, cacheKey{}, func() (sized, error) {
				if attempts.Add(1) == 1 {
					return 0, errors.New("the client left")
				}
				return 7, nil
			})
			if err != nil || value != 7 {
				failures.Add(1)
			}
		})
	}
	callers.Wait()
	if attempts.Load() != 2 || failures.Load() != 1 {
		t.Errorf("%d attempts and %d failures, want 2 and 1", attempts.Load(), failures.Load())
	}
}
