package store

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// syncData leaves out the file's times, and so does not wait for the file system's journal.
func syncData(file *os.File) error { return syscall.Fdatasync(int(file.Fd())) }

// startSync sets the disk to work on a part of a file. It is a hint, so a failure is left for the sync to find.
func startSync(file *os.File, offset, size int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, size, unix.SYNC_FILE_RANGE_WRITE)
}
