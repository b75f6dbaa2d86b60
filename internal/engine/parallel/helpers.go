package parallel

import (
	"runtime"
	"sync/atomic"
	"time"
)

// linger is how long a core waits awake for more work. Waking a sleeping thread takes
// 50 to 100 µs, which is a quarter of a solver's iteration on a typical recording.
const linger = 300 * time.Microsecond

var (
	// waiting counts the lingering helpers that no task has been promised to.
	waiting atomic.Int64
	handoff = make(chan func(), 1)
)

// startHelper runs task on another core: a lingering helper's, if there is one.
func startHelper(task func()) {
	if takeOne(&waiting) {
		handoff <- task
		return
	}
	go func() {
		for ; task != nil; task = nextTask() {
			task()
		}
	}()
}

func nextTask() (task func()) {
	waiting.Add(1)
	spin(func() bool {
		select {
		case task = <-handoff:
			return true
		default:
			return busy.Load() >= cores.Load() && waiting.Load() > 0
		}
	})
	if task == nil && !takeOne(&waiting) { // A task was promised at the last moment.
		task = <-handoff
	}
	return task
}

func takeOne(count *atomic.Int64) bool {
	for n := count.Load(); n > 0; n = count.Load() {
		if count.CompareAndSwap(n, n-1) {
			return true
		}
	}
	return false
}

// spin polls until ready, but no longer than linger. It lets other goroutines run now and then.
func spin(ready func() bool) {
	began := time.Now()
	for polls := 1; !ready() && time.Since(began) < linger; polls++ {
		if polls%1024 == 0 {
			runtime.Gosched()
		}
	}
}
