package web_test

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/simulate"
	"github.com/icad-project/icad/internal/format"
	"github.com/icad-project/icad/internal/server/web/scalp"
)

const (
	eegRate  = 128
	eegSites = "Fp1 Fp2 AF3 AF4 F7 F3 Fz F4 F8 FC5 FC1 FC2 FC6 T7 C3 Cz C4 T8 CP5 CP1 CP2 CP6 P7 P3 Pz P4 P8 PO3 PO4 O1 Oz O2"
)

// eeg is a simulated recording: blinks, saccades, a muscle over the left ear, and brain rhythms.
type eeg struct {
	dataset.Table
	values        *mat.Dense
	blink, muscle []float64
}

func simulateEEG(seconds int) *eeg {
	r, samples := simulate.Rand(1), seconds*eegRate
	e := &eeg{Table: dataset.Table{Meta: dataset.Meta{Samples: samples, SampleRate: eegRate, NamedChannels: true}}}
	for site := range strings.FieldsSeq(eegSites) {
		e.Channels = append(e.Channels, dataset.Channel{Name: site, Type: dataset.EEG, Unit: "µV"})
	}
	electrodes := scalp.Place(e.Channels, func(int) bool { return true }).Electrodes
	e.Channels = append(e.Channels, dataset.Channel{Name: "EOG", Type: dataset.EOG, Unit: "µV"})
	x := simulate.AddNoise(r, mat.NewDense(samples, len(e.Channels), nil), 0.5)

	// add spreads a source about each site; a site with a minus sign is the other pole.
	add := func(source []float64, reach, eog float64, sites ...string) {
		pattern := make([]float64, len(e.Channels))
		for _, site := range sites {
			name, negative := strings.CutPrefix(site, "-")
			centre := electrodes[slices.IndexFunc(electrodes, func(e scalp.Electrode) bool { return e.Name == name })]
			for i, at := range electrodes {
				gain := math.Pow(math.Hypot(1, math.Hypot(at.X-centre.X, at.Y-centre.Y)/reach), -3)
				if negative {
					gain = -gain
				}
				pattern[i] += gain
			}
		}
		pattern[len(pattern)-1] = eog
		x.RankOne(x, 1, mat.NewVecDense(samples, source), mat.NewVecDense(len(pattern), pattern))
	}
	ring := func(hertz, damping float64) []float64 {
		wave := make([]float64, samples)
		for i := 2; i < samples; i++ {
			wave[i] = 2*damping*math.Cos(2*math.Pi*hertz/eegRate)*wave[i-1] - damping*damping*wave[i-2] + r.NormFloat64()
		}
		return wave
	}
	// rhythm is noise rung at a frequency, which waxes and wanes.
	rhythm := func(hertz, damping, size float64) []float64 {
		wave, swell := ring(hertz, damping), ring(0, 0.96)
		waveSize, swellSize := stat.StdDev(wave, nil), stat.StdDev(swell, nil)
		for i := range wave {
			wave[i] *= size / waveSize * math.Abs(swell[i]) / swellSize
		}
		return wave
	}

	e.blink = make([]float64, samples)
	for at := eegRate; at < samples-eegRate; at += eegRate * (3 + r.IntN(5)) * 2 / 3 {
		size := 80 + 40*r.Float64()
		for i := range eegRate / 2 {
			e.blink[at+i] = size * math.Pow(float64(i)/12, 4) * math.Exp(4-float64(i)/3)
		}
	}
	gaze := make([]float64, samples)
	for i, target := 1, 0.0; i < samples; i++ {
		if r.IntN(2*eegRate) == 0 {
			target = 50 * (r.Float64() - 0.5)
		}
		gaze[i] = gaze[i-1] + 0.25*(target-gaze[i-1])
	}
	e.muscle = rhythm(42, 0.6, 12)
	add(e.blink, 0.5, -1.2, "Fp1", "Fp2")
	add(gaze, 0.5, 0, "F7", "-F8")
	add(e.muscle, 0.25, 0, "T7")
	add(rhythm(10, 0.97, 9), 0.5, 0, "O1", "O2")
	for _, site := range []string{"Pz", "PO3", "PO4", "C3", "C4", "P7", "P8"} {
		add(rhythm(9+3*r.Float64(), 0.96, 5+4*r.Float64()), 0.45, 0, site)
	}
	for _, sites := range []string{"Fz", "Cz", "T8", "F3 -CP5", "F4 -CP6", "FC1 -P3", "FC2 -P4", "CP1 -CP2", "AF3", "FC6", "FC5", "Oz -Pz"} {
		add(rhythm(3+18*r.Float64(), 0.85, 3+4*r.Float64()), 0.4, 0, strings.Fields(sites)...)
	}
	e.values, e.Values = x, engine.InMemory(x)
	return e
}

// encode returns a table as a file in the named format.
func encode(t *testing.T, table *dataset.Table, formatName string) []byte {
	t.Helper()
	f, _ := format.Lookup(formatName)
	var file bytes.Buffer
	if err := f.Write(t.Context(), &file, "data", table); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func writeFile(t *testing.T, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// closest returns the column of m that correlates most with a signal, and the size of that correlation.
func closest(m *mat.Dense, signal []float64) (column int, correlation float64) {
	for j := range m.RawMatrix().Cols {
		if c := math.Abs(stat.Correlation(mat.Col(nil, j, m), signal, nil)); c > correlation {
			column, correlation = j, c
		}
	}
	return column, correlation
}
