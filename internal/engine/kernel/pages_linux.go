package kernel

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// adviseHugePages asks for 2 MiB pages under a large array. Faulting in small pages
// one by one costs more than the pass that fills the array.
func adviseHugePages(data []byte) {
	const hugePage = 2 << 20
	skip := int(-uintptr(unsafe.Pointer(unsafe.SliceData(data))) % hugePage)
	if whole := (len(data) - skip) / hugePage * hugePage; whole > 0 {
		_ = unix.Madvise(data[skip:][:whole], unix.MADV_HUGEPAGE) // Only a hint.
	}
}
