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
	switch {
	case i == 0 && s.StartFrom != nil:
		return s.resume(ctx)
	case i > 0 || s.Init == Random:
		s.f = s.randomStart(rng, s.k)
	default:
		err = s.startFromSVD(ctx, rng)
	}
	if err == nil && s.isDenseKL() {
		return s.approachByChiSquared(ctx)
	}
	return err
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

// multiply returns the product of the data, held at or below ceiling, with a factor of the other axis.
func (s *workshop) multiply(ctx context.Context, axis Axis, by factor, ceiling float32) (factor, error) {
	out := newFactor(by.k, s.length(axis))
	p, err := s.begin(ctx, axis, by)
	if err != nil {
		return out, err
	}
	_, err = p.eachPanel(ctx, out, func(w *worker) error {
		err := w.overTiles(ctx, false, func(w *worker, t tile) {
			cells := t.x
			if ceiling < 1 {
				cells = w.cells(0, t)
				for i, v := range t.x {
					cells[i] = min(v, ceiling)
				}
			}
			w.addUp(t, cells)
		})
		copy(w.a.Data, w.up.Data)
		return err
	})
	return out, err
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
	sketch, err := s.newSketch(ctx, rng, s.k, ceiling)
	if err == nil {
		s.f, err = sketch.singularPairs(ctx, s.k)
	}
	if err != nil {
		return err
	}
	nndsvd(s.f, float32(max(leastEntry, lift*s.typicalEntry(s.k))))
	if s.Solver == HALS && s.isLeastSquares(s.Loss) && !s.sparse && min(s.Rows, s.Cols) > 3*(s.k+spareDirections) {
		return s.approachBySketch(ctx, sketch)
	}
	return nil
}

// nndsvd keeps the larger of the two non-negative parts of each singular term (Boutsidis
// and Gallopoulos 2008), and lifts all entries to least.
func nndsvd(f [2]factor, least float32) {
	for c := range f[Sources].k {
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
			f[axis].eachRun(c, func(_ int, run []float32) {
				kernel.Scale(run, gain, run)
			})
		}
	}
	for axis := range f {
		f[axis].lift(least)
	}
}

// partLengths returns the lengths of the positive and the negative part of component c.
func (f factor) partLengths(c int) (above, below float64) {
	var positive, last laneSums
	f.eachRun(c, func(_ int, run []float32) {
		copy(positive[:], run)
		kernel.Extrapolate(positive[:len(run)], last[:], 0) // With no step, this only clips at zero.
		squares := float64(kernel.Dot(run, positive[:]))
		above, below = above+squares, below+float64(kernel.Dot(run, run))-squares
	})
	return math.Sqrt(above), math.Sqrt(max(0, below))
}

// lift raises every entry to at least least.
func (f factor) lift(least float32) {
	var ones [16 * lanes]float32
	fill(ones[:], 1)
	for i := 0; i < len(f.data); i += len(ones) {
		run := f.data[i:min(len(f.data), i+len(ones))]
		kernel.Rescale(run, ones[:len(run)], ones[:], least)
	}
}
