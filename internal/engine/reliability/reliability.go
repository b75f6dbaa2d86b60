// Package reliability finds out which components come back when ICA is run again,
// from another start or on other samples.
//
// Every estimate of a component is kept as a unit vector in the white principal
// coordinates of the whole data, where the correlation of two is their dot product.
// So no run's sources are ever stored.
package reliability

import (
	"context"
	"math"
	"math/rand/v2"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/ica"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/engine/score"
	"github.com/icad-project/icad/internal/engine/view"
)

// The methods, and the ways in which the runs of ICASSO and RAICAR differ.
const (
	ICASSO    = "icasso"
	RAICAR    = "raicar"
	SplitHalf = "split_half"

	Init      = "init"
	Bootstrap = "bootstrap"
	Both      = "both"
)

// Data is a recording's principal components.
type Data struct {
	// Data holds the first k, whitened with or without the correction for noise.
	ica.Data
	// Reserve holds some of the next ones, white. Each resample picks its own k principal
	// components from both sets, so a direction that is only barely among the first k is not stable.
	Reserve kernel.Mat[float32]
	// Variances holds the variance that one unit of each component adds to the scaled channels.
	Variances []float64

	// Datasets is the size of a group, which split-half splits by dataset. Either they are joined
	// in time, at Spans, or Subset returns the principal components of some of them alone.
	Datasets int
	Spans    view.Spans
	Subset   func(ctx context.Context, datasets []int) (*Sample, error)
}

// Sample is what one run is fitted to.
type Sample struct {
	ica.Data
	// Basis gives each signal in terms of the whole data's components, as many as have Variances.
	Basis *mat.Dense
}

// Options choose the method. Solver's Init starts the first run, and every run that shares its start.
type Options struct {
	Method, Resample string
	// Runs counts the fits. Split-half makes two for each split.
	Runs   int
	Solver ica.Options
}

// Result is a model of the whole data, with how each of its components fared. Components are rows of Fit.Unmixing.
type Result struct {
	Fit       *ica.Result
	Stability []float64
	// Estimates has k rows for each run, and Component says which component each was taken for.
	Estimates *mat.Dense
	Component []int
	// Centrotypes holds, for each component, the estimate that is most like its others.
	Centrotypes []int
	// Embedding places each estimate in the plane.
	Embedding *mat.Dense
	Subspaces []Subspace
	// Unconverged counts the runs that stopped short. They are kept, since dropping them would flatter the rest.
	Unconverged int
	// BlockLength is the number of successive samples that were resampled together, or 0.
	BlockLength int
	// Threshold is the correlation under which RAICAR counts a pair as nothing.
	Threshold float64
}

// study is the state of one assessment.
type study struct {
	Data
	Options
	Result
	k          int
	similarity kernel.Mat[float32]
}

// Assess runs ICA many times and compares the answers.
func Assess(ctx context.Context, data Data, opts Options) (*Result, error) {
	s := &study{Data: data, Options: opts, k: data.Z.Rows}
	if opts.Solver.Algorithm == "sobi" && len(opts.Solver.Lags) == 0 { // A resample's own default would be shorter.
		s.Solver.Lags = data.DefaultLags()
	}
	assess := map[string]func(context.Context) error{ICASSO: s.icasso, RAICAR: s.raicar, SplitHalf: s.splitHalf}[opts.Method]
	if err := assess(ctx); err != nil {
		return nil, err
	}
	opts.Solver.Progress.Report("comparing the runs", 0.98)
	if err := s.findSubspaces(ctx); err != nil {
		return nil, err
	}
	return &s.Result, s.embed(ctx)
}

// solve spares the solvers a lone component, which has nothing to be separated from.
func solve(ctx context.Context, data ica.Data, opts ica.Options) (*ica.Result, error) {
	if data.Z.Rows == 1 {
		return &ica.Result{Unmixing: linalg.Identity(1), Converged: true}, nil
	}
	return ica.Fit(ctx, data, opts)
}

// random returns the generator for one use of the seed, so that no run depends on when the others are made.
func (s *study) random(use int) *rand.Rand {
	return rand.New(rand.NewPCG(s.Solver.Seed, 0x9e3779b97f4a7c15*uint64(use+2)))
}

// ParallelRunBytes is the size of a sample up to which runs are made side by side. Larger ones keep every
// core busy alone, and are made in turn so that only one is in memory.
const ParallelRunBytes = 16 << 20

