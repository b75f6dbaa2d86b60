package ica

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/parallel"
)

// adaptive maximises the likelihood while it learns each source's density. That removes
// the two costs of the usual methods: a fixed nonlinearity, and the sampling error
// of whitening, which an orthogonal matrix cannot undo.
//
// It starts from orthogonal Picard, takes turns at fitting the scores and descending,
// and then freezes the scores, so that it ends at a minimum of one true loss.
func adaptive(ctx context.Context, s *stage) error {
	if s.first {
		if err := s.roughly(func(rough *stage) error { return startAdaptive(ctx, rough) }); err != nil {
			return err
		}
	}
	linalg.UnitRows(s.Unmixing)
	k := s.components()
	model := &learned{scores: make([]fittedScore, k)}
	d := &descent{stage: s, objective: model, memory: int(tuneM)}
	for range int(tuneN) {
		if err := model.fit(ctx, s.signals, s.Unmixing); err != nil {
			return err
		}
		if err := d.begin(ctx); err != nil {
			return err
		}
		before := d.at.loss
		if err := d.proceed(ctx, int(tuneS)); err != nil {
			return err
		}
		// Chance alone moves the log-likelihood of k² parameters by about k²/2.
		if (before-d.at.loss)*s.samples() < tuneT*float64(k*k) || s.exhausted() {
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
	if err := orthogonalPicard(ctx, s, true); err != nil {
		return err
	}
	for range int(tuneP) {
		turned, err := s.turnPairs(ctx, int(tuneQ), negativeEntropy, func(before, after float64, samples int) bool {
			return (after-before)*float64(samples) > tuneE
		})
		if err != nil || !turned {
			return err
		}
	}
	return nil
}

// learned is minus the mean log-likelihood under fitted densities, on matrices with
// unit rows. Fixing the scale keeps each density on the range where it was fitted.
type learned struct{ scores []fittedScore }

// fit learns the score of each component of wz.
func (l *learned) fit(ctx context.Context, s *signals, w *mat.Dense) error {
	const enoughSamples = 1 << 16
	weights, k := toSingle(w), s.components()
	rows := max(1, min(6, k/4))
	return parallel.For(ctx, parallel.Pieces(k, rows), func(piece int) error {
		first, last := parallel.Piece(piece, k, rows)
		y := project(weights.RowRange(first, last), s.z, enoughSamples)
		for i := range y.Rows {
			l.scores[first+i] = fitScore(y.Row(i))
		}
		return nil
	})
}

func (l *learned) shape(i int) shape { return shape{family: fitted, spline: l.scores[i].spline} }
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
