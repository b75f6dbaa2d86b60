package ica

import (
	"context"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/parallel"
)

// blockSamples go through both products and the score while they are in the cache.
const blockSamples = 512

// signals are whitened data with the scratch space for passing over them.
type signals struct {
	z kernel.Mat[float32]
	// noise is the amount by which z's covariance exceeds the identity, or nil.
	noise *mat.Dense
	// precise makes passes run in float64.
	precise        bool
	single, double sync.Pool
}

func (s *signals) components() int  { return s.z.Rows }
func (s *signals) samples() float64 { return float64(s.z.Cols) }

// covariance returns E[yyᵀ] for y = wz.
func (s *signals) covariance(w *mat.Dense) *mat.Dense {
	c := linalg.Product(w, w.T())
	if s.noise != nil {
		c.Add(c, linalg.Product(linalg.Product(w, s.noise), w.T()))
	}
	return c
}

// moments is all that a solver learns from one pass, for y = wz and a function fᵢ on each row.
type moments struct {
	// cross is E[fᵢ′(yᵢ)·yⱼ].
	cross *mat.Dense
	// slope is E[fᵢ″(yᵢ)], and mean is E[fᵢ(yᵢ)].
	slope, mean []float64
}

// pass is the one place where solvers meet the samples. Block by block it takes
// Y = W·Z, the score ψ(Y) in place, and ψ(Y)·Zᵀ, so no k×T array is ever made.
func (s *signals) pass(ctx context.Context, w *mat.Dense, f func(row int) shape) (*moments, error) {
	if s.precise {
		return fusedPass[float64](ctx, s.z, w, f, &s.double)
	}
	return fusedPass[float32](ctx, s.z, w, f, &s.single)
}

// passPart holds one chunk's sums, and the blocks that made them.
type passPart[F kernel.Float] struct {
	cross, y, z kernel.Mat[F]
	slope, mean []float64
}

func fusedPass[F kernel.Float](ctx context.Context, z kernel.Mat[float32], w *mat.Dense, f func(int) shape, spare *sync.Pool) (*moments, error) {
	k, chunk := z.Rows, chunkSamples(z.Rows, z.Cols)
	rows, _ := w.Dims()
	weights := kernel.New[F](rows, k)
	kernel.Copy(weights, kernel.FromDense(w))
	m := &moments{slope: make([]float64, rows), mean: make([]float64, rows)}
	cross, widened := kernel.New[float64](rows, k), make([]float64, rows*k)
	var used sync.Map
	err := parallel.Reduce(ctx, parallel.Pieces(z.Cols, chunk),
		func() *passPart[F] {
			part, ok := spare.Get().(*passPart[F])
			if !ok || part.y.Rows != rows {
				part = &passPart[F]{
					cross: kernel.New[F](rows, k), y: kernel.NewPadded[F](rows, blockSamples),
					slope: make([]float64, rows), mean: make([]float64, rows),
				}
			}
			used.Store(part, nil)
			return part
		},
		func(part *passPart[F], i int) error {
			part.cross.Clear()
			clear(part.slope)
			clear(part.mean)
			start, end := parallel.Piece(i, z.Cols, chunk)
			for ; start < end; start += blockSamples {
				next := min(end, start+blockSamples)
				part.addBlock(weights, z.ColRange(start, next), z.ColRange(next, min(end, next+blockSamples)), f)
			}
			return nil
		},
		func(part *passPart[F]) {
			kernel.Convert(widened, part.cross.Data)
			kernel.Axpy(cross.Data, 1/float64(z.Cols), widened)
			kernel.Axpy(m.slope, 1/float64(z.Cols), part.slope)
			kernel.Axpy(m.mean, 1/float64(z.Cols), part.mean)
		})
	used.Range(func(part, _ any) bool { spare.Put(part); return true })
	m.cross = linalg.Product(mat.NewDense(rows, k, cross.Data), w.T())
	return m, err
}

func (p *passPart[F]) addBlock(w kernel.Mat[F], block, next kernel.Mat[float32], f func(int) shape) {
	z, ok := any(block).(kernel.Mat[F])
	if !ok {
		if p.z.Data == nil {
			p.z = kernel.NewPadded[F](block.Rows, blockSamples)
		}
		z = p.z.ColRange(0, block.Cols)
		kernel.Copy(z, block)
	}
	y := p.y.ColRange(0, z.Cols)
	kernel.Mul(y, w, z)
	for i := range y.Rows {
		kernel.Prefetch(next.Row(i))
		slope, total := applyScore(f(i), y.Row(i))
		p.slope[i] += slope
		p.mean[i] += total
	}
	kernel.MulTAdd(p.cross, y, z)
}

// chunkSamples is how many samples a core takes at a time: enough to be worth handing
// over, and few enough to sum in float32. It depends on the shape alone.
func chunkSamples(k, samples int) int {
	const flops, scoreFlops = 8 << 20, 160
	blocks := flops / (blockSamples * k * (4*k + scoreFlops))
	return blockSamples * max(1, min(32, blocks), min(8, samples/(32*blockSamples)))
}
