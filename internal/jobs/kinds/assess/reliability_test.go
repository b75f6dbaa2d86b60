package assess_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/icad-project/icad/internal/client"
	"github.com/icad-project/icad/internal/engine/ica"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/engine/reliability"
	"github.com/icad-project/icad/internal/engine/score"
	"github.com/icad-project/icad/internal/engine/simulate"
	"github.com/icad-project/icad/internal/icadtest"
	"github.com/icad-project/icad/internal/icadtest/realdata"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/kinds/linear"
)

type reliabilityResult struct {
	linear.Result
	FailedRuns  int                    `json:"failed_runs"`
	Ranking     []int                  `json:"ranking"`
	Subspaces   []reliability.Subspace `json:"subspaces"`
	Clusters    []int                  `json:"clusters"`
	Centrotypes []int                  `json:"centrotypes"`
	SplitBy     string                 `json:"split_by"`
	BlockLength int                    `json:"block_length"`
}

// stabilityOf returns the component that recovers each true source, and its stability.
func stabilityOf(s *icadtest.Server, job *client.Job, truth *mat.Dense) (matched []int, stability []float64) {
	sources, components := s.Matrix(job.ID, "sources", ""), s.Components(job.ID)
	matched = score.Assign(changed(mat.NewDense(truth.RawMatrix().Cols, len(components), nil), func(i, j int, _ float64) float64 {
		return math.Abs(stat.Correlation(mat.Col(nil, i, truth), mat.Col(nil, j, sources), nil))
	}))
	for _, c := range matched {
		stability = append(stability, *components[c].Stability)
	}
	return matched, stability
}

func twoAmongGaussians(seed uint64) simulate.Mixture {
	return simulate.NewMixture(simulate.Rand(seed), 5000, 6, slices.Concat(laplace(1), []simulate.Density{simulate.Uniform}, simulate.Repeat(simulate.Gaussian, 4))...)
}

func TestGaussianSourcesAreOneStableSubspace(t *testing.T) {
	s := start(t)
	for seed := range uint64(2) {
		m := twoAmongGaussians(seed)
		id := s.UploadMatrix(m.X, "").ID
		for _, algorithm := range []string{"adaptive", "fastica"} {
			for _, method := range []string{"icasso", "raicar", "split_half"} {
				job := s.Run("reliability", id, params{"method": method, "algorithm": algorithm})
				got := icadtest.Result[reliabilityResult](t, job)
				matched, stability := stabilityOf(s, job, m.Sources)
				if min(stability[0], stability[1]) <= 0.9 || stat.Mean(stability[2:], nil) >= 0.8 || floats.Max(stability[2:]) >= 0.9 {
					t.Errorf("seed %d, %s, %s: stability %.3f", seed, algorithm, method, stability)
				}
				gaussian := slices.Sorted(slices.Values(matched[2:]))
				if len(got.Subspaces) != 1 || !got.Subspaces[0].Stable || !slices.Equal(got.Subspaces[0].Components, gaussian) || !warned(job, "stable_subspace") {
					t.Errorf("seed %d, %s, %s: subspaces %v, want a stable one of %v", seed, algorithm, method, got.Subspaces, gaussian)
				}
				if !slices.Equal(slices.Sorted(slices.Values(got.Ranking[2:])), gaussian) {
					t.Errorf("seed %d, %s, %s: ranking %v does not end with %v", seed, algorithm, method, got.Ranking, gaussian)
				}
			}
		}
	}
}

func TestSurplusNoiseComponentsHaveNoStableSpan(t *testing.T) {
	s, r := start(t), simulate.Rand(5)
	m := simulate.NewMixture(r, 4000, 20, laplace(3)...)
	job := s.Run("reliability", s.UploadMatrix(simulate.AddNoise(r, m.X, 0.3), "").ID, params{"components": 6, "algorithm": "fastica"})
	got := icadtest.Result[reliabilityResult](t, job)
	if _, stability := stabilityOf(s, job, m.Sources); floats.Min(stability) < 0.9 || len(got.Subspaces) != 1 || got.Subspaces[0].Stable {
		t.Errorf("stability %.3f, subspaces %v", stability, got.Subspaces)
	}
}

func TestEveryAlgorithmAndResamplingFindsTrueSourcesStable(t *testing.T) {
	s, r := start(t), simulate.Rand(6)
	sources := simulate.Autoregress(simulate.Sources(r, 6000, simulate.Repeat(simulate.Sparse(0.1), 3)...), 0.8, 0.3, -0.6)
	id := s.UploadMatrix(simulate.AddNoise(r, simulate.Mix(sources, simulate.Conditioned(r, 7, 3, 2, 1)), 0.2), "").ID
	cases := []params{{"resample": "init"}, {"resample": "bootstrap"}, {"whitening": "zca"}, {"algorithm": "jade", "resample": "init"}, {"algorithm": "sobi", "method": "split_half"}}
	for _, a := range ica.Algorithms {
		cases = append(cases, params{"algorithm": a.Name})
	}
	for _, p := range cases {
		p["runs"] = 4
		job := s.Run("reliability", id, p)
		got := icadtest.Result[reliabilityResult](t, job)
		if _, stability := stabilityOf(s, job, sources); floats.Min(stability) < 0.9 || got.Components != 3 || (got.BlockLength > 1) != (p["resample"] != "init") {
			t.Errorf("%v: %d components, stability %.3f, blocks of %d", p, got.Components, stability, got.BlockLength)
		}
	}
	if lone := s.Components(s.Run("reliability", id, params{"components": 1}).ID); len(lone) != 1 || *lone[0].Stability < 0.9 {
		t.Errorf("the first principal component alone: %+v", lone)
	}
}

