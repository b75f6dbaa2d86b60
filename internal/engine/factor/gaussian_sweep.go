package factor

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/parallel"
)

// gaussianState holds values in a Gibbs chain, and expectations in variational inference.
// Both take the same steps, and differ in whether they draw from a conditional or average over it.
type gaussianState struct {
	*Gaussian
	k int
	// filled is x, with this state's own values in the missing cells.
	filled matrix
	// scores holds b·a, and loadings y, with a row for each component and then the offset.
	scores, loadings matrix
	// precisions are ψ, pooling is ν, and noise is σ².
	precisions     []float64
	pooling, noise float64
	// sums are of the latest scores.
	sums *scoreSums
	// channelSquares is Σ x² of each channel's observed cells.
	channelSquares []float64
	blocks         *shelf[*scoreBlock]
}

// tally sums one component's selections b, scores b·a and squared scores over the samples.
type tally struct {
	on, sum, squares float64
	// Variational inference also sums the pulls, their squares, and their log likelihood against that of scores of zero.
	pulls, pullSquares, evidence float64
}

func (t tally) plus(u tally) tally {
	return tally{t.on + u.on, t.sum + u.sum, t.squares + u.squares, t.pulls + u.pulls, t.pullSquares + u.pullSquares, t.evidence + u.evidence}
}

type scoreSums struct {
	// cross is scores·xᵀ, and gram scores·scoresᵀ.
	cross, gram matrix
	tallies     []tally
	// gapSquares is Σ x² of each channel's missing cells.
	gapSquares []float64
	// divergence is that of the variational scores from their prior.
	divergence float64
}

func (g *Gaussian) newSums(k int) *scoreSums {
	w, m := g.width(k), g.x.Rows
	return &scoreSums{cross: kernel.New[float64](w, m), gram: kernel.New[float64](w, w), tallies: make([]tally, k), gapSquares: make([]float64, m)}
}

func (s *scoreSums) clear() {
	clear(s.cross.Data)
	clear(s.gram.Data)
	clear(s.tallies)
	clear(s.gapSquares)
	s.divergence = 0
}

func (s *scoreSums) add(part *scoreSums) {
	kernel.Axpy(s.cross.Data, 1, part.cross.Data)
	kernel.Axpy(s.gram.Data, 1, part.gram.Data)
	kernel.Axpy(s.gapSquares, 1, part.gapSquares)
	for c, t := range part.tallies {
		s.tallies[c] = s.tallies[c].plus(t)
	}
	s.divergence += part.divergence
}

// newGaussianState takes over the factors.
func newGaussianState(g *Gaussian, at *state, precisions []float64) gaussianState {
	s := gaussianState{
		Gaussian: g, k: at.k, filled: g.x, scores: at.factors[sources], loadings: at.factors[mixing],
		precisions: slices.Clone(precisions), sums: g.newSums(at.k), blocks: new(shelf[*scoreBlock]), channelSquares: make([]float64, g.x.Rows),
		pooling: g.prior.Pooling.nearest(2), noise: float64(len(precisions)) / kernel.Sum(precisions),
	}
	if g.hasGaps() {
		s.filled = clone(g.x)
		for _, gaps := range g.gaps {
			for _, gap := range gaps {
				s.filled.Row(int(gap.col))[gap.row] = 0
			}
		}
	}
	for j := range s.channelSquares {
		s.channelSquares[j] = squares(s.filled.Row(j))
	}
	return s
}

// slab is what a score's conditional needs of its component's prior: ln π, ln(1 − π), 1/τ², m/τ², and ln(1/τ²) − m²/τ².
type slab struct{ logOn, logOff, precision, pull, logHeight float64 }

// conditional is the law of a score, given its pull: the residual without it, projected on its weighted loadings.
// If selected it is N(variance·(pull + shift), variance), and the log odds of that are bias + variance·(pull + shift)²/2.
type conditional struct{ variance, shift, bias float64 }

// given returns the conditional where the weighted loadings have the squared length curvature.
func (s slab) given(curvature float64) conditional {
	variance := 1 / (curvature + s.precision)
	return conditional{variance, s.pull, s.logOn - s.logOff + (s.logHeight+math.Log(variance))/2}
}

// at returns a score's mean if selected, and half the log odds that it is.
func (c conditional) at(pull float64) (mean, halfOdds float64) {
	mean = c.variance * (pull + c.shift)
	return mean, c.bias/2 + mean*mean/(4*c.variance)
}

