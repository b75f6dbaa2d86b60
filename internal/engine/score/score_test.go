package score

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/icad-project/icad/internal/engine/simulate"
)

func TestIndicesOfKnownGains(t *testing.T) {
	identity := mat.NewDiagDense(2, []float64{1, 1})
	for _, c := range []struct {
		gain            []float64
		amari, distance float64
	}{
		{[]float64{0, -3, 0.5, 0}, 0, 0},
		{[]float64{1, 1, 1, -1}, 1, 1},
		{[]float64{4, 3, -3, 4}, 0.75, math.Sqrt(0.72)},
	} {
		w := mat.NewDense(2, 2, c.gain)
		if a, d := Amari(w, identity), MinimumDistance(w, identity); math.Abs(a-c.amari) > 1e-7 || math.Abs(d-c.distance) > 1e-7 {
			t.Errorf("gain %v: Amari %g and distance %g, want %g and %g", c.gain, a, d, c.amari, c.distance)
		}
	}
}

func TestAssignMatchesExhaustiveSearch(t *testing.T) {
	r := simulate.Rand(1)
	for range 200 {
		rows, cols := 1+r.IntN(5), 1+r.IntN(5)
		value := simulate.Noise(r, rows, cols)
		got := 0.0
		for i, j := range Assign(value) {
			if j >= 0 {
				got += value.At(i, j)
			}
		}
		wide := mat.Matrix(value)
		if rows > cols {
			wide = value.T()
		}
		best := math.Inf(-1)
		for _, columns := range combin.Permutations(max(rows, cols), min(rows, cols)) {
			sum := 0.0
			for i, j := range columns {
				sum += wide.At(i, j)
			}
			best = max(best, sum)
		}
		if math.Abs(got-best) > 1e-12 {
			t.Fatalf("%d×%d: assignment is worth %g, the best %g", rows, cols, got, best)
		}
	}
}

func TestReductionOfCorrelatedGaussians(t *testing.T) {
	const rho = 0.8
	mixing := mat.NewDense(2, 2, []float64{1, 0, rho, math.Sqrt(1 - rho*rho)})
	sources := simulate.Noise(simulate.Rand(2), 40_000, 2)
	x := simulate.Mix(sources, mixing)
	var unmixing mat.Dense
	if err := unmixing.Inverse(mixing); err != nil {
		t.Fatal(err)
	}
	if got, want := MutualInformationReduction(&unmixing, x), -math.Log2(1-rho*rho)/2; math.Abs(got-want) > 0.02 {
		t.Errorf("reduction = %g bits, want %g", got, want)
	}
	if got := Recovery(x, sources); got[0] < 0.9999 || math.Abs(got[1]-0.6) > 0.02 {
		t.Errorf("recovery = %v, want 1 and 0.6", got)
	}
}