func TestAReliabilityResultIsAModel(t *testing.T) {
	s, m := start(t), simulate.NewMixture(simulate.Rand(7), 3000, 4, laplace(4)...)
	id := s.UploadMatrix(m.X, "").ID
	job := s.Run("reliability", id, params{"runs": 5})
	sources, mixing := s.Matrix(job.ID, "sources", ""), s.Matrix(job.ID, "mixing", "")
	cleaned := changed(m.X, func(i, j int, v float64) float64 { return v - sources.At(i, 1)*mixing.At(j, 1) })
	if !mat.EqualApprox(s.Matrix(job.ID, "cleaned", "exclude=1"), cleaned, 1e-9) {
		t.Error("cleaned is not the data less the component")
	}
	if applied := s.Run("apply", id, params{"model_job_id": job.ID}); !mat.EqualApprox(s.Matrix(applied.ID, "sources", ""), sources, 1e-9) {
		t.Error("apply gives other sources")
	}
	for _, kind := range []string{"ica", "reliability"} {
		if warm := s.Run(kind, id, params{"init_job_id": job.ID}); floats.Min(score.Recovery(s.Matrix(warm.ID, "sources", ""), sources)) < 0.999 {
			t.Errorf("%s from this model gives other sources", kind)
		}
	}
	got, similarity, points := icadtest.Result[reliabilityResult](t, job), s.Matrix(job.ID, "similarity", ""), s.Matrix(job.ID, "embedding", "")
	for a, cluster := range got.Clusters {
		for b, other := range got.Clusters {
			if same := cluster == other; same != (similarity.At(a, b) > 0.9) || same != (floats.Distance(points.RawRowView(a), points.RawRowView(b), 2) < 0.5) {
				t.Fatalf("estimates %d and %d, of components %d and %d, have similarity %.3f", a, b, cluster, other, similarity.At(a, b))
			}
		}
	}
	for component, estimate := range got.Centrotypes {
		if got.Clusters[estimate] != component || len(got.Clusters) != 20 {
			t.Errorf("centrotypes %v are not in their clusters %v", got.Centrotypes, got.Clusters)
		}
	}
}

func TestRunsThatStopShortAreCountedAndKept(t *testing.T) {
	s := start(t)
	job := s.Run("reliability", s.UploadMatrix(twoAmongGaussians(1).X, "").ID, params{"algorithm": "fastica", "max_iterations": 1, "runs": 6})
	if got := icadtest.Result[reliabilityResult](t, job); got.FailedRuns != 6 || len(got.Clusters) != 36 || !warned(job, "failed_runs") {
		t.Errorf("%d failed runs and %d estimates; warnings %v", got.FailedRuns, len(got.Clusters), job.Warnings)
	}
}

func TestGroupsAreSplitByDataset(t *testing.T) {
	s, r := start(t), simulate.Rand(8)
	// The last two sources are mixed another way in each recording, though steadily within it.
	mixing := simulate.Conditioned(r, 4, 2, 1.5, 1.2, 1)
	var recordings []string
	for _, angle := range []float64{0, 0.7} {
		sources := simulate.Sources(r, 4000, laplace(4)...)
		turn := mat.NewDense(4, 4, []float64{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, math.Cos(angle), -math.Sin(angle), 0, 0, math.Sin(angle), math.Cos(angle)})
		recordings = append(recordings, s.UploadMatrix(simulate.Mix(simulate.Mix(sources, turn), mixing), "").ID)
	}
	maps := blobs(r, 4)
	var subjects []string
	for range 4 {
		subjects = append(subjects, scan(s, r, maps, ""))
	}
	for wantStable, ids := range map[int][]string{2: recordings, 4: subjects} {
		job := s.RunGroup("reliability", ids, params{"method": "split_half", "runs": 4})
		components := s.Components(job.ID)
		stable := slices.DeleteFunc(slices.Clone(components), func(c kind.Component) bool { return *c.Stability < 0.9 })
		if got := icadtest.Result[reliabilityResult](t, job); got.SplitBy != "dataset" || len(components) != 4 || len(stable) != wantStable {
			t.Errorf("%d datasets, split by %s: %d of %d components are stable, want %d of 4", len(ids), got.SplitBy, len(stable), len(components), wantStable)
		}
	}
}

