package assess_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/icad-project/icad/internal/engine/score"
	"github.com/icad-project/icad/internal/engine/simulate"
	"github.com/icad-project/icad/internal/icadtest"
	"github.com/icad-project/icad/internal/icadtest/realdata"
	"github.com/icad-project/icad/internal/jobs/kinds/linear"
)

// The figures in this file are from Miettinen, Nordhausen and Taskinen (2017).

func TestPublishedCocktailPartyDistances(t *testing.T) {
	s := start(t)
	id := s.Upload(realdata.Read(t, "reference/cocktail_mixed.npy"), "").ID
	mixing := s.Data(s.Upload(realdata.Read(t, "reference/cocktail_mixing.npy"), "").ID)
	for want, p := range map[float64]params{
		0.07505: {"algorithm": "jade"},
		0.06072: {"algorithm": "sobi", "lags": []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}},
		0.03372: {"algorithm": "sobi", "lags": []int{1, 2, 5, 10, 20}},
		0.433:   {"algorithm": "amuse"},
	} {
		job := s.Run("ica", id, p)
		got := score.MinimumDistance(s.Matrix(job.ID, "unmixing", ""), mixing)
		if math.Abs(got/want-1) > 0.002 {
			t.Errorf("%v: minimum distance %.5f, want %g", p, got, want)
		}
	}
}

func TestPublishedFoetalFilter(t *testing.T) {
	s := start(t)
	id := s.Upload(realdata.Read(t, "ecg/foetal_ecg.dat"), "").ID
	x, unmixing := s.Data(id), s.Matrix(s.Run("ica", id, params{"algorithm": "jade"}).ID, "unmixing", "")
	want, nearest := []float64{0.58797, 0.74456, -1.91649, -0.01494, 3.35667, -0.26278, 0.78501, 0.18756}, math.Inf(1)
	for _, sign := range []float64{1, -1} {
		rows := changed(unmixing, func(_, j int, v float64) float64 { return sign * v * stat.StdDev(mat.Col(nil, j, x), nil) })
		for i := range rows.RawMatrix().Rows {
			nearest = min(nearest, floats.Distance(rows.RawRowView(i), want, math.Inf(1)))
		}
	}
	if nearest > 1e-3 {
		t.Errorf("the nearest row is off by %g", nearest)
	}
}

func TestSAEMRecoversTheNoiseVariance(t *testing.T) {
	s, r := start(t), simulate.Rand(1)
	for _, channels := range []int{4, 5, 12} {
		sources, mixing := simulate.Sources(r, 20_000, laplace(4)...), simulate.Conditioned(r, channels, 3, 2, 1.5, 1)
		id := s.UploadMatrix(simulate.AddNoise(r, simulate.Mix(sources, mixing), math.Sqrt(1.0/3)), "").ID
		job := s.Run("ica", id, params{"algorithm": "probabilistic", "inference": "saem", "components": 4})
		got, index := icadtest.Result[linear.Result](t, job), score.Amari(s.Matrix(job.ID, "unmixing", ""), mixing)
		if math.Abs(3*got.NoiseVariance-1) > 0.1 || index > 0.02 || !got.Converged || warned(job, "noise_from_shapes") != (channels == 4) {
			t.Errorf("%d channels: noise variance %.3f, Amari index %.4f, warnings %v", channels, got.NoiseVariance, index, job.Warnings)
		}
	}
}

func TestLagsSeparateGaussianSourcesUnlessTheirSpectraAgree(t *testing.T) {
	s, r := start(t), simulate.Rand(2)
	for _, last := range []float64{-0.5, 0.9} {
		sources := simulate.Autoregress(simulate.Noise(r, 10_000, 4), 0.9, 0.6, 0.2, last)
		id := s.UploadMatrix(simulate.Mix(sources, simulate.Orthonormal(r, 4, 4)), "").ID
		for _, algorithm := range []string{"sobi", "amuse"} {
			job := s.Run("ica", id, params{"algorithm": algorithm})
			recovered := score.Recovery(s.Matrix(job.ID, "sources", ""), sources)
			if twins := last == 0.9; warned(job, "similar_spectra") != twins || (!twins && floats.Min(recovered) < 0.99) {
				t.Errorf("%s, last coefficient %g: correlations %.3f, warnings %v", algorithm, last, recovered, job.Warnings)
			}
		}
	}
}
