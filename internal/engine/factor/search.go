package factor

import (
	"cmp"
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
	k, entries, iterations int
	converged, pruned      bool
	history                []float64
}

func (o *optimum) elbo() float64 { return o.history[len(o.history)-1] }

// search looks for the rank with the highest lower bound.
type search struct {
	Model
	Options
	// above is the fresh fit at the next rank after the best.
	best, above *optimum
	evidence    map[int]float64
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

// run takes the stages in turn. Ranks that were listed are all fitted, and the winner is only pruned.
func (s *search) run(ctx context.Context) error {
	stages := []func(context.Context) error{s.ascend, s.descend}
	if s.Ranks == nil {
		stages = append(stages, s.tryNeighbours, s.grow, s.descend)
	}
	for _, stage := range stages {
		if err := stage(ctx); err != nil {
			return err
		}
		if err := s.finish(ctx); err != nil {
			return err
		}
	}
	return nil
}

// ascend goes up through the ranks with fresh fits.
func (s *search) ascend(ctx context.Context) error {
	ranks := s.Ranks
	if ranks == nil {
		ranks = ladder(s.Bound)
	}
	for i, worse := 0, 0; i < len(ranks) && (s.Ranks != nil || worse < patience); i++ {
		s.done = max(s.done, 0.5*float64(i)/float64(len(ranks)))
		fit, err := s.afresh(ctx, ranks[i])
		if err != nil {
			return err
		}
		if worse++; fit == s.best {
			worse, s.above = 0, nil
		} else if s.above == nil {
			s.above = fit
		}
	}
	return nil
}

// descend prunes the best fit, which drops any idle components, and the one above it, which fills the ladder's gap.
func (s *search) descend(ctx context.Context) error {
	above := s.above
	s.above = nil
	if err := s.prune(ctx, s.best); err != nil || above == nil {
		return err
	}
	return s.prune(ctx, above)
}

// tryNeighbours starts afresh at the ranks around the best, since pruning can miss an optimum.
func (s *search) tryNeighbours(ctx context.Context) error {
	for {
		near := []int{s.best.k - 1, s.best.k, s.best.k + 1}
		if near = slices.DeleteFunc(near, func(k int) bool { return k < 1 || k > s.Bound || slices.Contains(s.started, k) }); len(near) == 0 {
			return nil
		}
		if _, err := s.afresh(ctx, near[0]); err != nil {
			return err
		}
		if err := s.finish(ctx); err != nil {
			return err
		}
	}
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
		if err == nil {
			err = s.finish(ctx)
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
	for fit.k > 1 && !fit.pruned {
		fit.pruned = true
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
		if err := s.finish(ctx); err != nil {
			return err
		}
		fit = smaller
	}
	return nil
}

// climbEach returns the highest optimum that some starts lead to, and records it.
// In a search, a fit that is far from the best so far, either way, need not go all the way.
func (s *search) climbEach(ctx context.Context, starts []approximation) (*optimum, error) {
	s.Progress.Report("comparing ranks", s.done)
	s.done += (1 - s.done) / 8
	fits := make([]*optimum, len(starts))
	err := parallel.For(ctx, len(starts), func(i int) error {
		fits[i] = newOptimum(starts[i])
		if s.Ranks != nil {
			return fits[i].climb(ctx, s.MaxIterations, s.Tolerance, nil)
		}
		return fits[i].climb(ctx, s.MaxIterations, s.Tolerance, s.best)
	})
	if err != nil {
		return nil, err
	}
	fit := slices.MaxFunc(fits, func(a, b *optimum) int { return cmp.Compare(a.elbo(), b.elbo()) })
	s.record(fit)
	return fit, nil
}

func (s *search) record(fit *optimum) {
	if known, ok := s.evidence[fit.k]; !ok || fit.elbo() > known {
		s.evidence[fit.k] = fit.elbo()
	}
	if s.best == nil || fit.elbo() > s.best.elbo() {
		s.best = fit
	}
}

// finish takes the best fit the rest of the way.
func (s *search) finish(ctx context.Context) error {
	err := s.best.climb(ctx, s.MaxIterations, s.Tolerance, nil)
	s.record(s.best)
	return err
}

func newOptimum(a approximation) *optimum {
	start := a.mean()
	return &optimum{approximation: a, k: start.k, entries: start.entries()}
}

// climb steps until the bound levels off, or until its gains are nothing beside its distance from a rival, which may be nil.
// Momentum can overshoot, so the history skips the steps that set no record.
func (o *optimum) climb(ctx context.Context, maxIterations int, tolerance float64, rival *optimum) error {
	const window, decided = 8, 300
	recent := slices.Repeat([]float64{math.Inf(-1)}, window)
	for o.iterations < maxIterations && !o.converged {
		elbo, err := o.step(ctx)
		if err != nil {
			return err
		}
		if math.IsNaN(elbo) || math.IsInf(elbo, 0) {
			return errNotFinite
		}
		if o.iterations++; o.history == nil || elbo > o.elbo() {
			o.history = append(o.history, elbo)
		}
		gain := o.elbo() - recent[o.iterations%window]
		o.converged, recent[o.iterations%window] = gain < window*tolerance*float64(o.entries), o.elbo()
		if rival != nil && decided*gain < math.Abs(o.elbo()-rival.elbo()) {
			break
		}
	}
	return nil
}

func (s *search) table() (rows []Evidence) {
	for _, k := range slices.Sorted(maps.Keys(s.evidence)) {
		rows = append(rows, Evidence{k, s.evidence[k]})
	}
	return rows
}
