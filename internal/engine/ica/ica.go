// Package ica finds the matrix that turns whitened signals into independent ones.
package ica

import (
	"context"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/fault"
)

// Data is what a solver works on. Solvers only read it, so runs can share it.
type Data struct {
	// Z holds the k centred, whitened signals, one a row, made by kernel.NewPadded.
	Z kernel.Mat[float32]
	// Breaks lists, in rising order, the samples that do not follow the one before
	// them in time. No lag reaches across one.
	Breaks []int
	// Noise is the k×k covariance Σ′ of the noise in Z after bias-corrected
	// whitening, when Z's own covariance is I + Σ′. It is nil when Z is white.
	Noise *mat.Dense
	// NoiseDimensions is the number of discarded dimensions from which Noise was
	// estimated. It is 0 when the noise was given, and is to be taken as exact.
	NoiseDimensions int
	// UnitNoise is the covariance that channel noise of unit variance would have in Z.
	// Where Noise is nil, the probabilistic solver finds the noise as a multiple of it.
	UnitNoise *mat.Dense
}

// Options choose a solver and tune it. The names are those of the job's parameters.
type Options struct {
	Algorithm string
	Seed      uint64
	// MaxIterations and Tolerance take the algorithm's defaults when they are zero.
	MaxIterations int
	Tolerance     float64
	// Init is the k×k matrix to start from, which need not be orthogonal. Nil means a random rotation.
	Init *mat.Dense

	Orthogonal   bool   // picard
	Extended     bool   // picard, infomax
	Deflation    bool   // fastica
	Nonlinearity string // fastica, gaussian_moments, orthogonal_gradient
	Contrast     string // orthogonal_gradient
	Retraction   string // orthogonal_gradient
	Lags         []int  // sobi, amuse; nil means the default
	Inference    string // probabilistic

	Progress engine.Progress
}

// Result is a solver's answer, and why it stopped.
type Result struct {
	// Unmixing is k×k. Its rows have unit norm, so each source has unit variance
	// (or, with Data.Noise, its noise-free part has).
	Unmixing   *mat.Dense
	Converged  bool
	Iterations int
	// Residual is the last value of what Tolerance bounds, and History has one for each iteration.
	Residual float64
	History  []float64
	// NoiseScale is the noise that the solver estimated, as a multiple of Data.Noise or,
	// without that, of Data.UnitNoise. It is zero for the solvers that estimate none.
	NoiseScale float64
	// Confounded lists the groups of rows of Unmixing that SOBI or AMUSE cannot tell apart.
	Confounded [][]int
	Warnings   []fault.Warning
}

// Algorithm is one line of the table of solvers.
type Algorithm struct {
	Name string
	// MaxIterations and Tolerance are the defaults.
	MaxIterations int
	Tolerance     float64
	solve         func(context.Context, Data, Options) (*Result, error)
}

// Algorithms lists the solvers, the default first.
var Algorithms = []Algorithm{
	{Name: "adaptive", MaxIterations: 1000, Tolerance: 1e-4, solve: inStages(adaptive, 2e-3, 1e-6)},
	{Name: "picard", MaxIterations: 1000, Tolerance: 1e-5, solve: inStages(picard, 2e-3, 1e-6)},
	{Name: "fastica", MaxIterations: 1000, Tolerance: 1e-6, solve: inStages(fastICA, 3e-3, 1e-10)},
	{Name: "infomax", MaxIterations: 1000, Tolerance: 1e-5, solve: inStages(infomax, 2e-3, 1e-6)},
	{Name: "orthogonal_gradient", MaxIterations: 5000, Tolerance: 1e-5, solve: inStages(orthogonalGradient, 2e-3, 1e-6)},
	{Name: "gaussian_moments", MaxIterations: 1000, Tolerance: 1e-6, solve: inStages(fastICA, 1e-3, 1e-10)},
	{Name: "jade", MaxIterations: 1000, Tolerance: 1e-6, solve: jade},
	{Name: "sobi", MaxIterations: 1000, Tolerance: 1e-6, solve: sobi},
	{Name: "amuse", MaxIterations: 100, Tolerance: 1e-6, solve: amuse},
	{Name: "probabilistic", MaxIterations: 3000, Tolerance: 1e-4, solve: probabilistic},
}

// Fit runs the solver that opts names. Failing to converge is an outcome, not an error.
func Fit(ctx context.Context, data Data, opts Options) (*Result, error) {
	for _, a := range Algorithms {
		if a.Name != opts.Algorithm {
			continue
		}
		if opts.MaxIterations == 0 {
			opts.MaxIterations = a.MaxIterations
		}
		if opts.Tolerance == 0 {
			opts.Tolerance = a.Tolerance
		}
		return a.solve(ctx, data, opts)
	}
	return nil, fault.Invalidf("algorithm", "there is no algorithm %q", opts.Algorithm)
}

func (o Options) random() *rand.Rand { return rand.New(rand.NewPCG(o.Seed, 0x1ca)) }
