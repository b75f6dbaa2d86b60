//go:build linux || darwin

package daemon_test

import (
	"syscall"
	"testing"

	"github.com/icad-project/icad/internal/store/storetest"
)

// A limit on the size of files stands in for a full disk, which only root could arrange.
// The limit is the whole process's, so this test is not parallel.
func TestFullDisk(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, place storetest.Place) {
		var usual syscall.Rlimit
		must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
		fill := func() {
			must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1500 << 10, Max: usual.Max}))
		}
		free := func() { must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual)) }
		defer free()
		g := newGate()
		survivesOutage(t, start(t, place, g.script), g, fill, free, "disk is full")
	})
}
