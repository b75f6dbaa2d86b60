package linear_test

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/icad-project/icad/internal/daemon"
	"github.com/icad-project/icad/internal/engine/ica"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/engine/score"
	"github.com/icad-project/icad/internal/engine/simulate"
	"github.com/icad-project/icad/internal/icadtest"
)

func TestAModelKeepsItsConventions(t *testing.T) {
	s := start(t)
	truth := simulate.NewMixture(simulate.Rand(2), 5000, 4, simulate.Laplace, simulate.Uniform, simulate.Exponential, simulate.Laplace)
	x := mapped(truth.X, func(_, j int, v float64) float64 { return v + 100*float64(j) })
	data := s.UploadMatrix(x, "")
	job := s.Run("ica", data.ID, nil)
	if len(job.Warnings) > 0 || job.Params["algorithm"] != ica.Algorithms[0].Name || job.Params["whitening"] != "pca" || job.Params["tolerance"] == nil {
		t.Errorf("warnings %v, parameters %v", job.Warnings, job.Params)
	}
	if r := result(t, job); !r.Converged || len(r.History) != r.Iterations || r.Rank != 4 {
		t.Errorf("result %+v", r)
	}
	wantRoundTrip(t, s, job.ID, x, 1e-10)
	sources, mixing, components := s.Matrix(job.ID, "sources", ""), s.Matrix(job.ID, "mixing", ""), s.Components(job.ID)
	wantRecovered(t, sources, truth.Sources, 0.995)
	for i, c := range components {
		y, a := mat.Col(nil, i, sources), mat.Col(nil, i, mixing)
		got := []float64{0, 1, c.Skewness, c.Kurtosis + 3, c.ExplainedVariance}
		want := []float64{stat.Mean(y, nil), stat.Moment(2, y, nil), stat.Moment(3, y, nil), stat.Moment(4, y, nil), floats.Dot(a, a) / mat.Trace(covariance(x))}
		if !floats.EqualApprox(got, want, 1e-5) || c.NearGaussian {
			t.Errorf("component %d has moments and share %v, but its source has %v", i, got, want)
		}
		if floats.Max(a) < -floats.Min(a) || c.ExplainedVariance > components[max(0, i-1)].ExplainedVariance {
			t.Errorf("component %d is out of order or has the wrong sign: %v", i, a)
		}
	}
	wantClose(t, "picked sources", s.Matrix(job.ID, "sources", "components=3,1"), columns(sources, 3, 1), 1e-13)
	var want mat.Dense
	want.Sub(x, product(columns(sources, 0, 3), columns(mixing, 0, 3).T()))
	wantClose(t, "cleaned", s.Matrix(job.ID, "cleaned", "exclude=0,3"), &want, 1e-12)

	byKurtosis := s.Components(s.Run("ica", data.ID, params{"sort": "kurtosis"}).ID)
	for i, c := range byKurtosis[1:] {
		if c.Kurtosis > byKurtosis[i].Kurtosis {
			t.Errorf("sorted by kurtosis, %g follows %g", c.Kurtosis, byKurtosis[i].Kurtosis)
		}
	}
	for _, query := range []string{"cleaned?exclude=4", "sources?components=4", "sources?exclude=0", "mixing?components=0", "sources?order=2", "sources?estimator=lmmse"} {
		if reply := s.Do("GET", "/v1/jobs/"+job.ID+"/matrices/"+query, nil); reply.Status != 422 {
			t.Errorf("%s answered %d", query, reply.Status)
		}
	}
}

func TestEveryAlgorithmSeparatesWithItsDefaults(t *testing.T) {
	s, r := start(t), simulate.Rand(3)
	sources := simulate.Autoregress(simulate.Sources(r, 10000, simulate.Repeat(simulate.Laplace, 3)...), 0.5, 0, -0.5)
	x := simulate.Mix(sources, simulate.Conditioned(r, 3, 3, 2, 1))
	data := s.UploadMatrix(x, "")
	for _, a := range ica.Algorithms {
		t.Run(a.Name, func(t *testing.T) {
			s := s.For(t)
			job := s.Run("ica", data.ID, params{"algorithm": a.Name})
			wantRecovered(t, s.Matrix(job.ID, "sources", ""), sources, 0.99)
			wantRoundTrip(t, s, job.ID, x, 1e-10)
		})
	}
}

