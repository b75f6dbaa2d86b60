// Package array presents raw binary numbers in a file as a matrix, decoded as it
// is read. Every binary format's reader describes its data with a Layout.
package array

import (
	"fmt"
	"io"
	"slices"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/fault"
)

// Layout says how a matrix lies in a file.
type Layout struct {
	// Start is the place of the first value, in bytes.
	Start      int64
	Type       Type
	BigEndian  bool
	Rows, Cols int
	// ColumnMajor is true when each column's values follow one another.
	ColumnMajor bool
}

// Source is a file of known size, such as an *io.SectionReader.
type Source interface {
	io.ReaderAt
	Size() int64
}

// Matrix is an engine.SingleMatrix over a file.
type Matrix struct {
	source Source
	layout Layout
}

// New checks that the file holds what the layout claims, and reads nothing yet.
func New(source Source, l Layout) (*Matrix, error) {
	if l.Rows <= 0 || l.Cols <= 0 {
		return nil, fault.Invalidf("", "the matrix is empty: it has %d rows and %d columns", l.Rows, l.Cols)
	}
	held := max(0, source.Size()-l.Start) / int64(l.Type.Size())
	if l.Start < 0 || int64(l.Rows) > held/int64(l.Cols) {
		return nil, fault.Invalidf("", "the header promises %d × %d values but the file holds only %d; it is cut short or damaged, so copy or export it again",
			l.Rows, l.Cols, held)
	}
	return &Matrix{source: source, layout: l}, nil
}

// Dims implements engine.Matrix.
func (m *Matrix) Dims() (rows, cols int) { return m.layout.Rows, m.layout.Cols }

// LiesByColumns implements dataset.ByColumns.
func (m *Matrix) LiesByColumns() bool { return m.layout.ColumnMajor }

// Transpose implements dataset.Transposer.
func (m *Matrix) Transpose() engine.Matrix {
	t := *m
	t.layout.Rows, t.layout.Cols = m.layout.Cols, m.layout.Rows
	t.layout.ColumnMajor = !m.layout.ColumnMajor
	return &t
}

// Rounding returns each column's dataset.Channel.Step and RelativeStep.
func (m *Matrix) Rounding() (step, relativeStep float64) {
	if relative := m.layout.Type.RelativeStep(); relative > 0 {
		return 0, relative
	}
	return 1, 0
}

// Scaled returns the matrix × gain + offset. Gain has one number for all the columns, or one for each.
func (m *Matrix) Scaled(gain []float64, offset float64) engine.Matrix {
	if slices.Min(gain) == slices.Max(gain) {
		if gain = gain[:1]; gain[0] == 1 && offset == 0 {
			return m
		}
	}
	return &dataset.Scaled{Codes: m, Gain: gain, Offset: []float64{offset}, Short: m.layout.Type <= Int24}
}

// IsSingle implements engine.SingleMatrix. It judges by the type, not the values.
func (m *Matrix) IsSingle() bool { return m.layout.Type.Size() < 4 || m.layout.Type == Float32 }

// ReadRows implements engine.Matrix.
func (m *Matrix) ReadRows(dst []float64, start int) error { return read(m, dst, start) }

// ReadRows32 implements engine.SingleMatrix.
func (m *Matrix) ReadRows32(dst []float32, start int) error { return read(m, dst, start) }

const (
	// runCells bounds the values that are read and decoded at once.
	runCells = 32 << 10
	// Reading through a gap of up to this many bytes is cheaper than another system call.
	smallGap = 2048
)

var buffers dataset.Pool[byte]

func read[F kernel.Float](m *Matrix, dst []F, start int) error {
	l := &m.layout
	if start < 0 || start+len(dst)/l.Cols > l.Rows {
		return fmt.Errorf("array: %d rows from %d are outside a matrix of %d", len(dst)/l.Cols, start, l.Rows)
	}
	if l.ColumnMajor && l.Cols > 1 {
		return gather(m, dst, start)
	}
	return readRun(m, dst, start*l.Cols)
}

// readRun decodes values that follow one another in the file.
func readRun[F kernel.Float](m *Matrix, dst []F, first int) error {
	l, size := &m.layout, m.layout.Type.Size()
	if out := dataset.AsBytes(dst); len(out) == len(dst)*size && l.Type >= Float32 && !l.BigEndian {
		return m.readBytes(out, first)
	}
	raw := buffers.Get(min(len(dst), runCells) * size)
	defer buffers.Put(raw)
	for run := range slices.Chunk(dst, runCells) {
		if err := m.readBytes((*raw)[:len(run)*size], first); err != nil {
			return err
		}
		Decode(run, *raw, l.Type, l.BigEndian)
		first += len(run)
	}
	return nil
}

func (m *Matrix) readBytes(dst []byte, first int) error {
	if n, err := m.source.ReadAt(dst, m.layout.Start+int64(first)*int64(m.layout.Type.Size())); n < len(dst) {
		return fmt.Errorf("read array: %w", err)
	}
	return nil
}

// gather reads rows of a column-major array, a tile at a time.
func gather[F kernel.Float](m *Matrix, dst []F, start int) error {
	const tileCols = 16
	l := &m.layout
	buffer := buffers.Get(8 * runCells)
	defer buffers.Put(buffer)
	tile := dataset.FromBytes[F](*buffer)
	for len(dst) > 0 {
		rows := min(len(dst)/l.Cols, runCells/tileCols)
		stride, width := rows, tileCols
		whole := (l.Rows-rows)*l.Type.Size() <= smallGap
		if whole {
			stride, width = l.Rows, runCells/l.Rows
		}
		for col := 0; col < l.Cols; col += width {
			cols := min(width, l.Cols-col)
			runs, length := cols, rows
			if whole {
				runs, length = 1, (cols-1)*stride+rows
			}
			for k := range runs {
				if err := readRun(m, tile[k*stride:][:length], (col+k)*l.Rows+start); err != nil {
					return err
				}
			}
			dataset.TransposeTile(dst[col:], l.Cols, tile, stride, cols, rows)
		}
		dst, start = dst[rows*l.Cols:], start+rows
	}
	return nil
}
