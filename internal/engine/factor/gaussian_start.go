package factor

import (
	"context"
	"math"
	"slices"

	"github.com/icad-project/icad/internal/engine/ica"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/parallel"
)

// A start only has to be near an optimum.
const (
	startIterations = 40
	startTolerance  = 1e-3
)

// start offers the principal components, which every sample selects, and turns of them toward
// independence. The updates themselves turn components very slowly where noise is low.
func (g *Gaussian) start(ctx context.Context, k int, seed uint64) ([]approximation, error) {
	dense, err := g.denseFit(ctx, k, seed)
	if err != nil {
		return nil, err
	}
	q := dense.approximation.(*gaussianApproximation)
	// With few samples a turn often misses, and more of them cost little.
	const mostTurns, affordable = 4, 40_000
	starts := make([]approximation, 1+min(k, mostTurns, 1+affordable/(g.x.Rows*g.x.Cols)))
	err = parallel.For(ctx, len(starts)-1, func(i int) error {
		turned, err := q.turn(ctx, seed+uint64(i), []string{"logcosh", "cube"}[i%2])
		if starts[1+i] = turned; err != nil {
			return err
		}
		return turned.sharpen(ctx)
	})
	starts[0], q.dense = q, false
	return starts, err
}

// sharpen narrows the spike at zero by degrees, since a turn misses by more than the width of a precise score's spike.
func (q *gaussianApproximation) sharpen(ctx context.Context) (err error) {
	for q.blur = 0.1; err == nil && q.blur > slices.Min(q.resolutions()); q.blur *= 0.7 {
		_, err = q.step(ctx)
	}
	q.blur = 0
	return err
}

// grown returns a copy with a further component, along the leading direction of the residuals over their noise.
func (q *gaussianApproximation) grown(ctx context.Context, seed uint64) (approximation, error) {
	const rounds = 10
	w, m, rng := q.scores.Rows, q.x.Rows, stream(seed, -4)
	at := newState(q.k+1, w+1, q.x.Cols, m)
	kernel.Copy(at.factors[sources].RowRange(1, w+1), q.scores)
	kernel.Copy(at.factors[mixing].RowRange(1, w+1), q.loadings)
	s, y, overlaps := at.factors[sources].RowRange(0, 1), at.factors[mixing].RowRange(0, 1), kernel.New[float64](1, w)
	// The residuals are never formed: this turns v·x into v·residuals.
	subtractModel := func(dst, v, near, far matrix) {
		overlaps.Clear()
		kernel.MulTAdd(overlaps, v, near)
		kernel.Scale(overlaps.Data, -1, overlaps.Data)
		kernel.MulAdd(dst, overlaps, far)
	}
	for j := range m {
		y.Data[j] = rng.NormFloat64() / math.Sqrt(q.precisions[j])
	}
	for round := 0; round < rounds && ctx.Err() == nil; round++ {
		kernel.Times(y.Row(0), y.Row(0), q.precisions)
		kernel.Mul(s, y, q.filled)
		subtractModel(s, y, q.loadings, q.scores)
		kernel.Scale(s.Row(0), 1/math.Sqrt(squares(s.Row(0))+tiniest), s.Row(0))
		y.Clear()
		kernel.MulTAdd(y, s, q.filled)
		subtractModel(y, s, q.scores, q.loadings)
	}
	at.rescale(0, math.Sqrt(float64(m)/(squares(y.Row(0))+tiniest)))
	larger := q.approximate(at, q.precisions, 0.9)
	copy(larger.slabs[1:], q.slabs)
	larger.pooling, larger.noise = q.pooling, q.noise
	return larger, ctx.Err()
}

// resolutions returns the noise in each component's scores, as a share of their variance.
func (q *gaussianApproximation) resolutions() []float64 {
	_, products := q.weigh()
	shares := make([]float64, q.k)
	for c, law := range q.slabs {
		shares[c] = max(leastNoise, law.precision.mean()/(products.Row(c)[c]+q.doubt.Row(c)[c]))
	}
	return shares
}

