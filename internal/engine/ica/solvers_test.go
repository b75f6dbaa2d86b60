package ica_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/ica"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/engine/score"
	"github.com/icad-project/icad/internal/engine/simulate"
	"github.com/icad-project/icad/internal/fault"
)

var (
	adaptive = ica.Options{Algorithm: "adaptive"}
	picard   = ica.Options{Algorithm: "picard", Orthogonal: true, Extended: true}
	fastICA  = ica.Options{Algorithm: "fastica"}
)

// forAnyTails lists the solvers that separate both heavy and light tails.
var forAnyTails = map[string]ica.Options{
	"adaptive":               adaptive,
	"picard":                 picard,
	"picard, unconstrained":  {Algorithm: "picard", Extended: true},
	"fastica":                fastICA,
	"fastica, exp":           {Algorithm: "fastica", Nonlinearity: "exp"},
	"fastica, cube":          {Algorithm: "fastica", Nonlinearity: "cube"},
	"fastica, deflation":     {Algorithm: "fastica", Deflation: true},
	"infomax":                {Algorithm: "infomax", Extended: true},
	"gradient":               {Algorithm: "orthogonal_gradient", Contrast: "negentropy"},
	"gradient, polar":        {Algorithm: "orthogonal_gradient", Contrast: "negentropy", Retraction: "polar", Nonlinearity: "exp"},
	"gradient, for kurtosis": {Algorithm: "orthogonal_gradient", Contrast: "kurtosis"},
}

var forHeavyTails = map[string]ica.Options{
	"picard, plain":               {Algorithm: "picard", Orthogonal: true},
	"picard, plain unconstrained": {Algorithm: "picard"},
	"infomax, logistic":           {Algorithm: "infomax"},
	"gradient, sum":               {Algorithm: "orthogonal_gradient", Contrast: "sum"},
	"gradient, sum of cubes":      {Algorithm: "orthogonal_gradient", Contrast: "sum", Nonlinearity: "cube"},
}

func mixedTails(seed uint64, samples, heavy, light int) simulate.Mixture {
	densities := append(simulate.Repeat(simulate.Laplace, heavy), simulate.Repeat(simulate.Uniform, light)...)
	return simulate.NewMixture(simulate.Rand(seed), samples, heavy+light, densities...)
}

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes many fits")
	}
}

func warns(res *ica.Result, code string) bool {
	return slices.ContainsFunc(res.Warnings, func(w fault.Warning) bool { return w.Code == code })
}

func TestEverySolverSeparatesToWithinSamplingError(t *testing.T) {
	for light, solvers := range map[int]map[string]ica.Options{3: forAnyTails, 0: forHeavyTails} {
		for seed, samples := range []int{3001, 40_003} { // The longer goes by way of a subsample.
			m := mixedTails(uint64(seed), samples, 7-light, light)
			data := sphere(t, m.X, 0)
			for name, opts := range solvers {
				res := data.fit(t, opts)
				if amari := score.Amari(res.Unmixing, m.Mixing); amari > 2.2/math.Sqrt(float64(samples)) || res.Warnings != nil {
					t.Errorf("%s on %d samples: Amari index %.4f, warnings %v", name, samples, amari, res.Warnings)
				}
			}
		}
	}
}

func TestModelsForHeavyTailsWarnOfLightOnes(t *testing.T) {
	data := sphere(t, mixedTails(1, 5000, 1, 4).X, 0)
	for name, opts := range forHeavyTails {
		if res := data.fit(t, opts); !warns(res, "sub_gaussian") {
			t.Errorf("%s mixed uniform sources without a warning", name)
		}
	}
}

func TestSolversMeetATightToleranceAndOwnUpToTooFewIterations(t *testing.T) {
	data := sphere(t, mixedTails(2, 30_000, 3, 2).X, 0)
	for name, opts := range forAnyTails {
		opts.Tolerance = 1e-11
		if res := data.fit(t, opts); !(res.Residual < 1e-11) {
			t.Errorf("%s: residual %g", name, res.Residual)
		}
		opts.MaxIterations = 2
		res, err := ica.Fit(t.Context(), data.Data, opts)
		if err != nil || res.Converged || res.Iterations != 2 || len(res.History) != 2 {
			t.Errorf("%s limited to 2 iterations: %+v, error %v", name, res, err)
		}
	}
}

func TestSolversGiveTheSameBytesOnAnyCoresAndStopWhenCancelled(t *testing.T) {
	data := sphere(t, mixedTails(3, 70_000, 6, 3).X, 0)
	defer parallel.SetCores(parallel.Cores())
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for name, opts := range forAnyTails {
		parallel.SetCores(1)
		one := data.fit(t, opts)
		parallel.SetCores(3)
		if !mat.Equal(one.Unmixing, data.fit(t, opts).Unmixing) {
			t.Errorf("%s differs between 1 and 3 cores", name)
		}
		if _, err := ica.Fit(cancelled, data.Data, opts); !errors.Is(err, context.Canceled) {
			t.Errorf("%s when cancelled: error %v", name, err)
		}
	}
}

