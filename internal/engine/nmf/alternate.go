package nmf

import (
	"context"
	"errors"
	"math"

	"github.com/icad-project/icad/internal/engine/kernel"
)

// descent alternates between the two factors of one start.
type descent struct {
	*workshop
	Options
	f [2]factor
	// last has each factor as it was before its extrapolation.
	last [2]factor
	pace momentum
	knee float32
	// emphasis and emphasised serve dense KL fits: see Data.emphasis.
	emphasis   [2][]float32
	emphasised [2]factor
	damping    float32
	// precise asks for the least-squares loss from the residuals themselves.
	precise bool
	// sketch, while it is set, stands in for the data.
	sketch *sketch
	// startsNearItsEnd is true once a sketch has done most of the work.
	startsNearItsEnd bool
}

// outcome is how a descent ended.
type outcome struct {
	// history has the objective after each iteration, and lowest the least of them.
	history   []float64
	lowest    float64
	stoppedBy StopReason
}

// run iterates until the loss or the factors settle, and leaves the best mixing factor in s.f.
func (s *descent) run(ctx context.Context) (outcome, error) {
	s.last = [2]factor{s.f[Sources].clone(), s.f[Mixing].clone()}
	out, best, previous := outcome{lowest: math.Inf(1), stoppedBy: OutOfSteps}, s.f[Mixing].clone(), s.f[Mixing].clone()
	knees, err := s.kneeSchedule(ctx, s.Loss)
	if err != nil {
		return out, err
	}
	var lows []float64
	s.damping = firstDamping
	for i := 0; i < s.MaxIterations && out.stoppedBy == OutOfSteps; i++ {
		s.knee, s.slack = knees.at(i), s.tether(out.lowest)
		loss, err := s.iterate(ctx)
		if err != nil {
			return out, err
		}
		rose := i > 0 && !(loss <= out.history[i-1])
		if rose && s.Solver == Multiplicative {
			out.stoppedBy = LossSettled // These rules cannot raise the loss, so rounding has taken over.
			break
		}
		if math.IsNaN(loss) {
			return out, errors.New("nmf: the loss is not a number")
		}
		if s.damping = max(firstDamping, 0.98*s.damping); rose {
			s.damping *= 1.3
		}
		if loss < out.lowest {
			out.lowest = loss
			copy(best.data, s.f[Mixing].data)
		}
		if err := s.extrapolate(ctx, s.pace.next(rose)); err != nil {
			return out, err
		}
		out.history, lows = append(out.history, loss), append(lows, out.lowest)
		if moved := relativeChange(previous, s.last[Mixing]); knees.at(i) == knees.at(max(0, i-window)) && (i >= window || s.Loss != L1) {
			out.stoppedBy = s.reasonToStop(lows, moved, rose)
		}
		s.report(lows)
	}
	s.f = [2]factor{s.last[Sources], best}
	return out, nil
}

// isDenseKL reports whether the descent makes its first approach by χ².
func (s *descent) isDenseKL() bool { return s.Loss == KL && !s.sparse && s.Solver != Multiplicative }

// momentum is Nesterov's schedule, started again whenever the loss rises (O'Donoghue and Candès 2015).
type momentum struct{ steps float64 }

func (m *momentum) next(rose bool) float32 {
	if rose {
		m.steps *= 0.3
		return 0
	}
	m.steps++
	return float32(m.steps / (m.steps + 3))
}

