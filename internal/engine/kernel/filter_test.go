package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/icad-project/icad/internal/engine/kernel/simd"
)

func TestBiquadsMatchThePortableLoop(t *testing.T) {
	defer func(l simd.Level) { simd.Active = l }(simd.Active)
	rng := rand.New(rand.NewPCG(3, 4))
	f := Biquads{Middle: -2, Sections: [2]struct{ Gain, A1, A2 float64 }{{0.9, -1.7, 0.75}, {0.8, -1.8, 0.9}}}
	for _, simd.Active = range simd.Supported() {
		for cols := 1; cols <= 40; cols++ {
			x, state := randomView[float64](rng, 1+rng.IntN(30), cols), randomView[float64](rng, 4, cols)
			wantX, wantState, backward := x, state, cols%3 == 0
			wantX.Data, wantState.Data = slices.Clone(x.Data), slices.Clone(state.Data)
			f.Run(x, x, state, backward)
			portably(func() { f.Run(wantX, wantX, wantState, backward) })
			requireClose(t, "output", x.Data, wantX.Data, 1e-12)
			requireClose(t, "state", state.Data, wantState.Data, 1e-12)
		}
	}
}
