package format

import (
	"cmp"
	"encoding/json"
	"math"
	"path"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/icadtest/realdata"
)

// peerReading is what pandas, SciPy or MNE reads from a public file.
type peerReading struct {
	Samples, Channels int
	SampleRate        float64 `json:"sample_rate"`
	First             []float64
	Mean              float64   `json:"channel0_mean"`
	FirstNormalized   []float64 `json:"first_normalized"`
	MeanNormalized    float64   `json:"channel0_mean_normalized"`
	Names             []string  `json:"channel_names"`
	SamplesAre        string    `json:"samples_are"`
	Blocks            []int     `json:"block_samples"`
	Annotations       *int
	Epochs            int
	Rates             []float64 `json:"channel_rates"`
	Means             []float64 `json:"channel_means"`
	Missing, NNZ      int64
}

func TestEveryPublicFileReadsAsThePeersReadIt(t *testing.T) {
	var all map[string]peerReading
	must(t, json.Unmarshal(realdata.Read(t, "expected.json"), &all))
	for name, want := range all {
		t.Run(name, func(t *testing.T) {
			files := fromDisk(t, realdata.Path(t, name))
			if path.Ext(name) == ".fdt" { // Bare samples, which are read through their .set.
				refusal(t, "send the two together", Options{}, files...)
				return
			}
			var opts Options
			if want.SamplesAre != "" && !strings.HasPrefix(want.SamplesAre, "rows") {
				opts.Rows = "channels"
			}
			got := imported(t, opts, files...)
			if strings.Contains(name, "muse") { // icad keeps the marker channel.
				wantEqual(t, "marker", got.Channels[5].Type, dataset.Trigger)
				want.Channels++
			}
			if path.Ext(name) == ".mat" || strings.Contains(name, "fmri_timeseries") { // These do not hold their rate.
				want.SampleRate = got.SampleRate
			}
			if want.FirstNormalized != nil {
				want.First, want.Mean = want.FirstNormalized, want.MeanNormalized
			}
			compareWithPeer(t, got, want)
		})
	}
}

func compareWithPeer(t *testing.T, got *dataset.Table, want peerReading) {
	if got.Samples != want.Samples || len(got.Channels) != want.Channels {
		t.Fatalf("the shape is %d × %d, want %d × %d", got.Samples, len(got.Channels), want.Samples, want.Channels)
	}
	near := func(what string, got, want, size float64) {
		if math.Abs(got-want) > 1e-9*math.Abs(size) || math.IsNaN(got) {
			t.Errorf("%s is %v, want %v", what, got, want)
		}
	}
	near("the rate", got.SampleRate, want.SampleRate, want.SampleRate)
	row, sum := make([]float64, want.Channels), 0.0
	must(t, got.Values.ReadRows(row, 0))
	for j, v := range want.First {
		near("a first value", row[j], v, v)
	}
	column := make([]float64, got.Samples)
	must(t, dataset.Transpose(got.Values).ReadRows(column, 0))
	for _, v := range column {
		if !math.IsNaN(v) {
			sum += v
		}
	}
	first := got.Channels[0]
	near("the first channel's mean", sum/float64(got.Samples-int(first.Missing)), want.Mean, 100*max(first.Max, -first.Min)) // Peers sum float32 as float32.
	for j, name := range want.Names {
		if slices.Index(want.Names, name) == j {
			wantEqual(t, "name", got.Channels[j].Name, name)
		}
	}
	wantEqual(t, "missing cells", got.Missing, want.Missing)
	if want.NNZ > 0 {
		wantEqual(t, "stored cells", got.Values.(engine.SparseMatrix).NonZeros(), want.NNZ)
	}
	if want.Blocks != nil {
		wantEqual(t, "blocks", []int{len(got.Segments) + 1, got.Segments[0].Sample}, []int{len(want.Blocks), want.Blocks[0]})
	}
	if want.Annotations != nil {
		wantEqual(t, "annotations", len(got.Annotations), *want.Annotations)
	}
	if want.Epochs > 0 {
		wantEqual(t, "epochs", len(got.Segments)+1, want.Epochs)
	}
	for j, rate := range want.Rates {
		wantEqual(t, "channel's rate", cmp.Or(got.Channels[j].Rate, got.SampleRate), rate)
		wantNear(t, "mean at the channel's rate", stat.Mean(atRate(columnOf(t, got, j), got.SampleRate, rate), nil), want.Means[j], 1e-8)
	}
	if got.Format == "csv" {
		wantEqual(t, "warnings", warningCodes(got), "")
	}
}

func public(t testing.TB, name string) *dataset.Table {
	t.Helper()
	return read(t, fromDisk(t, realdata.Path(t, name))...)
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
		refused(t, reason, named(path.Base(name), realdata.Read(t, name)))
	}
}

func TestMutationCatalogueHasItsNames(t *testing.T) {
	got := public(t, "nmf/breast21_SBS96.mat")
	wantEqual(t, "distinct types", len(slices.Compact(slices.Sorted(slices.Values(got.RowNames)))), 96)
	wantEqual(t, "types", []string{got.RowNames[0], got.RowNames[5]}, []string{"A[C>A]A", "A[C>G]C"})
	wantEqual(t, "samples", got.ChannelNames()[:2], []string{"PD3851a", "PD3890a"})
}

func TestEEGLABTutorialHasTypesAndPlaces(t *testing.T) {
	got := public(t, "eeg/eeglab_data.set")
	for j, c := range got.Channels {
		wantEqual(t, c.Name+" is an eye channel", c.Type == dataset.EOG, j == 1 || j == 5)
	}
	fpz, t7 := got.Channels[0].Position, got.Channels[10].Position
	if fpz[1] < 0.99 || t7[0] > -0.99 {
		t.Errorf("FPz is at %v and T7 at %v, want the front and the left", *fpz, *t7)
	}
	wantEqual(t, "first event's own fields", got.Annotations[0].Fields, `{"position":2}`)
}

func TestPublicRecordingsSurviveTheirOwnFormat(t *testing.T) {
	for _, name := range []string{
		"eeg/eeglab_data.set", "eeg/eeglab_data_epochs_ica.set", "eeg/biosemi_73ch.bdf", "eeg/brainvision_int16/test.vhdr",
		"formats/edf/mne_test.edf", "formats/edf/uneven_samp.edf", "formats/edf/short_psg.edf", "formats/edf/test_generator.bdf",
	} {
		t.Run(name, func(t *testing.T) {
			want, extension := public(t, name), path.Ext(name)[1:]
			got := read(t, write(t, extension, want)...)
			wantValues(t, valuesOf(t, got), valuesOf(t, want), relative(precision[extension]))
			wantTiming(t, got, want, 1e-6)
			wantEqual(t, "start", got.Start, want.Start)
			wantEqual(t, "epochs' start", got.EpochStart, want.EpochStart)
			for j, c := range want.Channels {
				g := got.Channels[j]
				wantEqual(t, "channel", []any{g.Name, g.Type, g.Unit, g.Rate, g.Position}, []any{c.Name, c.Type, c.Unit, c.Rate, c.Position})
			}
		})
	}
}

func TestMEGKeepsItsSmallChannelsInEveryFormat(t *testing.T) {
	want := imported(t, Options{Rows: "channels", SampleRate: 1000}, fromDisk(t, realdata.Path(t, "meg/kit_meg.mat"))...)
	x := mat.DenseCopyOf(valuesOf(t, want))
	for name, share := range precision {
		wantValues(t, valuesOf(t, read(t, write(t, name, want)...)), x, relative(share))
	}
}
