package factor

import (
	"context"
	"math"
	"slices"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/nmf"
)

// PoissonPrior completes the model (Cemgil 2009):
//
//	x_ij ~ Poisson(λ_ij)            λ_ij = Σ_c s_ic·y_jc
//	s_ic ~ Gamma(a_s, a_s·β_c)      y_jc ~ Gamma(a_y, a_y)
type PoissonPrior struct {
	// Shapes are the priors of a_s and a_y.
	Shapes [2]ShapePrior
	// Smallness is the prior of β times the mean count. A component adds 1/β to the average cell.
	Smallness Gamma
}

// DefaultPoissonPrior leaves the components' sizes and their sparseness to the data.
var DefaultPoissonPrior = PoissonPrior{Shapes: [2]ShapePrior{AnyShape, AnyShape}, Smallness: Gamma{0.1, 1e-6}}

// Poisson is the Gamma-Poisson factor model.
type Poisson struct {
	*counts
	// prior has Smallness in the data's units.
	prior PoissonPrior
	// tiled is the same matrix, for the maximum-likelihood fits that make the starts.
	tiled *nmf.Data
}

// NewPoisson loads x, which has a count above zero. It fails with a *NotCount or an *nmf.NegativeCell.
func NewPoisson(ctx context.Context, x engine.Matrix, prior PoissonPrior) (*Poisson, error) {
	tiled, err := (&nmf.Problem{X: zeroFilled(x), Loss: nmf.KL}).Load(ctx)
	if err != nil {
		return nil, err
	}
	d, err := loadCounts(ctx, x, tiled.NonZeros)
	if err != nil {
		return nil, err
	}
	prior.Smallness.Rate *= d.total / (float64(d.length[sources])*float64(d.length[mixing]) - float64(len(d.gaps)))
	return &Poisson{d, prior, tiled}, nil
}

// zeroFilled keeps a sparse matrix sparse for NMF, which would lay out every cell to mask a few. A start can bear the bias.
func zeroFilled(x engine.Matrix) engine.Matrix {
	sparse, ok := x.(engine.SparseMatrix)
	if !ok {
		return x
	}
	_, cols := x.Dims()
	return nmf.SparseView{Source: x, Cols: cols, Bound: sparse.NonZeros(), Map: func(_ int, col int32, v float64) (int32, float64) {
		if math.IsNaN(v) {
			return col, 0
		}
		return col, v
	}}
}

func (p *Poisson) units() Units {
	return Units{Centres: make([]float64, p.length[mixing]), Gains: slices.Repeat([]float64{1}, p.length[mixing])}
}

func (p *Poisson) start(ctx context.Context, k int, seed uint64) ([]approximation, error) {
	q, _, err := p.likeliest(ctx, k, seed, 1e-4)
	return []approximation{q}, err
}

// likeliest returns the maximum-likelihood fit, which is NMF under the Kullback-Leibler loss, and an approximation that starts there.
func (p *Poisson) likeliest(ctx context.Context, k int, seed uint64, tolerance float64) (*poissonApproximation, *state, error) {
	const mostRestarts, affordable = 4, 1e6
	restarts := min(mostRestarts, k, 1+affordable/(k*len(p.values)))
	fit, err := nmf.Fit(ctx, p.tiled, nmf.Options{Components: k, Restarts: restarts, Loss: nmf.KL, Init: nmf.NNDSVD, Seed: seed, MaxIterations: 500, Tolerance: tolerance})
	if err != nil {
		return nil, nil, err
	}
	f, at := [2]matrix{kernel.FromDense(fit.Factors[sources]), kernel.FromDense(fit.Factors[mixing])}, newState(k, k, p.length[sources], p.length[mixing])
	(&poissonState{factors: f}).copyTo(at)
	return p.approximate(f), at, nil
}

// assess divides the explained part of Σx² among the components by their overlap with the whole model, as NMF does.
func (p *Poisson) assess(ctx context.Context, at *state) ([]float64, float64, error) {
	grams, f := [2]matrix{gram(at.factors[sources]), gram(at.factors[mixing])}, [2]matrix{}
	for axis, n := range p.length {
		f[axis] = kernel.New[float64](n, at.k)
		kernel.Transpose(f[axis], at.factors[axis])
	}
	rate := func(i, j int32) float64 { return kernel.Dot(f[sources].Row(int(i)), f[mixing].Row(int(j))) }
	modelSquares, dataSquares := kernel.Dot(grams[sources].Data, grams[mixing].Data), 0.0
	squaredError := modelSquares
	for n, v := range p.values {
		if n%(1<<16) == 0 && ctx.Err() != nil {
			return nil, 0, ctx.Err()
		}
		x := float64(v)
		squaredError, dataSquares = squaredError+x*(x-2*rate(p.at.Near[n], p.at.Far[n])), dataSquares+x*x
	}
	for _, gap := range p.gaps {
		unseen := rate(gap.row, gap.col)
		squaredError -= unseen * unseen
	}
	shares := make([]float64, at.k)
	for c := range shares {
		shares[c] = kernel.Dot(grams[sources].Row(c), grams[mixing].Row(c)) / modelSquares * max(tiniest, 1-squaredError/dataSquares)
	}
	return shares, math.Sqrt(max(0, squaredError) / dataSquares), nil
}

// poissonState holds values in a Gibbs chain, and expectations in variational inference.
type poissonState struct {
	*Poisson
	k int
	// factors have a row for each sample or channel.
	factors   [2]matrix
	shapes    [2]float64
	smallness []float64
}

func (s *poissonState) clone() poissonState {
	return poissonState{s.Poisson, s.k, [2]matrix{clone(s.factors[sources]), clone(s.factors[mixing])}, s.shapes, slices.Clone(s.smallness)}
}

// priorRates returns the rate of each component's entries in one factor.
func (s *poissonState) priorRates(axis nmf.Axis) []float64 {
	rates := slices.Repeat([]float64{s.shapes[axis]}, s.k)
	if axis == sources {
		kernel.Times(rates, rates, s.smallness)
	}
	return rates
}

// smallnessLaw is the conditional of β, given the sum of a component's sources.
func (s *poissonState) smallnessLaw(sum float64) Gamma {
	return s.prior.Smallness.given(s.shapes[sources]*float64(s.length[sources]), s.shapes[sources]*sum)
}

// stretchLaw is the conditional of α, where a component's mixing and β are multiplied by α, and its sources divided.
// The fit stays the same, so without this move of its own the scale would hardly change.
func (s *poissonState) stretchLaw(c int, mixingSum float64) Gamma {
	return Gamma{s.prior.Smallness.Shape, s.prior.Smallness.Rate * s.smallness[c]}.given(s.shapes[mixing]*float64(s.length[mixing]), s.shapes[mixing]*mixingSum)
}

func (s *poissonState) stretch(by []float64) {
	inverse := make([]float64, s.k)
	for c := range by {
		inverse[c], s.smallness[c] = 1/by[c], s.smallness[c]*by[c]
	}
	for axis, gains := range [2][]float64{inverse, by} {
		for i := range s.length[axis] {
			kernel.Times(s.factors[axis].Row(i), s.factors[axis].Row(i), gains)
		}
	}
}

func (s *poissonState) copyTo(dst *state) {
	for axis, f := range s.factors {
		kernel.Transpose(dst.factors[axis], f)
	}
}

// load rounds the factors for the pass.
func (p *pass) load(factors [2]matrix) {
	for axis, f := range factors {
		for i := range f.Rows {
			rounded := p.factors[axis].Row(i)
			for c, v := range f.Row(i) {
				rounded[c] = float32(v + leastEntry)
			}
		}
	}
}
