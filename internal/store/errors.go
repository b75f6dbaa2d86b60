package store

import (
	"context"
	"errors"
	"fmt"
	"syscall"

	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"

	"github.com/icad-project/icad/internal/fault"
)

// ErrLeaseLost tells a worker that its job was cancelled, deleted or given to another.
var ErrLeaseLost = errors.New("the job's lease is lost")

var errDiskFull = fault.Newf(fault.Unavailable,
	"the server's disk is full, and nothing was stored; delete datasets or ask its operator for space, then try again")

// ExplainFullDisk turns a failure to write scratch files for want of space into an
// error that users can act on. It returns any other error as it is.
func ExplainFullDisk(err error) error {
	full := errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		full = e.Code() == sqlitelib.SQLITE_FULL
	}
	if full && fault.CodeOf(err) == "" {
		return fmt.Errorf("%w: %w", errDiskFull, err)
	}
	return err
}

func databaseError(err error) error { return outage("database", err) }
func storageError(err error) error  { return outage("file storage", err) }

// outage gives users a message that they can act on, and keeps the cause for the log.
func outage(what string, err error) error {
	err = ExplainFullDisk(err)
	if err == nil || fault.CodeOf(err) != "" || errors.Is(err, ErrLeaseLost) || errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("%w: %w", fault.Newf(fault.Unavailable, "the server cannot use its %s at the moment; try again shortly", what), err)
}

func notFound(what, id string) error {
	return fault.Newf(fault.NotFound, "there is no %s with the id %s", what, id)
}

func damaged(blobID, how string) error {
	return fault.Newf(fault.Corrupt, "the stored file %s is corrupt: it %s; restore it from a backup, or upload the data again", blobID, how)
}
