package daemon_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/icad-project/icad/internal/client"
	"github.com/icad-project/icad/internal/daemon"
	"github.com/icad-project/icad/internal/icadtest"
	"github.com/icad-project/icad/internal/store/storetest"
)

// blobFiles lists the blobs of a store that keeps them in its data directory.
func blobFiles(t *testing.T, place storetest.Place) []string {
	files, err := filepath.Glob(filepath.Join(place.DataDir, "blobs", "*", "*"))
	must(t, err)
	return files
}

// chunkFiles lists the cached pieces of blobs in S3.
func chunkFiles(t *testing.T, place storetest.Place) []string {
	files, err := filepath.Glob(filepath.Join(place.DataDir, "scratch", "*", "chunk*"))
	must(t, err)
	return files
}

func (n *node) awaitReady() {
	eventually(n.t, "the daemon to be ready", func() bool { return n.Do(get, "/readyz", nil).Status == http.StatusOK })
}

// survivesOutage breaks the storage under a job that is about to publish, and then mends it.
func survivesOutage(t *testing.T, n *node, g *gate, fail, mend func(), words string) {
	x := noise(large)
	data := n.UploadMatrix(x, "").ID
	job := n.Submit(probe, data, labelled("hold")).ID
	receive(t, g.entered, "the job to start")
	fail()
	g.letOneGo()
	mustRefuse(t, n.Do(post, "/v1/datasets", icadtest.NPY(noise(large))), http.StatusServiceUnavailable, words)
	eventually(t, "the job to say why it waits", func() bool { return n.job(job).Progress.Stage == "waiting for storage" })
	mend()
	n.mustEndAs(job, client.Succeeded)
	n.mustHold(job, x)
	n.UploadMatrix(x, "")
	if datasets := count(t, n.Server, "/v1/datasets"); datasets != 2 || len(g.entered) > 0 {
		t.Errorf("there are %d datasets and the job ran %d more times, want 2 and 0", datasets, len(g.entered))
	}
}

// breakable returns the place with storage that can be cut off: a link to S3, or a folder that goes as a volume would.
func breakable(t *testing.T, place storetest.Place) (_ storetest.Place, cut, mend func()) {
	if place.BlobURL != "" {
		link := storetest.NewLink(t, place.BlobURL)
		place.BlobURL = link.URL
		return place, link.Cut, link.Mend
	}
	folder := filepath.Join(place.DataDir, "blobs")
	return place, func() { must(t, os.Rename(folder, folder+".away")) }, func() { must(t, os.Rename(folder+".away", folder)) }
}

func TestStorageOutage(t *testing.T) {
	onBoth(t, func(t *testing.T, place storetest.Place) {
		place, cut, mend := breakable(t, place)
		g := newGate()
		n := start(t, place, g.script)
		survivesOutage(t, n, g, func() {
			cut()
			mustRefuse(t, n.Do(get, "/readyz", nil), http.StatusServiceUnavailable, "file storage")
		}, mend, "file storage")
	})
}

func TestFilesOutOfReachAreNotTakenForCorrupt(t *testing.T) {
	onBoth(t, func(t *testing.T, place storetest.Place) {
		place, cut, mend := breakable(t, place)
		// The first job holds the worker, so the second first reads its dataset in the outage.
		g := newGate()
		n := start(t, place, g.script, oneWorker)
		first := n.Submit(probe, n.UploadMatrix(noise(small), "").ID, labelled("hold")).ID
		receive(t, g.entered, "the first job")
		unread := n.UploadMatrix(noise(small), "").ID
		job := n.Submit(probe, unread, nil).ID
		for _, chunk := range chunkFiles(t, place) {
			must(t, os.Remove(chunk))
		}
		cut()
		mustRefuse(t, n.Do(get, "/v1/datasets/"+unread+"/data", nil), http.StatusServiceUnavailable, "file storage")
		must(t, n.Client.Cancel(t.Context(), first))
		eventually(t, "the job to wait", func() bool { return n.job(job).Progress.Stage == "waiting for storage" })
		mend()
		n.mustEndAs(job, client.Succeeded)
	})
}

