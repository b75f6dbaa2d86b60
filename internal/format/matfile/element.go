package matfile

import (
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/icad-project/icad/internal/format/array"
)

// dataType is how an element's bytes are stored. It may be narrower than the
// array's class: MATLAB saves whole doubles as small integers.
type dataType uint32

// The data types, with the specification's names and numbers.
const (
	miInt8   dataType = 1
	miUint8  dataType = 2
	miInt16  dataType = 3
	miUint16 dataType = 4
	miInt32  dataType = 5
	miUint32 dataType = 6
	miSingle dataType = 7
	miDouble dataType = 9
	miInt64  dataType = 12
	miUint64 dataType = 13

	miMatrix     dataType = 14
	miCompressed dataType = 15
	miUTF8       dataType = 16
	miUTF16      dataType = 17
	miUTF32      dataType = 18
)

var valueTypes = [...]array.Type{
	miInt8: array.Int8, miUint8: array.Uint8, miInt16: array.Int16, miUint16: array.Uint16,
	miInt32: array.Int32, miUint32: array.Uint32, miInt64: array.Int64, miUint64: array.Uint64,
	miSingle: array.Float32, miDouble: array.Float64, miUTF8: array.Uint8, miUTF16: array.Uint16, miUTF32: array.Uint32,
}

// width is the bytes in one value, or 0 for a type that holds no values.
func (t dataType) width() int64 {
	if t >= dataType(len(valueTypes)) {
		return 0
	}
	return int64(valueTypes[t].Size())
}

const tagSize = 8

// stream is the unread bytes [start, end) of a file or of an unpacked variable.
type stream struct {
	source     *pagedReader
	order      binary.ByteOrder
	start, end int64
}

func newStream(r *io.SectionReader, order binary.ByteOrder) stream {
	return stream{source: &pagedReader{file: r}, order: order, end: r.Size()}
}

func (s stream) remaining() int64 { return s.end - s.start }

func (s stream) after(n int64) stream {
	s.start = min(s.start+n, s.end)
	return s
}

func (s stream) first(n int64) stream {
	s.end = s.start + n
	return s
}

func (s stream) section() *io.SectionReader {
	return io.NewSectionReader(s.source.file, s.start, s.remaining())
}

func (s stream) bytes() ([]byte, error) {
	b := make([]byte, s.remaining())
	return b, s.source.fill(b, s.start)
}

// element is a run of bytes of one type. They are known to lie within the file.
type element struct {
	kind dataType
	stream
}

// next consumes one tagged element.
func (s *stream) next() (element, error) {
	var tag [tagSize]byte
	if s.remaining() < tagSize {
		return element{}, damaged("it ends inside a variable")
	}
	if err := s.source.fill(tag[:], s.start); err != nil {
		return element{}, err
	}
	kind, size := s.order.Uint32(tag[:]), int64(s.order.Uint32(tag[4:]))
	if small := int64(kind >> 16); small > 0 && small <= 4 { // Up to four bytes fit inside the tag.
		e := element{dataType(kind & 0xffff), s.after(4).first(small)}
		*s = s.after(tagSize)
		return e, nil
	}
	if size > s.remaining()-tagSize {
		return element{}, damaged("a variable claims %d bytes where %d remain", size, s.remaining()-tagSize)
	}
	e := element{dataType(kind), s.after(tagSize).first(size)}
	if e.kind != miCompressed {
		size = padded(size)
	}
	*s = s.after(tagSize + size)
	return e, nil
}

func padded(size int64) int64 { return (size + 7) &^ 7 }

// count is the number of values in e.
func (e element) count() int {
	if e.kind.width() == 0 {
		return 0
	}
	return int(e.remaining() / e.kind.width())
}

// values decodes the first n values of e.
func values[T int | int32 | float64](e element, n int) ([]T, error) {
	if n < 0 || n > e.count() {
		return nil, damaged("an array holds %d values where %d are due", e.count(), n)
	}
	const piece = 1 << 15
	out, width := make([]T, n), int(e.kind.width())
	buffer, decoded := make([]byte, min(n, piece)*width), make([]float64, min(n, piece))
	for start := 0; start < n; start += piece {
		part := out[start:min(n, start+piece)]
		if err := e.source.fill(buffer[:len(part)*width], e.start+int64(start*width)); err != nil {
			return nil, err
		}
		array.Decode(decoded[:len(part)], buffer, valueTypes[e.kind], e.order == binary.BigEndian)
		for i := range part {
			part[i] = T(decoded[i])
		}
	}
	return out, nil
}

// pagedReader keeps the last page that it read, because a struct array is
// hundreds of thousands of elements of a few bytes each.
type pagedReader struct {
	file *io.SectionReader
	mu   sync.Mutex
	page []byte
	at   int64
}

const pageSize = 16 << 10

func (r *pagedReader) fill(p []byte, at int64) error {
	if len(p) == 0 {
		return nil
	}
	if len(p) >= pageSize {
		return r.readFull(p, at)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if at < r.at || at+int64(len(p)) > r.at+int64(len(r.page)) {
		if r.page == nil {
			r.page = make([]byte, min(pageSize, r.file.Size()))
		}
		r.page, r.at = r.page[:min(int64(cap(r.page)), r.file.Size()-at)], at
		if err := r.readFull(r.page, at); err != nil {
			r.page = r.page[:0]
			return err
		}
	}
	copy(p, r.page[at-r.at:])
	return nil
}

func (r *pagedReader) readFull(p []byte, at int64) error {
	n, err := r.file.ReadAt(p, at)
	switch {
	case n == len(p):
		return nil
	case errors.Is(err, io.EOF):
		return damaged("it ends inside a variable")
	}
	return err
}
