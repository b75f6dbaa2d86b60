package factor

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mathext"

	"github.com/icad-project/icad/internal/engine/kernel"
)

// gaussianApproximation keeps each selection together with its weight (Titsias and Lázaro-Gredilla 2011),
// and each channel's loadings together. Only ν is a point estimate.
type gaussianApproximation struct {
	gaussianState
	slabs []slabLaw
	// chances holds each score's probability of selection, and variances each component's if selected.
	chances   matrix
	variances []float64
	// gains has the nats by which selection fits each component better than the best plain Gaussian would.
	gains []float64
	// law is that of the loadings, before each row was multiplied by its stretch.
	law       *loadingLaw
	stretches []float64
	// doubt is Σ_j ψ_j·Cov(y_j).
	doubt matrix
	// dense selects every score. Blur, if not zero, selects as if the noise in the scores were that share of their variance.
	dense bool
	blur  float64
}

// approximate takes over the factors, as if they were certain. Chances is the probability of selection that goes with them.
func (g *Gaussian) approximate(at *state, precisions []float64, chance float64) *gaussianApproximation {
	w := g.width(at.k)
	q := &gaussianApproximation{
		gaussianState: newGaussianState(g, at, precisions), doubt: kernel.New[float64](w, w),
		chances: kernel.New[float64](at.k, g.x.Cols), variances: make([]float64, at.k), gains: make([]float64, at.k),
	}
	for c := range at.k {
		q.slabs = append(q.slabs, g.slabLaw(tally{on: chance * float64(g.x.Cols), sum: kernel.Sum(q.scores.Row(c)), squares: squares(q.scores.Row(c))}))
	}
	return q
}

func (l slabLaw) expected() slab {
	both, precision := mathext.Digamma(l.on+l.off), l.precision.mean()
	return slab{
		mathext.Digamma(l.on) - both, mathext.Digamma(l.off) - both,
		precision, precision * l.mean, l.precision.meanLog() - precision*l.mean*l.mean - 1/l.weight,
	}
}

func (l slabLaw) divergence(prior GaussianPrior) float64 {
	e, ratio := l.expected(), 1/(prior.MeanSpread*l.weight)
	selection := mathext.Lbeta(prior.On, prior.Off) - mathext.Lbeta(l.on, l.off) + (l.on-prior.On)*e.logOn + (l.off-prior.Off)*e.logOff
	mean := (ratio - 1 - math.Log(ratio) + e.precision*l.mean*l.mean/prior.MeanSpread) / 2
	return selection + mean + l.precision.divergence(prior.Precision)
}

func (q *gaussianApproximation) step(ctx context.Context) (elbo float64, err error) {
	if err := q.averageScores(ctx); err != nil {
		return 0, err
	}
	if q.law, err = q.loadingLaw(ctx); err != nil {
		return 0, err
	}
	kernel.TMul(q.loadings, q.law.axes, q.law.means)
	elbo = q.averageNoise(q.residuals(q.law, q.law.means, true)) - q.sums.divergence - q.law.divergence()
	q.stretches = slices.Repeat([]float64{1}, q.loadings.Rows)
	spread := q.law.covariance(slices.Repeat([]float64{1}, q.x.Rows), q.stretches)
	for c, t := range q.sums.tallies {
		elbo -= q.slabs[c].divergence(q.prior)
		by := math.Sqrt(q.stretchLaw(squares(q.loadings.Row(c))+spread.Row(c)[c], q.slabLaw(t).precision.mean()).mean())
		q.stretch(c, by)
		q.stretches[c], q.variances[c], q.slabs[c] = by, q.variances[c]/(by*by), q.slabLaw(tally{on: t.on, sum: t.sum / by, squares: t.squares / (by * by)})
	}
	q.doubt = q.law.covariance(q.precisions, q.stretches)
	return elbo, nil
}

func (q *gaussianApproximation) averageScores(ctx context.Context) error {
	weighted, products := q.weigh()
	kernel.Axpy(products.Data, 1, q.doubt.Data)
	laws, blurred, slabs := make([]conditional, q.k), make([]conditional, q.k), make([]slab, q.k)
	for c := range laws {
		slabs[c] = q.slabs[c].expected()
		curvature := products.Row(c)[c]
		laws[c] = slabs[c].given(curvature)
		if q.variances[c] = laws[c].variance; q.blur > 0 {
			// The same estimate, pull/curvature, held with less certainty.
			share := min(1, slabs[c].precision/q.blur/curvature)
			b := slabs[c].given(share * curvature)
			blurred[c] = conditional{b.variance * share * share, b.shift / share, b.bias}
		}
	}
	err := q.sweepScores(ctx, weighted, products, nil, func(b *scoreBlock, c int, pulls, scores []float64) {
		n, law := float64(len(pulls)), laws[c]
		means, chances := b.means[:len(pulls)], q.chances.Row(c)[b.start:][:len(pulls)]
		if law.evaluate(means, chances, pulls); q.blur > 0 {
			blurred[c].evaluate(scores, chances, pulls)
		}
		// normaliser is Σ ln(1 + odds), or Σ ln odds when every score is selected.
		normaliser := 2 * kernel.Sum(chances)
		if q.dense {
			kernel.Affine(chances, 0, chances, 1)
		} else {
			_, logCosh := kernel.LogCosh(chances)
			normaliser = normaliser/2 + logCosh + n*math.Ln2
			kernel.Affine(chances, 0.5, chances, 0.5)
		}
		kernel.Times(scores, chances, means)
		on := kernel.Sum(chances)
		t := tally{on, kernel.Sum(scores), kernel.Dot(scores, means) + on*law.variance, kernel.Sum(pulls), squares(pulls), normaliser + n*slabs[c].logOff}
		b.tallies[c] = t
		b.divergence += kernel.Dot(pulls, scores) - products.Row(c)[c]*t.squares/2 - t.evidence
	})
	for c, t := range q.sums.tallies {
		n, curvature := float64(q.x.Cols), products.Row(c)[c]
		variance := max(curvature, (t.pullSquares-t.pulls*t.pulls/n)/n)
		plain := (t.pullSquares/curvature - n*math.Log(variance/curvature) - (t.pullSquares-t.pulls*t.pulls/n)/variance) / 2
		q.sums.gram.Row(c)[c], q.gains[c] = t.squares, t.evidence-plain
	}
	return err
}

