package assess_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/icad-project/icad/internal/engine/order/recommend"
	"github.com/icad-project/icad/internal/engine/simulate"
	"github.com/icad-project/icad/internal/icadtest"
	"github.com/icad-project/icad/internal/icadtest/realdata"
	"github.com/icad-project/icad/internal/jobs/kinds/linear"
)

type orderResult struct {
	recommend.Result
	linear.Fit
}

func order(t *testing.T, s *icadtest.Server, id string, p params) orderResult {
	t.Helper()
	return icadtest.Result[orderResult](t, s.Run("order", id, p))
}

func TestPublishedOrders(t *testing.T) {
	s := start(t)
	for name, want := range map[string]map[int][2]int{
		"reference/order_white.npy": {1: {9, 8}, 10: {8, 8}},
		"reference/order_ar09.npy":  {1: {29, 18}, 10: {9, 8}},
	} {
		id := s.Upload(realdata.Read(t, name), "").ID
		for step, pair := range want {
			if got := order(t, s, id, params{"subsample": step}).Estimates; [2]int{got.AIC, got.MDL} != pair {
				t.Errorf("%s, step %d: (AIC, MDL) = (%d, %d), want %v", name, step, got.AIC, got.MDL, pair)
			}
		}
		if job := s.Run("order", id, nil); icadtest.Result[orderResult](t, job).Recommended != 8 || len(job.Warnings) > 0 {
			t.Errorf("%s with defaults: %s, %v", name, job.Result, job.Warnings)
		}
	}
}

func TestOrderOfAnAverageReferenceAtAnyScale(t *testing.T) {
	s, r := start(t), simulate.Rand(1)
	x := simulate.AddNoise(r, simulate.NewMixture(r, 5000, 30, laplace(8)...).X, 0.5)
	var first orderResult
	for _, scale := range []float64{1, 1e-13, 1e13} {
		id := s.UploadMatrix(changed(x, func(i, _ int, v float64) float64 { return scale * (v - stat.Mean(x.RawRowView(i), nil)) }), "").ID
		got, plain := order(t, s, id, nil), order(t, s, id, params{"subsample": 1})
		if got.Rank != 29 || got.Recommended != 8 || plain.Estimates.Laplace != 8 || math.Abs(got.NoiseVariance/(0.25*scale*scale)-1) > 0.02 {
			t.Errorf("scale %g: rank %d, order %d, Laplace %d, noise %g", scale, got.Rank, got.Recommended, plain.Estimates.Laplace, got.NoiseVariance)
		}
		if scale == 1 {
			first = got
		}
		if got.Estimates != first.Estimates || len(got.Curves.MDL) != 29 || got.Edge > got.Eigenvalues[7] || got.Edge < got.Eigenvalues[8] {
			t.Errorf("scale %g: estimates %v against %v, and edge %g in %g", scale, got.Estimates, first.Estimates, got.Edge, got.Eigenvalues)
		}
	}
}

func TestOrderWithoutAFloorOrWithoutASignal(t *testing.T) {
	s, r := start(t), simulate.Rand(2)
	for name, c := range map[string]struct {
		x       *mat.Dense
		want    int
		warning string
	}{
		"noise-free":    {simulate.NewMixture(r, 2000, 6, laplace(6)...).X, 6, "no_floor"},
		"on many more":  {simulate.NewMixture(r, 2000, 20, laplace(6)...).X, 6, "no_floor"},
		"already white": {simulate.Mix(simulate.Sources(r, 2000, laplace(6)...), simulate.Orthonormal(r, 6, 6)), 6, "no_floor"},
		"two channels":  {simulate.NewMixture(r, 50, 2, laplace(2)...).X, 2, "no_floor"},
		"steady slope":  {simulate.Autoregress(simulate.Mix(simulate.Noise(r, 4000, 30), simulate.Conditioned(r, 30, floats.LogSpan(make([]float64, 30), 10, 1)...)), 0.95), 30, "no_floor"},
		"pure noise":    {simulate.Noise(r, 5000, 20), 0, "no_signal"},
		"random walks":  {simulate.Autoregress(simulate.Noise(r, 600, 40), 0.99), -1, "dependent_samples"},
		"wide":          {simulate.AddNoise(r, simulate.NewMixture(r, 40, 500, laplace(4)...).X, 1), 4, ""},
	} {
		job := s.Run("order", s.UploadMatrix(c.x, "rows=samples").ID, nil)
		if got := icadtest.Result[orderResult](t, job); (got.Recommended != c.want && c.want >= 0) || (c.warning != "" && !warned(job, c.warning)) {
			t.Errorf("%s: order %d (%s), warnings %v", name, got.Recommended, got.Reason, job.Warnings)
		}
	}
}

func TestSmoothNoiseInAVolumeIsNotSignal(t *testing.T) {
	s, r := start(t), simulate.Rand(3)
	for _, options := range []string{"", "rows=channels"} {
		id := scan(s, r, blobs(r, 5), options)
		got, plain := order(t, s, id, nil), order(t, s, id, params{"subsample": 1})
		if got.Recommended != 5 || got.Subsample < 2 || plain.Estimates.MDL < 15 {
			t.Errorf("%q: order %d at step %d; plain MDL %d", options, got.Recommended, got.Subsample, plain.Estimates.MDL)
		}
		if fit := icadtest.Result[linear.Result](t, s.Run("ica", id, nil)); fit.Components != got.Recommended {
			t.Errorf("%q: ica kept %d components (%s)", options, fit.Components, fit.ComponentsReason)
		}
	}
}

func TestOrderRefusals(t *testing.T) {
	s, r := start(t), simulate.Rand(4)
	id := s.UploadMatrix(simulate.Noise(r, 200, 6), "").ID
	wantRefused(t, s, "order", id, params{"subsample": 40}, "subsample", "5 samples", "6 channels")
	wantRefused(t, s, "order", id, params{"subsample": 0}, "subsample")
	wantRefused(t, s, "order", id, params{"variance": 1.5}, "variance")
	wantRefused(t, s, "order", s.UploadMatrix(simulate.Noise(r, 6, 200), "").ID, nil, "rows=samples", "rows=channels")
}
