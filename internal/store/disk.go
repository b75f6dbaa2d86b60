package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

// disk keeps each blob as a file in one folder.
type disk struct {
	dir       string
	temporary bool
}

func (d *disk) create(context.Context) error {
	if err := os.MkdirAll(d.dir, privateDir); err != nil {
		return err
	}
	parent := filepath.Dir(d.dir)
	return errors.Join(d.syncDir(parent), d.syncDir(filepath.Dir(parent)))
}

func (d *disk) path(id string) string { return filepath.Join(d.dir, id) }

func (d *disk) put(_ context.Context, id string, file *os.File, _ int64) error {
	if err := d.syncAndClose(file); err != nil {
		return err
	}
	if os.Rename(file.Name(), d.path(id)) != nil {
		// The folder is on another file system. No row points to the copy until it is whole.
		if err := d.copyIn(id, file.Name()); err != nil {
			return err
		}
	}
	return d.syncDir(d.dir)
}

func (d *disk) copyIn(id, from string) error {
	src, err := os.Open(from)
	if err != nil {
		return err
	}
	defer src.Close()
	dst, err := os.OpenFile(d.path(id), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, privateFile)
	if err != nil {
		return err
	}
	_, err = io.Copy(dst, src)
	return errors.Join(err, d.syncAndClose(dst))
}

func (d *disk) syncAndClose(file *os.File) error {
	var err error
	if !d.temporary {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

func (d *disk) syncDir(path string) error {
	if runtime.GOOS == "windows" { // It cannot sync a folder.
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return d.syncAndClose(dir)
}

func (d *disk) open(ctx context.Context, id string, _ int64) (blobFile, error) {
	file, err := os.Open(d.path(id))
	if err == nil {
		return file, nil
	}
	if gone := d.ping(ctx); gone != nil { // An unmounted volume is an outage, not a lost blob.
		return nil, storageError(gone)
	}
	return nil, err
}

func (d *disk) forget(string) {}

func (d *disk) remove(_ context.Context, id string) error {
	if err := os.Remove(d.path(id)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (d *disk) list(_ context.Context, visit func(id string, written time.Time) error) error {
	entries, err := os.ReadDir(d.dir)
	for _, entry := range entries {
		// Info fails for a blob that has been deleted since the listing.
		if info, gone := entry.Info(); gone == nil && err == nil {
			err = visit(entry.Name(), info.ModTime())
		}
	}
	return err
}

func (d *disk) ping(context.Context) error {
	_, err := os.Stat(d.dir)
	return err
}
