// Package array presents raw binary numbers in a file as a matrix, decoded as it
// is read. Every binary format's reader describes its data with a Layout.
package array

import (
	"fmt"
	"io"
	"math"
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
	// A value is its code × Gain + Offset. Each is empty, or has one number for
	// all the columns, or one for each.
	Gain, Offset []float64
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
	// scalesRows is set in a transpose, where the gains belong to rows.
	scalesRows bool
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
	t.layout.ColumnMajor, t.scalesRows = !m.layout.ColumnMajor, !m.scalesRows
	return &t
}

// Rounding returns a column's dataset.Channel.Step and RelativeStep.
func (m *Matrix) Rounding(col int) (step, relativeStep float64) {
	if relative := m.layout.Type.RelativeStep(); relative > 0 {
		return 0, relative
	}
	return math.Abs(pick(m.layout.Gain, col, 1)), 0
}

// IsSingle implements engine.SingleMatrix. It judges by the layout, not the values.
func (m *Matrix) IsSingle() bool {
	l := &m.layout
	if slices.ContainsFunc(l.Offset, func(offset float64) bool { return offset != 0 }) {
		return false
	}
	for _, gain := range l.Gain {
		fraction, exponent := math.Frexp(gain)
		if gain != 1 && (l.Type.RelativeStep() > 0 || fraction != 0.5 || exponent < -64 || exponent > 64) {
			return false
		}
	}
	return l.Type.Size() < 4 || l.Type == Float32
}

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
	var err error
	if l.ColumnMajor && l.Cols > 1 {
		err = gather(m, dst, start)
	} else {
		err = readRun(m, dst, start*l.Cols)
	}
	if err == nil && len(l.Gain)+len(l.Offset) > 0 {
		scale(m, dst, start)
	}
	return err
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

func scale[F kernel.Float](m *Matrix, dst []F, start int) {
	l := &m.layout
	if len(l.Gain) <= 1 && len(l.Offset) <= 1 {
		scaleAll(dst, pick(l.Gain, 0, 1), pick(l.Offset, 0, 0))
		return
	}
	for row := start; len(dst) > 0; row, dst = row+1, dst[l.Cols:] {
		if m.scalesRows {
			scaleAll(dst[:l.Cols], pick(l.Gain, row, 1), pick(l.Offset, row, 0))
			continue
		}
		for j, v := range dst[:l.Cols] {
			dst[j] = F(float64(float64(v)*pick(l.Gain, j, 1)) + pick(l.Offset, j, 0))
		}
	}
}

func scaleAll[F kernel.Float](values []F, gain, offset float64) {
	if offset == 0 && float64(F(gain)) == gain {
		kernel.Scale(values, F(gain), values)
		return
	}
	for i, v := range values {
		// The inner conversion forbids a fused multiply-add, so all processors agree.
		values[i] = F(float64(float64(v)*gain) + offset)
	}
}

func pick(values []float64, i int, otherwise float64) float64 {
	switch len(values) {
	case 0:
		return otherwise
	case 1:
		return values[0]
	}
	return values[i]
}
