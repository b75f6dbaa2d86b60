package factor

import (
	"math"
	"slices"

	"github.com/icad-project/icad/internal/engine/kernel"
)

// shears runs the move below on some pairs of components: all of them, if they are few.
func (s *poissonChain) shears() {
	if s.k == 1 {
		return
	}
	var f [2]matrix
	for axis, n := range s.length {
		f[axis] = kernel.New[float64](s.k, n)
		kernel.Transpose(f[axis], s.factors[axis])
	}
	const mostPartners = 3
	rates, partners, spare := s.priorRates(sources), s.rng.Perm(s.k-1), make([]float64, slices.Max(s.length[:]))
	for _, ahead := range partners[:min(len(partners), mostPartners)] {
		for c := range s.k {
			d := (c + 1 + ahead) % s.k
			s.shear([2]ray{
				{f[sources].Row(c), f[sources].Row(d), spare[:s.length[sources]], 1, s.shapes[sources], rates[c]},
				{f[mixing].Row(d), f[mixing].Row(c), spare[:s.length[mixing]], -1, s.shapes[mixing], s.shapes[mixing]},
			})
		}
	}
	for axis := range f {
		kernel.Transpose(s.factors[axis], f[axis])
	}
}

// ray is the entries from + sign·t·along, which have a gamma prior.
type ray struct {
	from, along, spare []float64
	sign, shape, rate  float64
}

// reach is how far the entries can go back before one is zero.
func (r ray) reach() float64 {
	least := math.Inf(1)
	for i, v := range r.from {
		if v < least*r.along[i] {
			least = v / r.along[i]
		}
	}
	return least
}

func (r ray) logPrior(t float64) float64 {
	copy(r.spare, r.from)
	kernel.Axpy(r.spare, r.sign*t, r.along)
	return (r.shape-1)*sumOfLogs(r.spare) - r.rate*r.sign*t*kernel.Sum(r.along)
}

// shear slice-samples t in s_c += t·s_d, y_d −= t·y_c. That leaves every rate as it is, so only the priors
// and positivity hold t. With very large counts such moves are nearly all the room that the posterior has.
func (s *poissonChain) shear(rays [2]ray) {
	logDensity := func(t float64) float64 { return rays[sources].logPrior(t) + rays[mixing].logPrior(t) }
	low, high := -rays[sources].reach(), rays[mixing].reach()
	const tries = 6 // An entry near zero can wedge the pair, and more would be wasted.
	t := slice(s.rng, logDensity, low, 0, high, tries)
	for _, r := range rays {
		for i, v := range r.from {
			r.from[i] = max(tiniest, v+r.sign*t*r.along[i])
		}
	}
}
