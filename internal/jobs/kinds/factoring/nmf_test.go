package factoring_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/daemon"
	"github.com/icad-project/icad/internal/icadtest"
)

type params = icadtest.Params

type fitResult struct {
	Components    int
	Loss, Solver  string
	Fixed         string
	Converged     bool
	Iterations    int
	RelativeError float64 `json:"relative_error"`
	LossValue     float64 `json:"loss_value"`
}

type rankResult struct {
	Recommended int
	Reason      string
	Ranks       []struct {
		Rank       int
		Perplexity float64
		Cophenetic float64 `json:"cophenetic_correlation"`
		LeafOrder  []int   `json:"leaf_order"`
		Clusters   []int
	}
}

func filled(rows, cols int, cell func(i, j int) float64) *mat.Dense {
	m := mat.NewDense(rows, cols, nil)
	m.Apply(func(i, j int, _ float64) float64 { return cell(i, j) }, m)
	return m
}

func changed(m *mat.Dense, cell func(i, j int, v float64) float64) *mat.Dense {
	var out mat.Dense
	out.Apply(cell, m)
	return &out
}

func product(sources, mixing mat.Matrix) *mat.Dense {
	var m mat.Dense
	m.Mul(sources, mixing.T())
	return &m
}

func lowRank(rng *rand.Rand, rows, cols, k int) *mat.Dense {
	uniform := func(_, _ int) float64 { return rng.Float64() }
	return product(filled(rows, k, uniform), filled(cols, k, uniform))
}

func noisy(rng *rand.Rand, x *mat.Dense) *mat.Dense {
	return changed(x, func(_, _ int, v float64) float64 { return v * (1 + 0.1*rng.Float64()) })
}

func distance(got, want mat.Matrix) float64 {
	var d mat.Dense
	d.Sub(got, want)
	return mat.Norm(&d, 2) / mat.Norm(want, 2)
}

func requireNear(t *testing.T, what string, got, want mat.Matrix, bound float64) {
	t.Helper()
	if d := distance(got, want); !(d <= bound) {
		t.Errorf("%s is off by %.3g of its size, want at most %g", what, d, bound)
	}
}

// named writes CSV whose rows and columns are the given ones of m, named by prefix and number.
func named(m *mat.Dense, rowPrefix, colPrefix string, rows, cols []int) []byte {
	text := []byte("name")
	for _, j := range cols {
		text = fmt.Appendf(text, ",%s%d", colPrefix, j)
	}
	for _, i := range rows {
		text = fmt.Appendf(text, "\n%s%d", rowPrefix, i)
		for _, j := range cols {
			text = fmt.Appendf(text, ",%v", m.At(i, j))
		}
	}
	return text
}

