package engine

// CSR is a sparse matrix in memory, as compressed rows. Row i has the values
// Values[RowStart[i]:RowStart[i+1]], in the rising columns at the same places of Columns.
type CSR struct {
	Rows, Cols int
	RowStart   []int
	Columns    []int32
	Values     []float64
}

// Dims implements Matrix.
func (m *CSR) Dims() (rows, cols int) { return m.Rows, m.Cols }

// NonZeros implements SparseMatrix.
func (m *CSR) NonZeros() int64 { return int64(m.RowStart[m.Rows] - m.RowStart[0]) }

// ReadRows implements Matrix.
func (m *CSR) ReadRows(dst []float64, start int) error {
	clear(dst)
	for row := start; len(dst) > 0; row, dst = row+1, dst[m.Cols:] {
		for p := m.RowStart[row]; p < m.RowStart[row+1]; p++ {
			dst[m.Columns[p]] = m.Values[p]
		}
	}
	return nil
}

// ReadSparse implements SparseMatrix. The result shares m's storage, so its
// RowStart need not begin at 0.
func (m *CSR) ReadSparse(start, end int) (*CSR, error) {
	return &CSR{Rows: end - start, Cols: m.Cols, RowStart: m.RowStart[start : end+1], Columns: m.Columns, Values: m.Values}, nil
}