func TestDatabaseRestart(t *testing.T) {
	t.Parallel()
	const ttl = 2 * time.Second
	place, g := storetest.Shared(t), newGate()
	link := storetest.NewLink(t, place.DatabaseURL)
	place.DatabaseURL = link.URL
	api, _ := startApart(t, place, g.script, leaseOf(ttl))
	data := api.UploadMatrix(noise(small), "").ID
	job := api.Submit(probe, data, labelled("hold")).ID
	receive(t, g.entered, "the job to start")

	link.Cut()
	mustRefuse(t, api.Do(get, "/v1/jobs/"+job, nil), http.StatusServiceUnavailable, "database")
	mustRefuse(t, api.Do(post, "/v1/jobs", jobBody(data, nil)), http.StatusServiceUnavailable, "database")
	mustRefuse(t, api.Do(get, "/readyz", nil), http.StatusServiceUnavailable, "database")
	mustAnswer(t, api.Do(get, "/healthz", nil), http.StatusOK)
	time.Sleep(ttl) // So that the lease runs out, through no fault of the worker's.
	link.Mend()

	api.awaitReady()
	api.Run(probe, data, nil)
	g.letOneGo()
	api.mustEndAs(job, client.Succeeded)
	if len(g.entered) > 0 {
		t.Error("the outage made a healthy job run again")
	}
}

// flipByte damages a file in the middle. A second call mends it.
func flipByte(t *testing.T, path string) {
	content, err := os.ReadFile(path)
	must(t, err)
	content[len(content)/2] ^= 1
	must(t, os.WriteFile(path, content, 0o600))
}

func TestCorruptBlobsAreNeverServed(t *testing.T) {
	t.Parallel()
	place, x := storetest.Local(t), noise(10*large)
	n := start(t, place, nil)
	data := n.UploadMatrix(x, "").ID
	job := n.Run(probe, data, nil).ID
	paths := []string{"/v1/datasets/" + data + "/original", "/v1/datasets/" + data + "/data?format=npy", client.MatrixPath(job, "sources") + "?format=npy"}
	files := blobFiles(t, place)
	for _, file := range files {
		flipByte(t, file)
	}
	for _, path := range paths {
		// Damage that is met midway can only break the connection, but the next try explains.
		if body, err := n.Client.Open(t.Context(), path, nil); err == nil {
			if _, err := io.Copy(io.Discard, body); err == nil {
				t.Errorf("%s was served whole", path)
			}
			body.Close()
		}
		mustRefuse(t, n.Do(get, path, nil), http.StatusInternalServerError, "corrupt")
	}
	mustRefuse(t, n.Do(post, "/v1/jobs", jobBody(data, nil)), http.StatusInternalServerError, "corrupt")

	for _, file := range files {
		flipByte(t, file)
	}
	n.mustHold(job, x)
	n.Run(probe, data, nil)
	flipByte(t, files[1])
	if why := n.RunFailed(probe, data, nil); why.Code != "corrupt" {
		t.Errorf("a job on a damaged dataset failed with %+v", why)
	}
	must(t, os.Remove(files[0]))
	mustRefuse(t, n.Do(get, paths[0], nil), http.StatusInternalServerError, "is missing")
	must(t, n.Client.DeleteDataset(t.Context(), data))
}

func TestTheCacheIsBoundedAndHealsItself(t *testing.T) {
	t.Parallel()
	const bound = 9 << 20
	place, x := storetest.Shared(t), noise(10*large)
	n := start(t, place, nil, func(c *daemon.Config) { c.CacheSize = bound })
	n.mustHold(n.Run(probe, n.UploadMatrix(x, "").ID, nil).ID, x)
	var size int64
	for _, file := range chunkFiles(t, place) {
		info, err := os.Stat(file)
		must(t, err)
		size += info.Size()
	}
	if size == 0 || size > bound {
		t.Errorf("the cache holds %d bytes, and its bound is %d", size, bound)
	}

	data := n.UploadMatrix(noise(large), "").ID
	n.Data(data)
	for _, file := range chunkFiles(t, place) {
		flipByte(t, file)
	}
	n.mustHold(n.Run(probe, data, nil).ID, noise(large))
}
