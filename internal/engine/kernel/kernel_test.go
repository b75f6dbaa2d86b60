package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/icad-project/icad/internal/engine/kernel/simd"
)

// atEveryLevel runs a test in both precisions on each instruction set that the processor has.
func atEveryLevel(t *testing.T, single, double func(t *testing.T)) {
	t.Helper()
	defer func(l simd.Level) { simd.Active = l }(simd.Active)
	for _, simd.Active = range simd.Supported() {
		t.Run(fmt.Sprint(simd.Active, "/float32"), single)
		t.Run(fmt.Sprint(simd.Active, "/float64"), double)
	}
}

func portably(f func()) {
	defer func(l simd.Level) { simd.Active = l }(simd.Active)
	simd.Active = simd.Portable
	f()
}

func epsilon[F Float]() float64 {
	if sizeOf[F]() == 4 {
		return 0x1p-23
	}
	return 0x1p-52
}

// randomView returns a matrix inside a larger one, so that a stray read or write shows.
func randomView[F Float](rng *rand.Rand, rows, cols int) Mat[F] {
	m := New[F](rows+1, cols+1+rng.IntN(3))
	for i := range m.Data {
		m.Data[i] = F(rng.NormFloat64())
	}
	return m.RowRange(0, rows).ColRange(1, cols+1)
}

// exactView is randomView in sixteenths, whose sums of products need no rounding in any order.
func exactView[F Float](rng *rand.Rand, rows, cols int) Mat[F] {
	m := randomView[F](rng, rows, cols)
	for i, v := range m.Data {
		m.Data[i] = F(math.Round(16*float64(v)) / 16)
	}
	return m
}

func requireClose[F Float](t *testing.T, what string, got, want []F, bound float64) {
	t.Helper()
	for i := range want {
		if !(math.Abs(float64(got[i]-want[i])) <= bound*max(1, math.Abs(float64(want[i])))) {
			t.Fatalf("%s: cell %d is %g, want %g", what, i, got[i], want[i])
		}
	}
}

func TestProductsMatchTheirDefinition(t *testing.T) {
	atEveryLevel(t, testProducts[float32], testProducts[float64])
}

func testProducts[F Float](t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	shapes := [][3]int{{3, 5, 0}, {250, 70, 9}, {7, 300, 130}, {13, 9, 1100}, {2, 1500, 2}}
	for n := 1; n <= 70; n++ {
		shapes = append(shapes, [3]int{1 + n%13, n, 1 + rng.IntN(40)}, [3]int{1 + rng.IntN(13), 1 + n%9, n})
	}
	for _, shape := range shapes {
		m, n, depth := shape[0], shape[1], shape[2]
		a, b := exactView[F](rng, m, depth), exactView[F](rng, depth, n)
		aT, bT := randomView[F](rng, depth, m), randomView[F](rng, n, depth)
		Transpose(aT, a)
		Transpose(bT, b)
		check := func(name string, left Mat[F], keep F, triangle bool, run func(c Mat[F])) {
			c := exactView[F](rng, left.Rows, n)
			want := c
			want.Data = slices.Clone(c.Data)
			run(c)
			for i := range c.Rows {
				for j := range n {
					sum := float64(keep * want.Row(i)[j])
					for p := range depth {
						sum += float64(left.Row(i)[p]) * float64(b.Row(p)[j])
					}
					if want.Row(i)[j] = F(sum); triangle && j < i {
						want.Row(i)[j] = c.Row(i)[j]
					}
				}
			}
			requireClose(t, fmt.Sprint(name, shape), c.Data, want.Data, 0)
		}
		check("Mul", a, 0, false, func(c Mat[F]) { Mul(c, a, b) })
		check("MulAdd", a, 1, false, func(c Mat[F]) { MulAdd(c, a, b) })
		check("TMulAdd", a, 1, false, func(c Mat[F]) { TMulAdd(c, aT, b) })
		check("MulTAdd", a, 1, false, func(c Mat[F]) { MulTAdd(c, a, bT) })
		if n <= 300 {
			check("GramAdd", bT, 1, true, func(c Mat[F]) { GramAdd(c, bT) })
			check("TGramAdd", bT, 1, true, func(c Mat[F]) { TGramAdd(c, b) })
		}
	}
}

func TestTransposeMovesEveryCell(t *testing.T) {
	atEveryLevel(t, testTranspose[float32], testTranspose[float64])
}

func testTranspose[F Float](t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for cols := range 40 {
		src := randomView[F](rng, rng.IntN(150), cols)
		dst := randomView[F](rng, cols, src.Rows)
		want := slices.Clone(dst.Data)
		for i := range src.Rows {
			for j, v := range src.Row(i) {
				want[j*dst.Stride+i] = v
			}
		}
		Transpose(dst, src)
		requireClose(t, fmt.Sprint(src.Rows, "×", cols), dst.Data, want, 0)
	}
}

