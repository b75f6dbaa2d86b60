package ica

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/linalg"
)

// leastCurvature keeps a step finite where a pair of components is nearly Gaussian.
const leastCurvature = 0.01

// rotation is an objective on orthogonal matrices: Σ φᵢ(E[f(yᵢ)]).
type rotation struct {
	f shape
	// Each φ is plus or minus the identity.
	signs
	// squared makes each φ minus the squared distance from a Gaussian's value instead.
	squared bool
	retract func(step *mat.Dense) *mat.Dense
}

func newRotation(f shape, k int, weight float64, extended bool) *rotation {
	return &rotation{f: f, signs: newSigns(k, weight, extended), retract: linalg.Exp}
}

func (r *rotation) shape(int) shape                    { return r.f }
func (r *rotation) move(w, step *mat.Dense) *mat.Dense { return linalg.Product(r.retract(step), w) }

func (r *rotation) significance(s *stage, p *point) []float64 {
	return s.significance(r.f, p.nonGaussianity(p.variance))
}

func (r *rotation) assess(p *point) {
	k, weights := len(r.weights), r.weights // weights are the derivatives φᵢ′.
	p.loss, p.lossScale = 0, 0
	if r.squared {
		weights = make([]float64, k)
		gaussian := r.f.gaussian().mean
		for i, mean := range p.mean {
			weights[i] = 2 * (gaussian - mean)
			p.loss -= (mean - gaussian) * (mean - gaussian)
		}
	}
	for i, mean := range p.mean {
		if p.lossScale += math.Abs(weights[i] * mean); !r.squared {
			p.loss += weights[i] * mean
		}
	}
	// size is 1 for signs. It makes the tolerance and the least curvature mean the same for any weights.
	size := func(i, j int) float64 { return (math.Abs(weights[i])+math.Abs(weights[j]))/2 + 1e-300 }
	if r.squared {
		p.stiffness = size
	}
	p.gradient = mat.NewDense(k, k, nil)
	gradient, cross, inverse := linalg.Cells(p.gradient), linalg.Cells(p.cross), make([]float64, k*k)
	kappa := p.nonGaussianity(p.variance)
	for i := range k {
		for j := range i {
			g := (weights[i]*cross[i*k+j] - weights[j]*cross[j*k+i]) / 2
			h := max(leastCurvature*size(i, j), (weights[i]*kappa[i]+weights[j]*kappa[j])/2)
			gradient[i*k+j], gradient[j*k+i] = g, -g
			inverse[i*k+j], inverse[j*k+i] = 1/h, 1/h
		}
	}
	p.precondition = func(g []float64) {
		for i, h := range inverse {
			g[i] *= h
		}
	}
}

// orthogonalGradient is Riemannian gradient descent on the orthogonal group, with Armijo
// steps, in the metric that weighs each plane by its curvature.
func orthogonalGradient(ctx context.Context, s *stage) error {
	f := named(s.Nonlinearity)
	if s.Contrast == "kurtosis" {
		f = shape{family: quartic}
	}
	// The plain sum seeks heavy tails, which raise a fourth moment and lower the other two.
	towardsHeavy := map[bool]float64{true: -1, false: 1}[f.family == quartic]
	contrast := newRotation(f, s.components(), towardsHeavy, false)
	contrast.squared = s.Contrast != "sum"
	if s.Retraction == "polar" {
		contrast.retract = func(step *mat.Dense) *mat.Dense {
			moved := mat.DenseCopyOf(step)
			linalg.AddIdentity(moved, 1)
			return linalg.Polar(moved)
		}
	}
	s.Unmixing = linalg.Polar(s.Unmixing)
	d := &descent{stage: s, objective: contrast}
	if !contrast.squared {
		if err := d.minimise(ctx); err != nil {
			return err
		}
		z := contrast.significance(s, d.at)
		for i := range z {
			z[i] *= towardsHeavy
		}
		s.warnOfLightTails(z, "use contrast negentropy")
		return nil
	}
	return s.pastSaddles(ctx, f, func() error { return d.minimise(ctx) })
}
