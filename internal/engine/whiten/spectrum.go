package whiten

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/view"
)

// Options say what is known about the channels.
type Options struct {
	Scale Scale
	// Kinds labels each channel with its unit and type, for ScaleAuto. It may be nil.
	Kinds []string
	// Rounding is the variance that storing the data added to each channel. It may be nil.
	Rounding []float64
	// KeepVanishing keeps directions that are above the rounding level but vanishingly small.
	KeepVanishing bool
	// A known noise is given by one of these, in the data's units. It takes the place of Scale in ranking directions.
	NoiseVariance   float64
	NoiseCovariance *mat.Dense
}

// Spectrum is the principal component analysis of the scaled data.
type Spectrum struct {
	*Moments
	Scaling
	// Values are the variances of the directions that can be kept, in falling order. After Leading they are only the first few.
	Values []float64
	// Rank counts the directions above the rounding level, vanishingly small ones included.
	Rank int
	// Dependent lists the channels that take part in a null or vanishing direction.
	Dependent []int
	// KnownNoise is the noise's variance in the units of Values, or zero if none was given.
	KnownNoise float64

	// remainder is the variance of the directions that Leading did not look for.
	remainder float64
	// axes returns the directions [start, end), with either sign.
	axes func(ctx context.Context, start, end int) (Axes, error)
}

// Directions counts the directions that can be kept, with those that Leading did not look for.
func (s *Spectrum) Directions() int {
	if s.remainder > 0 {
		return s.Rank
	}
	return len(s.Values)
}

// Axes are k directions in the data. Both matrices are k×m.
type Axes struct {
	// Filters take centred data to uncorrelated signals of unit variance.
	Filters *mat.Dense
	// Patterns hold what one unit of each signal adds to the channels.
	Patterns *mat.Dense
}

// rotated returns the axes of the signals q·z, for q with orthonormal rows.
func (a Axes) rotated(q mat.Matrix) Axes {
	return Axes{Filters: linalg.Product(q, a.Filters), Patterns: linalg.Product(q, a.Patterns)}
}

// wellConditioned is the least ratio of eigenvalues at which one decomposition of
// the covariance still whitens to nine digits.
const wellConditioned = 1e-7

// Spectrum finds the rank and the principal axes. No channel may be constant.
func (m *Moments) Spectrum(ctx context.Context, opts Options) (*Spectrum, error) {
	cols := len(m.Mean)
	s := &Spectrum{Moments: m, Scaling: opts.Scale.Of(m.Deviation, opts.Kinds)}
	rounding := m.standardRounding(opts.Rounding)
	if m.Covariance == nil {
		return s, s.analyseWide(ctx, opts, rounding)
	}
	if opts.NoiseVariance > 0 && len(s.Groups) > 1 {
		opts.NoiseCovariance = mat.DenseCopyOf(mat.NewDiagDense(cols, slices.Repeat([]float64{opts.NoiseVariance}, cols)))
	}
	if opts.NoiseCovariance != nil {
		return s, s.analyseAgainstNoise(ctx, opts, rounding)
	}
	s.KnownNoise = opts.NoiseVariance
	return s, s.analyse(ctx, opts, rounding)
}

// analyse needs one decomposition when the data are plainly of full rank. Otherwise it
// judges the rank on standardised channels, where a small channel counts like any other.
func (s *Spectrum) analyse(ctx context.Context, opts Options, rounding []float64) error {
	eigen, err := linalg.EigenSym(ctx, divided(s.Covariance, s.Divisors))
	if err != nil {
		return err
	}
	// A direction's scaled variance is at most stretch times its standardised variance.
	stretch := math.Pow(floats.Max(floats.DivTo(make([]float64, len(s.Divisors)), s.Deviation, s.Divisors)), 2)
	useLeading := func(n int, dropped float64) bool {
		if eigen.Values[n-1] <= max(wellConditioned*eigen.Values[0], stretch*dropped) {
			return false
		}
		s.Values = eigen.Values[:n]
		s.axes = func(ctx context.Context, start, end int) (Axes, error) {
			vectors, err := eigen.Vectors(ctx, start, end)
			if err != nil {
				return Axes{}, err
			}
			return axesOf(vectors, s.Values[start:], s.Divisors), nil
		}
		return true
	}
	if s.Rank = len(s.Mean); useLeading(s.Rank, s.roundingMargin()*floats.Max(rounding)) {
		return nil
	}
	basis, err := s.findBasis(ctx, rounding, opts.KeepVanishing)
	if err != nil || useLeading(len(basis.variances), 2*basis.largestDropped) {
		return err
	}
	axes, err := s.whiteBasis(ctx, basis)
	if err != nil {
		return err
	}
	rotation, values, err := principalRotation(ctx, scaleColumns(mat.DenseCopyOf(axes.Patterns), reciprocals(s.Divisors)))
	s.useRotation(axes, rotation, values)
	return err
}

