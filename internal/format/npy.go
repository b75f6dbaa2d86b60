package format

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format/array"
)

// NumPy's format is a magic string, a version, the header's length, a header that
// is a Python dictionary, and the raw values. See numpy.lib.format.
const npyMagic = "\x93NUMPY"

var npyFormat = &Format{
	Name:       "npy",
	MediaTypes: []string{"application/x-npy"},
	Extensions: []string{".npy"},
	Recognize:  func(head []byte) bool { return bytes.HasPrefix(head, []byte(npyMagic)) },
	Takes:      RowsOption,
	Read: func(_ context.Context, main File, _ []File, _ Options) (*dataset.Table, error) {
		values, err := openNPY(main.SectionReader)
		if err != nil {
			return nil, err
		}
		return &dataset.Table{Meta: dataset.Meta{LayoutAssumed: true}, Values: values}, nil
	},
	Write: func(ctx context.Context, w io.Writer, _ string, table *dataset.Table) error {
		return writeNPY(ctx, w, table.Values)
	},
}

type npyHeader struct {
	// descr is NumPy's type string, such as "<f8". It is empty for an array of records.
	descr   string
	fortran bool
	shape   []int
	// size is the bytes before the values.
	size int64
}

var (
	npyDescr   = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([^'"]+)['"]|\[)`)
	npyFortran = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	npyShape   = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\d\s,L]*)\)`)

	npyTypes = map[string]array.Type{
		"b1": array.Uint8, "i1": array.Int8, "u1": array.Uint8, "i2": array.Int16, "u2": array.Uint16,
		"i4": array.Int32, "u4": array.Uint32, "i8": array.Int64, "u8": array.Uint64,
		"f2": array.Float16, "f4": array.Float32, "f8": array.Float64,
	}
)

func readNPYHeader(r io.Reader) (h npyHeader, err error) {
	bad := func(why string) (npyHeader, error) {
		return h, fault.Invalidf("", "the NPY header %s; save the array again with numpy.save", why)
	}
	var lead [12]byte
	if _, err := io.ReadFull(r, lead[:10]); err != nil || string(lead[:6]) != npyMagic {
		return bad("is missing or cut short")
	}
	h.size = 10
	if version := lead[6]; version == 2 || version == 3 {
		if _, err := io.ReadFull(r, lead[10:]); err != nil {
			return bad("is cut short")
		}
		h.size = 12
	} else if version != 1 {
		return bad(fmt.Sprintf("has the unknown version %d", version))
	}
	length := int64(binary.LittleEndian.Uint32(lead[8:]))
	text, err := io.ReadAll(io.LimitReader(r, min(length, 1<<20)))
	if err != nil || int64(len(text)) < length {
		return bad("is cut short")
	}
	h.size += length
	descr, fortran, shape := npyDescr.FindSubmatch(text), npyFortran.FindSubmatch(text), npyShape.FindSubmatch(text)
	if descr == nil || fortran == nil || shape == nil {
		return bad("lacks a valid descr, fortran_order or shape")
	}
	h.descr, h.fortran = string(descr[1]), string(fortran[1]) == "True"
	for _, field := range strings.FieldsFunc(string(shape[1]), func(r rune) bool { return r < '0' || r > '9' }) {
		n, err := strconv.Atoi(field)
		if err != nil {
			return bad("has an impossible shape")
		}
		h.shape = append(h.shape, n)
	}
	return h, nil
}

// code returns the type without its byte order, such as "f8".
func (h npyHeader) code() string { return strings.TrimLeft(h.descr, "<>|=") }

func (h npyHeader) layout() (array.Layout, error) {
	l := array.Layout{Start: h.size, Type: npyTypes[h.code()], BigEndian: strings.HasPrefix(h.descr, ">"), ColumnMajor: h.fortran}
	switch {
	case h.descr == "":
		return l, fault.Invalidf("", "the array holds records with named fields; save it as CSV, or make it plain with numpy.lib.recfunctions.structured_to_unstructured")
	case strings.HasPrefix(h.code(), "c"):
		return l, fault.Invalidf("", "the array is complex, and icad separates real data; save its real part or its magnitude")
	case l.Type == 0:
		return l, fault.Invalidf("", "the array's type, %.20q, is not a real number of up to 64 bits; convert it with astype(float)", h.descr)
	}
	shape := h.shape
	if len(shape) > 2 { // Axes of length 1 change nothing about how the values lie.
		shape = slices.DeleteFunc(slices.Clone(shape), func(n int) bool { return n == 1 })
	}
	if len(shape) > 2 {
		return l, fault.Invalidf("", "the array has shape %v, and a matrix has two axes; reshape it to samples × channels", h.shape)
	}
	shape = append(slices.Clip(shape), 1, 1)
	l.Rows, l.Cols = shape[0], shape[1]
	return l, nil
}

func openNPY(file *io.SectionReader) (*array.Matrix, error) {
	h, err := readNPYHeader(io.NewSectionReader(file, 0, file.Size()))
	if err != nil {
		return nil, err
	}
	layout, err := h.layout()
	if err != nil {
		return nil, err
	}
	values, err := array.New(file, layout)
	if err != nil {
		return nil, err
	}
	if extra := file.Size() - h.size - int64(layout.Rows*layout.Cols*layout.Type.Size()); extra > 0 {
		return nil, fault.Invalidf("", "%d bytes follow the %d × %d array; the header is wrong, or several arrays were saved to one file, so save one with numpy.save",
			extra, layout.Rows, layout.Cols)
	}
	return values, nil
}

// count returns the number of values in the array, up to a bound beyond any real one.
func (h npyHeader) count() int {
	count := 1.0
	for _, n := range h.shape {
		count = min(count*float64(n), 1<<50)
	}
	return int(count)
}