// evaluate is at, for many scores.
func (c conditional) evaluate(means, halfOdds, pulls []float64) {
	kernel.Affine(means, c.variance, pulls, c.variance*c.shift)
	kernel.Times(halfOdds, means, means)
	kernel.Affine(halfOdds, 1/(4*c.variance), halfOdds, c.bias/2)
}

// scoreBlock is the scratch space and the sums of one block of samples.
type scoreBlock struct {
	*scoreSums
	start int
	gaps  []cell
	// shifts has, for each gap, how far the model has moved there since it was filled.
	shifts []float64
	// hidden has, for each sample, the part of a component's curvature that lies in its gaps.
	hidden, before, deviations []float64
	rng                        *rand.Rand
	pulls, model               matrix
	means, halfOdds            []float64
}

// weigh returns the loadings times ψ, and their products with the loadings.
func (s *gaussianState) weigh() (weighted, products matrix) {
	w := s.loadings.Rows
	weighted, products = kernel.New[float64](w, s.x.Rows), kernel.New[float64](w, w)
	for c := range w {
		kernel.Times(weighted.Row(c), s.loadings.Row(c), s.precisions)
	}
	kernel.MulTAdd(products, weighted, s.loadings)
	return weighted, products
}

// sweepScores fills the missing cells, hands update each component's scores in turn, and renews the sums.
// The missing cells take the model's mean. With a generator, they are drawn afresh once the scores have been.
func (s *gaussianState) sweepScores(ctx context.Context, weighted, products matrix, rng *rand.Rand, update func(b *scoreBlock, c int, pulls, scores []float64)) error {
	others, widest, seed := clone(products), min(s.x.Cols, blockWidth(s.x.Rows)), uint64(0)
	kernel.Scale(others.Data, -1, others.Data)
	for c := range others.Rows {
		others.Row(c)[c] = 0
	}
	if rng != nil {
		seed = rng.Uint64()
	}
	s.sums.clear()
	defer s.blocks.restock()
	err := parallel.Reduce(ctx, len(s.gaps), func() *scoreBlock { return s.borrowBlock(widest) }, func(b *scoreBlock, number int) error {
		start, end := s.block(number)
		x, scores, pulls := s.filled.ColRange(start, end), s.scores.ColRange(start, end), b.pulls.ColRange(0, end-start)
		b.clear()
		if b.start, b.gaps = start, s.gaps[number]; rng != nil {
			b.rng = stream(seed, number)
		}
		s.fill(b, scores)
		kernel.Mul(pulls, weighted.RowRange(0, s.k), x)
		for c := range s.k {
			kernel.MulAdd(pulls.RowRange(c, c+1), others.RowRange(c, c+1), scores)
			update(b, c, pulls.Row(c), scores.Row(c))
		}
		s.closeGaps(b)
		kernel.MulTAdd(b.cross, scores, x)
		kernel.GramAdd(b.gram, scores)
		return nil
	}, func(b *scoreBlock) { s.sums.add(b.scoreSums) })
	kernel.Mirror(s.sums.gram)
	return err
}

func (s *gaussianState) borrowBlock(width int) *scoreBlock {
	return s.blocks.take(func() *scoreBlock {
		return &scoreBlock{
			scoreSums: s.newSums(s.k), pulls: kernel.New[float64](s.k, width), means: make([]float64, width), halfOdds: make([]float64, width),
			hidden: make([]float64, width), before: make([]float64, width), deviations: make([]float64, width),
		}
	})
}

func (s *gaussianState) fill(b *scoreBlock, scores matrix) {
	if len(b.gaps) == 0 {
		return
	}
	if b.model.Rows == 0 {
		b.model = kernel.New[float64](s.x.Rows, b.pulls.Cols)
	}
	model := b.model.ColRange(0, scores.Cols)
	kernel.TMul(model, s.loadings, scores)
	for _, gap := range b.gaps {
		s.filled.Row(int(gap.col))[gap.row] = model.Row(int(gap.col))[int(gap.row)-b.start]
	}
	b.shifts = append(b.shifts[:0], make([]float64, len(b.gaps))...)
}

func (s *gaussianState) closeGaps(b *scoreBlock) {
	for n, gap := range b.gaps {
		v := &s.filled.Row(int(gap.col))[gap.row]
		if b.rng != nil {
			*v += b.shifts[n] + b.rng.NormFloat64()/math.Sqrt(s.precisions[gap.col])
		}
		b.gapSquares[gap.col] += *v * *v
	}
}

