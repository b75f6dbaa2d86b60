package store

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/icad-project/icad/internal/store/storetest"
)

var lab = Actor{Owner: "lab"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, place storetest.Place) *Store {
	s, err := Open(t.Context(), Options{DataDir: place.DataDir, DatabaseURL: place.DatabaseURL, BlobURL: place.BlobURL})
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

// draftOf returns a draft that is too large to lie in a row.
func draftOf(t *testing.T, s *Store, value byte) *Draft {
	d := s.NewDraft()
	t.Cleanup(d.Discard)
	_, err := d.Write(bytes.Repeat([]byte{value}, inlineLimit+1))
	must(t, err)
	return d
}

func countBlobs(t *testing.T, s *Store) (n int) {
	must(t, s.blobs.list(t.Context(), func(string, time.Time) error { n++; return nil }))
	return n
}

func TestLatestSchemaIsTheLastMigration(t *testing.T) {
	if files, _ := fs.Glob(migrations, "migrations/*.sql"); len(files) != latestSchema {
		t.Errorf("there are %d migrations, but latestSchema is %d", len(files), latestSchema)
	}
}

func TestOnlyTheCurrentLeaseCounts(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, place storetest.Place) {
		s, ctx := open(t, place), t.Context()
		job, err := s.CreateJob(ctx, lab, NewJob{Kind: "ica", Terms: []byte("{}"), MaxQueued: 1})
		must(t, err)
		mustReap := func(want int) {
			t.Helper()
			if reaped, err := s.Reap(ctx, time.Hour, func(Lease) bool { return false }); err != nil || len(reaped) != want {
				t.Fatalf("reaped %v (%v), want %d", reaped, err, want)
			}
		}
		frozen, successor := Lease{job.ID, 0}, Lease{job.ID, 1}
		mustReap(0)
		must(t, s.Claim(ctx, frozen, time.Hour))
		mustReap(0)
		must(t, s.Renew(ctx, frozen, -time.Second, Progress{}))
		mustReap(1)
		must(t, s.Claim(ctx, successor, time.Hour))

		mustBeLost := func(lease Lease) {
			t.Helper()
			for i, err := range []error{
				s.Claim(ctx, lease, time.Hour), s.Renew(ctx, lease, time.Hour, Progress{}), s.Release(ctx, lease), s.Fail(ctx, lease, Failure{}),
				s.Publish(ctx, lease, lab, []byte("late"), nil, draftOf(t, s, 1)),
			} {
				if !errors.Is(err, ErrLeaseLost) {
					t.Errorf("call %d on epoch %d gives %v", i, lease.Epoch, err)
				}
			}
		}
		mustBeLost(frozen)
		must(t, s.Publish(ctx, successor, lab, []byte("sound"), nil, draftOf(t, s, 2)))
		mustBeLost(frozen)
		mustBeLost(successor)
		mustReap(0)
		job, err = s.Job(ctx, lab, job.ID)
		if err != nil || job.Status != Succeeded || string(job.Summary) != "sound" || job.Losses != 1 || countBlobs(t, s) != 1 {
			t.Errorf("the job is %+v (%v), with %d blobs", job, err, countBlobs(t, s))
		}
	})
}

func TestADeliveryThatIsNeverClaimedComesAgain(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, place storetest.Place) {
		s, ctx, delivered := open(t, place), t.Context(), make(chan Lease, 2)
		stop, err := s.Deliver(ctx, 1, 1, func(lease Lease) { delivered <- lease })
		must(t, err)
		defer func() { must(t, stop()) }()
		job, err := s.CreateJob(ctx, lab, NewJob{Kind: "ica", Terms: []byte("{}"), MaxQueued: 1})
		must(t, err)
		for first := <-delivered; ; time.Sleep(5 * time.Millisecond) {
			reaped, err := s.Reap(ctx, time.Millisecond, func(Lease) bool { return false })
			must(t, err)
			if len(reaped) == 1 && reaped[0].Lease == first {
				break
			}
		}
		if job, err := s.LeasedJob(ctx, <-delivered); err != nil || job.Losses != 0 {
			t.Errorf("the second delivery is for %+v (%v); a job that never started has lost no worker", job, err)
		}
		must(t, s.DeleteJob(ctx, lab, job.ID))
	})
}

