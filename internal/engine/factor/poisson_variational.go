package factor

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/nmf"
	"github.com/icad-project/icad/internal/engine/parallel"
)

// poissonApproximation gives each entry and each β a gamma law of its own, and each count a
// multinomial split among the components. Only the two shapes are point estimates.
type poissonApproximation struct {
	poissonState
	// pass has the entries' geometric means.
	pass *pass
	// taken is the count that each entry is expected to take, and before is that of the last step, without momentum.
	taken, before [2]kernel.Mat[float32]
	// takenShapes are the prior shapes that were added to taken, to make the entries' own.
	takenShapes [2]float64
	// run counts the steps since the bound last fell.
	run  int
	elbo float64
}

// approximate starts from a pair of factors with a row for each sample or channel, and takes them over.
func (p *Poisson) approximate(f [2]matrix) *poissonApproximation {
	k := f[mixing].Cols
	s := poissonState{Poisson: p, k: k, factors: f, smallness: make([]float64, k)}
	sums := [2][]float64{columnSums(f[sources]), columnSums(f[mixing])}
	for axis, n := range p.length {
		s.shapes[axis] = p.prior.Shapes[axis].nearest(1)
		for i := range n {
			for c, v := range f[axis].Row(i) {
				const lift = 0.01 // An entry at zero would never take a count.
				f[axis].Row(i)[c] = v + lift*sums[axis][c]/float64(n) + leastEntry
			}
		}
	}
	by := columnSums(f[mixing])
	for c, sum := range by {
		by[c] = float64(p.length[mixing]) / sum
	}
	s.stretch(by)
	for c, sum := range columnSums(f[sources]) {
		s.smallness[c] = s.smallnessLaw(sum).mean()
	}
	return newPoissonApproximation(s)
}

func newPoissonApproximation(s poissonState) *poissonApproximation {
	q := &poissonApproximation{poissonState: s, pass: s.newPass(s.k), elbo: math.Inf(-1)}
	for axis, n := range s.length {
		q.taken[axis], q.before[axis] = kernel.New[float32](n, s.k), kernel.New[float32](n, s.k)
	}
	q.pass.load(s.factors)
	return q
}

func (q *poissonApproximation) step(ctx context.Context) (elbo float64, err error) {
	if math.IsInf(q.elbo, -1) {
		if _, err := q.pass.run(ctx, false); err != nil {
			return 0, err
		}
	}
	q.split()
	by := columnSums(q.factors[mixing])
	for c, sum := range by {
		by[c] = q.stretchLaw(c, sum).mean()
	}
	q.stretch(by)
	var exposure matrix
	for _, axis := range []nmf.Axis{sources, mixing} {
		exposure = exposures(q.counts, axis, q.factors[axis.Other()])
		divergence, err := q.average(ctx, axis, exposure)
		if err != nil {
			return 0, err
		}
		elbo -= divergence
	}
	fit, err := q.pass.run(ctx, true)
	elbo += fit - expectedTotal(q.factors[mixing], exposure)
	if q.run++; elbo < q.elbo {
		q.run = 0
	}
	q.elbo = elbo
	return elbo, err
}

// split renews the counts that the entries take. They go on past their update by Nesterov's
// momentum, since large counts leave long, flat valleys that plain updates only creep along.
func (q *poissonApproximation) split() {
	for axis, taken := range q.taken {
		for i := range taken.Rows {
			kernel.Times(taken.Row(i), q.pass.factors[axis].Row(i), q.pass.slopes[axis].Row(i))
		}
		kernel.Affine(taken.Data, 1, taken.Data, leastEntry)
		if q.run == 0 {
			copy(q.before[axis].Data, taken.Data)
		} else {
			kernel.ExtrapolateRatio(taken.Data, q.before[axis].Data, float32(q.run)/float32(q.run+3), 2)
		}
	}
}

// entrySums add up the laws of some entries. Logs is Σ E ln θ, and entropy is that of ln θ.
type entrySums struct{ logs, entropy float64 }

