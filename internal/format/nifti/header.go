// Package nifti reads and writes the headers of NIfTI-1 and NIfTI-2 images, after
// nifti1.h and nifti2.h. The voxels follow as a bare array, x fastest and time slowest.
package nifti

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/icad-project/icad/internal/fault"
)

// The sizes of the two headers, which are also their first field.
const (
	size1 = 348
	size2 = 540
	// MaxSize is enough of a file to hold either.
	MaxSize = size2
	// extensionFlag is the bytes between a header and the values, in a single file with no extensions.
	extensionFlag = 4
)

// Header holds the fields that icad uses, at NIfTI-2's precision.
type Header struct {
	Version   int
	BigEndian bool
	// Separate is true when the values are in an .img file.
	Separate bool
	// Dim[0] counts the axes, and PixDim[0] is the handedness of the quaternion's.
	Dim      [8]int64
	PixDim   [8]float64
	Datatype int64
	BitPix   int64
	Offset   int64
	// A value is its code × Slope + Intercept, unless Slope is 0.
	Slope, Intercept float64
	Units            int64
	TimeOffset       float64
	// The quaternion and the matrix each map voxels to space, if their code is not 0.
	QFormCode, SFormCode int64
	Quaternion, QOffset  [3]float64
	SRows                [3][4]float64
	// How the slices were acquired.
	DimInfo, SliceCode, SliceStart, SliceEnd int64
	SliceDuration                            float64
}

// place is where a field lies in one version of the header, and its size in bytes.
type place struct{ at, size int }

// field ties an int64 or a float64 of a Header to its places in versions 1 and 2.
type field struct {
	value  any
	places [2]place
}

// fields is the one description of both layouts, for reading and for writing.
func (h *Header) fields() []field {
	all := []field{
		{&h.Datatype, [2]place{{70, 2}, {12, 2}}},
		{&h.BitPix, [2]place{{72, 2}, {14, 2}}},
		{&h.Slope, [2]place{{112, 4}, {176, 8}}},
		{&h.Intercept, [2]place{{116, 4}, {184, 8}}},
		{&h.Units, [2]place{{123, 1}, {500, 4}}},
		{&h.TimeOffset, [2]place{{136, 4}, {216, 8}}},
		{&h.QFormCode, [2]place{{252, 2}, {344, 4}}},
		{&h.SFormCode, [2]place{{254, 2}, {348, 4}}},
		{&h.DimInfo, [2]place{{39, 1}, {524, 1}}},
		{&h.SliceCode, [2]place{{122, 1}, {496, 4}}},
		{&h.SliceStart, [2]place{{74, 2}, {224, 8}}},
		{&h.SliceEnd, [2]place{{120, 2}, {232, 8}}},
		{&h.SliceDuration, [2]place{{132, 4}, {208, 8}}},
	}
	reals := func(values []float64, at1, at2 int) {
		for i := range values {
			all = append(all, field{&values[i], [2]place{{at1 + 4*i, 4}, {at2 + 8*i, 8}}})
		}
	}
	for i := range h.Dim {
		all = append(all, field{&h.Dim[i], [2]place{{40 + 2*i, 2}, {16 + 8*i, 8}}})
	}
	reals(h.PixDim[:], 76, 104)
	reals(h.Quaternion[:], 256, 352)
	reals(h.QOffset[:], 268, 376)
	for i := range h.SRows {
		reals(h.SRows[i][:], 280+16*i, 400+32*i)
	}
	return all
}

// The offset of the values is a float in version 1 and an integer in version 2.
const offsetAt1, offsetAt2 = 108, 168

// identify reads the header's first field, which gives the version and the byte order.
func identify(b []byte) (version int, order binary.ByteOrder) {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		if len(b) >= 4 {
			if i := slices.Index([]uint32{size1, size2}, order.Uint32(b)); i >= 0 {
				return i + 1, order
			}
		}
	}
	return 0, nil
}

