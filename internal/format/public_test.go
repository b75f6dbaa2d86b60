package format

import (
	"encoding/json"
	"math"
	"path"
	"slices"
	"strings"
	"testing"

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
		if math.Abs(got-want) > 1e-7*math.Abs(size) || math.IsNaN(got) {
			t.Errorf("%s is %v, want %v", what, got, want)
		}
	}
	near("the rate", got.SampleRate, want.SampleRate, want.SampleRate)
	row, sum := make([]float64, want.Channels), 0.0
	for i := range got.Samples {
		must(t, got.Values.ReadRows(row, i))
		for j := 0; i == 0 && j < len(want.First); j++ {
			near("a first value", row[j], want.First[j], want.First[j])
		}
		if !math.IsNaN(row[0]) {
			sum += row[0]
		}
	}
	first := got.Channels[0]
	near("the first channel's mean", sum/float64(got.Samples-int(first.Missing)), want.Mean, max(first.Max, -first.Min))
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
	if got.Format == "csv" {
		wantEqual(t, "warnings", warningCodes(got), "")
	}
}
