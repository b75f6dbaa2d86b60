package jointdiag

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/score"
	"github.com/icad-project/icad/internal/engine/simulate"
)

// hidden returns matrices that the transpose of the returned rotation makes diagonal, but for noise.
func hidden(t *testing.T, k, count int, noise float64) (*Stack, *mat.Dense) {
	r := simulate.Rand(uint64(k))
	stack, rotation := NewStack(k, count), simulate.Orthonormal(r, k, k)
	for i := range k {
		for n := range count {
			for j := range i {
				stack.Cell(i, j)[n] = float32(noise * r.NormFloat64())
			}
			stack.Cell(i, i)[n] = float32(r.NormFloat64())
		}
	}
	if err := stack.Turn(t.Context(), rotation); err != nil {
		t.Fatal(err)
	}
	return stack, rotation
}

func converge(t *testing.T, stack *Stack) *mat.Dense {
	jacobi := NewJacobi(stack, 1e-6)
	for range 500 {
		angle, err := jacobi.Sweep(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if angle < 1e-6 {
			return jacobi.Rotation
		}
	}
	t.Fatal("500 sweeps did not converge")
	return nil
}

func TestFindsAHiddenRotationAtAnyShape(t *testing.T) {
	for _, shape := range [][2]int{{1, 3}, {2, 1}, {7, 5}, {17, 33}, {26, 801}} {
		stack, truth := hidden(t, shape[0], shape[1], 0)
		if index := score.Amari(converge(t, stack), truth); index > 1e-5 {
			t.Errorf("%d×%d, %d matrices: Amari index %g", shape[0], shape[0], shape[1], index)
		}
	}
}

func TestStackStaysTheRotationOfItsStart(t *testing.T) {
	const k = 21
	stack, _ := hidden(t, k, 20, 1)
	fresh, _ := hidden(t, k, 20, 1)
	if err := fresh.Turn(t.Context(), converge(t, stack)); err != nil {
		t.Fatal(err)
	}
	for at, got := range stack.cells.Data {
		if want := fresh.cells.Data[at]; math.Abs(float64(got-want)) > 1e-3 {
			t.Fatalf("value %d = %g, want %g", at, got, want)
		}
	}
}
