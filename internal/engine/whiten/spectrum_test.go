package whiten_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/simulate"
	"github.com/icad-project/icad/internal/engine/whiten"
)

const sources = 5

func noisy(samples, channels int, noise float64) *mat.Dense {
	r := simulate.Rand(uint64(samples))
	return simulate.AddNoise(r, simulate.NewMixture(r, samples, channels, simulate.Repeat(simulate.Laplace, sources)...).X, noise)
}

func changed(x *mat.Dense, change func(i, j int, v float64) float64) *mat.Dense {
	x.Apply(change, x)
	return x
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func leading(t *testing.T, x *mat.Dense, opts whiten.Options, k int, retain bool) *whiten.Spectrum {
	return must(must(whiten.MeasureMeans(t.Context(), engine.InMemory(x))).Leading(t.Context(), opts, k, retain))
}

func TestLeadingAxesAreThoseOfTheWholeSpectrum(t *testing.T) {
	opts := whiten.Options{Scale: whiten.ScaleAuto}
	for name, c := range map[string]struct {
		x *mat.Dense
		k int
	}{
		"tall":        {noisy(2001, 270, 0.5), sources},
		"wide":        {noisy(301, 900, 0.5), sources},
		"two units":   {changed(noisy(1000, 270, 0.5), func(_, j int, v float64) float64 { return (v + 100) * math.Pow(1e-30, float64(j%2)) }), sources},
		"short burst": {changed(noisy(4000, 270, 0.1), burstOnAQuietChannel), sources},
	} {
		t.Run(name, func(t *testing.T) {
			ctx := t.Context()
			whole := must(must(whiten.Measure(ctx, engine.InMemory(c.x), false, nil)).Spectrum(ctx, opts))
			got := leading(t, c.x, opts, c.k, true)
			if got == nil {
				t.Fatal("Leading gave up")
			}
			if got.Rank != whole.Rank || !floats.EqualApprox(got.Values, whole.Values[:c.k], 1e-6) || math.Abs(got.NoiseVariance(c.k)/whole.NoiseVariance(c.k)-1) > 1e-3 {
				t.Errorf("rank %d, variances %g and noise %g; want %d, %g and %g", got.Rank, got.Values, got.NoiseVariance(c.k), whole.Rank, whole.Values[:c.k], whole.NoiseVariance(c.k))
			}
			signals := func(s *whiten.Spectrum) *mat.Dense {
				return kernel.ToDense(must(s.Project(ctx, must(s.Axes(ctx, c.k)).Filters)))
			}
			if !mat.EqualApprox(signals(got), signals(whole), 1e-3) {
				t.Error("the whitened signals differ")
			}
			if streamed := leading(t, c.x, opts, c.k, false); !slices.Equal(streamed.Values, got.Values) || !mat.Equal(signals(streamed), signals(got)) {
				t.Error("the bytes depend on whether the data were held")
			}
		})
	}
}

// The burst lies between the stretches that Leading samples.
func burstOnAQuietChannel(i, j int, v float64) float64 {
	switch {
	case j > 0:
		return v
	case i >= 50 && i < 70:
		return 400 * float64(1-2*(i%2))
	}
	return 0.02 * math.Sin(float64(i*i))
}

func TestLeadingGivesUpWithoutAGapOrAFullRank(t *testing.T) {
	copied := noisy(1000, 270, 0.5)
	copied.SetCol(269, mat.Col(nil, 3, copied))
	repeated := noisy(301, 900, 0.5)
	repeated.SetRow(200, repeated.RawRowView(7))
	for name, x := range map[string]*mat.Dense{
		"noise": simulate.Noise(simulate.Rand(1), 1000, 270), "no noise": noisy(1000, 270, 0), "copied channel": copied, "repeated sample": repeated,
	} {
		if leading(t, x, whiten.Options{Scale: whiten.ScaleAuto}, sources, true) != nil {
			t.Errorf("%s: Leading did not give up", name)
		}
	}
}

// With few sources on many channels, the null directions are judged together and not one by one.
func TestAFewSourcesOnManyChannelsKeepTheirRank(t *testing.T) {
	for noise, rank := range map[float64]int{0: sources, 1e-13: sources, 1e-8: 40} {
		s := must(must(whiten.Measure(t.Context(), engine.InMemory(noisy(3000, 40, noise)), false, nil)).Spectrum(t.Context(), whiten.Options{}))
		if s.Rank != rank || len(s.Values) != sources || len(s.Dependent) != 40 {
			t.Errorf("noise %g: rank %d, %d directions to keep, %d dependent channels", noise, s.Rank, len(s.Values), len(s.Dependent))
		}
	}
}
