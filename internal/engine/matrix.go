// Package engine defines what every numerical method takes: a matrix that it
// reads block by block, and a progress callback. The methods are in its
// subpackages, and know nothing of HTTP, SQL or files.
package engine

import "gonum.org/v1/gonum/mat"

// Matrix is a samples × channels matrix that may be larger than memory.
// Missing cells are NaN. Its methods are safe for concurrent use.
type Matrix interface {
	Dims() (rows, cols int)
	// ReadRows fills dst, row by row, with len(dst)/cols rows from row start on.
	ReadRows(dst []float64, start int) error
}

// SingleMatrix is a Matrix that can hand out float32 rows with no conversion.
type SingleMatrix interface {
	Matrix
	// IsSingle reports whether float32 holds every value exactly.
	IsSingle() bool
	// ReadRows32 is ReadRows, rounded to float32.
	ReadRows32(dst []float32, start int) error
}

// SparseMatrix is a Matrix that is stored by its non-zero cells.
type SparseMatrix interface {
	Matrix
	NonZeros() int64
	// ReadSparse returns rows [start, end), renumbered from 0. Callers do not modify them.
	ReadSparse(start, end int) (*CSR, error)
}

// Progress receives the name of the current stage and the share of the work that
// is done, from 0 to 1. It is cheap, safe for concurrent use, and may be nil.
type Progress func(stage string, done float64)

// Report calls p, unless it is nil.
func (p Progress) Report(stage string, done float64) {
	if p != nil {
		p(stage, done)
	}
}

// Between returns a Progress for a step that takes p from one share to another.
func (p Progress) Between(from, to float64) Progress {
	return func(stage string, done float64) { p.Report(stage, from+done*(to-from)) }
}

// InMemory presents a gonum matrix as a Matrix.
func InMemory(m *mat.Dense) Matrix { return inMemory{m} }

type inMemory struct{ *mat.Dense }

func (m inMemory) ReadRows(dst []float64, start int) error {
	for row := start; len(dst) > 0; row++ {
		dst = dst[copy(dst, m.RawRowView(row)):]
	}
	return nil
}

// ReadAll loads a Matrix that is known to be small.
func ReadAll(m Matrix) (*mat.Dense, error) {
	rows, cols := m.Dims()
	data := make([]float64, rows*cols)
	if err := m.ReadRows(data, 0); err != nil {
		return nil, err
	}
	return mat.NewDense(rows, cols, data), nil
}
