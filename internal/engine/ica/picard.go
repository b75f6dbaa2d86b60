package ica

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
)

const picardMemory = 7

// picard maximises the likelihood by preconditioned L-BFGS (Ablin, Cardoso and Gramfort 2018).
func picard(ctx context.Context, s *stage) error {
	k := s.components()
	if s.first && s.Extended {
		if err := startByFastICA(ctx, s); err != nil {
			return err
		}
	}
	if !s.Orthogonal {
		return maximiseLikelihood(ctx, s, &likelihood{newSigns(k, 1, s.Extended)})
	}
	s.Unmixing = linalg.Polar(s.Unmixing)
	return maximiseLikelihood(ctx, s, newRotation(shape{family: logCosh}, k, 1, s.Extended))
}

func maximiseLikelihood(ctx context.Context, s *stage, model objective) error {
	d := &descent{stage: s, objective: model, memory: picardMemory}
	if s.Extended {
		return s.pastSaddles(ctx, shape{family: logCosh}, func() error { d.forget(); return d.minimise(ctx) })
	}
	if err := d.minimise(ctx); err != nil {
		return err
	}
	s.warnOfLightTails(model.significance(s, d.at), "set extended to true")
	return nil
}

// likelihood is minus the mean log-likelihood of any invertible matrix, when source i
// has −ln p = weightᵢ·ln cosh y. The extended model adds y²/2, and its weights are
// signs that follow the components (Lee, Girolami and Sejnowski 1999).
type likelihood struct{ signs }

func (l *likelihood) shape(int) shape { return shape{family: logCosh} }

func (l *likelihood) significance(s *stage, p *point) []float64 {
	return s.significance(l.shape(0), p.nonGaussianity(p.variance))
}

func (l *likelihood) move(w, step *mat.Dense) *mat.Dense { return addRelative(w, step) }

// addRelative returns (I + step)·w.
func addRelative(w, step *mat.Dense) *mat.Dense {
	moved := linalg.Product(step, w)
	kernel.Axpy(linalg.Cells(moved), 1, linalg.Cells(w))
	return moved
}

// naturalGradient returns E[ψ(y)yᵀ] − I.
func (l *likelihood) naturalGradient(p *point) *mat.Dense {
	gradient := mat.DenseCopyOf(p.cross)
	for i, weight := range l.weights {
		kernel.Scale(gradient.RawRowView(i), weight, gradient.RawRowView(i))
	}
	if l.extended {
		gradient.Add(gradient, p.covariance)
	}
	linalg.AddIdentity(gradient, -1)
	return gradient
}

func (l *likelihood) assess(p *point) {
	k, gaussian := len(l.weights), map[bool]float64{true: 1}[l.extended]
	p.gradient, p.loss, p.lossScale = l.naturalGradient(p), -linalg.LogAbsDet(p.w), 0
	slope, scaleCurvature := make([]float64, k), make([]float64, k)
	for i, weight := range l.weights {
		p.loss += weight*p.mean[i] + gaussian*p.variance(i)/2
		p.lossScale += math.Abs(weight * p.mean[i])
		slope[i] = weight*p.slope[i] + gaussian
		// E[y²·tanh′ y] is not in the pass, but lies near E[tanh′]·(1 − E[tanh′])·0.9 for any source.
		scaleCurvature[i] = max(0.5, 1+gaussian*p.variance(i)+weight*0.9*p.slope[i]*(1-p.slope[i]))
	}
	p.precondition = pairBlocks(k, func(i, j int) float64 { return slope[i] * p.variance(j) }, scaleCurvature)
}

// pairBlocks returns the inverse of the Hessian that independent components have.
// Entries (i, j) and (j, i) share the block [[hᵢⱼ, 1], [1, hⱼᵢ]], with hᵢⱼ = E[ψᵢ′]E[yⱼ²].
func pairBlocks(k int, h func(i, j int) float64, diagonal []float64) func(g []float64) {
	blocks := make([][3]float64, 0, k*(k-1)/2)
	for i := range k {
		for j := range i {
			a, b := h(i, j), h(j, i)
			lift := max(0, leastCurvature-(a+b-math.Sqrt((a-b)*(a-b)+4))/2)
			a, b = a+lift, b+lift
			inverse := 1 / (a*b - 1)
			blocks = append(blocks, [3]float64{b * inverse, -inverse, a * inverse})
		}
	}
	return func(g []float64) {
		next := 0
		for i := range k {
			for j := range i {
				block, u, v := &blocks[next], g[i*k+j], g[j*k+i]
				g[i*k+j], g[j*k+i] = block[0]*u+block[1]*v, block[1]*u+block[2]*v
				next++
			}
			g[i*k+i] /= diagonal[i]
		}
	}
}

// signs weigh each component's term of a loss. In the extended methods each follows
// its component: plus for heavy tails, and minus for light ones.
type signs struct {
	weights  []float64
	extended bool
	flips    []int
}

func newSigns(k int, weight float64, extended bool) signs {
	return signs{weights: slices.Repeat([]float64{weight}, k), extended: extended, flips: make([]int, k)}
}

func (s signs) adapt(p *point) (changed bool) {
	// A nearly Gaussian component can call for the other sign at the minimum of each, for ever.
	const mostFlips = 8
	for i, kappa := range p.nonGaussianity(p.variance) {
		if s.extended && kappa*s.weights[i] < 0 && s.flips[i] < mostFlips {
			s.weights[i], changed = -s.weights[i], true
			s.flips[i]++
		}
	}
	return changed
}