// extrapolate moves both factors on along their last step. Doing so after each half of an
// iteration instead would feed one factor's overshoot to the other, and ring for beta above ½.
func (s *descent) extrapolate(ctx context.Context, beta float32) error {
	const mostRatio, costPerEntry = 4, 8
	if s.Solver == Multiplicative {
		beta = 0
	}
	for axis, f := range s.f {
		size := s.k * lanes
		if err := eachPiece(ctx, f.panels(), float64(costPerEntry*size), func(start, end int) error {
			now, last := f.data[start*size:end*size], s.last[axis].data[start*size:]
			if s.Solver == HALS && s.Loss != KL {
				kernel.Extrapolate(now, last, beta)
			} else {
				kernel.ExtrapolateRatio(now, last, beta, mostRatio)
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

// iterate updates the sources and then the mixing, and returns the objective in the second half.
func (s *descent) iterate(ctx context.Context) (float64, error) {
	if _, err := s.update(ctx, Sources, false); err != nil {
		return 0, err
	}
	return s.update(ctx, Mixing, true)
}

// update takes one step on every panel of a factor.
func (s *descent) update(ctx context.Context, axis Axis, wantLoss bool) (float64, error) {
	fixed := s.f[axis.Other()]
	p, err := s.begin(ctx, axis, fixed)
	if err != nil {
		return 0, err
	}
	unit := s.penaltyUnit(s.Loss)
	linear, ridge, penalty := s.Penalties.terms(unit, s.f, axis)
	o := &objective{loss: s.Loss, knee: s.knee, damping: s.damping, linear: linear, ridge: ridge}
	step, err := s.stepper(ctx, axis, o, fixed, wantLoss)
	if err != nil {
		return 0, err
	}
	loss, err := p.eachPanel(ctx, s.f[axis], step)
	if wantLoss && s.isLeastSquares(s.Loss) { // This loss is of the factor after its step.
		_, _, penalty = s.Penalties.terms(unit, s.f, Mixing)
		if !s.precise {
			const cancellation = 2e-8 // of Σx²
			loss = max(0, loss+s.squares/2)
			s.precise = !s.sparse && s.sketch == nil && s.leastFall(loss) < cancellation*s.squares/2 && loss < 0.05*s.squares
		}
	}
	return loss + penalty, err
}

// stepper returns the solver's step for one panel.
func (s *descent) stepper(ctx context.Context, axis Axis, o *objective, fixed factor, wantLoss bool) (func(*worker) error, error) {
	if s.isPlainKL(s.Loss) {
		o.sums = fixed.sums()
	}
	// The curvature of complete data lies above each lane's own and is far cheaper, so it serves unless it is much too stiff.
	completeEnough := s.Loss == Frobenius && s.k > fewComponents && s.weight > 0.3*float64(s.Rows)*float64(s.Cols)
	switch {
	case s.isLeastSquares(s.Loss):
	case s.Solver != HALS:
		return func(w *worker) error { return w.multiplicativeStep(ctx, o, wantLoss) }, nil
	case s.Loss == KL && !s.sparse && s.k > fewComponents:
		q, err := emphasised(ctx, fixed, s.emphasis[axis.Other()], s.emphasised[axis.Other()])
		return func(w *worker) error { return w.curvedStep(ctx, o, &q, wantLoss) }, err
	case !completeEnough:
		return func(w *worker) error { return w.curvedStep(ctx, o, nil, wantLoss) }, nil
	}
	products, err := gram[float32](ctx, fixed)
	q := newQuadratic(products, o.ridge)
	if s.weighted {
		return func(w *worker) error { return w.curvedStep(ctx, o, &q, wantLoss) }, err
	}
	project := func(w *worker) error { return w.project(ctx) }
	if s.sketch != nil && err == nil {
		project, err = s.sketch.projection(ctx, axis, fixed)
	}
	return func(w *worker) error {
		if err := project(w); err != nil {
			return err
		}
		w.penalise(o.linear)
		if s.Solver == HALS {
			w.halsStep(q)
		} else {
			w.leastSquaresRule(q, o.linear)
		}
		if !wantLoss {
			return nil
		}
		if !s.precise {
			w.loss = w.leastSquaresLoss(q, o)
			return nil
		}
		err := w.overTiles(ctx, false, (*worker).addError)
		w.loss /= 2
		return err
	}, err
}
