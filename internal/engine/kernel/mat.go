// Package kernel holds the few vector routines that all of icad's speed rests on.
// Each has a portable Go reference and generated assembly. They run on one core
// and take any shape; callers spread blocks over cores with package parallel.
package kernel

import "gonum.org/v1/gonum/mat"

// Float is either precision.
type Float interface{ float32 | float64 }

// Mat is a row-major matrix, or a view into one.
type Mat[F Float] struct {
	Data               []F
	Rows, Cols, Stride int
}

// New returns a matrix of zeros whose rows follow each other with no gap.
func New[F Float](rows, cols int) Mat[F] { return Wrap(aligned[F](rows*cols), rows, cols) }

// Wrap views the start of data as a matrix with no gap between rows.
func Wrap[F Float](data []F, rows, cols int) Mat[F] {
	return Mat[F]{Data: data[:rows*cols], Rows: rows, Cols: cols, Stride: cols}
}

// FromDense views a gonum matrix.
func FromDense(d *mat.Dense) Mat[float64] {
	raw := d.RawMatrix()
	return Mat[float64]{Data: raw.Data, Rows: raw.Rows, Cols: raw.Cols, Stride: raw.Stride}
}

// ToSingle copies a gonum matrix to float32.
func ToSingle(d *mat.Dense) Mat[float32] {
	single := New[float32](d.Dims())
	Copy(single, FromDense(d))
	return single
}

// ToDense copies m to a gonum matrix.
func ToDense[F Float](m Mat[F]) *mat.Dense {
	d := mat.NewDense(m.Rows, m.Cols, nil)
	Copy(FromDense(d), m)
	return d
}

// Row returns row i.
func (m Mat[F]) Row(i int) []F { return m.Data[i*m.Stride:][:m.Cols:m.Cols] }

// RowRange views rows [start, end).
func (m Mat[F]) RowRange(start, end int) Mat[F] {
	m.Data, m.Rows = m.Data[min(start*m.Stride, len(m.Data)):], end-start
	return m
}

// ColRange views columns [start, end).
func (m Mat[F]) ColRange(start, end int) Mat[F] {
	m.Data, m.Cols = m.Data[min(start, len(m.Data)):], end-start
	return m
}

// Clear sets every cell to zero.
func (m Mat[F]) Clear() {
	for i := range m.Rows {
		clear(m.Row(i))
	}
}

// Copy stores src in dst, changing its precision if need be.
func Copy[D, S Float](dst Mat[D], src Mat[S]) {
	mustMatch(dst.Rows == src.Rows && dst.Cols == src.Cols)
	for i := range src.Rows {
		Convert(dst.Row(i), src.Row(i))
	}
}

// mustMatch panics on a wrong shape, which is always icad's bug: input is checked earlier.
func mustMatch(ok bool) {
	if !ok {
		panic("kernel: shapes do not match")
	}
}

// whole returns m's cells from the first to the last. It panics if Data is too
// short for the shape, which assembly would not notice.
func (m Mat[F]) whole() []F {
	if m.Rows == 0 || m.Cols == 0 {
		return nil
	}
	return m.Data[:(m.Rows-1)*m.Stride+m.Cols]
}
