package main

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/score"
	"github.com/icad-project/icad/internal/engine/simulate"
	"github.com/icad-project/icad/internal/icadtest"
	"github.com/icad-project/icad/internal/icadtest/realdata"
)

func wantRecovered(t *testing.T, estimates, truth mat.Matrix) {
	t.Helper()
	if worst := slices.Min(score.Recovery(estimates, truth)); worst < 0.99 {
		t.Errorf("a source is recovered with correlation %.3f, want 0.99", worst)
	}
}

func TestSeparate(t *testing.T) {
	m := inEmptyFolder(t)
	r := icad(t, 0, "separate x.npy -o out --exclude 1")
	wantText(t, r.out, "2000 samples × 3 channels", "converged", "kurtosis", "cleaned.npy")
	wantFiles(t, "out", "cleaned.npy", "components.json", "job.json", "mean.csv", "mixing.csv", "model.npz", "report.html", "sources.npy", "unmixing.csv")
	sources := readNPY(t, "out/sources.npy")
	wantRecovered(t, sources, m.Sources)
	var removed mat.Dense
	removed.Sub(m.X, readNPY(t, "out/cleaned.npy"))
	wantRecovered(t, removed.ColView(0), sources.ColView(1))

	if r := icad(t, 0, "separate x.npy -o few -q --no-report --save sources --output-format csv"); r.out != "" {
		t.Errorf("--quiet printed %q", r.out)
	}
	wantFiles(t, "few", "components.json", "job.json", "model.npz", "sources.csv")
}

func TestExampleLosesItsBlinksAndHeartbeats(t *testing.T) {
	examples, err := filepath.Abs("../../examples")
	must(t, err)
	inEmptyFolder(t)
	r := icad(t, 0, "separate --exclude suggested -o out", filepath.Join(examples, "recording.csv"))
	if n := strings.Count(r.out, "suggested for removal"); n != 2 || strings.Contains(r.log, "warning") {
		t.Errorf("want two suggestions and no warning:\n%s%s", r.out, r.log)
	}
	s := icadtest.Start(t)
	load := func(path string) *mat.Dense { return s.Data(s.UploadFiles("", path).ID) }
	truth := load(filepath.Join(examples, "patterns.csv")).T()
	if amari := score.Amari(load("out/unmixing.csv"), truth); amari > 0.05 {
		t.Errorf("the Amari index is %.3f", amari)
	}
	const fp1, ecg = 0, 7
	if cleaned := load("out/cleaned.csv"); mat.Max(cleaned.ColView(fp1)) > 70 || mat.Max(cleaned.ColView(ecg)) > 70 {
		t.Error("blinks of 120 µV or heartbeats of 400 µV are left")
	}
}

func TestWarningsAreShownAsText(t *testing.T) {
	m := inEmptyFolder(t)
	file := []byte("a,b,c,\"flat\x1b[2J\"\n")
	for i := range 2000 {
		file = fmt.Appendf(file, "%g,%g,%g,1\n", m.X.At(i, 0), m.X.At(i, 1), m.X.At(i, 2))
	}
	write(t, "x.csv", file)
	r := icad(t, 0, "separate x.csv -o out -q --no-report --exclude suggested")
	wantText(t, r.log, "warning: x.csv: ", "flat", "nothing_excluded")
	if strings.Contains(r.log, "\x1b") {
		t.Error("a channel's name reached the terminal as a command")
	}
}

func TestOneFailureDoesNotStopTheRest(t *testing.T) {
	inEmptyFolder(t)
	write(t, "broken.npy", read(t, "x.npy")[:500])
	write(t, "y.npy", read(t, "x.npy"))
	r := icad(t, exitFailure, "run whiten x.npy broken.npy absent.npy y.npy -o out --no-report")
	wantText(t, r.log, "2 of 4 jobs failed: broken.npy, absent.npy")
	wantFiles(t, "out", "x", "y")
	if !bytes.Equal(read(t, "out/x/whitened.npy"), read(t, "out/y/whitened.npy")) {
		t.Error("two copies of a file gave different results")
	}
}

func TestNoResultReplacesAnInput(t *testing.T) {
	inEmptyFolder(t)
	write(t, "cleaned.npy", read(t, "x.npy"))
	wantText(t, icad(t, exitFailure, "separate cleaned.npy -o . --exclude 0 --no-report").log, "is an input")
	if !bytes.Equal(read(t, "cleaned.npy"), read(t, "x.npy")) {
		t.Error("the input changed")
	}
}

