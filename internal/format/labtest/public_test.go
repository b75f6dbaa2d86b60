package labtest

import (
	"encoding/json"
	"math"
	"path"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/format"
	"github.com/icad-project/icad/internal/icadtest/realdata"
)

func public(t testing.TB, name string) *dataset.Table {
	t.Helper()
	return read(t, onDisk(t, realdata.Path(t, name))...)
}

// expected is what MNE, scipy or nibabel reads from a public file.
type expected struct {
	Samples, Channels int
	SampleRate        float64 `json:"sample_rate"`
	First             []float64
	Mean              float64  `json:"channel0_mean"`
	Names             []string `json:"channel_names"`
	Annotations       *int
	Epochs            int
	SamplesAre        string    `json:"samples_are"`
	Rates             []float64 `json:"channel_rates"`
	Means             []float64 `json:"channel_means"`
}

func TestPublicFilesReadAsThePeersReadThem(t *testing.T) {
	var all map[string]expected
	check(t, json.Unmarshal(realdata.Read(t, "expected.json"), &all))
	for name, want := range all {
		extension := path.Ext(strings.TrimSuffix(name, ".gz"))
		if !slices.Contains([]string{".edf", ".bdf", ".vhdr", ".set", ".mat", ".nii"}, extension) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			var opts format.Options
			if want.SamplesAre != "" && want.SamplesAre != "rows" {
				opts.Rows = "channels"
			}
			got := readWith(t, opts, onDisk(t, realdata.Path(t, name))...)
			if got.Samples != want.Samples || len(got.Channels) != want.Channels {
				t.Fatalf("shape = %d × %d, want %d × %d", got.Samples, len(got.Channels), want.Samples, want.Channels)
			}
			if extension != ".mat" { // Those rates are not in the files.
				near(t, "rate", got.SampleRate, want.SampleRate, 1e-12)
			}
			row, mean := make([]float64, want.Channels), 0.0
			for i := range got.Samples {
				check(t, got.Values.ReadRows(row, i))
				for j := 0; i == 0 && j < len(want.First); j++ {
					near(t, "first value", row[j], want.First[j], 1e-9*math.Abs(want.First[j]))
				}
				mean += row[0] / float64(got.Samples)
			}
			near(t, "mean", mean, want.Mean, 1e-6*max(math.Abs(want.Mean), math.Abs(want.First[0])))
			for j, name := range want.Names {
				if got.Channels[j].Name != name && slices.Index(want.Names, name) == j {
					t.Errorf("channel %d is %q, want %q", j, got.Channels[j].Name, name)
				}
			}
			if want.Annotations != nil {
				equal(t, "annotations", len(got.Annotations), *want.Annotations)
			}
			equal(t, "segments", len(got.Segments), max(0, want.Epochs-1))
			for j, rate := range want.Rates {
				if rate != want.SampleRate {
					equal(t, "channel's rate", got.Channels[j].Rate, rate)
				}
				near(t, "mean at the channel's rate", stat.Mean(atRate(column(t, got, j), got.SampleRate, rate), nil), want.Means[j], 1e-8)
			}
		})
	}
}

// atRate picks a slow channel's own samples from their repeats.
func atRate(held []float64, rate, own float64) (picked []float64) {
	for i := range int(math.Round(float64(len(held)) * own / rate)) {
		picked = append(picked, held[int(math.Ceil(float64(i)*rate/own-1e-6))])
	}
	return picked
}

func TestPublicFilesThatHoldNoMatrix(t *testing.T) {
	for name, reason := range map[string]string{
		"formats/edf/annotations_only.edf":        "annotations and no signals",
		"formats/mat/test3dmatrix_7.4_GLNX86.mat": "3 dimensions",
		"formats/mat/testcomplex_7.4_GLNX86.mat":  "complex",
		"formats/mat/teststruct_7.4_GLNX86.mat":   "struct",
		"formats/mat/testhdf5_7.4_GLNX86.mat":     "7.3",
		"eeg/eeglab_data.set":                     "eeglab_data.fdt",
		"eeg/brainvision_int16/test.vhdr":         "test.eeg",
	} {
		refused(t, reason, file(path.Base(name), realdata.Read(t, name)))
	}
}

func TestMutationCatalogueHasItsNames(t *testing.T) {
	got := public(t, "nmf/breast21_SBS96.mat")
	equal(t, "distinct types", len(slices.Compact(slices.Sorted(slices.Values(got.RowNames)))), 96)
	equal(t, "types", []string{got.RowNames[0], got.RowNames[5]}, []string{"A[C>A]A", "A[C>G]C"})
	equal(t, "samples", got.ChannelNames()[:2], []string{"PD3851a", "PD3890a"})
}

func TestEEGLABTutorialHasTypesAndPlaces(t *testing.T) {
	got := public(t, "eeg/eeglab_data.set")
	for j, c := range got.Channels {
		equal(t, c.Name+" is an eye channel", c.Type == dataset.EOG, j == 1 || j == 5)
	}
	fpz, t7 := got.Channels[0].Position, got.Channels[10].Position
	if fpz[1] < 0.99 || t7[0] > -0.99 {
		t.Errorf("FPz is at %v and T7 at %v, want the front and the left", *fpz, *t7)
	}
	equal(t, "first event's own fields", got.Annotations[0].Fields, `{"position":2}`)
}

func TestPublicRecordingsSurviveTheirOwnFormat(t *testing.T) {
	for _, name := range []string{
		"eeg/eeglab_data.set", "eeg/eeglab_data_epochs_ica.set", "eeg/biosemi_73ch.bdf", "eeg/brainvision_int16/test.vhdr",
		"formats/edf/mne_test.edf", "formats/edf/uneven_samp.edf", "formats/edf/short_psg.edf", "formats/edf/test_generator.bdf",
	} {
		t.Run(name, func(t *testing.T) {
			want, extension := public(t, name), path.Ext(name)[1:]
			got := read(t, write(t, extension, want)...)
			sameValues(t, values(t, got), values(t, want), relative(precision[extension]))
			sameTiming(t, got, want, 1e-6)
			equal(t, "start", got.Start, want.Start)
			equal(t, "epochs' start", got.EpochStart, want.EpochStart)
			for j, c := range want.Channels {
				g := got.Channels[j]
				equal(t, "channel", []any{g.Name, g.Type, g.Unit, g.Rate, g.Position}, []any{c.Name, c.Type, c.Unit, c.Rate, c.Position})
			}
		})
	}
}

func TestMEGKeepsItsSmallChannelsInEveryFormat(t *testing.T) {
	want := readWith(t, format.Options{Rows: "channels", SampleRate: 1000}, onDisk(t, realdata.Path(t, "meg/kit_meg.mat"))...)
	x := mat.DenseCopyOf(values(t, want))
	for name, share := range precision {
		sameValues(t, values(t, read(t, write(t, name, want)...)), x, relative(share))
	}
}

func sameTiming(t testing.TB, got, want *dataset.Table, seconds float64) {
	t.Helper()
	equal(t, "rate", got.SampleRate, want.SampleRate)
	equal(t, "segments", got.Segments, want.Segments)
	if len(got.Annotations) != len(want.Annotations) {
		t.Fatalf("annotations = %v, want %v", got.Annotations, want.Annotations)
	}
	for i, w := range want.Annotations {
		g := got.Annotations[i]
		near(t, "onset of "+w.Text, g.Onset, w.Onset, seconds)
		near(t, "duration of "+w.Text, g.Duration, w.Duration, seconds)
		equal(t, "annotation", []any{g.Text, g.Bad, g.Fields}, []any{w.Text, w.Bad, w.Fields})
	}
}
