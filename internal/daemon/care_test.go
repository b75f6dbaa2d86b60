package daemon_test

import (
	"bytes"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/icad-project/icad/internal/client"
	"github.com/icad-project/icad/internal/daemon"
	"github.com/icad-project/icad/internal/store/storetest"
)

// writerFunc lets a test act in the middle of a backup.
type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestBackupsMoveBetweenBackEnds(t *testing.T) {
	onBoth(t, func(t *testing.T, source storetest.Place) {
		g := newGate()
		n := start(t, source, g.script, oneWorker)
		big, tiny := n.UploadMatrix(noise(large), "").ID, n.UploadMatrix(noise(small), "").ID
		bigJob, tinyJob := n.Run(probe, big, nil).ID, n.Run(probe, tiny, nil).ID
		doomed := n.UploadMatrix(noise(small), "").ID
		n.Run(probe, doomed, nil)
		running, queued := n.Submit(probe, tiny, labelled("hold")).ID, n.Submit(probe, tiny, nil).ID
		receive(t, g.entered, "the job to start")
		shown := n.Get("/v1/jobs/" + tinyJob)

		var archive bytes.Buffer
		must(t, daemon.Backup(t.Context(), configAt(source, nil), writerFunc(func(p []byte) (int, error) {
			if doomed != "" && bytes.HasPrefix(p, []byte("blobs/")) {
				must(t, n.Client.DeleteDataset(t.Context(), doomed))
				doomed = ""
			}
			return archive.Write(p)
		})))

		storetest.OnBoth(t, func(t *testing.T, target storetest.Place) {
			restore := func(archive []byte) error {
				return daemon.Restore(t.Context(), configAt(target, nil), bytes.NewReader(archive))
			}
			damaged := bytes.Clone(archive.Bytes())
			damaged[len(damaged)/2] ^= 1
			for words, bad := range map[string][]byte{"checksum": damaged, "cut short": archive.Bytes()[:archive.Len()-2048], "not an icad backup": []byte("hello")} {
				mustFail(t, restore(bad), words)
			}
			must(t, restore(archive.Bytes()))
			mustFail(t, restore(archive.Bytes()), "not empty")

			restored := start(t, target, nil)
			restored.mustHold(bigJob, noise(large))
			restored.mustHold(tinyJob, noise(small))
			restored.mustEndAs(running, client.Succeeded)
			restored.mustEndAs(queued, client.Succeeded)
			if got := restored.Get("/v1/jobs/" + tinyJob); !bytes.Equal(got, shown) {
				t.Errorf("the job was\n%s\nand is now\n%s", shown, got)
			}
			if datasets, jobs := count(t, restored.Server, "/v1/datasets"), count(t, restored.Server, "/v1/jobs"); datasets != 2 || jobs != 4 {
				t.Errorf("there are %d datasets and %d jobs, want the 2 and 4 that were not deleted", datasets, jobs)
			}
		})
	})
}

func mustFail(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got the error %v, want %q", err, words)
	}
}

func TestANewerStoreIsRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, place storetest.Place) {
		start(t, place, nil).stop()
		const upgrade = `INSERT INTO schema_version (version_id, is_applied) VALUES (9999, true)`
		if place.DatabaseURL != "" {
			storetest.Exec(t, place.DatabaseURL, upgrade)
		} else {
			db, err := sql.Open("sqlite", filepath.Join(place.DataDir, "icad.db"))
			must(t, err)
			_, err = db.Exec(upgrade)
			must(t, errors.Join(err, db.Close()))
		}
		_, err := daemon.Start(t.Context(), configAt(place, nil))
		mustFail(t, err, "newer icad")
	})
}

func TestAProcessThatLooksElsewhereForTheBlobsIsRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, place storetest.Place) {
		start(t, place, nil).stop()
		elsewhere := []string{"file://" + t.TempDir()}
		if place.BlobURL != "" {
			elsewhere = append(elsewhere, "", strings.Replace(place.BlobURL, "?", "/other?", 1), strings.Replace(place.BlobURL, "?", "-mistyped?", 1))
		}
		for _, url := range elsewhere {
			_, err := daemon.Start(t.Context(), configAt(place, nil, func(c *daemon.Config) { c.BlobURL = url }))
			mustFail(t, err, "the same --blob-url")
		}
		start(t, place, nil)
	})
}

func TestWhatACrashLeavesIsSwept(t *testing.T) {
	t.Parallel()
	place := storetest.Local(t)
	n := start(t, place, nil)
	job := n.Run(probe, n.UploadMatrix(noise(large), "").ID, nil).ID
	n.stop()
	orphan, scratch := blobFiles(t, place)[0]+"0", filepath.Join(place.DataDir, "scratch", "dead")
	must(t, errors.Join(os.WriteFile(orphan, []byte("x"), 0o600), os.Mkdir(scratch, 0o700)))
	for _, file := range blobFiles(t, place) {
		must(t, os.Chtimes(file, time.Time{}, time.Now().Add(-time.Minute)))
	}
	n = start(t, place, nil)
	for _, path := range []string{orphan, scratch} {
		eventually(t, path+" to go", func() bool { _, err := os.Stat(path); return os.IsNotExist(err) })
	}
	n.mustHold(job, noise(large))
}

func TestRetentionSparesWhatIsInUse(t *testing.T) {
	onBoth(t, func(t *testing.T, place storetest.Place) {
		n := start(t, place, nil)
		n.Run(probe, n.UploadMatrix(noise(small), "").ID, nil)
		n.stop()
		n = start(t, place, nil, apiOnly)
		inUse := n.UploadMatrix(noise(small), "").ID
		queued := n.Submit(probe, inUse, nil).ID
		n.stop()

		n = start(t, place, nil, apiOnly, func(c *daemon.Config) { c.Retention = 100 * time.Millisecond })
		eventually(t, "the old records to go", func() bool { return count(t, n.Server, "/v1/datasets")+count(t, n.Server, "/v1/jobs") == 2 })
		n.Data(inUse)
		n.job(queued)
	})
}
