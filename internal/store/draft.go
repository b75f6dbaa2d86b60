package store

import (
	"context"
	"hash/crc32"
	"io"
	"math"
	"os"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/icad-project/icad/internal/fault"
)

// inlineLimit is the size up to which a job's results go in its own transaction. That
// spares a small job two syncs, or a round trip to S3.
const inlineLimit = 256 << 10

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Part is a stretch of a blob. It is stored as JSON.
type Part struct {
	Blob     string `json:"blob"`
	Offset   int64  `json:"offset"`
	Size     int64  `json:"size"`
	Checksum uint32 `json:"crc32c"`
}

// Draft is a blob that is being written. It becomes visible with the record that it is
// handed in with. It is for one goroutine, which calls Discard when done with it.
type Draft struct {
	scratch     string
	whole, part Part
	// pending holds the bytes that follow those in file.
	pending []byte
	file    *os.File
	// toBeSynced is true when the file itself will be the durable copy. The disk has been given its first syncing bytes.
	toBeSynced bool
	syncing    int64
}

// NewDraft starts a blob.
func (s *Store) NewDraft() *Draft {
	id := newID()
	local, ok := s.blobs.(*disk)
	return &Draft{toBeSynced: ok && !local.temporary, scratch: s.dir.scratch, whole: Part{Blob: id}, part: Part{Blob: id}}
}

// Write implements io.Writer.
func (d *Draft) Write(p []byte) (int, error) {
	if len(d.pending)+len(p) <= inlineLimit {
		d.pending = append(d.pending, p...)
	} else if err := d.flush(); err != nil {
		return 0, err
	} else if _, err := d.file.Write(p); err != nil {
		return 0, storageError(err)
	}
	d.whole.extend(p)
	// The disk works while the rest is made, which leaves the final sync little to wait for.
	const stretch = 2 << 20
	if end := (d.Size() - int64(len(d.pending))) / stretch * stretch; d.toBeSynced && end > d.syncing {
		startSync(d.file, d.syncing, end-d.syncing)
		d.syncing = end
	}
	if d.part.Offset == 0 {
		d.part = d.whole
	} else {
		d.part.extend(p)
	}
	return len(p), nil
}

func (p *Part) extend(data []byte) {
	p.Size += int64(len(data))
	p.Checksum = crc32.Update(p.Checksum, castagnoli, data)
}

// Cut returns what was written since the last Cut.
func (d *Draft) Cut() Part {
	part := d.part
	d.part = Part{Blob: d.whole.Blob, Offset: d.whole.Size}
	return part
}

// Size returns the bytes written so far.
func (d *Draft) Size() int64 { return d.whole.Size }

// Section reads back a part of the draft.
func (d *Draft) Section(p Part) (*io.SectionReader, error) {
	if err := d.flush(); err != nil {
		return nil, err
	}
	return io.NewSectionReader(d.file, p.Offset, p.Size), nil
}

func (d *Draft) flush() (err error) {
	if d.file == nil {
		if d.file, err = os.CreateTemp(d.scratch, "draft"); err != nil {
			return storageError(err)
		}
	}
	if len(d.pending) > 0 {
		_, err = d.file.Write(d.pending)
		d.pending = d.pending[:0]
	}
	return storageError(err)
}

// Discard frees the draft's scratch space. It leaves a stored blob alone.
func (d *Draft) Discard() {
	if d.file != nil {
		// Either fails when the file has been moved into the store.
		_, _ = d.file.Close(), os.Remove(d.file.Name())
	}
}

// writeWithBlobs makes the drafts durable, and then runs body in a transaction that
// records them as recordID's and charges them to the actor's quota.
func (s *Store) writeWithBlobs(ctx context.Context, actor Actor, recordID string, drafts []*Draft, inline bool, body func(context.Context, *tx) error) error {
	var (
		puts   errgroup.Group
		stored []string
	)
	for _, d := range drafts {
		if d.Size() > 0 && (d.file != nil || !inline) {
			stored = append(stored, d.whole.Blob)
			puts.Go(func() error { return s.put(ctx, d) })
		}
	}
	if err := puts.Wait(); err != nil {
		s.removeBlobs(ctx, stored)
		return err
	}
	committing := false
	err := s.write(ctx, func(ctx context.Context, t *tx) error {
		err := body(ctx, t)
		if err == nil {
			err = t.insertBlobs(ctx, actor, recordID, drafts)
		}
		committing = err == nil
		return err
	})
	// A commit whose answer was lost may have happened. If not, the sweep finds its blobs.
	if err != nil && !committing {
		s.removeBlobs(ctx, stored)
	}
	return err
}

func (s *Store) put(ctx context.Context, d *Draft) error {
	if err := d.flush(); err != nil {
		return err
	}
	return storageError(s.blobs.put(ctx, d.whole.Blob, d.file, d.Size()))
}

func (t *tx) insertBlobs(ctx context.Context, actor Actor, recordID string, drafts []*Draft) error {
	if actor.Quota > 0 {
		var size int64
		for _, d := range drafts {
			size += d.Size()
		}
		if err := t.serialize(ctx, "quota "+actor.Owner); err != nil {
			return err
		}
		if _, err := room(ctx, t, actor, size); err != nil {
			return err
		}
	}
	var err error
	for _, d := range drafts {
		var data any
		if d.file == nil {
			data = d.pending
		}
		if d.Size() > 0 && err == nil {
			_, err = t.ExecContext(ctx, `INSERT INTO blob (id, record_id, owner, size, checksum, data) VALUES ($1, $2, $3, $4, $5, $6)`,
				d.whole.Blob, recordID, actor.Owner, d.Size(), int64(d.whole.Checksum), data)
		}
	}
	return err
}

// Room returns how many more bytes the actor may store, or an error if that is under need.
func (s *Store) Room(ctx context.Context, actor Actor, need int64) (int64, error) {
	if actor.Quota == 0 {
		return math.MaxInt64, nil
	}
	return room(ctx, s.db.reader, actor, need)
}

func room(ctx context.Context, from querier, actor Actor, need int64) (int64, error) {
	used, err := queryNumber(ctx, from, `SELECT CAST(coalesce(sum(size), 0) AS BIGINT) FROM blob WHERE owner = $1`, actor.Owner)
	if err == nil && need > actor.Quota-used {
		err = fault.Newf(fault.TooLarge, "this would pass the storage quota of %s, of which %s is in use; delete datasets or jobs that you no longer need",
			humanize.IBytes(uint64(actor.Quota)), humanize.IBytes(uint64(used)))
	}
	return actor.Quota - used, err
}
