package format

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/dataset"
)

// finding is what a peer reads from a file.
type finding struct {
	Values       [][]float64
	Names, Texts []string
	Onsets       []float64
	Rate         float64
	Start        time.Time
	EpochStart   float64 `json:"epoch_start"`
	Place        [3]float64
	Affine       [3][4]float64
}

func (f finding) matrix() *mat.Dense {
	return mat.NewDense(len(f.Values), len(f.Values[0]), slices.Concat(f.Values...))
}

func askPeers(t *testing.T, folder string, flags ...string) (found map[string]finding) {
	t.Helper()
	python := os.Getenv("ICAD_TEST_PYTHON")
	if python == "" {
		t.Skip("needs MNE, edfio, nibabel and scipy: set ICAD_TEST_PYTHON to a Python that has them")
	}
	command := exec.CommandContext(t.Context(), python, append([]string{filepath.Join("testdata", "peers.py"), folder}, flags...)...)
	var complaint bytes.Buffer
	command.Stderr = &complaint
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &complaint)
	}
	must(t, json.Unmarshal(out, &found))
	return found
}

func save(t *testing.T, folder, stem string, files ...File) {
	t.Helper()
	for _, f := range files {
		must(t, os.WriteFile(filepath.Join(folder, stem+filepath.Ext(f.Name)), contents(t, f), 0o600))
	}
}

func wantAffine(t *testing.T, got, want [3][4]float64) {
	t.Helper()
	for i := range 12 {
		wantNear(t, "affine", got[i/4][i%4], want[i/4][i%4], 1e-5)
	}
}

func TestFilesThatThePeersWrite(t *testing.T) {
	theirs, ours := t.TempDir(), t.TempDir()
	found := askPeers(t, theirs, "--write")
	wantEqual(t, "files", len(found), 12)
	for name, want := range found {
		t.Run(name, func(t *testing.T) {
			got := read(t, fromDisk(t, filepath.Join(theirs, name))...)
			wantValues(t, valuesOf(t, got), want.matrix(), relative(1e-12))
			wantEqual(t, "rate", got.SampleRate, want.Rate)
			wantEqual(t, "start", got.Start.Equal(want.Start), true)
			wantEqual(t, "annotations", len(got.Annotations), len(want.Texts))
			for i, a := range got.Annotations {
				wantEqual(t, "annotation", []any{a.Onset, a.Text}, []any{want.Onsets[i], want.Texts[i]})
			}
			if got.Volume == nil {
				wantEqual(t, "names", got.ChannelNames(), want.Names)
				return
			}
			wantAffine(t, got.Volume.Affine, want.Affine)
			save(t, ours, name, write(t, "nii", got)...)
		})
	}
	images := askPeers(t, ours)
	wantEqual(t, "images written back", len(images), 5)
	for name, got := range images {
		want := found[strings.TrimSuffix(name, ".nii")]
		wantValues(t, got.matrix(), want.matrix(), relative(0x1p-24))
		wantEqual(t, name, []any{got.Affine, got.Rate}, []any{want.Affine, want.Rate})
	}
}

func TestThePeersOpenWhatIcadWrites(t *testing.T) {
	folder, want := t.TempDir(), eventful()
	for name := range precision {
		save(t, folder, "cleaned", write(t, name, want)...)
	}
	odd, oddValues := noise(1009, 256, "Cz")
	save(t, folder, "odd", write(t, "edf", odd)...)
	epochs, epochValues := noise(300, 100, "Cz", "Pz")
	epochs.EpochStart, epochs.Segments = new(-0.2), []dataset.Segment{{Sample: 100}, {Sample: 200}}
	epochs.Annotations = []dataset.Annotation{{Onset: 0.2, Text: "a"}, {Onset: 0.5, Text: "key"}, {Onset: 1.2, Text: "b"}, {Onset: 2.2, Text: "a"}}
	save(t, folder, "epochs", write(t, "set", epochs)...)
	sparse := read(t, named("", sparse4(3, 2)))
	save(t, folder, "sparse", write(t, "mat", sparse)...)

	found := askPeers(t, folder)
	for name, share := range precision {
		t.Run(name, func(t *testing.T) { sameRecording(t, name, found["cleaned."+name], want, share) })
	}
	wantValues(t, found["sparse.mat"].matrix(), valuesOf(t, sparse), relative(0))
	wantValues(t, found["epochs.set"].matrix(), epochValues, relative(1e-7))
	wantEqual(t, "epochs' start", found["epochs.set"].EpochStart, -0.2)
	padded := found["odd.edf"]
	wantEqual(t, "padded file", []any{padded.Rate, len(padded.Values), padded.Texts}, []any{256.0, 1010, []string{"BAD_padding"}})
	padded.Values = padded.Values[:1009]
	wantValues(t, padded.matrix(), oddValues, relative(precision["edf"]))
}

func sameRecording(t *testing.T, name string, got finding, want *dataset.Table, share float64) {
	t.Helper()
	wantValues(t, got.matrix(), valuesOf(t, want), relative(share+1e-15))
	wantEqual(t, "names and rate", []any{got.Names, got.Rate}, []any{want.ChannelNames(), want.SampleRate})
	if name == "mat" {
		return
	}
	if len(got.Texts) != 3 || !strings.HasSuffix(got.Texts[0], "go, früh") || !strings.HasPrefix(strings.ToLower(got.Texts[2]), "bad") {
		t.Fatalf("annotations = %q", got.Texts)
	}
	for i, onset := range []float64{0.5, 701.0 / 250, 4} {
		wantNear(t, "onset", got.Onsets[i], onset, 0.51/250)
	}
	wantEqual(t, "start", got.Start.Equal(want.Start), name != "set")
	for i, millimetres := range want.Channels[0].Position {
		if name == "set" || name == "vhdr" {
			wantNear(t, "place", got.Place[i], millimetres/1000, 1e-6)
		}
	}
}
