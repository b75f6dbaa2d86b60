package dataset

import (
	"math"
	"slices"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
)

// Scaled is a matrix whose values are codes × Gain + Offset, as amplifiers and scanners
// save them. It is stored as its codes, which take a quarter of the room of its values.
type Scaled struct {
	Codes engine.Matrix
	// Gain and Offset each have one number for all the columns, or one for each.
	Gain, Offset []float64
	// Short says that the codes are whole numbers of at most 24 bits.
	Short bool
}

// Dims implements engine.Matrix.
func (s *Scaled) Dims() (rows, cols int) { return s.Codes.Dims() }

// LiesByColumns implements ByColumns.
func (s *Scaled) LiesByColumns() bool {
	c, ok := s.Codes.(ByColumns)
	return ok && c.LiesByColumns()
}

// At returns a column's gain and offset.
func (s *Scaled) At(col int) (gain, offset float64) {
	return s.Gain[col%len(s.Gain)], s.Offset[col%len(s.Offset)]
}

func (s *Scaled) isUniform() bool { return len(s.Gain) == 1 && len(s.Offset) == 1 }

// IsSingle implements engine.SingleMatrix. A power of two changes only a code's exponent.
func (s *Scaled) IsSingle() bool {
	for col := range max(len(s.Gain), len(s.Offset)) {
		gain, offset := s.At(col)
		fraction, exponent := math.Frexp(math.Abs(gain))
		if shift := offset / gain; fraction != 0.5 || exponent < -64 || exponent > 64 || shift != math.Trunc(shift) || math.Abs(shift) > 1<<23 {
			return false
		}
	}
	return s.Short
}

// ReadRows implements engine.Matrix.
func (s *Scaled) ReadRows(dst []float64, start int) error {
	err := s.Codes.ReadRows(dst, start)
	scale(s, dst)
	return err
}

// ReadRows32 implements engine.SingleMatrix.
func (s *Scaled) ReadRows32(dst []float32, start int) error {
	if codes, ok := s.Codes.(engine.SingleMatrix); ok && codes.IsSingle() {
		err := codes.ReadRows32(dst, start)
		scale(s, dst)
		return err
	}
	values := wideBuffers.Get(len(dst))
	defer wideBuffers.Put(values)
	err := s.ReadRows(*values, start)
	kernel.Convert(dst, *values)
	return err
}

func scale[F kernel.Float](s *Scaled, values []F) {
	if gain, offset := s.At(0); s.isUniform() {
		if offset == 0 && float64(F(gain)) == gain {
			kernel.Scale(values, F(gain), values)
			return
		}
		for i, code := range values {
			values[i] = F(physical(float64(code), gain, offset))
		}
		return
	}
	_, cols := s.Dims()
	gains, offsets := forEachColumn(s.Gain, cols), forEachColumn(s.Offset, cols)
	for ; len(values) >= cols; values = values[cols:] {
		row, gains, offsets := values[:cols], gains[:cols], offsets[:cols]
		for j, code := range row {
			row[j] = F(physical(float64(code), gains[j], offsets[j]))
		}
	}
}

// The conversion forbids a fused multiply-add, so that all processors agree.
func physical(code, gain, offset float64) float64 { return float64(code*gain) + offset }

func forEachColumn(numbers []float64, cols int) []float64 {
	if len(numbers) == cols {
		return numbers
	}
	return slices.Repeat(numbers, cols)
}