func TestAutoKeepsJustTheSources(t *testing.T) {
	s, r := start(t), simulate.Rand(4)
	referenced := lessRowMeans(laplace(5, 2000, 7, 6).X)
	offset := mapped(referenced, func(_, j int, v float64) float64 { return 10*v + 1e4 + 7*float64(j) })
	floor := func(noise *mat.Dense) []byte {
		noise.Add(times(noise, 0.3), laplace(6, 5000, 30, 8).X)
		return icadtest.NPY(noise)
	}
	equal := func(densities ...simulate.Density) []byte { // Two strong sources over equal ones.
		n := len(densities)
		singular := slices.Concat([]float64{9, 5}, slices.Repeat([]float64{1}, n-2))
		return icadtest.NPY(simulate.Mix(simulate.Sources(r, 5000, densities...), simulate.Conditioned(r, n, singular...)))
	}
	for name, c := range map[string]struct {
		file             []byte
		components, rank int
	}{
		"average reference":       {icadtest.NPY(referenced), 6, 6},
		"the same as float32":     {icadtest.NPY32(referenced), 6, 6},
		"offsets as float32":      {icadtest.NPY32(offset), 6, 6},
		"offsets as float64":      {icadtest.NPY(offset), 6, 6},
		"offsets with six digits": {csv(offset, 6, letters(7)...), 6, 6},
		"few sources, no noise":   {icadtest.NPY(laplace(7, 2000, 40, 5).X), 5, 5},
		"already white":           {icadtest.NPY(simulate.Mix(base().Sources, simulate.Orthonormal(r, 6, 6))), 6, 6},
		"white floor":             {floor(simulate.Noise(r, 5000, 30)), 8, 30},
		"autoregressive floor":    {floor(simulate.Autoregress(simulate.Noise(r, 5000, 30), 0.9)), 8, 30},
		"referenced floor":        {icadtest.NPY(lessRowMeans(simulate.AddNoise(r, laplace(8, 5000, 30, 8).X, 0.3))), 8, 29},
		"equal Laplace sources":   {equal(simulate.Repeat(simulate.Laplace, 12)...), 12, 12},
		"kurtoses that cancel":    {equal(slices.Concat(simulate.Repeat(simulate.Laplace, 4), simulate.Repeat(simulate.Uniform, 5))...), 9, 9},
	} {
		t.Run(name, func(t *testing.T) {
			s := s.For(t)
			job := s.Run("whiten", s.Upload(c.file, "").ID, nil)
			if wantComponents(t, job, c.components); result(t, job).Rank != c.rank {
				t.Errorf("rank %d, want %d", result(t, job).Rank, c.rank)
			}
		})
	}
	data := s.UploadMatrix(referenced, "")
	wantRoundTrip(t, s, s.Run("ica", data.ID, nil).ID, referenced, 1e-10)
	wantText(t, s.RunFailed("ica", data.ID, params{"components": 7}).Message, "rank 6")

	capped := s.Run("ica", s.UploadMatrix(laplace(9, 50, 8, 8).X, "").ID, nil)
	wantComponents(t, capped, 5)
	wantWarning(t, capped, "components_capped", "50 samples")
	wantWarning(t, capped, "few_samples")
}

func TestLagsKeepAFloorThatIsNotWhite(t *testing.T) {
	s, r := start(t), simulate.Rand(10)
	sources := simulate.Autoregress(simulate.Noise(r, 20000, 5), 0.9, 0.6, 0.3, -0.3, -0.6)
	data := s.UploadMatrix(simulate.Mix(sources, mat.NewDiagDense(5, []float64{5, 1, 1, 1, 1})), "")
	job := s.Run("ica", data.ID, params{"algorithm": "sobi", "lags": []int{1, 2, 3}})
	wantRecovered(t, s.Matrix(job.ID, "sources", ""), sources, 0.99)
	if len(job.Warnings) > 0 {
		t.Errorf("warnings %v", job.Warnings)
	}
	twins := simulate.Mix(simulate.Autoregress(simulate.Noise(r, 5000, 3), 0.8, 0.8, 0), simulate.Conditioned(r, 3, 3, 2, 1))
	wantWarning(t, s.Run("ica", s.UploadMatrix(twins, "").ID, params{"algorithm": "amuse"}), "similar_spectra")
}

func TestDependentChannelsAreNamed(t *testing.T) {
	s, x, r := start(t), base().X, simulate.Rand(11)
	for want, extra := range map[string]func(i int) float64{
		": c, g":    func(i int) float64 { return x.At(i, 2) },
		": a, e, g": func(i int) float64 { return (x.At(i, 0) + x.At(i, 4)) / 2 * (1 + 1e-5*r.NormFloat64()) },
	} {
		job := s.Run("ica", s.Upload(csv(beside(x, column(2000, extra)), -1, letters(7)...), "").ID, nil)
		wantComponents(t, job, 6)
		wantWarning(t, job, "dependent_channels", want)
	}
}

