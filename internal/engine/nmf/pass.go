package nmf

import (
	"context"
	"sync"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/parallel"
)

// pass is a visit to every panel of one factor while the other stays fixed. Each
// lane is then a small convex problem of its own, so no core waits for another.
// Only this file knows how dense and sparse tiles differ.
type pass struct {
	*workshop
	axis  Axis
	fixed factor
	// gathered is the fixed factor with a row for each entry, as sparse tiles need it.
	gathered block
}

// workshop is the scratch space of the passes of one fit, with k components.
type workshop struct {
	*Data
	k        int
	mu       sync.Mutex
	idle     []*worker
	gathered [2]block
	// slack is the weight that is added to every cell: see Data.tether.
	slack float32
	// steps and unsolved tell how a solve went.
	steps    int
	unsolved bool
}

func (d *Data) workshop(k int) *workshop { return &workshop{Data: d, k: k} }

func (s *workshop) take() *worker {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.idle) - 1; last >= 0 {
		w := s.idle[last]
		s.idle = s.idle[:last]
		return w
	}
	return newWorker(s.k)
}

func (s *workshop) release(workers ...*worker) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, workers...)
}

// begin starts a pass over axis. The one before it over that axis must be over.
func (s *workshop) begin(ctx context.Context, axis Axis, fixed factor) (*pass, error) {
	p := &pass{workshop: s, axis: axis, fixed: fixed}
	if !s.sparse {
		return p, nil
	}
	if s.gathered[axis].Data == nil {
		s.gathered[axis] = kernel.NewGathered[float32](fixed.panels()*lanes, s.k)
	}
	p.gathered = s.gathered[axis]
	const transposeCost = 16
	return p, eachPiece(ctx, fixed.panels(), float64(transposeCost*s.k*lanes), func(start, end int) error {
		w := s.take()
		defer s.release(w)
		for i := start; i < end; i++ {
			w.turn(p.gathered.RowRange(i*lanes, (i+1)*lanes), fixed.panel(i))
		}
		return nil
	})
}

// eachPanel runs body on every panel of f, as w.a, and returns the sum of what it leaves in w.loss.
func (p *pass) eachPanel(ctx context.Context, f factor, body func(w *worker) error) (float64, error) {
	losses, cells := make([]float64, f.panels()), float64(p.Rows)*float64(p.Cols)
	if p.sparse {
		cells = 8 * float64(p.NonZeros)
	}
	cost := float64(p.k+4) * (cells/float64(f.panels()) + float64(p.k*lanes))
	err := eachPiece(ctx, f.panels(), cost, func(start, end int) error {
		w := p.take()
		defer p.release(w)
		for i := start; i < end; i++ {
			w.pass, w.panel, w.width, w.a, w.loss = p, i, p.width(p.axis, i), f.panel(i), 0
			if err := body(w); err != nil {
				return err
			}
			losses[i] = w.loss
		}
		return nil
	})
	return kernel.Sum(losses), err
}

// overTiles clears the sums, and lets visit add each of the panel's tiles to them.
func (w *worker) overTiles(ctx context.Context, curved bool, visit func(w *worker, t tile)) error {
	const fewPanels, fewestTiles, mostPieces = 8, 32, 16
	p := w.pass
	tiles := p.panels[p.axis][w.panel]
	if len(p.panels[p.axis]) >= fewPanels || len(tiles) <= fewestTiles {
		return w.sumTiles(ctx, tiles, curved, visit)
	}
	// A short axis has too few panels to share among the cores, so they share each panel's tiles.
	piece := max(fewestTiles, parallel.Pieces(len(tiles), mostPieces))
	var mu sync.Mutex
	var helpers []*worker
	defer func() { p.release(helpers...) }()
	w.clearSums(curved)
	return parallel.Reduce(ctx, parallel.Pieces(len(tiles), piece), func() *worker {
		helper := p.take()
		helper.pass, helper.panel, helper.width, helper.a = p, w.panel, w.width, w.a
		mu.Lock()
		defer mu.Unlock()
		helpers = append(helpers, helper)
		return helper
	}, func(helper *worker, i int) error {
		start, end := parallel.Piece(i, len(tiles), piece)
		return helper.sumTiles(ctx, tiles[start:end], curved, visit)
	}, func(helper *worker) {
		w.loss += helper.loss
		kernel.Axpy(w.up.Data, 1, helper.up.Data)
		kernel.Axpy(w.down.Data, 1, helper.down.Data)
		if curved {
			kernel.Axpy(w.curvature.Data, 1, helper.curvature.Data)
		}
	})
}

