package kernel

import (
	"math"
	"unsafe"

	"github.com/icad-project/icad/internal/engine/kernel/simd"
)

// vectorised reports whether assembly should take n floats.
func vectorised(n int) bool { return n > 0 && simd.On() }

// Dot returns Σ x·y.
func Dot[F Float](x, y []F) (sum F) {
	if y = y[:len(x)]; vectorised(len(x)) {
		simd.Dot(&sum, &x[0], &y[0], len(x))
		return sum
	}
	var wide float64
	for i, v := range x {
		wide += float64(v * y[i])
	}
	return F(wide)
}

// Sum returns Σ x.
func Sum[F Float](x []F) (sum F) {
	if vectorised(len(x)) {
		simd.Sum(&sum, &x[0], len(x))
		return sum
	}
	var wide float64
	for _, v := range x {
		wide += float64(v)
	}
	return F(wide)
}

// Axpy adds alpha·x to y.
func Axpy[F Float](y []F, alpha F, x []F) {
	if y = y[:len(x)]; vectorised(len(x)) {
		simd.Axpy(&y[0], &x[0], len(x), alpha)
		return
	}
	for i, v := range x {
		y[i] += alpha * v
	}
}

// Affine stores alpha·x + beta in dst, which may be x.
func Affine[F Float](dst []F, alpha F, x []F, beta F) {
	if dst = dst[:len(x)]; vectorised(len(x)) {
		simd.Affine(&dst[0], &x[0], len(x), alpha, beta)
		return
	}
	for i, v := range x {
		dst[i] = alpha*v + beta
	}
}

// Scale stores alpha·x in dst, which may be x.
func Scale[F Float](dst []F, alpha F, x []F) {
	Affine(dst, alpha, x, F(math.Copysign(0, -1))) // Adding −0 changes nothing, not even a zero's sign.
}

// Sub stores x − y in dst, which may be either.
func Sub[F Float](dst, x, y []F) {
	if dst, y = dst[:len(x)], y[:len(x)]; vectorised(len(x)) {
		simd.Sub(&dst[0], &x[0], &y[0], len(x))
		return
	}
	for i, v := range x {
		dst[i] = v - y[i]
	}
}

// Times stores the elementwise product of x and y in dst, which may be either.
func Times[F Float](dst, x, y []F) {
	if dst, y = dst[:len(x)], y[:len(x)]; vectorised(len(x)) {
		simd.Times(&dst[0], &x[0], &y[0], len(x))
		return
	}
	for i, v := range x {
		dst[i] = v * y[i]
	}
}

// Rotate turns the pair (x, y) into (c·x + s·y, c·y − s·x).
func Rotate[F Float](x, y []F, c, s F) {
	if y = y[:len(x)]; vectorised(len(x)) {
		simd.Rotate(&x[0], &y[0], len(x), c, s)
		return
	}
	for i, v := range x {
		x[i], y[i] = c*v+s*y[i], c*y[i]-s*v
	}
}

// retyped names the element type that a generic slice is already known to have.
func retyped[T, F Float](x []F) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(x))), len(x))
}

// Convert stores src in dst, changing its precision if need be.
func Convert[D, S Float](dst []D, src []S) {
	dst = dst[:len(src)]
	if sizeOf[D]() == sizeOf[S]() {
		copy(dst, retyped[D](src))
		return
	}
	if n := len(src) &^ 7; vectorised(n) {
		if sizeOf[D]() == 8 {
			simd.Widen(&retyped[float64](dst)[0], &retyped[float32](src)[0], n)
		} else {
			simd.Narrow(&retyped[float32](dst)[0], &retyped[float64](src)[0], n)
		}
		dst, src = dst[n:], src[n:]
	}
	for i, v := range src {
		dst[i] = D(v)
	}
}

// Moments returns Σx, Σx², Σx³ and Σx⁴, summed in float64.
func Moments[F Float](x []F) (sums [4]float64) {
	var buffer [512]float64
	for vectorised(len(x)) {
		n := min(len(x), len(buffer))
		Convert(buffer[:n], x[:n])
		simd.Moments(&sums[0], &buffer[0], n)
		x = x[n:]
	}
	for _, f := range x {
		v := float64(f)
		sums[0] += v
		sums[1] += v * v
		sums[2] += v * v * v
		sums[3] += v * v * v * v
	}
	return sums
}

// Transpose stores srcᵀ in dst.
func Transpose[F Float](dst, src Mat[F]) {
	mustMatch(dst.Rows == src.Cols && dst.Cols == src.Rows)
	const band = 64 // Rows of src that are turned together, to use whole cache lines of dst.
	to, from, size, lanes := dst.whole(), src.whole(), sizeOf[F](), simd.Lanes[F]()
	for top := 0; top < src.Rows; top += band {
		start, end := top, min(src.Rows, top+band)
		if rows := (end - top) &^ (lanes - 1); vectorised(rows) {
			for j := 0; j < src.Cols; j += lanes {
				simd.Transpose(&to[j*dst.Stride+top], dst.Stride*size, &from[top*src.Stride+j], src.Stride*size, rows, min(lanes, src.Cols-j))
			}
			start += rows
		}
		for j := 0; j < src.Cols && start < end; j++ {
			for i := start; i < end; i++ {
				to[j*dst.Stride+i] = from[i*src.Stride+j]
			}
		}
	}
}

// Prefetch starts to bring x into the cache.
func Prefetch[F Float](x []F) {
	if vectorised(len(x)) {
		simd.Prefetch((*byte)(unsafe.Pointer(&x[0])), len(x)*sizeOf[F]())
	}
}
