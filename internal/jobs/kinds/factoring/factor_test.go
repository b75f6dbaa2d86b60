package factoring_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/icad-project/icad/internal/client"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/engine/score"
	"github.com/icad-project/icad/internal/engine/simulate"
	"github.com/icad-project/icad/internal/icadtest"
	"github.com/icad-project/icad/internal/icadtest/realdata"
)

type posterior struct {
	Model          string
	Active         int     `json:"active_components"`
	RHat           float64 `json:"r_hat"`
	EffectiveDraws float64 `json:"effective_draws"`
	Offset         bool
	Recommended    int
	ELBO           float64
	Ranks          []struct {
		Rank int
		ELBO float64
	}
}

// planted is data with its truth. Mean is what the noise was added to.
type planted struct{ x, mean, sources, mixing *mat.Dense }

func plantSignals(seed uint64, rows, cols, k int, density simulate.Density) planted {
	rng := simulate.Rand(seed)
	m := simulate.NewMixture(rng, rows, cols, simulate.Repeat(density, k)...)
	return planted{simulate.AddNoise(rng, mat.DenseCopyOf(m.X), 0.5), m.X, m.Sources, m.Mixing}
}

func plantCounts(seed uint64, rows, cols, k int, shape, meanCount float64) planted {
	rng := simulate.Rand(seed)
	entries := func(n int, mean float64) *mat.Dense {
		return filled(n, k, func(_, _ int) float64 { return distuv.Gamma{Alpha: shape, Beta: shape / mean, Src: rng}.Rand() })
	}
	p := planted{sources: entries(rows, meanCount/float64(k)), mixing: entries(cols, 1)}
	p.mean = product(p.sources, p.mixing)
	p.x = changed(p.mean, func(_, _ int, v float64) float64 { return distuv.Poisson{Lambda: v, Src: rng}.Rand() })
	return p
}

func (p planted) withGaps(share float64) planted {
	rng := rand.New(rand.NewPCG(4, 5))
	p.x = changed(p.x, func(_, _ int, v float64) float64 {
		if rng.Float64() < share {
			return math.NaN()
		}
		return v
	})
	return p
}

// withChannels moves each channel by an offset, and makes every third one noisier.
func (p planted) withChannels() planted {
	offset := func(j int) float64 { return 1e4 * math.Sin(float64(j*j)) }
	p.x = changed(p.x, func(i, j int, v float64) float64 { return offset(j) + v + float64(j%3/2)*2*(v-p.mean.At(i, j)) })
	p.mean = changed(p.mean, func(_, j int, v float64) float64 { return offset(j) + v })
	return p
}

// coverage returns the share of truth inside a matrix's intervals, which must all hold the matrix itself.
func coverage(t *testing.T, s *icadtest.Server, job, name string, truth mat.Matrix) float64 {
	t.Helper()
	lower, mean, upper := s.Matrix(job, name+"_lower", ""), s.Matrix(job, name, ""), s.Matrix(job, name+"_upper", "")
	rows, cols := mean.Dims()
	return mat.Sum(changed(mean, func(i, j int, v float64) float64 {
		if !(lower.At(i, j) <= v && v <= upper.At(i, j)) {
			t.Fatalf("%s is %g at (%d, %d), outside %g to %g", name, v, i, j, lower.At(i, j), upper.At(i, j))
		}
		if lower.At(i, j) <= truth.At(i, j) && truth.At(i, j) <= upper.At(i, j) {
			return 1
		}
		return 0
	})) / float64(rows*cols)
}

