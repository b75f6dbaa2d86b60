package ica

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/engine/prior"
	"github.com/icad-project/icad/internal/fault"
)

// noisyModel is z = A·s + n, for Gaussian noise n of covariance scale·shape.
type noisyModel struct {
	z kernel.Mat[float32]
	// covariance is that of z, and unmixing is A⁻¹.
	covariance, shape, unmixing *mat.Dense
	scale                       float64
	sources                     []prior.Shape
	// held lists the sources that the assumed shapes cannot describe, and that stay as they started.
	held []int
}

// inSources returns W·a·Wᵀ: a covariance of z as it appears in the linear estimates y = W·z.
func (m *noisyModel) inSources(a *mat.Dense) *mat.Dense {
	return linalg.Product(linalg.Product(m.unmixing, a), m.unmixing.T())
}

func (m *noisyModel) noise() *mat.Dense {
	n := m.inSources(m.shape)
	n.Scale(m.scale, n)
	return n
}

// emStep is what one expectation step asks for: that A become A(I + mixing), and that the
// noise be multiplied by noise.
type emStep struct {
	mixing *mat.Dense
	noise  float64
}

// apply takes a share of the step.
func (m *noisyModel) apply(step emStep, share float64) error {
	var change, unmixing mat.Dense
	change.Scale(share, step.mixing)
	linalg.AddIdentity(&change, 1)
	if err := unmixing.Solve(&change, m.unmixing); err != nil {
		return fmt.Errorf("probabilistic ICA's mixing matrix: %w", err)
	}
	m.unmixing, m.scale = &unmixing, m.scale*(1+share*(step.noise-1))
	return nil
}

// probabilistic fits a model with explicit noise by expectation-maximisation. The sources'
// posterior has no closed form, so the expectation is taken at its mode or over draws from it.
//
// With y = W·z = s + e and noise covariance N, both move A until E[eyᵀ] = N. That is the likelihood's
// own equation, in the form that stays nearly unbiased when the sources' shapes are not the assumed ones.
// Tolerance bounds the relative change of an iteration.
func probabilistic(ctx context.Context, data Data, opts Options) (*Result, error) {
	model, err := startNoisyModel(ctx, data, opts)
	if err != nil {
		return nil, err
	}
	infer, res := modeEM, &Result{}
	if opts.Inference == "saem" {
		infer = stochasticEM
	}
	if err := infer(ctx, model, data, opts, res); err != nil {
		return nil, err
	}
	total, noise := model.inSources(model.covariance), model.noise()
	for i := range data.Z.Rows {
		signal := max(total.At(i, i)-noise.At(i, i), 0.01*total.At(i, i))
		kernel.Scale(model.unmixing.RawRowView(i), 1/math.Sqrt(signal), model.unmixing.RawRowView(i))
	}
	res.Unmixing, res.NoiseScale = model.unmixing, model.scale
	if data.Noise == nil {
		res.Warnings = append(res.Warnings, fault.Warnf("noise_from_shapes",
			"no dimension is left over to show the noise, so its variance was inferred from how blurred the sources' distributions are, "+
				"and can be far off for skewed, many-peaked or mostly zero sources; give noise_variance, or fewer components"))
	}
	return res, nil
}

func noteEMIteration(res *Result, change float64, opts Options) {
	res.Iterations, res.Residual, res.History = res.Iterations+1, change, append(res.History, change)
	opts.Progress.Report("expectation-maximisation", 0.2+0.8*float64(res.Iterations)/float64(res.Iterations+50))
}

func largestCell(a *mat.Dense) float64 { return max(mat.Max(a), -mat.Min(a)) }

// emChunk samples make one piece of an expectation step.
const emChunk = 8 * modeBlock

// emPart is a piece's scratch space and its sums.
type emPart struct{ scratch, sums kernel.Mat[float32] }

// block returns the nth k-row matrix of scratch space.
func (p emPart) block(n, samples int) kernel.Mat[float32] {
	return p.scratch.RowRange(n*p.sums.Cols, (n+1)*p.sums.Cols).ColRange(0, samples)
}

