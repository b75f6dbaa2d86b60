package whiten

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/view"
)

const (
	// spareAxes are followed beside those that are wanted, to show the gap below them.
	spareAxes = 8
	// axisTolerance bounds |Cv − λv|/λ before a last step. Variances err by its square.
	axisTolerance = 3e-4
)

// affordablePasses is how many passes for k axes cost as much as the whole spectrum, going by their operations.
func affordablePasses(rows, cols, k int) float64 {
	short, long, axes := float64(min(rows, cols)), float64(max(rows, cols)), float64(k+spareAxes)
	covariance, eigenvalues := 2*short*short*long, 12*short*short*short
	products, orthonormalising := 4*axes*short*long, 80*axes*axes*float64(cols)
	return (covariance + eigenvalues) / (products + orthonormalising)
}

// IsLargeReduction reports whether Moments.Leading is worth trying for k axes.
func IsLargeReduction(rows, cols, k int) bool {
	return k > 0 && min(rows, cols) >= max(256, 8*k) && affordablePasses(rows, cols, k) > 6
}

// Leading finds only the first k axes, by subspace iteration, and never forms the covariance. That is
// quick where they stand clear of the rest and the rank is plainly full; elsewhere it returns nil.
// With retain it keeps a float32 copy of the data, which saves reading them for each pass.
func (m *Moments) Leading(ctx context.Context, opts Options, k int, retain bool) (*Spectrum, error) {
	cols := len(m.Mean)
	if !IsLargeReduction(m.Samples, cols, k) || opts.NoiseVariance > 0 || opts.NoiseCovariance != nil {
		return nil, nil
	}
	s := &Spectrum{Moments: m, Scaling: opts.Scale.Of(m.Deviation, opts.Kinds), Rank: min(cols, m.Samples-1)}
	it := newIteration(k, floats.DivTo(make([]float64, cols), m.Deviation, s.Divisors), affordablePasses(m.Samples, cols, k))

	// Half as many rows again as there are channels show the gap and the rank.
	sample := m.standardised(view.Spread(m.Samples, 3*cols/2, 32))
	if err := sample.hold(ctx); err != nil {
		return nil, err
	}
	if found, err := it.converge(ctx, sample, 100*axisTolerance); !found || err != nil {
		return nil, err
	}
	level := max(vanishing, m.nullLevel(floats.Max(m.standardRounding(opts.Rounding))))
	if full, err := hasFullRank(ctx, sample.held, level); !full || err != nil {
		return nil, err
	}
	all := sample
	if sample.rows < m.Samples {
		it.scatterFrom(k) // To catch a direction that only the other rows have.
		if all = m.standardised(view.Spans{{Start: 0, End: m.Samples}}); retain {
			if err := all.hold(ctx); err != nil {
				return nil, err
			}
		}
	}
	if found, err := it.converge(ctx, all, axisTolerance); !found || err != nil {
		return nil, err
	}
	s.Values = it.variances[:k]
	s.remainder = s.total - floats.Sum(s.Values)
	if min(s.Values[k-1], s.remainder) < 1e-5*s.total { // Passes in float32 have too few digits for this.
		return nil, nil
	}
	m.reducing = all
	s.axes = func(_ context.Context, start, end int) (Axes, error) {
		return axesOf(rowRange(it.axes, start, end), s.Values[start:], s.Divisors), nil
	}
	return s, nil
}

// iteration is subspace iteration with a Rayleigh-Ritz step (Golub and Van Loan, section 8.2.4)
// on the covariance of standardised channels, each multiplied by its gain.
type iteration struct {
	wanted     int
	gains      []float64
	affordable float64
	// axes has orthonormal rows, in the falling order of their variances.
	axes      *mat.Dense
	variances []float64
}

func newIteration(k int, gains []float64, affordable float64) *iteration {
	it := &iteration{wanted: k, gains: gains, affordable: affordable, axes: mat.NewDense(k+spareAxes, len(gains), nil)}
	it.scatterFrom(0)
	return it
}

// scatterFrom points the axes from the given one on in random directions.
func (it *iteration) scatterFrom(first int) {
	rng, cells := rand.New(rand.NewPCG(1, uint64(first))), linalg.Cells(it.axes)[first*len(it.gains):]
	for i := range cells {
		cells[i] = rng.Float64() - 0.5
	}
	linalg.OrthonormaliseRows(it.axes)
}

// converge gives up as soon as the gap shows that the tolerance is more passes away than are affordable.
func (it *iteration) converge(ctx context.Context, data *standardised, tolerance float64) (bool, error) {
	for pass := 1.0; pass <= it.affordable; pass++ {
		residual, err := it.step(ctx, data)
		if err != nil || (pass > 1 && residual < tolerance) {
			return err == nil, err
		}
		gap := it.variances[it.wanted-1] / it.variances[len(it.variances)-1]
		if math.IsNaN(residual) || (pass > 1 && !(pass+math.Log(residual/axisTolerance)/math.Log(gap) <= it.affordable)) {
			break
		}
	}
	return false, nil
}

// step multiplies the axes by the covariance, and returns the largest residual that they had.
func (it *iteration) step(ctx context.Context, data *standardised) (residual float64, err error) {
	images, err := data.timesCovariance(ctx, scaleColumns(mat.DenseCopyOf(it.axes), it.gains))
	if err != nil {
		return 0, err
	}
	scaleColumns(images, it.gains)
	variances, rotation, err := decompose(ctx, linalg.Product(images, it.axes.T()))
	if err != nil {
		return 0, err
	}
	before := linalg.Product(rotation, it.axes)
	it.axes, it.variances = linalg.Product(rotation, images), variances
	for i, variance := range variances[:it.wanted] {
		miss := before.RawRowView(i)
		kernel.Axpy(miss, -1/variance, it.axes.RawRowView(i))
		residual = max(residual, math.Sqrt(kernel.Dot(miss, miss)))
	}
	linalg.OrthonormaliseRows(it.axes)
	if math.IsNaN(mat.Sum(it.axes)) { // The data span fewer directions than are followed.
		return math.NaN(), nil
	}
	return residual, nil
}

// hasFullRank looks at a part of the standardised data, whose rank is no more than that of the whole.
func hasFullRank(ctx context.Context, x kernel.Mat[float32], level float64) (bool, error) {
	tall := x.Rows > x.Cols
	if !tall { // Centring has made one row depend on the others.
		x = x.RowRange(1, x.Rows).ColRange(0, min(x.Cols, 3*x.Rows/2))
	}
	n, length := min(x.Rows, x.Cols), max(x.Rows, x.Cols)
	const width = 256
	products, lying, standing := kernel.NewPadded[float64](n, n), kernel.NewPadded[float64](n, width), kernel.NewPadded[float64](width, n)
	for _, panel := range (view.Spans{{Start: 0, End: length}}).Cut(width) {
		rows := lying.ColRange(0, panel.Len())
		if tall {
			kernel.Copy(standing.RowRange(0, panel.Len()), x.RowRange(panel.Start, panel.End))
			kernel.Transpose(rows, standing.RowRange(0, panel.Len()))
		} else {
			kernel.Copy(rows, x.ColRange(panel.Start, panel.End))
		}
		if err := linalg.AddRowProducts(ctx, products, rows); err != nil {
			return false, err
		}
	}
	return linalg.EigenvaluesExceed(ctx, products, level*float64(length))
}
