// Package simd is the generated assembly behind package kernel, and the choice of
// instruction set. Its routines check no lengths.
package simd

import (
	"errors"
	"unsafe"
)

//go:generate go run -C ../_gen . ../simd

// Level is an instruction set.
type Level int

// The instruction sets. With Portable no routine of this package may be called.
const (
	Portable Level = iota
	AVX2
	AVX512
	NEON
)

func (l Level) String() string { return [...]string{"portable", "avx2", "avx512", "neon"}[l] }

// Active is the instruction set in use: the last of Supported. Only tests change it.
var Active = Supported()[len(Supported())-1]

var errPortable = errors.New("simd: no vector instructions are active")

// On reports whether this package's routines may be called.
func On() bool { return Active != Portable }

// Lanes returns how many floats a vector holds.
func Lanes[F float32 | float64]() int {
	width := 16
	switch Active {
	case AVX512:
		width = 64
	case AVX2:
		width = 32
	}
	return width / int(unsafe.Sizeof(F(0)))
}

// InnerRows is the most rows that Inner takes, for want of registers.
func InnerRows() int {
	if Active == AVX2 {
		return 3
	}
	return 6
}

func single[F float32 | float64]() bool { return unsafe.Sizeof(F(0)) == 4 }

// as names the type that a generic pointer is already known to have.
func as[T, F float32 | float64](p *F) *T { return (*T)(unsafe.Pointer(p)) }