// covariance returns Σ_j weight_j·Cov(y_j), with each row of the loadings stretched.
func (l *loadingLaw) covariance(weights, stretches []float64) matrix {
	root := clone(l.axes)
	for c := range root.Rows {
		kernel.Times(root.Row(c), root.Row(c), stretches)
		kernel.Scale(root.Row(c), math.Sqrt(kernel.Dot(l.variances.Row(c), weights)), root.Row(c))
	}
	sum := kernel.New[float64](root.Rows, root.Rows)
	kernel.TMul(sum, root, root)
	return sum
}

func (l *loadingLaw) divergence() float64 {
	return (squares(l.means.Data) + kernel.Sum(l.variances.Data) - float64(len(l.variances.Data)) - sumOfLogs(l.variances.Data)) / 2
}

// averageNoise updates ψ, σ² and ν, and returns the expected log likelihood less their divergence.
// A missing cell's own noise cancels against its entropy, so only the observed cells count.
func (q *gaussianApproximation) averageNoise(residuals []float64) (elbo float64) {
	channels, logs := float64(q.x.Rows), 0.0
	var unit Gamma // Of rate 1. Most channels have as many cells as the last, and share its special functions.
	var unitLog, unitEntropy float64
	for j, residual := range residuals {
		law := Gamma{q.pooling, q.pooling * q.noise}.given(q.observed[j]/2, residual/2)
		if law.Shape != unit.Shape {
			unit = Gamma{law.Shape, 1}
			unitLog, unitEntropy = unit.meanLog(), unit.entropy()
		}
		logRate := math.Log(law.Rate)
		q.precisions[j], logs = law.mean(), logs+unitLog-logRate
		elbo += (q.observed[j]*(unitLog-logRate)-law.mean()*residual)/2 + unitEntropy - logRate
	}
	level := q.noiseLaw()
	q.noise = level.mean()
	precisions := population{channels, logs + channels*level.meanLog() - q.noise*kernel.Sum(q.precisions)}
	q.pooling = precisions.bestShape(q.prior.Pooling)
	return elbo + precisions.logDensity(q.pooling) - logs - level.divergence(q.prior.Noise) + q.logConstant
}

func (q *gaussianApproximation) mean() *state {
	s := newState(q.k, q.scores.Rows, q.x.Cols, q.x.Rows)
	s.noiseVariance = make([]float64, q.x.Rows)
	q.copyTo(s)
	return s
}

func (q *gaussianApproximation) without(c int) approximation {
	at := newState(q.k-1, q.scores.Rows-1, q.x.Cols, q.x.Rows)
	for axis, f := range [2]matrix{q.scores, q.loadings} {
		kernel.Copy(at.factors[axis].RowRange(0, c), f.RowRange(0, c))
		kernel.Copy(at.factors[axis].RowRange(c, f.Rows-1), f.RowRange(c+1, f.Rows))
	}
	smaller := q.approximate(at, q.precisions, 1)
	smaller.slabs, smaller.pooling, smaller.noise, smaller.dense = slices.Delete(slices.Clone(q.slabs), c, c+1), q.pooling, q.noise, q.dense
	return smaller
}

// roles calls a component loose when selection hardly helps it, since it is the zeros that stop a rotation.
func (q *gaussianApproximation) roles() (loose []int, empty bool) {
	empty = true
	for c, gain := range q.gains {
		if gain < float64(4+2*q.k) { // Turning toward each other component could gain so much by chance.
			loose = append(loose, c)
		}
		// The loadings' second moment is 1. This is the part of it that the data determine.
		empty = empty && squares(q.loadings.Row(c))/float64(q.x.Rows) < 0.1
	}
	return loose, empty
}

// draw overwrites the components of dst, which has the offset's scores already.
func (q *gaussianApproximation) draw(rng *rand.Rand, dst *state) {
	kernel.TMul(dst.factors[mixing], q.law.axes, q.law.draw(rng))
	for c, by := range q.stretches {
		kernel.Scale(dst.factors[mixing].Row(c), by, dst.factors[mixing].Row(c))
	}
	for c := range q.k {
		drawn, means, deviation := dst.factors[sources].Row(c), q.scores.Row(c), math.Sqrt(q.variances[c])
		for i, chance := range q.chances.Row(c) {
			if drawn[i] = 0; rng.Float64() < chance {
				drawn[i] = means[i]/chance + deviation*rng.NormFloat64()
			}
		}
	}
}

func (q *gaussianApproximation) independent(rng *rand.Rand) sampler {
	return afresh(func(dst *state) {
		q.copyTo(dst)
		q.draw(rng, dst)
	})
}