// average updates one factor and what its prior has to learn, and returns their divergence.
func (q *poissonApproximation) average(ctx context.Context, axis nmf.Axis, exposure matrix) (divergence float64, err error) {
	n, height, rates := q.length[axis], 1+4096/q.k, q.priorRates(axis)
	var total entrySums
	q.takenShapes[axis] = q.shapes[axis]
	err = parallel.Reduce(ctx, parallel.Pieces(n, height), func() *entrySums { return new(entrySums) }, func(part *entrySums, b int) error {
		start, end := parallel.Piece(b, n, height)
		*part = q.averageRows(axis, start, end, rates, exposure)
		return nil
	}, func(part *entrySums) { total = entrySums{total.logs + part.logs, total.entropy + part.entropy} })
	entries := population{float64(n * q.k), total.logs}
	for c, sum := range columnSums(q.factors[axis]) {
		if axis == mixing {
			entries.spread -= sum
			continue
		}
		law := q.smallnessLaw(sum)
		q.smallness[c] = law.mean()
		entries.spread += float64(n)*law.meanLog() - law.mean()*sum
		divergence += law.divergence(q.prior.Smallness)
	}
	q.shapes[axis] = entries.bestShape(q.prior.Shapes[axis])
	return divergence - total.entropy - entries.logDensity(q.shapes[axis]), err
}

func (q *poissonApproximation) averageRows(axis nmf.Axis, start, end int, priorRates []float64, exposure matrix) (sums entrySums) {
	prior, scales := q.shapes[axis], make([]float64, q.k)
	idle, logScales := standardGamma(prior), 0.0
	for i := start; i < end; i++ {
		means, geometric, exposed := q.factors[axis].Row(i), q.pass.factors[axis].Row(i), exposure.Row(i)
		if i == start || exposure.Stride > 0 {
			for c, rate := range priorRates {
				scales[c] = 1 / (rate + exposed[c])
			}
			logScales = sumOfLogs(scales)
		}
		sums.logs += logScales
		for c, taken := range q.taken[axis].Row(i) {
			shape, law, scale := prior, idle, scales[c]
			if taken > idleCount { // In sparse data most entries are idle.
				shape += float64(taken)
				law = standardGamma(shape)
			}
			means[c], geometric[c] = shape*scale, float32(law.geometric*scale+leastEntry)
			sums.logs, sums.entropy = sums.logs+law.meanLog, sums.entropy+law.logEntropy
		}
	}
	return sums
}

// idleCount is too little to change an entry's law from its prior's shape.
const idleCount = 1e-5

// gammaSummary describes ln θ, for θ of rate 1.
type gammaSummary struct{ meanLog, geometric, logEntropy float64 }

// standardGamma shares one Stirling series between ln Γ and its derivative.
func standardGamma(shape float64) gammaSummary {
	x, product, slope := shape, 1.0, 0.0
	if x < 6 {
		for range 6 {
			product, slope, x = product*x, slope*x+product, x+1
		}
	}
	log, r := math.Log(x), 1/x
	digamma := log - r/2 - r*r*(1.0/12-r*r*(1.0/120-r*r/252))
	logGamma := (x-0.5)*log - x + math.Log(2*math.Pi)/2 + r*(1.0/12-r*r*(1.0/360-r*r/1260))
	if x != shape {
		digamma, logGamma = digamma-slope/product, logGamma-math.Log(product)
	}
	return gammaSummary{digamma, exp(digamma), shape + logGamma - shape*digamma}
}

func (q *poissonApproximation) mean() *state {
	s := newState(q.k, q.k, q.length[sources], q.length[mixing])
	q.copyTo(s)
	return s
}

func (q *poissonApproximation) without(c int) approximation {
	s := poissonState{Poisson: q.Poisson, k: q.k - 1, shapes: q.shapes, smallness: slices.Delete(slices.Clone(q.smallness), c, c+1)}
	for axis, f := range q.factors {
		s.factors[axis] = kernel.New[float64](f.Rows, s.k)
		kernel.Copy(s.factors[axis].ColRange(0, c), f.ColRange(0, c))
		kernel.Copy(s.factors[axis].ColRange(c, s.k), f.ColRange(c+1, q.k))
	}
	return newPoissonApproximation(s)
}

// roles has nothing to report: positivity holds the components in place, and any counts support one.
func (q *poissonApproximation) roles() (loose []int, empty bool) { return nil, false }

// draw overwrites s. Widen multiplies each entry's variance.
func (q *poissonApproximation) draw(rng *rand.Rand, s *poissonState, widen float64) {
	for axis, f := range s.factors {
		for n, taken := range q.taken[axis].Data {
			shape := q.takenShapes[axis] + float64(taken)/widen
			f.Data[n] = q.factors[axis].Data[n] * drawGamma(rng, shape) / shape
		}
	}
}

func (q *poissonApproximation) independent(rng *rand.Rand) sampler {
	s := q.clone()
	return afresh(func(dst *state) {
		q.draw(rng, &s, 1)
		s.copyTo(dst)
	})
}
