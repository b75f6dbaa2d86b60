package dataset

import (
	"sync"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/parallel"
)

// Transposer is a matrix that has a cheaper transpose than the general one.
type Transposer interface{ Transpose() engine.Matrix }

// Transpose returns a view of m with rows and columns swapped, which reads nothing
// until it is read. A dense view holds a few strips of rows, and is fastest when read
// in order. A sparse view stays sparse, and holds its non-zero cells in memory.
func Transpose(m engine.Matrix) engine.Matrix {
	switch m := m.(type) {
	case Transposer:
		return m.Transpose()
	case *Scaled:
		if m.isUniform() {
			return &Scaled{Codes: Transpose(m.Codes), Gain: m.Gain, Offset: m.Offset, Short: m.Short}
		}
	case engine.SparseMatrix:
		return &transposedSparse{source: m, load: sync.OnceValues(func() (*engine.CSR, error) { return transposeSparse(m) })}
	}
	cols, rows := m.Dims()
	return &transposed{source: m, rows: rows, cols: cols, stripRows: max(1, stripCells/max(1, cols))}
}

// TransposeTile stores the rows × cols matrix src in dst as cols × rows. The strides are those of their rows.
func TransposeTile[F kernel.Float](dst []F, dstStride int, src []F, srcStride, rows, cols int) {
	kernel.Transpose(kernel.Mat[F]{Data: dst, Rows: cols, Cols: rows, Stride: dstStride}, kernel.Mat[F]{Data: src, Rows: rows, Cols: cols, Stride: srcStride})
}

const stripCells = 4 << 20

type transposed struct {
	source                engine.Matrix
	rows, cols, stripRows int

	mu sync.Mutex
	// Neighbouring strips have separate places, so readers on both sides of an edge do not evict each other.
	strips [2]strip
}

type strip struct {
	start, end int
	values     []float64
}

func (t *transposed) Dims() (rows, cols int)   { return t.rows, t.cols }
func (t *transposed) Transpose() engine.Matrix { return t.source }

func (t *transposed) ReadRows(dst []float64, start int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(dst) > 0 {
		s := &t.strips[start/t.stripRows%2]
		if start < s.start || start >= s.end {
			if err := t.fill(s, start/t.stripRows); err != nil {
				return err
			}
		}
		n := copy(dst, s.values[(start-s.start)*t.cols:])
		dst, start = dst[n:], s.end
	}
	return nil
}

// fill loads strip i, which is a band of the source's columns.
func (t *transposed) fill(s *strip, i int) error {
	start, end := parallel.Piece(i, t.rows, t.stripRows)
	s.start, s.end, s.values = 0, 0, Resize(s.values, (end-start)*t.cols)
	// A stored matrix with long rows can give just the band.
	stored, _ := t.source.(*denseFile)
	width, skip := t.rows, start
	if stored != nil && t.rows-(end-start) > blockCells {
		width, skip = end-start, 0
	}
	step := max(4, pieceCells/width)
	tile := make([]float64, min(step, t.cols)*width)
	for row := 0; row < t.cols; row += step {
		n := min(step, t.cols-row)
		var err error
		if width == t.rows {
			err = t.source.ReadRows(tile[:n*width], row)
		}
		for k := 0; width < t.rows && k < n && err == nil; k++ {
			err = readDense(stored, tile[k*width:][:width], row+k, start)
		}
		if err != nil {
			return err
		}
		TransposeTile(s.values[row:], t.cols, tile[skip:], width, n, end-start)
	}
	s.start, s.end = start, end
	return nil
}

type transposedSparse struct {
	source engine.SparseMatrix
	load   func() (*engine.CSR, error)
}

func (t *transposedSparse) Transpose() engine.Matrix { return t.source }
func (t *transposedSparse) NonZeros() int64          { return t.source.NonZeros() }

func (t *transposedSparse) Dims() (rows, cols int) {
	cols, rows = t.source.Dims()
	return rows, cols
}

func (t *transposedSparse) ReadRows(dst []float64, start int) error {
	m, err := t.load()
	if err != nil {
		return err
	}
	return m.ReadRows(dst, start)
}

func (t *transposedSparse) ReadSparse(start, end int) (*engine.CSR, error) {
	m, err := t.load()
	if err != nil {
		return nil, err
	}
	return m.ReadSparse(start, end)
}

// transposeSparse is a counting sort of the cells by column.
func transposeSparse(m engine.SparseMatrix) (*engine.CSR, error) {
	cols, rows := m.Dims()
	// next[j+1] is where row j's next cell goes, and so ends as the start of row j+1.
	next := make([]int, rows+2)
	err := EachSparseRow(m, func(_ int, columns []int32, _ []float64) {
		for _, j := range columns {
			next[j+2]++
		}
	})
	if err != nil {
		return nil, err
	}
	for j := range rows {
		next[j+2] += next[j+1]
	}
	n := next[rows+1]
	out := &engine.CSR{Rows: rows, Cols: cols, RowStart: next[:rows+1], Columns: make([]int32, n), Values: make([]float64, n)}
	return out, EachSparseRow(m, func(row int, columns []int32, values []float64) {
		for p, j := range columns {
			out.Columns[next[j+1]], out.Values[next[j+1]] = int32(row), values[p]
			next[j+1]++
		}
	})
}

// SparsePieceRows is PieceRows for a pass that uses ReadSparse.
func SparsePieceRows(m engine.SparseMatrix) int {
	rows, _ := m.Dims()
	return max(1, pieceCells/(1+int(m.NonZeros())/max(1, rows)))
}

// EachSparseRow visits the rows of m in order.
func EachSparseRow(m engine.SparseMatrix, visit func(row int, columns []int32, values []float64)) error {
	rows, _ := m.Dims()
	step := SparsePieceRows(m)
	for start := 0; start < rows; start += step {
		csr, err := m.ReadSparse(start, min(rows, start+step))
		if err != nil {
			return err
		}
		for i := range csr.Rows {
			lo, hi := csr.RowStart[i], csr.RowStart[i+1]
			visit(start+i, csr.Columns[lo:hi], csr.Values[lo:hi])
		}
	}
	return nil
}