// arranged returns the true factors in the order, signs and scale of a fitted mixing.
func (p planted) arranged(fitted *mat.Dense) (sources, mixing *mat.Dense) {
	length := func(c int) float64 { return mat.Norm(p.mixing.ColView(c), 2) }
	cosines := changed(product(fitted.T(), p.mixing.T()), func(_, c int, v float64) float64 { return v / length(c) })
	match := score.Assign(changed(cosines, func(_, _ int, v float64) float64 { return math.Abs(v) }))
	gain := func(c int) float64 { return math.Copysign(length(match[c]), cosines.At(c, match[c])) }
	return changed(p.sources, func(i, c int, _ float64) float64 { return p.sources.At(i, match[c]) * gain(c) }),
		changed(p.mixing, func(j, c int, _ float64) float64 { return p.mixing.At(j, match[c]) / gain(c) })
}

func TestSamplersFindPlantedFactorsAndCoverTheirMeans(t *testing.T) {
	s, sparse := icadtest.Start(t), simulate.Sparse(0.5)
	cases := []struct {
		name, model string
		planted
		// identified is true where the factors themselves can be compared.
		identified bool
	}{
		{"selected", "gaussian", plantSignals(1, 200, 25, 4, sparse), true},
		{"counts", "poisson", plantCounts(2, 80, 20, 3, 0.6, 15), true},
		{"dense", "gaussian", plantSignals(3, 150, 20, 3, simulate.Gaussian), false},
		{"wide, with gaps", "gaussian", plantSignals(4, 50, 90, 3, sparse).withGaps(0.15), false},
		{"offsets and unequal noise", "gaussian", plantSignals(5, 200, 21, 3, sparse).withChannels(), false},
		{"counts with gaps", "poisson", plantCounts(6, 30, 70, 2, 1, 8).withGaps(0.15), false},
		{"counts that overlap", "poisson", plantCounts(7, 120, 25, 3, 2, 8), false},
		{"sparse counts", "poisson", plantCounts(8, 150, 120, 2, 0.3, 0.2), false},
	}
	if testing.Short() {
		cases = cases[:2]
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			s := s.For(t)
			job := s.Run("factor", s.UploadMatrix(c.x, "").ID, params{"components": 8, "chains": 2, "draws": 500, "burn_in": 150})
			got := icadtest.Result[posterior](t, job)
			if _, k := c.mixing.Dims(); got.Active != k || got.Model != c.model || got.Offset != strings.HasPrefix(c.name, "offsets") {
				t.Fatalf("got %+v, want %d components of the %s model", got, k, c.model)
			}
			truths := map[string]*mat.Dense{"reconstruction": c.mean}
			if c.identified {
				truths["sources"], truths["mixing"] = c.arranged(s.Matrix(job.ID, "mixing", ""))
				if len(job.Warnings) > 0 {
					t.Errorf("warnings: %v", job.Warnings)
				}
			}
			for name, truth := range truths {
				slack := map[string]float64{"mixing": 0.05}[name] // It has few entries.
				if share := coverage(t, s, job.ID, name, truth); share < 0.85-slack || share > 0.95+slack {
					t.Errorf("the 90%% intervals of %s cover %.3f", name, share)
				}
			}
			if warned := icadtest.Warning(job.Warnings, "rotation_undetermined") != ""; warned != (c.name == "dense") {
				t.Errorf("warnings: %v", job.Warnings)
			}
		})
	}
}

func TestRanksAreComparedByTheLowerBound(t *testing.T) {
	s := icadtest.Start(t)
	for name, p := range map[string]planted{"gaussian": plantSignals(11, 150, 15, 3, simulate.Sparse(0.4)), "poisson": plantCounts(12, 80, 25, 3, 0.5, 20)} {
		job := s.Run("factor", s.UploadMatrix(p.x, "").ID, params{"inference": "variational", "ranks": []int{5, 1, 2, 3, 4}})
		got := icadtest.Result[posterior](t, job)
		if len(got.Ranks) != 5 || got.Recommended != 3 || got.Active != 3 || got.Ranks[2].ELBO != got.ELBO {
			t.Errorf("%s: %+v", name, got)
		}
		reconstruction := s.Matrix(job.ID, "reconstruction", "")
		requireNear(t, name+" reconstruction", reconstruction, product(s.Matrix(job.ID, "sources", ""), s.Matrix(job.ID, "mixing", "")), 1e-12)
		requireNear(t, name+" mean", reconstruction, p.mean, 0.6*distance(p.x, p.mean))
	}
}

