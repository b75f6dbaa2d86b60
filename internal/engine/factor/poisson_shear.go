package factor

import (
	"math"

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
	rates, partners := s.priorRates(sources), s.rng.Perm(s.k-1)
	for _, ahead := range partners[:min(len(partners), mostPartners)] {
		for c := range s.k {
			d := (c + 1 + ahead) % s.k
			s.shear([2]ray{
				{f[sources].Row(c), f[sources].Row(d), 1, s.shapes[sources], rates[c]},
				{f[mixing].Row(d), f[mixing].Row(c), -1, s.shapes[mixing], s.shapes[mixing]},
			})
		}
	}
	for axis := range f {
		kernel.Transpose(s.factors[axis], f[axis])
	}
}

// ray is the entries from + sign·t·along, which have a gamma prior.
type ray struct {
	from, along       []float64
	sign, shape, rate float64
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
	logs, by := noLogs, r.sign*t
	for i, v := range r.from {
		logs.add(v + by*r.along[i])
	}
	return (r.shape-1)*logs.value() - r.rate*by*kernel.Sum(r.along)
}

// shear slice-samples t in s_c += t·s_d, y_d −= t·y_c. That leaves every rate as it is, so only the priors
// and positivity hold t. With very large counts such moves are nearly all the room that the posterior has.
func (s *poissonChain) shear(rays [2]ray) {
	logDensity := func(t float64) float64 { return rays[sources].logPrior(t) + rays[mixing].logPrior(t) }
	low, high := -rays[sources].reach(), rays[mixing].reach()
	t := slice(s.rng, logDensity, low, 0, high)
	for _, r := range rays {
		for i, v := range r.from {
			r.from[i] = max(tiniest, v+r.sign*t*r.along[i])
		}
	}
}
