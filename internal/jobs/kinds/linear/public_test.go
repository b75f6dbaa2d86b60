package linear_test

import (
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/icad-project/icad/internal/engine/simulate"
	"github.com/icad-project/icad/internal/icadtest"
	"github.com/icad-project/icad/internal/icadtest/realdata"
)

// beatsAMinute finds the period of a signal's energy, between 60 and 200 a minute, and how strong it is.
func beatsAMinute(y []float64, rate float64) (beats, strength float64) {
	floats.Mul(y, y)
	for lag := int(rate * 60 / 200); lag < int(rate*60/70); lag++ {
		if c := stat.Correlation(y[lag:], y[:len(y)-lag], nil); c > strength {
			beats, strength = 60*rate/float64(lag), c
		}
	}
	return beats, strength
}

func TestTheFoetalHeartbeatComesApart(t *testing.T) {
	s := start(t)
	reply := s.Do("POST", "/v1/separate?output=npy", realdata.Read(t, "ecg/foetal_ecg.dat"))
	sources, err := icadtest.ParseNPY(reply.Body)
	if err != nil {
		t.Fatal(err, string(reply.Body))
	}
	var foetal, maternal int
	for c := range sources.RawMatrix().Cols {
		if beats, strength := beatsAMinute(mat.Col(nil, c, sources), 250); strength > 0.2 && math.Abs(beats-134) < 4 {
			foetal++
		} else if strength > 0.2 && math.Abs(beats-81) < 4 {
			maternal++
		}
	}
	if foetal != 2 || maternal < 3 {
		t.Errorf("%d foetal and %d maternal components, want 2 and at least 3", foetal, maternal)
	}
}

func TestThreeVoicesComeApart(t *testing.T) {
	s := start(t)
	voices := mat.NewDense(44880, 3, nil)
	for j, name := range []string{"aew_a0001", "axb_a0004", "axb_a0006"} {
		voices.SetCol(j, mat.Col(nil, 0, s.Data(s.Upload(realdata.Read(t, "audio/cmu_arctic_us_"+name+".wav"), "").ID))[:44880])
	}
	job := s.Run("ica", s.UploadMatrix(simulate.Mix(voices, simulate.Noise(simulate.Rand(80), 3, 3)), "sample_rate=16000").ID, nil)
	saved := s.Data(s.Upload(s.Get("/v1/jobs/"+job.ID+"/matrices/sources?format=wav"), "").ID)
	wantRecovered(t, saved, voices, 0.99)
	if peak := max(mat.Max(saved), -mat.Min(saved)); peak > 1 || peak < 0.1 {
		t.Errorf("the saved voices peak at %g of full scale", peak)
	}
}

// inBand keeps the frequencies of y from low to high hertz.
func inBand(y []float64, rate, low, high float64) []float64 {
	fft := fourier.NewFFT(len(y))
	spectrum := fft.Coefficients(nil, y)
	for i := range spectrum {
		if f := fft.Freq(i) * rate; f < low || f > high || cmplx.IsNaN(spectrum[i]) {
			spectrum[i] = 0
		}
	}
	kept := fft.Sequence(nil, spectrum)
	floats.Scale(1/float64(len(y)), kept)
	return kept
}

func TestBlinksLeaveARealEEG(t *testing.T) {
	s := start(t)
	data := s.UploadFiles("", realdata.Path(t, "eeg/eeglab_data.set"), realdata.Path(t, "eeg/eeglab_data.fdt"))
	x := s.Data(data.ID)
	bare := s.Run("ica", s.Upload(icadtest.NPY32(x), "").ID, params{"algorithm": "picard"})
	if r := result(t, bare); !r.Converged || r.Components < 30 {
		t.Errorf("unfiltered: %d components, converged %v", r.Components, r.Converged)
	}
	wantClose(t, "cleaned with nothing excluded", s.Matrix(bare.ID, "cleaned", ""), x, 0)

	job := s.Run("ica", data.ID, params{"highpass_hz": 1})
	cleaned := s.Matrix(job.ID, "cleaned", "exclude=suggested")
	channel := func(x *mat.Dense, name string) []float64 {
		return mat.Col(nil, slices.Index(data.ChannelNames, name), x)[:30000]
	}
	before, after := channel(x, "FPz"), channel(cleaned, "FPz")
	height := func(y []float64, peak int) float64 {
		return math.Abs(y[peak] - stat.Quantile(0.5, stat.Empirical, slices.Sorted(slices.Values(y[peak-128:peak+128])), nil))
	}
	var was, is float64
	for i, fast := 128, inBand(before, 128, 1, 64); i < len(fast)-128; i++ {
		if fast[i] > 100 && fast[i] == slices.Max(fast[i-64:i+64]) {
			was, is = was+height(before, i), is+height(after, i)
		}
	}
	alpha := func(x *mat.Dense) (power float64) {
		for _, name := range []string{"O1", "Oz", "O2"} {
			power += stat.Variance(inBand(channel(x, name), 128, 8, 12), nil)
		}
		return power
	}
	suggested, shrunk, change := result(t, job).SuggestedExclude, 1-is/was, alpha(cleaned)/alpha(x)-1
	t.Logf("suggested %v; blinks shrank by %.1f%%, and alpha changed by %.1f%%", suggested, 100*shrunk, 100*change)
	if len(suggested) > 4 || !(shrunk >= 0.9) || math.Abs(change) > 0.1 {
		t.Errorf("want at most 4 suggested, 90%% and under 10%%")
	}
}

func TestMEGOfManyScalesRoundTrips(t *testing.T) {
	s := start(t)
	data := s.Upload(realdata.Read(t, "meg/kit_meg.mat"), "rows=channels&variable=data")
	job := s.Run("ica", data.ID, params{"max_iterations": 5})
	t.Logf("%d components: %s", result(t, job).Components, result(t, job).ComponentsReason)
	x := s.Data(data.ID)
	left := s.Matrix(job.ID, "cleaned", everyComponent(result(t, job).Components))
	var restored mat.Dense
	restored.Add(left, product(s.Matrix(job.ID, "sources", ""), s.Matrix(job.ID, "mixing", "").T()))
	wantClose(t, "the removed and the left", &restored, x, 1e-9)
	for j := range 157 {
		if share := stat.Variance(mat.Col(nil, j, left), nil) / stat.Variance(mat.Col(nil, j, x), nil); share > 1e-6 {
			t.Fatalf("the components miss %.2g of MEG channel %d", share, j)
		}
	}
}
