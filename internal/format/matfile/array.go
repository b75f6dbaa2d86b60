package matfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format/array"
)

// Class is what MATLAB's class() says of an array.
type Class uint8

// The classes, with the specification's numbers. Those from 8 to 15 are the integers.
const (
	Cell   Class = 1
	Struct Class = 2
	Object Class = 3
	Char   Class = 4
	Sparse Class = 5
	Double Class = 6
	Single Class = 7

	lastInteger Class = 15
	// Opaque covers string, table, datetime and the other classes whose layout is not published.
	Opaque Class = 17
)

var classNames = [...]string{
	"unknown", "cell", "struct", "object", "char", "sparse", "double", "single",
	"int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "function handle", "object",
}

const (
	complexFlag = 0x0800
	maxDims     = 32
	maxName     = 256
	// maxListed bounds the cells, fields and characters that are loaded from one array.
	maxListed = 1 << 24
)

// Array is a variable, a cell or a field. It is not safe for concurrent use.
type Array struct {
	// Name is empty for cells and fields.
	Name  string
	Class Class
	// Dims has at least two entries.
	Dims    []int
	Complex bool
	// Size is the bytes that the array takes in the file, once unpacked.
	Size int64

	contents stream
	// inflate yields the contents of a variable that is still compressed.
	inflate func() (stream, error)
	// untagged is the type of a version 4 array, whose contents are bare values.
	untagged dataType
	// triplets is the rows of a version 4 sparse array's table of cells.
	triplets int
}

// Len is the number of elements.
func (a *Array) Len() int { return product(a.Dims) }

// IsNumeric reports whether the array holds numbers, densely or sparsely.
func (a *Array) IsNumeric() bool { return a.Class >= Sparse && a.Class <= lastInteger }

// Describe gives the shape and class, as in "3×5 double".
func (a *Array) Describe() string {
	if a.Class == Opaque {
		return "a MATLAB object, such as a table or a string"
	}
	dims := make([]string, len(a.Dims))
	for i, d := range a.Dims {
		dims[i] = strconv.Itoa(d)
	}
	class := classNames[0]
	if int(a.Class) < len(classNames) {
		class = classNames[a.Class]
	}
	if a.Complex {
		class = "complex " + class
	}
	return fmt.Sprintf("%s %s", strings.Join(dims, "×"), class)
}

func parseArray(e element) (*Array, error) {
	if e.kind != miMatrix {
		return nil, damaged("an element of type %d stands where an array is due", e.kind)
	}
	a := &Array{Class: Double, Dims: []int{0, 0}, Size: e.remaining(), contents: e.stream}
	if e.remaining() == 0 { // An empty cell or field may have no header at all.
		return a, nil
	}
	flags, err := a.contents.nextInts(2, 2)
	if err != nil {
		return nil, err
	}
	a.Class, a.Complex = Class(flags[0]), flags[0]&complexFlag != 0
	if a.Class != Opaque {
		if a.Dims, err = a.contents.nextInts(2, maxDims); err != nil {
			return nil, err
		}
		if slices.Min(a.Dims) < 0 {
			return nil, damaged("an array has a negative size")
		}
	}
	name, err := a.contents.next()
	if err != nil {
		return nil, err
	}
	text, err := name.first(min(name.remaining(), maxName)).bytes()
	a.Name = cString(text)
	return a, err
}

// nextInts consumes an element of a few 32-bit integers.
func (s *stream) nextInts(least, most int) ([]int, error) {
	e, err := s.next()
	if err != nil {
		return nil, err
	}
	if (e.kind != miInt32 && e.kind != miUint32) || e.count() < least || e.count() > most {
		return nil, damaged("an array's header is malformed")
	}
	return values[int](e, e.count())
}

func cString(b []byte) string {
	b, _, _ = bytes.Cut(b, []byte{0})
	return strings.ToValidUTF8(string(b), "?")
}

// open returns what follows the array's header.
func (a *Array) open() (stream, error) {
	if a.inflate != nil {
		contents, err := a.inflate()
		if err != nil {
			return stream{}, err
		}
		a.contents, a.inflate = contents, nil
	}
	return a.contents, nil
}

// data returns the real part of a dense array.
func (a *Array) data() (element, error) {
	s, err := a.open()
	if err != nil || a.untagged != 0 || a.Len() == 0 {
		return element{a.untagged, s}, err
	}
	return s.next()
}

// Matrix presents a dense numeric array's values, which run down its columns, in any
// shape of the same size. Read by rows, they are the transpose.
func (a *Array) Matrix(rows, cols int, byColumns bool) (*array.Matrix, error) {
	e, err := a.data()
	if err != nil {
		return nil, err
	}
	if e.count() != a.Len() || e.count() == 0 {
		return nil, damaged("a %s array holds %d values", a.Describe(), e.count())
	}
	return array.New(e.section(), array.Layout{
		Type: valueTypes[e.kind], BigEndian: e.order == binary.BigEndian, Rows: rows, Cols: cols, ColumnMajor: byColumns,
	})
}

// Scalar returns the value of a real 1×1 array. A nil array has none.
func (a *Array) Scalar() (value float64, ok bool, err error) {
	if a == nil || !a.IsNumeric() || a.Class == Sparse || a.Complex || a.Len() != 1 {
		return 0, false, nil
	}
	e, err := a.data()
	if err != nil {
		return 0, false, err
	}
	v, err := values[float64](e, 1)
	if err != nil {
		return 0, false, err
	}
	return v[0], true, nil
}

