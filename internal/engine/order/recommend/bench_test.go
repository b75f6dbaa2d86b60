package recommend

import (
	"fmt"
	"testing"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/simulate"
	"github.com/icad-project/icad/internal/engine/whiten"
)

func BenchmarkOrder(b *testing.B) {
	for _, samples := range []int{5000, 100_000} {
		for _, phi := range []float64{0, 0.9} {
			r := simulate.Rand(1)
			x := simulate.Autoregress(simulate.AddNoise(r, simulate.NewMixture(r, samples, 64, simulate.Repeat(simulate.Laplace, 10)...).X, 1), phi)
			moments, err := whiten.Measure(b.Context(), engine.InMemory(x), false, nil)
			if err != nil {
				b.Fatal(err)
			}
			spectrum, err := moments.Spectrum(b.Context(), whiten.Options{Scale: whiten.ScaleAuto})
			if err != nil {
				b.Fatal(err)
			}
			b.Run(fmt.Sprintf("64x%d/phi=%g", samples, phi), func(b *testing.B) {
				for b.Loop() {
					if _, err := Order(b.Context(), spectrum, Options{}); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
