package linear_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/simulate"
	"github.com/icad-project/icad/internal/icadtest"
)

func TestEveryMethodWhitensEveryShape(t *testing.T) {
	s, r := start(t), simulate.Rand(20)
	illConditioned := simulate.Mix(base().Sources, simulate.Conditioned(r, 8, 1, 0.1, 1e-3, 1e-5, 1e-7, 1e-8))
	for name, c := range map[string]struct {
		x          *mat.Dense
		components any
		k, rank    int
	}{
		"square":          {base().X, "auto", 6, 6},
		"tiny":            {times(base().X, 1e-100), "auto", 6, 6},
		"reduced":         {base().X, 3, 3, 6},
		"rank-deficient":  {laplace(21, 500, 19, 7).X, "rank", 7, 7},
		"ill-conditioned": {illConditioned, "rank", 6, 6},
		"wide":            {simulate.Noise(r, 40, 1300), "rank", 39, 39},
		"wide, low rank":  {laplace(22, 60, 300, 4).X, "auto", 4, 4},
		"wide over noise": {simulate.AddNoise(r, laplace(23, 80, 300, 4).X, 0.2), "auto", 4, 79},
	} {
		data := s.UploadMatrix(c.x, "rows=samples")
		for _, method := range []string{"pca", "zca", "cholesky"} {
			t.Run(name+" "+method, func(t *testing.T) {
				s := s.For(t)
				job := s.Run("whiten", data.ID, params{"method": method, "components": c.components})
				if wantComponents(t, job, c.k); result(t, job).Rank != c.rank {
					t.Errorf("rank %d, want %d", result(t, job).Rank, c.rank)
				}
				whitened, dewhitening, mean := s.Matrix(job.ID, "whitened", ""), s.Matrix(job.ID, "dewhitening", ""), s.Matrix(job.ID, "mean", "")
				wantClose(t, "the whitened covariance", covariance(whitened), identity(c.k), 1e-7)
				wantClose(t, "whitening times dewhitening", product(s.Matrix(job.ID, "whitening", ""), dewhitening), identity(c.k), 1e-7)
				if c.k == c.rank {
					restored := mapped(product(whitened, dewhitening.T()), func(_, j int, v float64) float64 { return v + mean.At(0, j) })
					wantClose(t, "the restored data", restored, c.x, 1e-7)
				}
			})
		}
	}
}

func TestUnscaledChannelsOfAnySizeAreWhitened(t *testing.T) {
	s := start(t)
	data := s.UploadMatrix(mapped(base().X, func(_, j int, v float64) float64 { return v * math.Pow10(-6*j) }), "")
	for _, method := range []string{"pca", "zca", "cholesky"} {
		job := s.Run("whiten", data.ID, params{"method": method, "scale": "none"})
		wantClose(t, method, covariance(s.Matrix(job.ID, "whitened", "")), identity(6), 1e-9)
	}
}

func TestTheMethodsAreTheTextbookOnes(t *testing.T) {
	s, x := start(t), base().X
	data, c := s.UploadMatrix(x, ""), mat.NewSymDense(6, covariance(x).RawMatrix().Data)
	matrix := func(method, name string) *mat.Dense {
		return s.Matrix(s.Run("whiten", data.ID, params{"method": method}).ID, name, "")
	}
	var root mat.SymDense
	var factor mat.Cholesky
	var lower mat.TriDense
	var eigen mat.EigenSym
	if root.PowPSD(c, -0.5) != nil || !factor.Factorize(c) || !eigen.Factorize(c, false) {
		t.Fatal("the reference failed")
	}
	factor.LTo(&lower)
	wantClose(t, "ZCA", matrix("zca", "whitening"), &root, 1e-9)
	wantClose(t, "Cholesky", matrix("cholesky", "dewhitening"), &lower, 1e-9)
	values := eigen.Values(nil)
	slices.Reverse(values)
	pca := matrix("pca", "dewhitening")
	wantClose(t, "PCA", product(pca.T(), pca), mat.NewDiagDense(6, values), 1e-9)
	job := s.Run("whiten", data.ID, params{"components": 0.9})
	r := result(t, job)
	if k := r.Components; !floats.EqualApprox(r.Eigenvalues, values, 1e-10) || floats.Sum(values[:k]) < 0.9*floats.Sum(values) || floats.Sum(values[:k-1]) >= 0.9*floats.Sum(values) {
		t.Errorf("%d components of %v, want 90%% of %v", k, r.Eigenvalues, values)
	}
}

func TestBiasCorrectionWhitensTheNoiseFreePart(t *testing.T) {
	s, r := start(t), simulate.Rand(24)
	truth := laplace(25, 50000, 10, 3)
	colour := times(simulate.Noise(r, 10, 10), 0.2)
	var coloured mat.Dense
	coloured.Add(truth.X, simulate.Mix(simulate.Noise(r, 50000, 10), colour))
	known := make([][]float64, 10)
	for j := range known {
		known[j] = product(colour, colour.T()).RawRowView(j)
	}
	white := s.UploadMatrix(simulate.AddNoise(r, mat.DenseCopyOf(truth.X), 1), "sample_rate=100").ID
	for i, c := range []struct {
		id     string
		params params
	}{
		{white, params{}}, {white, params{"noise_variance": 1}}, {s.UploadMatrix(&coloured, "").ID, params{"noise_covariance": known}},
		{white, params{"components": "mdl"}}, {white, params{"components": "laplace"}},
	} {
		c.params["method"] = "bias_corrected"
		job := s.Run("whiten", c.id, c.params)
		wantComponents(t, job, 3)
		wantClose(t, fmt.Sprint("case ", i), covariance(product(truth.X, s.Matrix(job.ID, "whitening", "").T())), identity(3), 0.02)
		if v := result(t, job).NoiseVariance; math.Abs(v-1) > 0.02 {
			t.Errorf("case %d: noise variance %g, want 1", i, v)
		}
	}
	wantText(t, s.SubmitRefused("whiten", white, params{"method": "bias_corrected", "components": 10}).Detail, "noise_variance")
	wantText(t, s.RunFailed("whiten", white, params{"method": "bias_corrected", "components": 5, "noise_variance": 1.2}).Message, "only 3 directions")
	noiseFree := s.Run("whiten", s.UploadMatrix(base().X, "").ID, params{"method": "bias_corrected"})
	if icadtest.Warning(noiseFree.Warnings, "no_noise_floor") == "" {
		t.Errorf("no word that nothing was corrected: %v", noiseFree.Warnings)
	}
}
