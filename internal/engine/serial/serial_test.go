package serial

import (
	"math"
	"testing"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/simulate"
)

func TestAnAutoregressiveSeriesHasItsKnownSpectrumAndMemory(t *testing.T) {
	const phi, bands = 0.5, 8
	x := make([]float32, 200_000)
	kernel.Convert(x, simulate.Autoregress(simulate.Noise(simulate.Rand(1), len(x), 1), phi).RawMatrix().Data)
	for i, got := range NewGrid(bands).Spectrum(Autocorrelation(x, 64)) {
		if want := (1 - phi*phi) / (1 + phi*phi - 2*phi*math.Cos(math.Pi*(float64(i)+0.5)/bands)); math.Abs(got/want-1) > 0.05 {
			t.Errorf("band %d has power %.3f, want %.3f", i, got, want)
		}
	}
	if got, want := Memory(x, 100), (1+phi)/(1-phi); math.Abs(got-want) > 0.1 {
		t.Errorf("memory = %.3f, want %g", got, want)
	}
}
