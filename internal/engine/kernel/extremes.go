package kernel

import "github.com/icad-project/icad/internal/engine/kernel/simd"

// Extremes lowers low and raises high to x, element by element. None of them may hold a NaN.
func Extremes[F Float](low, high, x []F) {
	if low, high = low[:len(x)], high[:len(x)]; vectorised(len(x)) {
		simd.Extremes(&low[0], &high[0], &x[0], len(x))
		return
	}
	for i, v := range x {
		if v < low[i] {
			low[i] = v
		}
		if v > high[i] {
			high[i] = v
		}
	}
}