// denseFit is factor analysis without selection.
func (g *Gaussian) denseFit(ctx context.Context, k int, seed uint64) (*optimum, error) {
	if err := g.findAxes(ctx, k, seed); err != nil {
		return nil, err
	}
	rows, m := g.x.Cols, g.x.Rows
	at := newState(k, g.width(k), rows, m)
	s, y := at.factors[sources], at.factors[mixing]
	kernel.Copy(s.RowRange(0, k), g.axes.RowRange(0, k))
	kernel.MulTAdd(y, s, g.x)
	precisions := make([]float64, m)
	for j := range m {
		residual := squares(g.x.Row(j))
		for c := range k {
			residual -= y.Row(c)[j] * y.Row(c)[j]
		}
		// The axes have fitted some of the noise too.
		freedom := max(1e-2, (1-float64(k)/float64(m))*(1-float64(k)/float64(rows)))
		precisions[j] = g.observed[j] * freedom / max(residual, leastNoise*float64(rows))
	}
	for c := range k {
		size := max(math.Sqrt(squares(y.Row(c))/float64(m)), 1e-8)
		kernel.Scale(y.Row(c), 1/size, y.Row(c))
		kernel.Scale(s.Row(c), size, s.Row(c))
	}
	if g.offset {
		kernel.Affine(s.Row(k), 0, s.Row(k), 1)
	}
	q := g.approximate(at, precisions, 1)
	q.dense = true
	fit := newOptimum(q)
	return fit, fit.climb(ctx, startIterations, startTolerance, nil)
}

// findAxes makes sure of k principal components of the standardised channels, by subspace iteration.
func (g *Gaussian) findAxes(ctx context.Context, k int, seed uint64) error {
	const spare, rounds = 8, 6
	if g.axes.Rows >= min(k+spare/2, g.x.Rows, g.x.Cols) {
		return nil
	}
	n, m, rng := min(2*k+spare, g.x.Rows, g.x.Cols), g.x.Rows, stream(seed, -2)
	axes, loadings, weights := kernel.New[float64](n, g.x.Cols), kernel.New[float64](n, m), make([]float64, m)
	for j := range weights {
		weights[j] = 1 / math.Sqrt(centredSquares(g.x.Row(j))+tiniest)
	}
	for i := range loadings.Data {
		loadings.Data[i] = rng.NormFloat64()
	}
	for range rounds {
		for c := range n {
			orthonormalise(loadings, c, rng.Float64)
		}
		for c := range n {
			kernel.Times(loadings.Row(c), loadings.Row(c), weights)
		}
		err := parallel.For(ctx, len(g.gaps), func(b int) error {
			start, end := g.block(b)
			kernel.Mul(axes.ColRange(start, end), loadings, g.x.ColRange(start, end))
			return nil
		})
		for c := 0; c < n && ctx.Err() == nil; c++ {
			orthonormalise(axes, c, rng.Float64)
		}
		if err != nil {
			return err
		}
		loadings.Clear()
		const band = 32
		if err := parallel.For(ctx, parallel.Pieces(m, band), func(b int) error {
			start, end := parallel.Piece(b, m, band)
			kernel.MulTAdd(loadings.ColRange(start, end), axes, g.x.RowRange(start, end))
			return nil
		}); err != nil {
			return err
		}
		for c := range n {
			kernel.Times(loadings.Row(c), loadings.Row(c), weights)
		}
	}
	eigen, err := linalg.EigenSym(ctx, kernel.ToDense(gram(loadings)))
	if err != nil {
		return err
	}
	turn, err := eigen.Leading(ctx, n)
	if err != nil {
		return err
	}
	g.axes = kernel.New[float64](n, g.x.Cols)
	kernel.Mul(g.axes, kernel.FromDense(turn), axes)
	return nil
}

// orthonormalise does so to one row against those before it. A trace of noise gives it a direction if the rank has run out.
func orthonormalise(m matrix, c int, noise func() float64) {
	row := m.Row(c)
	trace := 1e-11*math.Sqrt(squares(row)/float64(len(row))) + tiniest
	for i := range min(len(row), 4*m.Rows) {
		row[i] += trace * (noise() - 0.5)
	}
	linalg.Orthonormalise(row, m.RowRange(0, c))
}