func TestNoResultDependsOnScale(t *testing.T) {
	s, truth := start(t), base()
	want := s.Matrix(s.Run("ica", s.UploadMatrix(truth.X, "").ID, nil).ID, "sources", "")
	for _, gain := range []float64{1e-13, 1e13, 1e-100, 1e100} {
		job := s.Run("ica", s.UploadMatrix(times(truth.X, gain), "").ID, nil)
		wantClose(t, fmt.Sprint("sources at ", gain), s.Matrix(job.ID, "sources", ""), want, 1e-4)
	}

	x := mapped(truth.X, func(_, j int, v float64) float64 { return float64(float32(v * []float64{1e-13, 1e-5}[j/3])) })
	data := s.Upload(icadtest.NPY32(x), "")
	for _, scale := range []string{"auto", "channel", "none"} {
		job := s.Run("ica", data.ID, params{"scale": scale})
		wantRecovered(t, s.Matrix(job.ID, "sources", ""), truth.Sources, 0.98)
		wantRoundTrip(t, s, job.ID, x, 1e-9)
	}
	reduced := s.Run("whiten", data.ID, params{"components": 3})
	kept := covariance(product(s.Matrix(reduced.ID, "whitened", ""), s.Matrix(reduced.ID, "dewhitening", "").T()))
	if share := mat.Trace(kept.Slice(0, 3, 0, 3)) / mat.Trace(covariance(columns(x, 0, 1, 2))); share < 0.7 || len(result(t, reduced).Scale.Groups) != 2 {
		t.Errorf("reduction kept %.2f of the small channels, under scale %v", share, result(t, reduced).Scale)
	}
}

func TestChannelsLeftOutPassThrough(t *testing.T) {
	s, truth := start(t), base()
	gappy := column(2000, func(i int) float64 { return math.Sqrt(float64(i%7 - 1)) })
	x := beside(beside(column(2000, func(int) float64 { return 0.1 }), truth.X), beside(gappy, mat.NewDense(2000, 1, nil)))
	job := s.Run("ica", s.Upload(csv(x, -1, letters(9)...), "").ID, params{"exclude_channels": []any{"h"}})
	wantWarning(t, job, "constant_channels", ": a, i")
	wantRecovered(t, s.Matrix(job.ID, "sources", ""), truth.Sources, 0.98)
	wantClose(t, "left-out channels", columns(s.Matrix(job.ID, "cleaned", everyComponent(6)), 0, 7, 8), columns(x, 0, 7, 8), 0)
	wantClose(t, "their weights", columns(s.Matrix(job.ID, "unmixing", ""), 0, 7, 8), mat.NewDense(6, 3, nil), 0)

	// This one is constant only where it is fitted.
	flat := s.UploadMatrix(beside(truth.X, column(2000, func(i int) float64 { return 0.1 + float64(i/1990) })), "sample_rate=100")
	for _, highpass := range []any{nil, 1} {
		wantWarning(t, s.Run("ica", flat.ID, params{"exclude_samples": [][]int{{1990, 2000}}, "highpass_hz": highpass}), "constant_channels")
	}
}

