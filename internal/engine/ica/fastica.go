package ica

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
)

// fastICA is the symmetric fixed-point iteration of Hyvärinen (1999).
func fastICA(ctx context.Context, data Data, opts Options) (*Result, error) {
	k, z, rng := data.Z.Rows, kernel.ToDense(data.Z), opts.random()
	w := mat.NewDense(k, k, nil)
	w.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, w)
	res := &Result{Unmixing: polar(w)}
	for !res.Converged && res.Iterations < opts.MaxIterations && ctx.Err() == nil {
		var y, next mat.Dense
		y.Mul(res.Unmixing, z)
		slope := make([]float64, k)
		y.Apply(func(i, _ int, v float64) float64 { g := math.Tanh(v); slope[i] += 1 - g*g; return g }, &y)
		next.Mul(&y, z.T())
		next.Apply(func(i, j int, v float64) float64 { return v - slope[i]*res.Unmixing.At(i, j) }, &next)
		w = polar(&next)
		res.Residual = 0
		for i := range k {
			res.Residual = max(res.Residual, 1-math.Abs(mat.Dot(w.RowView(i), res.Unmixing.RowView(i))))
		}
		res.Unmixing, res.Converged, res.History = w, res.Residual < opts.Tolerance, append(res.History, res.Residual)
		res.Iterations++
	}
	return res, ctx.Err()
}

func polar(a *mat.Dense) *mat.Dense {
	var svd mat.SVD
	var u, v, q mat.Dense
	svd.Factorize(a, mat.SVDThin)
	svd.UTo(&u)
	svd.VTo(&v)
	q.Mul(&u, v.T())
	return &q
}