func TestFactorWarnsOfWhatItCannotVouchFor(t *testing.T) {
	s := icadtest.Start(t)
	signals, counts := plantSignals(21, 100, 12, 3, simulate.Sparse(0.4)), s.UploadMatrix(plantCounts(7, 120, 25, 3, 2, 8).x, "").ID
	flat := changed(signals.x, func(_, j int, v float64) float64 { return []float64{7, v}[min(j, 1)] })
	quick := params{"inference": "variational"}
	for code, job := range map[string]*client.Job{
		"not_mixed":             s.Run("factor", counts, params{"draws": 10, "burn_in": 0}),
		"not_converged":         s.Run("factor", counts, params{"inference": "variational", "max_iterations": 2}),
		"weak_components":       s.Run("factor", counts, params{"inference": "variational", "components": 1}),
		"approximate_intervals": s.Run("factor", counts, quick),
		"rank_at_limit":         s.Run("factor", s.UploadMatrix(signals.x, "").ID, params{"inference": "variational", "components": 2}),
		"constant_channels":     s.Run("factor", s.UploadMatrix(flat, "").ID, quick),
		"no_components":         s.Run("factor", s.UploadMatrix(simulate.Noise(simulate.Rand(22), 200, 10), "").ID, params{"draws": 50}),
	} {
		if icadtest.Warning(job.Warnings, code) == "" {
			t.Errorf("want %s, got %v", code, job.Warnings)
		}
	}
}

func TestFactorRefusesWhatCannotWork(t *testing.T) {
	s, x := icadtest.Start(t), plantCounts(31, 20, 6, 2, 1, 5).x
	with := func(v float64) string {
		edited := mat.DenseCopyOf(x)
		edited.Set(7, 2, v)
		return s.UploadMatrix(edited, "").ID
	}
	counts := with(1)
	for says, problem := range map[string]*client.Problem{
		"row 7, column 2":           s.SubmitRefused("factor", with(-1), params{"model": "poisson"}),
		"not a whole number: 0.5":   s.SubmitRefused("factor", with(0.5), params{"model": "poisson"}),
		"when inference is gibbs":   s.SubmitRefused("factor", counts, params{"inference": "variational", "chains": 2}),
		"when inference is variati": s.SubmitRefused("factor", counts, params{"tolerance": 0.1}),
		"when model is gaussian":    s.SubmitRefused("factor", counts, params{"model": "poisson", "prior_selected": 2}),
		"rank of at most 6":         s.SubmitRefused("factor", counts, params{"ranks": []int{2, 7}}),
		"above the 2 of components": s.SubmitRefused("factor", counts, params{"ranks": []int{3}, "components": 2}),
		"the limit is":              s.SubmitRefused("factor", counts, params{"components": 5000}),
		"one channel":               s.SubmitRefused("factor", counts, params{"channels": []int{1}}),
		"every value is zero":       s.SubmitRefused("factor", s.UploadMatrix(mat.NewDense(5, 4, nil), "").ID, nil),
	} {
		if problem.Status != http.StatusUnprocessableEntity || !strings.Contains(problem.Detail, says) {
			t.Errorf("want a 422 that says %q, got %+v", says, problem)
		}
	}
}

