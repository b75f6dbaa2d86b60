package nmf

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine"
)

// Spare components are free to do anything in the gaps, unless they are held.
func TestGapsStayNearTheDataWithTooManyComponents(t *testing.T) {
	for seed := range uint64(4) {
		rng := rand.New(rand.NewPCG(seed, 7))
		levels := filled(300, 1, func(_, _ int) float64 { return math.Exp(1.5 * rng.NormFloat64()) })
		counts := planted(seed, 300, 24, 4, 0.8, 5)
		whole := filled(300, 24, func(i, j int) float64 { return levels.At(i, 0) * counts.At(i, j) })
		x := filled(300, 24, func(i, j int) float64 { return []float64{whole.At(i, j), math.NaN()}[rng.IntN(7)/6] })
		_, result := fit(t, Problem{X: engine.InMemory(x)}, Options{Components: 6, Loss: Frobenius})
		off := product(result.Factors[Sources], result.Factors[Mixing])
		off.Sub(off, whole)
		if share := mat.Norm(off, 2) / mat.Norm(whole, 2); share > 0.3 {
			t.Errorf("seed %d: the model is off the whole matrix by %.3g of its size", seed, share)
		}
	}
}

func TestCellsOfNoWeightSwayNothing(t *testing.T) {
	p := problems()["weighted"]
	x, w := must(engine.ReadAll(p.X)), weightsOf(p)
	spoilt := filled(150, 70, func(i, j int) float64 { return x.At(i, j) + 1e9*max(0, 0.1-w.At(i, j)) })
	for _, loss := range losses {
		opts := Options{Components: 4, Loss: loss, MaxIterations: 10}
		_, want := fit(t, p, opts)
		if _, got := fit(t, Problem{X: engine.InMemory(spoilt), Weights: p.Weights}, opts); !mat.Equal(got.Factors[Sources], want.Factors[Sources]) {
			t.Errorf("%s: the error moved from %g to %g", loss, want.RelativeError, got.RelativeError)
		}
	}
}