func TestResultFoldersNeverCollide(t *testing.T) {
	for paths, want := range map[string]string{
		"a.edf b.nii.gz":          "a b",
		"a.edf A.bdf":             "a_edf A_bdf",
		"s1/eeg.edf s2/eeg.edf":   "s1_eeg s2_eeg",
		"a/e/x.edf b/e/x.edf":     "1_x 2_x",
		"...csv .hidden a.csv.gz": "...csv .hidden a",
		"a.edf ./a.edf b.edf":     "a b",
	} {
		var names []string
		for _, task := range planTasks(t.Context(), strings.Fields(paths), "none") {
			names = append(names, task.name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s are named %s, want %s", paths, got, want)
		}
	}
}

func TestJoinSamples(t *testing.T) {
	m := inEmptyFolder(t)
	write(t, "early.npy", icadtest.NPY(m.X.Slice(0, 1200, 0, 3)))
	write(t, "late.npy", icadtest.NPY(m.X.Slice(1200, 2000, 0, 3)))
	icad(t, 0, "separate early.npy late.npy --join samples -o out --exclude 0")
	wantFiles(t, "out/late", "cleaned.npy", "sources.npy")
	var sources mat.Dense
	sources.Stack(readNPY(t, "out/early/sources.npy"), readNPY(t, "out/late/sources.npy"))
	wantRecovered(t, &sources, m.Sources)
}

func TestJoinChannelsOfMicrophones(t *testing.T) {
	m := inEmptyFolder(t)
	s := icadtest.Start(t)
	m.X.Scale(0.01, m.X)
	for i := range 3 {
		channel := s.UploadMatrix(m.X.ColView(i), "sample_rate=8000")
		write(t, fmt.Sprintf("mic%d.wav", i), s.Get("/v1/datasets/"+channel.ID+"/data?format=wav"))
	}
	icad(t, 0, "separate mic0.wav mic1.wav mic2.wav --join channels -o out")
	wantRecovered(t, s.Data(s.UploadFiles("", "out/sources.wav").ID), m.Sources)
}

func TestFileStandsForADatasetID(t *testing.T) {
	inEmptyFolder(t)
	r := simulate.Rand(2)
	positive := func(rows, cols int) *mat.Dense {
		m := simulate.Noise(r, rows, cols)
		m.MulElem(m, m)
		return m
	}
	write(t, "counts.npy", icadtest.NPY(simulate.Mix(positive(40, 2), positive(10, 2))))
	write(t, "weights.npy", icadtest.NPY(positive(40, 10)))
	icad(t, 0, "run nmf counts.npy -o out --set components=2 --set weights_dataset_id=weights.npy")
	if id, _ := readJob(t, "out").Params["weights_dataset_id"].(string); len(id) != 36 {
		t.Errorf("weights_dataset_id is %q", id)
	}
}

func TestLabFilesComeBackInTheirOwnFormat(t *testing.T) {
	for _, c := range []struct{ line, input, cleaned string }{
		{"separate", "eeg/eeglab_data.set", "cleaned.set"},
		{"separate", "eeg/brainvision_float32/*", "cleaned.vhdr"},
		{"separate", "formats/edf/duplicate_channel_labels.edf", "cleaned.edf"},
		{"separate", "fmri/fmri1.nii.gz", "cleaned.nii"},
		{"run nmf", "nmf/pbmc_10x", "cleaned.csv"},
	} {
		t.Run(c.input, func(t *testing.T) {
			paths, err := filepath.Glob(filepath.Join(realdata.Path(t, "."), c.input))
			must(t, err)
			out := t.TempDir()
			icad(t, 0, c.line+" --set components=2 --exclude 0 --no-report -o", append([]string{out}, paths...)...)
			if len(read(t, filepath.Join(out, c.cleaned))) == 0 {
				t.Errorf("%s is empty", c.cleaned)
			}
		})
	}
}

func TestJoinChannelsOfTables(t *testing.T) {
	m := inEmptyFolder(t)
	named := []byte("time,Fp1\n")
	for i := range 2000 {
		named = fmt.Appendf(named, "%g,%g\n", float64(i)/100, m.X.At(i, 0))
	}
	write(t, "a.csv", named)
	write(t, "b.npy", icadtest.NPY(m.X.Slice(0, 2000, 1, 2)))
	write(t, "c.npy", icadtest.NPY(m.X.Slice(0, 2000, 2, 3)))
	s := icadtest.Start(t)
	icad(t, 0, "separate a.csv b.npy c.npy --join channels -o out --no-report --output-format npy --server", s.URL)
	wantRecovered(t, readNPY(t, "out/sources.npy"), m.Sources)
	id := readJob(t, "out").DatasetID
	if !mat.Equal(s.Data(id), m.X) {
		t.Error("the joined values are not those of the files")
	}
	wantText(t, string(s.Get("/v1/datasets/"+id)), `"Fp1","b","c"`, `"sample_rate":100`)

	write(t, "short.npy", icadtest.NPY(m.X.Slice(0, 1999, 0, 3)))
	wantText(t, icad(t, exitFailure, "separate a.csv short.npy --join channels -o out").log, "1999 samples")
	write(t, "p.csv", []byte("gene,x\nA,1\nB,5\nC,2\n"))
	write(t, "q.csv", []byte("gene,y\nA,3\nB,1\nC,4\n"))
	write(t, "r.csv", []byte("gene,z\nB,1\nA,3\nC,4\n"))
	wantText(t, icad(t, exitFailure, "run whiten p.csv r.csv --join channels -o out").log, "row names")
	icad(t, 0, "run whiten p.csv q.csv --join channels -o genes --set components=2")
	wantText(t, string(read(t, "genes/whitened.csv")), "\nB,")
}

func TestGroupOfSeriesSharesItsMaps(t *testing.T) {
	series := read(t, realdata.Path(t, "fmri/fmri1.nii.gz"))
	inEmptyFolder(t)
	write(t, "a.nii.gz", series)
	write(t, "b.nii.gz", series)
	icad(t, 0, "separate a.nii.gz b.nii.gz --join samples -o out --set components=2 --exclude 0 --no-report")
	wantFiles(t, "out", "a", "b", "components.json", "job.json", "mean.csv", "model.npz", "sources.nii", "unmixing.csv")
	wantFiles(t, "out/b", "cleaned.nii", "mixing.csv")
}

func TestFactorShowsItsRanksAndSavesItsIntervals(t *testing.T) {
	inEmptyFolder(t)
	r := icad(t, 0, "run factor x.npy -o out --no-report --set ranks=1,2 --set chains=2 --set draws=10 --set burn_in=0")
	wantText(t, r.out, "active_components", "r_hat", "  rank  ")
	wantText(t, r.log, "(not_mixed)")
	wantFiles(t, "out", "components.json", "job.json", "mean.csv", "mixing.csv", "mixing_lower.csv", "mixing_upper.csv", "model.npz",
		"noise_variance.csv", "sources.npy", "sources_lower.npy", "sources_upper.npy", "traces.csv")
}
