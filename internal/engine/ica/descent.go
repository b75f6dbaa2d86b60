package ica

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
)

// point is an unmixing matrix with what one pass says of it. Gradients and steps
// are relative: a step D leads to about (I + D)·W.
type point struct {
	w *mat.Dense
	*moments
	covariance *mat.Dense
	loss       float64
	// lossScale is the size of the terms that made loss, which sets its rounding error.
	lossScale float64
	gradient  *mat.Dense
	// precondition multiplies a gradient, in place, by an estimate of the inverse Hessian.
	precondition func(g []float64)
	// stiffness, if set, divides entry (i, j) of the gradient before it is compared with the tolerance.
	stiffness func(i, j int) float64
}

func (p *point) variance(i int) float64 { return p.covariance.At(i, i) }

// objective is a function of the unmixing matrix, and the set of matrices to search.
type objective interface {
	shape(row int) shape
	// assess fills in the loss, the gradient and the preconditioner from the moments.
	assess(p *point)
	// adapt may change the function to suit an accepted point, and reports whether it did.
	adapt(p *point) bool
	move(w, step *mat.Dense) *mat.Dense
	// significance is each component's departure from a Gaussian, in standard errors.
	significance(s *stage, p *point) []float64
}

// descent is preconditioned L-BFGS on relative steps (Ablin, Cardoso and Gramfort 2018).
// With no memory it is gradient descent, with the step length of Barzilai and Borwein.
type descent struct {
	*stage
	objective
	memory int
	at     *point
	// steps and changes are the last steps taken, and what each did to the gradient.
	steps, changes [][]float64
}

func (d *descent) evaluate(ctx context.Context, w *mat.Dense) (*point, error) {
	m, err := d.pass(ctx, w, d.shape)
	if err != nil {
		return nil, err
	}
	p := &point{w: w, moments: m, covariance: d.covariance(w)}
	d.reassess(p)
	return p, nil
}

func (d *descent) reassess(p *point) {
	d.assess(p)
	d.dropSettled(linalg.Cells(p.gradient))
}

// dropSettled zeroes the entries between components that have been given up as Gaussian.
func (d *descent) dropSettled(entries []float64) {
	for i, k := 0, len(d.gaussian); i < k; i++ {
		for j := range k {
			if i != j && d.settled(i, j) {
				entries[i*k+j] = 0
			}
		}
	}
}

func (d *descent) forget() { d.steps, d.changes = nil, nil }

func (d *descent) residual() (largest float64) {
	if d.at.stiffness == nil {
		return floats.Norm(linalg.Cells(d.at.gradient), math.Inf(1))
	}
	for i := range d.components() {
		for j, g := range d.at.gradient.RawRowView(i) {
			largest = max(largest, math.Abs(g)/d.at.stiffness(i, j))
		}
	}
	return largest
}

// minimise descends from the stage's matrix until it converges or stalls.
func (d *descent) minimise(ctx context.Context) error {
	if err := d.begin(ctx); err != nil {
		return err
	}
	return d.proceed(ctx, d.limit)
}

// begin evaluates the stage's matrix.
func (d *descent) begin(ctx context.Context) (err error) {
	if d.at, err = d.evaluate(ctx, d.Unmixing); err != nil {
		return err
	}
	if d.adapt(d.at) {
		d.reassess(d.at)
	}
	d.judge(d.residual())
	return nil
}

// proceed takes at most the given number of steps.
func (d *descent) proceed(ctx context.Context, steps int) error {
	for ; steps > 0 && !d.Converged && !d.exhausted(); steps-- {
		next, step, err := d.lineSearch(ctx, d.direction())
		switch {
		case err != nil:
			return err
		case next != nil:
			d.accept(next, step)
		case d.steps != nil:
			d.forget()
		case d.last && !d.precise: // Rounding hides the way down.
			d.precise = true
			if err := d.begin(ctx); err != nil {
				return err
			}
		default:
			return nil
		}
	}
	return nil
}

func (d *descent) accept(next *point, step []float64) {
	change := make([]float64, len(step))
	kernel.Sub(change, linalg.Cells(next.gradient), linalg.Cells(d.at.gradient))
	if kernel.Dot(step, change) > 0 { // Other pairs would make the estimate indefinite.
		oldest := max(0, len(d.steps)+1-max(1, d.memory))
		d.steps, d.changes = append(d.steps[oldest:], step), append(d.changes[oldest:], change)
	}
	d.at, d.Unmixing = next, next.w
	gaveUp := d.watchGaussians(func() []float64 { return d.objective.significance(d.stage, next) })
	if d.adapt(next) || gaveUp {
		d.reassess(next)
		d.forget()
	}
	d.record(d.residual())
}

// direction is the two-loop recursion of L-BFGS.
func (d *descent) direction() []float64 {
	q := slices.Clone(linalg.Cells(d.at.gradient))
	remembered := min(d.memory, len(d.steps))
	alpha, curvature := make([]float64, remembered), make([]float64, remembered)
	for i := remembered - 1; i >= 0; i-- {
		curvature[i] = kernel.Dot(d.steps[i], d.changes[i])
		alpha[i] = kernel.Dot(d.steps[i], q) / curvature[i]
		kernel.Axpy(q, -alpha[i], d.changes[i])
	}
	d.at.precondition(q)
	if last := len(d.steps) - 1; last >= 0 && d.memory == 0 {
		scaled := slices.Clone(d.changes[last])
		d.at.precondition(scaled)
		kernel.Scale(q, kernel.Dot(d.steps[last], d.changes[last])/kernel.Dot(scaled, d.changes[last]), q)
	}
	for i := range remembered {
		kernel.Axpy(q, alpha[i]-kernel.Dot(d.changes[i], q)/curvature[i], d.steps[i])
	}
	d.dropSettled(q)
	// No entry passes ½, beyond which a quadratic model of a turn means nothing.
	kernel.Scale(q, -1/max(1, 2*floats.Norm(q, math.Inf(1))), q)
	return q
}

// lineSearch backtracks until Armijo's condition holds. It returns nil if that never happens.
func (d *descent) lineSearch(ctx context.Context, step []float64) (*point, []float64, error) {
	const armijo, tries = 1e-4, 12
	rounding := 5e-7 * d.at.lossScale
	if d.precise {
		rounding *= 1e-7
	}
	k := d.components()
	for range tries {
		slope := kernel.Dot(linalg.Cells(d.at.gradient), step)
		if !(slope < 0) {
			break
		}
		next, err := d.evaluate(ctx, d.move(d.at.w, mat.NewDense(k, k, step)))
		if err != nil {
			return nil, nil, err
		}
		rise := next.loss - d.at.loss
		if math.Abs(rise) < rounding { // The slopes at both ends are still exact enough to integrate.
			rise = (slope + kernel.Dot(linalg.Cells(next.gradient), step)) / 2
		}
		if rise <= armijo*slope {
			return next, step, nil
		}
		shrink := 0.1
		if toMinimum := slope / (2 * (slope - rise)); toMinimum > shrink { // False for a NaN too.
			shrink = min(0.5, toMinimum)
		}
		kernel.Scale(step, shrink, step)
	}
	return nil, nil, nil
}
