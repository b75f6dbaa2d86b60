package nmf

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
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
		lift := 0.01
		if s.Solver != HALS || s.Loss == KL {
			lift = 0.1 // These solvers raise an entry by a ratio, so a small one is slow to recover.
		}
		s.f, err = s.nndsvd(ctx, rng, s.k, s.Loss, lift)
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

// orthonormal returns a basis of f's components, by Cholesky QR. Directions that f lacks stay short.
func orthonormal(ctx context.Context, f factor) (factor, error) {
	products, err := gram[float64](ctx, f)
	if err != nil {
		return f, err
	}
	symmetric := mat.NewSymDense(f.k, products.Data)
	ridge := max(1e-13*symmetric.Trace(), 1e-60)
	for c := range f.k {
		products.Row(c)[c] += ridge
	}
	var cholesky mat.Cholesky
	if !cholesky.Factorize(symmetric) {
		return f, errors.New("nmf: a Gram matrix is not positive")
	}
	var inverse mat.TriDense
	if err := inverse.InverseTri(cholesky.RawU()); err != nil {
		return f, err
	}
	return f.combined(ctx, mat.DenseCopyOf(inverse.T()))
}

// spareDirections are followed beyond the k that are wanted, so that those converge sooner.
const spareDirections = 8

// singularPairs returns two factors whose components multiply to the leading k terms
// of the singular value decomposition, by randomised subspace iteration (Halko et al. 2011).
func (d *Data) singularPairs(ctx context.Context, rng *rand.Rand, k int, ceiling float32) (pairs [2]factor, err error) {
	short := Mixing
	if d.Rows < d.Cols {
		short = Sources
	}
	s := d.workshop(min(k+spareDirections, d.length(short)))
	basis, rounds := randomFactor(rng, s.k, d.length(short), -1, 1), 2
	if d.sparse {
		rounds = 5 // The spectra of sparse counts fall slowly, and their products are cheap.
	}
	var image factor
	for round := 0; ; round++ {
		if image, err = s.multiply(ctx, short.Other(), basis, ceiling); err != nil || round == rounds {
			break
		}
		if round == 0 { // Later images are near enough to orthogonal, though of very different lengths.
			if image, err = orthonormal(ctx, image); err != nil {
				break
			}
		}
		if basis, err = s.multiply(ctx, short, image, ceiling); err != nil {
			break
		}
		if basis, err = orthonormal(ctx, basis); err != nil {
			break
		}
	}
	if err != nil {
		return pairs, err
	}
	turn, err := leadingDirections(ctx, image, k)
	if err != nil {
		return pairs, err
	}
	if pairs[short], err = basis.combined(ctx, turn); err == nil {
		pairs[short.Other()], err = image.combined(ctx, turn)
	}
	return pairs, err
}

// leadingDirections returns the first k eigenvectors of f·fᵀ, as rows.
func leadingDirections(ctx context.Context, f factor, k int) (*mat.Dense, error) {
	products, err := gram[float64](ctx, f)
	if err != nil {
		return nil, err
	}
	eigen, err := linalg.EigenSym(ctx, kernel.ToDense(products))
	if err != nil {
		return nil, err
	}
	return eigen.Leading(ctx, k)
}

// nndsvd keeps the larger of the two non-negative parts of each singular term (Boutsidis
// and Gallopoulos 2008), and lifts all entries by the share lift of a typical one.
func (d *Data) nndsvd(ctx context.Context, rng *rand.Rand, k int, loss Loss, lift float64) ([2]factor, error) {
	ceiling, err := float32(1), error(nil)
	if loss == L1 { // Outliers would take singular vectors for themselves.
		if ceiling, err = d.quantile(ctx, 0.9); err != nil {
			return [2]factor{}, err
		}
	}
	f, err := d.singularPairs(ctx, rng, k, ceiling)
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
			f[axis].eachRun(c, func(_ int, run []float32) {
				kernel.Scale(run, gain, run)
			})
		}
	}
	least := float32(max(leastEntry, lift*d.typicalEntry(k)))
	for axis := range f {
		f[axis].lift(least)
	}
	return f, nil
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
