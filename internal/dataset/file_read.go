package dataset

import (
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
)

type denseFile struct {
	file
	single bool
}

func (f *denseFile) IsSingle() bool                            { return f.single }
func (f *denseFile) ReadRows(dst []float64, start int) error   { return readDense(f, dst, start, 0) }
func (f *denseFile) ReadRows32(dst []float32, start int) error { return readDense(f, dst, start, 0) }

// readDense fills dst with the values from the given cell on.
func readDense[F kernel.Float](f *denseFile, dst []F, row, col int) error {
	if len(dst) == 0 {
		return nil
	}
	from := row*f.cols + col
	to := from + len(dst)
	if err := f.checkRange(row, (to-1)/f.cols+1); err != nil {
		return err
	}
	return f.scan(from, to, func(b *block, data []byte) {
		lo, hi := max(from, b.first), min(to, b.first+int(b.Cells))
		decodeValues(dst[lo-from:hi-from], data, lo-b.first, b.valueSize())
	})
}

// decodeValues fills dst from a block's values, after skipping some.
func decodeValues[F kernel.Float](dst []F, data []byte, skip, valueSize int) {
	data = data[skip*valueSize:][:len(dst)*valueSize]
	switch out := AsBytes(dst); {
	case len(out) == len(data):
		copy(out, data)
	case valueSize == 2:
		for i, v := range FromBytes[int16](data)[:len(dst)] {
			dst[i] = F(v)
		}
	case valueSize == 4:
		kernel.Convert(dst, FromBytes[float32](data))
	default:
		kernel.Convert(dst, FromBytes[float64](data))
	}
}

type sparseFile struct {
	file
	nonZeros int64
}

func (f *sparseFile) NonZeros() int64 { return f.nonZeros }

// scanRows calls visit for each of rows [start, end), with its columns and its values' bytes.
func (f *sparseFile) scanRows(start, end int, visit func(row int, columns []int32, values []byte, valueSize int)) error {
	if err := f.checkRange(start, end); err != nil {
		return err
	}
	return f.scan(start, end, func(b *block, data []byte) {
		counts, data := FromBytes[uint32](data[:4*b.Rows]), data[4*b.Rows:]
		columns, values, size := FromBytes[int32](data[:4*b.Cells]), data[4*b.Cells:], b.valueSize()
		for i, n := range counts {
			if row := b.first + i; row >= start && row < end {
				visit(row, columns[:n], values, size)
			}
			columns, values = columns[n:], values[int(n)*size:]
		}
	})
}

func (f *sparseFile) ReadRows(dst []float64, start int) error {
	if len(dst) == 0 {
		return nil
	}
	clear(dst)
	return f.scanRows(start, start+len(dst)/f.cols, func(row int, columns []int32, values []byte, size int) {
		out := dst[(row-start)*f.cols:][:f.cols]
		if size == 4 {
			scatter(out, columns, FromBytes[float32](values))
		} else {
			scatter(out, columns, FromBytes[float64](values))
		}
	})
}

func scatter[F kernel.Float](dst []float64, columns []int32, values []F) {
	for p, col := range columns {
		dst[col] = float64(values[p])
	}
}

func (f *sparseFile) ReadSparse(start, end int) (*engine.CSR, error) {
	room := 0
	for i := f.blockAt(start); i >= 0 && i < len(f.blocks) && f.blocks[i].first < end; i++ {
		room += int(f.blocks[i].Cells)
	}
	m := &engine.CSR{
		Rows: end - start, Cols: f.cols, RowStart: make([]int, 1, end-start+1),
		Columns: make([]int32, 0, room), Values: make([]float64, room),
	}
	err := f.scanRows(start, end, func(_ int, columns []int32, values []byte, size int) {
		decodeValues(m.Values[len(m.Columns):][:len(columns)], values, 0, size)
		m.Columns = append(m.Columns, columns...)
		m.RowStart = append(m.RowStart, len(m.Columns))
	})
	if err != nil {
		return nil, err
	}
	m.Values = m.Values[:len(m.Columns)]
	return m, nil
}
