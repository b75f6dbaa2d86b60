package whiten

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/view"
	"github.com/icad-project/icad/internal/fault"
)

// Variances in this file are those of standardised channels.
const (
	// vanishing is the variance under which a direction is kept only on request.
	vanishing = 1e-9
	// resolution is the share of the largest eigenvalue under which a covariance tells nothing.
	resolution = 1e-14
	// secondResolution is the same for a direction that has been measured on its own.
	secondResolution = 1e-21
)

// standardRounding returns each channel's rounding variance as a share of its own variance.
func (m *Moments) standardRounding(variances []float64) []float64 {
	rounding := make([]float64, len(m.Mean))
	for j, deviation := range m.Deviation {
		rounding[j] = math.Pow(1e-15*math.Hypot(m.Mean[j], deviation)/deviation, 2)
		if variances != nil {
			rounding[j] += variances[j] / (deviation * deviation)
		}
		// A channel that spans only a few steps is a discrete signal, not a rounded one.
		rounding[j] = min(rounding[j], 0.01)
	}
	return rounding
}

// roundingMargin is how far above its variance an eigenvalue of pure rounding noise can lie.
func (m *Moments) roundingMargin() float64 {
	return max(2, 1.2*math.Pow(1+math.Sqrt(float64(len(m.Mean))/float64(m.Samples)), 2))
}

// nullLevel is the variance up to which a direction is put down to rounding. Where it
// vanishes anyway, the level allows for arithmetic done at the upload's precision.
func (m *Moments) nullLevel(rounding float64) float64 {
	return max(m.roundingMargin()*rounding, min(vanishing, 1e4*rounding))
}

// basis holds the directions to keep, as unit eigenvectors of the correlation matrix.
type basis struct {
	vectors        *mat.Dense
	variances      []float64
	largestDropped float64
}

// findBasis sets Rank and Dependent.
func (s *Spectrum) findBasis(ctx context.Context, rounding []float64, keepVanishing bool) (basis, error) {
	variances, vectors, err := s.candidates(ctx, s.nullLevel(floats.Min(rounding)))
	if err != nil {
		return basis{}, err
	}
	cols, squares := len(rounding), make([]float64, len(rounding))
	candidates, _ := vectors.Dims()
	nullLevel := func(i int) float64 {
		kernel.Times(squares, vectors.RawRowView(i), vectors.RawRowView(i))
		return max(s.nullLevel(kernel.Dot(squares, rounding)), secondResolution*variances[0])
	}
	small, unresolved := candidates, false
	for ; variances[small-1] < vanishing*variances[0]; small-- {
		unresolved = unresolved || max(variances[small-1], nullLevel(small-1)) < resolution*variances[0]
	}
	if unresolved {
		if err := s.remeasure(ctx, rowRange(vectors, small, candidates), variances[small:]); err != nil {
			return basis{}, err
		}
	}
	var b basis
	var kept []float64
	involvement := make([]float64, cols)
	if candidates < cols { // The others hold what the candidates leave of each channel.
		b.largestDropped = max(0, variances[candidates])
		floats.AddConst(1, involvement)
		for i := range candidates {
			floats.Sub(involvement, floats.MulTo(squares, vectors.RawRowView(i), vectors.RawRowView(i)))
		}
	}
	s.Rank = 0
	for i, variance := range variances[:candidates] {
		isNull := variance <= nullLevel(i)
		if !isNull {
			s.Rank++
		}
		if isNull || variance < vanishing {
			floats.Add(involvement, squares)
		}
		if isNull || (variance < vanishing && !keepVanishing) {
			b.largestDropped = max(b.largestDropped, variance)
		} else {
			kept, b.variances = append(kept, vectors.RawRowView(i)...), append(b.variances, variance)
		}
	}
	if len(kept) == 0 {
		return basis{}, errOnlyRounding
	}
	threshold := floats.Max(involvement) / 1000
	for j, share := range involvement {
		if share > threshold {
			s.Dependent = append(s.Dependent, j)
		}
	}
	b.vectors = mat.NewDense(len(b.variances), cols, kept)
	return b, nil
}

