package kernel

// Dot returns Σ x·y.
func Dot[F Float](x, y []F) (sum F) {
	for i, v := range x {
		sum += v * y[i]
	}
	return sum
}

// Sum returns Σ x.
func Sum[F Float](x []F) (sum F) {
	for _, v := range x {
		sum += v
	}
	return sum
}

// Axpy adds alpha·x to y.
func Axpy[F Float](y []F, alpha F, x []F) {
	for i, v := range x {
		y[i] += alpha * v
	}
}

// Scale stores alpha·x in dst, which may be x.
func Scale[F Float](dst []F, alpha F, x []F) {
	for i, v := range x {
		dst[i] = alpha * v
	}
}

// Sub stores x − y in dst, which may be either.
func Sub[F Float](dst, x, y []F) {
	for i, v := range x {
		dst[i] = v - y[i]
	}
}

// Times stores the elementwise product of x and y in dst, which may be either.
func Times[F Float](dst, x, y []F) {
	for i, v := range x {
		dst[i] = v * y[i]
	}
}

// Rotate turns the pair (x, y) into (c·x + s·y, c·y − s·x).
func Rotate[F Float](x, y []F, c, s F) {
	for i, v := range x {
		x[i], y[i] = c*v+s*y[i], c*y[i]-s*v
	}
}

// Convert stores src in dst, changing its precision if need be.
func Convert[D, S Float](dst []D, src []S) {
	for i, v := range src {
		dst[i] = D(v)
	}
}

// Moments returns Σx, Σx², Σx³ and Σx⁴.
func Moments[F Float](x []F) (sums [4]float64) {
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
	for i := range src.Rows {
		for j, v := range src.Row(i) {
			dst.Data[j*dst.Stride+i] = v
		}
	}
}
