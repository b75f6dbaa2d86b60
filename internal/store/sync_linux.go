package store

import (
	"os"
	"syscall"
)

// syncData leaves out the file's times, and so does not wait for the file system's journal.
func syncData(file *os.File) error { return syscall.Fdatasync(int(file.Fd())) }
