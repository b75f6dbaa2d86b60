package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/icad-project/icad/internal/engine/kernel/simd"
)

func TestExtremes(t *testing.T) {
	defer func(l simd.Level) { simd.Active = l }(simd.Active)
	for _, simd.Active = range simd.Supported() {
		checkExtremes[float32](t)
		checkExtremes[float64](t)
	}
}

func checkExtremes[F Float](t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for n := range 70 {
		rows := randomView[F](rng, 3, n+1)
		low, high, x := rows.Row(0), rows.Row(1), rows.Row(2)[:n]
		wantLow, wantHigh := slices.Clone(low), slices.Clone(high)
		for i, v := range x {
			wantLow[i], wantHigh[i] = min(low[i], v), max(high[i], v)
		}
		if Extremes(low, high, x); !slices.Equal(low, wantLow) || !slices.Equal(high, wantHigh) {
			t.Fatalf("level %v, %d values: got %v and %v, want %v and %v", simd.Active, n, low, high, wantLow, wantHigh)
		}
	}
}
