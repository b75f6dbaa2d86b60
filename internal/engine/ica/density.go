package ica

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
)

// fittedScore is a component's −ln p, as a cubic spline.
type fittedScore struct{ spline *kernel.Spline }

// fitScore learns ψ = −p′/p by score matching (Cox 1985; Hyvärinen 2005): the ψ that is
// nearest to the truth in mean square minimises E[ψ²] − 2E[ψ′], which needs no density.
// For a spline that is a small linear system. It is solved under several roughness
// penalties, and the answers are weighed by their estimated error on fresh samples.
func fitScore(y []float32) fittedScore {
	bins, samples := histogram(y), float64(len(y))
	basis := newScoreBasis(placeKnots(bins, samples))
	n := basis.size()
	values, slopes := basis.at(bins)
	gram, target := kernel.New[float64](n, n), make([]float64, n)
	kernel.MulTAdd(gram, values, values)
	roots := make([]float64, len(bins))
	for b := range bins {
		roots[b] = math.Sqrt(bins[b].share)
	}
	for a := range n {
		target[a] = kernel.Dot(slopes.Row(a), roots)
	}
	roughness := basis.roughness()
	var candidates [][]float64
	var risks []float64
	score, influence, noise := kernel.New[float64](1, len(bins)), kernel.New[float64](n, len(bins)), kernel.New[float64](n, n)
	for weight := tuneW; weight < 1e7; weight *= 6 {
		system := kernel.ToDense(gram)
		kernel.Axpy(linalg.Cells(system), weight/samples, roughness.Data)
		inverse, ok := invertPositive(system)
		if !ok {
			continue
		}
		c := kernel.New[float64](1, n)
		kernel.Mul(c, kernel.Wrap(target, 1, n), kernel.FromDense(inverse))
		// Each sample's pull on the fit is f′ − ψf. Its covariance gives the optimism (Takeuchi 1976).
		kernel.Mul(score, c, values)
		fit := kernel.Dot(score.Data, score.Data) - 2*kernel.Dot(c.Data, target)
		for b, root := range roots {
			score.Data[b] /= root
		}
		for a := range n {
			kernel.Times(influence.Row(a), values.Row(a), score.Data)
			kernel.Sub(influence.Row(a), slopes.Row(a), influence.Row(a))
		}
		noise.Clear()
		kernel.MulTAdd(noise, influence, influence)
		optimism := 2 * kernel.Dot(linalg.Cells(inverse), noise.Data) / samples
		candidates, risks = append(candidates, c.Data), append(risks, fit+tuneO*optimism)
	}
	best := math.Inf(1)
	for _, risk := range risks {
		best = min(best, risk)
	}
	mixed, total := make([]float64, n), 0.0
	for i, c := range candidates {
		weight := math.Exp((best - risks[i]) * samples / (tuneV * math.Abs(best)))
		kernel.Axpy(mixed, weight, c)
		total += weight
	}
	kernel.Scale(mixed, 1/total, mixed)
	return fittedScore{basis.spline(mixed)}
}

func invertPositive(a *mat.Dense) (*mat.Dense, bool) {
	n, _ := a.Dims()
	for p := range n {
		pivot := a.RawRowView(p)
		d := pivot[p]
		if !(d > 0) {
			return nil, false
		}
		pivot[p] = 1
		kernel.Scale(pivot, 1/d, pivot)
		for i := range n {
			if row := a.RawRowView(i); i != p {
				factor := row[p]
				row[p] = 0
				kernel.Axpy(row, -factor, pivot)
			}
		}
	}
	return a, true
}

// placeKnots follows the quantiles, closer together towards both ends, where a bounded
// density has its edges. A share of even spacing covers the gaps between modes.
func placeKnots(bins []bin, samples float64) []float64 {
	count := max(5, min(kernel.SplinePieces-1, int(tuneK*math.Cbrt(samples))))
	outermost := min(0.1, max(tuneX, tuneY/samples))
	shares := make([]float64, count)
	for i := range shares {
		u := float64(i) / float64(count-1)
		shares[i] = outermost + (1-2*outermost)*(tuneU*u+(1-tuneU)*(1-math.Cos(math.Pi*u))/2)
	}
	knots := quantiles(bins, shares)
	low, high := knots[0], knots[count-1]
	for i := range knots {
		knots[i] += tuneZ * (low + (high-low)*float64(i)/float64(count-1) - knots[i])
	}
	// Repeated values give repeated quantiles, which are spread apart about their middle.
	const closest = 0.02
	rising, falling := append([]float64{}, knots...), append([]float64{}, knots...)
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

func newScoreBasis(knots []float64) scoreBasis { return scoreBasis{knots} }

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

// roughness penalises changes of ψ′, so that the smoothest answer is a Gaussian's straight line.
func (s scoreBasis) roughness() kernel.Mat[float64] {
	r := kernel.New[float64](s.size(), s.size())
	for j := range len(s.knots) - 1 {
		weight := math.Pow(s.knots[j+1]-s.knots[j], tuneD)
		r.Row(1 + j)[1+j] += weight
		r.Row(2 + j)[2+j] += weight
		r.Row(1 + j)[2+j] -= weight
		r.Row(2 + j)[1+j] -= weight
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
	// The constant is free. With zero in the middle, the bulk's terms are small and sum exactly.
	middle := pieces[len(pieces)/2].Value
	for i := range pieces {
		pieces[i].Value -= middle
	}
	return kernel.NewSpline(s.knots, pieces)
}
