package linear_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine/score"
	"github.com/icad-project/icad/internal/engine/simulate"
)

func TestSkippedRowsKeepTheirPlaces(t *testing.T) {
	s, truth := start(t), base()
	x := mapped(truth.X, func(i, j int, v float64) float64 {
		if (i >= 500 && i < 600) || (i == 300 && j == 2) {
			return math.NaN()
		}
		return v
	})
	data := s.UploadMatrix(x, "sample_rate=100")
	for _, highpass := range []any{nil, 1} {
		job := s.Run("ica", data.ID, params{"missing": "skip", "highpass_hz": highpass})
		wantWarning(t, job, "missing_skipped", "101 of")
		for _, query := range []string{"", "prepared=true"} {
			sources := s.Matrix(job.ID, "sources", query)
			wantRecovered(t, rowsOf(sources, 600, 2000), rowsOf(truth.Sources, 600, 2000), 0.97)
			for i := range 2000 {
				if math.IsNaN(sources.At(i, 0)) != slices.ContainsFunc(x.RawRowView(i), math.IsNaN) {
					t.Fatalf("row %d of the sources is %v", i, sources.RawRowView(i))
				}
			}
		}
		isMissing := func(_, _ int, v float64) float64 { return 0 * v }
		wantClose(t, "the missing cells of cleaned", mapped(s.Matrix(job.ID, "cleaned", "exclude=0"), isMissing), mapped(x, isMissing), 0)
	}
	s.Run("ica", data.ID, params{"exclude_samples": [][]int{{300, 600}}})
}

func TestFiltersAndRejectionServeTheFitAlone(t *testing.T) {
	s, truth := start(t), base()
	drift := mapped(truth.X, func(i, j int, _ float64) float64 { return 40 * math.Sin(float64(i*(j+2))/1500+float64(j)) })
	x := mapped(truth.X, func(i, j int, v float64) float64 {
		if i >= 1020 && i < 1060 {
			v += 1e4 * math.Sin(float64(i*(j+1)))
		}
		return v + drift.At(i, j)
	})
	data := s.UploadMatrix(x, "sample_rate=100")
	job := s.Run("ica", data.ID, params{"highpass_hz": 1, "reject_amplitude": 100})
	if got := score.Amari(s.Matrix(job.ID, "unmixing", ""), truth.Mixing); got > 0.04 || result(t, job).RejectedSamples > 300 {
		t.Errorf("Amari index %.3f, with %d samples rejected", got, result(t, job).RejectedSamples)
	}
	wantRoundTrip(t, s, job.ID, x, 1e-9)
	wantRecovered(t, rowsOf(s.Matrix(job.ID, "sources", "prepared=true"), 0, 900), rowsOf(truth.Sources, 0, 900), 0.95)
	if got := score.Amari(s.Matrix(s.Run("ica", data.ID, nil).ID, "unmixing", ""), truth.Mixing); got < 0.1 {
		t.Errorf("with no preparation the Amari index is %.3f, so this test shows nothing", got)
	}
	wantText(t, s.RunFailed("ica", data.ID, params{"reject_amplitude": 1e-4}).Message, "every second")
}

func TestPreparedSourcesHaveUnitVariance(t *testing.T) {
	s := start(t)
	x := mapped(laplace(30, 6000, 4, 4).X, func(_, j int, v float64) float64 { return v + float64(50*j) })
	job := s.Run("whiten", s.UploadMatrix(x, "sample_rate=200").ID, params{"highpass_hz": 2, "lowpass_hz": 40, "decimate": 3, "exclude_samples": [][]int{{3000, 6000}}})
	whitened := s.Matrix(job.ID, "whitened", "prepared=true")
	fitted := mapped(mat.NewDense(1000, 4, nil), func(i, j int, _ float64) float64 { return whitened.At(3*i, j) })
	wantClose(t, "the fitted covariance", covariance(fitted), identity(4), 1e-9)
	mean := mapped(mat.NewDense(1, 4, nil), func(_, j int, _ float64) float64 { return stat.Mean(mat.Col(nil, j, x)[:3000], nil) })
	wantClose(t, "mean", s.Matrix(job.ID, "mean", ""), mean, 1e-10)
}