func (w *worker) clearSums(curved bool) {
	if k := w.pass.k; curved && w.curvature.Data == nil {
		w.curvature = kernel.New[float32](k*k, lanes)
	} else if curved {
		clear(w.curvature.Data)
	}
	w.loss = 0
	clear(w.up.Data)
	clear(w.down.Data)
}

func (w *worker) sumTiles(ctx context.Context, tiles []tile, curved bool, visit func(w *worker, t tile)) error {
	p := w.pass
	if w.clearSums(curved); p.sparse {
		clear(w.upTurned.Data)
		w.turn(w.aTurned, w.a)
	}
	for i, t := range tiles {
		t, err := p.open(t, &w.read)
		if err == nil && (curved || i%64 == 63) {
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
		if t.w != nil && p.slack > 0 {
			tethered := aligned(&w.tethered, len(t.w))
			kernel.Affine(tethered, 1, t.w, p.slack)
			t.w = tethered
		}
		visit(w, t)
	}
	if p.sparse {
		kernel.Transpose(w.up, w.upTurned)
	}
	return nil
}

// predict returns the model's value for each cell of a tile, in scratch space 0.
func (w *worker) predict(t tile) []float32 {
	model := w.cells(0, t)
	if w.pass.sparse {
		kernel.SampledDots(model, w.aTurned, w.pass.gathered, t.at)
		return model
	}
	fixed := w.pass.fixed.used(t.far)
	kernel.TMul(kernel.Wrap(model, fixed.Cols, w.width), fixed, w.a.ColRange(0, w.width))
	return model
}

// addUp adds to w.up the fixed factor times cells, which lie as the tile's do.
func (w *worker) addUp(t tile, cells []float32) {
	if w.pass.sparse {
		kernel.SparseMulAdd(w.upTurned, w.pass.gathered, t.at, cells)
		return
	}
	w.addDense(w.up, w.pass.fixed.used(t.far), cells)
}

// addDown is addUp for w.down, which only dense tiles need.
func (w *worker) addDown(t tile, cells []float32) {
	w.addDense(w.down, w.pass.fixed.used(t.far), cells)
}

func (w *worker) addDense(sum, left block, cells []float32) {
	kernel.MulAdd(sum.ColRange(0, w.width), left, kernel.Wrap(cells, left.Cols, w.width))
}

// addCurvature adds, for each lane, the sum of cell·b·bᵀ over the fixed factor's entries b. It spoils scratch space 3.
func (w *worker) addCurvature(t tile, cells []float32) {
	p, k := w.pass, w.pass.k
	for c := range k {
		rows := w.curvature.RowRange(c*k+c, (c+1)*k)
		if p.sparse {
			scaled := w.cells(3, t)
			for i, far := range t.at.Far {
				scaled[i] = cells[i] * p.gathered.Data[int(far)*p.gathered.Stride+c]
			}
			clear(w.rowTurned.Data)
			kernel.SparseMulAdd(w.rowTurned, p.gathered, t.at, scaled)
			row := kernel.Wrap(aligned(&w.brief, k*lanes), k, lanes)
			kernel.Transpose(row, w.rowTurned)
			kernel.Axpy(rows.Data, 1, row.Data[c*lanes:])
			continue
		}
		fixed := p.fixed.used(t.far)
		pairs := kernel.Wrap(aligned(&w.brief, k*lanes), k-c, fixed.Cols)
		for d := c; d < k; d++ {
			kernel.Times(pairs.Row(d-c), fixed.Row(c), fixed.Row(d))
		}
		w.addDense(rows, pairs, cells)
	}
}

// addDiagonal adds to w.down the diagonal of what addCurvature adds, for a dense tile.
func (w *worker) addDiagonal(t tile, cells []float32) {
	fixed := w.pass.fixed.used(t.far)
	squares := fixed
	squares.Data = aligned(&w.brief, len(fixed.Data))
	kernel.Times(squares.Data, fixed.Data, fixed.Data)
	w.addDense(w.down, squares, cells)
}
