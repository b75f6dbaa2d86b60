// Package store keeps icad's records in SQLite or PostgreSQL, its matrices in blobs
// on disk or in S3, and the queue beside the records. A blob is durable before any
// row points to it, and what a user asked for is durable before its method returns.
package store

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/google/uuid"
)

// Options say where a store lives.
type Options struct {
	// DataDir holds scratch files, and whatever the URLs do not place elsewhere.
	DataDir              string
	DatabaseURL, BlobURL string
	// CacheSize bounds the local copies of blobs in S3, in bytes.
	CacheSize int64
	// Temporary skips every sync, for a store that will be thrown away.
	Temporary bool
	// Guest opens a store beside the daemon that may be using it: it takes no lock,
	// and neither creates nor migrates anything.
	Guest  bool
	Logger *slog.Logger
}

// Store is safe for concurrent use.
type Store struct {
	db       *database
	dir      *dataDir
	blobs    blobBackend
	suspects suspects
	queue    queue
	watchers watchers
	log      *slog.Logger
}

// Actor is who a call is made for.
type Actor struct {
	Owner string `json:"owner"`
	// Admin sees every owner's records.
	Admin bool `json:"admin,omitempty"`
	// Quota is the bytes that the owner may store. Zero means no limit.
	Quota int64 `json:"quota,omitempty"`
}

// Open opens a store, creating it or bringing it up to this version's schema.
func Open(ctx context.Context, opts Options) (*Store, error) {
	return openAt(ctx, opts, latestSchema)
}

func openAt(ctx context.Context, opts Options, schema int64) (_ *Store, err error) {
	s := &Store{log: cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Close())
		}
	}()
	if s.dir, err = openDataDir(opts); err != nil {
		return nil, err
	}
	if s.db, err = openDatabase(ctx, opts); err != nil {
		return nil, err
	}
	if opts.Guest {
		_, err = s.db.schemaVersion(ctx)
	} else {
		err = s.db.migrate(ctx, schema)
	}
	if err != nil {
		return nil, err
	}
	if err = s.openBlobs(ctx, opts); err != nil {
		return nil, err
	}
	s.dir.keepReserve()
	if s.Shared() {
		s.watchers.relayFrom(s.db.listeners, s.log)
	}
	return s, s.queue.open(s.db, s.log)
}

// Close releases the store. Deliveries must have stopped.
func (s *Store) Close() error {
	s.watchers.close()
	var errs []error
	if s.db != nil {
		errs = append(errs, s.db.close())
	}
	if s.dir != nil {
		errs = append(errs, s.dir.close())
	}
	return errors.Join(errs...)
}

// Shared reports whether other processes may be using the store.
func (s *Store) Shared() bool { return s.db.postgres }

// Ping checks that the database and the blobs can be reached.
func (s *Store) Ping(ctx context.Context) error {
	if _, err := s.count(ctx, `SELECT count(*) FROM store`); err != nil {
		return err
	}
	return storageError(s.blobs.ping(ctx))
}

// Page asks for the records older than the one whose id is Before, newest first.
type Page struct {
	Before string
	Limit  int
}

func newID() string { return uuid.Must(uuid.NewV7()).String() }

// now is rounded as it will be stored.
func now() time.Time { return time.UnixMicro(time.Now().UnixMicro()).UTC() }