func TestReapingWaitsForNoLock(t *testing.T) {
	s, ctx := open(t, storetest.Shared(t)), t.Context()
	for range 3 {
		_, err := s.CreateJob(ctx, lab, NewJob{Kind: "ica", Terms: []byte("{}"), MaxQueued: 3})
		must(t, err)
	}
	// Each job now lacks its delivery, and each delivery its job, so every row is due.
	_, err := s.touch(ctx, `UPDATE job SET delivery = -delivery`)
	must(t, err)
	must(t, s.write(ctx, func(ctx context.Context, holder *tx) error {
		_, err := holder.ExecContext(ctx, `SELECT 1 FROM job, river_job FOR UPDATE`)
		must(t, err)
		_, err = s.Reap(ctx, time.Hour, func(Lease) bool { return false })
		return err
	}))
}

func TestTheSweepTakesOnlyItsOwnOldOrphans(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, place storetest.Place) {
		if place.BlobURL == "" {
			place.BlobURL = "file://" + t.TempDir()
		}
		s, neighbour, ctx := open(t, place), open(t, storetest.Place{DataDir: t.TempDir(), BlobURL: place.BlobURL}), t.Context()
		kept := draftOf(t, s, 1)
		_, err := s.CreateDataset(ctx, lab, "", []byte("{}"), kept)
		must(t, errors.Join(err, s.put(ctx, draftOf(t, s, 2)), neighbour.put(ctx, draftOf(t, neighbour, 3))))
		for want, age := range []time.Duration{time.Hour, -time.Hour} {
			if removed, err := s.SweepOrphans(ctx, time.Now().Add(-age)); err != nil || removed != want {
				t.Errorf("sweeping what is older than %v removed %d (%v), want %d", age, removed, err, want)
			}
		}
		blob, err := s.OpenBlob(ctx, kept.whole.Blob)
		must(t, err)
		must(t, errors.Join(blob.Verify(kept.Cut()), blob.Close()))
		if ours, theirs := countBlobs(t, s), countBlobs(t, neighbour); ours != 1 || theirs != 1 {
			t.Errorf("%d and %d blobs are left, want one in each store", ours, theirs)
		}
	})
}

func TestTheCacheReadsAnyRangeWithinItsBound(t *testing.T) {
	random, content := rand.NewChaCha8([32]byte{}), make([]byte, 3*chunkSize+1234)
	_, _ = random.Read(content)
	dir, fetches := t.TempDir(), 0
	blob := newChunkCache(dir, 2*chunkSize).open("id", int64(len(content)), func(w io.Writer, offset, length int64) error {
		fetches++
		_, err := w.Write(content[offset:][:length])
		return err
	})
	for range 40 {
		start := rand.New(random).IntN(4)*chunkSize + rand.New(random).IntN(2000)
		start = max(0, start-1000)
		got := make([]byte, 1500)
		n, err := blob.ReadAt(got, int64(start))
		if want := content[start:min(len(content), start+len(got))]; !bytes.Equal(got[:n], want) || errors.Is(err, io.EOF) != (n < len(got)) {
			t.Fatalf("reading at %d gave %d bytes and %v", start, n, err)
		}
		before := fetches
		if _, _ = blob.ReadAt(got, int64(start)); fetches != before {
			t.Fatalf("reading at %d again fetched again", start)
		}
		if files, _ := os.ReadDir(dir); len(files) > 2 {
			t.Fatalf("the cache holds %d chunks, and has room for 2", len(files))
		}
	}
}
