package dataset

import (
	"context"
	"encoding/binary"
	"hash/crc32"
	"io"
	"math"
	"slices"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/parallel"
)

// WriteMatrix streams m to w as a matrix file. An engine.SparseMatrix stays sparse.
func WriteMatrix(ctx context.Context, w io.Writer, m engine.Matrix) error {
	_, err := writeMatrix(ctx, w, m, nil)
	return err
}

// writeMatrix also shows every value or code to s, unless that is nil, and reports whether float32 held them all.
func writeMatrix(ctx context.Context, w io.Writer, m engine.Matrix, s *survey) (single bool, err error) {
	rows, cols := m.Dims()
	t := trailer{Rows: uint64(rows), Cols: uint64(cols), Version: fileVersion}
	step := PieceRows(m)
	if sparse, ok := m.(engine.SparseMatrix); ok {
		t.Flags, step = sparseFlag, SparsePieceRows(sparse)
	}
	var scales []float64
	scaled, isScaled := m.(*Scaled)
	if isScaled {
		n := max(len(scaled.Gain), len(scaled.Offset))
		m, t.Scales, scales = scaled.Codes, uint32(n), slices.Concat(forEachColumn(scaled.Gain, n), forEachColumn(scaled.Offset, n))
		if scaled.Short {
			t.Flags = shortCodesFlag
		}
	}
	if _, err := io.WriteString(w, fileMagic); err != nil {
		return false, err
	}
	var index []entry
	err = InOrder(ctx, parallel.Pieces(rows, step), func(p *piece, i int) error {
		start, end := parallel.Piece(i, rows, step)
		return p.encode(m, start, end, s)
	}, func(p *piece) error {
		index = append(index, p.entries...)
		_, err := w.Write(p.data)
		return err
	})
	if err != nil {
		return false, err
	}
	t.Blocks = uint64(len(index))
	tail, err := binary.Append(slices.Concat(AsBytes(index), AsBytes(scales)), binary.LittleEndian, t)
	if err != nil {
		return false, err
	}
	tail = tail[:len(tail)-4]
	_, err = w.Write(binary.LittleEndian.AppendUint32(tail, crc32.Checksum(tail, castagnoli)))
	return !slices.ContainsFunc(index, func(e entry) bool { return e.valueSize() == 8 }), err
}

// piece is some rows of a matrix, encoded as blocks.
type piece struct {
	data    []byte
	entries []entry
}

var wideBuffers Pool[float64]

func (p *piece) encode(m engine.Matrix, start, end int, s *survey) error {
	p.data, p.entries = p.data[:0], p.entries[:0]
	if sparse, ok := m.(engine.SparseMatrix); ok {
		return p.encodeSparse(sparse, start, end, s)
	}
	_, cols := m.Dims()
	cells := (end - start) * cols
	if single, ok := m.(engine.SingleMatrix); ok && single.IsSingle() {
		p.data = Resize(p.data, 4*cells)
		values := FromBytes[float32](p.data)
		if err := single.ReadRows32(values, start); err != nil {
			return err
		}
		err := surveyDense(s, values, start)
		// The blocks are packed in place, so each begins no later than its values do.
		p.data = p.data[:0]
		for run := range slices.Chunk(values, blockCells) {
			from := len(p.data)
			if fitShort(run) {
				p.data = appendShorts(p.data, run)
			} else {
				p.data = append(p.data, AsBytes(run)...) // Copying bytes onto themselves costs nothing.
			}
			p.addEntry(p.data[from:], 0, len(run))
		}
		return err
	}
	values := wideBuffers.Get(cells)
	defer wideBuffers.Put(values)
	if err := m.ReadRows(*values, start); err != nil {
		return err
	}
	p.data = slices.Grow(p.data, 8*cells)
	for run := range slices.Chunk(*values, blockCells) {
		from := len(p.data)
		if fitShort(run) {
			p.data = appendShorts(p.data, run)
		} else {
			p.appendValues(run)
		}
		p.addEntry(p.data[from:], 0, len(run))
	}
	return surveyDense(s, *values, start)
}

func (p *piece) encodeSparse(m engine.SparseMatrix, start, end int, s *survey) error {
	csr, err := m.ReadSparse(start, end)
	if err != nil {
		return err
	}
	for row := 0; row < csr.Rows; {
		first, from := row, len(p.data)
		for ; row < csr.Rows && row-first+csr.RowStart[row]-csr.RowStart[first] < blockCells; row++ {
			p.data = binary.LittleEndian.AppendUint32(p.data, uint32(csr.RowStart[row+1]-csr.RowStart[row]))
		}
		lo, hi := csr.RowStart[first], csr.RowStart[row]
		p.data = append(p.data, AsBytes(csr.Columns[lo:hi])...)
		p.appendValues(csr.Values[lo:hi])
		p.addEntry(p.data[from:], row-first, hi-lo)
	}
	return s.addSparse(csr, start)
}

func (p *piece) appendValues(values []float64) {
	if !FitsSingle(values) {
		p.data = append(p.data, AsBytes(values)...)
		return
	}
	from := len(p.data)
	p.data = slices.Grow(p.data, 4*len(values))[:from+4*len(values)]
	kernel.Convert(FromBytes[float32](p.data[from:]), values)
}

// fitShort reports whether int16 holds every value exactly. It does not hold −0.
func fitShort[F kernel.Float](values []F) bool {
	for _, v := range values {
		if math.Float64bits(float64(int16(int32(v)))) != math.Float64bits(float64(v)) {
			return false
		}
	}
	return true
}

func appendShorts[F kernel.Float](dst []byte, values []F) []byte {
	from := len(dst)
	dst = slices.Grow(dst, 2*len(values))[:from+2*len(values)]
	shorts := FromBytes[int16](dst[from:])[:len(values)]
	for i, v := range values {
		shorts[i] = int16(int32(v))
	}
	return dst
}

func (p *piece) addEntry(data []byte, rows, cells int) {
	p.entries = append(p.entries, entry{
		Size: uint32(len(data)), Checksum: crc32.Checksum(data, castagnoli), Rows: uint32(rows), Cells: uint32(cells),
	})
}

// FitsSingle reports whether float32 holds every value exactly. It holds NaN.
func FitsSingle(values []float64) bool {
	for _, v := range values {
		if float64(float32(v)) != v && v == v {
			return false
		}
	}
	return true
}