// Recognize reports whether a file starts with a header's size, as NIfTI and ANALYZE do.
func Recognize(head []byte) bool {
	version, _ := identify(head)
	return version != 0
}

// Size returns the bytes in the header.
func (h *Header) Size() int { return [...]int{1: size1, 2: size2}[h.Version] }

// Parse decodes the header at the start of b.
func Parse(b []byte) (*Header, error) {
	version, order := identify(b)
	if version == 0 {
		return nil, fault.Invalidf("", "the file does not start with a NIfTI header")
	}
	h := &Header{Version: version, BigEndian: order == binary.BigEndian}
	if len(b) < h.Size() {
		return nil, fault.Invalidf("", "the NIfTI file is cut short: it has %d bytes, and the header alone takes %d", len(b), h.Size())
	}
	magic, offset := b[4:8], float64(int64(order.Uint64(b[offsetAt2:])))
	if version == 1 {
		magic, offset = b[344:348], float64(math.Float32frombits(order.Uint32(b[offsetAt1:])))
	}
	switch digit := byte('0' + version); {
	case bytes.Equal(magic, []byte{'n', 'i', digit, 0}):
		h.Separate = true
	case !bytes.Equal(magic, []byte{'n', '+', digit, 0}):
		return nil, fault.Invalidf("", "the header has no NIfTI signature, so it is damaged or is ANALYZE 7.5, which does not say which side is left; convert it with nibabel or fslchfiletype")
	}
	if !(offset >= 0 && offset < 1<<53) {
		return nil, fault.Invalidf("", "the NIfTI header is damaged: its vox_offset is %g", offset)
	}
	if h.Offset = int64(offset); !h.Separate {
		h.Offset = max(h.Offset, int64(h.Size()+extensionFlag))
	}
	for _, f := range h.fields() {
		p := f.places[version-1]
		f.decode(b[p.at:][:p.size], h.BigEndian)
	}
	return h, nil
}

func (f field) decode(b []byte, bigEndian bool) {
	var word [8]byte
	if copy(word[:], b); bigEndian {
		slices.Reverse(word[:len(b)])
	}
	bits, unused := binary.LittleEndian.Uint64(word[:]), 64-8*len(b)
	switch v := f.value.(type) {
	case *int64:
		*v = int64(bits) << unused >> unused
	case *float64:
		if *v = math.Float64frombits(bits); len(b) == 4 {
			*v = float64(math.Float32frombits(uint32(bits)))
		}
		if math.IsNaN(*v) || math.IsInf(*v, 0) { // nibabel writes NaN for "not set".
			*v = 0
		}
	}
}

func (f field) encode(b []byte) {
	var bits uint64
	switch v := f.value.(type) {
	case *int64:
		bits = uint64(*v)
	case *float64:
		if bits = math.Float64bits(*v); len(b) == 4 {
			bits = uint64(math.Float32bits(float32(*v)))
		}
	}
	copy(b, binary.LittleEndian.AppendUint64(nil, bits))
}

// Encode returns the start of a little-endian single file, up to its values. It
// moves to version 2 if an axis is too long for version 1.
func (h Header) Encode() []byte {
	if slices.Max(h.Dim[:]) > math.MaxInt16 {
		h.Version = 2
	}
	b := make([]byte, h.Size()+extensionFlag)
	binary.LittleEndian.PutUint32(b, uint32(h.Size()))
	if h.Version == 1 {
		copy(b[344:], "n+1\x00")
		binary.LittleEndian.PutUint32(b[offsetAt1:], math.Float32bits(float32(len(b))))
	} else {
		copy(b[4:], "n+2\x00\r\n\x1a\n")
		binary.LittleEndian.PutUint64(b[offsetAt2:], uint64(len(b)))
	}
	for _, f := range h.fields() {
		p := f.places[h.Version-1]
		f.encode(b[p.at:][:p.size])
	}
	return b
}