// beatsAMinute finds the period of a 250 Hz signal, between 70 and 160 beats a minute.
func beatsAMinute(x []float64) float64 {
	correlations := make([]float64, 215)
	for lag := 94; lag < len(correlations); lag++ {
		correlations[lag] = stat.Correlation(x[lag:], x[:len(x)-lag], nil)
	}
	return 60 * 250 / float64(floats.MaxIdx(correlations))
}

// The mother's heart fills four dimensions whose signals depend on one another, so runs may turn within those.
func TestHeartbeatsAreStable(t *testing.T) {
	s := start(t)
	id := s.Upload(realdata.Read(t, "ecg/foetal_ecg.dat"), "").ID
	for _, algorithm := range []string{"adaptive", "fastica", "jade"} {
		job := s.Run("reliability", id, params{"algorithm": algorithm})
		sources, got := s.Matrix(job.ID, "sources", ""), icadtest.Result[reliabilityResult](t, job)
		var mother, foetus float64
		for i, c := range s.Components(job.ID) {
			if c.Kurtosis < 1.5 {
				continue
			}
			if rate := beatsAMinute(mat.Col(nil, i, sources)); math.Abs(rate-134) < 4 {
				foetus = max(foetus, *c.Stability)
			} else if math.Abs(rate-81) < 4 {
				mother = max(mother, *c.Stability)
			}
			if *c.Stability < 0.8 && !slices.ContainsFunc(got.Subspaces, func(span reliability.Subspace) bool { return span.Stable && slices.Contains(span.Components, i) }) {
				t.Errorf("%s: heartbeat %d has stability %.2f, and is in no stable subspace", algorithm, i, *c.Stability)
			}
		}
		if foetus < 0.9 || mother < 0.8 {
			t.Errorf("%s: the foetal heartbeat has stability %.2f, and the mother's %.2f", algorithm, foetus, mother)
		}
	}
}

func TestTheBlinkIsStable(t *testing.T) {
	if testing.Short() {
		t.Skip("twenty fits of a whole recording")
	}
	s := start(t)
	eeg := s.UploadFiles("", realdata.Path(t, "eeg/eeglab_data.set"), realdata.Path(t, "eeg/eeglab_data.fdt")).ID
	job := s.Run("reliability", eeg, params{"reference_channels": []string{"FPz"}, "highpass_hz": 1})
	blink := slices.MaxFunc(s.Components(job.ID), func(a, b kind.Component) int {
		return cmp.Compare(math.Abs(a.ReferenceCorrelation["FPz"]), math.Abs(b.ReferenceCorrelation["FPz"]))
	})
	if *blink.Stability < 0.9 || blink.Kurtosis < 10 {
		t.Errorf("the blink has kurtosis %.1f and stability %.3f", blink.Kurtosis, *blink.Stability)
	}
}

func TestOneSeedGivesTheSameBytesOnAnyCores(t *testing.T) {
	s := start(t)
	defer parallel.SetCores(parallel.Cores())
	r := simulate.Rand(9)
	id := s.UploadMatrix(simulate.Autoregress(simulate.AddNoise(r, simulate.NewMixture(r, 20_000, 12, laplace(4)...).X, 0.5), 0.5), "").ID
	for _, c := range []struct {
		kind     string
		p        params
		matrices []string
	}{
		{"order", nil, nil},
		{"reliability", params{"runs": 4}, []string{"unmixing", "similarity", "embedding"}},
		{"reliability", params{"runs": 4, "method": "raicar", "algorithm": "fastica"}, []string{"unmixing"}},
		{"reliability", params{"runs": 4, "method": "split_half", "algorithm": "fastica"}, []string{"unmixing"}},
		{"sweep", params{"orders": []int{3, 4}}, nil},
	} {
		var outputs [][]byte
		for _, cores := range []int{1, 3} {
			parallel.SetCores(cores)
			job := s.Run(c.kind, id, c.p)
			output := slices.Clone([]byte(job.Result))
			for _, name := range c.matrices {
				output = append(output, s.Get(fmt.Sprintf("/v1/jobs/%s/matrices/%s?format=npy", job.ID, name))...)
			}
			outputs = append(outputs, output)
		}
		if !bytes.Equal(outputs[0], outputs[1]) {
			t.Errorf("%s %v differs between 1 and 3 cores", c.kind, c.p)
		}
	}
}

func TestReliabilityRefusals(t *testing.T) {
	s := start(t)
	id := s.UploadMatrix(twoAmongGaussians(1).X, "").ID
	wantRefused(t, s, "reliability", id, params{"runs": 1}, "runs")
	wantRefused(t, s, "reliability", id, params{"method": "split_half", "runs": 5}, "runs", "odd")
	wantRefused(t, s, "reliability", id, params{"method": "split_half", "resample": "init"}, "resample", "icasso")
	wantRefused(t, s, "reliability", id, params{"algorithm": "amuse", "resample": "init"}, "resample", "bootstrap")
}
