package daemon

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"strings"
	"sync"

	"github.com/pbnjay/memory"

	"github.com/icad-project/icad/internal/engine/parallel"
)

var startPacing sync.Once

// tuneRuntime suits Go's scheduler and collector to a few long computations on large arrays.
func tuneRuntime(workers int) {
	// With a thread to spare, a status call never waits for a fit to be preempted.
	if threads := max(parallel.Cores(), min(workers, 4*parallel.Cores())) + 1; threads > runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(threads)
	}
	if os.Getenv("GOGC") == "" {
		startPacing.Do(paceCollector)
	}
}

// paceCollector lets garbage grow to a fixed headroom, or a tenth of the live heap, and
// sets itself to run again after the next collection. Go's default would let a job take
// twice its memory, and would collect a small heap many times in one small job.
func paceCollector() {
	const headroom = 24 << 20
	runtime.AddCleanup(new([32]byte), func(struct{}) { paceCollector() }, struct{}{})
	// SetGCPercent waits out a collection that is under way, which may find a far larger heap.
	for paced := uint64(0); paced != liveHeap(); {
		paced = liveHeap()
		debug.SetGCPercent(int(max(10, 100*headroom/paced)))
	}
}

// liveHeap is what the last collection kept, or the least heap that Go paces by.
func liveHeap() uint64 {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	return max(live[0].Value.Uint64(), 4<<20)
}

// machineMemory returns the bytes of memory in the machine, or in the container if that has fewer.
func machineMemory() int64 {
	total := int64(memory.TotalMemory())
	for _, path := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		text, _ := os.ReadFile(path)
		if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
			total = min(total, limit)
		}
	}
	return total
}