func TestFactorGivesTheSameBytesOnAnyCores(t *testing.T) {
	s := icadtest.Start(t)
	defer parallel.SetCores(parallel.Cores())
	// Each is large enough to be cut into several pieces.
	for _, p := range []planted{plantSignals(41, 2500, 8, 2, simulate.Sparse(0.4)).withGaps(0.01), plantCounts(42, 2200, 16, 2, 1, 9)} {
		id, bodies := s.UploadMatrix(p.x, "").ID, [][]byte{}
		for run, cores := range []int{1, 5, 5} {
			parallel.SetCores(cores)
			job := s.Run("factor", id, params{"components": 2, "draws": 6, "burn_in": 2, "seed": run / 2})
			bodies = append(bodies, s.Get("/v1/jobs/"+job.ID+"/matrices/sources_upper?format=npy"))
		}
		if !bytes.Equal(bodies[0], bodies[1]) || bytes.Equal(bodies[1], bodies[2]) {
			t.Error("the bytes must depend on the seed, and not on the cores")
		}
	}
}

func TestFactorDoesNotDependOnScale(t *testing.T) {
	if testing.Short() {
		t.Skip("searches every rank")
	}
	s, p := icadtest.Start(t), plantSignals(51, 150, 12, 3, simulate.Sparse(0.4))
	fit := func(gain func(j int) float64) *mat.Dense {
		x := changed(p.x, func(_, j int, v float64) float64 { return v * gain(j) })
		job := s.Run("factor", s.UploadMatrix(x, "").ID, params{"model": "gaussian", "inference": "variational"})
		return changed(s.Matrix(job.ID, "reconstruction_upper", ""), func(_, j int, v float64) float64 { return v / gain(j) })
	}
	plain := fit(func(int) float64 { return 1 })
	for _, gain := range []float64{1e-13, 1e13} {
		requireNear(t, fmt.Sprint("the fit at ", gain), fit(func(int) float64 { return gain }), plain, 1e-4)
	}
	requireNear(t, "the fit in two units", fit(func(j int) float64 { return []float64{1e-13, 1e-5}[j%2] }), plain, 0.05)
}

func TestPriorsTakeEffect(t *testing.T) {
	if testing.Short() {
		t.Skip("searches every rank")
	}
	s := icadtest.Start(t)
	id := s.UploadMatrix(plantSignals(61, 100, 12, 2, simulate.Sparse(0.4)).withChannels().x, "").ID
	unevenness := func(pooling any) float64 {
		job := s.Run("factor", id, params{"model": "gaussian", "inference": "variational", "prior_noise_pooling": pooling})
		noise := s.Matrix(job.ID, "noise_variance", "")
		return mat.Max(noise) / mat.Min(noise)
	}
	if learned, pooled := unevenness("auto"), unevenness(1e5); learned < 6 || pooled > 1.01 {
		t.Errorf("the noisiest channel has %.2f times the variance of the quietest, and %.2f when pooled", learned, pooled)
	}
}

func TestAnEndlessChainCanBeCancelled(t *testing.T) {
	s := icadtest.Start(t)
	job := s.Submit("factor", s.UploadMatrix(plantCounts(71, 30, 10, 2, 1, 5).x, "").ID, params{"draws": 1e9})
	for !bytes.Contains(s.Get("/v1/jobs/"+job.ID), []byte("sampling")) {
		time.Sleep(5 * time.Millisecond)
	}
	s.Do(http.MethodPost, "/v1/jobs/"+job.ID+"/cancel", nil)
	if ended := s.Wait(job.ID); ended.Status != client.Cancelled {
		t.Errorf("the job ended as %s", ended.Status)
	}
}

// Alexandrov et al. (2013) found four signatures in these 21 genomes, and Nik-Zainal et al. (2012) five.
func TestBreastCancersHaveThePublishedNumberOfSignatures(t *testing.T) {
	if testing.Short() {
		t.Skip("searches every rank")
	}
	s := icadtest.Start(t)
	job := s.Run("factor", s.Upload(realdata.Read(t, "nmf/breast21_SBS96.mat"), "").ID, nil)
	if got := icadtest.Result[posterior](t, job); got.Model != "poisson" || !slices.Contains([]int{4, 5}, got.Active) || len(job.Warnings) > 0 {
		t.Errorf("got %+v, with warnings %v", got, job.Warnings)
	}
}
