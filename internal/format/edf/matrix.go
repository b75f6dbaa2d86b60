package edf

import (
	"io"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine/kernel"
)

// matrix decodes the codes in the records as their rows are asked for.
type matrix struct {
	*header
	file       *io.SectionReader
	recordSize int64
	// perRecord is the rows that one record gives: the samples of the fastest signal.
	perRecord int
	samples   int
	columns   []signal
	buffers   dataset.Pool[byte]
}

const (
	// readSize bounds one read. A larger record is read signal by signal.
	readSize = 1 << 20
	// tileRows is how many rows are filled together, so that they stay in cache
	// while each signal takes its turn.
	tileRows = 64
)

// Dims implements engine.Matrix.
func (m *matrix) Dims() (rows, cols int) { return m.samples, len(m.columns) }

// IsSingle implements engine.SingleMatrix.
func (m *matrix) IsSingle() bool { return true }

// ReadRows implements engine.Matrix.
func (m *matrix) ReadRows(dst []float64, start int) error {
	codes := m.buffers.Get(4 * len(dst))
	defer m.buffers.Put(codes)
	err := m.ReadRows32(dataset.FromBytes[float32](*codes), start)
	kernel.Convert(dst, dataset.FromBytes[float32](*codes))
	return err
}

// ReadRows32 implements engine.SingleMatrix.
func (m *matrix) ReadRows32(dst []float32, start int) error {
	buffer := m.buffers.Get(0)
	defer m.buffers.Put(buffer)
	read := m.readRecords
	if m.recordSize > readSize {
		read = m.readPartOfRecord
	}
	for cols := len(m.columns); len(dst) >= cols; {
		rows, err := read(dst, start, buffer)
		if err != nil {
			return err
		}
		dst, start = dst[rows*cols:], start+rows
	}
	return nil
}

// read returns size bytes of the records, in the buffer's storage.
func (m *matrix) read(buffer *[]byte, at, size int64) ([]byte, error) {
	*buffer = dataset.Resize(*buffer, int(size))
	if n, err := m.file.ReadAt(*buffer, m.size()+at); n < len(*buffer) {
		return nil, err
	}
	return *buffer, nil
}

// readRecords fills the start of dst from one read of whole records, and counts the rows.
func (m *matrix) readRecords(dst []float32, start int, buffer *[]byte) (int, error) {
	cols, first := len(m.columns), start/m.perRecord
	end := min(start+len(dst)/cols, (first+int(readSize/m.recordSize))*m.perRecord)
	data, err := m.read(buffer, int64(first)*m.recordSize, int64((end-1)/m.perRecord-first+1)*m.recordSize)
	if err != nil {
		return 0, err
	}
	for row := start; row < end; {
		record, from := data[int64(row/m.perRecord-first)*m.recordSize:], row%m.perRecord
		rows := min(tileRows, end-row, m.perRecord-from)
		tile := dst[(row-start)*cols:][:rows*cols]
		for j := range m.columns {
			c := &m.columns[j]
			m.decode(tile[j:], c, record[c.at+int64(m.held(c, from)*m.width):], from)
		}
		row += rows
	}
	return end - start, nil
}

// readPartOfRecord is readRecords for a record too large to read whole.
func (m *matrix) readPartOfRecord(dst []float32, start int, buffer *[]byte) (int, error) {
	cols, from := len(m.columns), start%m.perRecord
	rows := min(len(dst)/cols, m.perRecord-from, readSize/m.width)
	for j := range m.columns {
		c := &m.columns[j]
		first, last := m.held(c, from), m.held(c, from+rows-1)
		at := int64(start/m.perRecord)*m.recordSize + c.at + int64(first*m.width)
		codes, err := m.read(buffer, at, int64((last-first+1)*m.width))
		if err != nil {
			return 0, err
		}
		m.decode(dst[j:rows*cols], c, codes, from)
	}
	return rows, nil
}

// held returns which of a signal's samples is current at a row of a record.
func (m *matrix) held(c *signal, row int) int {
	if c.samples == m.perRecord {
		return row
	}
	return int(int64(row) * int64(c.samples) / int64(m.perRecord))
}

// decode fills one column, from row from of a record on. The codes begin with the one held there.
func (m *matrix) decode(dst []float32, c *signal, codes []byte, from int) {
	stride := len(m.columns)
	switch {
	case c.samples != m.perRecord:
		first := m.held(c, from)
		for i, row := 0, from; i < len(dst); i, row = i+stride, row+1 {
			b := codes[(m.held(c, row)-first)*m.width:]
			if m.width == 2 {
				dst[i] = code16(b)
			} else {
				dst[i] = code24(b)
			}
		}
	case m.width == 2:
		for i, p := 0, 0; i < len(dst); i, p = i+stride, p+2 {
			dst[i] = code16(codes[p : p+2])
		}
	default:
		for i, p := 0, 0; i < len(dst); i, p = i+stride, p+3 {
			dst[i] = code24(codes[p : p+3])
		}
	}
}

func code16(b []byte) float32 { return float32(int16(uint16(b[0]) | uint16(b[1])<<8)) }

func code24(b []byte) float32 {
	return float32(int32(uint16(b[0])|uint16(b[1])<<8) | int32(int8(b[2]))<<16)
}
