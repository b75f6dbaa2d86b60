package ica

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/linalg"
)

// run is the state that the iterative solvers share: the answer so far, and the
// count of iterations over every stage.
type run struct {
	Options
	Result
	rng *rand.Rand
}

// stage is a solver's work on one set of signals: a subsample, or all the data.
type stage struct {
	*run
	*signals
	// first is true when the stage starts from a random rotation, and last when it has all the data.
	first, last bool
	// The stage ends at tolerance, or when the run has made limit iterations.
	tolerance float64
	limit     int
	began     int
	// gaussian marks the components whose turns among themselves are no longer sought.
	gaussian []bool
}

// inStages returns a solver that converges roughly on subsamples of growing size,
// where passes are cheap, and then on all the data, which alone decide convergence.
// solve starts from s.Unmixing and leaves its answer there. A subsample's
// tolerance is rough, and below singleFloor float32 is too coarse.
func inStages(solve func(context.Context, *stage) error, rough, singleFloor float64) func(context.Context, Data, Options) (*Result, error) {
	return func(ctx context.Context, data Data, opts Options) (*Result, error) {
		r := &run{Options: opts, rng: opts.random()}
		all := &signals{z: data.Z, noise: data.Noise, precise: opts.Tolerance < singleFloor}
		var refine func(on *signals, tolerance float64, limit int) error
		refine = func(on *signals, tolerance float64, limit int) error {
			sample, whitener, err := subsample(ctx, on, r.rng, opts.Init == nil && limit > 1)
			switch {
			case err != nil:
				return err
			case sample != nil:
				if err := refine(sample, max(rough, opts.Tolerance), limit/2); err != nil {
					return err
				}
				r.Unmixing = linalg.Product(r.Unmixing, whitener)
			case opts.Init != nil:
				r.Unmixing = mat.DenseCopyOf(opts.Init)
			default:
				r.Unmixing = linalg.RandomRotation(r.rng, on.components())
			}
			r.Converged, r.Warnings = false, nil
			return solve(ctx, &stage{
				run: r, signals: on, first: sample == nil && opts.Init == nil, last: on == all,
				tolerance: tolerance, limit: limit, began: r.Iterations,
			})
		}
		if err := refine(all, opts.Tolerance, opts.MaxIterations); err != nil {
			return nil, err
		}
		linalg.UnitRows(r.Unmixing)
		return &r.Result, nil
	}
}

// roughly runs a solver just far enough to give another its start.
func (s *stage) roughly(tolerance float64, solve func(*stage) error) error {
	rough := *s
	rough.last, rough.tolerance = false, tolerance
	rough.limit = s.Iterations + min(s.searchIterations(), (s.limit-s.Iterations)/2)
	defer func() { s.Converged, s.Warnings = false, nil }()
	return solve(&rough)
}

// searchIterations is how long it may take to get away from a random rotation. Among many
// sources every mixture looks Gaussian, and a solver wanders before it finds the first.
func (s *stage) searchIterations() int { return 20 + s.components()*(100+s.components())/300 }

// exhausted reports whether the stage has used up its iterations.
func (s *stage) exhausted() bool { return s.Iterations >= s.limit }

// record counts an iteration that left the given residual.
func (s *stage) record(residual float64) {
	s.Iterations++
	s.judge(residual)
	s.History = append(s.History, residual)
	// Residuals fall about geometrically, so their logarithm measures the way come.
	done := math.Log(max(s.Tolerance, min(1, slices.Min(s.History)))) / math.Log(min(s.Tolerance, 0.5))
	s.Progress.Report("separating", max(0.95*done, float64(s.Iterations)/float64(s.MaxIterations)))
}

func (s *stage) judge(residual float64) { s.Residual, s.Converged = residual, residual < s.tolerance }
