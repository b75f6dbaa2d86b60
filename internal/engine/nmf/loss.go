package nmf

import (
	"context"
	"math"

	"github.com/icad-project/icad/internal/engine/kernel"
)

// Loss measures how far a model is from the data.
type Loss string

// The losses, by their parameter's values.
const (
	Frobenius Loss = "frobenius" // ½ Σ (x − y)²
	KL        Loss = "kl"        // Σ x·ln(x/y) − x + y
	L1        Loss = "l1"        // Σ |x − y|
)

// The data's largest value is 1 inside, so these bounds are relative to it.
const (
	// leastEntry keeps a factor's entries where a multiplicative rule can still raise them.
	leastEntry = 1e-12
	// leastModel bounds a divisor, and is large enough that x/y² stays within float32.
	leastModel = 1e-16
)

// unit converts a loss from the inner scale to the data's.
func (l Loss) unit(scale float64) float64 {
	if l == Frobenius {
		return scale * scale
	}
	return scale
}

func (l Loss) ofCell(x, y float64) float64 {
	switch {
	case l == Frobenius:
		return (x - y) * (x - y) / 2
	case l == L1:
		return math.Abs(x - y)
	case x == 0:
		return y
	}
	return x*math.Log(x/y) - x + y
}

// objective is what the lanes of one pass minimise: the loss, plus
// linear[c]·a + ½·ridge[c]·a² for each entry a of component c.
type objective struct {
	loss Loss
	// knee is the residual below which the L1 loss is rounded off, so that it has a curvature.
	knee          float32
	linear, ridge []float64 // nil for no penalty
	// mostSteps and solved are the Effort of a Solve.
	mostSteps int
	solved    float32
	// damping stiffens a curvature that is only estimated, so that steps do not go too far.
	damping float32
	// sums has those of the fixed factor, if they stand in for a sum over cells: see isPlainKL.
	sums []float64
}

// isPlainKL reports whether the loss is KL with no weights. The zeros of the data
// then only add the model's total, so they need no visit.
func (d *Data) isPlainKL(loss Loss) bool { return loss == KL && !d.weighted }

// isLeastSquares reports whether all lanes share one quadratic form.
func (d *Data) isLeastSquares(loss Loss) bool { return loss == Frobenius && !d.weighted }

// wants says which sums a solver needs besides the gradient.
type wants struct {
	// split keeps the gradient as down − up, both positive. Otherwise up is minus the gradient.
	split           bool
	loss, curvature bool
	// diagonal leaves in down the diagonal of the curvature, for dense data under KL.
	diagonal bool
}

// differentiate leaves in w's sums the derivatives of the objective at w.a.
// The loss leaves out the penalty. Sparse data need KL.
func (w *worker) differentiate(ctx context.Context, o *objective, want wants) error {
	plain := w.pass.isPlainKL(o.loss)
	err := w.overTiles(ctx, want.curvature, func(w *worker, t tile) {
		if o.loss == KL {
			w.addDivergence(t, want)
		} else {
			w.addSquares(t, o, want)
		}
	})
	for c := range w.a.Rows {
		constant, ridge := 0.0, 0.0
		if plain {
			constant = o.sums[c]
		}
		if plain && want.loss && w.pass.sparse {
			w.loss += constant * float64(kernel.Sum(w.a.Row(c)[:w.width]))
		}
		if o.linear != nil {
			constant, ridge = constant+o.linear[c], o.ridge[c]
		}
		if constant == 0 && ridge == 0 {
			continue
		}
		extra := aligned(&w.brief, lanes)
		kernel.Affine(extra, float32(ridge), w.a.Row(c), float32(constant))
		if want.split {
			kernel.Axpy(w.down.Row(c), 1, extra)
		} else {
			kernel.Axpy(w.up.Row(c), -1, extra)
		}
	}
	return err
}

