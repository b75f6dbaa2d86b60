// Package matfile reads MATLAB's MAT-files of versions 4 to 7 and writes version 5,
// after MathWorks' "MAT-File Format". It knows the container only: what a variable
// means is for the formats built on it.
//
// Reading is lazy. Listing a file touches only each variable's header, and an
// array's numbers stay in the file as a section that the caller decodes.
package matfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/klauspost/compress/zlib"

	"github.com/icad-project/icad/internal/fault"
)

const (
	headerSize = 128
	version5   = 0x0100
	version73  = 0x0200
	// peekSize is enough of a compressed variable to hold its flags, shape and name.
	peekSize = 512
	// maxVariables keeps a file of nothing but tiny variables from filling memory.
	maxVariables = 100_000
)

// Spool stores a decompressed variable where it can be read at any offset. It is
// the caller's place to bound the bytes that a file may unpack to.
type Spool func(io.Reader) (*io.SectionReader, error)

// Recognize reports whether a file starts as a MAT-file does, even one that ends within its header.
func Recognize(head []byte) bool {
	return version(head) != 0 || len(head) < headerSize && bytes.HasPrefix(head, []byte("MATLAB 5.0"))
}

// version returns 4, 5 (which covers 6 and 7) or 73 for the start of a MAT-file, else 0.
func version(head []byte) int {
	if order := byteOrder(head); order != nil {
		switch order.Uint16(head[124:]) {
		case version5:
			return 5
		case version73:
			return 73
		}
	}
	if h, ok := parseHeader4(head); ok && h.namedIn(head) {
		return 4
	}
	return 0
}

func byteOrder(head []byte) binary.ByteOrder {
	if len(head) < headerSize {
		return nil
	}
	switch string(head[126:128]) {
	case "IM":
		return binary.LittleEndian
	case "MI":
		return binary.BigEndian
	}
	return nil
}

// Read lists the variables of a file, in order.
func Read(file *io.SectionReader, spool Spool) (Fields, error) {
	head := make([]byte, peekSize)
	n, err := file.ReadAt(head, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	switch version(head[:n]) {
	case 4:
		return read4(file)
	case 5:
		return read5(newStream(file, byteOrder(head)).after(headerSize), spool)
	case 73:
		return nil, fault.Invalidf("", "this is a MAT 7.3 file, which is HDF5 and which icad does not read; "+
			"in MATLAB, load it and save it again with save(file, '-v7')")
	}
	return nil, damaged("it does not start with a MAT-file's header")
}

func read5(s stream, spool Spool) (Fields, error) {
	var variables Fields
	for count := 0; s.remaining() > 0; count++ {
		if count == maxVariables {
			return nil, fault.Newf(fault.TooLarge, "the MAT-file holds over %d variables; save only those that you need", maxVariables)
		}
		e, err := s.next()
		if err != nil {
			return nil, err
		}
		var a *Array
		if e.kind == miCompressed {
			a, err = peekCompressed(e, spool)
		} else {
			a, err = parseArray(e)
		}
		if err != nil {
			return nil, err
		}
		if a.Name != "" { // MATLAB keeps the insides of its objects in a nameless variable.
			variables = append(variables, a)
		}
	}
	return variables, nil
}

// peekCompressed reads a compressed variable's header, and leaves the rest until it is used.
func peekCompressed(e element, spool Spool) (*Array, error) {
	z, err := zlib.NewReader(e.section())
	if err != nil {
		return nil, inflateError(err)
	}
	head, err := io.ReadAll(io.LimitReader(z, peekSize))
	if err != nil {
		return nil, inflateError(err)
	}
	if len(head) < tagSize {
		return nil, damaged("a compressed variable is empty")
	}
	size := tagSize + int64(e.order.Uint32(head[4:]))
	peeked := newStream(io.NewSectionReader(bytes.NewReader(head), 0, int64(len(head))), e.order)
	a, err := parseArray(element{kind: dataType(e.order.Uint32(head)), stream: peeked.after(tagSize)})
	if err != nil {
		return nil, err
	}
	a.Size = size
	contentsAt := a.contents.start
	a.inflate = func() (stream, error) {
		z, err := zlib.NewReader(e.section())
		if err != nil {
			return stream{}, inflateError(err)
		}
		// Asking for a byte too many makes zlib reach its checksum.
		whole, err := spool(io.LimitReader(inflater{z}, size+1))
		if err != nil {
			return stream{}, err
		}
		if whole.Size() > size || whole.Size() < contentsAt {
			return stream{}, damaged("variable %q does not unpack to the size that it states", a.Name)
		}
		return newStream(whole, e.order).after(contentsAt), nil
	}
	return a, nil
}

// inflater marks zlib's errors as the file's, so that they differ from the spool's own.
type inflater struct{ io.Reader }

func (z inflater) Read(p []byte) (int, error) {
	n, err := z.Reader.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // A reader ends with io.EOF itself.
		err = inflateError(err)
	}
	return n, err
}

func inflateError(err error) error {
	return damaged("a compressed variable does not unpack (%v)", err)
}

func damaged(format string, args ...any) error {
	return fault.Invalidf("", "the MAT-file is damaged or cut short: "+format+"; save or copy it again", args...)
}

// product multiplies sizes, and saturates so that a lying header cannot wrap it round.
func product(dims []int) int {
	n := 1
	for _, d := range dims {
		if d != 0 && n > math.MaxInt/16/d {
			n = math.MaxInt / 16
		} else {
			n *= d
		}
	}
	return n
}
