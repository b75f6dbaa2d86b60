package matfile

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/fault"
)

// maxVariableSize is the most that MATLAB loads from one variable before version 7.3.
const maxVariableSize = math.MaxInt32

var little = binary.LittleEndian

// Value is an array to be written. Its size is known in advance, so a file streams.
type Value struct {
	class Class
	dims  []int
	// cells is the room that a sparse array asks for.
	cells int
	// size is the bytes that emit writes, a multiple of eight.
	size int64
	emit func(w io.Writer) error
}

// Variable is a named Value.
type Variable struct {
	Name string
	Value
}

// Write streams an uncompressed version 5 file. It refuses a variable that is too
// large before it writes a byte.
func Write(w io.Writer, variables []Variable) error {
	for _, v := range variables {
		if size := v.sizeAs(v.Name); size > maxVariableSize {
			return fault.Invalidf("format", "%s would take %.1f GiB, and a MAT-file's variable holds at most 2 GiB; use npy",
				v.Name, float64(size)/(1<<30))
		}
	}
	out := bufio.NewWriterSize(w, 64<<10)
	header := fmt.Appendf(nil, "%-116s", "MATLAB 5.0 MAT-file, written by icad")
	header = append(little.AppendUint16(append(header, make([]byte, 8)...), version5), "IM"...)
	if _, err := out.Write(header); err != nil {
		return err
	}
	for _, v := range variables {
		if err := v.writeAs(out, v.Name); err != nil {
			return err
		}
	}
	return out.Flush()
}

func (v Value) sizeAs(name string) int64 {
	return tagSize + elementSize(8) + elementSize(int64(4*len(v.dims))) + elementSize(int64(len(name))) + v.size
}

func (v Value) writeAs(w io.Writer, name string) error {
	b := appendTag(nil, miMatrix, v.sizeAs(name)-tagSize)
	b = appendElement(b, miUint32, int32s([]int{int(v.class), v.cells}))
	b = appendElement(b, miInt32, int32s(v.dims))
	if _, err := w.Write(appendElement(b, miInt8, []byte(name))); err != nil {
		return err
	}
	return v.emit(w)
}

func isSmall(size int64) bool { return size > 0 && size <= 4 }

func elementSize(size int64) int64 {
	if isSmall(size) {
		return tagSize
	}
	return tagSize + padded(size)
}

func appendTag(b []byte, kind dataType, size int64) []byte {
	return little.AppendUint32(little.AppendUint32(b, uint32(kind)), uint32(size))
}

// appendElement packs small data into the tag, which MATLAB requires of a struct's name length.
func appendElement(b []byte, kind dataType, data []byte) []byte {
	size := int64(len(data))
	end := len(b) + int(elementSize(size))
	if isSmall(size) {
		b = little.AppendUint32(b, uint32(size)<<16|uint32(kind))
	} else {
		b = appendTag(b, kind, size)
	}
	b = append(b, data...)
	return append(b, make([]byte, end-len(b))...)
}

func int32s[T int | int32](v []T) []byte {
	b := make([]byte, 0, 4*len(v))
	for _, x := range v {
		b = little.AppendUint32(b, uint32(x))
	}
	return b
}

func ready(class Class, dims []int, contents []byte) Value {
	return Value{class: class, dims: dims, size: int64(len(contents)), emit: func(w io.Writer) error {
		_, err := w.Write(contents)
		return err
	}}
}

// Row is a row vector of doubles, a scalar, or with no values MATLAB's [].
func Row(v ...float64) Value {
	return ready(Double, []int{min(1, len(v)), len(v)}, appendElement(nil, miDouble, dataset.AsBytes(v)))
}

// Dense is an array of class Single or Double whose values, little-endian with the
// first index fastest, come from emit.
func Dense(class Class, dims []int, emit func(w io.Writer) error) Value {
	kind := miDouble
	if class == Single {
		kind = miSingle
	}
	size := int64(product(dims)) * kind.width()
	return Value{class: class, dims: dims, size: tagSize + padded(size), emit: func(w io.Writer) error { return writeElement(w, kind, size, emit) }}
}

// SparseOf is the sparse array whose transpose is t.
func SparseOf(t *engine.CSR) Value {
	first, last := t.RowStart[0], t.RowStart[t.Rows]
	starts := make([]int32, t.Rows+1)
	for i := range starts {
		starts[i] = int32(t.RowStart[i] - first)
	}
	kinds := []dataType{miInt32, miInt32, miDouble}
	parts := [][]byte{dataset.AsBytes(t.Columns[first:last]), dataset.AsBytes(starts), dataset.AsBytes(t.Values[first:last])}
	v := Value{class: Sparse, dims: []int{t.Cols, t.Rows}, cells: max(1, last-first)}
	for _, part := range parts {
		v.size += tagSize + padded(int64(len(part)))
	}
	v.emit = func(w io.Writer) error {
		for i, part := range parts {
			err := writeElement(w, kinds[i], int64(len(part)), func(w io.Writer) error {
				_, err := w.Write(part)
				return err
			})
			if err != nil {
				return err
			}
		}
		return nil
	}
	return v
}

// writeElement puts a tag before the bytes that emit writes, and padding after them.
func writeElement(w io.Writer, kind dataType, size int64, emit func(w io.Writer) error) error {
	if _, err := w.Write(appendTag(nil, kind, size)); err != nil {
		return err
	}
	if err := emit(w); err != nil {
		return err
	}
	_, err := w.Write(make([]byte, padded(size)-size))
	return err
}

// Text is a row of characters, in the narrowest encoding that takes one unit for
// each, since readers disagree on whether a size counts units or characters.
func Text(s string) Value {
	runes := []rune(s)
	kind, data := miUTF8, []byte(s)
	if units := utf16.Encode(runes); len(units) > len(runes) {
		kind, data = miUTF32, int32s(runes)
	} else if len(runes) != len(s) || !utf8.ValidString(s) {
		kind, data = miUTF16, nil
		for _, u := range units {
			data = little.AppendUint16(data, u)
		}
	}
	return ready(Char, []int{min(1, len(runes)), len(runes)}, appendElement(nil, kind, data))
}

// Texts is a column of cells, each with one text.
func Texts(texts []string) Value {
	cells := make([]Value, len(texts))
	for i, s := range texts {
		cells[i] = Text(s)
	}
	return container(Cell, []int{len(cells), 1}, nil, cells)
}

// Cells is a row of cells.
func Cells(cells []Value) Value { return container(Cell, []int{1, len(cells)}, nil, cells) }

// Records is a row of structs. Each record has one value for each of the fields.
func Records(fields []string, records ...[]Value) Value {
	const width = 64
	names := make([]byte, width*len(fields))
	for i, name := range fields {
		copy(names[i*width:][:width-1], name)
	}
	preamble := appendElement(appendElement(nil, miInt32, int32s([]int{width})), miInt8, names)
	return container(Struct, []int{min(1, len(records)), len(records)}, preamble, slices.Concat(records...))
}

func container(class Class, dims []int, preamble []byte, items []Value) Value {
	size := int64(len(preamble))
	for _, item := range items {
		size += item.sizeAs("")
	}
	return Value{class: class, dims: dims, size: size, emit: func(w io.Writer) error {
		if _, err := w.Write(preamble); err != nil {
			return err
		}
		for _, item := range items {
			if err := item.writeAs(w, ""); err != nil {
				return err
			}
		}
		return nil
	}}
}
