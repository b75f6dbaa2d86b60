package nmf

import "github.com/icad-project/icad/internal/engine/kernel"

// worker is one core's scratch space, and the panel that it is on.
type worker struct {
	pass         *pass
	panel, width int
	// a is the panel of the factor that is being updated.
	a block
	// up, down, loss and curvature are the sums that overTiles leaves. Up and down are k × lanes.
	// Curvature has k² rows, of which those for the upper triangle are set.
	up, down, curvature block
	loss                float64
	// These are k × lanes too. A Newton step uses the first row of them, and the solver that takes it the second.
	zeros, lower, inverse, stretched block
	step, pull, last, diagonal       block
	// These hold a, up and a row of curvature with a row for each lane, for sparse tiles.
	aTurned, upTurned, rowTurned, padded block
	// cellSpace is for numbers that lie as a tile's cells do, read for a tile from the disk, and brief for use within one call.
	cellSpace      [4][]float32
	read, brief    []float32
	ones, tethered []float32
}

func newWorker(k int) *worker {
	panel := func() block { return kernel.New[float32](k, lanes) }
	turned := func() block { return kernel.NewGathered[float32](lanes, k) }
	w := &worker{up: panel(), down: panel(), zeros: panel(), aTurned: turned(), upTurned: turned(), rowTurned: turned()}
	w.padded = kernel.New[float32](w.aTurned.Stride, lanes)
	for _, b := range []*block{&w.lower, &w.inverse, &w.stretched, &w.step, &w.pull, &w.last, &w.diagonal} {
		*b = panel()
	}
	w.ones = make([]float32, max(k, lanes)*lanes)
	fill(w.ones, 1)
	return w
}

// turn transposes a panel into padded rows. It goes through a padded copy, because only whole vectors are fast.
func (w *worker) turn(dst, src block) {
	copy(w.padded.Data, src.Data)
	kernel.Transpose(kernel.Wrap(dst.Data, lanes, dst.Stride), w.padded)
}

// cells returns scratch space i, with room for a tile.
func (w *worker) cells(i int, t tile) []float32 { return aligned(&w.cellSpace[i], len(t.x)) }

// laneSums is a number for each lane.
type laneSums [lanes]float32

// dots returns Σ x·y down each lane of two panels.
func (w *worker) dots(x, y block) (sums laneSums) {
	product := kernel.Wrap(aligned(&w.brief, len(x.Data)), x.Rows, lanes)
	kernel.Times(product.Data, x.Data, y.Data)
	kernel.Mul(kernel.Wrap(sums[:], 1, lanes), kernel.Wrap(w.ones, 1, x.Rows), product)
	return sums
}

// isSmall reports whether, in every lane, step is shorter than share of the length of w.a.
func (w *worker) isSmall(step block, share float32) bool {
	steps, sizes := w.dots(step, step), w.dots(w.a, w.a)
	for lane := range w.width {
		if steps[lane] > share*share*sizes[lane] {
			return false
		}
	}
	return true
}
