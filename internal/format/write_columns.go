package format

import (
	"bufio"
	"context"
	"io"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/parallel"
)

// bandCells is how much of a matrix writeColumns holds in memory.
const bandCells = 4 << 20

// writeColumns streams m column by column. Its rows may be costly to compute, so
// each is read once: a large matrix goes through a temporary file, as transposed bands of rows.
func writeColumns[F kernel.Float](ctx context.Context, w io.Writer, m engine.Matrix) error {
	rows, cols := m.Dims()
	return writeBands[F](ctx, w, m, min(rows, max(1, bandCells/cols)))
}

func writeBands[F kernel.Float](ctx context.Context, w io.Writer, m engine.Matrix, bandRows int) error {
	rows, cols := m.Dims()
	band, bands := make([]F, bandRows*cols), parallel.Pieces(rows, bandRows)
	var store spool
	defer store.release()
	into := io.Writer(&store)
	if bands == 1 {
		into = w
	}
	for i := range bands {
		start, end := parallel.Piece(i, rows, bandRows)
		if err := readTransposed(ctx, band, m, start, end); err != nil {
			return err
		}
		if _, err := into.Write(dataset.AsBytes(band[:(end-start)*cols])); err != nil || bands == 1 {
			return err
		}
	}
	out, size := bufio.NewWriterSize(w, 64<<10), len(dataset.AsBytes(band[:1]))
	for col := range cols {
		for i := range bands {
			start, end := parallel.Piece(i, rows, bandRows)
			run := dataset.AsBytes(band[:end-start])
			if _, err := store.ReadAt(run, int64(start*cols+col*(end-start))*int64(size)); err != nil {
				return err
			}
			if _, err := out.Write(run); err != nil {
				return err
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return out.Flush()
}

// readTransposed stores rows [start, end) of m in dst, column after column.
func readTransposed[F kernel.Float](ctx context.Context, dst []F, m engine.Matrix, start, end int) error {
	_, cols := m.Dims()
	rows, step := end-start, max(16, dataset.PieceRows(m))
	return parallel.ForWith(ctx, parallel.Pieces(rows, step), func() []F { return make([]F, min(rows, step)*cols) },
		func(piece []F, i int) error {
			from, to := parallel.Piece(i, rows, step)
			values := rowBuffers.Get((to - from) * cols)
			defer rowBuffers.Put(values)
			if err := m.ReadRows(*values, start+from); err != nil {
				return err
			}
			kernel.Convert(piece[:len(*values)], *values)
			dataset.TransposeTile(dst[from:], rows, piece, cols, to-from, cols)
			return nil
		})
}
