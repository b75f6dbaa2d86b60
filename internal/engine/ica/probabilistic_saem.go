package ica

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/prior"
)

const (
	// The chain runs alone for saemBurnIn steps, and SAEM then makes at least saemAveraged iterations.
	saemBurnIn   = 20
	saemAveraged = 50
	// saemAcceptance is the share of proposals that the stride is tuned to have accepted.
	saemAcceptance = 0.35
)

// stochasticEM is the stochastic approximation of Delyon, Lavielle and Moulines (1999). Each iteration moves
// every sample's sources by one Metropolis-Hastings step, and updates the model as if they had been observed.
// The updates shorten as it goes, and the answer is the mean of the iterates (Polyak's averaging).
func stochasticEM(ctx context.Context, m *noisyModel, data Data, opts Options, res *Result) error {
	chain, mean := newPosteriorChain(m, opts.Seed), *m
	for range saemBurnIn {
		if _, err := chain.step(ctx, m); err != nil {
			return err
		}
	}
	// The discarded dimensions are noise alone, and each is as good a witness as a kept one.
	trust := float64(m.z.Rows) / float64(m.z.Rows+data.NoiseDimensions)
	if data.Noise != nil && data.NoiseDimensions == 0 {
		trust = 0
	}
	for !res.Converged && res.Iterations < opts.MaxIterations {
		step, err := chain.step(ctx, m)
		if err != nil {
			return err
		}
		step.noise = trust*step.noise + (1-trust)/m.scale
		count := float64(res.Iterations + 1)
		if err := m.apply(step, min(math.Pow(1+count/10, -0.8), 0.1/largestCell(step.mixing))); err != nil {
			return err
		}
		if step, err = mean.stepTo(m); err != nil {
			return err
		}
		if err := mean.apply(step, 1/count); err != nil {
			return err
		}
		noiseChange := math.Abs(step.noise-1) * min(1, largestCell(m.noise()))
		noteEMIteration(res, max(largestCell(step.mixing), noiseChange)/count, opts)
		res.Converged = count >= saemAveraged && res.Residual < opts.Tolerance
	}
	*m = mean
	return nil
}

// stepTo returns the step that would turn m into other.
func (m *noisyModel) stepTo(other *noisyModel) (emStep, error) {
	var change mat.Dense
	if err := change.Solve(other.unmixing.T(), m.unmixing.T()); err != nil {
		return emStep{}, fmt.Errorf("SAEM's mixing matrix: %w", err)
	}
	linalg.AddIdentity(&change, -1)
	return emStep{mixing: mat.DenseCopyOf(change.T()), noise: other.scale / m.scale}, nil
}

// posteriorChain holds one draw of every sample's sources, as s = G·y + L·ξ, where G·y and L² are the
// posterior mean and covariance that Gaussian sources would have. Its proposals keep a standard
// Gaussian ξ as it is (Cotter, Roberts, Stuart and White 2013), so only the sources' departure from
// Gaussian is ever rejected, however unequal the noise is between directions.
type posteriorChain struct {
	xi       kernel.Mat[float32]
	energies []*prior.Table
	stride   float64
	seed     uint64
	steps    int
}

func newPosteriorChain(m *noisyModel, seed uint64) *posteriorChain {
	c := &posteriorChain{xi: kernel.NewPadded[float32](m.z.Rows, m.z.Cols), stride: 0.7, seed: seed}
	for _, shape := range m.sources {
		c.energies = append(c.energies, shape.Energy())
	}
	return c
}

