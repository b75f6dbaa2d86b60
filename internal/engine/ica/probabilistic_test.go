package ica_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/ica"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/score"
	"github.com/icad-project/icad/internal/engine/simulate"
)

func TestProbabilisticFindsTheNoiseOfASquareMixture(t *testing.T) {
	m := noisyLaplace(5, 40_000)
	s := sphere(t, m.X, 0)
	plain := score.Amari(s.fit(t, ica.Options{Algorithm: "fastica"}).Unmixing, m.Mixing)
	for _, inference := range []string{"mode", "saem"} {
		res := s.fit(t, ica.Options{Algorithm: "probabilistic", Inference: inference})
		if index := score.Amari(res.Unmixing, m.Mixing); math.Abs(3*res.NoiseScale-1) > 0.1 || index > 0.6*plain {
			t.Errorf("%s: noise variance %.3f, want 0.333; Amari index %.4f against FastICA's %.4f", inference, res.NoiseScale, index, plain)
		}
		for i, length := range linalg.UnitRows(linalg.Product(res.Unmixing, m.Mixing)) {
			if math.Abs(length-1) > 0.04 {
				t.Errorf("%s: the noise-free part of source %d has deviation %.3f", inference, i, length)
			}
		}
	}
}

func TestSAEMCorrectsAWrongEstimateOfTheNoiseButNotAGivenOne(t *testing.T) {
	s, opts := sphere(t, noisyLaplace(6, 10_000).X, 0.2), ica.Options{Algorithm: "probabilistic", Inference: "saem"}
	if scale := s.fit(t, opts).NoiseScale; scale != 1 {
		t.Errorf("given noise was scaled by %g", scale)
	}
	s.NoiseDimensions = 1
	if scale := s.fit(t, opts).NoiseScale; scale <= 1 {
		t.Errorf("too low an estimate was scaled by %g", scale)
	}
}

func TestProbabilisticSurvivesSpikesAndVerySparseSources(t *testing.T) {
	skipIfShort(t)
	for seed := range uint64(12) {
		r := simulate.Rand(seed)
		spiked, sparse := simulate.NewMixture(r, 2000, 7, simulate.Repeat(simulate.Laplace, 6)...), simulate.Sources(r, 4000, simulate.Sparse(0.01), simulate.Sparse(0.03), simulate.Uniform, simulate.StudentT(3))
		spiked.X.SetCol(6, make([]float64, 2000))
		spiked.X.Set(7, 6, 1)
		for _, m := range []simulate.Mixture{spiked, {X: simulate.AddNoise(r, simulate.Mix(sparse, simulate.Conditioned(r, 4, 3, 2, 1.5, 1)), 0.1), Sources: sparse}} {
			for _, inference := range []string{"mode", "saem"} {
				res := sphere(t, m.X, 0).fit(t, ica.Options{Algorithm: "probabilistic", Inference: inference})
				if got := score.Recovery(simulate.Mix(m.X, res.Unmixing), m.Sources); !(floats.Min(got) > 0.98) {
					t.Errorf("seed %d, %s: correlations %.3f", seed, inference, got)
				}
			}
		}
	}
}

func TestEstimatorsReduceTheErrorInTurn(t *testing.T) {
	r := simulate.Rand(7)
	sources, colour := simulate.Sources(r, 5003, simulate.Repeat(simulate.Sparse(0.1), 5)...), simulate.Conditioned(r, 5, 0.7, 0.4, 0.3, 0.2, 0.01)
	noise, linear := linalg.Product(colour, colour.T()), simulate.Mix(simulate.Noise(r, 5003, 5), colour)
	linear.Add(linear, sources)
	errorOf := func(estimate ica.Estimator, err error) float64 {
		if err != nil {
			t.Fatal(err)
		}
		block := mat.DenseCopyOf(linear)
		estimate(kernel.FromDense(block))
		block.Sub(block, sources)
		return mat.Norm(block, 2)
	}
	plain, least := errorOf(func(kernel.Mat[float64]) {}, nil), errorOf(ica.LMMSE(t.Context(), noise))
	if mode := errorOf(ica.MAP(t.Context(), noise, []float64{20, 20, 20, 20, 20})); least > 0.95*plain || mode > 0.85*least {
		t.Errorf("errors: linear %.1f, LMMSE %.1f, MAP %.1f", plain, least, mode)
	}
	if gaussian := errorOf(ica.MAP(t.Context(), noise, make([]float64, 5))); math.Abs(gaussian/least-1) > 1e-3 {
		t.Errorf("MAP for Gaussian sources has error %.3f, but LMMSE %.3f", gaussian, least)
	}
}
