package dataset

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine"
)

func TestCodesAreStoredSmallAndGiveTheSameValues(t *testing.T) {
	const rows, cols = 5000, 3
	rng := rand.New(rand.NewPCG(1, 2))
	codes := mat.NewDense(rows, cols, nil)
	codes.Apply(func(int, int, float64) float64 { return float64(int16(rng.Uint32())) }, codes)
	codes.Set(2000, 1, 1<<15) // This block alone needs float32.
	for _, m := range []*Scaled{
		{Gain: []float64{0.1, -3, 1e-13}, Offset: []float64{7}},
		{Gain: []float64{0.3}, Offset: []float64{-2}},
		{Gain: []float64{0.5}, Offset: []float64{4}},
	} {
		// Codes from a file come as float32, and are packed in place.
		file := encode(t, engine.InMemory(codes))
		m.Codes, m.Short = open(t, file), true
		want := mat.NewDense(rows, cols, nil)
		want.Apply(func(_, j int, code float64) float64 {
			gain, offset := m.At(j)
			return float64(code*gain) + offset
		}, codes)

		var stored bytes.Buffer
		table := &Table{Meta: Meta{Channels: make([]Channel, cols)}, Values: m}
		if err := WriteUpload(t.Context(), &stored, table); err != nil || stored.Len() > 3*rows*cols {
			t.Fatalf("stored %d bytes: %v", stored.Len(), err)
		}
		if c, column := table.Channels[1], want.ColView(1); c.Min != mat.Min(column) || c.Max != mat.Max(column) {
			t.Errorf("the range is %v to %v, want %v to %v", c.Min, c.Max, mat.Min(column), mat.Max(column))
		}
		got := open(t, stored.Bytes())
		for view, want := range map[engine.Matrix]mat.Matrix{got: want, Transpose(got): want.T()} {
			if x, err := engine.ReadAll(view); err != nil || !mat.Equal(x, want) {
				t.Errorf("gain %v: the values differ, or %v", m.Gain, err)
			}
		}
		if single := got.(engine.SingleMatrix).IsSingle(); single != (m.Gain[0] == 0.5) {
			t.Errorf("gain %v: IsSingle = %v", m.Gain, single)
		}
	}
}

func TestOnlyWholeNumbersThatFitAreShort(t *testing.T) {
	for _, v := range []float64{math.NaN(), math.Copysign(0, -1), 0.5, 1 << 15, -1<<15 - 1, 1 << 32, math.Inf(1)} {
		if fitShort([]float64{1, v}) {
			t.Errorf("%v is short", v)
		}
	}
}