// step moves the chain, and returns the update that its new draws ask for.
func (c *posteriorChain) step(ctx context.Context, m *noisyModel) (emStep, error) {
	k := m.z.Rows
	ofNoise, err := linalg.Functions(ctx, m.noise())
	if err != nil {
		return emStep{}, err
	}
	gain := ofNoise(func(n float64) float64 { return 1 / (1 + n) })
	spread := ofNoise(func(n float64) float64 { return math.Sqrt(n / (1 + n)) })
	toMean, toSources := kernel.ToSingle(linalg.Product(gain, m.unmixing)), kernel.ToSingle(spread)
	c.steps++
	// The sums are ξzᵀ, ξξᵀ and the number of moves.
	sums, err := m.average(ctx, 3, 2*k+1, func(p emPart, start, end int) {
		rng := rand.New(rand.NewPCG(c.seed+0x9e3779b97f4a7c15*uint64(c.steps), uint64(start)))
		z, xi := m.z.ColRange(start, end), c.xi.ColRange(start, end)
		if c.steps == 1 {
			perturb(rng, xi, xi, 1)
		}
		kernel.Mul(p.block(0, z.Cols), toMean, z)
		p.sums.Row(2 * k)[0] += float32(c.move(rng, p, xi, toSources))
		kernel.MulTAdd(p.sums.RowRange(0, k), xi, z)
		kernel.MulTAdd(p.sums.RowRange(k, 2*k), xi, xi)
	})
	if err != nil {
		return emStep{}, err
	}
	c.stride = min(0.9, c.stride*math.Exp((sums.At(2*k, 0)-saemAcceptance)/math.Sqrt(float64(c.steps))))

	// The noise in a draw is e = N(I + N)⁻¹y − L·ξ, and N^(−1/2)·e = F·y − H·ξ has unit variance if N is right.
	covariance, cross := m.inSources(m.covariance), linalg.Product(sums.Slice(0, k, 0, k), m.unmixing.T())
	f := ofNoise(func(n float64) float64 { return math.Sqrt(n) / (1 + n) })
	h := ofNoise(func(n float64) float64 { return 1 / math.Sqrt(1+n) })
	trace := func(a, b mat.Matrix, c *mat.Dense) float64 {
		return kernel.Dot(linalg.Cells(linalg.Product(a, b)), linalg.Cells(c))
	}
	power := trace(f, covariance, f) - 2*trace(h, cross, f) + trace(h, sums.Slice(k, 2*k, 0, k), h)
	noiseTimesY := linalg.Product(linalg.Product(spread, spread), covariance)
	noiseTimesY.Sub(noiseTimesY, linalg.Product(spread, cross))
	mixing, err := m.mixingStep(noiseTimesY)
	return emStep{mixing: mixing, noise: power / float64(k)}, err
}

// move makes one Metropolis-Hastings step for each column of xi, and returns how many it accepted.
// The part's first block holds the means.
func (c *posteriorChain) move(rng *rand.Rand, p emPart, xi, spread kernel.Mat[float32]) (moved int) {
	mean, proposal, shift := p.block(0, xi.Cols), p.block(1, xi.Cols), p.block(2, xi.Cols)
	var cost [modeBlock]float32
	addCost := func(state kernel.Mat[float32], sign float32) {
		kernel.Mul(shift, spread, state)
		for i, energy := range c.energies {
			shifts := shift.Row(i)
			for t, centre := range mean.Row(i) {
				s := centre + shifts[t]
				cost[t] += sign * (energy.At(s) - s*s/2)
			}
		}
	}
	perturb(rng, proposal, xi, c.stride)
	addCost(proposal, 1)
	addCost(xi, -1)
	var accepted [modeBlock]int
	for t := range xi.Cols {
		if accepted[moved] = t; cost[t] < float32(rng.ExpFloat64()) {
			moved++
		}
	}
	for i := range xi.Rows {
		to, from := xi.Row(i), proposal.Row(i)
		for _, t := range accepted[:moved] {
			to[t] = from[t]
		}
	}
	return moved
}

// perturb stores √(1 − stride²)·xi plus Gaussian noise of deviation stride in dst.
func perturb(rng *rand.Rand, dst, xi kernel.Mat[float32], stride float64) {
	keep := float32(math.Sqrt(1 - stride*stride))
	for i := range xi.Rows {
		out := dst.Row(i)
		for t, v := range xi.Row(i) {
			out[t] = keep*v + float32(stride*rng.NormFloat64())
		}
	}
}