// addDivergence adds a tile under KL, whose gradient is w − w·x/y and curvature w·x/y².
func (w *worker) addDivergence(t tile, want wants) {
	model, x := w.predict(t), t.x
	var curvature []float32
	if want.curvature || want.diagonal {
		curvature = w.cells(1, t)
		copy(curvature, model)
	}
	if t.w != nil { // The divergence of w·x from w·y is w times that of x from y.
		x = w.cells(2, t)
		kernel.Times(x, t.x, t.w)
		kernel.Times(model, model, t.w)
	}
	if want.loss {
		if w.pass.sparse {
			w.loss -= float64(kernel.Sum(model)) // The whole model's total is added later.
		}
		w.loss += kernel.Divergence(model, x, leastModel)
	} else {
		kernel.Quotient(model, x, leastModel)
	}
	pull := model
	if t.w != nil {
		kernel.Times(pull, pull, t.w)
	}
	if want.curvature {
		kernel.Quotient(curvature, pull, leastModel)
		w.addCurvature(t, curvature)
	} else if want.diagonal {
		kernel.Quotient(curvature, pull, leastModel)
		w.addDiagonal(t, curvature)
	}
	if t.w != nil && want.split {
		w.addDown(t, t.w)
	} else if t.w != nil {
		kernel.Sub(pull, pull, t.w)
	}
	w.addUp(t, pull)
}

// addSquares adds a tile under weighted least squares, which for L1 is the parabola that lies above it.
func (w *worker) addSquares(t tile, o *objective, want wants) {
	model, weights, pull := w.predict(t), t.w, w.cells(2, t)
	if weights == nil {
		weights = w.ones[:len(t.x)]
	}
	if o.loss == L1 {
		reweighted := w.cells(1, t)
		w.loss += kernel.Huber(reweighted, t.x, model, weights, o.knee)
		weights = reweighted
	}
	residual := w.cells(3, t)
	kernel.Sub(residual, t.x, model)
	kernel.Times(pull, residual, weights)
	if o.loss == Frobenius {
		w.loss += float64(kernel.Dot(pull, residual)) / 2
	}
	if want.split {
		kernel.Times(pull, t.x, weights)
		kernel.Times(model, model, weights)
		w.addDown(t, model)
	}
	if w.addUp(t, pull); want.curvature {
		w.addCurvature(t, weights)
	}
}

// addError adds a tile's weighted squared residuals to w.loss. For a sparse tile it
// takes away the squares of the model, because the caller adds those of all cells.
func (w *worker) addError(t tile) {
	model := w.predict(t)
	if w.pass.sparse {
		for i, y := range model {
			w.loss += float64(t.x[i]) * (float64(t.x[i]) - 2*float64(y))
		}
		return
	}
	kernel.Sub(model, t.x, model)
	weighted := model
	if t.w != nil {
		weighted = w.cells(1, t)
		kernel.Times(weighted, model, t.w)
	}
	w.loss += float64(kernel.Dot(weighted, model))
}

// Penalties are the strengths of the L1 penalty on each factor, by Axis.
//
// The penalty is Σ over components of ‖a‖₁·‖b‖₂, for the penalised factor a and the other
// b: the L1 norm of a when b has unit length. No rescaling of the two can evade it.
type Penalties [2]float64

// penaltyUnit is what a strength of 1 means: a threshold of a typical cell under
// least squares, and one unit of the other losses for each unit of the factor.
func (d *Data) penaltyUnit(loss Loss) float64 {
	if loss == Frobenius {
		return math.Sqrt(d.squares / d.weight)
	}
	return 1
}

// terms returns the penalty on the entries of axis, and the penalty's present value. The
// length of a component enters through the parabola above it, so lowering this lowers the whole.
func (p Penalties) terms(unit float64, f [2]factor, axis Axis) (linear, ridge []float64, value float64) {
	if p == (Penalties{}) {
		return nil, nil, 0
	}
	own, other := unit*p[axis], unit*p[axis.Other()]
	linear, ridge = f[axis.Other()].norms(), f[axis.Other()].sums()
	norms, sums := f[axis].norms(), f[axis].sums()
	for c := range linear {
		value += own*linear[c]*sums[c] + other*ridge[c]*norms[c]
		linear[c] *= own
		ridge[c] *= other / max(norms[c], leastEntry)
	}
	return linear, ridge, value
}
