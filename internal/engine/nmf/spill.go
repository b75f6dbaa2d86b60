package nmf

import (
	"fmt"
	"io"
	"sync/atomic"
	"unsafe"

	"github.com/icad-project/icad/internal/engine/kernel"
)

// File is scratch space on a disk.
type File interface {
	io.ReaderAt
	io.WriterAt
}

// spill keeps tiles in a file that lives as long as one job, so they are in the machine's own byte order.
type spill struct {
	file File
	size atomic.Int64
}

func bytesOf[T float32 | int32](x []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(x))), 4*len(x)) //nolint:gosec // The same memory, seen as bytes.
}

func integersOf(x []float32) []int32 {
	return unsafe.Slice((*int32)(unsafe.Pointer(unsafe.SliceData(x))), len(x)) //nolint:gosec // Both have four bytes.
}

// write stores a tile's cells, and returns the tile without them.
func (s *spill) write(t tile) (tile, error) {
	parts := [][]byte{bytesOf(t.x), bytesOf(t.w), bytesOf(t.at.Near), bytesOf(t.at.Far)}
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	start := s.size.Add(int64(size)) - int64(size)
	offset := start
	for _, part := range parts {
		if _, err := s.file.WriteAt(part, offset); err != nil {
			return t, fmt.Errorf("writing the data to scratch space: %w", err)
		}
		offset += int64(len(part))
	}
	return tile{far: t.far, cells: t.cells, offset: start}, nil
}

// open returns a tile with its cells, which it reads into buffer if they were spilled.
func (d *Data) open(t tile, buffer *[]float32) (tile, error) {
	if d.spill == nil {
		return t, nil
	}
	n, lists := t.cells, 1
	if d.sparse {
		lists = 3
	} else if d.weighted {
		lists = 2
	}
	all := aligned(buffer, lists*n)
	if _, err := d.spill.file.ReadAt(bytesOf(all), t.offset); err != nil {
		return t, fmt.Errorf("reading the data from scratch space: %w", err)
	}
	if t.x = all[:n]; d.sparse {
		t.at = kernel.Pattern{Near: integersOf(all[n : 2*n]), Far: integersOf(all[2*n:])}
	} else if d.weighted {
		t.w = all[n:]
	}
	return t, nil
}

// aligned returns n undefined floats that start on a cache line, from a buffer that it grows if need be.
func aligned(buffer *[]float32, n int) []float32 {
	if len(*buffer) < n {
		*buffer = kernel.New[float32](1, max(n, lanes*lanes)).Data
	}
	return (*buffer)[:n]
}