// loadingLaw is the conditional of the loadings. Every channel's precision matrix, I + ψ_j·gram,
// has the eigenvectors of gram, so along those the entries are independent.
type loadingLaw struct {
	// axes has an eigenvector in each row, and the rest a row for each of those and a column for each channel.
	axes, cross, means, variances matrix
	eigenvalues                   []float64
}

func (s *gaussianState) loadingLaw(ctx context.Context) (*loadingLaw, error) {
	w, m := s.loadings.Rows, s.x.Rows
	eigen, err := linalg.EigenSym(ctx, kernel.ToDense(s.sums.gram))
	if err != nil {
		return nil, err
	}
	axes, err := eigen.Leading(ctx, w)
	if err != nil {
		return nil, err
	}
	l := &loadingLaw{kernel.FromDense(axes), kernel.New[float64](w, m), kernel.New[float64](w, m), kernel.New[float64](w, m), eigen.Values}
	kernel.Mul(l.cross, l.axes, s.sums.cross)
	for c, value := range l.eigenvalues {
		variances := l.variances.Row(c)
		for j, precision := range s.precisions {
			variances[j] = 1 / (1 + precision*max(0, value))
		}
		kernel.Times(l.means.Row(c), l.cross.Row(c), s.precisions)
	}
	kernel.Times(l.means.Data, l.means.Data, l.variances.Data)
	return l, nil
}

// draw returns loadings along the axes.
func (l *loadingLaw) draw(rng *rand.Rand) matrix {
	drawn := clone(l.means)
	for i, variance := range l.variances.Data {
		drawn.Data[i] += math.Sqrt(variance) * rng.NormFloat64()
	}
	return drawn
}

// residuals returns each channel's sum of squared errors, for loadings along the axes, and averaged over their variances if asked.
func (s *gaussianState) residuals(l *loadingLaw, loadings matrix, averaged bool) []float64 {
	sums, term := slices.Clone(s.channelSquares), make([]float64, s.x.Rows)
	kernel.Axpy(sums, 1, s.sums.gapSquares)
	for c, value := range l.eigenvalues {
		kernel.Scale(term, value, loadings.Row(c))
		kernel.Axpy(term, -2, l.cross.Row(c))
		kernel.Times(term, term, loadings.Row(c))
		if kernel.Axpy(sums, 1, term); averaged {
			kernel.Axpy(sums, value, l.variances.Row(c))
		}
	}
	for j, sum := range sums {
		sums[j] = max(sum, 0) + leastNoise*(float64(s.x.Cols)+s.channelSquares[j]/100)
	}
	return sums
}

// slabLaw is the conditional of one component's π, 1/τ² and m, where m ~ N(mean, τ²/weight).
type slabLaw struct {
	on, off, mean, weight float64
	precision             Gamma
}

func (g *Gaussian) slabLaw(t tally) slabLaw {
	weight := 1/g.prior.MeanSpread + t.on
	return slabLaw{
		on: g.prior.On + t.on, off: g.prior.Off + max(0, float64(g.x.Cols)-t.on), mean: t.sum / weight, weight: weight,
		precision: g.prior.Precision.given(t.on/2, max(0, t.squares-t.sum*t.sum/weight)/2),
	}
}

// stretchLaw is the conditional of α², where a component's loadings are multiplied by α, and its scores, m and τ divided.
// The fit stays the same, so without this move of its own the scale would hardly change.
func (g *Gaussian) stretchLaw(loadingSquares, precision float64) Gamma {
	return Gamma{float64(g.x.Rows)/2 + g.prior.Precision.Shape, loadingSquares/2 + g.prior.Precision.Rate*precision}
}

func (s *gaussianState) stretch(c int, by float64) {
	kernel.Scale(s.loadings.Row(c), by, s.loadings.Row(c))
	kernel.Scale(s.scores.Row(c), 1/by, s.scores.Row(c))
}

// noiseLaw is the conditional of σ².
func (s *gaussianState) noiseLaw() Gamma {
	return s.prior.Noise.given(s.pooling*float64(s.x.Rows), s.pooling*kernel.Sum(s.precisions))
}

func (s *gaussianState) copyTo(dst *state) {
	kernel.Copy(dst.factors[sources], s.scores)
	kernel.Copy(dst.factors[mixing], s.loadings)
	for j, precision := range s.precisions {
		dst.noiseVariance[j] = 1 / precision
	}
}
