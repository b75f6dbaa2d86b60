package ica

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/fault"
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
				if err := refine(sample, max(rough*tuneAC, opts.Tolerance), limit/2); err != nil {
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

// subsample draws short runs from all along the signals, and whitens them afresh
// by the matrix that it returns. It returns nil when that would not save time.
func subsample(ctx context.Context, from *signals, rng *rand.Rand, wanted bool) (*signals, *mat.Dense, error) {
	k, samples := from.z.Rows, from.z.Cols
	n := max(int(tuneF), int(tuneI)*k, int(float64(samples)/tuneJ)) / runLength * runLength
	if !wanted || from.noise != nil || float64(samples) < tuneAA*float64(n) {
		return nil, nil, nil
	}
	length := int(tuneAB)
	runs, available := make([]int, n/length), samples/length
	for i := range runs {
		runs[i] = i*available/len(runs) + int(tuneAD)*rng.IntN(available/len(runs))
	}
	z := kernel.NewPadded[float32](k, n)
	err := eachRow(ctx, k, func(i int) {
		row := z.Row(i)
		if length > 1 { gatherRuns(row, from.z.Row(i), runs) } else { src := from.z.Row(i); for j, t := range runs { row[j] = src[t] } }
		kernel.Affine(row, 1, row, -kernel.Sum(row)/float32(n))
	})
	if err != nil {
		return nil, nil, err
	}
	sample := &signals{z: z}
	covariance, err := sample.sampleCovariance(ctx)
	if err != nil {
		return nil, nil, err
	}
	whitener, err := linalg.SymmetricPower(ctx, covariance, -0.5)
	// A source that is only a few bursts can be missing from the subsample.
	if err != nil || !(mat.Max(whitener) < 10) {
		return nil, nil, err
	}
	return sample, whitener, multiplyInPlace(ctx, whitener, z)
}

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

// watchGaussians gives up, once the stage has dragged on, on turning Gaussian
// components among themselves: there the contrast is only sampling noise, with no
// right answer. significance is each component's departure from a Gaussian, in
// standard errors. It reports whether it gave up on any.
func (s *stage) watchGaussians(significance func() []float64) bool {
	patience := max(10, min(200, s.MaxIterations/4))
	if !s.last {
		patience = min(patience, 30)
	}
	if spent := s.Iterations - s.began; spent == 0 || spent%patience != 0 {
		return false
	}
	z := significance()
	weakest := make([]int, len(z))
	for i := range weakest {
		weakest[i] = i
	}
	slices.SortFunc(weakest, func(i, j int) int { return cmp.Compare(math.Abs(z[i]), math.Abs(z[j])) })
	for g := len(z); g >= 2; g-- {
		// Searching g Gaussian dimensions finds about 2√g standard errors by chance.
		if math.Abs(z[weakest[g-1]]) > 2*math.Sqrt(float64(g))+1.5 {
			continue
		}
		s.gaussian = make([]bool, len(z))
		for _, i := range weakest[:g] {
			s.gaussian[i] = true
		}
		s.Warnings = []fault.Warning{fault.Warnf("gaussian_subspace",
			"%d components are no further from Gaussian than chance allows, so only their span is determined; convergence was judged on the rest", g)}
		return true
	}
	return false
}

// settled reports whether the turn between components i and j has been given up.
func (s *stage) settled(i, j int) bool { return s.gaussian != nil && s.gaussian[i] && s.gaussian[j] }

// significance turns the result of nonGaussianity into standard errors.
func (s *stage) significance(f shape, kappa []float64) []float64 {
	z := make([]float64, len(kappa))
	kernel.Scale(z, math.Sqrt(s.samples())/f.gaussian().spread, kappa)
	return z
}

// warnOfLightTails warns when a model for heavy tails was fitted to components that
// clearly have light ones, which it mixes instead of separating.
func (s *stage) warnOfLightTails(significance []float64, remedy string) {
	light := 0
	for _, z := range significance {
		if z < -4 {
			light++
		}
	}
	if light >= 2 {
		s.Warnings = append(s.Warnings, fault.Warnf("sub_gaussian",
			"%d components have lighter tails than a Gaussian, and this model cannot separate such sources; %s", light, remedy))
	}
}
