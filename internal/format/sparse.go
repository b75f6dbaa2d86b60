package format

import (
	"cmp"
	"math"
	"slices"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/fault"
)

// cell is one entry of a sparse matrix, counted from 0.
type cell struct {
	row, col int32
	value    float64
}

// checkSparseShape refuses a shape out of all proportion to the cells. Every row and
// column takes memory, and a sparse file of a few bytes can claim any number of them.
func checkSparseShape(rows, cols, cells int) error {
	if most := min(math.MaxInt32, 1<<17+16*cells); rows < 1 || cols < 1 || rows > most || cols > most {
		return fault.Invalidf("", "the header claims a sparse matrix of %d × %d for %d entries; it is damaged, or nearly all its rows or columns are empty and should be dropped", rows, cols, cells)
	}
	return nil
}

// compress sorts cells, given in batches and in any order, into rows. Repeats are summed, as in SciPy and R.
func compress(rows, cols int, batches [][]cell) *engine.CSR {
	// next[i+1] is where row i's next cell goes, and so ends as the start of row i+1.
	next := make([]int, rows+2)
	for _, batch := range batches {
		for _, c := range batch {
			next[c.row+2]++
		}
	}
	for i := range rows {
		next[i+2] += next[i+1]
	}
	m := &engine.CSR{Rows: rows, Cols: cols, RowStart: next[:rows+1], Columns: make([]int32, next[rows+1]), Values: make([]float64, next[rows+1])}
	for _, batch := range batches {
		for _, c := range batch {
			p := next[c.row+1]
			m.Columns[p], m.Values[p], next[c.row+1] = c.col, c.value, p+1
		}
	}
	tidyRows(m)
	return m
}

// tidyRows orders each row by column, sums repeats and drops zeros, in place.
func tidyRows(m *engine.CSR) {
	var unsorted []cell
	kept, start := 0, 0
	for i := range m.Rows {
		end := m.RowStart[i+1]
		columns, values := m.Columns[start:end], m.Values[start:end]
		if !slices.IsSorted(columns) {
			unsorted = unsorted[:0]
			for p, col := range columns {
				unsorted = append(unsorted, cell{col: col, value: values[p]})
			}
			slices.SortStableFunc(unsorted, func(a, b cell) int { return cmp.Compare(a.col, b.col) })
			for p, c := range unsorted {
				columns[p], values[p] = c.col, c.value
			}
		}
		for p := 0; p < len(columns); {
			col, sum := columns[p], values[p]
			for p++; p < len(columns) && columns[p] == col; p++ {
				sum += values[p]
			}
			if sum != 0 {
				m.Columns[kept], m.Values[kept] = col, sum
				kept++
			}
		}
		m.RowStart[i+1], start = kept, end
	}
	m.Columns, m.Values = m.Columns[:kept], m.Values[:kept]
}
