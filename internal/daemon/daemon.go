// Package daemon wires the store, the job service and the HTTP server into one process.
package daemon

import (
	"context"
	"errors"
	"io"
)

var errNotWired = errors.New("the daemon is not wired yet")

// Daemon is a running icad.
type Daemon struct{ addr string }

// Start opens the store and begins to serve. The context governs start-up only.
func Start(context.Context, Config) (*Daemon, error) { return nil, errNotWired }

// Addr returns the host:port on which the daemon listens.
func (d *Daemon) Addr() string { return d.addr }

// URL returns the base of the daemon's addresses, with no trailing slash.
func (d *Daemon) URL() string { return "http://" + d.addr }

// Close stops taking work and lets requests and running jobs finish until ctx ends.
// Jobs that are still running then go back to the queue.
func (d *Daemon) Close(context.Context) error { return nil }

// Grant is what a token allows. A Quota of zero means the daemon's.
type Grant struct {
	Owner string
	Admin bool
	Quota int64
}

// CreateToken adds the hash of a new token to a tokens file, and returns the token.
func CreateToken(_ string, _ Grant) (string, error) { return "", errNotWired }

// Backup writes the store that cfg names to w as one archive. A daemon may be running on it.
func Backup(context.Context, Config, io.Writer) error { return errNotWired }

// Restore fills the empty store that cfg names from an archive that Backup wrote.
func Restore(context.Context, Config, io.Reader) error { return errNotWired }
