package array

import (
	"math"
	"slices"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine/kernel"
)

// Type is a binary number type.
type Type uint8

// The types. The zero Type is none of them.
const (
	Int8 Type = iota + 1
	Uint8
	Int16
	Uint16
	Int24
	Int32
	Uint32
	Int64
	Uint64
	Float16
	Float32
	Float64
)

// Size returns the bytes in one value.
func (t Type) Size() int {
	return [...]int{
		Int8: 1, Uint8: 1, Int16: 2, Uint16: 2, Int24: 3, Int32: 4, Uint32: 4, Int64: 8, Uint64: 8,
		Float16: 2, Float32: 4, Float64: 8,
	}[t]
}

// RelativeStep returns the spacing of a floating-point type's values as a share
// of their size, and 0 for an integer type.
func (t Type) RelativeStep() float64 {
	return [...]float64{Float16: 0x1p-10, Float32: dataset.SingleStep, Float64: dataset.DoubleStep}[t]
}

// Decode fills dst from the start of src. Big-endian bytes are reordered in place.
func Decode[F kernel.Float](dst []F, src []byte, t Type, bigEndian bool) {
	src = src[:len(dst)*t.Size()]
	if bigEndian {
		for value := range slices.Chunk(src, t.Size()) {
			slices.Reverse(value)
		}
	}
	switch t {
	case Int8:
		convert[int8](dst, src)
	case Uint8:
		convert[uint8](dst, src)
	case Int16:
		convert[int16](dst, src)
	case Uint16:
		convert[uint16](dst, src)
	case Int24:
		for i := range dst {
			b := src[3*i:][:3]
			dst[i] = F(int32(b[0]) | int32(b[1])<<8 | int32(int8(b[2]))<<16)
		}
	case Int32:
		convert[int32](dst, src)
	case Uint32:
		convert[uint32](dst, src)
	case Int64:
		convert[int64](dst, src)
	case Uint64:
		convert[uint64](dst, src)
	case Float16:
		for i, bits := range dataset.FromBytes[uint16](src) {
			dst[i] = F(fromHalf(bits))
		}
	case Float32:
		kernel.Convert(dst, dataset.FromBytes[float32](src))
	case Float64:
		kernel.Convert(dst, dataset.FromBytes[float64](src))
	}
}

type integer interface {
	int8 | uint8 | int16 | uint16 | int32 | uint32 | int64 | uint64
}

func convert[S integer, F kernel.Float](dst []F, src []byte) {
	for i, v := range dataset.FromBytes[S](src)[:len(dst)] {
		dst[i] = F(v)
	}
}

// fromHalf decodes IEEE 754 binary16: a sign, 5 bits of exponent and 10 of fraction.
func fromHalf(bits uint16) float32 {
	sign, magnitude := uint32(bits>>15)<<31, uint32(bits&0x7fff)<<13
	if bits&0x7c00 == 0x7c00 {
		return math.Float32frombits(sign | magnitude | 0xff<<23)
	}
	// Moving the bits into a float32 and correcting the exponent's bias covers subnormals too.
	return math.Float32frombits(sign|magnitude) * 0x1p112
}
