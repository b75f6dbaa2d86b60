package factor

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/nmf"
	"github.com/icad-project/icad/internal/engine/parallel"
)

type poissonChain struct {
	poissonState
	rng  *rand.Rand
	pass *pass
	// taken is the count that the last split gave to each entry.
	taken [2]matrix
	parts shelf[matrix]
	// glide is nil for sparse counts, which are small enough for the split alone.
	glide *hamiltonian
	// splitEvery is how many sweeps share one split, since the Hamiltonian move does most of the mixing for less.
	splitEvery, sweeps int
}

// chain starts from a draw that is scattered wider than the approximation.
func (q *poissonApproximation) chain(rng *rand.Rand) sampler {
	s := q.clone()
	q.draw(rng, &s, 16)
	return newPoissonChain(s, rng)
}

func newPoissonChain(s poissonState, rng *rand.Rand) *poissonChain {
	c := &poissonChain{poissonState: s, rng: rng, pass: s.newPass(s.k), splitEvery: 1}
	for axis, n := range s.length {
		c.taken[axis] = kernel.New[float64](n, s.k)
	}
	if s.dense.Rows > 0 {
		const cheapDraws = 2e4 // A split takes about one draw for each count or each component, whichever are fewer.
		draws := min(s.total, float64(len(s.values)*s.k))
		c.glide, c.splitEvery = newHamiltonian(c), int(min(16, 4+draws/cheapDraws))
	}
	return c
}

func (s *poissonChain) sweep(ctx context.Context, warming bool) (err error) {
	if s.sweeps%s.splitEvery == 0 {
		err = s.split(ctx)
		for axis := sources; axis <= mixing && err == nil; axis++ {
			err = s.drawFactor(ctx, axis)
		}
	}
	if s.sweeps++; err != nil {
		return err
	}
	if s.drawPriors(); s.glide != nil {
		s.shears()
		return s.glide.move(ctx, warming)
	}
	return nil
}

// split shares out each count among the components, in proportion to their rates.
func (s *poissonChain) split(ctx context.Context) error {
	seed := s.rng.Uint64()
	clear(s.taken[sources].Data)
	clear(s.taken[mixing].Data)
	defer s.parts.restock()
	return parallel.Reduce(ctx, len(s.bands)-1, func() matrix {
		return s.parts.take(func() matrix { return kernel.New[float64](s.length[mixing], s.k) })
	}, func(columns matrix, b int) error {
		clear(columns.Data)
		rng, running := stream(seed, b), make([]float64, s.k)
		for n := s.bands[b][1]; n < s.bands[b+1][1]; n++ {
			if n%chunkCells == 0 && ctx.Err() != nil {
				return ctx.Err()
			}
			i, j := int(s.at.Near[n]), int(s.at.Far[n])
			y, sum := s.factors[mixing].Row(j)[:len(running)], 0.0
			for c, v := range s.factors[sources].Row(i)[:len(running)] {
				sum += v * y[c]
				running[c] = sum
			}
			share(rng, float64(s.values[n]), running, s.taken[sources].Row(i), columns.Row(j))
		}
		return nil
	}, func(columns matrix) { kernel.Axpy(s.taken[mixing].Data, 1, columns.Data) })
}

// share adds one multinomial draw to both row and column. Running has the cumulative sums of the weights.
func share(rng *rand.Rand, count float64, running, row, column []float64) {
	last := len(running) - 1
	for ; last > 0 && count > float64(2*last+2); last-- {
		taken := drawBinomial(rng, count, 1-running[last-1]/running[last])
		row[last], column[last], count = row[last]+taken, column[last]+taken, count-taken
	}
	if last == 0 {
		row[0], column[0] = row[0]+count, column[0]+count
		return
	}
	for ; count > 0; count-- { // So few are quicker one at a time.
		u, c := math.Float64bits(rng.Float64()*running[last]), uint64(0)
		for _, edge := range running[:last] {
			c += (math.Float64bits(edge) - u) >> 63 // Positive floats are in the order of their bits. A branch here would be a coin toss.
		}
		row[c]++
		column[c]++
	}
}

func (s *poissonChain) drawFactor(ctx context.Context, axis nmf.Axis) error {
	n, height, seed := s.length[axis], 1+4096/s.k, s.rng.Uint64()
	rates, exposure := s.priorRates(axis), exposures(s.counts, axis, s.factors[axis.Other()])
	return parallel.For(ctx, parallel.Pieces(n, height), func(b int) error {
		rng := stream(seed, b)
		for i, end := parallel.Piece(b, n, height); i < end; i++ {
			entries, exposed := s.factors[axis].Row(i), exposure.Row(i)
			for c, taken := range s.taken[axis].Row(i) {
				entries[c] = Gamma{s.shapes[axis], rates[c]}.given(taken, exposed[c]).draw(rng)
			}
		}
		return nil
	})
}

// drawPriors draws β, the components' scales and the two shapes.
func (s *poissonChain) drawPriors() {
	by := columnSums(s.factors[mixing])
	for c, sum := range columnSums(s.factors[sources]) {
		s.smallness[c] = s.smallnessLaw(sum).draw(s.rng)
		by[c] = s.stretchLaw(c, by[c]).draw(s.rng)
	}
	s.stretch(by)
	for _, axis := range []nmf.Axis{sources, mixing} {
		f, rates := s.factors[axis], s.priorRates(axis)
		entries := population{float64(len(f.Data)), sumOfLogs(f.Data)}
		for c, sum := range columnSums(f) {
			smallness := rates[c] / s.shapes[axis]
			entries.spread += float64(f.Rows)*math.Log(smallness) - smallness*sum
		}
		s.shapes[axis] = entries.drawShape(s.rng, s.prior.Shapes[axis], s.shapes[axis])
	}
}

func (s *poissonChain) read(ctx context.Context, dst *state) (err error) {
	s.copyTo(dst)
	s.pass.load(s.factors)
	dst.logLikelihood, err = s.pass.run(ctx, true)
	dst.logLikelihood -= s.pass.expectedTotal()
	return err
}