func TestWhatCannotWorkIsRefusedAtSubmission(t *testing.T) {
	s, x := start(t), base().X
	good, rated := s.UploadMatrix(x, "").ID, s.UploadMatrix(x, "sample_rate=100").ID
	holed := mat.DenseCopyOf(x)
	holed.Set(1234, 3, math.NaN())
	for _, c := range []struct {
		id     string
		params params
		says   []string
	}{
		{s.UploadMatrix(mapped(x, func(_, j int, _ float64) float64 { return float64(j) }), "").ID, nil, []string{"every sample is the same"}},
		{s.UploadMatrix(rowsOf(x, 0, 1), "").ID, nil, []string{"one sample"}},
		{s.UploadMatrix(columns(x, 0), "").ID, nil, []string{"one channel"}},
		{s.UploadMatrix(rowsOf(x, 0, 200).T(), "").ID, nil, []string{"rows=samples", "rows=channels"}},
		{s.UploadMatrix(holed, "").ID, nil, []string{"row 1234, column 3", "skip"}},
		{good, params{"components": 7}, []string{"rank is at most 6"}},
		{good, params{"components": 2.5}, []string{"whole number"}},
		{good, params{"channels": []any{"Cz"}}, []string{`"Cz"`}},
		{good, params{"reference_channels": []any{6}}, []string{"no channel 6"}},
		{good, params{"highpass_hz": 1}, []string{"sample_rate"}},
		{rated, params{"lowpass_hz": 50}, []string{"half the sample rate"}},
		{rated, params{"lowpass_hz": 5, "highpass_hz": 10}, []string{"below lowpass_hz"}},
		{good, params{"exclude_samples": [][]int{{0, 2000}}}, []string{"nothing to fit"}},
		{good, params{"algorithm": "adaptive", "whitening": "bias_corrected"}, []string{"unconstrained"}},
		{good, params{"algorithm": "picard", "orthogonal": false, "whitening": "bias_corrected"}, []string{"unconstrained"}},
		{good, params{"algorithm": "gaussian_moments", "whitening": "pca"}, []string{"bias_corrected"}},
		{good, params{"algorithm": "fastica", "lags": []int{1}}, []string{"lags"}},
		{good, params{"algorithm": "amuse", "lags": []int{1, 2}}, []string{"one lag"}},
		{good, params{"noise_covariance": [][]float64{{1, 0}, {0, 1}}}, []string{"6 fitted channels"}},
		{good, params{"channels": []any{0, 1}, "noise_covariance": [][]float64{{1, 2}, {2, 1}}}, []string{"semidefinite"}},
		{good, params{"subject_components": 5}, []string{"NIfTI"}},
		{good, params{"mask_dataset_id": good}, []string{"NIfTI"}},
	} {
		wantText(t, s.SubmitRefused("ica", c.id, c.params).Detail, c.says...)
	}
}

func TestGaussianComponentsAreMarked(t *testing.T) {
	s, r := start(t), simulate.Rand(12)
	marked := func(jobID string) (n int) {
		for _, c := range s.Components(jobID) {
			if c.NearGaussian {
				n++
			}
		}
		return n
	}
	noise := s.Run("ica", s.UploadMatrix(simulate.Noise(r, 5000, 20), "").ID, nil)
	if wantWarning(t, noise, "near_gaussian", "mean nothing"); marked(noise.ID) != 20 {
		t.Errorf("%d of 20 noise components are marked", marked(noise.ID))
	}
	truth := simulate.NewMixture(r, 5000, 23, slices.Concat(simulate.Repeat(simulate.Laplace, 3), simulate.Repeat(simulate.Gaussian, 20))...)
	job := s.Run("ica", s.UploadMatrix(truth.X, "").ID, nil)
	wantRecovered(t, s.Matrix(job.ID, "sources", ""), columns(truth.Sources, 0, 1, 2), 0.97)
	if !result(t, job).Converged || marked(job.ID) != 20 {
		t.Errorf("%d components are marked, and the result is %+v", marked(job.ID), result(t, job))
	}
	// Three modes, with the skewness and kurtosis of a Gaussian.
	modes := simulate.Blend(simulate.Gaussian, []float64{1, 4, 1}, []float64{-1, 0, 1}, []float64{0.1, 0.1, 0.1})
	if n := marked(s.Run("ica", s.UploadMatrix(simulate.NewMixture(r, 5000, 2, modes, simulate.Laplace).X, "").ID, nil).ID); n != 0 {
		t.Errorf("a source with three modes is marked as near Gaussian")
	}
}

func TestSpikesAndEarlyStopsAreReported(t *testing.T) {
	s, x := start(t), base().X
	wantWarning(t, s.Run("ica", s.UploadMatrix(x, "").ID, params{"max_iterations": 1}), "not_converged")
	x.Set(1500, 2, 1e3)
	wantWarning(t, s.Run("ica", s.UploadMatrix(x, "").ID, params{"exclude_samples": [][]int{{10, 90}}}), "spike", "1500")
}

func TestSeedsAgreeAndCoresChangeNothing(t *testing.T) {
	s := start(t)
	defer parallel.SetCores(parallel.Cores())
	data := s.UploadMatrix(laplace(13, 60000, 6, 6).X, "sample_rate=250")
	run := func(cores, seed int) string {
		parallel.SetCores(cores)
		return s.Run("ica", data.ID, params{"seed": seed, "highpass_hz": 1, "temporal_whitening": 2}).ID
	}
	one, many := run(1, 0), run(3, 0)
	for _, path := range []string{"/components", "/matrices/unmixing", "/matrices/cleaned?exclude=1&format=npy"} {
		if !bytes.Equal(s.Get("/v1/jobs/"+one+path), s.Get("/v1/jobs/"+many+path)) {
			t.Errorf("%s differs between 1 and 3 cores", path)
		}
	}
	wantClose(t, "mixing under another seed", s.Matrix(run(2, 7), "mixing", ""), s.Matrix(one, "mixing", ""), 0.02)
}

