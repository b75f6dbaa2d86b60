package kernel

import (
	"unsafe"

	"github.com/icad-project/icad/internal/engine/kernel/simd"
)

// Biquads is a fourth-order filter: two sections in turn, each
// Gain·(1 + Middle/z + 1/z²) / (1 + A1/z + A2/z²).
type Biquads struct {
	Middle   float64
	Sections [2]struct{ Gain, A1, A2 float64 }
}

// Run filters each column of x in place, from the first row or from the last, in
// transposed direct form II. State has two rows for each section, and is carried on.
func (f *Biquads) Run(x, state Mat[float64], backward bool) {
	mustMatch(state.Rows == 4 && state.Cols == x.Cols)
	first, step := 0, x.Stride
	if backward {
		first, step = (x.Rows-1)*x.Stride, -x.Stride
	}
	cells := x.whole()
	if vectorised(x.Rows * x.Cols) {
		simd.Biquads(&cells[first], 8*step, x.Rows, x.Cols, &state.whole()[0], 8*state.Stride, (*float64)(unsafe.Pointer(f)))
		return
	}
	for t := range x.Rows {
		row := cells[first+t*step:][:x.Cols]
		for i, s := range f.Sections {
			s1, s2 := state.Row(2*i), state.Row(2*i+1)
			for j, in := range row {
				in *= s.Gain
				out := in + s1[j]
				row[j], s1[j], s2[j] = out, s2[j]+f.Middle*in-s.A1*out, in-s.A2*out
			}
		}
	}
}
