package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// Stored files are private to the user that runs icad.
const (
	privateDir  = 0o700
	privateFile = 0o600
)

// dataDir is one process's hold on the data directory. Processes that share
// PostgreSQL may share the directory too, so each has a scratch folder of its own.
type dataDir struct {
	scratch string
	// reserve is the path of the file that keepReserve makes, or empty where none is needed.
	reserve string
	// exclusive guards an SQLite database, and alive marks scratch as in use.
	exclusive, alive *flock.Flock
}

func openDataDir(opts Options) (*dataDir, error) {
	if opts.DataDir == "" {
		return nil, errors.New("no data directory is set")
	}
	parent := filepath.Join(opts.DataDir, "scratch")
	if err := os.MkdirAll(parent, privateDir); err != nil {
		return nil, fmt.Errorf("creating the data directory: %w", err)
	}
	d := &dataDir{}
	if opts.DatabaseURL == "" && !opts.Guest {
		d.exclusive = newLock(filepath.Join(opts.DataDir, "icad.lock"))
		if locked, err := d.exclusive.TryLock(); err != nil {
			return nil, fmt.Errorf("locking the data directory: %w", err)
		} else if !locked {
			return nil, fmt.Errorf("the data directory %s is in use by another icad; stop that one, or choose another directory", opts.DataDir)
		}
		if !opts.Temporary {
			d.reserve = filepath.Join(opts.DataDir, "reserve")
		}
	}
	if err := d.claimScratch(parent); err != nil {
		return nil, errors.Join(fmt.Errorf("preparing the scratch folder: %w", err), d.close())
	}
	return d, nil
}

func newLock(path string) *flock.Flock { return flock.New(path, flock.SetPermissions(privateFile)) }

// claimScratch removes the folders of processes that died, and makes one for this process.
func (d *dataDir) claimScratch(parent string) error {
	// Taking turns keeps a folder from being removed between its making and its locking.
	turn := newLock(parent + ".lock")
	if err := turn.Lock(); err != nil {
		return err
	}
	defer turn.Close()
	entries, err := os.ReadDir(parent)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		folder := filepath.Join(parent, entry.Name())
		lock := newLock(filepath.Join(folder, "lock"))
		if abandoned, _ := lock.TryLock(); abandoned {
			err = errors.Join(err, lock.Close(), os.RemoveAll(folder))
		}
	}
	if err != nil {
		return err
	}
	if d.scratch, err = os.MkdirTemp(parent, ""); err != nil {
		return err
	}
	d.alive = newLock(filepath.Join(d.scratch, "lock"))
	return d.alive.Lock()
}

func (d *dataDir) close() error {
	var err error
	if d.alive != nil {
		err = errors.Join(d.alive.Close(), os.RemoveAll(d.scratch))
	}
	if d.exclusive != nil {
		err = errors.Join(err, d.exclusive.Close())
	}
	return err
}

// NewScratch makes a private folder, which the caller removes. One that is left by
// a crash goes at the next start.
func (s *Store) NewScratch() (string, error) {
	dir, err := os.MkdirTemp(s.dir.scratch, "work")
	return dir, storageError(err)
}
