package nmf

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
)

// Criterion is what, besides a fixed factor, decides the other one. It is stored with
// a model, so its tags are a stored format. Its numbers are in the data's units.
type Criterion struct {
	Loss Loss `json:"loss"`
	// Knee is the residual below which the L1 loss is rounded off.
	Knee float64 `json:"knee,omitempty"`
	// Tether is the weight of the guesses that fill gaps.
	Tether float32 `json:"tether,omitempty"`
	// Linear and Ridge give each component's penalty, linear·a + ½·ridge·a² on each
	// entry a, when the fixed factor has unit length. They are nil for none.
	Linear []float64 `json:"linear,omitempty"`
	Ridge  []float64 `json:"ridge,omitempty"`
}

// Effort bounds the work of Solve. Zeros take the defaults, with which every fit ends.
type Effort struct {
	// MaxIterations counts Newton's steps or, under least squares, rounds of sweeps.
	MaxIterations int
	// Tolerance is the share of a row's length below which a step ends the work on it.
	Tolerance float64
}

// The defaults of Effort. Coordinate descent takes shorter steps than Newton's method, so its bound is stricter.
const (
	SolveIterations, SolveTolerance = 500, 2e-4
	sweepStrictness                 = 20
)

// DictionaryCriterion returns the criterion for coding d with k given components, under an L1 penalty.
func (d *Data) DictionaryCriterion(ctx context.Context, loss Loss, k int, penalty float64) (Criterion, error) {
	c := Criterion{Loss: loss}
	if penalty > 0 {
		c.Linear, c.Ridge = make([]float64, k), make([]float64, k)
		fill(c.Linear, penalty*d.penaltyUnit(loss)*loss.unit(d.scale())/d.scale())
	}
	knees, err := d.kneeSchedule(ctx, loss)
	c.Knee = knees.last * d.scale()
	return c, err
}

// Solve finds the factor that spans axis, given the other one. Every fit ends with it,
// so applying a model to its own data returns the fit's factor. The answer does
// not depend on the order or the scale of the given components.
func Solve(ctx context.Context, d *Data, axis Axis, given *mat.Dense, criterion Criterion, effort Effort) (*Model, error) {
	order, gain := canonical(given)
	var f [2]factor
	f[axis.Other()], f[axis] = factorOf(given, order, gain), newFactor(len(order), d.length(axis))
	o := d.objective(criterion, order, f[axis.Other()])
	const finest = 4e-6 // A smaller step is float32's rounding.
	o.mostSteps, o.solved = cmp.Or(effort.MaxIterations, o.mostSteps), max(finest, cmp.Or(float32(effort.Tolerance), o.solved))
	s := d.workshop(len(order))
	s.slack = criterion.Tether
	if err := s.solve(ctx, axis, f, o); err != nil {
		return nil, err
	}
	s.slack = 0 // The figures are of observed cells alone.
	model, err := s.measure(ctx, axis, f, o, order)
	if err != nil {
		return nil, err
	}
	model.SolveSteps, model.Solved = s.steps, !s.unsolved
	kernel.Scale(gain, d.scale(), gain)
	model.Criterion, model.Factors[axis.Other()], model.Factors[axis] = criterion, given, f[axis].dense(order, gain)
	return model, nil
}

// canonical orders components by their shape alone, and returns the gains that give them unit length.
func canonical(given *mat.Dense) (order []int, gain []float64) {
	lengths, shapes := columnNorms(given, L2Norm), make([]float64, given.RawMatrix().Cols)
	for i := range given.RawMatrix().Rows {
		kernel.Axpy(shapes, math.Sqrt(float64(i+2)), given.RawRowView(i))
	}
	for c, length := range lengths {
		if length == 0 {
			lengths[c] = math.Inf(1)
		}
	}
	order = inOrder(len(lengths))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(shapes[b]/lengths[b], shapes[a]/lengths[a]) })
	for _, c := range order {
		gain = append(gain, 1/lengths[c])
	}
	return order, gain
}

