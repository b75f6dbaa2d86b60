package whiten

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/fault"
)

// Method picks one of the whitening matrices, which differ by a rotation.
type Method string

// The methods.
const (
	// PCA gives the principal components.
	PCA Method = "pca"
	// ZCA gives the signals that are closest to the channels.
	ZCA Method = "zca"
	// Cholesky makes each signal from one channel and those before it.
	Cholesky Method = "cholesky"
	// BiasCorrected whitens the noise-free part of the principal components.
	BiasCorrected Method = "bias_corrected"
)

// Transform is a whitening matrix, Filters, and the transpose of its inverse, Patterns.
type Transform struct {
	Axes
	// NoiseVariance is the known or estimated noise, in the units of the spectrum, or zero if there is neither.
	NoiseVariance float64
	// UnitNoise is the k×k covariance that noise of unit variance has in the whitened signals.
	UnitNoise *mat.Dense
}

// Noise returns the noise's covariance in the whitened signals, or nil if it is unknown.
func (t *Transform) Noise() *mat.Dense {
	if t.NoiseVariance == 0 {
		return nil
	}
	var noise mat.Dense
	noise.Scale(t.NoiseVariance, t.UnitNoise)
	return &noise
}

// NoiseVariance returns the known noise, or else probabilistic PCA's estimate with k signals.
func (s *Spectrum) NoiseVariance(k int) float64 {
	switch {
	case s.KnownNoise > 0:
		return s.KnownNoise
	case k >= s.Directions():
		return 0
	case s.Covariance == nil:
		return (floats.Sum(s.Values[k:]) + s.remainder) / float64(len(s.Mean)-k)
	}
	return floats.Sum(s.Values[k:]) / float64(len(s.Values)-k)
}

// Transform whitens the first k principal components.
func (s *Spectrum) Transform(ctx context.Context, method Method, k int) (*Transform, error) {
	axes, err := s.Axes(ctx, k)
	if err != nil {
		return nil, err
	}
	t := &Transform{Axes: axes, NoiseVariance: s.NoiseVariance(k)}
	variances := slices.Clone(s.Values[:k])
	if method == BiasCorrected {
		signal := make([]float64, k)
		for i, total := range variances {
			if variances[i] -= t.NoiseVariance; variances[i] < 1e-9*total {
				return nil, fault.Invalidf("components", "only %d directions of the data are stronger than the noise, so %d cannot be corrected for it; ask for fewer, or check the noise that you gave", i, k)
			}
			signal[i] = math.Sqrt(variances[i] / total)
		}
		scaleRows(t.Filters, reciprocals(signal))
		scaleRows(t.Patterns, signal)
	}
	t.UnitNoise = mat.DenseCopyOf(mat.NewDiagDense(k, reciprocals(variances)))
	if method == ZCA || method == Cholesky {
		t.alignWithChannels(method, s.Divisors)
	}
	return t, nil
}

// alignWithChannels rotates each signal toward one channel: as close as can be for
// ZCA, or to a triangle for Cholesky.
func (t *Transform) alignWithChannels(method Method, divisors []float64) {
	k, cols := t.Patterns.Dims()
	scaled := mat.DenseCopyOf(scaleColumns(mat.DenseCopyOf(t.Patterns), reciprocals(divisors)).T())
	scaled.Scale(1/mat.Norm(scaled, math.Inf(1)), scaled)
	chosen := mat.NewDense(k, k, nil)
	for i, j := range mostIndependent(scaled, k) {
		chosen.SetRow(i, scaled.RawRowView(j))
	}
	rotation := chosen
	if method == Cholesky {
		linalg.OrthonormaliseRows(rotation)
	} else {
		rotation = linalg.Polar(chosen)
	}
	t.Axes = t.rotated(rotation)
	t.UnitNoise = linalg.Product(linalg.Product(rotation, t.UnitNoise), rotation.T())
	if method == Cholesky && k == cols { // What lies outside the triangles is rounding.
		for i := range k {
			clear(t.Filters.RawRowView(i)[i+1:])
			clear(t.Patterns.RawRowView(i)[:i])
		}
	}
}

// mostIndependent returns, in rising order, the k rows that Gram-Schmidt with pivoting picks.
func mostIndependent(a *mat.Dense, k int) []int {
	rows, _ := a.Dims()
	rest, chosen, sizes := mat.DenseCopyOf(a), make([]int, k), make([]float64, rows)
	for i := range chosen {
		if chosen[i] = i; k == rows {
			continue
		}
		for j := range sizes {
			sizes[j] = math.Sqrt(kernel.Dot(rest.RawRowView(j), rest.RawRowView(j)))
		}
		largest := floats.Max(sizes) // Of channels that tie, such as copies, take the first.
		chosen[i] = slices.IndexFunc(sizes, func(size float64) bool { return size >= (1-1e-6)*largest })
		pivot := floats.ScaleTo(make([]float64, k), 1/sizes[chosen[i]], rest.RawRowView(chosen[i]))
		for j := range rows {
			kernel.Axpy(rest.RawRowView(j), -kernel.Dot(rest.RawRowView(j), pivot), pivot)
		}
		clear(rest.RawRowView(chosen[i]))
	}
	slices.Sort(chosen)
	return chosen
}