// average calls visit on each block of samples, and returns the mean of the sumRows×k sums that it adds up.
func (m *noisyModel) average(ctx context.Context, blocks, sumRows int, visit func(p emPart, start, end int)) (*mat.Dense, error) {
	k, samples := m.z.Rows, m.z.Cols
	total := mat.NewDense(sumRows, k, nil)
	newPart := func() emPart {
		return emPart{kernel.NewPadded[float32](blocks*k, modeBlock), kernel.New[float32](sumRows, k)}
	}
	err := parallel.Reduce(ctx, parallel.Pieces(samples, emChunk), newPart, func(p emPart, chunk int) error {
		p.sums.Clear()
		for start, end := parallel.Piece(chunk, samples, emChunk); start < end; start += modeBlock {
			visit(p, start, min(end, start+modeBlock))
		}
		return nil
	}, func(p emPart) { total.Add(total, kernel.ToDense(p.sums)) })
	total.Scale(1/float64(samples), total)
	return total, err
}

// modeEM is the mode approximation. Taking the mode for the sources would let A grow as they shrink,
// and the noise vanish. The equation above is free of the first fault, and the noise stays as it started.
func modeEM(ctx context.Context, m *noisyModel, _ Data, opts Options, res *Result) error {
	k := m.z.Rows
	for i, shape := range m.sources {
		if shape < 0.5 { // The mode is sought under Laplace's shape, or a flatter one.
			m.held = append(m.held, i)
		}
	}
	finder, offsets := newModeFinder(m.noise(), m.sources), kernel.NewPadded[float32](k, m.z.Cols)
	velocity, run, share := mat.NewDense(k, k, nil), 0.0, 1.0
	best, least := *m, math.Inf(1)
	// The modes move little from one iteration to the next, so only the first search is long.
	for steps := modeSteps / 2; !res.Converged && res.Iterations < opts.MaxIterations; steps = 8 {
		step, err := m.modeStep(ctx, finder, offsets, steps)
		if err != nil {
			return err
		}
		if size := largestCell(step); size < least {
			best, least = *m, size
		} else if !(size < max(0.5, 10*least)) { // It is running away, so the fit ends, unconverged, where it was best.
			*m, res.Residual = best, least
			return nil
		}
		// EM creeps where noise is low, so it gathers speed for as long as its steps agree (Nesterov 1983).
		if run++; kernel.Dot(linalg.Cells(step), linalg.Cells(velocity)) < 0 {
			if run <= 2 { // It swings to and fro: where noise is high, the modes lag behind the model.
				share /= 2
			}
			run = 0
		}
		velocity.Scale(run/(run+3), velocity)
		velocity.Add(velocity, step)
		velocity.Scale(min(1, 0.1/largestCell(velocity)), velocity)
		if err := m.apply(emStep{mixing: velocity, noise: 1}, share); err != nil {
			return err
		}
		noteEMIteration(res, largestCell(step), opts)
		res.Converged = res.Residual < opts.Tolerance
	}
	return nil
}

// modeStep brings the modes up to date, and returns the step that they ask for.
func (m *noisyModel) modeStep(ctx context.Context, finder *modeFinder, offsets kernel.Mat[float32], steps int) (*mat.Dense, error) {
	noise, w := m.noise(), kernel.ToSingle(m.unmixing)
	if err := finder.setNoise(ctx, noise); err != nil {
		return nil, err
	}
	noiseTimesY, err := m.average(ctx, 2, m.z.Rows, func(p emPart, start, end int) {
		y, e := p.block(0, end-start), p.block(1, end-start)
		kernel.Mul(y, w, m.z.ColRange(start, end))
		finder.improve(e, y, offsets.ColRange(start, end), steps)
		kernel.MulTAdd(p.sums, e, y)
	})
	if err != nil {
		return nil, err
	}
	return m.mixingStep(noiseTimesY)
}

// mixingStep returns (E[eyᵀ] − N)·E[yyᵀ]⁻¹. Held sources take no part: a handful of
// large samples cannot balance that equation, and the model would drift without end.
func (m *noisyModel) mixingStep(noiseTimesY *mat.Dense) (*mat.Dense, error) {
	var excess, transposed mat.Dense
	excess.Sub(noiseTimesY, m.noise())
	if err := transposed.Solve(m.inSources(m.covariance), excess.T()); err != nil {
		return nil, fmt.Errorf("probabilistic ICA's sources: %w", err)
	}
	step := mat.DenseCopyOf(transposed.T())
	none := make([]float64, len(m.sources))
	for _, i := range m.held {
		step.SetRow(i, none)
		step.SetCol(i, none)
	}
	return step, nil
}