func TestGaussianSourcesDoNotUseUpTheIterations(t *testing.T) {
	for seed := range uint64(3) {
		densities := append(simulate.Repeat(simulate.Laplace, 3), simulate.Repeat(simulate.Gaussian, 20)...)
		m := simulate.NewMixture(simulate.Rand(seed), 5000, 23, densities...)
		data, noise := sphere(t, m.X, 0), sphere(t, simulate.Noise(simulate.Rand(seed), 5000, 20), 0)
		for name, opts := range forAnyTails {
			res := data.fit(t, opts)
			recovered := score.Recovery(linalg.Product(m.X, res.Unmixing.T()), m.Sources.Slice(0, 5000, 0, 3))
			if least := map[bool]float64{true: 0.99, false: 0.95}[name == "adaptive"]; slices.Min(recovered) < least {
				t.Errorf("%s, seed %d: correlations %.3f after %d iterations", name, seed, recovered, res.Iterations)
			}
			if sum := mat.Sum(noise.fit(t, opts).Unmixing); math.IsNaN(sum) {
				t.Errorf("%s on pure noise gives a NaN", name)
			}
		}
	}
}

func TestEverySolverSeparatesRareBursts(t *testing.T) {
	skipIfShort(t)
	m := simulate.NewMixture(simulate.Rand(6), 3000, 5, simulate.Repeat(simulate.Sparse(0.02), 5)...)
	data := sphere(t, m.X, 0)
	for _, solvers := range []map[string]ica.Options{forAnyTails, forHeavyTails} {
		for name, opts := range solvers {
			if amari := score.Amari(data.fit(t, opts).Unmixing, m.Mixing); amari > 0.04 {
				t.Errorf("%s: Amari index %.3f", name, amari)
			}
		}
	}
}

// At scikit-learn's tolerance, a start near 45° between two equal sources looks converged.
func TestSolversDoNotStopAtASaddle(t *testing.T) {
	skipIfShort(t)
	m := mixedTails(4, 5000, 0, 2)
	data := sphere(t, m.X, 0)
	for seed := range uint64(300) {
		res := data.fit(t, ica.Options{Algorithm: "fastica", Tolerance: 1e-3, Seed: seed})
		if amari := score.Amari(res.Unmixing, m.Mixing); amari > 0.05 {
			t.Fatalf("seed %d: Amari index %.3f", seed, amari)
		}
		res = data.fit(t, ica.Options{Algorithm: "infomax", Extended: true, Tolerance: 1e-2, Seed: seed})
		if amari := score.Amari(res.Unmixing, m.Mixing); amari > 0.1 {
			t.Fatalf("infomax, seed %d: Amari index %.3f", seed, amari)
		}
	}
}

func TestLikelihoodMethodsAreEquivariant(t *testing.T) {
	r := simulate.Rand(5)
	sources := simulate.Sources(r, 4000, simulate.Laplace, simulate.Exponential, simulate.StudentT(5), simulate.Laplace)
	for _, opts := range []ica.Options{{Algorithm: "picard", Extended: true}, {Algorithm: "infomax"}, adaptive} {
		var global [2]*mat.Dense
		for i, weakest := range []float64{1, 1e-3} {
			mixing := simulate.Conditioned(r, 4, 1, 1, math.Sqrt(weakest), weakest)
			global[i] = linalg.Product(sphere(t, simulate.Mix(sources, mixing), 0).fit(t, opts).Unmixing, mixing)
		}
		var inverse mat.Dense
		if err := inverse.Inverse(global[1]); err != nil {
			t.Fatal(err)
		}
		// The fitted densities depend a little on the path, though far less than on the sample.
		bound := map[bool]float64{false: 1e-4, true: 0.25 * score.Amari(global[0], linalg.Identity(4))}[opts.Algorithm == "adaptive"]
		if gap := score.Amari(global[0], &inverse); gap > bound {
			t.Errorf("%s: the answers for two mixing matrices are %.2g apart, want at most %.2g", opts.Algorithm, gap, bound)
		}
	}
}

func TestGaussianMomentsKeepImprovingWhereFastICALevelsOff(t *testing.T) {
	skipIfShort(t)
	errorAt := func(samples int, noise float64, opts ica.Options) (mean float64) {
		for seed := range uint64(4) {
			m := noisyLaplace(seed, samples)
			mean += score.Amari(sphere(t, m.X, noise).fit(t, opts).Unmixing, m.Mixing) / 4
		}
		return mean
	}
	moments := ica.Options{Algorithm: "gaussian_moments"}
	short, long, plain := errorAt(12_500, 1.0/3, moments), errorAt(200_000, 1.0/3, moments), errorAt(200_000, 0, fastICA)
	if long > plain/2 || long > short/2 {
		t.Errorf("Amari index %.4f on the short data and %.4f on the long, where FastICA has %.4f", short, long, plain)
	}
	if corrected := errorAt(200_000, 1.0/3, picard); corrected > plain/2 {
		t.Errorf("Picard after corrected whitening has %.4f, and FastICA %.4f", corrected, plain)
	}
}

