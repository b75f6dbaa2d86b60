package ica

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/prior"
)

// Estimator improves a block of linear source estimates in place. The block has a row for
// each sample. Those estimates are unit-variance sources plus Gaussian noise, and no
// sample's result depends on another. An Estimator is safe for concurrent use.
type Estimator func(block kernel.Mat[float64])

// LMMSE returns the linear estimator of least squared error, (I + N)⁻¹y, for noise of k×k covariance N.
func LMMSE(ctx context.Context, noise *mat.Dense) (Estimator, error) {
	gain, err := shiftedPower(ctx, noise, -1)
	return func(block kernel.Mat[float64]) {
		linear := kernel.New[float64](block.Rows, block.Cols)
		kernel.Copy(linear, block)
		kernel.Mul(block, linear, kernel.FromDense(gain))
	}, err
}

// shiftedPower returns (I + a)^p.
func shiftedPower(ctx context.Context, a *mat.Dense, p float64) (*mat.Dense, error) {
	shifted := mat.DenseCopyOf(a)
	linalg.AddIdentity(shifted, 1)
	return linalg.SymmetricPower(ctx, shifted, p)
}

// MAP returns the estimator of the most probable sources. Each source's distribution is
// chosen by the excess kurtosis of its linear estimate, noise included.
func MAP(ctx context.Context, noise *mat.Dense, kurtosis []float64) (Estimator, error) {
	k, shapes := len(kurtosis), make([]prior.Shape, len(kurtosis))
	for i, excess := range kurtosis {
		shapes[i] = prior.WithKurtosis(excess * math.Pow(1+noise.At(i, i), 2))
	}
	finder := newModeFinder(noise, shapes)
	err := finder.setNoise(ctx, noise)
	return func(block kernel.Mat[float64]) {
		scratch, single := kernel.NewPadded[float32](3*k, modeBlock), kernel.New[float32](modeBlock, k)
		for start := 0; start < block.Rows; start += modeBlock {
			rows := block.RowRange(start, min(block.Rows, start+modeBlock))
			part := func(i int) kernel.Mat[float32] { return scratch.RowRange(i*k, (i+1)*k).ColRange(0, rows.Rows) }
			y, offset, e, samples := part(0), part(1), part(2), single.RowRange(0, rows.Rows)
			kernel.Copy(samples, rows)
			kernel.Transpose(y, samples)
			offset.Clear()
			finder.improve(e, y, offset, modeSteps)
			for i := range k {
				kernel.Sub(y.Row(i), y.Row(i), e.Row(i))
			}
			kernel.Transpose(samples, y)
			kernel.Copy(rows, samples)
		}
	}, err
}

const (
	modeBlock = 256
	// modeSteps reach the mode to a small part of the noise's deviation.
	modeSteps = 40
)

// modeFinder minimises (y − s)ᵀN⁻¹(y − s)/2 − Σ log p(sᵢ) for each sample y, by Douglas and
// Rachford's splitting. It shrinks each source as if its noise were independent, and then mends that
// with one product. It never inverts N, whose weakest directions may be next to nothing.
type modeFinder struct {
	variances []float64
	shrinkage []*prior.Table
	// mend is D(D + N)⁻¹, for the variances D that the tables were made for.
	mend kernel.Mat[float32]
}

func newModeFinder(noise *mat.Dense, shapes []prior.Shape) *modeFinder {
	f := &modeFinder{mend: kernel.New[float32](len(shapes), len(shapes))}
	for i, shape := range shapes {
		f.variances = append(f.variances, max(1e-12, noise.At(i, i)))
		f.shrinkage = append(f.shrinkage, shape.Shrinkage(f.variances[i]))
	}
	return f
}

func (f *modeFinder) setNoise(ctx context.Context, noise *mat.Dense) error {
	var correlation mat.Dense
	correlation.Apply(func(i, j int, v float64) float64 { return v / math.Sqrt(f.variances[i]*f.variances[j]) }, noise)
	mend, err := shiftedPower(ctx, &correlation, -1)
	if err == nil {
		mend.Apply(func(i, j int, v float64) float64 { return v * math.Sqrt(f.variances[i]/f.variances[j]) }, mend)
		kernel.Copy(f.mend, kernel.FromDense(mend))
	}
	return err
}

// improve takes steps towards the mode s of each column of y, and stores y − s in e. The
// method's state is offset, which starts as zeros: the point that is shrunk, less y.
func (f *modeFinder) improve(e, y, offset kernel.Mat[float32], steps int) {
	for step := 0; ; step++ {
		for i, table := range f.shrinkage {
			offsets, out := offset.Row(i), e.Row(i)
			for t, v := range y.Row(i) {
				out[t] = table.Odd(v + offsets[t])
			}
			if step < steps { // The next offset is (offset − shrinkage) + mend·(2·shrinkage − offset).
				kernel.Sub(offsets, offsets, out)
			}
			kernel.Sub(out, out, offsets)
		}
		if step == steps {
			return
		}
		kernel.MulAdd(offset, f.mend, e)
	}
}