// runAll fits each run's sample, and fills in Estimates and their similarity.
func (s *study) runAll(ctx context.Context, sample func(run int, scratch *resampler) (*Sample, error)) error {
	s.Estimates = mat.NewDense(s.Runs*s.k, len(s.Variances), nil)
	var mu sync.Mutex
	shares := make([]float64, s.Runs)
	report := func(run int, done float64) {
		mu.Lock()
		defer mu.Unlock()
		shares[run] = max(shares[run], done)
		s.Solver.Progress.Report("runs", 0.9*floats.Sum(shares)/float64(s.Runs))
	}
	converged, atOnce := make([]bool, s.Runs), 1
	if 4*(s.k+s.Reserve.Rows)*s.Z.Cols > ParallelRunBytes || s.Subset != nil {
		atOnce = s.Runs
	}
	newScratch := func() *resampler { return &resampler{Data: s.Data, keepsTime: s.usesLags()} }
	err := parallel.ForWith(ctx, s.Runs/atOnce, newScratch, func(scratch *resampler, piece int) error {
		for run := piece * atOnce; run < (piece+1)*atOnce; run++ {
			on, err := sample(run, scratch)
			if err != nil {
				return err
			}
			opts := s.solverFor(run)
			opts.Progress = func(_ string, done float64) { report(run, done) }
			fit, err := solve(ctx, on.Data, opts)
			if err != nil {
				return err
			}
			converged[run] = fit.Converged
			s.run(run).Copy(s.directions(linalg.Product(fit.Unmixing, on.Basis)))
			report(run, 1)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, ok := range converged {
		if !ok {
			s.Unconverged++
		}
	}
	return s.compare(ctx)
}

// solverFor gives a run its start. JADE and SOBI take no seed, so they are handed a rotation.
func (s *study) solverFor(run int) ica.Options {
	opts := s.Solver
	if run == 0 || (s.Resample == Bootstrap && s.Method != SplitHalf) {
		return opts
	}
	rng := s.random(s.Runs + run)
	opts.Seed, opts.Init = rng.Uint64(), nil
	if opts.Algorithm == "jade" || opts.Algorithm == "sobi" {
		opts.Init = linalg.RandomRotation(rng, s.k)
	}
	return opts
}

func (s *study) usesLags() bool { return s.Solver.Algorithm == "sobi" || s.Solver.Algorithm == "amuse" }

// whole is the sample that all the data make.
func (s *study) whole() *Sample {
	basis := mat.NewDense(s.k, len(s.Variances), nil)
	basis.Copy(linalg.Identity(s.k))
	return &Sample{s.Data.Data, basis}
}

// directions turns weights on the data's components into unit vectors in white coordinates.
func (s *study) directions(weights *mat.Dense) *mat.Dense {
	white := mat.NewDense(s.k, len(s.Variances), nil)
	white.Copy(weights)
	if s.Noise != nil {
		for i := range s.k {
			for j, v := range white.RawRowView(i)[:s.k] {
				white.Set(i, j, v*math.Sqrt(1+s.Noise.At(j, j)))
			}
		}
	}
	linalg.UnitRows(white)
	return white
}

// run views one run's estimates.
func (s *study) run(run int) *mat.Dense {
	return s.Estimates.Slice(run*s.k, (run+1)*s.k, 0, len(s.Variances)).(*mat.Dense)
}

// compare fills in the absolute correlation of every two estimates.
func (s *study) compare(ctx context.Context) error {
	const band = 128
	estimates := kernel.ToSingle(s.Estimates)
	n := estimates.Rows
	s.similarity = kernel.New[float32](n, n)
	err := parallel.For(ctx, parallel.Pieces(n, band), func(i int) error {
		start, end := parallel.Piece(i, n, band)
		rows := s.similarity.RowRange(start, end).ColRange(start, n)
		kernel.MulTAdd(rows, estimates.RowRange(start, end), estimates.RowRange(start, n))
		for a := start; a < end; a++ {
			row := s.similarity.Row(a)
			for b := a; b < n; b++ {
				row[b] = min(1, max(row[b], -row[b]))
				s.similarity.Row(b)[a] = row[b]
			}
		}
		return nil
	})
	return err
}

// Similarity returns the absolute correlation of each row of a with each of b, for rows that are unit vectors.
func Similarity(a, b mat.Matrix) *mat.Dense {
	c := linalg.Product(a, b.T())
	c.Apply(func(_, _ int, v float64) float64 { return min(1, math.Abs(v)) }, c)
	return c
}

// adopt fits the whole data, starting from one exemplar of each group of estimates, and gives each
// component its group's index. The exemplars themselves need not form an invertible matrix.
func (s *study) adopt(ctx context.Context, groups [][]int, exemplars *mat.Dense, index []float64) error {
	opts := s.Solver
	opts.Init, opts.Progress = mat.DenseCopyOf(exemplars.Slice(0, s.k, 0, s.k)), opts.Progress.Between(0.9, 0.98)
	if s.Noise != nil {
		opts.Init.Apply(func(_, j int, v float64) float64 { return v / math.Sqrt(1+s.Noise.At(j, j)) }, opts.Init)
	}
	opts.Init = linalg.Polar(opts.Init)
	var err error
	if s.Fit, err = solve(ctx, s.Data.Data, opts); err != nil {
		return err
	}
	likeness := Similarity(s.directions(s.Fit.Unmixing), exemplars)
	s.Component = make([]int, s.Runs*s.k)
	for component, group := range score.Assign(likeness) {
		// A component that has moved away from its group is vouched for only as far as it is still like it.
		s.Stability = append(s.Stability, max(0, min(index[group], likeness.At(component, group))))
		s.Centrotypes = append(s.Centrotypes, s.centrotype(groups[group]))
		for _, estimate := range groups[group] {
			s.Component[estimate] = component
		}
	}
	return nil
}

// centrotype returns the member that is most like the others.
func (s *study) centrotype(members []int) int {
	totals := make([]float64, len(members))
	for i, a := range members {
		for _, b := range members {
			totals[i] += float64(s.similarity.Row(a)[b])
		}
	}
	return members[floats.MaxIdx(totals)]
}
