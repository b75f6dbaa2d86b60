package linalg

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
)

func gaussian(rng *rand.Rand, rows, cols int) *mat.Dense {
	a := mat.NewDense(rows, cols, nil)
	a.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, a)
	return a
}

func withSpectrum(rng *rand.Rand, values []float64) *mat.Dense {
	q := RandomRotation(rng, len(values))
	return Product(q.T(), Product(mat.NewDiagDense(len(values), values), q))
}

func TestDgemmAgreesWithGonum(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	both := []blas.Transpose{blas.NoTrans, blas.Trans}
	for _, shape := range [][3]int{{1, 1, 1}, {7, 19, 3}, {20, 9, 140}, {100, 530, 130}} {
		m, n, k := shape[0], shape[1], shape[2]
		side := max(m, n, k) + 1
		a, b := Cells(gaussian(rng, side, side)), Cells(gaussian(rng, side, side))
		for i, scales := range [][2]float64{{1, 0}, {-0.5, 1}, {1, 2}, {3, 0}, {1, 1}} {
			for j := range 4 {
				got := Cells(gaussian(rng, m, side))
				want := slices.Clone(got)
				backend{}.Dgemm(both[j/2], both[j%2], m, n, k, scales[0], a, side, b, side, scales[1], got, side)
				gonum.Implementation{}.Dgemm(both[j/2], both[j%2], m, n, k, scales[0], a, side, b, side, scales[1], want, side)
				if !floats.EqualApprox(got, want, 1e-12) {
					t.Errorf("shape %v, scales %d, transposes %02b: the products differ", shape, i, j)
				}
			}
		}
	}
}

func TestEigenSymFindsPlantedSpectra(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	spectra := map[string]func(i, n int) float64{
		"even":       func(i, n int) float64 { return float64(n - 2*i) },
		"equal":      func(int, int) float64 { return 1 },
		"zero":       func(int, int) float64 { return 0 },
		"low rank":   func(i, _ int) float64 { return float64(max(0, 3-i)) },
		"graded":     func(i, n int) float64 { return math.Pow(10, -30*float64(i)/float64(n)) },
		"two levels": func(i, n int) float64 { return float64(2 - 2*i/n) },
		"tiny":       func(i, n int) float64 { return 1e-250 * float64(n-i) },
		"huge":       func(i, n int) float64 { return 1e250 * float64(n-i) },
	}
	for name, value := range spectra {
		for _, n := range []int{1, 2, 3, 17, 90} {
			want := make([]float64, n)
			for i := range want {
				want[i] = value(i, n)
			}
			for _, a := range []*mat.Dense{withSpectrum(rng, want), mat.DenseCopyOf(mat.NewDiagDense(n, want))} {
				eigen, err := EigenSym(t.Context(), a)
				if err != nil {
					t.Fatal(name, n, err)
				}
				k, bound := n-n/5, 1e-13*want[0]
				rows, err := eigen.Leading(t.Context(), k)
				if err != nil {
					t.Fatal(name, n, err)
				}
				residual := Product(rows, a)
				residual.Sub(residual, Product(mat.NewDiagDense(k, want[:k]), rows))
				if !(floats.Distance(eigen.Values, want, math.Inf(1)) <= bound && floats.Norm(Cells(residual), math.Inf(1)) <= bound) {
					t.Errorf("%s, n = %d: wrong values or vectors", name, n)
				}
				if !mat.EqualApprox(Product(rows, rows.T()), Identity(k), 1e-13) {
					t.Errorf("%s, n = %d: the vectors are not orthonormal", name, n)
				}
			}
		}
	}
	if _, err := EigenSym(t.Context(), mat.NewDense(1, 1, []float64{math.NaN()})); err == nil {
		t.Error("a NaN was accepted")
	}
}

func TestMatrixFunctions(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for _, values := range [][]float64{{2}, {1, 1, 1}, {9, 3, 1, 0.1, 1e-4}} {
		k := len(values)
		positive, q := withSpectrum(rng, values), RandomRotation(rng, k)
		if !mat.EqualApprox(Polar(Product(positive, q)), q, 1e-10) {
			t.Errorf("Polar with singular values %v is not the planted rotation", values)
		}
		if got, want := LogAbsDet(Product(positive, q)), math.Log(floats.Prod(values)); math.Abs(got-want) > 1e-10 {
			t.Errorf("LogAbsDet = %g, want %g", got, want)
		}
		root, err := SymmetricPower(t.Context(), positive, -0.5)
		if err != nil || !mat.EqualApprox(Product(root, Product(positive, root)), Identity(k), 1e-10) {
			t.Errorf("the inverse square root for %v does not whiten (error %v)", values, err)
		}
		for _, scale := range []float64{0, 1e-6, 0.1, 3} {
			a := gaussian(rng, k, k)
			a.Scale(scale, a)
			var want mat.Dense
			if want.Exp(a); !mat.EqualApprox(Exp(a), &want, 1e-11) {
				t.Errorf("Exp at scale %g differs from gonum's", scale)
			}
		}
	}
	if q := Polar(mat.NewDense(2, 2, []float64{1, 0, 0, 0})); !mat.EqualApprox(Product(q, q.T()), Identity(2), 1e-12) {
		t.Error("Polar of a singular matrix is not orthogonal")
	}
}

func BenchmarkEigenSym(b *testing.B) {
	for _, size := range [][2]int{{32, 32}, {128, 128}, {256, 256}, {1000, 40}, {1000, 1000}} {
		x := gaussian(rand.New(rand.NewPCG(1, 1)), size[0], 2*size[0])
		a := Product(x, x.T())
		b.Run(fmt.Sprint(size[1], "_of_", size[0]), func(b *testing.B) {
			for b.Loop() {
				eigen, _ := EigenSym(b.Context(), a)
				_, _ = eigen.Leading(b.Context(), size[1])
			}
		})
	}
}

// This matrix is large enough for the cores to share each step.
func TestEigenSymOnALargeMatrix(t *testing.T) {
	const n = 1050
	a := mat.NewDense(n, n, slices.Repeat([]float64{1}, n*n))
	for i := range n {
		a.Set(i, i, float64(2+i))
	}
	eigen, err := EigenSym(t.Context(), a)
	if err != nil {
		t.Fatal(err)
	}
	rows, err := eigen.Vectors(t.Context(), 500, 503)
	if err != nil {
		t.Fatal(err)
	}
	if !mat.EqualApprox(Product(rows, a), Product(mat.NewDiagDense(3, eigen.Values[500:503]), rows), 1e-10) || !mat.EqualApprox(Product(rows, rows.T()), Identity(3), 1e-12) {
		t.Error("wrong values or vectors")
	}
}

func TestEigenvaluesExceedJustTheLevelsBelowTheLeast(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for _, n := range []int{2, 48, 131} {
		a := withSpectrum(rng, floats.Span(make([]float64, n), 5, 1e-6))
		for level, want := range map[float64]bool{0: true, 0.99e-6: true, 1.01e-6: false, 6: false} {
			if got, err := EigenvaluesExceed(t.Context(), kernel.FromDense(mat.DenseCopyOf(a)), level); got != want || err != nil {
				t.Errorf("n = %d, level %g: got %t, %v", n, level, got, err)
			}
		}
	}
}
