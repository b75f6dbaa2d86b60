package format

import (
	"context"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/fault"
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

// bundleChannelNames returns the names of the dataset's channels, from whichever of a model's matrices spans them.
func bundleChannelNames(tables []NamedTable) []string {
	for _, t := range tables {
		switch {
		case t.Name == "unmixing" || t.Name == "whitening" || t.Name == "mean":
			return columnNames(t.Table)
		case t.Name == "mixing" && len(t.RowNames) > 0:
			return t.RowNames
		}
	}
	return []string{}
}

// appendNumbers appends values in the fewest digits that read back exactly.
func appendNumbers(dst []byte, values []float64, separator byte, missing string) []byte {
	for j, v := range values {
		if j > 0 {
			dst = append(dst, separator)
		}
		switch whole := int64(v); {
		case math.IsNaN(v) || math.IsInf(v, 0):
			dst = append(dst, missing...)
		case math.Abs(v) < 1e15 && float64(whole) == v && (whole != 0 || !math.Signbit(v)):
			dst = strconv.AppendInt(dst, whole, 10)
		default:
			dst = strconv.AppendFloat(dst, v, 'g', -1, 64)
		}
	}
	return dst
}

// columnNames names every column of a table, even one that was made with no channels.
func columnNames(table *dataset.Table) []string {
	_, cols := table.Values.Dims()
	names := append(table.ChannelNames(), make([]string, max(0, cols-len(table.Channels)))...)
	for j, name := range names {
		if name == "" {
			names[j] = defaultName(j)
		}
	}
	return names
}

// appendSingles appends values as little-endian float32.
func appendSingles(dst []byte, values []float64) []byte {
	from := len(dst)
	dst = slices.Grow(dst, 4*len(values))[:from+4*len(values)]
	kernel.Convert(dataset.FromBytes[float32](dst[from:]), values)
	return dst
}

// requireTimeSeries refuses to write, in a format of recordings, a table whose rows are not times.
func requireTimeSeries(format string, meta *dataset.Meta) error {
	if meta.Volume != nil && !meta.Volume.VoxelsAreChannels {
		return fault.Invalidf("format", "%s holds samples in time, and these rows are voxels; use nii, mat or npy", format)
	}
	if meta.SampleRate <= 0 {
		return fault.Invalidf("format", "%s needs a sample rate, and this matrix has none; upload with sample_rate, or use mat, npy or csv", format)
	}
	return nil
}
