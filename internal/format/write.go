package format

import (
	"context"
	"io"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/parallel"
)

// rowEncoder appends to dst the encoding of some whole rows, the first of which is row start. It may change values.
type rowEncoder func(dst []byte, values []float64, start int) []byte

var rowBuffers dataset.Pool[float64]

// writeRows streams m to w, reading and encoding pieces of it on all idle cores.
func writeRows(ctx context.Context, w io.Writer, m engine.Matrix, encode rowEncoder) error {
	return encodeRows(ctx, m, encode, func(encoded []byte) error {
		_, err := w.Write(encoded)
		return err
	})
}

// encodeRows is writeRows with a function that takes each piece, in order.
func encodeRows(ctx context.Context, m engine.Matrix, encode rowEncoder, emit func(encoded []byte) error) error {
	rows, cols := m.Dims()
	step := dataset.PieceRows(m)
	return dataset.InOrder(ctx, parallel.Pieces(rows, step), func(encoded *[]byte, i int) error {
		start, end := parallel.Piece(i, rows, step)
		values := rowBuffers.Get((end - start) * cols)
		defer rowBuffers.Put(values)
		if err := m.ReadRows(*values, start); err != nil {
			return err
		}
		*encoded = encode((*encoded)[:0], *values, start)
		return nil
	}, func(encoded *[]byte) error { return emit(*encoded) })
}
