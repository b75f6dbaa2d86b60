package dataset

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"sort"
	"unsafe"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/fault"
)

// The matrix file holds every stored matrix. It is little-endian, and its index
// comes last, so that it can be written in one pass to a stream:
//
//	magic | block ... | one entry for each block | gains | offsets | trailer
//
// A dense block is a run of values in row order, which need not end with a row.
// A sparse block is whole rows: each row's count of cells (uint32), then their
// columns (uint32), then their values. A block's values are float32 if that holds
// them all exactly, else float64, and a dense block's may be int16; its size tells which.
// With gains and offsets, the blocks hold the codes of a Scaled matrix.
const (
	fileMagic   = "ICADMTRX"
	fileVersion = 1

	// blockCells is small because a read checks the whole of each block that it touches.
	blockCells = 4096

	entrySize   = 16
	trailerSize = 40
)

// entry describes one block. Rows is 0 in a dense file.
type entry struct{ Size, Checksum, Rows, Cells uint32 }

// trailer ends the file. Checksum covers all that follows the blocks.
type trailer struct {
	Rows, Cols, Blocks uint64
	// Scales counts the gains, and the offsets.
	Flags, Scales     uint32
	Version, Checksum uint32
}

const (
	sparseFlag = 1 << iota
	shortCodesFlag
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// valueSize returns the bytes that each of the block's values takes.
func (e entry) valueSize() int {
	if e.Cells == 0 {
		return 4
	}
	size := int((e.Size - 4*e.Rows) / e.Cells)
	if e.Rows > 0 {
		size -= 4
	}
	return size
}

// block is an entry with its place in the file.
type block struct {
	entry
	offset int64
	// first is the number of the block's first value (dense) or row (sparse).
	first int
}

// file is what dense and sparse files share.
type file struct {
	r          io.ReaderAt
	rows, cols int
	blocks     []block
}

// OpenMatrix opens what WriteMatrix wrote, as an engine.SingleMatrix or an
// engine.SparseMatrix. Damage, found now or by a later read, is a fault.Corrupt.
func OpenMatrix(r io.ReaderAt, size int64) (engine.Matrix, error) {
	t, index, err := readIndex(r, size)
	if err != nil {
		return nil, err
	}
	entries, scales := FromBytes[entry](index[:t.Blocks*entrySize]), FromBytes[float64](index[t.Blocks*entrySize:])
	sparse := t.Flags&sparseFlag != 0
	f := file{r: r, rows: int(t.Rows), cols: int(t.Cols), blocks: make([]block, len(entries))}
	offset, rows, cells, single := int64(len(fileMagic)), 0, 0, true
	for i, e := range entries {
		f.blocks[i] = block{entry: e, offset: offset, first: cells}
		if sparse {
			f.blocks[i].first = rows
		}
		offset, rows, cells = offset+int64(e.Size), rows+int(e.Rows), cells+int(e.Cells)
		single = single && e.valueSize() <= 4
	}
	switch {
	case offset+int64(len(index))+trailerSize != size:
		return nil, corrupt("its length is wrong")
	case sparse && rows == f.rows:
		return &sparseFile{file: f, nonZeros: int64(cells)}, nil
	case sparse || cells != f.rows*f.cols:
		return nil, corrupt("its blocks do not add up to its shape")
	}
	dense := &denseFile{file: f, single: single}
	if t.Scales == 0 {
		return dense, nil
	}
	return &Scaled{Codes: dense, Gain: scales[:t.Scales], Offset: scales[t.Scales:], Short: t.Flags&shortCodesFlag != 0}, nil
}

// readIndex returns the trailer, and what lies between it and the blocks.
func readIndex(r io.ReaderAt, size int64) (t trailer, index []byte, err error) {
	if size < int64(len(fileMagic))+trailerSize {
		return t, nil, corrupt("it is cut short")
	}
	tail := make([]byte, trailerSize)
	if err := readFull(r, tail, size-trailerSize); err != nil {
		return t, nil, err
	}
	if _, err := binary.Decode(tail, binary.LittleEndian, &t); err != nil {
		return t, nil, err
	}
	if most := uint64(size-trailerSize) / entrySize; t.Blocks > most || t.Blocks+uint64(t.Scales) > most {
		return t, nil, corrupt("its index is damaged")
	}
	index = make([]byte, t.Blocks*entrySize+16*uint64(t.Scales))
	if err := readFull(r, index, size-trailerSize-int64(len(index))); err != nil {
		return t, nil, err
	}
	if crc32.Update(crc32.Checksum(index, castagnoli), castagnoli, tail[:trailerSize-4]) != t.Checksum {
		return t, nil, corrupt("its index fails its checksum")
	}
	if t.Version != fileVersion {
		return t, nil, fault.Newf(fault.Conflict, "the matrix was stored by a newer icad, in layout %d; upgrade this one", t.Version)
	}
	magic := make([]byte, len(fileMagic))
	if err := readFull(r, magic, 0); err != nil {
		return t, nil, err
	}
	if !bytes.Equal(magic, []byte(fileMagic)) {
		return t, nil, corrupt("its first bytes are damaged")
	}
	return t, index, nil
}

func (f *file) Dims() (rows, cols int) { return f.rows, f.cols }

// blockAt returns the block that holds a value (dense) or a row (sparse).
func (f *file) blockAt(position int) int {
	return sort.Search(len(f.blocks), func(i int) bool { return f.blocks[i].first > position }) - 1
}

// scanBytes bounds one read, so that it is checked and converted while in cache.
const scanBytes = 256 << 10

var scanBuffers Pool[byte]

// scan calls visit with the checked bytes of each block that overlaps [from, to).
func (f *file) scan(from, to int, visit func(b *block, data []byte)) error {
	if from >= to {
		return nil
	}
	buffer := scanBuffers.Get(scanBytes)
	defer scanBuffers.Put(buffer)
	i := f.blockAt(from)
	for wanted := func(i int) bool { return i < len(f.blocks) && f.blocks[i].first < to }; wanted(i); {
		end, size := i+1, int(f.blocks[i].Size)
		for ; wanted(end) && size+int(f.blocks[end].Size) <= scanBytes; end++ {
			size += int(f.blocks[end].Size)
		}
		*buffer = Resize(*buffer, size)
		data := *buffer
		if err := readFull(f.r, data, f.blocks[i].offset); err != nil {
			return err
		}
		for ; i < end; i++ {
			b := &f.blocks[i]
			if crc32.Checksum(data[:b.Size], castagnoli) != b.Checksum {
				return corrupt(fmt.Sprintf("the block at byte %d fails its checksum", b.offset))
			}
			visit(b, data[:b.Size])
			data = data[b.Size:]
		}
	}
	return nil
}

func (f *file) checkRange(start, end int) error {
	if start < 0 || end > f.rows {
		return fmt.Errorf("dataset: rows [%d, %d) are outside a matrix of %d", start, end, f.rows)
	}
	return nil
}

func readFull(r io.ReaderAt, dst []byte, offset int64) error {
	if len(dst) == 0 {
		return nil
	}
	n, err := r.ReadAt(dst, offset)
	switch {
	case n == len(dst):
		return nil
	case err == io.EOF:
		return corrupt("it is cut short")
	}
	return fmt.Errorf("read stored matrix: %w", err)
}

func corrupt(why string) error {
	return fault.Newf(fault.Corrupt, "a stored matrix is damaged: %s; restore it from a backup, or upload the data and run the job again", why)
}

// AsBytes views numbers as their little-endian bytes. Every processor that icad
// is built for is little-endian, and allows unaligned loads.
func AsBytes[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(*new(T))))
}

// FromBytes is the inverse of AsBytes.
func FromBytes[T any](b []byte) []T {
	if len(b) == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(*new(T))))
}
