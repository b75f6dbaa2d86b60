// Package factor fits Bayesian factor models, X ≈ sources·mixingᵀ, with Gaussian or Poisson noise.
//
// Variational inference runs first, and its lower bound on the evidence settles the number
// of components. The answer is then drawn either from that approximation, or by Gibbs
// chains that start from it. Each draw is aligned to one reference before it is counted.
package factor

import (
	"context"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/nmf"
)

// The two factors, which index every pair in this package.
const sources, mixing = nmf.Sources, nmf.Mixing

type matrix = kernel.Mat[float64]

// Options describe a fit.
type Options struct {
	// Bound is the most components to try. Ranks, if given, are the only numbers tried, in rising order.
	Bound int
	Ranks []int
	// A variational fit stops when an iteration raises the lower bound by less than Tolerance for each entry of the factors.
	MaxIterations int
	Tolerance     float64
	// Chains is 0 for variational inference alone. Each chain discards BurnIn sweeps, and then takes Draws.
	Chains, BurnIn, Draws int
	// Level is the probability inside each credible interval.
	Level    float64
	Seed     uint64
	Progress engine.Progress
}

// Result is a posterior, in the data's units. Components are in order of falling share, and mixing has unit columns.
type Result struct {
	// Mean, Lower and Upper each hold the T×k sources and the m×k mixing.
	Mean, Lower, Upper [2]*mat.Dense
	// Offset and NoiseVariance have a value for each channel, or are nil where the model has none.
	Offset, NoiseVariance []float64
	Shares                []float64
	RelativeError         float64
	// Loose lists the components that the model fixes only up to a rotation among themselves.
	Loose []int
	// Empty is true when the data support no component, so the one that is returned is noise.
	Empty bool
	// Incomplete is true when the residuals hold a further component, too weak for the lower bound to take.
	Incomplete bool
	// Evidence has the lower bound at each rank that was fitted.
	Evidence []Evidence
	// History is the lower bound, in nats, as it rose in the chosen fit.
	History    []float64
	Iterations int
	Converged  bool
	// Chains is nil for variational inference.
	Chains *Diagnosis
	Draws  *Draws
}

// Model is a likelihood and its priors, with the data.
type Model interface {
	// start returns the approximations with k components from which the lower bound is worth climbing.
	start(ctx context.Context, k int, seed uint64) ([]approximation, error)
	// assess returns each component's share of the data, and ‖X − model‖/‖X‖ over the observed cells.
	assess(ctx context.Context, at *state) (shares []float64, relativeError float64, err error)
	// units takes the model's own scale to the data's.
	units() Units
}

// approximation is a factorised posterior.
type approximation interface {
	// step updates every part once, and returns the lower bound.
	step(ctx context.Context) (float64, error)
	// without returns a copy that lacks one component.
	without(c int) approximation
	mean() *state
	// roles says which components are loose, and whether none stands out from its prior.
	roles() (loose []int, empty bool)
	// independent draws from the approximation, and chain from the posterior itself.
	independent(rng *rand.Rand) sampler
	chain(rng *rand.Rand) sampler
}

type sampler interface {
	// sweep moves to the next draw. It may tune itself while warming up.
	sweep(ctx context.Context, warming bool) error
	read(ctx context.Context, dst *state) error
}

// state is one value of a model's unknowns.
type state struct {
	// factors have a row for each of the k components. A further row is the offset, whose source is 1.
	factors       [2]matrix
	k             int
	noiseVariance []float64
	logLikelihood float64
}

func newState(k, width, rows, cols int) *state {
	return &state{k: k, factors: [2]matrix{kernel.New[float64](width, rows), kernel.New[float64](width, cols)}}
}

// blank returns zeros in the shape of s.
func (s *state) blank() *state {
	b := newState(s.k, s.factors[sources].Rows, s.factors[sources].Cols, s.factors[mixing].Cols)
	b.noiseVariance = make([]float64, len(s.noiseVariance))
	return b
}

// entries counts the cells of both factors.
func (s *state) entries() int { return len(s.factors[sources].Data) + len(s.factors[mixing].Data) }

func (s *state) add(weight float64, other *state) {
	for axis, f := range s.factors {
		kernel.Axpy(f.Data, weight, other.factors[axis].Data)
	}
	kernel.Axpy(s.noiseVariance, weight, other.noiseVariance)
}

// Fit chooses the number of components, and summarises the posterior.
func Fit(ctx context.Context, model Model, opts Options) (*Result, error) {
	searchEnds := 0.3
	if opts.Chains == 0 {
		searchEnds = 0.85
	}
	s := &search{Model: model, Options: opts, evidence: map[int]float64{}}
	s.Progress = opts.Progress.Between(0, searchEnds)
	if err := s.run(ctx); err != nil {
		return nil, err
	}
	result := &Result{Evidence: s.table(), History: s.best.history, Iterations: s.best.iterations, Converged: s.best.converged}
	chosen, err := s.best.approximation, error(nil)
	if counts, ok := model.(*Poisson); ok && opts.Chains > 0 && opts.Ranks == nil {
		chosen, err = counts.extend(ctx, chosen, opts.Bound, opts.Seed)
	} else if ok {
		result.Incomplete, err = counts.leavesStructure(ctx, chosen.mean())
	}
	if err != nil {
		return nil, err
	}
	loose, empty := chosen.roles()
	result.Empty = empty
	opts.Progress = opts.Progress.Between(searchEnds, 0.98)
	c := newCollector(chosen.mean(), loose, opts)
	if err := c.collect(ctx, chosen); err != nil {
		return nil, err
	}
	return result, c.summarise(ctx, model, result)
}

func clone(m matrix) matrix {
	c := kernel.New[float64](m.Rows, m.Cols)
	kernel.Copy(c, m)
	return c
}

// gram returns m·mᵀ.
func gram(m matrix) matrix {
	g := kernel.New[float64](m.Rows, m.Rows)
	kernel.GramAdd(g, m)
	kernel.Mirror(g)
	return g
}

func squares(x []float64) float64 { return kernel.Dot(x, x) }
