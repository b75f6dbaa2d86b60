package factor

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/simulate"
)

// requireLaw is Kolmogorov's test, at a level of about 1e-4.
func requireLaw(t *testing.T, law interface{ CDF(float64) float64 }, draw func() float64) {
	t.Helper()
	draws := make([]float64, 40_000)
	for i := range draws {
		draws[i] = draw()
	}
	slices.Sort(draws)
	n := float64(len(draws))
	for i, v := range draws[:len(draws)-1] {
		if i%20 == 0 || draws[i+1] == math.Trunc(draws[i+1]) && v != draws[i+1] {
			below, _ := slices.BinarySearch(draws, math.Nextafter(v, math.Inf(1)))
			if gap := math.Abs(float64(below)/n - law.CDF(v)); gap*math.Sqrt(n) > 2.2 {
				t.Fatalf("%+v: the draws' distribution is off by %.4f at %g", law, gap, v)
			}
		}
	}
}

func TestGeneratorsFollowTheirLaws(t *testing.T) {
	rng := stream(1, 0)
	for _, shape := range []float64{0.03, 0.7, 1, 40} {
		requireLaw(t, distuv.Gamma{Alpha: shape, Beta: 1}, func() float64 { return drawGamma(rng, shape) })
	}
	for _, law := range []distuv.Binomial{{N: 3, P: 0.4}, {N: 900, P: 0.001}, {N: 30, P: 0.7}, {N: 21, P: 0.5}, {N: 400, P: 0.1}, {N: 20_000, P: 0.93}} {
		requireLaw(t, law, func() float64 { return drawBinomial(rng, law.N, law.P) })
	}
	for _, count := range []float64{2, 11, 500} {
		requireLaw(t, distuv.Binomial{N: count, P: 0.2}, func() float64 {
			row, column := make([]float64, 4), make([]float64, 4)
			if share(rng, count, []float64{1, 3, 9, 10}, row, column); kernel.Sum(row) != count || !slices.Equal(row, column) {
				t.Fatalf("%g was split into %v and %v", count, row, column)
			}
			return row[1]
		})
	}
}

func TestStandardGammaMatchesTheSpecialFunctions(t *testing.T) {
	for shape := 0.03; shape < 1e5; shape *= 1.7 {
		got, digamma := standardGamma(shape), mathext.Digamma(shape)
		if math.Abs(got.meanLog-digamma) > 1e-7 || math.Abs(got.logEntropy-(Gamma{shape, 1}.entropy()-digamma)) > 1e-6 {
			t.Errorf("shape %g gives %+v", shape, got)
		}
	}
}

func TestMixingOfKnownChains(t *testing.T) {
	const chains, draws = 4, 4000
	for _, memory := range []float64{0, 0.8} {
		series := mat.DenseCopyOf(simulate.Autoregress(simulate.Noise(simulate.Rand(2), draws, chains), memory).T())
		got, want := mixingOf(kernel.FromDense(series)), chains*draws*(1-memory)/(1+memory)
		if got.RHat > 1.01 || math.Abs(got.EffectiveDraws/want-1) > 0.15 {
			t.Errorf("autocorrelation %g gives %+v, want about %.0f effective draws", memory, got, want)
		}
		kernel.Affine(series.RawRowView(0), 1, series.RawRowView(0), 2)
		if got := mixingOf(kernel.FromDense(series)); got.RHat < 1.3 || got.EffectiveDraws > 20 {
			t.Errorf("a chain that stands apart gives %+v", got)
		}
	}
}

func TestAlignmentUndoesLabelsSignsAndTurns(t *testing.T) {
	rng := simulate.Rand(3)
	reference := &state{k: 4, factors: [2]matrix{kernel.FromDense(simulate.Noise(rng, 4, 50)), kernel.FromDense(simulate.Noise(rng, 4, 9))}}
	g, draw := newGauge(reference, []int{0, 2}), reference.blank()
	blend := mat.NewDense(4, 4, []float64{1, 0, 2, 0, 0, 0, 0, -3, -1, 0, 0.5, 0, 0, 0.1, 0, 0})
	var inverse mat.Dense
	if err := inverse.Inverse(blend); err != nil {
		t.Fatal(err)
	}
	kernel.Mul(draw.factors[sources], kernel.FromDense(blend), reference.factors[sources])
	kernel.TMul(draw.factors[mixing], kernel.FromDense(&inverse), reference.factors[mixing])
	g.align(draw, draw.blank())
	for axis, f := range draw.factors {
		if !mat.EqualApprox(kernel.ToDense(f), kernel.ToDense(reference.factors[axis]), 1e-9) {
			t.Errorf("factor %d is not the reference's", axis)
		}
	}
}

func TestGaussianStepsNeverLowerTheBound(t *testing.T) {
	for seed := range uint64(4) {
		rng := simulate.Rand(seed)
		x := simulate.AddNoise(rng, simulate.NewMixture(rng, 80, 10, simulate.Sparse(0.3), simulate.Laplace, simulate.Gaussian).X, 0.5)
		x.Set(3, 4, math.NaN())
		g, err := NewGaussian(t.Context(), engine.InMemory(x), nil, DefaultGaussianPrior)
		if err != nil {
			t.Fatal(err)
		}
		starts, err := g.start(t.Context(), 2+int(seed), seed)
		if err != nil {
			t.Fatal(err)
		}
		for _, q := range starts {
			last := math.Inf(-1)
			for step := range 40 {
				elbo, err := q.step(t.Context())
				if err != nil || !(elbo > last-1e-6) {
					t.Fatalf("seed %d, step %d: the bound went from %f to %f (%v)", seed, step, last, elbo, err)
				}
				last = elbo
			}
		}
	}
}

func TestExpMatchesTheLibrary(t *testing.T) {
	for x := -700.0; x < 700; x += 0.0371 {
		if got, want := exp(x), math.Exp(x); !(math.Abs(got/want-1) < 3e-13) {
			t.Fatalf("exp(%g) is %g, want %g", x, got, want)
		}
	}
}
