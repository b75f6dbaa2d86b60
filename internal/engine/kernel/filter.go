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

// Run filters each column of x into dst, from the first row or from the last, in transposed
// direct form II. State has two rows for each section, and is carried on. Dst may be x, but
// with rows shorter than a vector that is slow: each load then waits for the store before it.
func (f *Biquads) Run(dst, x, state Mat[float64], backward bool) {
	mustMatch(state.Rows == 4 && state.Cols == x.Cols && dst.Rows == x.Rows && dst.Cols == x.Cols && dst.Stride == x.Stride)
	first, step := 0, x.Stride
	if backward {
		first, step = (x.Rows-1)*x.Stride, -x.Stride
	}
	to, cells := dst.whole(), x.whole()
	if vectorised(x.Rows * x.Cols) {
		simd.Biquads(&to[first], &cells[first], 8*step, x.Rows, x.Cols, &state.whole()[0], 8*state.Stride, (*float64)(unsafe.Pointer(f)))
		return
	}
	for t := range x.Rows {
		row := to[first+t*step:][:x.Cols]
		copy(row, cells[first+t*step:])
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
