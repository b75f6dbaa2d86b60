package format

import (
	"context"
	"slices"
	"strings"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/fault"
)

// readSparse reads what scipy.sparse.save_npz writes.
func (a *npzArchive) readSparse(ctx context.Context) (engine.Matrix, error) {
	kind, err := a.texts(ctx, "format")
	if err != nil {
		return nil, err
	}
	layout := strings.Join(kind, "")
	if layout != "csr" && layout != "csc" && layout != "coo" {
		return nil, fault.Invalidf("", "the sparse matrix is in SciPy's %.10q layout; convert it with tocsr()", layout)
	}
	shape, err := a.numbers(ctx, "shape")
	if err != nil {
		return nil, err
	}
	values, err := a.numbers(ctx, "data")
	if err != nil {
		return nil, err
	}
	rows, cols := int(shape[0]), int(shape[len(shape)-1])
	if len(shape) != 2 {
		return nil, fault.Invalidf("", "the sparse array has %d axes, and a matrix has two", len(shape))
	}
	if err := checkSparseShape(rows, cols, len(values)); err != nil {
		return nil, err
	}
	switch layout {
	case "coo":
		return a.readCoordinates(ctx, rows, cols, values)
	case "csr":
		return a.readCompressed(ctx, rows, cols, values)
	}
	transposed, err := a.readCompressed(ctx, cols, rows, values)
	if err != nil {
		return nil, err
	}
	return dataset.Transpose(transposed), nil
}

func (a *npzArchive) readCompressed(ctx context.Context, rows, cols int, values []float64) (engine.Matrix, error) {
	starts, err := readIndices[int](ctx, a, "indptr", rows+1, len(values)+1)
	if err != nil {
		return nil, err
	}
	if !slices.IsSorted(starts) || starts[0] != 0 || starts[rows] != len(values) {
		return nil, fault.Invalidf("", "the sparse matrix's indptr does not match its %d values; save it again", len(values))
	}
	m := &engine.CSR{Rows: rows, Cols: cols, RowStart: starts, Values: values}
	if m.Columns, err = readIndices[int32](ctx, a, "indices", len(values), cols); err != nil {
		return nil, err
	}
	tidyRows(m)
	return m, nil
}

func (a *npzArchive) readCoordinates(ctx context.Context, rows, cols int, values []float64) (engine.Matrix, error) {
	row, err := readIndices[int32](ctx, a, "row", len(values), rows)
	if err != nil {
		return nil, err
	}
	col, err := readIndices[int32](ctx, a, "col", len(values), cols)
	if err != nil {
		return nil, err
	}
	cells := make([]cell, len(values))
	for p, v := range values {
		cells[p] = cell{row[p], col[p], v}
	}
	return compress(rows, cols, [][]cell{cells}), nil
}

// readIndices reads an array of n positions, each of which must be below limit.
func readIndices[T int | int32](ctx context.Context, a *npzArchive, name string, n, limit int) ([]T, error) {
	m, err := a.matrix(ctx, name)
	if err != nil {
		return nil, err
	}
	if rows, cols := m.Dims(); rows != n || cols != 1 {
		return nil, fault.Invalidf("", "the sparse matrix's %s has %d entries where %d are due; save it again", name, rows*cols, n)
	}
	indices, buffer := make([]T, 0, n), make([]float64, min(n, 1<<15))
	for len(indices) < n {
		piece := buffer[:min(len(buffer), n-len(indices))]
		if err := m.ReadRows(piece, len(indices)); err != nil {
			return nil, err
		}
		for _, v := range piece {
			if !(v >= 0 && v < float64(limit)) {
				return nil, fault.Invalidf("", "the sparse matrix's %s holds %v, which is outside its shape; save it again", name, v)
			}
			indices = append(indices, T(v))
		}
	}
	return indices, nil
}
