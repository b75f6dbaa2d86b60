package factor

import (
	"context"
	"math"

	"github.com/icad-project/icad/internal/engine/kernel"
)

// leavesStructure reports whether the Pearson residuals of dense counts have a direction that stands above the
// Marchenko-Pastur edge. The lower bound treats the split of each count as nearly known. Where components overlap
// much that costs it more than a weak one gains, so it can miss what the sampler, and this test, see plainly.
func (p *Poisson) leavesStructure(ctx context.Context, at *state) (bool, error) {
	if p.dense.Rows == 0 {
		return false, nil
	}
	r := kernel.New[float32](p.dense.Rows, p.dense.Cols)
	rates := kernel.New[float64](1, r.Cols)
	for i := 0; i < r.Rows && ctx.Err() == nil; i++ {
		kernel.TMul(rates, at.factors[sources].ColRange(i, i+1), at.factors[mixing])
		for j, x := range p.dense.Row(i) {
			r.Row(i)[j] = float32((float64(x) - rates.Data[j]) / math.Sqrt(rates.Data[j]+leastEntry))
		}
	}
	for _, gap := range p.gaps {
		r.Row(int(gap.row))[gap.col] = 0
	}
	// The fit has taken k dimensions from each side.
	rows, cols := float64(r.Rows-at.k), float64(r.Cols-at.k)
	if min(rows, cols) < 2 {
		return false, nil
	}
	dampen(r, rows*cols/float64(len(r.Data)))
	top, err := topEigenvalue(ctx, r)
	const tracyWidom = 3 // Gaussian noise passes this about twice in a thousand.
	edge := math.Sqrt(rows) + math.Sqrt(cols)
	return top > edge*(edge+tracyWidom*math.Cbrt(1/math.Sqrt(rows)+1/math.Sqrt(cols))), err
}

// dampen shrinks the rows and columns whose mean square is above what Poisson noise leaves, so counts that are
// merely overdispersed ask for no further component. The shorter of the two vary more by chance, and are allowed to.
func dampen(r kernel.Mat[float32], meanSquare float64) {
	lenient := meanSquare * (1 + 3*math.Sqrt(2/float64(min(r.Rows, r.Cols))))
	if r.Cols <= r.Rows {
		dampenRows(r, lenient)
		dampenColumns(r, meanSquare)
	} else {
		dampenColumns(r, lenient)
		dampenRows(r, meanSquare)
	}
}

func damping(squares float32, n int, limit float64) float32 {
	return float32(math.Sqrt(min(1, limit*float64(n)/float64(squares))))
}

func dampenRows(r kernel.Mat[float32], limit float64) {
	for i := range r.Rows {
		kernel.Scale(r.Row(i), damping(kernel.Dot(r.Row(i), r.Row(i)), r.Cols, limit), r.Row(i))
	}
}

func dampenColumns(r kernel.Mat[float32], limit float64) {
	gains, squared := make([]float32, r.Cols), make([]float32, r.Cols)
	for i := range r.Rows {
		kernel.Times(squared, r.Row(i), r.Row(i))
		kernel.Axpy(gains, 1, squared)
	}
	for j, sum := range gains {
		gains[j] = damping(sum, r.Rows, limit)
	}
	for i := range r.Rows {
		kernel.Times(r.Row(i), r.Row(i), gains)
	}
}

// topEigenvalue is that of rᵀr, from below, by power iteration.
func topEigenvalue(ctx context.Context, r kernel.Mat[float32]) (value float64, err error) {
	const rounds = 40
	v, next, rng := make([]float32, r.Cols), make([]float32, r.Cols), stream(0, 0)
	for j := range next {
		next[j] = float32(rng.NormFloat64())
	}
	for round := 0; round < rounds && ctx.Err() == nil; round++ {
		if value = math.Sqrt(float64(kernel.Dot(next, next))); value == 0 {
			break
		}
		kernel.Scale(v, float32(1/value), next)
		clear(next)
		for i := range r.Rows {
			kernel.Axpy(next, kernel.Dot(r.Row(i), v), r.Row(i))
		}
	}
	return value, ctx.Err()
}

// extend adds components to the maximum-likelihood fit for as long as its residuals ask for them. The
// result is a start for chains: climbing its bound would only lose the weak components again.
func (p *Poisson) extend(ctx context.Context, from approximation, bound int, seed uint64) (approximation, error) {
	at := from.mean()
	if more, err := p.leavesStructure(ctx, at); at.k >= bound || !more {
		return from, err
	}
	for k := at.k; ; k++ {
		q, fit, err := p.likeliest(ctx, k, seed, 1e-6)
		if err != nil {
			return nil, err
		}
		more, err := p.leavesStructure(ctx, fit)
		switch {
		case err != nil:
			return nil, err
		case more && k < bound:
		case k == at.k: // What was left over came from the priors.
			return from, nil
		default:
			_, err = q.step(ctx)
			return q, err
		}
	}
}