func TestTemporalWhiteningFindsTheInnovations(t *testing.T) {
	s, truth := start(t), laplace(31, 5000, 4, 4)
	data := s.UploadMatrix(simulate.Autoregress(truth.X, 0.98), "")
	amari := func(p params) float64 {
		return score.Amari(s.Matrix(s.Run("ica", data.ID, p).ID, "unmixing", ""), truth.Mixing)
	}
	if plain, whitened := amari(nil), amari(params{"temporal_whitening": 2}); whitened > 0.02 || plain < 0.1 {
		t.Errorf("Amari index %.3f with temporal whitening and %.3f without", whitened, plain)
	}
}

func TestBadSpansBoundariesAndTriggersAreRespected(t *testing.T) {
	s, truth := start(t), base()
	x := beside(mapped(truth.X, func(i, j int, v float64) float64 {
		if i >= 300 && i < 400 {
			v += 300 * math.Sin(float64(i*(j+1)))
		}
		return v + float64(i/1000*(j*j-9)*50) // The offsets jump after the gap.
	}), column(2000, func(i int) float64 { return float64(i / 100 % 2) }))
	meta := dataset.Meta{
		SampleRate: 100, Segments: []dataset.Segment{{Sample: 1000, Gap: 5}},
		Annotations: []dataset.Annotation{{Onset: 3, Duration: 1, Text: "BAD_movement", Bad: true}},
	}
	for _, name := range letters(6) {
		meta.Channels = append(meta.Channels, dataset.Channel{Name: name, Unit: "uV"})
	}
	meta.Channels = append(meta.Channels, dataset.Channel{Name: "Status", Type: dataset.Trigger})
	data := s.Upload(file(t, "bdf", x, meta), "")
	job := s.Run("ica", data.ID, params{"highpass_hz": 1})
	r := result(t, job)
	if got := score.Amari(columns(s.Matrix(job.ID, "unmixing", ""), 0, 1, 2, 3, 4, 5), truth.Mixing); got > 0.04 || r.FittedSamples != 1900 || r.FittedChannels != 6 {
		t.Errorf("Amari index %.3f from %d samples of %d channels", got, r.FittedSamples, r.FittedChannels)
	}
	cleaned := s.Upload(s.Get("/v1/jobs/"+job.ID+"/matrices/cleaned?exclude=0&format=bdf"), "")
	if !slices.Equal(cleaned.ChannelNames, data.ChannelNames) || !slices.Equal(cleaned.Units, data.Units) || cleaned.SampleRate != 100 {
		t.Errorf("cleaned is %+v, and the input %+v", cleaned, data)
	}
	wantClose(t, "the trigger", columns(s.Data(cleaned.ID), 6), columns(x, 6), 0)
	wantClose(t, "cleaned as BDF", s.Data(cleaned.ID), s.Matrix(job.ID, "cleaned", "exclude=0"), 1e-6)
}

func TestABlinkAndASaccadeAreSuggested(t *testing.T) {
	s, r := start(t), simulate.Rand(32)
	const samples, rate = 12000, 100
	blink := column(samples, func(i int) float64 { return 5 * math.Exp(-math.Pow(float64(i%370-50)/10, 2)) })
	saccade := column(samples, func(i int) float64 { return float64(i / 130 % 2 * 2) })
	eyes := beside(blink, saccade)
	scalp := simulate.Mix(beside(eyes, simulate.Sources(r, samples, simulate.Repeat(simulate.Laplace, 6)...)), simulate.Noise(r, 8, 8))
	x := beside(scalp, simulate.AddNoise(r, mat.DenseCopyOf(eyes), 0.1))
	data := s.Upload(csv(x, -1, append(letters(8), "VEOG", "HEOG")...), "sample_rate=100")
	for _, p := range []params{{}, {"exclude_channels": []any{"VEOG", "HEOG"}}, {"reference_channels": []any{8, 9}, "highpass_hz": 0.2}} {
		job := s.Run("ica", data.ID, p)
		suggested, sources := result(t, job).SuggestedExclude, s.Matrix(job.ID, "sources", "")
		if len(suggested) != 2 {
			t.Fatalf("%v: suggested %v of %+v", p, suggested, s.Components(job.ID))
		}
		wantRecovered(t, columns(sources, suggested...), eyes, 0.98)
		left := s.Matrix(job.ID, "cleaned", "exclude=suggested")
		if got := score.Recovery(columns(left, 0, 1, 2, 3, 4, 5, 6, 7), eyes); slices.Max(got) > 0.05 {
			t.Errorf("%v: cleaned still correlates %.2f with the eyes", p, got)
		}
	}
}
