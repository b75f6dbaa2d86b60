package matfile

import (
	"slices"

	"github.com/icad-project/icad/internal/engine"
)

// Transposed loads a sparse array. MATLAB's compressed columns are the compressed
// rows of the transpose, which is what it returns. Its memory grows with the cells
// that the file holds and with Dims[1], which a version 4 file merely claims.
func (a *Array) Transposed() (*engine.CSR, error) {
	s, err := a.open()
	if err != nil {
		return nil, err
	}
	m := &engine.CSR{Rows: a.Dims[1], Cols: a.Dims[0]}
	if a.untagged != 0 {
		err = a.loadTriplets(m)
	} else {
		err = loadColumns(s, m)
	}
	if err != nil {
		return nil, err
	}
	for i := range m.Rows {
		previous := int32(-1)
		for _, index := range m.Columns[m.RowStart[i]:m.RowStart[i+1]] {
			if index <= previous || int(index) >= m.Cols {
				return nil, damaged("column %d of a sparse array has rows out of order or out of range", i+1)
			}
			previous = index
		}
	}
	return m, nil
}

func loadColumns(s stream, m *engine.CSR) error {
	var parts [3]element // The row of each cell, the first cell of each column, and the values.
	var err error
	for i := range parts {
		if parts[i], err = s.next(); err != nil {
			return err
		}
	}
	if m.RowStart, err = values[int](parts[1], m.Rows+1); err != nil {
		return err
	}
	if m.RowStart[0] != 0 || !slices.IsSorted(m.RowStart) {
		return damaged("a sparse array's columns are out of order")
	}
	cells := m.RowStart[m.Rows]
	if m.Columns, err = values[int32](parts[0], cells); err != nil {
		return err
	}
	if data := &parts[2]; data.kind == miDouble && data.count() < cells && data.remaining() == int64(parts[0].count()) {
		data.kind = miUint8 // MATLAB tags the bytes of a sparse logical array as doubles.
	}
	m.Values, err = values[float64](parts[2], cells)
	return err
}

// loadTriplets reads version 4's table of rows, columns and values, in column order.
func (a *Array) loadTriplets(m *engine.CSR) error {
	table, err := values[float64](element{a.untagged, a.contents}, 3*a.triplets)
	if err != nil {
		return err
	}
	cells := a.triplets - 1 // The last row holds the shape.
	rows, columns := table[:cells], table[a.triplets:][:cells]
	m.RowStart, m.Columns, m.Values = make([]int, m.Rows+1), make([]int32, cells), make([]float64, cells)
	order := make([]int, cells)
	for i := range order {
		if !(rows[i] >= 1 && rows[i] <= float64(m.Cols) && columns[i] >= 1 && columns[i] <= float64(m.Rows)) {
			return damaged("a cell of a sparse array lies outside it")
		}
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int {
		if d := int(columns[i]) - int(columns[j]); d != 0 {
			return d
		}
		return int(rows[i]) - int(rows[j])
	})
	for p, i := range order {
		m.Columns[p], m.Values[p] = int32(rows[i])-1, table[2*a.triplets+i]
		m.RowStart[int(columns[i])]++
	}
	for i := range m.Rows {
		m.RowStart[i+1] += m.RowStart[i]
	}
	return nil
}
