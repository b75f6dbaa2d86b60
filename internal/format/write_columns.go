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

// A band of rows is what writeColumns holds in memory. It stays in cache, unless the
// matrix is so wide that its columns would then be read back a few values at a time.
const (
	bandCells    = 1 << 20
	minBandRows  = 512
	maxBandCells = 4 << 20
)

// writeColumns streams m column by column. Its rows may be costly to compute, so
// each is read once: a large matrix goes through a temporary file, as transposed bands of rows.
func writeColumns[F kernel.Float](ctx context.Context, w io.Writer, m engine.Matrix) error {
	rows, cols := m.Dims()
	bandRows := min(rows, max(1, bandCells/cols, min(minBandRows, maxBandCells/cols)))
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
	return parallel.For(ctx, parallel.Pieces(rows, step), func(i int) error {
		from, to := parallel.Piece(i, rows, step)
		cells := (to - from) * cols
		buffer := rowBuffers.Get(2 * cells)
		defer rowBuffers.Put(buffer)
		values, piece := (*buffer)[:cells], dataset.FromBytes[F](dataset.AsBytes((*buffer)[cells:]))[:cells]
		if err := m.ReadRows(values, start+from); err != nil {
			return err
		}
		kernel.Convert(piece, values)
		dataset.TransposeTile(dst[from:], rows, piece, cols, to-from, cols)
		return nil
	})
}
