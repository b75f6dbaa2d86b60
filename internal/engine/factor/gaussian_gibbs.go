package factor

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/icad-project/icad/internal/engine/kernel"
)

type gaussianChain struct {
	gaussianState
	rng           *rand.Rand
	slabs         []slab
	logLikelihood float64
	// everywhere lists the components whose selection is settled: every sample has them.
	everywhere []int
}

// chain starts from a draw of the approximation, with the noise raised to scatter the first sweeps wider than the posterior.
func (q *gaussianApproximation) chain(rng *rand.Rand) sampler {
	start := q.mean()
	q.draw(rng, start)
	c := &gaussianChain{gaussianState: newGaussianState(q.Gaussian, start, q.precisions), rng: rng}
	c.pooling, c.noise = q.pooling, q.noise
	kernel.Scale(c.precisions, 1.0/4, c.precisions)
	// Selection does nothing for these. Left free, a few samples would drop them by chance, and pin each chain to a rotation of its own.
	loose, _ := q.roles()
	c.everywhere = slices.DeleteFunc(loose, func(c int) bool { return q.sums.tallies[c].on < 0.9*float64(q.x.Cols) })
	for _, law := range q.slabs {
		c.slabs = append(c.slabs, law.draw(rng))
	}
	return c
}

func (l slabLaw) draw(rng *rand.Rand) slab {
	on, off, precision := drawGamma(rng, l.on), drawGamma(rng, l.off), l.precision.draw(rng)
	mean := l.mean + rng.NormFloat64()/math.Sqrt(precision*l.weight)
	return slab{logOn: math.Log(on / (on + off)), logOff: math.Log(off / (on + off))}.with(precision, mean)
}

// with returns the slab of the same π, and the given 1/τ² and m.
func (s slab) with(precision, mean float64) slab {
	return slab{s.logOn, s.logOff, precision, precision * mean, math.Log(precision) - precision*mean*mean}
}

func (s *gaussianChain) sweep(ctx context.Context, _ bool) error {
	if err := s.drawScores(ctx); err != nil {
		return err
	}
	law, err := s.loadingLaw(ctx)
	if err != nil {
		return err
	}
	loadings := law.draw(s.rng)
	kernel.TMul(s.loadings, law.axes, loadings)
	s.drawNoise(s.residuals(law, loadings, false))
	for c, t := range s.sums.tallies {
		s.slabs[c] = s.slabLaw(t).draw(s.rng)
	}
	for c, t := range s.sums.tallies {
		if t.on > shearFrom*float64(s.x.Cols) && ctx.Err() == nil {
			s.shear(c)
		}
	}
	for c, slab := range s.slabs {
		by := math.Sqrt(s.stretchLaw(squares(s.loadings.Row(c)), slab.precision).draw(s.rng))
		s.stretch(c, by)
		s.slabs[c] = slab.with(slab.precision*by*by, slab.pull/slab.precision/by)
	}
	return ctx.Err()
}

// drawScores draws each selection with its weight integrated out, and then the weight. The missing
// cells are integrated out too: held at their last draw, they would hold a sample's scores in place.
func (s *gaussianChain) drawScores(ctx context.Context) error {
	weighted, products := s.weigh()
	return s.sweepScores(ctx, weighted, products, s.rng, func(b *scoreBlock, c int, pulls, scores []float64) {
		n, y, curvature := len(pulls), s.loadings.Row(c), products.Row(c)[c]
		means, leans, deviations, law := b.means[:n], b.halfOdds[:n], b.deviations[:n], s.slabs[c].given(curvature)
		law.evaluate(means, leans, pulls)
		if kernel.Affine(deviations, 0, means, math.Sqrt(law.variance)); len(b.gaps) > 0 {
			b.discountGaps(pulls, scores, y, weighted.Row(c))
			for i, hidden := range b.hidden[:n] {
				if hidden > 0 {
					own := s.slabs[c].given(max(0, curvature-hidden))
					means[i], leans[i] = own.at(pulls[i])
					deviations[i] = math.Sqrt(own.variance)
				}
			}
		}
		if kernel.Tanh(leans); slices.Contains(s.everywhere, c) {
			kernel.Affine(leans, 0, leans, 1)
		}
		b.tallies[c] = drawSelected(b.rng, scores, leans, means, deviations)
		for n, gap := range b.gaps {
			i := int(gap.row) - b.start
			b.shifts[n] += y[gap.col] * (scores[i] - b.before[i])
		}
	})
}

// discountGaps takes the missing cells out of one component's pulls, and notes their part of its curvature.
func (b *scoreBlock) discountGaps(pulls, scores, loadings, weighted []float64) {
	clear(b.hidden)
	copy(b.before, scores)
	for n, gap := range b.gaps {
		i, j := int(gap.row)-b.start, gap.col
		pulls[i] += weighted[j] * (b.shifts[n] - scores[i]*loadings[j])
		b.hidden[i] += weighted[j] * loadings[j]
	}
}

// drawSelected draws scores. Leans are 2·P(selected) − 1.
func drawSelected(rng *rand.Rand, scores, leans, means, deviations []float64) tally {
	on := 0
	for i, lean := range leans {
		if scores[i] = 0; lean == 1 || 2*rng.Float64()-1 < lean {
			scores[i] = means[i] + deviations[i]*rng.NormFloat64()
			on++
		}
	}
	return tally{on: float64(on), sum: kernel.Sum(scores), squares: squares(scores)}
}

func (s *gaussianChain) drawNoise(residuals []float64) {
	samples, channels := float64(s.x.Cols), float64(s.x.Rows)
	for j, residual := range residuals {
		s.precisions[j] = Gamma{s.pooling, s.pooling * s.noise}.given(samples/2, residual/2).draw(s.rng)
	}
	logs := sumOfLogs(s.precisions)
	s.logLikelihood = (samples*logs-kernel.Dot(s.precisions, residuals))/2 + s.logConstant
	s.noise = s.noiseLaw().draw(s.rng)
	spread := logs + channels*math.Log(s.noise) - s.noise*kernel.Sum(s.precisions)
	s.pooling = population{channels, spread}.drawShape(s.rng, s.prior.Pooling, s.pooling)
}

func (s *gaussianChain) read(_ context.Context, dst *state) error {
	s.copyTo(dst)
	dst.logLikelihood = s.logLikelihood
	return nil
}
