package factor

import (
	"context"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/icad-project/icad/internal/engine/parallel"
)

// Evidence is the highest lower bound, in nats, that was reached with some number of components.
type Evidence struct {
	Rank int
	ELBO float64
}

// optimum is an approximation whose bound has been climbed.
type optimum struct {
	approximation
	k, iterations int
	converged     bool
	history       []float64
}

func (o *optimum) elbo() float64 { return o.history[len(o.history)-1] }

// search looks for the rank with the highest lower bound.
type search struct {
	Model
	Options
	best     *optimum
	evidence map[int]float64
	// started lists the ranks that have had a fresh fit.
	started []int
	// done is the share of the progress that has been reported.
	done float64
}

// patience is how many ranks in a row must be worse before the search turns back.
const patience = 2

// ladder lists ranks up to a bound, each about half again the last.
func ladder(bound int) (ranks []int) {
	for k := 1; k < bound; k += max(1, k/2) {
		ranks = append(ranks, k)
	}
	return append(ranks, bound)
}

// run goes up through the ranks with fresh fits, and then down from the best by removing one component at
// a time, which drops any that are idle. Removal can miss an optimum, so the winner's neighbours are tried afresh too.
func (s *search) run(ctx context.Context) error {
	ranks, listed := s.Ranks, s.Ranks != nil
	if !listed {
		ranks = ladder(s.Bound)
	}
	var above *optimum
	for i, worse := 0, 0; i < len(ranks) && (listed || worse < patience); i++ {
		s.done = max(s.done, 0.5*float64(i)/float64(len(ranks)))
		fit, err := s.afresh(ctx, ranks[i])
		if err != nil {
			return err
		}
		if worse++; fit == s.best {
			worse, above = 0, nil
		} else if above == nil {
			above = fit
		}
	}
	err := s.prune(ctx, s.best)
	if above != nil && err == nil {
		err = s.prune(ctx, above)
	}
	for !listed && err == nil {
		near := []int{s.best.k - 1, s.best.k, s.best.k + 1}
		if near = slices.DeleteFunc(near, func(k int) bool { return k < 1 || k > s.Bound || slices.Contains(s.started, k) }); len(near) == 0 {
			break
		}
		_, err = s.afresh(ctx, near[0])
	}
	if listed || err != nil {
		return err
	}
	return s.grow(ctx)
}

// grow adds to the best fit for as long as that pays. A fit that has found
// a channel to be free of noise can beat fresh ones of any rank that have not.
func (s *search) grow(ctx context.Context) error {
	for last := (*optimum)(nil); s.best != last && s.best.k < s.Bound; {
		last = s.best
		q, ok := last.approximation.(*gaussianApproximation)
		if !ok {
			break
		}
		larger, err := q.grown(ctx, s.Seed)
		if err == nil {
			_, err = s.climbEach(ctx, []approximation{larger})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *search) afresh(ctx context.Context, k int) (*optimum, error) {
	starts, err := s.start(ctx, k, s.Seed)
	if s.started = append(s.started, k); err != nil {
		return nil, err
	}
	return s.climbEach(ctx, starts)
}

// prune removes the smallest component again and again, for as long as that pays.
func (s *search) prune(ctx context.Context, fit *optimum) error {
	for fit.k > 1 {
		shares, _, err := s.assess(ctx, fit.mean())
		if err != nil {
			return err
		}
		smaller, err := s.climbEach(ctx, []approximation{fit.without(floats.MinIdx(shares))})
		if err != nil {
			return err
		}
		if smaller.elbo() < fit.elbo() {
			break
		}
		fit = smaller
	}
	return nil
}

// climbEach returns the highest optimum that some starts lead to, and records it.
func (s *search) climbEach(ctx context.Context, starts []approximation) (*optimum, error) {
	s.Progress.Report("comparing ranks", s.done)
	s.done += (1 - s.done) / 8
	fits := make([]*optimum, len(starts))
	err := parallel.For(ctx, len(starts), func(i int) (err error) {
		fits[i], err = climb(ctx, starts[i], s.MaxIterations, s.Tolerance)
		return err
	})
	if err != nil {
		return nil, err
	}
	fit := fits[0]
	for _, other := range fits {
		if other.elbo() > fit.elbo() {
			fit = other
		}
	}
	if known, ok := s.evidence[fit.k]; !ok || fit.elbo() > known {
		s.evidence[fit.k] = fit.elbo()
	}
	if s.best == nil || fit.elbo() > s.best.elbo() {
		s.best = fit
	}
	return fit, nil
}

// climb steps until the bound levels off. Momentum can overshoot, so the history skips the steps that set no record.
func climb(ctx context.Context, a approximation, maxIterations int, tolerance float64) (*optimum, error) {
	const window = 8
	start := a.mean()
	fit, enough := &optimum{approximation: a, k: start.k}, window*tolerance*float64(start.entries())
	record, recent := math.Inf(-1), slices.Repeat([]float64{math.Inf(-1)}, window)
	for ; fit.iterations < maxIterations && !fit.converged; fit.iterations++ {
		elbo, err := a.step(ctx)
		if err != nil {
			return nil, err
		}
		if math.IsNaN(elbo) || math.IsInf(elbo, 0) {
			return nil, errNotFinite
		}
		if elbo > record {
			record, fit.history = elbo, append(fit.history, elbo)
		}
		fit.converged = record-recent[fit.iterations%window] < enough
		recent[fit.iterations%window] = record
	}
	return fit, nil
}

func (s *search) table() (rows []Evidence) {
	for _, k := range slices.Sorted(maps.Keys(s.evidence)) {
		rows = append(rows, Evidence{k, s.evidence[k]})
	}
	return rows
}
