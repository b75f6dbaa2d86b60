package nmf

import (
	"context"
	"fmt"
	"math"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/parallel"
)

// readCells is about how many cells are read at a time.
const readCells = 1 << 16

// Summary is what one pass over a matrix tells, before any of it is kept.
type Summary struct {
	Rows, Cols int
	// NonZeros counts the cells above zero, and Missing the NaNs.
	NonZeros, Missing int64
	Largest           float64
	// Whole is true when every value is a whole number.
	Whole bool
	// columnSums and columnGaps total the values and the missing cells of each column.
	columnSums []float64
	columnGaps []int64
}

// NegativeCell is the error for the first negative value of a matrix. Places count from 0.
type NegativeCell struct {
	Row, Col int
	Value    float64
}

func (e *NegativeCell) Error() string {
	return fmt.Sprintf("row %d, column %d (both count from 0) holds the negative value %g", e.Row, e.Col, e.Value)
}

// Survey reads m once. It fails with a *NegativeCell if there is one.
func Survey(ctx context.Context, m engine.Matrix) (*Summary, error) {
	rows, cols := m.Dims()
	type part struct {
		Summary
		buffer []float64
	}
	blank := func() Summary {
		return Summary{Rows: rows, Cols: cols, Whole: true, columnSums: make([]float64, cols), columnGaps: make([]int64, cols)}
	}
	total, height := blank(), max(1, readCells/cols)
	sparse, isSparse := m.(engine.SparseMatrix)
	if isSparse {
		height = sparseBand(rows, sparse.NonZeros())
	}
	err := parallel.Reduce(ctx, parallel.Pieces(rows, height), func() *part { return &part{Summary: blank()} },
		func(p *part, i int) error {
			start, end := parallel.Piece(i, rows, height)
			p.reset()
			if isSparse {
				block, err := sparse.ReadSparse(start, end)
				if err != nil {
					return err
				}
				return p.addSparse(block, start)
			}
			p.buffer = resized(p.buffer, (end-start)*cols)
			if err := m.ReadRows(p.buffer, start); err != nil {
				return err
			}
			return p.addDense(p.buffer, start)
		}, func(p *part) { total.merge(&p.Summary) })
	return &total, err
}

func (s *Summary) reset() {
	s.NonZeros, s.Missing, s.Largest, s.Whole = 0, 0, 0, true
	clear(s.columnSums)
	clear(s.columnGaps)
}

func (s *Summary) merge(p *Summary) {
	s.NonZeros, s.Missing = s.NonZeros+p.NonZeros, s.Missing+p.Missing
	s.Largest, s.Whole = max(s.Largest, p.Largest), s.Whole && p.Whole
	kernel.Axpy(s.columnSums, 1, p.columnSums)
	for j := 0; j < s.Cols && p.Missing > 0; j++ {
		s.columnGaps[j] += p.columnGaps[j]
	}
}

// addCell counts one value, and reports whether it is allowed.
func (s *Summary) addCell(col int, v float64) bool {
	switch {
	case v > 0:
		s.NonZeros++
		s.columnSums[col] += v
		s.Largest, s.Whole = max(s.Largest, v), s.Whole && v == math.Trunc(v)
	case math.IsNaN(v):
		s.Missing++
		s.columnGaps[col]++
	}
	return !(v < 0)
}

func (s *Summary) addSparse(block *engine.CSR, first int) error {
	for i := range block.Rows {
		for p := block.RowStart[i]; p < block.RowStart[i+1]; p++ {
			if !s.addCell(int(block.Columns[p]), block.Values[p]) {
				return &NegativeCell{first + i, int(block.Columns[p]), block.Values[p]}
			}
		}
	}
	return nil
}

func (s *Summary) addDense(cells []float64, first int) error {
	// As integers, non-negative floats keep their order, and the others come after
	// infinity. So the usual block needs no branch for each cell.
	var top, nonZeros uint64
	for _, v := range cells {
		bits := math.Float64bits(v)
		top, nonZeros = max(top, bits), nonZeros+(-bits)>>63
	}
	if top > math.Float64bits(math.MaxFloat64) {
		for i, v := range cells {
			if !s.addCell(i%s.Cols, v) {
				return &NegativeCell{first + i/s.Cols, i % s.Cols, v}
			}
		}
		return nil
	}
	s.Largest, s.NonZeros = math.Float64frombits(top), int64(nonZeros) //nolint:gosec // It is at most len(cells).
	for i := 0; i < len(cells); i += s.Cols {
		kernel.Axpy(s.columnSums, 1, cells[i:][:s.Cols])
	}
	for _, v := range cells {
		if v != math.Trunc(v) {
			s.Whole = false
			break
		}
	}
	return nil
}

// columnMean is the mean of a column's observed cells, or 0 if it has none.
func (s *Summary) columnMean(j int) float64 {
	return s.columnSums[j] / float64(max(1, int64(s.Rows)-s.columnGaps[j]))
}

// DefaultLoss is the Poisson likelihood for counts, and least squares for anything else.
func (s *Summary) DefaultLoss() Loss {
	if s.Whole {
		return KL
	}
	return Frobenius
}

// resized returns a slice of length n, which is x if that has room. Its values are undefined.
func resized[T any](x []T, n int) []T {
	if cap(x) < n {
		return make([]T, n)
	}
	return x[:n]
}
