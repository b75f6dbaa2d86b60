package kernel

import "unsafe"

const cacheLine = 64

func sizeOf[F Float]() int { return int(unsafe.Sizeof(F(0))) }

// aligned returns n zeros that start on a cache line, so no vector load straddles two.
func aligned[F Float](n int) []F {
	data := make([]F, n+cacheLine/sizeOf[F]())
	skip := int(-uintptr(unsafe.Pointer(&data[0]))%cacheLine) / sizeOf[F]()
	adviseHugePages(unsafe.Slice((*byte)(unsafe.Pointer(&data[0])), n*sizeOf[F]()))
	return data[skip:][:n:n]
}

// NewPadded returns a matrix of zeros for long rows. Its stride is an odd number
// of cache lines, so that a column of it spreads over all the cache's sets.
func NewPadded[F Float](rows, cols int) Mat[F] {
	perLine := cacheLine / sizeOf[F]()
	stride := ((cols+perLine-1)/perLine | 1) * perLine
	return Mat[F]{Data: aligned[F](rows * stride), Rows: rows, Cols: cols, Stride: stride}
}
