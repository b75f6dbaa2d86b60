package prepare

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/simulate"
	"github.com/icad-project/icad/internal/engine/view"
)

func prepared(t *testing.T, x *mat.Dense, recipe Recipe) (*Samples, *mat.Dense) {
	t.Helper()
	s, err := Recording(t.Context(), engine.InMemory(x), recipe)
	if err != nil {
		t.Fatal(err)
	}
	fit, err := engine.ReadAll(s.Fit)
	if err != nil {
		t.Fatal(err)
	}
	return s, fit
}

func TestTonesPassWithButterworthsGainAndNoDelay(t *testing.T) {
	frequencies := []float64{0.002, 0.01, 0.03, 0.1, 0.3}
	x := mat.NewDense(6000, len(frequencies), nil)
	tone := func(i, j int) float64 { return math.Sin(2 * math.Pi * frequencies[j] * float64(i)) }
	x.Apply(func(i, j int, _ float64) float64 { return 1e4 + tone(i, j) }, x)
	_, y := prepared(t, x, Recipe{Band: Band{Highpass: 0.01, Lowpass: 0.1}})
	for j, f := range frequencies {
		ratio := func(edge float64) float64 { return math.Pow(math.Tan(math.Pi*f)/math.Tan(math.Pi*edge), 8) }
		gain := 1 / (1 + 1/ratio(0.01)) / (1 + ratio(0.1))
		for i := range 6000 {
			// The offset makes no transient, so even the ends stay near the tone's size.
			if got := y.At(i, j); math.Abs(got) > 1.5 || (i > 1500 && i < 4500 && math.Abs(got-gain*tone(i, j)) > 1e-8) {
				t.Fatalf("at %g cycles a sample, row %d is %g, want %g", f, i, got, gain*tone(i, j))
			}
		}
	}
}

func TestAnyRowsComeOutAsIfEachRunWereFilteredWhole(t *testing.T) {
	r := simulate.Rand(1)
	for _, band := range []Band{{Highpass: 0.001}, {Lowpass: 0.05}, {Highpass: 0.01, Lowpass: 0.2}} {
		for _, cols := range []int{2, 11, 80} {
			x := simulate.Noise(r, 4000, cols)
			runs := view.Spans{{Start: 3, End: 4}, {Start: 4, End: 260}, {Start: 300, End: 1700}, {Start: 1700, End: 3950}}
			want := mat.DenseCopyOf(x)
			for _, run := range runs {
				butterworth(band).bothWays(kernel.FromDense(want).RowRange(run.Start, run.End))
			}
			filtered, err := Filter(t.Context(), engine.InMemory(x), runs, band)
			for i := 0; i < 40 && err == nil; i++ {
				start := r.IntN(1 + 100*i)
				got := make([]float64, (1+r.IntN(4000-start))*cols)
				if err = filtered.ReadRows(got, start); !slices.Equal(got, want.RawMatrix().Data[start*cols:][:len(got)]) {
					t.Fatalf("%v on %d channels: %d rows from %d differ", band, cols, len(got)/cols, start)
				}
			}
			if err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestVeryWideDataAreFilteredAlike(t *testing.T) {
	x, band := simulate.Noise(simulate.Rand(6), 100, 9000), Band{Highpass: 0.05}
	_, got := prepared(t, x, Recipe{Band: band})
	if butterworth(band).bothWays(kernel.FromDense(x)); !mat.Equal(got, x) {
		t.Error("short stretches differ from the whole run")
	}
}

func TestNothingReachesAcrossABreakOrAGap(t *testing.T) {
	x := simulate.Noise(simulate.Rand(2), 3000, 3)
	recipe := Recipe{Breaks: []int{1000}, Excluded: []view.Span{{Start: 2000, End: 2100}}, Band: Band{Highpass: 0.01}, Decimate: 2}
	s, before := prepared(t, x, recipe)
	x.Set(999, 0, 1e6)
	x.Set(2000, 1, 1e6)
	_, after := prepared(t, x, recipe)
	if !mat.Equal(before.Slice(500, 1450, 0, 3), after.Slice(500, 1450, 0, 3)) || mat.Equal(before, after) {
		t.Error("a spike before a break or in a gap changed the wrong samples")
	}
	if !slices.Equal(s.Breaks, []int{500, 1000}) || s.Row(1001) != 2102 {
		t.Errorf("breaks at %v, and sample 1001 from row %d", s.Breaks, s.Row(1001))
	}
}

func TestNoiseGainIsWhatWhiteNoiseKeeps(t *testing.T) {
	s, y := prepared(t, simulate.Noise(simulate.Rand(3), 100000, 2), Recipe{Band: Band{Highpass: 0.02, Lowpass: 0.1}, TemporalWhitening: 1})
	if got := stat.Variance(y.RawMatrix().Data, nil); math.Abs(got/s.NoiseGain-1) > 0.04 {
		t.Errorf("variance %g, but NoiseGain is %g", got, s.NoiseGain)
	}
}

func TestTemporalWhiteningUndoesAutoregression(t *testing.T) {
	white := simulate.Noise(simulate.Rand(4), 20000, 3)
	s, y := prepared(t, simulate.Autoregress(mat.DenseCopyOf(white), 0.9), Recipe{TemporalWhitening: 2, Breaks: []int{9000}})
	want, err := engine.ReadAll(view.Rows(engine.InMemory(white), s.Kept, 1))
	if c := stat.Correlation(y.RawMatrix().Data, want.RawMatrix().Data, nil); err != nil || c < 0.9995 || s.Kept.Len() != 19996 {
		t.Errorf("correlation %.4f with the innovations, over %d samples (%v)", c, s.Kept.Len(), err)
	}
}

func TestAnImageWithNoBaselineHasNoBackground(t *testing.T) {
	voxels := view.Summary{Mean: simulate.Noise(simulate.Rand(5), 1, 1000).RawRowView(0), Deviation: slices.Repeat([]float64{5}, 1000)}
	if dark := Background(voxels); dark != nil {
		t.Errorf("took %d voxels for background", dark.Len())
	}
	kernel.Affine(voxels.Mean[:300], 1, voxels.Mean[:300], 500)
	if dark := Background(voxels); !slices.Equal(dark, view.Spans{{Start: 300, End: 1000}}) {
		t.Errorf("the background is %v", dark)
	}
}
