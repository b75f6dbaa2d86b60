package daemon

import (
	"io/fs"
	"os"
	"path"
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

// machineMemory returns the bytes of memory in the machine, or what this process may use if that is less.
func machineMemory() int64 { return memoryWithin(os.DirFS("/"), int64(memory.TotalMemory())) }

// memoryWithin lowers total to the least limit on the process's control group or on any
// above it, which is where Docker, Kubernetes, systemd and Slurm put theirs.
func memoryWithin(root fs.FS, total int64) int64 {
	groups, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		var mount, file, group string
		switch fields := strings.SplitN(strings.TrimSpace(line), ":", 3); {
		case len(fields) == 3 && fields[1] == "": // Version 2.
			mount, file, group = "sys/fs/cgroup", "memory.max", fields[2]
		case len(fields) == 3 && fields[1] == "memory":
			mount, file, group = "sys/fs/cgroup/memory", "memory.limit_in_bytes", fields[2]
		default:
			continue
		}
		for dir := path.Join(mount, path.Clean("/"+group)); strings.HasPrefix(dir, mount); dir = path.Dir(dir) {
			text, _ := fs.ReadFile(root, path.Join(dir, file))
			if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
				total = min(total, limit)
			}
		}
	}
	return total
}
