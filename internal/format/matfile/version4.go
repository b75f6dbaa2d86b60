package matfile

import (
	"encoding/binary"
	"io"
	"math"
	"regexp"
)

const header4Size = 20

// header4 precedes each variable of a version 4 file, which has no header of its own.
type header4 struct {
	order      binary.ByteOrder
	kind       dataType
	class      Class
	rows, cols int
	imaginary  bool
	nameSize   int64
}

func parseHeader4(b []byte) (header4, bool) {
	if len(b) < header4Size {
		return header4{}, false
	}
	kinds := [...]dataType{miDouble, miSingle, miInt32, miInt16, miUint16, miUint8}
	classes := [...]Class{Double, Char, Sparse}
	// The first number's decimal digits are the machine, a zero, the precision and the class.
	for machine, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		var f [5]int
		for i := range f {
			f[i] = int(int32(order.Uint32(b[4*i:])))
		}
		precision, class := f[0]/10%10, f[0]%10
		if f[0] >= 0 && f[0]/100 == 10*machine && precision < len(kinds) && class < len(classes) &&
			f[1] >= 0 && f[2] >= 0 && (f[3] == 0 || f[3] == 1) && f[4] > 1 && f[4] <= maxName {
			h := header4{order, kinds[precision], classes[class], f[1], f[2], f[3] == 1, int64(f[4])}
			if h.class == Double && h.kind == miSingle {
				h.class = Single
			}
			return h, true
		}
	}
	return header4{}, false
}

var name4 = regexp.MustCompile(`^[A-Za-z_][[:graph:]]*\x00+$`)

// namedIn checks for a name after the header, the only other mark of this version.
func (h header4) namedIn(head []byte) bool {
	return int64(len(head)) >= header4Size+h.nameSize && name4.Match(head[header4Size:][:h.nameSize])
}

func read4(file *io.SectionReader) (Fields, error) {
	var variables Fields
	for s := newStream(file, nil); s.remaining() > 0; {
		head, err := s.first(min(s.remaining(), header4Size+maxName)).bytes()
		if err != nil {
			return nil, err
		}
		h, ok := parseHeader4(head)
		if !ok || !h.namedIn(head) || len(variables) == maxVariables {
			return nil, damaged("variable %d has no valid header", len(variables)+1)
		}
		a := &Array{
			Name: cString(head[header4Size:][:h.nameSize]), Class: h.class,
			Dims: []int{h.rows, h.cols}, Complex: h.imaginary, untagged: h.kind,
		}
		s = s.after(header4Size + h.nameSize)
		s.order = h.order
		size, parts := int64(a.Len())*h.kind.width(), int64(1)
		if h.imaginary {
			parts = 2
		}
		if size > s.remaining()/parts {
			return nil, damaged("variable %q claims to be %s, but %d bytes remain", a.Name, a.Describe(), s.remaining())
		}
		a.Size, a.contents, s = size, s.first(size), s.after(size*parts)
		if a.Class == Sparse {
			if err := a.readSparseShape(); err != nil {
				return nil, err
			}
		}
		variables = append(variables, a)
	}
	return variables, nil
}

// readSparseShape replaces the shape of a table of cells by that of the array, from its last row.
func (a *Array) readSparseShape() error {
	a.triplets, a.Complex = a.Dims[0], a.Dims[1] == 4
	if a.triplets < 1 || a.Dims[1] < 3 {
		return damaged("sparse variable %q has no shape", a.Name)
	}
	for i := range a.Dims {
		last := a.contents.after(int64((i+1)*a.triplets-1) * a.untagged.width())
		size, err := values[float64](element{a.untagged, last}, 1)
		if err != nil {
			return err
		}
		if !(size[0] >= 0 && size[0] <= math.MaxInt32) {
			return damaged("sparse variable %q has no shape", a.Name)
		}
		a.Dims[i] = int(size[0])
	}
	return nil
}
