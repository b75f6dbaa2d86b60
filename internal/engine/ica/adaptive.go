package ica

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/parallel"
)

// enoughSamples fix a density's few parameters as well as any more would.
const enoughSamples = 1 << 16

// adaptive maximises the likelihood while it learns each source's density. That removes
// the two costs of the usual methods: a fixed nonlinearity, and the sampling error
// of whitening, which an orthogonal matrix cannot undo.
//
// It starts from FastICA, takes turns at fitting the scores and descending,
// and then freezes the scores, so that it ends at a minimum of one true loss.
func adaptive(ctx context.Context, s *stage) error {
	if s.first {
		if err := startAdaptive(ctx, s); err != nil {
			return err
		}
	}
	linalg.UnitRows(s.Unmixing)
	k := s.components()
	model := &learned{scores: make([]*kernel.Spline, k)}
	d := &descent{stage: s, objective: model, memory: 20}
	const mostFits, stepsPerFit = 8, 4
	for range mostFits {
		if err := model.fit(ctx, s.signals, s.Unmixing); err != nil {
			return err
		}
		if err := d.begin(ctx); err != nil {
			return err
		}
		before := d.at.loss
		if err := d.proceed(ctx, stepsPerFit); err != nil {
			return err
		}
		// Chance alone moves the log-likelihood of k² parameters by k²/2, so a sixth of that is nothing.
		if (before-d.at.loss)*min(s.samples(), enoughSamples) < 0.08*float64(k*k) || s.exhausted() {
			break
		}
	}
	if !s.last {
		return nil
	}
	return d.proceed(ctx, s.limit)
}

// startAdaptive finds a rotation that is near the answer. Sources that ln cosh takes
// for Gaussian stay mixed at first, so pairs are then turned to lower their entropy.
func startAdaptive(ctx context.Context, s *stage) error {
	if err := startByFastICA(ctx, s); err != nil {
		return err
	}
	// On very heavy tails FastICA's steps are short even far from the answer, and Picard's are not.
	err := s.roughly(2e-3, func(rough *stage) error {
		contrast := newRotation(shape{family: logCosh}, s.components(), 1, true)
		return (&descent{stage: rough, objective: contrast, memory: picardMemory}).minimise(ctx)
	})
	if err != nil {
		return err
	}
	const angles, beyondChance = 4, 8 // The second is a gain in log-likelihood.
	_, err = s.turnPairs(ctx, angles, negativeEntropy, func(before, after float64, samples int) bool {
		return (after-before)*float64(samples) > beyondChance
	})
	return err
}

// learned is minus the mean log-likelihood under fitted densities, on matrices with
// unit rows. Fixing the scale keeps each density on the range where it was fitted.
type learned struct{ scores []*kernel.Spline }

// fit learns the score of each component of wz.
func (l *learned) fit(ctx context.Context, s *signals, w *mat.Dense) error {
	weights, k := kernel.ToSingle(w), s.components()
	rows := max(1, min(4, k/4), min(24, k/32*6)) // Rows that share one reading of the data.
	scratch := func() kernel.Mat[float32] { return kernel.NewPadded[float32](rows, min(s.z.Cols, enoughSamples)) }
	return parallel.ForWith(ctx, parallel.Pieces(k, rows), scratch, func(y kernel.Mat[float32], piece int) error {
		first, last := parallel.Piece(piece, k, rows)
		y = y.RowRange(0, last-first)
		project(y, weights.RowRange(first, last), s.z)
		for i := range y.Rows {
			l.scores[first+i] = fitScore(y.Row(i))
		}
		return nil
	})
}

func (l *learned) shape(i int) shape { return shape{family: fitted, spline: l.scores[i]} }
func (l *learned) adapt(*point) bool { return false }

func (l *learned) move(w, step *mat.Dense) *mat.Dense {
	moved := addRelative(w, step)
	linalg.UnitRows(moved)
	return moved
}

// significance uses Fisher's information E[ψ′], which is 1 for a Gaussian and more for all else.
func (l *learned) significance(s *stage, p *point) []float64 {
	z := make([]float64, len(p.slope))
	for i, information := range p.slope {
		z[i] = math.Sqrt(max(0, information-p.cross.At(i, i)) * s.samples() / 8)
	}
	return z
}

func (l *learned) assess(p *point) {
	k := len(l.scores)
	p.gradient, p.loss, p.lossScale = mat.DenseCopyOf(p.cross), -linalg.LogAbsDet(p.w), 0
	curvature, unit := make([]float64, k), make([]float64, k)
	for i := range k {
		p.loss += p.mean[i]
		curvature[i], unit[i] = max(1, p.slope[i]), 1
		p.lossScale += math.Abs(p.mean[i]) + 1
		// Bringing row i back to unit length adds this to E[ψ(y)yᵀ] − I.
		row := p.gradient.RawRowView(i)
		kernel.Axpy(row, 1-row[i], p.covariance.RawRowView(i))
		row[i] = 0
	}
	p.precondition = pairBlocks(k, func(i, _ int) float64 { return curvature[i] }, unit)
	p.stiffness = func(i, _ int) float64 { return curvature[i] }
}
