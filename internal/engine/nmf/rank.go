package nmf

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/fault"
)

// RankOptions describe a comparison of ranks. Of Options, Components and StartFrom are not used,
// and Init only makes each rank's first run.
type RankOptions struct {
	Options
	// Ranks are in rising order.
	Ranks []int
	Runs  int
	// Over is the factor whose items the consensus groups, after the factor Unit is given unit Norm.
	Over, Unit Axis
	Norm       Norm
}

// Rank is the evidence for one rank.
type Rank struct {
	Rank int
	// Best is the run that ended lowest.
	Best *Result
	Consensus
	Unconverged int
	// HeldOutError is the relative error of the held-out cells.
	HeldOutError float64
	// HeldOutLoss is their loss as a share of that of guessing each column's mean,
	// averaged over folds, and HeldOutSpread its standard error.
	HeldOutLoss, HeldOutSpread float64
	// Perplexity is that of the held-out counts, under KL.
	Perplexity float64
	byFold     []float64
}

// Ranking is a comparison of ranks, and its verdict.
type Ranking struct {
	Ranks       []Rank
	Recommended int
	Reason      string
}

// CompareRanks fits each rank several times to d, which is p loaded, and then with cells held out.
func CompareRanks(ctx context.Context, p Problem, d *Data, opts RankOptions) (*Ranking, error) {
	ranks, progress := make([]Rank, len(opts.Ranks)), opts.Progress
	for i, k := range opts.Ranks {
		ranks[i].Rank = k
	}
	var finished atomic.Int64
	tick := func(stage string) {
		progress.Report(stage, float64(finished.Add(1))/float64(len(ranks)*(opts.Runs+folds)))
	}
	opts.Progress = nil
	if err := repeat(ctx, d, opts, ranks, tick); err != nil {
		return nil, err
	}
	if err := crossValidate(ctx, holdOut{Problem: p, summary: d.Summary, sparse: d.sparse, seed: opts.Seed}, opts.Options, ranks, tick); err != nil {
		return nil, err
	}
	ranking := &Ranking{Ranks: ranks}
	ranking.recommend()
	return ranking, nil
}

// setRank prepares one of a comparison's many fits, which need not be polished as a lone one is.
func (o *Options) setRank(s *Summary, k int) {
	const tightest = 1e-5
	if o.Components = k; o.Tolerance == 0 {
		o.Tolerance = max(tightest, defaultTolerance(s, o.Loss, k))
	}
}

// repeat fits all the data Runs times at each rank, for the best model and the consensus.
func repeat(ctx context.Context, d *Data, opts RankOptions, ranks []Rank, tick func(string)) error {
	var mu sync.Mutex
	bestRun := make([]int, len(ranks))
	for i := range ranks {
		ranks[i].Labels = mat.NewDense(d.length(opts.Over), opts.Runs, nil)
	}
	err := parallel.For(ctx, len(ranks)*opts.Runs, func(task int) error {
		i, run, one := task/opts.Runs, task%opts.Runs, opts.Options
		r := &ranks[i]
		if one.setRank(d.Summary, r.Rank); run > 0 {
			one.Init, one.Seed = Random, scramble(opts.Seed)+uint64(run) //nolint:gosec // It is positive.
		}
		fit, err := Fit(ctx, d, one)
		if err != nil {
			return err
		}
		fit.Normalise(opts.Unit, opts.Norm)
		label(r.Labels, run, fit.Factors[opts.Over])
		mu.Lock()
		defer mu.Unlock()
		if r.Best == nil || cmp.Or(cmp.Compare(slices.Min(fit.Starts), slices.Min(r.Best.Starts)), run-bestRun[i]) < 0 {
			r.Best, bestRun[i] = fit, run
		}
		if fit.StoppedBy == OutOfSteps {
			r.Unconverged++
		}
		tick("repeating")
		return nil
	})
	if err != nil {
		return err
	}
	return parallel.For(ctx, len(ranks), func(i int) (err error) {
		ranks[i].Consensus, err = newConsensus(ctx, ranks[i].Labels, ranks[i].Rank, opts.Seed)
		return err
	})
}

func crossValidate(ctx context.Context, h holdOut, opts Options, ranks []Rank, tick func(string)) error {
	const fewCells = 1 << 16
	if opts.Init = NNDSVD; h.summary.Rows*h.summary.Cols < fewCells {
		opts.Restarts = max(opts.Restarts, 3) // A poor local minimum would pass for a wrong rank.
	}
	totals := make([]tally, len(ranks))
	for h.fold = range folds {
		if err := h.load(ctx); err != nil {
			return err
		}
		if h.training.total == 0 {
			continue
		}
		if err := parallel.For(ctx, len(ranks), func(i int) error {
			one, total := opts, &totals[i]
			one.setRank(h.summary, ranks[i].Rank)
			t, err := h.score(ctx, one)
			if t.squares > 0 {
				const rounding = 1e-12 // All columns are constant, or as good as.
				ranks[i].byFold = append(ranks[i].byFold, max(0, t.loss)/max(t.baseline, rounding*t.squares))
				total.squaredError, total.squares = total.squaredError+t.squaredError, total.squares+t.squares
				total.surprise, total.count = total.surprise+t.surprise, total.count+t.count
			}
			tick("holding out")
			return err
		}); err != nil {
			return err
		}
	}
	if len(ranks[0].byFold) < 2 {
		return fault.Invalidf("", "the matrix has too few cells above zero to hold some out, so ranks cannot be compared")
	}
	for i, t := range totals {
		r := &ranks[i]
		r.HeldOutError = math.Sqrt(max(0, t.squaredError) / t.squares)
		r.HeldOutLoss, r.HeldOutSpread = meanAndError(r.byFold)
		if t.count > 0 {
			r.Perplexity = math.Exp(t.surprise / t.count)
		}
	}
	return nil
}

func meanAndError(x []float64) (mean, standardError float64) {
	mean, deviation := stat.MeanStdDev(x, nil)
	return mean, stat.StdErr(deviation, float64(len(x)))
}

// recommend picks the smallest rank that predicts held-out cells as well as the best, to within
// the standard error of their difference. The consensus is reported but does not decide: it
// measures how well items fall into clusters, and is often highest at 2 whatever the rank.
func (r *Ranking) recommend() {
	// Below exact, the differences are those of rounding and of when a fit stopped.
	const exact, negligible = 1e-5, 0.002
	best := slices.MinFunc(r.Ranks, func(a, b Rank) int { return cmp.Compare(a.HeldOutLoss, b.HeldOutLoss) })
	chosen := r.Ranks[slices.IndexFunc(r.Ranks, func(rank Rank) bool {
		gaps := make([]float64, len(rank.byFold))
		for fold, loss := range rank.byFold {
			gaps[fold] = loss - best.byFold[fold]
		}
		gap, spread := meanAndError(gaps)
		return gap <= max(exact, spread, negligible*best.HeldOutLoss)
	})]
	r.Recommended = chosen.Rank
	r.Reason = fmt.Sprintf("Rank %d predicts held-out cells best", chosen.Rank)
	if chosen.Rank != best.Rank {
		r.Reason = fmt.Sprintf("Rank %d is the smallest that predicts held-out cells about as well as the best, rank %d", chosen.Rank, best.Rank)
	}
	r.Reason += fmt.Sprintf(", with a relative error of %.3g. Its cophenetic correlation is %.3f.", chosen.HeldOutError, chosen.Cophenetic)
}
