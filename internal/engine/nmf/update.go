package nmf

import (
	"context"

	"github.com/icad-project/icad/internal/engine/kernel"
)

// quadratic is a form ½aᵀ·G·a that all lanes share.
type quadratic struct {
	gram    block
	inverse []float32
}

func newQuadratic(gram kernel.Mat[float64], ridge []float64) quadratic {
	k := gram.Rows
	q := quadratic{kernel.New[float32](k, k), make([]float32, k)}
	kernel.Convert(q.gram.Data, gram.Data)
	for c := range k {
		if ridge != nil {
			q.gram.Row(c)[c] += float32(ridge[c])
		}
		q.inverse[c] = reciprocal(q.gram.Row(c)[c])
	}
	return q
}

// project leaves in w.up the fixed factor times the panel's data.
func (w *worker) project(ctx context.Context) error {
	return w.overTiles(ctx, false, func(w *worker, t tile) { w.addUp(t, t.x) })
}

// penalise takes the linear penalty from w.up.
func (w *worker) penalise(linear []float64) {
	for c, v := range linear {
		kernel.Affine(w.up.Row(c), 1, w.up.Row(c), float32(-v))
	}
}

// sweepsPerProduct is how many sweeps to take on each product with the data. A sweep is
// cheap beside the product, so repeating it pays (Gillis and Glineur 2012).
func (p *pass) sweepsPerProduct() int {
	if p.sparse {
		return int(min(8, 1+p.NonZeros/int64(8*p.k*p.length(p.axis))))
	}
	return min(8, 3+p.length(p.axis.Other())/(4*p.k))
}

// halsStep lowers the least-squares objective in each lane by hierarchical alternating least squares.
func (w *worker) halsStep(q quadratic) {
	for range w.pass.sweepsPerProduct() {
		kernel.Sweep(w.a, w.up, w.zeros, q.gram, q.inverse)
	}
}

// leastSquaresRule is Lee and Seung's rule a ← a·(bx)/(bbᵀa + λ), given w.up less λ.
func (w *worker) leastSquaresRule(q quadratic, linear []float64) {
	kernel.Mul(w.down, q.gram, w.a)
	up := w.pull
	copy(up.Data, w.up.Data)
	for c, v := range linear {
		kernel.Affine(up.Row(c), 1, up.Row(c), float32(v))
		kernel.Affine(w.down.Row(c), 1, w.down.Row(c), float32(v))
	}
	kernel.Rescale(w.a.Data, up.Data, w.down.Data, leastEntry)
}

// leastSquaresLoss returns ½aᵀGa − aᵀ·up for the panel, less the penalty. With ½‖X‖², these
// add up to the loss at no cost in passes, but the sum cancels when the fit is close.
func (w *worker) leastSquaresLoss(q quadratic, o *objective) (loss float64) {
	kernel.Mul(w.down, q.gram, w.a)
	kernel.Axpy(w.down.Data, -2, w.up.Data)
	for c := range w.a.Rows {
		a := w.a.Row(c)[:w.width]
		loss += float64(kernel.Dot(a, w.down.Row(c))) / 2
		if o.linear != nil {
			loss -= o.linear[c]*float64(kernel.Sum(a)) + o.ridge[c]*float64(kernel.Dot(a, a))/2
		}
	}
	return loss
}

// multiplicativeStep is Lee and Seung's rule for any loss: each entry is scaled by the
// ratio of the two parts of its gradient. It leaves the loss before the step in w.loss.
func (w *worker) multiplicativeStep(ctx context.Context, o *objective, wantLoss bool) error {
	err := w.differentiate(ctx, o, wants{split: true, loss: wantLoss})
	kernel.Rescale(w.a.Data, w.up.Data, w.down.Data, leastEntry)
	return err
}

const (
	// Up to fewComponents, each lane's own k×k curvature costs little more than its gradient.
	// Above mostCurved it is too large to hold.
	fewComponents, mostCurved = 6, 256
	firstDamping              = 1.3
)

// newtonStep stores in step the minimum of each lane's quadratic model, within the
// bounds, by coordinate descent. The model has the gradient in w's sums, and the shared
// curvature or, if that is nil, the lane's own. Settle takes the given sweep often enough.
func (w *worker) newtonStep(step block, o *objective, shared *quadratic, settle func(sweep func())) {
	lower := w.lower
	reach := float32(1)
	if o.loss == KL {
		reach = 0.9 // KL is infinite where the model is zero, which a parabola does not know.
	}
	kernel.Scale(lower.Data, -reach, w.a.Data)
	clear(step.Data)
	if shared != nil && o.loss == KL {
		w.stretchedStep(step, lower, shared, o.damping, settle)
	} else if shared != nil {
		settle(func() { kernel.Sweep(step, w.up, lower, shared.gram, shared.inverse) })
	} else {
		inverse := w.completeCurvature(o.ridge)
		settle(func() { kernel.SweepEach(step, w.up, lower, w.curvature, inverse) })
	}
}

// completeCurvature mirrors each lane's curvature, adds the ridge, and returns the reciprocals of the diagonal.
func (w *worker) completeCurvature(ridge []float64) block {
	inverse, k := w.inverse, w.a.Rows
	for c := range k {
		for d := range c {
			copy(w.curvature.Row(c*k+d), w.curvature.Row(d*k+c))
		}
		diagonal := w.curvature.Row(c*k + c)
		if ridge != nil {
			kernel.Affine(diagonal, 1, diagonal, float32(ridge[c]))
		}
		copy(inverse.Row(c), diagonal)
	}
	// Where no cell bends the loss the gradient is constant, so a long step to the bound is right.
	kernel.Quotient(inverse.Data, w.ones[:len(inverse.Data)], leastModel)
	return inverse
}

// stretchedStep is newtonStep for a curvature that has the lane's own diagonal, from w.down, and
// the shared one's correlations. Stretching each entry turns that into the shared form.
func (w *worker) stretchedStep(step, lower block, shared *quadratic, damping float32, settle func(sweep func())) {
	stretch, shrink := w.down, w.inverse
	for c, inverse := range shared.inverse {
		kernel.Scale(stretch.Row(c), inverse*damping, stretch.Row(c))
	}
	kernel.Root(stretch.Data, leastEntry)
	kernel.Times(lower.Data, lower.Data, stretch.Data)
	copy(shrink.Data, stretch.Data)
	kernel.Quotient(shrink.Data, w.ones[:len(shrink.Data)], 0)
	kernel.Times(w.up.Data, w.up.Data, shrink.Data)
	stretched := w.stretched
	clear(stretched.Data)
	settle(func() {
		kernel.Sweep(stretched, w.up, lower, shared.gram, shared.inverse)
		kernel.Times(step.Data, stretched.Data, shrink.Data)
	})
}

// curvedStep is HALS for the losses whose curvature differs from cell to cell. It
// leaves the loss before the step in w.loss.
func (w *worker) curvedStep(ctx context.Context, o *objective, shared *quadratic, wantLoss bool) error {
	if err := w.differentiate(ctx, o, wants{loss: wantLoss, curvature: shared == nil, diagonal: shared != nil}); err != nil {
		return err
	}
	step := w.step
	w.newtonStep(step, o, shared, func(sweep func()) {
		for range max(4, w.pass.sweepsPerProduct()) {
			sweep()
		}
	})
	if kernel.Axpy(w.a.Data, 1, step.Data); o.loss == KL {
		atLeast(w.a.Data, leastEntry)
	}
	return nil
}