// meanErrors returns the mean Amari index of the default and of Picard over fresh mixtures.
func meanErrors(t *testing.T, repeats int, draw func(*rand.Rand) simulate.Mixture) (ours, reference float64) {
	t.Helper()
	for seed := range uint64(repeats) {
		m := draw(simulate.Rand(100 + seed))
		data := sphere(t, m.X, 0)
		ours += score.Amari(data.fit(t, adaptive).Unmixing, m.Mixing) / float64(repeats)
		reference += score.Amari(data.fit(t, picard).Unmixing, m.Mixing) / float64(repeats)
	}
	return ours, reference
}

func TestAdaptiveIsNoWorseThanPicardOnAwkwardSources(t *testing.T) {
	of := func(samples, k int, d simulate.Density) func(*rand.Rand) simulate.Mixture {
		return func(r *rand.Rand) simulate.Mixture {
			return simulate.NewMixture(r, samples, k, simulate.Repeat(d, k)...)
		}
	}
	cases := map[string]struct {
		repeats int
		draw    func(*rand.Rand) simulate.Mixture
	}{
		"60 samples":      {200, of(60, 3, simulate.Laplace)},
		"200 samples":     {100, of(200, 4, simulate.Laplace)},
		"short flat":      {100, of(100, 3, simulate.Uniform)},
		"Laplace":         {10, of(100_000, 4, simulate.Laplace)},
		"t(3)":            {20, of(3000, 5, simulate.StudentT(3))},
		"Cauchy":          {20, of(3000, 5, func(r *rand.Rand) float64 { return r.NormFloat64() / r.NormFloat64() })},
		"binary":          {20, of(2000, 5, simulate.Binary)},
		"mostly zero":     {20, of(3000, 5, simulate.Sparse(0.02))},
		"quantised":       {20, of(3000, 5, func(r *rand.Rand) float64 { return math.Round(1.5 * simulate.Laplace(r)) })},
		"nearly Gaussian": {40, of(10_000, 4, simulate.Blend(simulate.Gaussian, []float64{1, 2}, []float64{-0.6, 0.3}, []float64{0.8, 0.6}))},
		"triangular":      {20, of(5000, 4, func(r *rand.Rand) float64 { return (simulate.Uniform(r) + simulate.Uniform(r)) / math.Sqrt2 })},
		"waves": {20, func(r *rand.Rand) simulate.Mixture {
			m := simulate.NewMixture(r, 2000, 3, simulate.Repeat(simulate.Gaussian, 3)...)
			m.Sources.Apply(func(i, j int, noise float64) float64 {
				at := float64(i) / 250
				return []float64{math.Sin(2 * at), math.Copysign(1, math.Sin(3*at)), 2*math.Mod(at, 1) - 1}[j] + 0.05*noise
			}, m.Sources)
			m.X = simulate.Mix(m.Sources, m.Mixing)
			return m
		}},
		// With both kinds of tail, and under k² samples, it takes a long search to find any source.
		"200 components": {1, func(*rand.Rand) simulate.Mixture { return mixedTails(7, 28_000, 134, 66) }},
	}
	for name, c := range cases {
		if testing.Short() && c.repeats <= 10 {
			continue
		}
		ours, reference := meanErrors(t, c.repeats, c.draw)
		if t.Logf("%s: %.4f against Picard's %.4f", name, ours, reference); ours > reference {
			t.Errorf("%s: Amari index %.4f, and Picard's is %.4f", name, ours, reference)
		}
	}
}

// For Student's t(12), tanh is almost the true score, so there is nothing to gain by learning it.
func TestAdaptiveLosesLittleWhereTanhIsBest(t *testing.T) {
	skipIfShort(t)
	ours, reference := meanErrors(t, 40, func(r *rand.Rand) simulate.Mixture {
		return simulate.NewMixture(r, 10_000, 4, simulate.Repeat(simulate.StudentT(12), 4)...)
	})
	if ours > 1.03*reference {
		t.Errorf("Amari index %.4f, and Picard's is %.4f", ours, reference)
	}
}

// The Cramér-Rao bound on these densities is a mean Amari index of 0.55/√T, and no unbiased method can beat it.
func TestAdaptiveNearsTheCramerRaoBound(t *testing.T) {
	skipIfShort(t)
	all := simulate.BachJordan()
	ours, reference := meanErrors(t, 40, func(r *rand.Rand) simulate.Mixture {
		densities := make([]simulate.Density, 8)
		for i := range densities {
			densities[i] = all[r.IntN(len(all))]
		}
		return simulate.NewMixture(r, 10_000, 8, densities...)
	})
	if ours > 1.15*0.55/100 {
		t.Errorf("mean Amari index %.4f; Picard has %.4f", ours, reference)
	}
}
