package ica_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/icad-project/icad/internal/engine/ica"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/engine/score"
	"github.com/icad-project/icad/internal/engine/simulate"
	"github.com/icad-project/icad/internal/fault"
)

// sphered is a recording made ready for a solver, with the matrix that did it.
type sphered struct {
	ica.Data
	whitening *mat.Dense
}

// sphere whitens x by (C − noise·I)^(−1/2).
func sphere(t *testing.T, x *mat.Dense, noise float64) sphered {
	t.Helper()
	samples, k := x.Dims()
	centred := mat.DenseCopyOf(x.T())
	for i := range k {
		row := centred.RawRowView(i)
		kernel.Affine(row, 1, row, -stat.Mean(row, nil))
	}
	covariance := linalg.Product(centred, centred.T())
	covariance.Scale(1/float64(samples), covariance)
	linalg.AddIdentity(covariance, -noise)
	whitening, err := linalg.SymmetricPower(t.Context(), covariance, -0.5)
	if err != nil {
		t.Fatal(err)
	}
	s := sphered{ica.Data{Z: kernel.NewPadded[float32](k, samples), UnitNoise: linalg.Product(whitening, whitening)}, whitening}
	kernel.Copy(s.Z, kernel.FromDense(linalg.Product(whitening, centred)))
	if noise > 0 {
		s.Noise = mat.DenseCopyOf(s.UnitNoise)
		s.Noise.Scale(noise, s.Noise)
	}
	return s
}

// fit returns the solver's result, with an unmixing matrix for the recording itself.
func (s sphered) fit(t *testing.T, opts ica.Options) *ica.Result {
	t.Helper()
	res, err := ica.Fit(t.Context(), s.Data, opts)
	if err != nil {
		t.Fatal(err)
	}
	if !res.Converged {
		t.Errorf("%s %s stopped at %g after %d iterations", opts.Algorithm, opts.Inference, res.Residual, res.Iterations)
	}
	res.Unmixing = linalg.Product(res.Unmixing, s.whitening)
	return res
}

// Miettinen, Nordhausen and Taskinen (2017) give this limit of T(k − 1)·distance².
func TestJADEReachesItsPublishedLimit(t *testing.T) {
	skipIfShort(t)
	const samples, limit = 10_000, 23.03
	r, values := simulate.Rand(1), make([]float64, 600)
	for i := range values {
		m := simulate.NewMixture(r, samples, 3, simulate.Exponential, simulate.Uniform, simulate.Gaussian)
		distance := score.MinimumDistance(sphere(t, m.X, 0).fit(t, ica.Options{Algorithm: "jade"}).Unmixing, m.Mixing)
		values[i] = samples * 2 * distance * distance
	}
	mean, deviation := stat.MeanStdDev(values, nil)
	if standardError := stat.StdErr(deviation, float64(len(values))); math.Abs(mean-limit) > 3*standardError || standardError > 1.5 {
		t.Errorf("mean = %.2f ± %.2f, want %.2f", mean, standardError, limit)
	}
}

func TestJADESeparatesAcrossTilesAndFromAnyStart(t *testing.T) {
	r := simulate.Rand(2)
	m := simulate.NewMixture(r, 20_011, 27, slices.Concat(simulate.Repeat(simulate.Laplace, 14), simulate.Repeat(simulate.Uniform, 13))...)
	s := sphere(t, m.X, 0)
	cold, warm := s.fit(t, ica.Options{Algorithm: "jade"}), s.fit(t, ica.Options{Algorithm: "jade", Init: simulate.Noise(r, 27, 27)})
	if a, b := score.Amari(cold.Unmixing, m.Mixing), score.Amari(warm.Unmixing, m.Mixing); a > 0.015 || math.Abs(a-b) > 1e-5 {
		t.Errorf("Amari index = %g from the identity and %g from a random start", a, b)
	}
}

func noisyLaplace(seed uint64, samples int) simulate.Mixture {
	r := simulate.Rand(seed)
	m := simulate.Mixture{Sources: simulate.Sources(r, samples, simulate.Repeat(simulate.Laplace, 4)...), Mixing: simulate.Conditioned(r, 4, 3, 2, 1.5, 1)}
	m.X = simulate.AddNoise(r, simulate.Mix(m.Sources, m.Mixing), math.Sqrt(1.0/3))
	return m
}

func TestJADEAfterCorrectedWhiteningIsConsistentInNoise(t *testing.T) {
	var short, long, plain float64
	for seed := range uint64(3) {
		m := noisyLaplace(seed, 20_000)
		short += score.Amari(sphere(t, m.X, 1.0/3).fit(t, ica.Options{Algorithm: "jade"}).Unmixing, m.Mixing)
		m = noisyLaplace(seed, 200_000)
		long += score.Amari(sphere(t, m.X, 1.0/3).fit(t, ica.Options{Algorithm: "jade"}).Unmixing, m.Mixing)
		plain += score.Amari(sphere(t, m.X, 0).fit(t, ica.Options{Algorithm: "fastica"}).Unmixing, m.Mixing)
	}
	if long > plain/2 || long > short/2 {
		t.Errorf("Amari index = %.4f, from %.4f with a tenth of the data; plain FastICA has %.4f", long/3, short/3, plain/3)
	}
}