// turn returns an approximation with the same fit, whose scores are as independent as FastICA can make them.
func (q *gaussianApproximation) turn(ctx context.Context, seed uint64, nonlinearity string) (*gaussianApproximation, error) {
	k, rows, at := q.k, q.x.Cols, q.mean()
	s, y := at.factors[sources].RowRange(0, k), at.factors[mixing].RowRange(0, k)
	centred := clone(s)
	for c := range k {
		kernel.Affine(centred.Row(c), 1/math.Sqrt(float64(rows)), s.Row(c), -kernel.Sum(s.Row(c))/math.Pow(float64(rows), 1.5))
	}
	covariance := kernel.ToDense(gram(centred))
	linalg.AddIdentity(covariance, 1e-14)
	power, err := linalg.Functions(ctx, covariance)
	if err != nil {
		return nil, err
	}
	whitening, colouring := power(func(v float64) float64 { return 1 / math.Sqrt(v) }), power(math.Sqrt)
	rotation := linalg.Identity(k)
	if k > 1 {
		kernel.Mul(s, kernel.FromDense(whitening), centred)
		kernel.Scale(s.Data[:k*rows], math.Sqrt(float64(rows)), s.Data[:k*rows])
		z := kernel.NewPadded[float32](k, rows)
		kernel.Copy(z, s)
		found, err := ica.Fit(ctx, ica.Data{Z: z}, ica.Options{Algorithm: "fastica", Nonlinearity: nonlinearity, Seed: seed, MaxIterations: 100, Tolerance: 1e-4})
		if err != nil {
			return nil, err
		}
		rotation = linalg.Polar(found.Unmixing)
	}
	kernel.Mul(s, kernel.FromDense(linalg.Product(rotation, whitening)), q.scores.RowRange(0, k))
	kernel.Mul(y, kernel.FromDense(linalg.Product(rotation, colouring)), q.loadings.RowRange(0, k))
	for c := 0; c < k && q.offset; c++ { // The offset hides where a source's zero is: at its most crowded value.
		zero := mode(s.Row(c))
		kernel.Affine(s.Row(c), 1, s.Row(c), -zero)
		kernel.Axpy(at.factors[mixing].Row(k), zero, y.Row(c))
	}
	turned := q.approximate(at, q.precisions, 0.5)
	turned.pooling, turned.noise = q.pooling, q.noise
	return turned, nil
}

// mode is the middle of the shortest stretch that holds a fifth of the values.
func mode(x []float64) float64 {
	var sorted []float64
	for i := 0; i < len(x); i += 1 + len(x)/2000 {
		sorted = append(sorted, x[i])
	}
	slices.Sort(sorted)
	reach, best := len(sorted)/5, 0
	for i := range len(sorted) - reach {
		if sorted[i+reach]-sorted[i] < sorted[best+reach]-sorted[best] {
			best = i
		}
	}
	return sorted[best+reach/2]
}

// ChooseOffset drops the offset unless the lower bound is higher with it. Without selection the fits that tell are quick.
func (g *Gaussian) ChooseOffset(ctx context.Context, bound int, seed uint64) error {
	var best *optimum
	worse := 0
	for _, k := range ladder(bound) {
		fit, err := g.denseFit(ctx, k, seed)
		if err != nil {
			return err
		}
		if worse++; best == nil || fit.elbo() > best.elbo() {
			best, worse = fit, 0
		} else if worse == patience {
			break
		}
	}
	// An idle component could stand in for the offset, so the two are compared without any.
	for best.k > 1 {
		fit, err := g.denseFit(ctx, best.k-1, seed)
		if err != nil {
			return err
		}
		if fit.elbo() < best.elbo() {
			break
		}
		best = fit
	}
	without := *g
	without.x = clone(g.x)
	without.DropOffset()
	fit, err := without.denseFit(ctx, best.k, seed)
	if err == nil && fit.elbo() > best.elbo() {
		*g = without
	}
	return err
}
