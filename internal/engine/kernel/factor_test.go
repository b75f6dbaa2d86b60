package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func positives(rng *rand.Rand, n int) []float32 {
	x := make([]float32, n)
	for i := range x {
		x[i] = float32(math.Exp(rng.NormFloat64()))
	}
	return x
}

func inSinglePrecision(t *testing.T, test func(t *testing.T)) {
	t.Helper()
	atEveryLevel(t, test, func(*testing.T) {})
}

func TestCellRoutinesMatchThePortableOnes(t *testing.T) {
	// Each takes two arrays that it may change and two that it may not.
	routines := map[string]func(a, b, x, y []float32) float64{
		"Quotient":         func(a, _, x, _ []float32) float64 { Quotient(a, x, 0.2); return 0 },
		"Divergence":       func(a, _, x, _ []float32) float64 { return Divergence(a, x, 0.2) },
		"Huber":            func(a, b, x, y []float32) float64 { return Huber(a, x, y, b, 0.5) },
		"Rescale":          func(a, _, x, y []float32) float64 { Rescale(a, x, y, 0.1); return 0 },
		"Clamp":            func(a, _, x, _ []float32) float64 { Clamp(a, x, 0.3, 0.8); return 0 },
		"Root":             func(a, _, _, _ []float32) float64 { Root(a, 0.3); return 0 },
		"Extrapolate":      func(a, b, _, _ []float32) float64 { Extrapolate(a, b, 0.7); return 0 },
		"ExtrapolateRatio": func(a, b, _, _ []float32) float64 { ExtrapolateRatio(a, b, 0.7, 3); return 0 },
	}
	inSinglePrecision(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(5, 6))
		for name, run := range routines {
			for n := range 150 {
				got, x, y := positives(rng, 2*n+2), positives(rng, n), positives(rng, n)
				clear(x[:n/4])
				want := slices.Clone(got)
				got = append(got, float32(run(got[:n], got[n+1:][:n], x, y)))
				portably(func() { want = append(want, float32(run(want[:n], want[n+1:][:n], x, y))) })
				requireClose(t, fmt.Sprint(name, n), got, want, 3e-6)
			}
		}
	})
}

func TestDivergenceStaysPreciseNearAPerfectFit(t *testing.T) {
	inSinglePrecision(t, func(t *testing.T) {
		const step = 0x1p-10
		got, want := Divergence([]float32{1}, []float32{1 + step}, 0), (1+step)*math.Log1p(step)-step
		if math.Abs(got/want-1) > 1e-3 {
			t.Errorf("got %g, want %g", got, want)
		}
	})
}

func TestSweepsSolveBoundedLeastSquares(t *testing.T) {
	inSinglePrecision(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(7, 8))
		for _, k := range []int{1, 2, 5, 12} {
			gram, basis := New[float32](k, k), randomView[float32](rng, k, 6*k)
			MulTAdd(gram, basis, basis)
			target, lower := New[float32](k, SweepLanes), New[float32](k, SweepLanes)
			Copy(target, randomView[float32](rng, k, SweepLanes))
			Affine(lower.Data, -0.01, positives(rng, k*SweepLanes), 0)
			// Lane j's own problem is the shared one times j + 1, which has the same answer.
			grams, targets, inverses := New[float32](k*k, SweepLanes), New[float32](k, SweepLanes), New[float32](k, SweepLanes)
			inverse := make([]float32, k)
			for c := range k {
				inverse[c] = 1 / gram.Row(c)[c]
				for j := range SweepLanes {
					targets.Row(c)[j], inverses.Row(c)[j] = target.Row(c)[j]*float32(j+1), inverse[c]/float32(j+1)
					for d := range k {
						grams.Row(c*k + d)[j] = gram.Row(c)[d] * float32(j+1)
					}
				}
			}
			shared, own, slope := New[float32](k, SweepLanes), New[float32](k, SweepLanes), New[float32](k, SweepLanes)
			for range 60 {
				Sweep(shared, target, lower, gram, inverse)
				SweepEach(own, targets, lower, grams, inverses)
			}
			requireClose(t, "SweepEach", own.Data, shared.Data, 1e-5)
			Mul(slope, gram, shared)
			for i, x := range shared.Data {
				g := slope.Data[i] - target.Data[i]
				if x < lower.Data[i] || g < -1e-4 || (x > lower.Data[i] && g > 1e-4) {
					t.Fatalf("k = %d: cell %d is %g with bound %g and gradient %g", k, i, x, lower.Data[i], g)
				}
			}
		}
	})
}

func TestSparseRoutinesMatchTheirDefinition(t *testing.T) {
	atEveryLevel(t, testSparse[float32], testSparse[float64])
}

func testSparse[F Float](t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 10))
	for k := 1; k < 140; k += 3 {
		near, far := NewGathered[F](5, k), NewGathered[F](9, k)
		Copy(near, randomView[F](rng, 5, k))
		Copy(far, randomView[F](rng, 9, k))
		sums := near
		sums.Data = slices.Clone(near.Data)
		var at Pattern
		var cells, dots []F
		for range rng.IntN(20) {
			i, j, cell, dot := rng.IntN(5), rng.IntN(9), F(rng.NormFloat64()), F(0)
			for c, v := range far.Row(j) {
				dot += near.Row(i)[c] * v
				sums.Row(i)[c] += cell * v
			}
			at = Pattern{append(at.Near, int32(i)), append(at.Far, int32(j))}
			cells, dots = append(cells, cell), append(dots, dot)
		}
		got := slices.Clone(cells)
		SampledDots(got, near, far, at)
		requireClose(t, "SampledDots", got, dots, float64(k+4)*epsilon[F]())
		SparseMulAdd(near, far, at, cells)
		requireClose(t, "SparseMulAdd", near.Data, sums.Data, 20*epsilon[F]())
	}
}
