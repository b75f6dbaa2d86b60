package format

import (
	"context"
	"encoding/binary"
	"io"
	"math"
	"slices"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/fault"
)

// headroom is the peak of a scaled signal. It leaves room for a player's resampling to overshoot.
const headroom = 0.9

// writeWAV writes float32 samples that stay within full scale. Missing cells are silence.
func writeWAV(ctx context.Context, w io.Writer, name string, table *dataset.Table) error {
	rows, cols := table.Values.Dims()
	rate := math.Round(table.SampleRate)
	switch {
	case table.SampleRate == 0 || table.Volume != nil:
		return fault.Invalidf("format", "WAV needs a sample rate, and this matrix has none; upload the data with sample_rate, or pick another format")
	case rate < 1 || math.Abs(rate-table.SampleRate) > 0.005*rate || 4*rate*float64(cols) > math.MaxUint32 || 4*cols > math.MaxUint16:
		return fault.Invalidf("format", "WAV cannot hold %d channels at %g Hz; pick another format", cols, table.SampleRate)
	}
	gains, err := wavGains(ctx, table.Values, name == "sources" || name == "whitened")
	if err != nil {
		return err
	}
	header, err := wavHeader(uint64(rows), uint16(cols), uint32(rate))
	if err != nil {
		return err
	}
	if _, err := w.Write(header); err != nil {
		return err
	}
	return writeRows(ctx, w, table.Values, func(dst []byte, values []float64, _ int) []byte {
		for row := range slices.Chunk(values, cols) {
			for j, v := range row {
				if row[j] = v * gains[j]; math.IsNaN(v) {
					row[j] = 0
				}
			}
		}
		return appendSingles(dst, values)
	})
}

// wavGains brings each source, whose scale means nothing, to the same loudness. A recording
// keeps its values if they fit, and otherwise the balance between its channels.
func wavGains(ctx context.Context, m engine.Matrix, separately bool) ([]float64, error) {
	_, cols := m.Dims()
	peaks := make([]float64, cols)
	err := encodeRows(ctx, m, func(dst []byte, values []float64, _ int) []byte {
		peaks := make([]float64, cols)
		for row := range slices.Chunk(values, cols) {
			raisePeaks(peaks, row)
		}
		return append(dst, dataset.AsBytes(peaks)...)
	}, func(piece []byte) error {
		raisePeaks(peaks, dataset.FromBytes[float64](piece))
		return nil
	})
	gains, loudest := slices.Repeat([]float64{1}, cols), slices.Max(peaks)
	for j, peak := range peaks {
		if separately && peak > 0 {
			gains[j] = headroom / peak
		} else if float32(loudest) > 1 {
			gains[j] = headroom / loudest
		}
	}
	return gains, err
}

func raisePeaks(peaks, row []float64) {
	for j, v := range row {
		if size := math.Abs(v); size > peaks[j] {
			peaks[j] = size
		}
	}
}

// wavHeader turns to RF64 for a file that 32-bit sizes cannot describe.
func wavHeader(rows uint64, cols uint16, rate uint32) (header []byte, err error) {
	const descriptionSize = 18 // As far as ExtraSize.
	const chunksSize, longSizesSize = 4 + 8 + descriptionSize + 12 + 8, 28
	size := 4 * rows * uint64(cols)
	fields := []any{[]byte("RIFF"), uint32(chunksSize + size), []byte("WAVE")}
	shortRows, shortSize := uint32(rows), uint32(size)
	if chunksSize+size >= unknownSize {
		shortRows, shortSize = unknownSize, unknownSize
		fields = []any{[]byte("RF64"), shortSize, []byte("WAVEds64"), uint32(longSizesSize), chunksSize + 8 + longSizesSize + size, size, rows, uint32(0)}
	}
	fields = append(fields,
		[]byte("fmt "), uint32(descriptionSize), uint16(wavFloat), cols, rate, 4*rate*uint32(cols), 4*cols, uint16(32), uint16(0),
		[]byte("fact"), uint32(4), shortRows,
		[]byte("data"), shortSize)
	for _, field := range fields {
		if header, err = binary.Append(header, binary.LittleEndian, field); err != nil {
			return nil, err
		}
	}
	return header, nil
}