// candidates returns every eigenvalue of the correlation matrix, and its leading eigenvectors:
// all of them, unless most directions plainly lie below the given level.
func (s *Spectrum) candidates(ctx context.Context, level float64) ([]float64, *mat.Dense, error) {
	eigen, err := linalg.EigenSym(ctx, divided(s.Covariance, s.Deviation))
	if err != nil {
		return nil, nil, err
	}
	values := eigen.Values
	if large := floats.Count(func(v float64) bool { return v > max(level, vanishing*values[0]) }, values); large > 0 && 2*large < len(values) {
		vectors, err := eigen.Leading(ctx, large)
		if err != nil || max(values[large], resolution*values[0]) <= level {
			return values, vectors, err
		}
		if rest, err := s.varianceOutside(ctx, vectors); err != nil || rest <= max(level, secondResolution*values[0]) {
			return values, vectors, err
		}
	}
	vectors, err := eigen.Leading(ctx, len(values))
	return values, vectors, err
}

// varianceOutside measures, on some standardised samples, the variance that lies outside the span of orthonormal vectors.
func (s *Spectrum) varianceOutside(ctx context.Context, vectors *mat.Dense) (float64, error) {
	samples := view.Scaled(s.remeasured(0), reciprocals(s.Deviation))
	rest, err := view.Summarise(ctx, view.Map(samples, len(s.Mean), func(dst, src view.Block, _ int) {
		along := kernel.New[float64](src.Rows, vectors.RawMatrix().Rows)
		kernel.MulTAdd(along, src, kernel.FromDense(vectors))
		kernel.Mul(dst, along, kernel.FromDense(vectors))
		kernel.Sub(dst.Data, dst.Data, src.Data)
	}))
	return floats.Dot(rest.Deviation, rest.Deviation), err
}

// remeasured returns enough centred samples to measure so many directions again.
func (s *Spectrum) remeasured(directions int) engine.Matrix {
	return view.Rows(s.Centred(), view.Spread(s.Samples, max(2048, 4*directions), 16), 1)
}

var errOnlyRounding = fault.Invalidf("", "the data vary by no more than the rounding of the file's numbers; save them with more digits")

// remeasure replaces small directions and their variances, in place, with those found
// by projecting samples onto them, where no large direction drowns them.
func (s *Spectrum) remeasure(ctx context.Context, vectors *mat.Dense, variances []float64) error {
	small, err := Measure(ctx, view.Product(s.remeasured(len(variances)), scaleColumns(mat.DenseCopyOf(vectors), reciprocals(s.Deviation))), false, nil)
	if err != nil {
		return err
	}
	values, rotation, err := decompose(ctx, small.Covariance)
	if err != nil {
		return err
	}
	for i, v := range values {
		if variances[i] = v; v < resolution*values[0] {
			variances[i] = 0
		}
	}
	vectors.Copy(linalg.Product(rotation, vectors))
	return nil
}

// whiteBasis returns axes that span the basis. If it is ill-conditioned, the covariance
// has squared the condition number, so the whitened data are measured and whitened again.
func (s *Spectrum) whiteBasis(ctx context.Context, b basis) (Axes, error) {
	axes := axesOf(b.vectors, b.variances, s.Deviation)
	if floats.Min(b.variances) > wellConditioned*b.variances[0] {
		return axes, nil
	}
	again, err := Measure(ctx, view.Product(s.Centred(), axes.Filters), false, nil)
	if err != nil {
		return Axes{}, err
	}
	// A triangular factor corrects each direction by larger ones only, and so leaves those as exact as they are.
	var factor mat.Cholesky
	var lower, inverse mat.TriDense
	if !factor.Factorize(mat.NewSymDense(len(b.variances), again.Covariance.RawMatrix().Data)) {
		return Axes{}, errTooIllConditioned
	}
	factor.LTo(&lower)
	if inverse.InverseTri(&lower) != nil {
		return Axes{}, errTooIllConditioned
	}
	return Axes{
		Filters:  linalg.Product(mat.DenseCopyOf(&inverse), axes.Filters),
		Patterns: linalg.Product(mat.DenseCopyOf(lower.T()), axes.Patterns),
	}, nil
}

var errTooIllConditioned = fault.Invalidf("components", `the smallest directions of the data are too small to whiten; use "auto"`)