// objective converts a criterion to the inner scale, for a fixed factor whose components are in the given order.
func (d *Data) objective(c Criterion, order []int, fixed factor) *objective {
	scale := d.scale()
	o := &objective{loss: c.Loss, knee: float32(max(c.Knee/scale, leastEntry)), damping: firstDamping, mostSteps: SolveIterations, solved: SolveTolerance}
	if d.isPlainKL(c.Loss) {
		o.sums = fixed.sums()
	}
	perUnit := scale / c.Loss.unit(scale)
	for i := 0; i < len(order) && c.Linear != nil; i++ {
		o.linear, o.ridge = append(o.linear, c.Linear[order[i]]*perUnit), append(o.ridge, c.Ridge[order[i]]*perUnit*scale)
	}
	return o
}

// solve starts each lane from least squares, and goes on by Newton's method if the loss is another.
func (s *workshop) solve(ctx context.Context, axis Axis, f [2]factor, o *objective) error {
	fixed := f[axis.Other()]
	q, err := s.solveLeastSquares(ctx, axis, f, o)
	if err != nil || s.isLeastSquares(o.loss) {
		return err
	}
	p, err := s.begin(ctx, axis, fixed)
	if err != nil {
		return err
	}
	sums := kernel.New[float32](1, s.k)
	kernel.Convert(sums.Data, fixed.sums())
	_, err = p.eachPanel(ctx, f[axis], func(w *worker) error {
		switch o.loss {
		case KL:
			return w.solveDivergence(ctx, o, q, sums)
		case L1:
			return w.solveAbsolute(ctx, *o)
		default:
			return w.solveNewton(ctx, o, q)
		}
	})
	return err
}

// solveLeastSquares solves exactly if the loss is least squares, and else roughly, as a start.
// It returns the quadratic form that it used.
func (s *workshop) solveLeastSquares(ctx context.Context, axis Axis, f [2]factor, o *objective) (q quadratic, err error) {
	fixed, linear, precision := f[axis.Other()], []float64(nil), float32(3e-2)
	if o.loss == KL {
		var emphasis []float32
		if emphasis, err = s.emphasis(ctx, axis.Other()); err == nil {
			fixed = newFactor(fixed.k, fixed.n)
			q, err = emphasised(ctx, f[axis.Other()], emphasis, fixed)
			err = cmp.Or(err, fixed.weigh(ctx, fixed, emphasis))
		}
	} else {
		var ridge []float64
		if o.loss == Frobenius {
			linear, ridge = o.linear, o.ridge
		}
		var products kernel.Mat[float64]
		products, err = gram[float64](ctx, fixed)
		q = newQuadratic(products, ridge)
	}
	if err != nil {
		return q, err
	}
	if s.isLeastSquares(o.loss) {
		precision = max(o.solved/sweepStrictness, 2e-6)
	}
	p, err := s.begin(ctx, axis, fixed)
	if err != nil {
		return q, err
	}
	_, err = p.eachPanel(ctx, f[axis], func(w *worker) error {
		if err := w.project(ctx); err != nil {
			return err
		}
		w.penalise(linear)
		rounds, settled := w.settle(ctx, w.a, o.mostSteps, precision, func() { kernel.Sweep(w.a, w.up, w.zeros, q.gram, q.inverse) })
		if s.isLeastSquares(o.loss) {
			s.tally(rounds, settled)
		}
		return ctx.Err()
	})
	return q, err
}

// tally records how the work on one panel ended.
func (s *workshop) tally(steps int, solved bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.steps, s.unsolved = max(s.steps, steps), s.unsolved || !solved
}

// settle repeats a sweep of x until a round of them moves it by less than the share precision of w.a.
func (w *worker) settle(ctx context.Context, x block, mostRounds int, precision float32, sweep func()) (rounds int, settled bool) {
	const round = 8
	moved := w.down
	for ; rounds < mostRounds && !settled && ctx.Err() == nil; rounds++ {
		copy(moved.Data, x.Data)
		for range round {
			sweep()
		}
		kernel.Sub(moved.Data, moved.Data, x.Data)
		settled = w.isSmall(moved, precision)
	}
	return rounds, settled
}
