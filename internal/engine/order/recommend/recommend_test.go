package recommend

import (
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/simulate"
	"github.com/icad-project/icad/internal/engine/whiten"
)

type filter func(*mat.Dense) *mat.Dense

func white(x *mat.Dense) *mat.Dense { return x }

func autoregressive(phi float64) filter {
	return func(x *mat.Dense) *mat.Dense { return simulate.Autoregress(x, phi) }
}

func movingAverage(width int) filter {
	return func(x *mat.Dense) *mat.Dense { return simulate.MovingAverage(x, width) }
}

func recommended(t *testing.T, x *mat.Dense) *Result {
	t.Helper()
	moments, err := whiten.Measure(t.Context(), engine.InMemory(x), false, nil)
	if err != nil {
		t.Fatal(err)
	}
	spectrum, err := moments.Spectrum(t.Context(), whiten.Options{Scale: whiten.ScaleAuto})
	if err != nil {
		t.Fatal(err)
	}
	r, err := Order(t.Context(), spectrum, Options{Variance: 0.99})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestDependentSamplesGiveTheTrueOrder(t *testing.T) {
	for name, c := range map[string]struct {
		trials, samples, channels, sources int
		colour                             filter
		lowestStep, highestStep            int
	}{
		"white":               {20, 5000, 30, 8, white, 1, 1},
		"autoregressive":      {100, 5000, 30, 8, autoregressive(0.9), 12, 25},
		"moving average":      {20, 5000, 30, 8, movingAverage(10), 8, 10},
		"many sources":        {20, 10_000, 30, 15, autoregressive(0.8), 6, 12},
		"many channels":       {20, 3000, 64, 12, autoregressive(0.9), 10, 25},
		"few channels":        {20, 3000, 12, 2, autoregressive(0.5), 2, 4},
		"long memory":         {4, 100_000, 16, 3, autoregressive(0.995), 200, 600},
		"hardly more samples": {20, 90, 50, 4, white, 1, 1},
	} {
		if testing.Short() {
			c.trials = 2
		}
		exact := 0
		for seed := range uint64(c.trials) {
			r := simulate.Rand(1000 + seed)
			m := simulate.NewMixture(r, c.samples, c.channels, simulate.Repeat(simulate.Laplace, c.sources)...)
			got := recommended(t, c.colour(simulate.AddNoise(r, m.X, 1)))
			if got.Recommended == c.sources {
				exact++
			}
			if got.Subsample < c.lowestStep || got.Subsample > c.highestStep {
				t.Errorf("%s, seed %d: step %d", name, seed, got.Subsample)
			}
		}
		if t.Logf("%s: %d of %d exact", name, exact, c.trials); 100*exact < 95*c.trials {
			t.Errorf("%s: only %d of %d are exact", name, exact, c.trials)
		}
	}
}

func TestManySourcesOfOneStrengthAreNotTakenForTheFloor(t *testing.T) {
	r := simulate.Rand(1)
	x := simulate.Mix(simulate.Sources(r, 5000, simulate.Repeat(simulate.Laplace, 22)...), simulate.Orthonormal(r, 30, 22))
	if got := recommended(t, simulate.Autoregress(simulate.AddNoise(r, x, 0.2), 0.9)); got.Recommended != 22 || got.Estimates.MDL != 22 {
		t.Errorf("order %d (%s), MDL %d, want 22", got.Recommended, got.Reason, got.Estimates.MDL)
	}
}
