package ica

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
)

// fastICA is the fixed-point iteration of Hyvärinen (1999), w ← E[z·g(wᵀz)] − E[g′]·Cw.
// The covariance C is the identity, except after bias-corrected whitening, where
// this is his method of Gaussian moments.
func fastICA(ctx context.Context, s *stage) error {
	s.Unmixing = linalg.Polar(s.Unmixing)
	g := named(s.Nonlinearity)
	return s.pastSaddles(ctx, g, func() error { return fixedPoint(ctx, s, g) })
}

// startByFastICA gives a likelihood method its start. From a random rotation, where every
// component is nearly Gaussian and of uncertain sign, nothing gets away faster.
func startByFastICA(ctx context.Context, s *stage) error {
	return s.roughly(1e-2, func(rough *stage) error { return fixedPoint(ctx, rough, shape{family: logCosh}) })
}

func fixedPoint(ctx context.Context, s *stage, g shape) error {
	if g.family == logCosh {
		g.family = logCoshScore
	}
	decorrelate := linalg.Polar
	if s.Deflation {
		decorrelate = deflation(s.components())
	}
	var pace pacer
	for s.Converged = false; !s.Converged && !s.exhausted(); {
		m, err := s.pass(ctx, s.Unmixing, g.everywhere)
		if err != nil {
			return err
		}
		// The update is written relative to W: the new matrix is update·W.
		update, covariance := m.cross, s.covariance(s.Unmixing)
		kappa := m.nonGaussianity(func(i int) float64 { return covariance.At(i, i) })
		s.watchGaussians(func() []float64 { return s.significance(g, kappa) })
		for i := range kappa {
			row := update.RawRowView(i)
			kernel.Axpy(row, -m.slope[i], covariance.RawRowView(i))
			kernel.Scale(row, math.Copysign(1, row[i]), row) // A row's sign is free, so keep it.
			row[i] = row[i]*(1+pace.damping) + 1e-12
		}
		s.holdGaussians(update)
		turn := decorrelate(update)
		residual := 0.0
		for i := range kappa {
			residual = max(residual, 1-math.Abs(turn.At(i, i)))
		}
		// Damping shortens the step, which must not pass for convergence.
		s.record(residual * (1 + pace.damping) * (1 + pace.damping))
		if !s.Converged {
			turn = pace.adjust(turn, residual)
		}
		s.Unmixing = linalg.Product(turn, s.Unmixing)
	}
	return nil
}

// holdGaussians keeps an update from turning the components that have been given up among themselves.
func (s *stage) holdGaussians(update *mat.Dense) {
	for i, held := range s.gaussian {
		for j := 0; held && j < len(s.gaussian); j++ {
			if s.gaussian[j] && j != i {
				update.Set(i, j, 0)
			}
		}
		if held { // Its own pull towards the other components is noise, and is kept weak.
			row := update.RawRowView(i)
			size := row[i]
			row[i] = max(size, 2*math.Sqrt(max(0, kernel.Dot(row, row)-size*size)))
		}
	}
}

// deflation returns Gram-Schmidt decorrelation. Each row answers only to those before
// it, so updating all at once has the fixed points of finding them one by one,
// in far fewer passes. Errors are handed down the order, so the least Gaussian
// components go first (Nordhausen et al. 2011).
func deflation(k int) func(update *mat.Dense) *mat.Dense {
	order := make([]int, k)
	for i := range order {
		order[i] = i
	}
	return func(update *mat.Dense) *mat.Dense {
		const margin = 1.5 // Near ties must not swap back and forth.
		for a := 1; a < k; a++ {
			for b := range a {
				if i, j := order[a], order[b]; update.At(i, i) > margin*update.At(j, j) {
					copy(order[b+1:a+1], order[b:a])
					order[b] = i
					break
				}
			}
		}
		basis, turn := kernel.New[float64](k, k), mat.NewDense(k, k, nil)
		for place, i := range order {
			copy(basis.Row(place), update.RawRowView(i))
			linalg.Orthonormalise(basis.Row(place), basis.RowRange(0, place))
			turn.SetRow(i, basis.Row(place))
		}
		return turn
	}
}

// pacer changes the length of FastICA's steps, and leaves its fixed points as they
// are. Where the ICA model holds only roughly, as on real recordings, the plain
// iteration either creeps or swings to and fro for ever.
type pacer struct {
	// damping adds to the weight of the old w, as in the stabilised form of the method.
	damping float64
	// plain is the last turn that the iteration asked for, and taken the one made, both as generators.
	plain, taken []float64
	swings       int
}

func (p *pacer) adjust(turn *mat.Dense, residual float64) *mat.Dense {
	k, _ := turn.Dims()
	generator := mat.NewDense(k, k, nil)
	generator.Sub(turn, turn.T())
	plain := linalg.Cells(generator)
	kernel.Scale(plain, 0.5, plain)
	if p.plain == nil {
		p.plain, p.taken = plain, make([]float64, len(plain))
		return turn
	}
	agreement := kernel.Dot(plain, p.plain) / math.Sqrt(kernel.Dot(plain, plain)*kernel.Dot(p.plain, p.plain))
	shrinkage := math.Sqrt(kernel.Dot(plain, plain) / kernel.Dot(p.plain, p.plain))
	p.plain = plain
	if agreement < -0.3 && shrinkage > 0.7 {
		if p.swings++; p.swings%4 == 0 {
			p.damping = min(7, 1.5*p.damping+0.5)
		}
	}
	if !(agreement > 0.5 && shrinkage > 0.5 && residual < 0.1 && kernel.Dot(plain, p.taken) > 0) {
		copy(p.taken, plain)
		return turn
	}
	// The iteration is creeping one way, so it is given momentum (Polyak 1964).
	kernel.Scale(p.taken, 0.7, p.taken)
	turn = linalg.Product(linalg.Exp(mat.NewDense(k, k, p.taken)), turn)
	kernel.Axpy(p.taken, 1, plain)
	return turn
}
