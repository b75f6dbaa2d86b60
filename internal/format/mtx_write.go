package format

import (
	"context"
	"fmt"
	"io"
	"strconv"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/parallel"
)

func writeMTX(ctx context.Context, w io.Writer, _ string, table *dataset.Table) error {
	rows, cols := table.Values.Dims()
	sparse, ok := table.Values.(engine.SparseMatrix)
	if !ok {
		if _, err := fmt.Fprintf(w, "%%%%MatrixMarket matrix array real general\n%d %d\n", rows, cols); err != nil {
			return err
		}
		return writeRows(ctx, w, dataset.Transpose(table.Values), func(dst []byte, values []float64, _ int) []byte {
			return append(appendNumbers(dst, values, '\n', "NaN"), '\n')
		})
	}
	if _, err := fmt.Fprintf(w, "%%%%MatrixMarket matrix coordinate real general\n%d %d %d\n", rows, cols, sparse.NonZeros()); err != nil {
		return err
	}
	step := dataset.SparsePieceRows(sparse)
	return dataset.InOrder(ctx, parallel.Pieces(rows, step), func(text *[]byte, i int) error {
		start, end := parallel.Piece(i, rows, step)
		csr, err := sparse.ReadSparse(start, end)
		if err == nil {
			*text = appendEntries((*text)[:0], csr, start)
		}
		return err
	}, func(text *[]byte) error {
		_, err := w.Write(*text)
		return err
	})
}

func appendEntries(dst []byte, m *engine.CSR, start int) []byte {
	for i := range m.Rows {
		row := strconv.Itoa(start+i+1) + " "
		for p := m.RowStart[i]; p < m.RowStart[i+1]; p++ {
			dst = append(strconv.AppendInt(append(dst, row...), int64(m.Columns[p])+1, 10), ' ')
			dst = append(appendNumbers(dst, m.Values[p:p+1], ' ', "NaN"), '\n')
		}
	}
	return dst
}