func upTo(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

func TestRankThreeWithZerosAtAnyScaleAndWithGaps(t *testing.T) {
	s, rng := icadtest.Start(t), rand.New(rand.NewPCG(1, 1))
	x := changed(lowRank(rng, 60, 20, 3), func(i, j int, v float64) float64 { return v * float64(min(1, i^7)*min(1, j^4)) })
	for _, loss := range []string{"frobenius", "kl", "l1"} {
		job := s.Run("nmf", s.UploadMatrix(x, "").ID, params{"components": 3, "loss": loss})
		result, sources, mixing := icadtest.Result[fitResult](t, job), s.Matrix(job.ID, "sources", ""), s.Matrix(job.ID, "mixing", "")
		if mat.Sum(sources.RowView(7)) != 0 || mat.Sum(mixing.RowView(4)) != 0 || result.RelativeError > 1e-3 || !result.Converged || len(job.Warnings) > 0 {
			t.Errorf("%s: %+v %v, with loadings %v and %v", loss, result, job.Warnings, sources.RawRowView(7), mixing.RawRowView(4))
		}
		tiny := s.UploadMatrix(changed(x, func(_, _ int, v float64) float64 { return v * 1e-13 }), "")
		if got := icadtest.Result[fitResult](t, s.Run("nmf", tiny.ID, params{"components": 3, "loss": loss})); math.Abs(got.RelativeError-result.RelativeError) > 1e-7 {
			t.Errorf("%s: × 1e-13 gives the error %g, want %g", loss, got.RelativeError, result.RelativeError)
		}
	}
	gaps := s.UploadMatrix(changed(x, func(_, _ int, v float64) float64 { return []float64{v, math.NaN()}[rng.IntN(10)/9] }), "")
	requireNear(t, "the reconstruction of masked data", s.Matrix(s.Run("nmf", gaps.ID, params{"components": 3}).ID, "reconstruction", ""), x, 1e-3)
	if got := icadtest.Result[rankResult](t, s.Run("nmf_rank", gaps.ID, params{"ranks": []int{1, 2, 3, 4, 5}, "runs": 3})); got.Recommended != 3 {
		t.Errorf("want rank 3: %s", got.Reason)
	}
}

func TestL1IgnoresGrossOutliers(t *testing.T) {
	s, rng := icadtest.Start(t), rand.New(rand.NewPCG(2, 2))
	clean := lowRank(rng, 200, 40, 4)
	for _, size := range []float64{10, 1000} {
		data := s.UploadMatrix(changed(clean, func(_, _ int, v float64) float64 { return v + size*float64(rng.IntN(20)/19)*(0.5+rng.Float64()) }), "")
		off := map[string]float64{}
		for _, loss := range []string{"frobenius", "l1"} {
			off[loss] = distance(s.Matrix(s.Run("nmf", data.ID, params{"components": 4, "loss": loss}).ID, "reconstruction", ""), clean)
		}
		if t.Log(size, off); off["l1"] > 0.01 || off["frobenius"] < 0.5 {
			t.Errorf("with outliers of %g, the errors from the clean matrix are %v", size, off)
		}
	}
}

func TestL1WarnsOfMostlyZeroData(t *testing.T) {
	s, rng := icadtest.Start(t), rand.New(rand.NewPCG(2, 3))
	data := s.UploadMatrix(filled(40, 20, func(_, _ int) float64 { return max(0, rng.NormFloat64()-1) }), "")
	if job := s.Run("nmf", data.ID, params{"components": 2, "loss": "l1"}); !strings.Contains(fmt.Sprint(job.Warnings), "most cells are zero") {
		t.Errorf("the warnings are %v", job.Warnings)
	}
}

func TestWeightsLeaveCellsOut(t *testing.T) {
	s, rng := icadtest.Start(t), rand.New(rand.NewPCG(3, 3))
	clean, weights := lowRank(rng, 80, 30, 3), filled(80, 30, func(_, _ int) float64 { return float64(rng.IntN(5)) })
	data := s.UploadMatrix(changed(clean, func(i, j int, v float64) float64 { return v + 50*max(0, 1-weights.At(i, j)) }), "")
	job := s.Run("nmf", data.ID, params{"components": 3, "weights_dataset_id": s.UploadMatrix(weights, "").ID})
	requireNear(t, "the reconstruction", s.Matrix(job.ID, "reconstruction", ""), clean, 1e-3)
	requireNear(t, "apply", s.Matrix(s.Run("apply", data.ID, params{"model_job_id": job.ID}).ID, "sources", ""), s.Matrix(job.ID, "sources", ""), 1e-3)
}

func TestOnlineTakesOverWhenMemoryIsShort(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	x := icadtest.NPY32(noisy(rng, lowRank(rng, 8000, 300, 4)))
	var results []fitResult
	for _, limit := range []int64{1 << 30, 20 << 20} {
		s := icadtest.Start(t, func(c *daemon.Config) { c.MemoryLimit = limit })
		results = append(results, icadtest.Result[fitResult](t, s.Run("nmf", s.Upload(x, "").ID, params{"components": 4})))
	}
	if batch, online := results[0], results[1]; batch.Solver != "hals" || online.Solver != "online" || online.LossValue > 1.02*batch.LossValue {
		t.Errorf("batch %+v, online %+v", batch, online)
	}
}

func TestApplyReturnsTheFitsOwnFactor(t *testing.T) {
	s, rng := icadtest.Start(t), rand.New(rand.NewPCG(5, 5))
	x := noisy(rng, lowRank(rng, 90, 24, 8))
	data, part := s.Upload(named(x, "r", "c", upTo(90), upTo(24)), ""), s.Upload(named(x, "r", "c", upTo(30), rng.Perm(24)), "")
	for _, p := range []params{
		{"loss": "frobenius"}, {"loss": "kl", "normalize": "sources_l1"}, {"loss": "l1"}, {"solver": "multiplicative", "max_iterations": 5},
		{"l1_sources": 0.05, "l1_mixing": 0.02, "normalize": "mixing_max"}, {"exclude_channels": []any{"c3"}},
	} {
		p["components"] = 7
		job := s.Run("nmf", data.ID, p)
		sources := s.Matrix(job.ID, "sources", "")
		requireNear(t, fmt.Sprint(p), s.Matrix(s.Run("apply", data.ID, params{"model_job_id": job.ID}).ID, "sources", ""), sources, 1e-3)
		if p["loss"] != "l1" { // Its optimum is not unique.
			requireNear(t, fmt.Sprint("some rows, ", p), s.Matrix(s.Run("apply", part.ID, params{"model_job_id": job.ID}).ID, "sources", ""), sources.Slice(0, 30, 0, 7), 1e-3)
		}
	}
	job := s.Run("nmf", data.ID, params{"components": 4})
	patients := s.Run("apply", s.Upload(named(x, "r", "new", rng.Perm(90), upTo(5)), "").ID, params{"model_job_id": job.ID})
	requireNear(t, "the mixing of new channels", s.Matrix(patients.ID, "mixing", ""), s.Matrix(job.ID, "mixing", "").Slice(0, 5, 0, 4), 1e-2)
	lacking := s.Upload(named(x, "other", "c", upTo(9), upTo(23)), "")
	if problem := s.SubmitRefused("apply", lacking.ID, params{"model_job_id": job.ID}); !strings.Contains(problem.Detail, "c23") {
		t.Errorf("the missing channel is not named: %s", problem.Detail)
	}
}

func TestDictionaryIsMatchedByNameOnEitherAxis(t *testing.T) {
	s, rng := icadtest.Start(t), rand.New(rand.NewPCG(6, 6))
	entry := func(_, _ int) float64 { return max(0, rng.NormFloat64()) }
	sources, mixing := filled(40, 3, entry), filled(25, 3, entry)
	data := s.Upload(named(product(sources, mixing), "r", "c", upTo(40), upTo(25)), "")
	for name, c := range map[string]struct {
		file   []byte
		fitted string
		want   *mat.Dense
	}{
		"rows":       {named(sources, "r", "sig", rng.Perm(40), upTo(3)), "mixing", mixing},
		"channels":   {named(mixing, "c", "sig", rng.Perm(25), upTo(3)), "sources", sources},
		"transposed": {named(mat.DenseCopyOf(mixing.T()), "sig", "c", upTo(3), rng.Perm(25)), "sources", sources},
		"unnamed":    {icadtest.NPY(sources), "mixing", mixing},
	} {
		for _, loss := range []string{"frobenius", "kl"} {
			job := s.Run("nmf", data.ID, params{"dictionary_dataset_id": s.Upload(c.file, "").ID, "loss": loss})
			requireNear(t, name+", "+loss, s.Matrix(job.ID, c.fitted, ""), c.want, 1e-3)
			if header := string(s.Get("/v1/jobs/" + job.ID + "/matrices/" + c.fitted + "?format=csv")); name != "unnamed" && !strings.Contains(header, "sig0,sig1,sig2") {
				t.Errorf("%s: the components lost their names: %.60q", name, header)
			}
		}
	}
}

func TestDownloadsAndNames(t *testing.T) {
	s, rng := icadtest.Start(t), rand.New(rand.NewPCG(7, 7))
	x := noisy(rng, lowRank(rng, 30, 8, 3))
	data := s.Upload(named(x, "gene", "patient", upTo(30), upTo(8)), "")
	job := s.Run("nmf", data.ID, params{"components": 3, "exclude_channels": []any{"patient2"}})
	sources, mixing := s.Matrix(job.ID, "sources", ""), s.Matrix(job.ID, "mixing", "")
	if math.Abs(mat.Norm(mixing.ColView(1), 2)-1) > 1e-12 || mat.Sum(mixing.RowView(2)) != 0 {
		t.Errorf("mixing lacks unit columns, or zeros for the channel left out:\n%v", mat.Formatted(mixing))
	}
	requireNear(t, "reconstruction", s.Matrix(job.ID, "reconstruction", ""), product(sources, mixing), 1e-12)
	requireNear(t, "cleaned with nothing excluded", s.Matrix(job.ID, "cleaned", ""), x, 0)
	requireNear(t, "one source", s.Matrix(job.ID, "sources", "components=2"), sources.ColView(2), 0)
	requireNear(t, "cleaned", s.Matrix(job.ID, "cleaned", "exclude=1"), changed(x, func(i, j int, v float64) float64 { return v - sources.At(i, 1)*mixing.At(j, 1) }), 1e-12)
	for name, want := range map[string]string{"sources": "\ngene29,", "mixing": "\npatient7,", "reconstruction": "\ngene0,"} {
		if text := string(s.Get("/v1/jobs/" + job.ID + "/matrices/" + name + "?format=csv")); !strings.Contains(text, want) {
			t.Errorf("%s lacks %q: %.80q", name, want, text)
		}
	}
	for c, component := range s.Components(job.ID) {
		genes, patients := mat.Col(nil, c, sources), mat.Col(nil, c, mixing)
		if component.LeadingSamples[0].Name != fmt.Sprint("gene", slices.Index(genes, slices.Max(genes))) ||
			component.LeadingFeatures[0].Name != fmt.Sprint("patient", slices.Index(patients, slices.Max(patients))) {
			t.Errorf("component %d leads with %v and %v", c, component.LeadingSamples[0], component.LeadingFeatures[0])
		}
	}
	for _, query := range []string{"mixing?exclude=1", "cleaned?exclude=3", "sources?rank=3", "sources?components=1,1"} {
		if reply := s.Do("GET", "/v1/jobs/"+job.ID+"/matrices/"+query, nil); reply.Status != 422 {
			t.Errorf("%s: %d", query, reply.Status)
		}
	}
	resumed := icadtest.Result[fitResult](t, s.Run("nmf", data.ID, params{"init_job_id": job.ID, "exclude_channels": []any{2}, "max_iterations": 3}))
	if first := icadtest.Result[fitResult](t, job); resumed.RelativeError > 1.01*first.RelativeError {
		t.Errorf("resumed at %g from %g", resumed.RelativeError, first.RelativeError)
	}
}

func TestRefusalsComeAtSubmissionAndSayWhy(t *testing.T) {
	s, rng := icadtest.Start(t), rand.New(rand.NewPCG(8, 8))
	x := lowRank(rng, 30, 8, 3)
	data := s.Upload(named(x, "r", "c", upTo(30), upTo(8)), "").ID
	negative := s.UploadMatrix(changed(x, func(i, j int, v float64) float64 { return v * (float64(min(1, (i^17)+(j^5))) - 0.5) }), "").ID
	dictionary := func(rows int) string { return s.Upload(named(x, "r", "sig", upTo(rows), upTo(2)), "").ID }
	for want, c := range map[string]struct {
		kind, data string
		params     params
	}{
		"row 17, column 5":          {"nmf", negative, params{"components": 2, "exclude_channels": []any{0}}},
		"is negative":               {"nmf_rank", negative, nil},
		"zero or missing":           {"nmf", s.UploadMatrix(mat.NewDense(5, 3, nil), "").ID, params{"components": 2}},
		"give the number":           {"nmf", data, nil},
		"rank of at most 8":         {"nmf", data, params{"components": 9}},
		"asked for 12":              {"nmf_rank", data, params{"ranks": []int{2, 12}}},
		"one weight for each cell":  {"nmf", data, params{"components": 2, "weights_dataset_id": dictionary(30)}},
		"a negative weight":         {"nmf", data, params{"components": 2, "weights_dataset_id": negative}},
		"r29":                       {"nmf", data, params{"dictionary_dataset_id": dictionary(29)}},
		"no effect with a dictiona": {"nmf", data, params{"dictionary_dataset_id": dictionary(30), "restarts": 2}},
		"the dictionary has 2":      {"nmf", data, params{"dictionary_dataset_id": dictionary(30), "components": 3}},
	} {
		if problem := s.SubmitRefused(c.kind, c.data, c.params); problem.Status != 422 || !strings.Contains(problem.Detail, want) {
			t.Errorf("want %q, got %d %s", want, problem.Status, problem.Detail)
		}
	}
}
