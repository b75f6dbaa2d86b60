package unmix

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/engine/view"
)

// Statistics describe the distribution of one signal.
type Statistics struct {
	// Kurtosis is the excess over a Gaussian's.
	Variance, Skewness, Kurtosis float64
	// NearGaussian is true when a search through pure noise could have found as much structure.
	NearGaussian bool
	// Spike is the sample that holds most of the signal's variance, or -1 if none does.
	Spike int
}

// Describe returns the statistics of each row of weights·z, for centred z.
func Describe(ctx context.Context, z kernel.Mat[float32], weights *mat.Dense) ([]Statistics, error) {
	k, _ := weights.Dims()
	w := kernel.ToSingle(weights)
	sums, err := powerSums(ctx, z, w)
	if err != nil {
		return nil, err
	}
	all := make([]Statistics, k)
	return all, parallel.For(ctx, k, func(i int) error {
		all[i] = describe(z, w.RowRange(i, i+1), sums.Row(i))
		return nil
	})
}

// powerSums returns Σy, Σy², Σy³ and Σy⁴ for each row of y = w·z.
func powerSums(ctx context.Context, z, w kernel.Mat[float32]) (kernel.Mat[float64], error) {
	type part struct {
		y    kernel.Mat[float32]
		sums kernel.Mat[float64]
	}
	size := min(z.Cols, max(512, view.BlockRows(w.Rows)))
	pieces, total := view.Spans{{Start: 0, End: z.Cols}}.Cut(8*size), kernel.New[float64](w.Rows, 4)
	return total, parallel.Reduce(ctx, len(pieces), func() part {
		return part{kernel.NewPadded[float32](w.Rows, size), kernel.New[float64](w.Rows, 4)}
	}, func(p part, i int) error {
		clear(p.sums.Data)
		for _, block := range pieces[i : i+1].Cut(size) {
			y := p.y.ColRange(0, block.Len())
			kernel.Mul(y, w, z.ColRange(block.Start, block.End))
			for row := range y.Rows {
				for power, sum := range kernel.Moments(y.Row(row)) {
					p.sums.Row(row)[power] += sum
				}
			}
		}
		return nil
	}, func(p part) { kernel.Axpy(total.Data, 1, p.sums.Data) })
}

// describe works from the sums, and looks at the signal w·z again only if they leave a doubt.
func describe(z, w kernel.Mat[float32], sums []float64) Statistics {
	n := float64(z.Cols)
	s := Statistics{Variance: sums[1] / n, Spike: -1}
	if s.Variance == 0 {
		return s
	}
	s.Skewness, s.Kurtosis = sums[2]/n/math.Pow(s.Variance, 1.5), sums[3]/n/(s.Variance*s.Variance)-3
	signal := func(span view.Span) []float32 {
		y := kernel.New[float32](1, span.Len())
		kernel.Mul(y, w, z.ColRange(span.Start, span.End))
		return y.Data
	}
	// One sample with half the variance brings a kurtosis of T/4 by itself.
	if s.Kurtosis+3 > n/4 && z.Cols >= 50 {
		for _, block := range (view.Spans{{Start: 0, End: z.Cols}}).Cut(1 << 14) {
			for t, y := range signal(block) {
				if float64(y)*float64(y) > sums[1]/2 {
					s.Spike = block.Start + t
				}
			}
		}
	}
	// Chi-squared statistics of about this size are what ICA finds in k Gaussian dimensions.
	chance := 14 + 4*float64(z.Rows)
	if slight := math.Abs(s.Kurtosis) < 0.9 && math.Abs(s.Skewness) < 0.5; slight || s.jarqueBera(n, 0) < chance {
		var sample []float32
		for _, span := range view.Spread(z.Cols, 1024, 8) {
			sample = append(sample, signal(span)...)
		}
		rho := math.Abs(float64(kernel.Dot(sample[1:], sample[:len(sample)-1]) / max(1e-30, kernel.Dot(sample, sample))))
		s.NearGaussian = s.jarqueBera(n, rho) < chance && ripple(sample, s.Variance)*worth(rho, 6) < chance
	}
	return s
}

// worth is what one sample counts for in a Gaussian signal's moment of the given
// order, when neighbours have correlation rho.
func worth(rho, order float64) float64 {
	dependence := math.Pow(rho, order)
	return (1 - dependence) / (1 + dependence)
}

func (s Statistics) jarqueBera(n, rho float64) float64 {
	return n * (s.Skewness*s.Skewness/6*worth(rho, 3) + s.Kurtosis*s.Kurtosis/24*worth(rho, 4))
}

// ripple compares the characteristic function with a Gaussian's, as a chi-squared
// statistic. It catches several modes, which skewness and kurtosis can both miss.
func ripple(sample []float32, variance float64) float64 {
	const frequency = 2.5
	var first, second complex128
	scale := frequency / math.Sqrt(variance)
	for _, y := range sample {
		sin, cos := math.Sincos(scale * float64(y))
		first, second = first+complex(cos, sin), second+complex(cos*cos-sin*sin, 2*sin*cos)
	}
	n := float64(len(sample))
	first -= complex(n*math.Exp(-frequency*frequency/2), 0)
	return 2 / n * max(real(first)*real(first)+imag(first)*imag(first), real(second)*real(second)+imag(second)*imag(second))
}
