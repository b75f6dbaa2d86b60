// Package nmf factors a non-negative matrix as X ≈ sources·mixingᵀ, with both factors non-negative.
//
// Problem.Load lays the matrix out in tiles. Fit alternates between the factors:
// with one fixed, each row of the other is a small convex problem, and a pass works on
// 64 of those side by side. Solve settles one factor given the other.
package nmf

import (
	"context"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/fault"
)

// Solver names a way to update a factor.
type Solver string

// The solvers.
const (
	// HALS is coordinate descent on the loss, or on its quadratic model, with extrapolation.
	HALS Solver = "hals"
	// Multiplicative is Lee and Seung's rules as they are, which never raise the loss.
	Multiplicative Solver = "multiplicative"
	// Extrapolated is those rules with momentum in the logarithms of the entries.
	Extrapolated Solver = "extrapolated"
)

// Options describe a fit. Solver, Init and Tolerance take defaults when they are zero.
type Options struct {
	Components int
	Loss       Loss
	// Solver defaults to the fastest for the loss.
	Solver Solver
	// Init makes the first start, unless StartFrom gives its m×k mixing. Further Restarts are random.
	Init      Init
	StartFrom *mat.Dense
	Restarts  int
	Seed      uint64
	Penalties Penalties
	// A fit stops when an iteration lowers the objective by less than the share Tolerance,
	// or moves the mixing factor by less than the share FactorTolerance.
	MaxIterations              int
	Tolerance, FactorTolerance float64
	Progress                   engine.Progress
}

// Result is a fitted model, and how the fit went. Mixing has unit columns, in order of falling share.
type Result struct {
	*Model
	Solver    Solver
	StoppedBy StopReason
	Tolerance float64
	// History has the objective after each iteration of the best start, and Starts the lowest of each start.
	History, Starts []float64
}

// Fit factors d.
func Fit(ctx context.Context, d *Data, opts Options) (*Result, error) {
	if d.total == 0 {
		return nil, fault.Invalidf("", "every observed value is zero, so there is nothing to factor")
	}
	if most := min(d.Rows, d.Cols); opts.Components > most {
		return nil, fault.Invalidf("components", "asked for %d, but a %d × %d matrix has at most %d", opts.Components, d.Rows, d.Cols, most)
	}
	if opts.Solver == "" {
		opts.Solver = d.fastest(opts)
	}
	if opts.Solver == HALS && d.tooCurved(opts) {
		return nil, fault.Invalidf("solver", "hals takes at most %d components with this loss and data; use auto", mostCurved)
	}
	if opts.Tolerance == 0 {
		opts.Tolerance = defaultTolerance(d.Summary, opts.Loss, opts.Components)
	}
	result, mixing, criterion, err := d.bestStart(ctx, opts)
	if err != nil {
		return nil, err
	}
	opts.Progress.Report("solving", 0.95)
	if result.Model, err = Solve(ctx, d, Sources, mixing, criterion, Effort{}); err != nil {
		return nil, err
	}
	result.sortByShare()
	return result, nil
}

func (d *Data) fastest(opts Options) Solver {
	if (opts.Loss == KL && d.sparse) || d.tooCurved(opts) {
		return Extrapolated
	}
	return HALS
}

// tooCurved reports whether HALS would need each lane's own curvature, and could not hold it.
func (d *Data) tooCurved(opts Options) bool {
	shared := d.isLeastSquares(opts.Loss) || (opts.Loss == KL && !d.sparse)
	return !shared && opts.Components > mostCurved
}

// bestStart runs each start, and returns the course, the mixing and the criterion of the one that ends lowest.
func (d *Data) bestStart(ctx context.Context, opts Options) (result *Result, mixing *mat.Dense, criterion Criterion, err error) {
	starts, progress := max(1, opts.Restarts), opts.Progress
	result = &Result{Solver: opts.Solver, Tolerance: opts.Tolerance}
	lowest := 0.0
	for i := range starts {
		opts.Progress = rising(progress.Between(0.95*float64(i)/float64(starts), 0.95*float64(i+1)/float64(starts)))
		s := &descent{workshop: d.workshop(opts.Components), Options: opts}
		if err := s.start(ctx, i); err != nil {
			return nil, nil, criterion, err
		}
		out, err := s.run(ctx)
		if err != nil {
			return nil, nil, criterion, err
		}
		result.Starts = append(result.Starts, d.inDataUnits(opts.Loss, out.lowest))
		if i == 0 || out.lowest < lowest {
			lowest, result.History, result.StoppedBy = out.lowest, out.history, out.stoppedBy
			mixing, criterion = s.conclude()
		}
	}
	for i, v := range result.History {
		result.History[i] = d.inDataUnits(opts.Loss, v)
	}
	return result, mixing, criterion, nil
}

// rising returns a Progress that never goes back.
func rising(p engine.Progress) engine.Progress {
	var mu sync.Mutex
	most := 0.0
	return func(stage string, done float64) {
		mu.Lock()
		defer mu.Unlock()
		most = max(most, done)
		p.Report(stage, most)
	}
}

// conclude returns the mixing factor with unit columns, and the criterion that goes with it.
func (s *descent) conclude() (*mat.Dense, Criterion) {
	lengths, gain := s.f[Mixing].norms(), make([]float64, s.k)
	sizes := s.f[Sources].norms()
	for c, length := range lengths {
		const empty = 1e-8 // of ‖X‖, where a component is all rounding and lifted zeros
		if size := sizes[c] * length; size*size > empty*empty*s.squares {
			gain[c] = 1 / length
		}
	}
	mixing := s.f[Mixing].dense(inOrder(s.k), gain)
	for j, sum := range s.columnSums {
		if sum == 0 {
			clear(mixing.RawRowView(j))
		}
	}
	criterion := Criterion{Loss: s.Loss, Knee: float64(s.knee) * s.scale(), Tether: s.slack}
	criterion.Linear, criterion.Ridge, _ = s.Penalties.terms(s.penaltyUnit(s.Loss), s.f, Sources)
	perUnit := s.Loss.unit(s.scale()) / s.scale()
	for c := range criterion.Linear {
		criterion.Linear[c] *= gain[c] * perUnit
		criterion.Ridge[c] *= gain[c] * gain[c] * perUnit / s.scale()
	}
	return mixing, criterion
}
