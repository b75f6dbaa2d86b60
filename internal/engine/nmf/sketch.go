package nmf

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/parallel"
)

// sketch is the data's leading subspace, as two signed factors whose product is near the data.
// The one on the short axis is orthonormal.
type sketch struct {
	f     [2]factor
	short Axis
}

// newSketch finds k directions and some spare ones by randomised subspace iteration (Halko et al. 2011).
// It sees the data held at or below ceiling, and times the emphasis of each axis if there is any.
func (d *Data) newSketch(ctx context.Context, rng *rand.Rand, k int, ceiling float32, emphasis [2][]float32) (*sketch, error) {
	short, rounds := Mixing, 2
	if d.Rows < d.Cols {
		short = Sources
	}
	if d.sparse {
		rounds = 5 // The spectra of sparse counts fall slowly, and their products are cheap.
	}
	s := d.workshop(min(k+spareDirections, d.length(short)))
	multiply := func(axis Axis, by factor) (factor, error) {
		if emphasis[axis] == nil {
			return s.multiply(ctx, axis, by, ceiling)
		}
		weighted := newFactor(by.k, by.n)
		err := weighted.weigh(ctx, by, emphasis[axis.Other()])
		product, err2 := s.multiply(ctx, axis, weighted, ceiling)
		return product, cmp.Or(err, err2, product.weigh(ctx, product, emphasis[axis]))
	}
	basis := randomFactor(rng, s.k, d.length(short), -1, 1)
	for round := 0; ; round++ {
		image, err := multiply(short.Other(), basis)
		if round == rounds {
			found := &sketch{short: short}
			found.f[short], found.f[short.Other()] = basis, image
			return found, err
		}
		if err == nil && round == 0 { // Later images are near enough to orthogonal, though of very different lengths.
			image, err = orthonormal(ctx, image)
		}
		if err == nil {
			basis, err = multiply(short, image)
		}
		if err == nil {
			basis, err = orthonormal(ctx, basis)
		}
		if err != nil {
			return nil, err
		}
	}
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
				kernel.Clamp(cells, t.x, 0, ceiling)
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

// singularPairs returns two factors whose components multiply to the leading k terms of the singular value decomposition.
func (s *sketch) singularPairs(ctx context.Context, k int) (pairs [2]factor, err error) {
	turn, err := leadingDirections(ctx, s.f[s.short.Other()], k)
	for axis := 0; axis < len(pairs) && err == nil; axis++ {
		pairs[axis], err = s.f[axis].combined(ctx, turn)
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

// approachBySketch does most of a least-squares fit on the sketch, whose products cost a fraction of the data's.
func (s *descent) approachBySketch(ctx context.Context, data *sketch) error {
	const tightest = 1e-4 // The loss on a sketch is a difference that cancels.
	rough := *s
	rough.sketch, rough.Tolerance, rough.Progress = data, max(s.Tolerance, tightest), s.Progress.Between(0, 0.5)
	_, err := rough.run(ctx)
	s.f, s.startsNearItsEnd, s.pace = rough.f, true, momentum{steps: window} // From rest it would seem to have settled.
	return err
}

// projection returns what worker.project is for the sketch.
func (s *sketch) projection(ctx context.Context, axis Axis, fixed factor) (func(*worker) error, error) {
	const piece = 32 // panels
	far := s.f[axis.Other()]
	overlap := kernel.New[float32](fixed.k, far.k)
	err := parallel.Reduce(ctx, parallel.Pieces(far.panels(), piece), func() block { return kernel.New[float32](fixed.k, far.k) },
		func(part block, i int) error {
			clear(part.Data)
			for j, end := parallel.Piece(i, far.panels(), piece); j < end; j++ {
				kernel.MulTAdd(part, fixed.used(j), far.used(j))
			}
			return nil
		}, func(part block) { kernel.Axpy(overlap.Data, 1, part.Data) })
	return func(w *worker) error {
		clear(w.up.Data)
		kernel.Mul(w.up.ColRange(0, w.width), overlap, s.f[axis].used(w.panel))
		return nil
	}, err
}
