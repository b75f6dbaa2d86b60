package series

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/simulate"
	_ "github.com/icad-project/icad/internal/icadtest/seeded"
)

// Whichever way a window is reduced, each bin holds exactly the extremes of its samples.
func TestEnvelopesLoseNoPeak(t *testing.T) {
	const rows = 100_000
	x := simulate.Noise(simulate.Rand(1), rows, 7)
	for row := 5000; row < 5900; row++ {
		x.Set(row, 3, math.NaN())
	}
	column := mat.Col(nil, 3, x)
	overview, err := Reduce(t.Context(), engine.InMemory(x), Window{End: rows}, 4096, 0, 7)
	if err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(r *rapid.T) {
		start := rapid.IntRange(0, rows-1).Draw(r, "start")
		w, bins := Window{Start: start, End: rapid.IntRange(start+1, rows).Draw(r, "end")}, rapid.IntRange(1, 900).Draw(r, "bins")
		direct, err := Reduce(t.Context(), engine.InMemory(x), w, bins, 2, 3)
		if err != nil {
			r.Fatal(err)
		}
		check := func(e *Envelope, index, end int) {
			if got := len(e.low) / e.columns; got > bins+1 {
				r.Fatalf("%d bins, want about %d", got, bins)
			}
			for bin, from := 0, e.Start; from < w.End; bin, from = bin+1, from+e.Step {
				low, high := Range(column[from:min(from+e.Step, end)])
				if cell := bin*e.columns + index; e.low[cell] != low || e.high[cell] != high {
					r.Fatalf("bin %d is [%g, %g], want [%g, %g]", bin, e.low[cell], e.high[cell], low, high)
				}
			}
		}
		check(direct, 1, w.End)
		check(overview.Coarsen(3, w, bins), 0, min(rows, (w.End+overview.Step-1)/overview.Step*overview.Step))
	})
}

func TestWelchFindsAToneAndKeepsThePower(t *testing.T) {
	const rate = 250
	random := rand.New(rand.NewPCG(1, 2))
	signal := make([]float64, 60*rate)
	for i := range signal {
		signal[i] = 100 + 2*math.Sin(2*math.Pi*10*float64(i)/rate) + random.NormFloat64()
	}
	signal[777] = math.NaN()
	frequencies, density := Welch([][]float64{signal}, 500, rate)
	if peak := frequencies[floats.MaxIdx(density)]; peak != 10 {
		t.Errorf("the peak is at %g Hz, want 10", peak)
	}
	if power := floats.Sum(density) * frequencies[0]; math.Abs(power-3) > 0.06 {
		t.Errorf("the power is %.3f, want 2 from the tone and 1 from the noise", power)
	}
}

func TestExcerptKeepsStretchesAndBreaksApart(t *testing.T) {
	x := mat.NewDense(100, 3, nil)
	for row := range 100 {
		x.Set(row, 2, float64(row))
	}
	e, err := ReadExcerpt(t.Context(), engine.InMemory(x), Spread(100, 12, 4), 1, 2)
	if err != nil {
		t.Fatal(err)
	}
	want := [][]float64{{0, 1, 2, 3}, {48, 49}, {50, 51}, {96, 97, 98, 99}}
	if got := e.Runs(2, []int{20, 48, 50}); !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("the runs are %v, want %v", got, want)
	}
	if peak := e.Peak(2); peak != 99 {
		t.Errorf("the peak is at sample %d, want 99", peak)
	}
}

func TestHistogramIsADensity(t *testing.T) {
	h := NewHistogram([]float64{1e-13, 2e-13, math.NaN(), 2e-13, 3e-13}, 5)
	if total := floats.Sum(h.Density) * h.Width; math.Abs(total-1) > 1e-12 || floats.MaxIdx(h.Density) != 2 {
		t.Errorf("the density %v adds up to %g", h.Density, total)
	}
	if math.Abs(h.Mean/2e-13-1) > 1e-9 || math.Abs(h.Deviation/1e-13-math.Sqrt(0.5)) > 1e-9 {
		t.Errorf("mean %g and deviation %g, want 2e-13 and 7.07e-14", h.Mean, h.Deviation)
	}
	if NewHistogram([]float64{4, 4}, 5) != nil {
		t.Error("constant values have a histogram")
	}
}