// testSpline is |y|³/6 + y², cut at uneven knots.
func testSpline() *Spline {
	knots := []float64{-4, -2.5, -2, -1, -0.6, -0.1, 0, 0.05, 0.3, 0.9, 1.5, 2, 3, 3.5, 5}
	var pieces []Cubic
	for _, y := range append([]float64{-4}, knots...) {
		sign := math.Copysign(1, y)
		pieces = append(pieces, Cubic{y, sign*y*y*y/6 + y*y, sign*y*y/2 + 2*y, sign*y + 2, sign})
	}
	return NewSpline(knots, pieces)
}

func TestVectorRoutinesMatchThePortableOnes(t *testing.T) {
	atEveryLevel(t, testVectorRoutines[float32], testVectorRoutines[float64])
}

func testVectorRoutines[F Float](t *testing.T) {
	pair := func(a, b float64) []float64 { return []float64{a, b} }
	spline := testSpline()
	routines := map[string]func(x, y []F) []float64{
		"Dot":     func(x, y []F) []float64 { return pair(float64(Dot(x, y)), float64(Sum(x))) },
		"Axpy":    func(x, y []F) []float64 { Axpy(x, 0.3, y); return nil },
		"Affine":  func(x, y []F) []float64 { Affine(x, 0.3, y, 2); Scale(y, -2, y); return nil },
		"Sub":     func(x, y []F) []float64 { Sub(x, x, y); return nil },
		"Times":   func(x, y []F) []float64 { Times(y, x, y); return nil },
		"Rotate":  func(x, y []F) []float64 { Rotate(x, y, 0.6, 0.8); Prefetch(x); return nil },
		"Tanh":    func(x, _ []F) []float64 { return pair(Tanh(x), 0) },
		"LogCosh": func(x, _ []F) []float64 { return pair(LogCosh(x)) },
		"Bell":    func(x, _ []F) []float64 { return pair(Bell(x)) },
		"Spline":  func(x, _ []F) []float64 { return pair(SplineScore(x, spline)) },
		"Moments": func(_, y []F) []float64 {
			Affine(y, 1, y, 1) // Off centre, so that the odd sums do not cancel.
			m := Moments(y)
			return m[:]
		},
		"Convert": func(x, y []F) []float64 {
			narrow, wide := make([]float32, len(x)), make([]float64, len(x))
			Convert(narrow, x)
			Convert(wide, narrow)
			Convert(y, wide)
			return wide
		},
	}
	rng := rand.New(rand.NewPCG(5, 6))
	for name, routine := range routines {
		for n := range 140 {
			got := randomView[F](rng, 2, n)
			Scale(got.Row(0), 2, got.Row(0))
			want := got
			want.Data = slices.Clone(got.Data)
			var wantSums []float64
			portably(func() { wantSums = routine(want.Row(0), want.Row(1)) })
			gotSums := routine(got.Row(0), got.Row(1))
			requireClose(t, fmt.Sprint(name, " of ", n), got.Data, want.Data, 8*epsilon[F]())
			requireClose(t, fmt.Sprint(name, " sums of ", n), gotSums, wantSums, float64(8+2*n)*epsilon[F]())
		}
	}
}

func TestScoresMatchTheirFormulas(t *testing.T) {
	atEveryLevel(t, testScores[float32], testScores[float64])
}

func testScores[F Float](t *testing.T) {
	spline := testSpline()
	for _, y := range []float64{-1024, -40, -3.25, -1, -0x1p-20, 0, 0.03125, 0.5, 2.75, 9, 700} {
		tanh, bell, size := math.Tanh(y), math.Exp(-y*y/2), math.Abs(y)
		for name, c := range map[string]struct {
			score func([]F) (float64, float64)
			want  []float64
		}{
			"LogCosh": {LogCosh[F], []float64{size + math.Log1p(math.Exp(-2*size)) - math.Ln2, tanh, 1 - tanh*tanh}},
			"Bell":    {Bell[F], []float64{-bell, y * bell, (1 - y*y) * bell}},
			"Spline": {
				func(v []F) (float64, float64) { return SplineScore(v, spline) },
				[]float64{size*y*y/6 + y*y, size*y/2 + 2*y, size + 2},
			},
		} {
			v := []F{F(y)}
			slope, total := c.score(v)
			requireClose(t, fmt.Sprint(name, " at ", y), []float64{total, float64(v[0]), slope}, c.want, 8*epsilon[F]()+1e-18*y*y)
		}
	}
}

func BenchmarkProducts(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, k := range []int{4, 32, 64, 128} {
		w, y, z := randomView[float32](rng, k, k), NewPadded[float32](k, 1024), NewPadded[float32](k, 1024)
		for name, run := range map[string]func(){"Mul": func() { Mul(y, w, z) }, "MulTAdd": func() { MulTAdd(w, y, z) }} {
			b.Run(fmt.Sprint(name, "/", k), func(b *testing.B) {
				for b.Loop() {
					run()
				}
				b.ReportMetric(float64(2*k*k*z.Cols*b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
			})
		}
	}
}
