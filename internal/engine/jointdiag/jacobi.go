package jointdiag

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/parallel"
)

const (
	// blockSize indices make a block. The rotations between two blocks are found first and
	// then applied together, so that the stack passes through the cache once for them all.
	blockSize = 8
	// stripWidth values of each cell of two blocks fit in the first-level cache.
	stripWidth = 384
	// sharedWork is the least number of rotated values that is worth waking another core for.
	sharedWork = 1 << 20
)

// Jacobi is Cardoso and Souloumiac's (1996) method: it turns one pair of axes at a time, by the
// angle that is best for all the matrices together.
type Jacobi struct {
	// Rotation is the V for which the stack now holds V·M·Vᵀ.
	Rotation *mat.Dense

	stack     *Stack
	tolerance float64
	// relaxation lengthens small turns. Any value below 2 still improves the criterion.
	relaxation float64
	// largest and total are the greatest angle and the sum of squared angles of a sweep.
	largest, total float64
	gap            []float32
	pending        []rotation
}

// rotation turns the axes at two places of the current list of indices.
type rotation struct {
	p, q     int
	cos, sin float32
}

// NewJacobi starts from the identity. It leaves alone the pairs whose angle is under tolerance.
func NewJacobi(stack *Stack, tolerance float64) *Jacobi {
	return &Jacobi{Rotation: linalg.Identity(stack.k), stack: stack, tolerance: tolerance, relaxation: 1, gap: make([]float32, stack.cells.Cols)}
}

// Sweep visits every pair once, and returns the largest angle that it found.
func (j *Jacobi) Sweep(ctx context.Context) (float64, error) {
	before, blocks := j.total, parallel.Pieces(j.stack.k, blockSize)
	j.largest, j.total = 0, 0
	for a := range blocks {
		for b := a; b < blocks; b++ {
			if err := j.visit(ctx, a, b); err != nil {
				return 0, err
			}
		}
	}
	j.adaptRelaxation(before)
	return j.largest, nil
}

// adaptRelaxation over-relaxes when sweeps gain little, which is how real data end: many
// weakly coupled pairs creep along a shallow valley. An error cannot shrink faster than by
// relaxation − 1 a sweep, so a rate near that bound means that relaxation is high enough.
func (j *Jacobi) adaptRelaxation(before float64) {
	if before == 0 || j.largest > 0.2 {
		return
	}
	if rate := math.Sqrt(j.total / before); rate > math.Sqrt(max(0.3, j.relaxation-1)) {
		j.relaxation += (1.9 - j.relaxation) / 6
	}
}

// visit rotates the pairs that have one index in block a and the other in block b.
func (j *Jacobi) visit(ctx context.Context, a, b int) error {
	indices := j.block(nil, a)
	firstCount := len(indices)
	if a != b {
		indices = j.block(indices, b)
	}
	j.pending = j.pending[:0]
	for p := range firstCount {
		for q := p + 1; q < len(indices); q++ {
			if a == b || q >= firstCount {
				j.rotatePair(indices, p, q)
			}
		}
	}
	return j.applyPending(ctx, indices)
}

func (j *Jacobi) block(indices []int, b int) []int {
	start, end := parallel.Piece(b, j.stack.k, blockSize)
	for i := start; i < end; i++ {
		indices = append(indices, i)
	}
	return indices
}

// rotatePair turns one pair within the cells that indices span, and notes the turn for the other cells.
func (j *Jacobi) rotatePair(indices []int, p, q int) {
	s, x, y := j.stack, indices[p], indices[q]
	xx, xy, yy := s.padded(x, x), s.padded(x, y), s.padded(y, y)
	kernel.Sub(j.gap, xx, yy)
	on, cross, off := float64(kernel.Dot(j.gap, j.gap)), 2*float64(kernel.Dot(j.gap, xy)), 4*float64(kernel.Dot(xy, xy))
	if math.Hypot(2*cross, on-off) <= 1e-6*(on+off) {
		return // Every angle is as good as any other, to the precision of the sums.
	}
	angle := math.Atan2(2*cross, on-off) / 4
	j.largest, j.total = max(j.largest, math.Abs(angle)), j.total+angle*angle
	if math.Abs(angle) < j.tolerance {
		return
	}
	if math.Abs(angle) < 0.1 {
		angle *= j.relaxation
	}
	sin, cos := math.Sincos(angle)
	turn := rotation{p, q, float32(cos), float32(sin)}
	j.pending = append(j.pending, turn)
	kernel.Rotate(j.Rotation.RawRowView(x), j.Rotation.RawRowView(y), cos, sin)
	for _, r := range indices {
		if r != x && r != y {
			kernel.Rotate(s.padded(x, r), s.padded(y, r), turn.cos, turn.sin)
		}
	}
	// Of the pair's own cells, the diagonal ones trade tan θ times the sum of the old and new xy.
	next := j.gap
	kernel.Scale(next, float32(-sin*cos), j.gap)
	kernel.Axpy(next, float32(cos*cos-sin*sin), xy)
	kernel.Axpy(xy, 1, next)
	kernel.Axpy(xx, float32(sin/cos), xy)
	kernel.Axpy(yy, float32(-sin/cos), xy)
	copy(xy, next)
}

// applyPending turns the cells that join indices to every other index.
func (j *Jacobi) applyPending(ctx context.Context, indices []int) error {
	if len(j.pending) == 0 {
		return ctx.Err()
	}
	s, width := j.stack, j.stack.cells.Cols
	strip := parallel.Pieces(width/lanes, parallel.Pieces(width, stripWidth)) * lanes
	rowsAtOnce := parallel.Pieces(sharedWork, len(j.pending)*width)
	return parallel.For(ctx, parallel.Pieces(s.k, rowsAtOnce), func(piece int) error {
		var cells [2 * blockSize][]float32
		first, last := parallel.Piece(piece, s.k, rowsAtOnce)
		for r := first; r < last; r++ {
			if slices.Contains(indices, r) {
				continue
			}
			for at, i := range indices {
				cells[at] = s.padded(i, r)
			}
			for start := 0; start < width; start += strip {
				end := min(width, start+strip)
				for _, t := range j.pending {
					kernel.Rotate(cells[t.p][start:end], cells[t.q][start:end], t.cos, t.sin)
				}
			}
		}
		return nil
	})
}
