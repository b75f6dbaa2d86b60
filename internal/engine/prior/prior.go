// Package prior is the family of source distributions that the noise-aware methods
// assume: generalised Gaussians of unit variance.
package prior

import "math"

// Shape is the β of the density ∝ exp(−|s/α|^β). It is 1 for Laplace's and 2 for Gauss's.
// Lower values are sparser, and higher ones tend to the uniform density.
type Shape float64

// The range of shapes that are fitted.
const (
	sparsest Shape = 0.25
	flattest Shape = 64
)

func (b Shape) logGamma(n float64) float64 {
	value, _ := math.Lgamma(n / float64(b))
	return value
}

// width returns the α that gives unit variance.
func (b Shape) width() float64 { return math.Exp((b.logGamma(1) - b.logGamma(3)) / 2) }

// WithKurtosis returns the shape whose excess kurtosis is nearest to the given one.
func WithKurtosis(excess float64) Shape {
	low, high := sparsest, flattest
	for range 20 {
		if mid := Shape(math.Sqrt(float64(low * high))); math.Exp(mid.logGamma(5)+mid.logGamma(1)-2*mid.logGamma(3))-3 > excess {
			low = mid
		} else {
			high = mid
		}
	}
	return low
}

// Energy tabulates −log p, up to a constant. Where the density is next to nothing the
// table goes on in a straight line, so that one outlier cannot outweigh a whole sample.
func (b Shape) Energy() *Table {
	const steepest = 40
	width, last := b.width(), 0.0
	return tabulate(func(s float64) float64 {
		next := math.Pow(s/width, float64(b))
		if b > 1 {
			next = min(next, last+steepest/perUnit)
		}
		last = next
		return next
	})
}

// Shrinkage tabulates how far the most probable source value lies below an observation of
// it in Gaussian noise. Shapes sparser than Laplace's count as Laplace's, so that the
// mode is unique; very flat ones are rounded off, so that outliers are not cut away whole.
func (b Shape) Shrinkage(noiseVariance float64) *Table {
	b = min(max(b, 1), 6)
	width, beta := b.width(), float64(b)
	pull := func(s float64) float64 { return noiseVariance * beta / width * math.Pow(s/width, beta-1) }
	// The mode s of an observation y has s + pull(s) = y, so a walk along s passes every y in turn.
	const step = 0.5 / perUnit
	s, here, next := 0.0, pull(0), pull(step)
	return tabulate(func(y float64) float64 {
		for s+step+next < y {
			s, here, next = s+step, next, pull(s+2*step)
		}
		return min(y, here+(next-here)*max(0, y-s-here)/(step+next-here))
	})
}

const (
	perUnit   = 64.0
	tableSize = 1024
)

// Table is a function of |x|, in straight pieces. The last piece has no end.
type Table [tableSize]struct{ value, rise float32 }

// tabulate calls f at rising points from 0.
func tabulate(f func(float64) float64) *Table {
	var t Table
	here := f(0)
	for i := range t {
		next := f(float64(i+1) / perUnit)
		t[i].value, t[i].rise, here = float32(here), float32(next-here), next
	}
	return &t
}

// At returns the function's value at |x|, or NaN for NaN.
func (t *Table) At(x float32) float32 {
	place := math.Float32frombits(math.Float32bits(x)&^signBit) * perUnit
	i := min(uint(int64(place)), tableSize-1)
	return t[i].value + t[i].rise*(place-float32(int32(i)))
}

// Odd is At with the sign of x, for a function that is never negative.
func (t *Table) Odd(x float32) float32 {
	return math.Float32frombits(math.Float32bits(t.At(x)) ^ math.Float32bits(x)&signBit)
}

const signBit = 1 << 31