func TestAWarmStartNeedsFewerIterations(t *testing.T) {
	s, x := start(t), base().X
	first := s.Run("ica", s.Upload(csv(x, -1, letters(6)...), "").ID, params{"algorithm": "fastica"})
	swapped := s.Upload(csv(columns(x, 5, 4, 3, 2, 1, 0), -1, "f", "e", "d", "c", "b", "a"), "")
	again := s.Run("ica", swapped.ID, params{"algorithm": "fastica", "init_job_id": first.ID, "whitening": "zca"})
	if cold, warm := result(t, first).Iterations, result(t, again).Iterations; warm > 2 || cold < 4 {
		t.Errorf("%d iterations from cold, and %d from the answer", cold, warm)
	}
	wantText(t, s.SubmitRefused("ica", swapped.ID, params{"init_job_id": first.ID, "components": 3}).Detail, "6 components")
	wantText(t, s.SubmitRefused("ica", swapped.ID, params{"init_job_id": first.ID, "exclude_channels": []any{"c"}}).Detail, `"c"`)
}

func TestNoiseAwareModels(t *testing.T) {
	s, r := start(t), simulate.Rand(14)
	sources, mixing := simulate.Sources(r, 40000, simulate.Repeat(simulate.Sparse(0.2), 4)...), simulate.Conditioned(r, 9, 3, 2, 1.5, 1)
	data := s.UploadMatrix(simulate.AddNoise(r, simulate.Mix(sources, mixing), math.Sqrt(0.5)), "")
	mixingError := func(jobID string) float64 {
		var inverse mat.Dense
		if err := inverse.Solve(s.Matrix(jobID, "mixing", ""), identity(9)); err != nil {
			t.Fatal(err)
		}
		return score.Amari(&inverse, mixing)
	}
	plain, known := s.Run("ica", data.ID, params{"algorithm": "fastica"}), make([][]float64, 9)
	for j := range known {
		known[j] = mat.Row(nil, j, times(identity(9), 0.5))
	}
	for _, p := range []params{
		{"whitening": "bias_corrected"}, {"algorithm": "jade", "noise_variance": 0.5}, {"algorithm": "gaussian_moments", "noise_covariance": known},
	} {
		job := s.Run("ica", data.ID, p)
		if wantComponents(t, job, 4); mixingError(job.ID) > mixingError(plain.ID)/2 {
			t.Errorf("%v: Amari index %.4f against plain FastICA's %.4f", p, mixingError(job.ID), mixingError(plain.ID))
		}
		if v := result(t, job).NoiseVariance; p["noise_covariance"] == nil && math.Abs(v-0.5) > 0.01 {
			t.Errorf("%v: noise variance %g", p, v)
		}
		// The rounded cross-covariance pairs each estimate with its source, and signs it.
		linear := s.Matrix(job.ID, "sources", "")
		aligned := product(sources, mapped(product(sources.T(), linear), func(_, _ int, v float64) float64 { return math.Round(v / 40000) }))
		var errors []float64
		for _, estimator := range []string{"linear", "lmmse", "map"} {
			var miss mat.Dense
			miss.Sub(s.Matrix(job.ID, "sources", "estimator="+estimator), aligned)
			errors = append(errors, mat.Norm(&miss, 2))
		}
		if !(errors[0] > errors[1] && errors[1] > errors[2]) {
			t.Errorf("%v: the linear, lmmse and map errors are %.1f", p, errors)
		}
	}
}

func TestADatasetOverTheBudgetIsReadTwice(t *testing.T) {
	s := icadtest.Start(t, func(c *daemon.Config) { c.Temporary, c.MemoryLimit = true, 14<<20 })
	truth := laplace(15, 60000, 64, 4)
	data := s.UploadMatrix(truth.X, "sample_rate=100") // 31 MB, and 15 as float32.
	job := s.Run("ica", data.ID, params{"components": 4, "highpass_hz": 1})
	wantRecovered(t, s.Matrix(job.ID, "sources", ""), truth.Sources, 0.999)
	wantText(t, s.SubmitRefused("ica", data.ID, nil).Detail, "memory")
}
