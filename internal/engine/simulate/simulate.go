// Package simulate makes seeded mixtures whose truth is known, for tests,
// benchmarks and examples. Signals have a row for each sample, like datasets.
package simulate

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Rand returns the generator for a seed.
func Rand(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0x51)) }

// Repeat returns n copies of a distribution.
func Repeat(d Density, n int) []Density { return slices.Repeat([]Density{d}, n) }

// Sources returns independent samples, with a column for each distribution.
func Sources(r *rand.Rand, samples int, densities ...Density) *mat.Dense {
	s := mat.NewDense(samples, len(densities), nil)
	s.Apply(func(_, j int, _ float64) float64 { return densities[j](r) }, s)
	return s
}

// Noise returns a matrix of independent standard Gaussian values.
func Noise(r *rand.Rand, rows, cols int) *mat.Dense {
	return Sources(r, rows, Repeat(Gaussian, cols)...)
}

// Orthonormal returns a uniformly random matrix with orthonormal columns.
func Orthonormal(r *rand.Rand, rows, cols int) *mat.Dense {
	q := Noise(r, cols, rows)
	for i := range cols {
		row := q.RawRowView(i)
		for j := range i {
			floats.AddScaled(row, -floats.Dot(row, q.RawRowView(j)), q.RawRowView(j))
		}
		floats.Scale(1/floats.Norm(row, 2), row)
	}
	return mat.DenseCopyOf(q.T())
}

// Conditioned returns a random mixing matrix with a column for each of the given singular values.
func Conditioned(r *rand.Rand, channels int, singular ...float64) *mat.Dense {
	k := len(singular)
	var a mat.Dense
	a.Product(Orthonormal(r, channels, k), mat.NewDiagDense(k, singular), Orthonormal(r, k, k))
	return &a
}

// Mix returns sources·mixingᵀ.
func Mix(sources, mixing mat.Matrix) *mat.Dense {
	var x mat.Dense
	x.Mul(sources, mixing.T())
	return &x
}

// Mixture is a recording with its truth: X is Sources·Mixingᵀ, plus any noise.
type Mixture struct{ X, Sources, Mixing *mat.Dense }

// NewMixture mixes one source of each distribution by a Gaussian matrix.
func NewMixture(r *rand.Rand, samples, channels int, densities ...Density) Mixture {
	sources, mixing := Sources(r, samples, densities...), Noise(r, channels, len(densities))
	return Mixture{X: Mix(sources, mixing), Sources: sources, Mixing: mixing}
}

// AddNoise adds white Gaussian noise to x, and returns x.
func AddNoise(r *rand.Rand, x *mat.Dense, deviation float64) *mat.Dense {
	x.Apply(func(_, _ int, v float64) float64 { return v + deviation*r.NormFloat64() }, x)
	return x
}

// Autoregress turns each white column of x into a first-order autoregressive series
// of the same variance, and returns x. Give one coefficient, or one for each column.
func Autoregress(x *mat.Dense, coefficients ...float64) *mat.Dense {
	for t := 1; t < x.RawMatrix().Rows; t++ {
		row, before := x.RawRowView(t), x.RawRowView(t-1)
		for j := range row {
			phi := coefficients[j%len(coefficients)]
			row[j] = phi*before[j] + math.Sqrt(1-phi*phi)*row[j]
		}
	}
	return x
}

// MovingAverage returns the white columns of x, each summed circularly over width
// samples and scaled to its old variance.
func MovingAverage(x *mat.Dense, width int) *mat.Dense {
	rows, _ := x.Dims()
	return convolve(x, rows, 1, slices.Repeat([]float64{1}, width))
}

// Smooth blurs each white column of x, a volume whose first axis runs fastest, by a
// circular Gaussian with the given deviation in voxels. It keeps the variance.
func Smooth(x *mat.Dense, shape [3]int, deviation float64) *mat.Dense {
	stride := 1
	for _, length := range shape {
		reach := min(int(math.Ceil(3*deviation)), (length-1)/2)
		taps := make([]float64, 2*reach+1)
		for i := range taps {
			taps[i] = math.Exp(-0.5 * math.Pow(float64(i-reach)/deviation, 2))
		}
		x = convolve(x, length, stride, taps)
		stride *= length
	}
	return x
}

// convolve filters circularly along an axis of the given length, whose neighbours are stride rows apart.
func convolve(x *mat.Dense, length, stride int, taps []float64) *mat.Dense {
	rows, cols := x.Dims()
	out, norm := mat.NewDense(rows, cols, nil), floats.Norm(taps, 2)
	for row := range rows {
		at := row / stride % length
		for i, tap := range taps {
			from := (at + i - len(taps)/2 + length) % length
			floats.AddScaled(out.RawRowView(row), tap/norm, x.RawRowView(row+(from-at)*stride))
		}
	}
	return out
}
