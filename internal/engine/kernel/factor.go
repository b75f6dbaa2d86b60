package kernel

import (
	"math"

	"github.com/icad-project/icad/internal/engine/kernel/simd"
)

// SweepLanes is how many problems a sweep works on side by side, one a column.
const SweepLanes = 64

// Sweep takes one pass of coordinate descent on ½xᵀ·gram·x − targetᵀx, subject to
// x ≥ lower, for each column. Those three are k×SweepLanes and gram is k×k, all with
// no gaps. Inverse holds the reciprocals of gram's diagonal, or 0 to leave a row alone.
func Sweep(x, target, lower, gram Mat[float32], inverse []float32) {
	mustMatch(len(gram.Data) >= x.Rows*x.Rows && gram.Stride == x.Rows && len(inverse) == x.Rows)
	sweep(x, target, lower, gram.Data, inverse, false)
}

// SweepEach is Sweep with a matrix for each column: row c·k + d of grams holds
// their cells (c, d), and inverse is k×SweepLanes.
func SweepEach(x, target, lower, grams, inverse Mat[float32]) {
	mustMatch(isPanel(grams, x.Rows*x.Rows) && isPanel(inverse, x.Rows))
	sweep(x, target, lower, grams.Data, inverse.Data, true)
}

func isPanel(m Mat[float32], rows int) bool {
	return m.Rows == rows && m.Stride == SweepLanes && len(m.Data) >= rows*SweepLanes
}

func sweep(x, target, lower Mat[float32], gram, inverse []float32, own bool) {
	k := x.Rows
	mustMatch(isPanel(x, k) && isPanel(target, k) && isPanel(lower, k))
	if vectorised(k) {
		for j := 0; j < SweepLanes; j += 4 * simd.Lanes[float32]() {
			if own {
				simd.SweepEach(&x.Data[j], &target.Data[j], &lower.Data[j], &gram[j], &inverse[j], k)
			} else {
				simd.Sweep(&x.Data[j], &target.Data[j], &lower.Data[j], &gram[0], &inverse[0], k)
			}
		}
		return
	}
	coefficient := func(from []float32, i, lane int) float32 {
		if own {
			return from[i*SweepLanes+lane]
		}
		return from[i]
	}
	for c := range k {
		slope := [SweepLanes]float32(target.Data[c*SweepLanes:])
		for d := range k {
			for lane, v := range x.Data[d*SweepLanes:][:SweepLanes] {
				slope[lane] -= coefficient(gram, c*k+d, lane) * v
			}
		}
		for lane, v := range slope {
			i := c*SweepLanes + lane
			x.Data[i] = max(lower.Data[i], x.Data[i]+v*coefficient(inverse, c, lane))
		}
	}
}

// Pattern places the cells of a sparse matrix: cell p joins row Near[p] of one
// dense factor to row Far[p] of another. The assembly trusts these numbers.
type Pattern struct{ Near, Far []int32 }

// NewGathered returns a factor of zeros for a Pattern to index. Its rows are padded to
// whole cache lines, which the sparse routines run over, so the padding must stay zero.
func NewGathered[F Float](rows, cols int) Mat[F] {
	perLine := cacheLine / sizeOf[F]()
	return New[F](rows, (cols+perLine-1)/perLine*perLine).ColRange(0, cols)
}

// SparseMulAdd adds each cell times its row of far to its row of near. It is
// fastest when neighbouring cells have different rows of near.
func SparseMulAdd[F Float](near, far Mat[F], at Pattern, cells []F) {
	if !overPattern(simd.SparseMulAdd[F], near, far, at, cells) {
		for p, v := range cells {
			Axpy(near.Row(int(at.Near[p])), v, far.Row(int(at.Far[p])))
		}
	}
}

// SampledDots stores in each cell its row of near dotted with its row of far.
func SampledDots[F Float](cells []F, near, far Mat[F], at Pattern) {
	clear(cells)
	if !overPattern(simd.SampledDots[F], near, far, at, cells) {
		for p := range cells {
			cells[p] = Dot(near.Row(int(at.Near[p])), far.Row(int(at.Far[p])))
		}
	}
}

// overPattern runs a sparse kernel on four vectors of the factors at a time, and reports whether it could.
func overPattern[F Float](run func(near, far *F, stride, vectors int, nearRows, farRows *int32, cells *F, n int), near, far Mat[F], at Pattern, cells []F) bool {
	mustMatch(len(at.Near) == len(cells) && len(at.Far) == len(cells) && near.Cols == far.Cols && near.Stride == far.Stride)
	mustMatch(near.Stride*sizeOf[F]()%cacheLine == 0 && len(near.Data) >= near.Rows*near.Stride && len(far.Data) >= far.Rows*far.Stride)
	if !vectorised(len(cells)) {
		return false
	}
	lanes := simd.Lanes[F]()
	for j := 0; j < near.Cols; j += 4 * lanes {
		vectors := min(4, (near.Cols-j+lanes-1)/lanes)
		run(&near.Data[j], &far.Data[j], near.Stride*sizeOf[F](), vectors, &at.Near[0], &at.Far[0], &cells[0], len(cells))
	}
	return true
}

