package store

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/icad-project/icad/internal/fault"
)

// blobBackend keeps immutable files by id.
type blobBackend interface {
	// create makes the place for a new store's blobs.
	create(ctx context.Context) error
	// ping reports fs.ErrNotExist if that place is not there.
	ping(ctx context.Context) error
	// put durably stores a scratch file, which it may close and move.
	put(ctx context.Context, id string, file *os.File, size int64) error
	// open, or a later read, reports fs.ErrNotExist for a blob that is not there.
	open(ctx context.Context, id string, size int64) (blobFile, error)
	// forget drops any local copy.
	forget(id string)
	remove(ctx context.Context, id string) error
	list(ctx context.Context, visit func(id string, written time.Time) error) error
}

type blobFile interface {
	io.ReaderAt
	io.Closer
}

// openBlobs makes a place for the blobs only once in a store's life. A process with a mistyped
// URL or an unmounted volume would otherwise store files where no other could find them.
func (s *Store) openBlobs(ctx context.Context, opts Options) (err error) {
	var (
		id     string
		placed int
	)
	if err := s.db.reader.QueryRowContext(ctx, `SELECT id, blobs_placed FROM store`).Scan(&id, &placed); err != nil {
		return err
	}
	if s.blobs, err = newBackend(opts, id, s.dir); err != nil {
		return err
	}
	if placed == 0 {
		if err := s.blobs.create(ctx); err != nil {
			return fmt.Errorf("making a place for the blobs: %w", err)
		}
		_, err = s.touch(ctx, `UPDATE store SET blobs_placed = 1`)
		return err
	}
	if err = s.blobs.ping(ctx); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("this database's blobs are in a folder named %s, which is not where this process was told to look; "+
			"give every process the same --blob-url, and check that its volume is mounted", id)
	} else if err != nil {
		return fmt.Errorf("reaching the blobs: %w", err)
	}
	return nil
}

func newBackend(opts Options, storeID string, dir *dataDir) (blobBackend, error) {
	if opts.BlobURL == "" {
		return &disk{filepath.Join(opts.DataDir, "blobs", storeID), opts.Temporary}, nil
	}
	// No message quotes the URL, which may hold a secret.
	location, err := url.Parse(opts.BlobURL)
	switch {
	case err == nil && location.Scheme == "s3":
		return newBucket(location, storeID, newChunkCache(dir.scratch, opts.CacheSize))
	case err == nil && location.Scheme == "file" && location.Host == "" && location.Path != "":
		return &disk{filepath.Join(location.Path, storeID), opts.Temporary}, nil
	}
	return nil, errors.New("the blob URL is not valid; its form is " + s3URLForm + ", or file:///folder")
}

// Blob is an open blob. It is safe for concurrent use.
type Blob struct {
	store *Store
	whole Part
	file  blobFile
}

type inlineFile struct{ *bytes.Reader }

func (inlineFile) Close() error { return nil }

func scanBlob(rows *sql.Rows) (*Blob, error) {
	var (
		b    Blob
		data []byte
	)
	err := rows.Scan(&b.whole.Blob, &b.whole.Size, &b.whole.Checksum, &data)
	if data != nil {
		b.file = inlineFile{bytes.NewReader(data)}
	}
	return &b, err
}

// OpenBlob opens a blob for reading until ctx ends. The caller closes it.
func (s *Store) OpenBlob(ctx context.Context, id string) (*Blob, error) {
	found, err := collect(ctx, s.db.reader, scanBlob, `SELECT id, size, checksum, data FROM blob WHERE id = $1`, id)
	b, err := first(found, err, fault.Newf(fault.NotFound, "the data have just been deleted"))
	if err != nil {
		return nil, err
	}
	b.store = s
	if b.file == nil {
		if b.file, err = s.blobs.open(ctx, id, b.whole.Size); err != nil {
			return nil, b.explain(err)
		}
	}
	if _, suspect := s.suspects.Load(id); suspect {
		if err := b.Verify(b.whole); err != nil {
			return nil, errors.Join(err, b.Close())
		}
		s.suspects.Delete(id)
	}
	return b, nil
}

// ReadAt implements io.ReaderAt.
func (b *Blob) ReadAt(p []byte, offset int64) (int, error) {
	n, err := b.file.ReadAt(p, offset)
	if err == nil || (errors.Is(err, io.EOF) && offset+int64(n) >= b.whole.Size) {
		return n, err
	}
	return n, b.explain(err)
}

func (b *Blob) explain(err error) error {
	switch {
	case fault.CodeOf(err) != "": // An outage may wrap either of the next two.
		return err
	case errors.Is(err, fs.ErrNotExist):
		return damaged(b.whole.Blob, "is missing")
	case errors.Is(err, io.EOF):
		return damaged(b.whole.Blob, "has been cut short")
	}
	return storageError(err)
}

// Section reads a part without checking it, for matrices, whose blocks carry their own checksums.
func (b *Blob) Section(p Part) *io.SectionReader { return io.NewSectionReader(b, p.Offset, p.Size) }

// Verify reads a part through and checks it.
func (b *Blob) Verify(p Part) error { return b.verify(b.Section(p), p) }

func (b *Blob) verify(content io.Reader, p Part) error {
	sum := crc32.New(castagnoli)
	if _, err := io.CopyBuffer(sum, content, make([]byte, min(p.Size+1, 1<<20))); err != nil {
		return err
	}
	if sum.Sum32() != p.Checksum {
		b.store.blobs.forget(b.whole.Blob)
		return damaged(b.whole.Blob, "fails its checksum")
	}
	return nil
}

// suspects holds the ids of the blobs that are checked in full when next opened.
type suspects = sync.Map

// Suspect notes that the blob may be what made a read fail its checksum. Its local
// copy is dropped, and until it has passed a full check it fails when it is opened,
// while there is still time to tell the user why.
func (b *Blob) Suspect() {
	b.store.blobs.forget(b.whole.Blob)
	b.store.suspects.Store(b.whole.Blob, true)
}

// Close implements io.Closer.
func (b *Blob) Close() error { return b.file.Close() }

// removeBlobs removes files whose rows are gone. The sweep takes any that it cannot.
func (s *Store) removeBlobs(ctx context.Context, ids []string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), statementTimeout)
	defer cancel()
	for _, id := range ids {
		if err := s.blobs.remove(ctx, id); err != nil {
			s.log.WarnContext(ctx, "leaving blobs to the sweep", "error", err)
			return
		}
	}
}

// deleteBlobs deletes the blobs of some records: the rows now, and the files after the commit.
// Records is a list or a query of their ids, which takes id as $1.
func (s *Store) deleteBlobs(ctx context.Context, t *tx, records, id string) error {
	files, err := collect(ctx, t, scanValue[string], `SELECT id FROM blob WHERE record_id IN (`+records+`) AND data IS NULL`, id)
	if err != nil {
		return err
	}
	if len(files) > 0 {
		t.onceDurable = append(t.onceDurable, func() { s.removeBlobs(ctx, files) })
	}
	_, err = t.ExecContext(ctx, `DELETE FROM blob WHERE record_id IN (`+records+`)`, id)
	return err
}
