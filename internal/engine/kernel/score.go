package kernel

import (
	"math"
	"math/bits"

	"github.com/icad-project/icad/internal/engine/kernel/simd"
)

// The routines of this file each replace y by f′(y) for one function f, and
// return Σ f″(y) and Σ f(y) from the same registers. The assembly sums in y's own
// precision, so y should be a block of a few thousand values at most.

// Tanh is LogCosh without Σ f, for a third less work.
func Tanh[F Float](y []F) (slope float64) {
	if !vectorised(len(y)) {
		for i, v := range y {
			t := math.Tanh(float64(v))
			y[i], slope = F(t), slope+1-t*t
		}
		return slope
	}
	var sums [2]F
	simd.Tanh(&sums[0], &y[0], len(y))
	return float64(len(y)) - float64(sums[0])
}

// LogCosh has f = ln cosh y.
func LogCosh[F Float](y []F) (slope, total float64) {
	if !vectorised(len(y)) {
		product := 1.0 // One logarithm serves many terms.
		for i, v := range y {
			size := math.Abs(float64(v))
			e := math.Exp(-2 * size)
			t := (1 - e) / (1 + e)
			y[i], slope, total = F(math.Copysign(t, float64(v))), slope+1-t*t, total+size
			if product *= (1 + e) / 2; product < 1e-200 {
				total, product = total+math.Log(product), 1
			}
		}
		return slope, total + math.Log(product)
	}
	var sums [2]F
	simd.LogCosh(&sums[0], &y[0], len(y))
	return float64(len(y)) - float64(sums[0]), float64(sums[1])
}

// Bell has f = −exp(−y²/2).
func Bell[F Float](y []F) (slope, total float64) {
	if !vectorised(len(y)) {
		for i, f := range y {
			v := float64(f)
			e := math.Exp(-min(v*v/2, 60*math.Ln2))
			y[i], slope, total = F(v*e), slope+(1-v*v)*e, total-e
		}
		return slope, total
	}
	var sums [2]F
	simd.Bell(&sums[0], &y[0], len(y))
	return float64(sums[1]) - float64(sums[0]), -float64(sums[1])
}

// SplinePieces is how many cubics a Spline has: as many as one vector can look up.
const SplinePieces = 16

// Cubic gives f and its three derivatives at Origin.
type Cubic struct{ Origin, Value, First, Second, Third float64 }

// Spline is a function made of cubics.
type Spline struct {
	knots  [SplinePieces - 1]float64
	pieces [SplinePieces]Cubic
	// tables holds the same for the assembly: the knots as a binary tree, and then each field of the cubics.
	tables [6][SplinePieces]float32
}

// NewSpline joins the pieces at the rising knots. The first and last reach to infinity.
func NewSpline(knots []float64, pieces []Cubic) *Spline {
	mustMatch(len(pieces) == len(knots)+1 && len(pieces) <= SplinePieces)
	s := &Spline{}
	for i := copy(s.knots[:], knots); i < len(s.knots); i++ {
		s.knots[i] = math.MaxFloat32
	}
	copy(s.pieces[:], pieces)
	for i, p := range s.pieces {
		if i > 0 {
			level := bits.Len(uint(i)) - 1
			s.tables[0][i] = float32(s.knots[(2*(i-1<<level)+1)*(SplinePieces/2>>level)-1])
		}
		for field, v := range []float64{p.Origin, p.Value, p.First, p.Second, p.Third} {
			s.tables[1+field][i] = float32(v)
		}
	}
	return s
}

// At returns f, f′ and f″ at y.
func (s *Spline) At(y float64) (value, first, second float64) {
	piece := 0
	for step := SplinePieces / 2; step > 0; step /= 2 {
		piece += step & int(int64(math.Float64bits(s.knots[piece+step-1]-y))>>63)
	}
	p := &s.pieces[piece]
	t := y - p.Origin
	return p.Value + t*(p.First+t*(p.Second+t*p.Third/3)/2), p.First + t*(p.Second+t*p.Third/2), p.Second + t*p.Third
}

// SplineScore has the spline as f.
func SplineScore[F Float](y []F, s *Spline) (slope, total float64) {
	if sizeOf[F]() == 4 && vectorised(len(y)) {
		var sums [2]float32
		simd.Spline(&sums[0], &retyped[float32](y)[0], len(y), &s.tables[0][0])
		return float64(sums[0]), float64(sums[1])
	}
	for i, v := range y {
		value, first, second := s.At(float64(v))
		y[i], slope, total = F(first), slope+second, total+value
	}
	return slope, total
}
