package format

import (
	"context"
	"slices"
	"strings"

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
	names := map[string][]string{"csr": {"indptr", "indices"}, "csc": {"indptr", "indices"}, "coo": {"row", "col"}}[layout]
	if names == nil {
		return nil, fault.Invalidf("", "the sparse matrix is in SciPy's %.10q layout; convert it with tocsr()", layout)
	}
	var arrays [4][]float64
	for i, name := range append(names, "data", "shape") {
		if arrays[i], err = a.numbers(ctx, name); err != nil {
			return nil, err
		}
	}
	major, minor, values, shape := arrays[0], arrays[1], arrays[2], append(arrays[3], 0)
	rows, cols := int(shape[0]), int(shape[1])
	if err := checkSparseShape(rows, cols, len(values)); err != nil {
		return nil, err
	}
	if layout != "coo" {
		major = expandStarts(major, len(values))
	}
	if layout == "csc" {
		major, minor = minor, major
	}
	if len(major) != len(values) || len(minor) != len(values) {
		return nil, fault.Invalidf("", "the sparse matrix's indices do not match its %d values; save it again", len(values))
	}
	cells := make([]cell, len(values))
	for p, v := range values {
		if inside := major[p] >= 0 && major[p] < float64(rows) && minor[p] >= 0 && minor[p] < float64(cols); !inside {
			return nil, fault.Invalidf("", "the sparse matrix has an entry at (%v, %v), outside its shape of %d × %d", major[p], minor[p], rows, cols)
		}
		cells[p] = cell{int32(major[p]), int32(minor[p]), v}
	}
	return compress(rows, cols, [][]cell{cells}), nil
}

// expandStarts turns the starts of runs into the run that each of n values is in. It gives nil if they do not fit.
func expandStarts(starts []float64, n int) []float64 {
	if !slices.IsSorted(starts) || starts[0] != 0 || starts[len(starts)-1] != float64(n) {
		return nil
	}
	runs := make([]float64, 0, n)
	for run, end := range starts[1:] {
		for len(runs) < int(end) {
			runs = append(runs, float64(run))
		}
	}
	return runs
}
