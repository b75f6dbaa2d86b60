package daemon_test

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/client"
	"github.com/icad-project/icad/internal/daemon"
	"github.com/icad-project/icad/internal/icadtest"
	"github.com/icad-project/icad/internal/jobs/kinds"
	"github.com/icad-project/icad/internal/store/storetest"
)

// Each archive in testdata holds a data directory as some version left it, a backup of
// it, and what that version served. Add one when a stored format changes:
//
//	go test ./internal/daemon -run TestStoresOfEarlierVersions -write-store testdata/store-2.zip
//
// Once a version has been released, its archive must never be written again.
var writeStore = flag.String("write-store", "", "write this version's store to the named archive")

// served is what the version that wrote a store answered.
type served struct {
	// Files and Matrices are by path. Matrices are NPY.
	Files, Matrices map[string][]byte
	Reports         []string
	QueuedJob       string
}

func realKinds(c *daemon.Config) { c.Kinds = nil }

func TestStoresOfEarlierVersions(t *testing.T) {
	if *writeStore != "" {
		writeSampleStore(t, *writeStore)
	}
	archives, _ := filepath.Glob("testdata/store-*.zip")
	if len(archives) == 0 {
		t.Fatal("testdata holds no store")
	}
	for _, path := range archives {
		archive, err := zip.OpenReader(path)
		must(t, err)
		dir := t.TempDir()
		must(t, errors.Join(os.CopyFS(dir, archive), archive.Close()))
		record, err := os.ReadFile(filepath.Join(dir, "served.json"))
		backup, backupErr := os.ReadFile(filepath.Join(dir, "backup.tar"))
		must(t, cmp.Or(err, backupErr))
		want := decode[served](t, record)

		want.check(start(t, storetest.Place{DataDir: filepath.Join(dir, "data")}, nil, realKinds))
		storetest.OnBoth(t, func(t *testing.T, place storetest.Place) {
			must(t, daemon.Restore(t.Context(), configAt(place, nil), bytes.NewReader(backup)))
			want.check(start(t, place, nil, realKinds))
		})
	}
}

func (want served) check(n *node) {
	for path, file := range want.Files {
		if !bytes.Equal(n.Get(path), file) {
			n.t.Errorf("%s has changed", path)
		}
	}
	for path, file := range want.Matrices {
		then, thenErr := icadtest.ParseNPY(file)
		now, nowErr := icadtest.ParseNPY(n.Get(path))
		must(n.t, cmp.Or(thenErr, nowErr))
		// Some are computed as they are read, and processors round differently.
		if !mat.EqualApprox(now, then, 1e-5) {
			n.t.Errorf("%s has changed", path)
		}
	}
	for _, path := range want.Reports {
		n.Get(path)
	}
	n.mustEndAs(want.QueuedJob, client.Succeeded)
}

func writeSampleStore(t *testing.T, path string) {
	dir := t.TempDir()
	place := storetest.Place{DataDir: filepath.Join(dir, "data")}
	n := start(t, place, nil, realKinds)
	file := sampleCSV()
	data := n.Upload(file, "name=sample.csv").ID
	record := served{Files: map[string][]byte{"/v1/datasets/" + data + "/original": file}, Matrices: map[string][]byte{}}
	params := map[string]icadtest.Params{
		"apply": {"model_job_id": n.Run("ica", data, icadtest.Params{"highpass_hz": 1}).ID}, "reliability": {"runs": 4}, "sweep": {"orders": []int{2, 3}},
		"nmf": {"components": 2}, "nmf_rank": {"ranks": []int{1, 2}, "runs": 3}, "factor": {"components": 2, "chains": 2, "draws": 20},
	}
	matrices := []string{"/v1/datasets/" + data + "/data"}
	for _, k := range kinds.All() {
		job := "/v1/jobs/" + n.Run(k.Name, data, params[k.Name]).ID
		record.Reports = append(record.Reports, job+"/report")
		for _, m := range decode[struct{ Matrices []struct{ URL string } }](t, n.Get(job)).Matrices {
			matrices = append(matrices, m.URL)
		}
	}
	for _, path := range matrices {
		route, query, _ := strings.Cut(path, "?")
		path = route + "?format=npy&" + query
		record.Matrices[path] = n.Get(path)
	}
	n.stop()
	n = start(t, place, nil, realKinds, apiOnly)
	record.QueuedJob = n.Submit("ica", data, icadtest.Params{"algorithm": "fastica", "channels": []any{"a", 2}}).ID
	n.stop()

	var backup, packed bytes.Buffer
	must(t, daemon.Backup(t.Context(), configAt(place, nil), &backup))
	must(t, os.Remove(filepath.Join(place.DataDir, "reserve")))
	encoded, err := json.Marshal(record)
	must(t, errors.Join(err, os.WriteFile(filepath.Join(dir, "served.json"), encoded, 0o600), os.WriteFile(filepath.Join(dir, "backup.tar"), backup.Bytes(), 0o600)))
	packer := zip.NewWriter(&packed)
	must(t, errors.Join(packer.AddFS(os.DirFS(dir)), packer.Close(), os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, packed.Bytes(), 0o644)))
}

// sampleCSV is a non-negative mixture with a time column, which suits every kind of job.
func sampleCSV() []byte {
	file, x := []byte("time,a,b,c\n"), noise(100)
	for i := range 100 {
		p, q, r := math.Exp(x.At(i, 0)), math.Exp(x.At(i, 1)), math.Exp(x.At(i, 2))
		file = fmt.Appendf(file, "%.2f,%.3f,%.3f,%.3f\n", float64(i)/25, p+q/2, q+r/3, r+p/4)
	}
	return file
}