// Strings returns the rows of a char matrix, less their padding, or the texts of
// a cell array that holds one in each cell. For any other array it returns nil.
func (a *Array) Strings() ([]string, error) {
	switch {
	case a == nil || a.Len() == 0 || a.Len() > maxListed:
		return nil, nil
	case a.Class == Char:
		return a.charRows()
	case a.Class != Cell:
		return nil, nil
	}
	s, err := a.open()
	if err != nil {
		return nil, err
	}
	var texts []string
	for range a.Len() {
		cell, err := s.nextArray()
		if err != nil {
			return nil, err
		}
		text, ok, err := cell.Text()
		if err != nil || (!ok && cell.Len() > 0) {
			return nil, err
		}
		texts = append(texts, text)
	}
	return texts, nil
}

// Text returns a char array of one row. A nil array has none.
func (a *Array) Text() (text string, ok bool, err error) {
	if a == nil || a.Class != Char || a.Dims[0] != 1 {
		return "", false, nil
	}
	rows, err := a.Strings()
	if len(rows) == 0 {
		return "", false, err
	}
	return rows[0], true, nil
}

func (a *Array) charRows() ([]string, error) {
	e, err := a.data()
	if err != nil {
		return nil, err
	}
	var units []rune
	// Some writers count a UTF-8 array's size in bytes, and others in characters.
	inBytes := e.kind.width() == 1 && e.count() == a.Len()
	if e.kind == miUTF8 && !inBytes && e.count() <= utf8.UTFMax*a.Len() {
		var b []byte
		b, err = e.bytes()
		units = bytes.Runes(b)
	} else {
		units, err = values[rune](e, min(e.count(), a.Len()))
	}
	if err != nil {
		return nil, err
	}
	if len(units) == 0 { // MATLAB has saved blank strings with no data.
		return nil, nil
	}
	if a.Dims[0] == 1 {
		return []string{decodeRow(units, inBytes)}, nil
	}
	if len(units) != a.Len() {
		return nil, damaged("a %s array holds %d characters", a.Describe(), len(units))
	}
	rows := make([]string, a.Dims[0])
	row := make([]rune, len(units)/len(rows))
	for i := range rows {
		for j := range row {
			row[j] = units[j*len(rows)+i]
		}
		rows[i] = decodeRow(row, inBytes)
	}
	return rows, nil
}

// decodeRow joins bytes into UTF-8, or surrogate pairs into characters.
func decodeRow(units []rune, inBytes bool) string {
	var text string
	switch {
	case inBytes:
		b := make([]byte, len(units))
		for i, u := range units {
			b[i], units[i] = byte(u), rune(byte(u))
		}
		if text = string(b); !utf8.Valid(b) {
			text = string(units) // Latin-1, as MATLAB 6 saved it.
		}
	case slices.ContainsFunc(units, utf16.IsSurrogate):
		pairs := make([]uint16, len(units))
		for i, u := range units {
			pairs[i] = uint16(u)
		}
		text = string(utf16.Decode(pairs))
	default:
		text = string(units)
	}
	return strings.TrimRight(text, " \x00")
}

func (s *stream) nextArray() (*Array, error) {
	e, err := s.next()
	if err != nil {
		return nil, err
	}
	return parseArray(e)
}

// EachRecord calls visit with the fields of each element of a struct array, in
// order. Each field has its Name set. Any other array, or nil, has no records.
func (a *Array) EachRecord(visit func(fields Fields) error) error {
	if a == nil || a.Class != Struct || a.Len() == 0 {
		return nil
	}
	s, err := a.open()
	if err != nil {
		return err
	}
	names, err := s.nextFieldNames()
	if err != nil || len(names) == 0 {
		return err
	}
	if a.Len() > maxListed {
		return fault.Newf(fault.TooLarge, "a struct array of the MAT-file has over %d elements", maxListed)
	}
	for range a.Len() {
		fields := make(Fields, len(names))
		for i, name := range names {
			if fields[i], err = s.nextArray(); err != nil {
				return err
			}
			fields[i].Name = name
		}
		if err := visit(fields); err != nil {
			return err
		}
	}
	return nil
}

func (s *stream) nextFieldNames() ([]string, error) {
	width, err := s.nextInts(1, 1)
	if err != nil {
		return nil, err
	}
	e, err := s.next()
	if err != nil || e.remaining() == 0 {
		return nil, err
	}
	if width[0] <= 0 || width[0] > maxName || e.remaining()/int64(width[0]) > maxVariables {
		return nil, damaged("a struct's field names are malformed")
	}
	all, err := e.bytes()
	var names []string
	for name := range slices.Chunk(all, width[0]) {
		names = append(names, cString(name))
	}
	return names, err
}

// Fields is named arrays: a struct's fields, or a file's variables.
type Fields []*Array

// Get returns the array of that name, or nil.
func (f Fields) Get(name string) *Array {
	for _, a := range f {
		if a.Name == name {
			return a
		}
	}
	return nil
}

// Fields returns the fields of a 1×1 struct. Any other array, or nil, has none.
func (a *Array) Fields() (Fields, error) {
	if a == nil || a.Len() != 1 {
		return nil, nil
	}
	var only Fields
	err := a.EachRecord(func(fields Fields) error {
		only = fields
		return nil
	})
	return only, err
}
