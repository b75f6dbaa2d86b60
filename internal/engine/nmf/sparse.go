package nmf

import "github.com/icad-project/icad/internal/engine"

// ReadSparse returns the cells of rows [start, end) that are not zero, from a matrix of any sort.
func ReadSparse(m engine.Matrix, start, end int) (*engine.CSR, error) {
	if sparse, ok := m.(engine.SparseMatrix); ok {
		return sparse.ReadSparse(start, end)
	}
	_, cols := m.Dims()
	out, step := &engine.CSR{Rows: end - start, Cols: cols, RowStart: []int{0}}, max(1, readCells/cols)
	var buffer []float64
	for ; start < end; start += step {
		buffer = resized(buffer, min(step, end-start)*cols)
		if err := m.ReadRows(buffer, start); err != nil {
			return nil, err
		}
		for i := 0; i < len(buffer); i += cols {
			for j, v := range buffer[i:][:cols] {
				if v != 0 {
					out.Columns, out.Values = append(out.Columns, int32(j)), append(out.Values, v) //nolint:gosec // Datasets have fewer columns.
				}
			}
			out.RowStart = append(out.RowStart, len(out.Values))
		}
	}
	return out, nil
}

// SparseView is a sparse matrix whose cells are those of Source, each moved or changed by Map.
type SparseView struct {
	Source engine.Matrix
	Cols   int
	// Bound is at least the number of non-zero cells.
	Bound int64
	// Map returns a cell's new column and value, or 0 to drop it. It keeps the columns' order.
	Map func(row int, col int32, value float64) (int32, float64)
}

// Dims implements engine.Matrix.
func (v SparseView) Dims() (rows, cols int) {
	rows, _ = v.Source.Dims()
	return rows, v.Cols
}

// NonZeros implements engine.SparseMatrix, with an upper bound.
func (v SparseView) NonZeros() int64 { return v.Bound }

// ReadRows implements engine.Matrix.
func (v SparseView) ReadRows(dst []float64, start int) error {
	block, err := v.ReadSparse(start, start+len(dst)/v.Cols)
	if err != nil {
		return err
	}
	return block.ReadRows(dst, 0)
}

// ReadSparse implements engine.SparseMatrix.
func (v SparseView) ReadSparse(start, end int) (*engine.CSR, error) {
	block, err := ReadSparse(v.Source, start, end)
	if err != nil {
		return nil, err
	}
	n := block.NonZeros()
	out := &engine.CSR{Rows: end - start, Cols: v.Cols, RowStart: []int{0}, Columns: make([]int32, 0, n), Values: make([]float64, 0, n)}
	for i := range block.Rows {
		for p := block.RowStart[i]; p < block.RowStart[i+1]; p++ {
			if col, value := v.Map(start+i, block.Columns[p], block.Values[p]); value != 0 {
				out.Columns, out.Values = append(out.Columns, col), append(out.Values, value)
			}
		}
		out.RowStart = append(out.RowStart, len(out.Values))
	}
	return out, nil
}