// Quotient replaces y by x / max(y, least).
func Quotient(y, x []float32, least float32) {
	if y = y[:len(x)]; vectorised(len(x)) {
		simd.Quotient(&y[0], &x[0], len(x), least)
		return
	}
	for i, v := range x {
		y[i] = v / max(y[i], least)
	}
}

// Divergence is Quotient, and returns the Kullback-Leibler divergence Σ x·ln(x/y) − x + y.
func Divergence(y, x []float32, least float32) float64 {
	if y = y[:len(x)]; vectorised(len(x)) {
		var sum float32
		simd.Divergence(&sum, &y[0], &x[0], len(x), least)
		return float64(sum)
	}
	sum := 0.0
	for i, v := range x {
		model := max(y[i], least)
		y[i] = v / model
		q := float64(y[i])
		sum += float64(model) * (q*math.Log(max(q, math.SmallestNonzeroFloat32)) - (q - 1))
	}
	return sum
}

// Huber returns Σ w·|x − y|, with each corner rounded by a parabola within knee of
// it. It stores in dst the weights w / max(|x − y|, knee) of the squares that lie above that loss.
func Huber(dst, x, y, w []float32, knee float32) float64 {
	if dst, y, w = dst[:len(x)], y[:len(x)], w[:len(x)]; vectorised(len(x)) {
		var sum float32
		simd.Huber(&sum, &dst[0], &x[0], &y[0], &w[0], len(x), knee)
		return float64(sum) / 2
	}
	sum := 0.0
	for i, v := range x {
		r, weight := v-y[i], w[i]
		size := max(r, -r, knee)
		dst[i] = weight / size
		sum += float64(weight*size + dst[i]*r*r)
	}
	return sum / 2
}

// Rescale replaces x by max(least, x·up/down), taking 0/0 as 0.
func Rescale(x, up, down []float32, least float32) {
	if up, down = up[:len(x)], down[:len(x)]; vectorised(len(x)) {
		simd.Rescale(&x[0], &up[0], &down[0], len(x), least)
		return
	}
	for i, v := range x {
		x[i] = max(least, v*up[i]/max(down[i], 1e-30))
	}
}

// Clamp stores in dst, which may be x, the values of x held between least and most.
func Clamp(dst, x []float32, least, most float32) {
	if dst = dst[:len(x)]; vectorised(len(x)) {
		simd.Clamp(&dst[0], &x[0], len(x), least, most)
		return
	}
	for i, v := range x {
		dst[i] = min(max(v, least), most)
	}
}

// Root replaces x by √max(x, least).
func Root(x []float32, least float32) {
	if vectorised(len(x)) {
		simd.Root(&x[0], len(x), least)
		return
	}
	for i, v := range x {
		x[i] = float32(math.Sqrt(float64(max(v, least))))
	}
}

// Extrapolate stores x in last, and moves x on by beta times its step from there, but not below 0.
func Extrapolate(x, last []float32, beta float32) {
	if last = last[:len(x)]; vectorised(len(x)) {
		simd.Extrapolate(&x[0], &last[0], len(x), beta)
		return
	}
	for i, v := range x {
		x[i], last[i] = max(0, v+beta*(v-last[i])), v
	}
}

// ExtrapolateRatio is Extrapolate for positive numbers whose steps are ratios. It multiplies
// x by about (x/last)^beta, with that ratio held between 1/limit and limit.
func ExtrapolateRatio(x, last []float32, beta, limit float32) {
	if last = last[:len(x)]; vectorised(len(x)) {
		simd.ExtrapolateRatio(&x[0], &last[0], len(x), beta, limit)
		return
	}
	share := func(ratio float32) float32 { return 1 + beta*(min(max(ratio, 1), limit)-1) }
	for i, v := range x {
		x[i], last[i] = v*share(v/last[i])/share(last[i]/v), v
	}
}

// TMul stores aᵀ·b in c.
func TMul[F Float](c, a, b Mat[F]) {
	mustMatch(c.Rows == a.Cols && c.Cols == b.Cols && a.Rows == b.Rows)
	outer(c, a.whole(), 1, a.Stride, b, false, false)
}
