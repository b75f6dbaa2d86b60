package ica

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
)

// infomax maximises the likelihood of Bell and Sejnowski (1995), or the extended one,
// by natural gradient over mini-batches. Noise keeps that from ever converging,
// so full passes take it the rest of the way.
func infomax(ctx context.Context, s *stage) error {
	weight := 1.0
	if !s.Extended {
		weight = 2 // The logistic score tanh(y/2), in units of y/2.
	}
	model := &likelihood{newSigns(s.components(), weight, s.Extended)}
	if s.first {
		if err := s.roughly(2e-3, func(rough *stage) error { return learnByBatches(ctx, rough, model) }); err != nil {
			return err
		}
	}
	return maximiseLikelihood(ctx, s, model)
}

// learnByBatches takes W ← W + ε(I − E[ψ(y)yᵀ])W on shuffled batches. After each
// epoch the rate ε grows if the loss fell; if it rose, the epoch is undone and ε halves.
func learnByBatches(ctx context.Context, s *stage, model *likelihood) error {
	k, samples := s.components(), s.z.Cols
	size, shuffled, batch := min(samples, max(256, 4*k)), kernel.NewPadded[float32](k, samples), &signals{}
	d := &descent{stage: s, objective: model}
	if err := d.begin(ctx); err != nil {
		return err
	}
	for rate := 0.2; rate > 0.03 && !s.Converged && !s.exhausted(); {
		w := s.Unmixing
		order := s.rng.Perm(samples)
		if err := eachRow(ctx, k, func(i int) { gather(shuffled.Row(i), s.z.Row(i), order) }); err != nil {
			return err
		}
		for start := 0; start+size <= samples; start += size {
			batch.z = shuffled.ColRange(start, start+size)
			m, err := batch.pass(ctx, w, model.shape)
			if err != nil {
				return err
			}
			// The Gaussian term takes the batch's own covariance, whose noise cancels that of the score.
			covariance, err := Covariance(ctx, batch.z)
			if err != nil {
				return err
			}
			step := model.naturalGradient(&point{moments: m, covariance: linalg.Product(linalg.Product(w, covariance), w.T())})
			// A batch that holds an outlier must not throw the matrix away.
			step.Scale(-min(rate, 0.5/longestRow(step)), step)
			w = model.move(w, step)
		}
		next, err := d.evaluate(ctx, w)
		if err != nil {
			return err
		}
		if next.loss < d.at.loss {
			d.at, s.Unmixing, rate = next, w, min(0.4, 1.1*rate)
			model.adapt(next)
			d.reassess(next)
		} else {
			rate /= 2
		}
		s.record(floats.Norm(linalg.Cells(d.at.gradient), math.Inf(1)))
	}
	return nil
}

func longestRow(a *mat.Dense) (longest float64) {
	for i := range a.RawMatrix().Rows {
		longest = max(longest, kernel.Dot(a.RawRowView(i), a.RawRowView(i)))
	}
	return math.Sqrt(longest)
}
