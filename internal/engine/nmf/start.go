package nmf

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/icad-project/icad/internal/engine/kernel"
)

// Init names a way to start.
type Init string

// The starts.
const (
	NNDSVD Init = "nndsvd"
	Random Init = "random"
)

// start sets the factors for start number i.
func (s *descent) start(ctx context.Context, i int) (err error) {
	for axis := Sources; s.isDenseKL() && axis <= Mixing; axis++ {
		s.emphasised[axis] = newFactor(s.k, s.length(axis))
		if s.emphasis[axis], err = s.Data.emphasis(ctx, axis); err != nil {
			return err
		}
	}
	rng := rand.New(rand.NewPCG(s.Seed, uint64(i))) //nolint:gosec // A seeded start.
	init := s.Init
	if i > 0 {
		init = Random
	}
	switch {
	case i == 0 && s.StartFrom != nil:
		return s.resume(ctx)
	case s.isDenseKL():
		return s.startByChiSquared(ctx, rng, init)
	case init == Random:
		s.f = s.randomStart(rng, s.k)
		return nil
	}
	return s.startFromSVD(ctx, rng)
}

// resume starts from a given mixing, and the sources that suit it.
func (s *descent) resume(ctx context.Context) error {
	const lift = 1e-4
	order, gain := canonical(s.StartFrom)
	s.f = [2]factor{newFactor(s.k, s.Rows), factorOf(s.StartFrom, order, gain)}
	s.f[Mixing].lift(float32(lift / math.Sqrt(float64(s.Cols))))
	criterion, err := s.DictionaryCriterion(ctx, s.Loss, s.k, 0)
	if err == nil {
		err = s.solve(ctx, Sources, s.f, s.objective(criterion, order, s.f[Mixing]))
	}
	s.f[Sources].lift(float32(lift * s.total / s.weight))
	return err
}

// randomFactor has entries spread evenly over [from, to).
func randomFactor(rng *rand.Rand, k, n int, from, to float64) factor {
	f := newFactor(k, n)
	for i := range f.data {
		f.data[i] = rng.Float32()
	}
	kernel.Affine(f.data, float32(to-from), f.data, float32(from))
	return f
}

// typicalEntry is the size of both factors' entries at which the model has the data's mean.
func (d *Data) typicalEntry(k int) float64 { return math.Sqrt(d.total / d.weight / float64(k)) }

func (d *Data) randomStart(rng *rand.Rand, k int) [2]factor {
	size := d.typicalEntry(k)
	return [2]factor{randomFactor(rng, k, d.Rows, size/100, 2*size), randomFactor(rng, k, d.Cols, size/100, 2*size)}
}

// startFromSVD starts from the leading singular vectors of the data.
func (s *descent) startFromSVD(ctx context.Context, rng *rand.Rand) (err error) {
	ceiling, lift := float32(1), 0.01
	if s.Solver != HALS || s.Loss == KL {
		lift = 0.1 // These solvers raise an entry by a ratio, so a small one is slow to recover.
	}
	if s.Loss == L1 { // Outliers would take singular vectors for themselves.
		if ceiling, err = s.quantile(ctx, 0.9); err != nil {
			return err
		}
	}
	sketch, err := s.newSketch(ctx, rng, s.k, ceiling, [2][]float32{})
	if err == nil {
		s.f, err = sketch.nndsvd(ctx, s.k, lift*s.typicalEntry(s.k))
	}
	if err != nil {
		return err
	}
	if s.Solver == HALS && s.isLeastSquares(s.Loss) && !s.sparse && min(s.Rows, s.Cols) > 3*(s.k+spareDirections) {
		return s.approachBySketch(ctx, sketch)
	}
	return nil
}

// nndsvd keeps the larger of the two non-negative parts of each singular term (Boutsidis
// and Gallopoulos 2008), and lifts all entries to least.
func (s *sketch) nndsvd(ctx context.Context, k int, least float64) ([2]factor, error) {
	f, err := s.singularPairs(ctx, k)
	if err != nil {
		return f, err
	}
	for c := range k {
		var above, below [2]float64
		for axis := range f {
			above[axis], below[axis] = f[axis].partLengths(c)
		}
		sign, lengths := 1.0, above
		if below[0]*below[1] > above[0]*above[1] {
			sign, lengths = -1, below
		}
		for axis := range f {
			gain := float32(sign * math.Sqrt(lengths[1-axis]*reciprocal(lengths[axis])))
			f[axis].eachRun(c, func(_ int, run []float32) { kernel.Scale(run, gain, run) })
		}
	}
	for axis := range f {
		f[axis].lift(float32(max(leastEntry, least)))
	}
	return f, nil
}

// partLengths returns the lengths of the positive and the negative part of component c.
func (f factor) partLengths(c int) (above, below float64) {
	var positive laneSums
	f.eachRun(c, func(_ int, run []float32) {
		kernel.Clamp(positive[:], run, 0, math.MaxFloat32)
		squares := float64(kernel.Dot(run, positive[:]))
		above, below = above+squares, below+float64(kernel.Dot(run, run))-squares
	})
	return math.Sqrt(above), math.Sqrt(max(0, below))
}
