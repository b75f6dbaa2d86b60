package nmf

import (
	"context"

	"github.com/icad-project/icad/internal/engine/kernel"
)

// solveDivergence moves the start inside the bounds, where KL is finite, and refines it.
func (w *worker) solveDivergence(ctx context.Context, o *objective, q quadratic, sums block) error {
	var totals laneSums
	kernel.Mul(kernel.Wrap(totals[:], 1, lanes), sums, w.a)
	for c, sum := range sums.Data {
		kernel.Axpy(w.a.Row(c), 0.01*reciprocal(sum)/float32(w.a.Rows), totals[:])
	}
	// The multiplicative rule is best far from the answer, where sparse counts leave the start.
	steps := 0
	if w.pass.sparse && w.a.Rows > mostCurved {
		steps = o.mostSteps // It is all that there is.
	} else if w.pass.sparse {
		steps = 20
	}
	for range steps {
		if err := w.multiplicativeStep(ctx, o, false); err != nil {
			return err
		}
	}
	for i := 0; i < len(w.a.Data) && steps > 0; i++ {
		if totals[i%lanes] == 0 { // The rule has lifted the zeros of an empty row.
			w.a.Data[i] = 0
		}
	}
	return w.solveNewton(ctx, o, q)
}

// solveNewton runs Newton's method in each lane. A lane's own curvature costs k/2 products,
// so for as long as that would take it tries the shared one.
func (w *worker) solveNewton(ctx context.Context, o *objective, q quadratic) error {
	const freshDiagonals = 3 // After these steps the diagonal changes slowly, and it costs a product.
	k, step, pull, last, diagonal := w.a.Rows, w.step, w.pull, w.last, w.diagonal
	sharedSteps, ownSteps := k+8, max(1, o.mostSteps/10)
	if w.pass.sparse || k <= fewComponents {
		sharedSteps = 0
	}
	if k > mostCurved {
		sharedSteps, ownSteps = o.mostSteps, 0
	}
	clear(last.Data)
	var before, stride laneSums // Before is the pull along the last step, at its start.
	i, solved := 0, false
	for ; i < min(o.mostSteps, sharedSteps+ownSteps) && !solved; i++ {
		shared, precision, overshoot := &q, 10*o.solved, float32(1)
		if i >= sharedSteps {
			shared, overshoot = nil, 0.5
		}
		if i >= sharedSteps+2 {
			precision = o.solved / 4
		}
		fresh := shared != nil && (i < freshDiagonals || i%8 == 7)
		if err := w.differentiate(ctx, o, wants{curvature: shared == nil, diagonal: fresh}); err != nil {
			return err
		}
		copy(pull.Data, w.up.Data)
		after := w.dots(pull, last)
		if fresh {
			copy(diagonal.Data, w.down.Data)
		}
		if shared != nil {
			copy(w.down.Data, diagonal.Data)
			w.lengthen(&stride, before, after)
		}
		w.newtonStep(step, o, shared, func(sweep func()) { w.settle(ctx, step, o.mostSteps, precision, sweep) })
		w.retreat(step, last, before, after, overshoot)
		kernel.Axpy(w.a.Data, 1, step.Data)
		before, solved = w.dots(pull, step), w.isSmall(step, o.solved)
		copy(last.Data, step.Data)
	}
	w.dropVanishing(last, o.solved)
	w.pass.tally(i, solved)
	return ctx.Err()
}

// lengthen scales each lane's pull by the stride that would have been right for its last step
// (Barzilai and Borwein 1988). That makes up for much of what the shared curvature lacks.
func (w *worker) lengthen(stride *laneSums, before, after laneSums) {
	const shortest, longest = 0.5, 2.5
	for lane, last := range stride {
		stride[lane] = 1
		if bend := before[lane] - after[lane]; before[lane] > 0 && bend > 0 {
			stride[lane] = min(max(last*before[lane]/bend, shortest), longest)
		}
	}
	for c := range w.up.Rows {
		kernel.Times(w.up.Row(c), w.up.Row(c), stride[:])
	}
}

// retreat replaces the step by part of the way back, in the lanes where the last one went too
// far. The loss is convex along a step, so a strong pull back at its end shows that.
func (w *worker) retreat(step, last block, before, after laneSums, overshoot float32) {
	for lane := range w.width {
		if before[lane] > 0 && after[lane] < -overshoot*before[lane] {
			back := min(0.8, after[lane]/(after[lane]-before[lane]))
			for i := lane; i < len(step.Data); i += lanes {
				step.Data[i] = -back * last.Data[i]
			}
		}
	}
}

// dropVanishing zeroes the entries that are negligible and were still falling at full speed.
func (w *worker) dropVanishing(last block, solved float32) {
	sizes := w.dots(w.a, w.a)
	for i, v := range w.a.Data {
		if v < 0 || (v*v < solved*solved*sizes[i%lanes] && last.Data[i] < -8*v) {
			w.a.Data[i] = 0
		}
	}
}

// solveAbsolute reweights least squares, and sharpens the knee on the way down to o's.
func (w *worker) solveAbsolute(ctx context.Context, o objective) error {
	// Near a corner the steps stay long while the loss no longer moves, so they have a looser bound.
	const sharpening, momentum, looseness = 0.7, 0.5, 5
	last, step, before := o.knee, w.step, w.pull
	o.knee /= kneeShare
	copy(before.Data, w.a.Data)
	i, solved := 0, false
	for ; i < o.mostSteps && !solved; i++ {
		var err error
		if kernel.Extrapolate(w.a.Data, before.Data, momentum); w.a.Rows > mostCurved {
			atLeast(w.a.Data, leastEntry)
			err = w.multiplicativeStep(ctx, &o, false)
		} else {
			err = w.curvedStep(ctx, &o, nil, false)
		}
		if err != nil {
			return err
		}
		kernel.Sub(step.Data, w.a.Data, before.Data)
		solved = o.knee == last && w.isSmall(step, looseness*o.solved)
		o.knee = max(last, sharpening*o.knee)
	}
	w.pass.tally(i, solved)
	return nil
}
