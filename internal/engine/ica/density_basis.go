package ica

import (
	"math"
	"slices"

	"github.com/icad-project/icad/internal/engine/kernel"
)

// placeKnots follows the quantiles, closer together towards both ends, where a bounded
// density has its edges.
func placeKnots(bins []bin, samples, closest float64) []float64 {
	count := max(5, min(kernel.SplinePieces-1, int(1.5*math.Cbrt(samples))))
	outermost := min(0.1, max(0.002, 3/samples))
	shares := make([]float64, count)
	for i := range shares {
		u := float64(i) / float64(count-1)
		shares[i] = outermost + (1-2*outermost)*(1-math.Cos(math.Pi*u))/2
	}
	knots := quantiles(bins, shares)
	// Repeated values give repeated quantiles, which are spread apart about their middle.
	rising, falling := slices.Clone(knots), slices.Clone(knots)
	for i := 1; i < count; i++ {
		rising[i] = max(rising[i], rising[i-1]+2*closest)
		falling[count-1-i] = min(falling[count-1-i], falling[count-i]-2*closest)
	}
	for i := range knots {
		knots[i] = (rising[i] + falling[i]) / 2
	}
	return knots
}

// scoreBasis spans the quadratic splines that are straight beyond the outer knots.
// Coefficient 0 is ψ at the first knot, and coefficient 1+j is ψ′ at knot j.
type scoreBasis struct{ knots []float64 }

func (s scoreBasis) size() int { return len(s.knots) + 1 }

// at returns each basis function and its derivative at each bin, times the root of the bin's share.
func (s scoreBasis) at(bins []bin) (values, slopes kernel.Mat[float64]) {
	n := s.size()
	values, slopes = kernel.New[float64](n, len(bins)), kernel.New[float64](n, len(bins))
	atKnot, j := make([]float64, n), 0
	atKnot[0] = 1
	for b, bin := range bins {
		for ; j+1 < len(s.knots) && bin.at > s.knots[j+1]; j++ {
			half := (s.knots[j+1] - s.knots[j]) / 2
			atKnot[1+j] += half
			atKnot[2+j] += half
		}
		root, t := math.Sqrt(bin.share), bin.at-s.knots[j]
		for a, v := range atKnot[:2+j] {
			values.Data[a*len(bins)+b] = root * v
		}
		along := 0.0
		if t > 0 && j+1 < len(s.knots) {
			along = t / (s.knots[j+1] - s.knots[j])
			values.Row(2 + j)[b], slopes.Row(2 + j)[b] = root*t*along/2, root*along
		}
		values.Row(1 + j)[b] += root * t * (1 - along/2)
		slopes.Row(1 + j)[b] = root * (1 - along)
	}
	return values, slopes
}

// roughness penalises changes of ψ′, except those of a multiple of tanh. So with little data
// the fit falls back on a·y + b·tanh y, the family that the usual methods choose from.
func (s scoreBasis) roughness() kernel.Mat[float64] {
	r := kernel.New[float64](s.size(), s.size())
	for j := range len(s.knots) - 1 {
		weight := s.knots[j+1] - s.knots[j]
		r.Row(1 + j)[1+j] += weight
		r.Row(2 + j)[2+j] += weight
		r.Row(1 + j)[2+j] -= weight
		r.Row(2 + j)[1+j] -= weight
	}
	bend, along := make([]float64, s.size()), make([]float64, s.size())
	for j, knot := range s.knots {
		bend[1+j] = 1 - math.Pow(math.Tanh(knot), 2)
	}
	for a := range along {
		along[a] = kernel.Dot(r.Row(a), bend)
	}
	size := kernel.Dot(along, bend) + 1e-300
	for a := range along {
		kernel.Axpy(r.Row(a), -along[a]/size, along)
	}
	return r
}

// spline integrates the score with the given coefficients.
func (s scoreBasis) spline(c []float64) *kernel.Spline {
	piece := kernel.Cubic{Origin: s.knots[0], First: c[0], Second: c[1]}
	pieces := []kernel.Cubic{piece}
	for j := range len(s.knots) - 1 {
		h := s.knots[j+1] - s.knots[j]
		piece.Third = (c[2+j] - c[1+j]) / h
		pieces = append(pieces, piece)
		piece = kernel.Cubic{
			Origin: s.knots[j+1], Second: c[2+j],
			First: piece.First + h*(piece.Second+c[2+j])/2,
			Value: piece.Value + h*(piece.First+h*(piece.Second+h*piece.Third/3)/2),
		}
	}
	pieces = append(pieces, piece)
	for _, tail := range []*kernel.Cubic{&pieces[0], &pieces[len(pieces)-1]} {
		tail.Second = max(0, tail.Second) // A falling score would soon reward outliers.
	}
	// The constant is free. With zero in the middle, the bulk's terms are small and sum exactly.
	middle := pieces[len(pieces)/2].Value
	for i := range pieces {
		pieces[i].Value -= middle
	}
	return kernel.NewSpline(s.knots, pieces)
}