// analyseAgainstNoise ranks directions by their ratio of variance to noise, which is
// the same as removing the noise's covariance first, but allows a singular one.
func (s *Spectrum) analyseAgainstNoise(ctx context.Context, opts Options, rounding []float64) error {
	basis, err := s.findBasis(ctx, rounding, opts.KeepVanishing)
	if err != nil {
		return err
	}
	axes, err := s.whiteBasis(ctx, basis)
	if err != nil {
		return err
	}
	shares, vectors, err := decompose(ctx, linalg.Product(linalg.Product(axes.Filters, opts.NoiseCovariance), axes.Filters.T()))
	if err != nil {
		return err
	}
	n := len(shares)
	rotation, values := mat.NewDense(n, n, nil), make([]float64, n)
	for i := range n {
		rotation.SetRow(i, vectors.RawRowView(n-1-i))
		values[i] = 1 / max(shares[n-1-i], 1e-15*shares[0], 1e-100)
	}
	s.KnownNoise = 1
	s.useRotation(axes, rotation, values)
	return nil
}

func (s *Spectrum) useRotation(basis Axes, rotation *mat.Dense, values []float64) {
	s.Values = values
	s.axes = func(_ context.Context, start, end int) (Axes, error) {
		return basis.rotated(rowRange(rotation, start, end)), nil
	}
}

// principalRotation returns the left singular vectors of patterns, as rows, and the squares of its singular values.
func principalRotation(ctx context.Context, patterns *mat.Dense) (*mat.Dense, []float64, error) {
	values, rotation, err := decompose(ctx, linalg.Product(patterns, patterns.T()))
	if err != nil || values[len(values)-1] > 1e-12*values[0] {
		return rotation, values, err
	}
	// The square has lost the smallest values, so pay for the slower decomposition.
	var svd mat.SVD
	if !svd.Factorize(patterns, mat.SVDThinU) {
		return nil, nil, errNoConvergence
	}
	svd.UTo(rotation)
	values = svd.Values(nil)
	for i, v := range values {
		values[i] = max(v*v, 1e-200*values[0])
	}
	return mat.DenseCopyOf(rotation.T()), values, nil
}

// axesOf turns unit eigenvectors of the data divided by divisors, one a row, into axes of the data itself.
func axesOf(vectors *mat.Dense, values, divisors []float64) Axes {
	k, _ := vectors.Dims()
	deviations := make([]float64, k)
	for i := range deviations {
		deviations[i] = math.Sqrt(values[i])
	}
	return Axes{
		Filters:  scaleRows(scaleColumns(mat.DenseCopyOf(vectors), reciprocals(divisors)), reciprocals(deviations)),
		Patterns: scaleRows(scaleColumns(mat.DenseCopyOf(vectors), divisors), deviations),
	}
}

// Signals returns the directions [start, end) of some samples, one a row, with either sign.
func (s *Spectrum) Signals(ctx context.Context, start, end int, samples view.Spans) (view.Block, error) {
	axes, err := s.axes(ctx, start, end)
	if err != nil {
		return view.Block{}, err
	}
	return view.Signals(ctx, view.Product(view.Rows(s.Centred(), samples, 1), axes.Filters))
}

// Axes returns the first k principal axes, each signed so that its scaled pattern's largest entry is positive.
func (s *Spectrum) Axes(ctx context.Context, k int) (Axes, error) {
	axes, err := s.axes(ctx, 0, k)
	if err != nil {
		return Axes{}, err
	}
	for i := range k {
		filter, pattern := axes.Filters.RawRowView(i), axes.Patterns.RawRowView(i)
		sign := s.Sign(pattern)
		kernel.Scale(filter, sign, filter)
		kernel.Scale(pattern, sign, pattern)
	}
	return axes, nil
}
