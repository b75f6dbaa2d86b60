package factor

import (
	"math"

	"github.com/icad-project/icad/internal/engine/kernel"
)

// shearFrom is the share of samples that must select a component for a shear to pay.
const shearFrom = 0.7

// shear draws how much of every other source is blended into source d, and taken out of their loadings:
//
//	s_d += b_d·Σ t_c·s_c      m_d += Σ t_c·mean(s_c where b_d)      y_c −= t_c·y_d
//
// That changes the fit only in the samples that leave d out. Where those are few the posterior is a long
// ridge, which alternating draws would creep along. The move is a translation, and t is Gaussian.
func (s *gaussianChain) shear(d int) {
	w, scores, own := s.scores.Rows, s.scores.Row(d), s.loadings.Row(d)
	var left []int
	for i, v := range scores {
		if v == 0 {
			left = append(left, i)
		}
	}
	weighted, projections, overlaps := make([]float64, len(own)), make([]float64, w), make([]float64, w)
	kernel.Times(weighted, own, s.precisions)
	for c := range w {
		projections[c], overlaps[c] = kernel.Dot(s.loadings.Row(c), weighted), kernel.Dot(s.loadings.Row(c), own)
	}
	// outside has the scores of the samples that leave d out, and residuals their errors along d.
	outside, residuals := kernel.New[float64](w, len(left)), make([]float64, len(left))
	for j, weight := range weighted {
		x := s.filled.Row(j)
		for n, i := range left {
			residuals[n] += weight * x[i]
		}
	}
	selected, means := float64(len(scores)-len(left)), make([]float64, w)
	for c := range w {
		for n, i := range left {
			outside.Row(c)[n] = s.scores.Row(c)[i]
		}
		kernel.Axpy(residuals, -projections[c], outside.Row(c))
		means[c] = (kernel.Sum(s.scores.Row(c)) - kernel.Sum(outside.Row(c))) / selected
	}
	all, unselected, slab := s.sums.gram, gram(outside), s.slabs[d]
	t := kernel.New[float64](1, w)
	for c := range w {
		if c == d {
			continue
		}
		precision := func(e int) float64 {
			scatter := all.Row(c)[e] - unselected.Row(c)[e] - (selected-1/s.prior.MeanSpread)*means[c]*means[e]
			return slab.precision*scatter + projections[d]*unselected.Row(c)[e]
		}
		pull := overlaps[c] - kernel.Dot(outside.Row(c), residuals) -
			slab.precision*(all.Row(c)[d]-selected*means[c]*means[d]) - slab.pull*means[c]/s.prior.MeanSpread
		for e := range c {
			pull -= precision(e) * t.Data[e]
		}
		variance := 1 / (max(0, precision(c)) + overlaps[d])
		t.Data[c] = pull*variance + math.Sqrt(variance)*s.rng.NormFloat64()
		kernel.Axpy(s.loadings.Row(c), -t.Data[c], own)
	}
	for c, by := range t.Data {
		kernel.Axpy(scores, by, s.scores.Row(c))
	}
	for _, i := range left {
		scores[i] = 0
	}
	for c := range w {
		all.Row(c)[d] = kernel.Dot(s.scores.Row(c), scores)
		all.Row(d)[c] = all.Row(c)[d]
	}
	s.slabs[d] = slab.with(slab.precision, slab.pull/slab.precision+kernel.Dot(t.Data, means))
}