func autoregressive(seed uint64, samples int, coefficients ...float64) simulate.Mixture {
	r, k := simulate.Rand(seed), len(coefficients)
	m := simulate.Mixture{Sources: simulate.Autoregress(simulate.Noise(r, samples, k), coefficients...), Mixing: simulate.Noise(r, k, k)}
	m.X = simulate.Mix(m.Sources, m.Mixing)
	return m
}

func TestSecondOrderMethodsNameTheSourcesThatTheyCannotTellApart(t *testing.T) {
	for _, algorithm := range []string{"sobi", "amuse"} {
		for want, coefficients := range map[string][]float64{
			"[]":        {0.9, 0.6, 0.2, -0.5},
			"[[0 1]]":   {0.8, 0.8, 0.3, -0.5},
			"[[1 2 3]]": {0.9, 0, 0, 0},
		} {
			right := 0
			for seed := range uint64(10) {
				m := autoregressive(seed, 10_000, coefficients...)
				res := sphere(t, m.X, 0).fit(t, ica.Options{Algorithm: algorithm})
				gain := linalg.Product(res.Unmixing, m.Mixing)
				if index := score.Amari(res.Unmixing, m.Mixing); want == "[]" && index > 0.04 {
					t.Errorf("%s: Amari index %g", algorithm, index)
				}
				gain.MulElem(gain, gain)
				source := score.Assign(gain)
				for _, group := range res.Confounded {
					for i, row := range group {
						group[i] = source[row]
					}
					slices.Sort(group)
				}
				if fmt.Sprint(res.Confounded) == want {
					right++
				}
			}
			if right < 9 {
				t.Errorf("%s on %v: %d of 10 runs named %s", algorithm, coefficients, right, want)
			}
		}
	}
}

// If no lag reaches across a break, the order of the stretches cannot matter.
func TestLagsStopAtBreaks(t *testing.T) {
	const samples = 9000
	x, edges := autoregressive(3, samples, 0.9, 0.5, -0.3).X, []int{0, 3, 4, 511, 530, 1024, 8200, samples}
	reversed, reversedBreaks := mat.NewDense(samples, 3, nil), []int{}
	for i := len(edges) - 1; i > 0; i-- {
		copy(linalg.Cells(reversed)[3*(samples-edges[i]):], linalg.Cells(x)[3*edges[i-1]:3*edges[i]])
		reversedBreaks = append(reversedBreaks, samples-edges[i-1])
	}
	a, b := sphere(t, x, 0), sphere(t, reversed, 0)
	a.Breaks, b.Breaks = edges[1:len(edges)-1], reversedBreaks[:len(reversedBreaks)-1]
	opts := ica.Options{Algorithm: "sobi", Lags: []int{1, 2, 7, 25, 600}}
	if first, second := a.fit(t, opts).Unmixing, b.fit(t, opts).Unmixing; !mat.EqualApprox(first, second, 1e-4) {
		t.Errorf("unmixing changed with the order of the stretches:\n%v\n%v", mat.Formatted(first), mat.Formatted(second))
	}
	if _, err := ica.Fit(t.Context(), a.Data, ica.Options{Algorithm: "sobi", Lags: []int{7176}}); fault.CodeOf(err) != fault.Invalid {
		t.Errorf("a lag as long as the longest stretch gave %v", err)
	}
}

func TestAlgebraicAndProbabilisticBytesDoNotDependOnCores(t *testing.T) {
	defer parallel.SetCores(parallel.Cores())
	r := simulate.Rand(4)
	s := sphere(t, simulate.Autoregress(simulate.NewMixture(r, 17_000, 18, simulate.Repeat(simulate.Laplace, 18)...).X, 0.3), 0)
	for _, opts := range []ica.Options{{Algorithm: "jade"}, {Algorithm: "sobi"}, {Algorithm: "probabilistic"}, {Algorithm: "probabilistic", Inference: "saem"}} {
		opts.MaxIterations = 4
		var results []*mat.Dense
		for _, cores := range []int{1, 3} {
			parallel.SetCores(cores)
			res, err := ica.Fit(t.Context(), s.Data, opts)
			if err != nil {
				t.Fatal(err)
			}
			results = append(results, res.Unmixing)
		}
		if !mat.Equal(results[0], results[1]) {
			t.Errorf("%s %s differs between 1 and 3 cores", opts.Algorithm, opts.Inference)
		}
	}
}
