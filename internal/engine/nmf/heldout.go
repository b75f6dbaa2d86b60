package nmf

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/view"
)

// folds is how many disjoint sets of cells are held out in turn.
const folds = 5

// holdOut hides some cells from a fit, and scores its guesses at them.
//
// Of dense data it masks a tenth of the cells. That would make sparse data dense, so
// there it withholds a fifth of the rows from the fit, then shows the model most of each,
// and asks for the other fifth of the columns, as in the document completion of topic models.
type holdOut struct {
	Problem
	summary *Summary
	sparse  bool
	fold    uint64
	seed    uint64
	// training is what fits see. Shown has the visible part of the withheld rows of sparse data.
	training, shown *Data
}

// replace lays out x in the place of an earlier fold's data, whose memory or scratch file it takes over.
func (h *holdOut) replace(ctx context.Context, place **Data, x engine.Matrix) (err error) {
	p := h.Problem
	if old := *place; old != nil && old.spill != nil {
		file := old.spill.file
		p.Scratch = func() (File, error) { return file, nil }
	}
	*place = nil
	*place, err = p.load(ctx, x)
	return err
}

// scramble is the finaliser of SplitMix64. It makes the choice of a cell a function of its place.
func scramble(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

//nolint:gosec // Places are not negative.
func (h *holdOut) picks(place, salt int, of uint64) bool {
	return scramble(scramble(h.seed+uint64(salt))+uint64(place))%of == h.fold
}

func (h *holdOut) holdsRow(row int) bool       { return h.picks(row, 1, folds) }
func (h *holdOut) holdsColumn(col int) bool    { return h.picks(col, 2, folds) }
func (h *holdOut) holdsCell(row, col int) bool { return h.picks(row*h.summary.Cols+col, 3, 2*folds) }

func (h *holdOut) load(ctx context.Context) error {
	if !h.sparse {
		return h.replace(ctx, &h.training, view.Map(h.X, h.summary.Cols, func(dst, src view.Block, start int) {
			kernel.Copy(dst, src)
			for i := range dst.Data[:dst.Rows*dst.Cols] {
				if h.holdsCell(start, i) {
					dst.Data[i] = math.NaN()
				}
			}
		}))
	}
	only := func(keep func(row, col int) bool) engine.Matrix {
		return SparseView{Source: h.X, Cols: h.summary.Cols, Bound: h.summary.NonZeros, Map: func(row int, col int32, v float64) (int32, float64) {
			if !keep(row, int(col)) {
				v = 0
			}
			return col, v
		}}
	}
	if err := h.replace(ctx, &h.training, only(func(row, _ int) bool { return !h.holdsRow(row) })); err != nil {
		return err
	}
	return h.replace(ctx, &h.shown, only(func(row, col int) bool { return h.holdsRow(row) && !h.holdsColumn(col) }))
}

// tally sums, over held-out cells, what the scores are made of.
type tally struct {
	// loss is the model's, and baseline that of guessing each column's mean.
	loss, baseline        float64
	squaredError, squares float64
	// surprise is −Σ x·ln(y / the row's total), and count Σ x.
	surprise, count float64
}

// smoothing is the share of its column's mean that is added to a guess under KL,
// where one confident zero would otherwise outweigh all the rest.
const smoothing = 1e-3

// add counts a cell of weight w whose column has the given mean, in a row whose guesses add up to total.
func (t *tally) add(loss Loss, w, x, y, mean, total float64) {
	t.squaredError, t.squares = t.squaredError+w*(x-y)*(x-y), t.squares+w*x*x
	if loss == KL {
		if y += smoothing * mean; x > 0 {
			t.surprise, t.count = t.surprise-w*x*math.Log(y/max(y, total)), t.count+w*x
		}
	}
	t.loss, t.baseline = t.loss+w*loss.ofCell(x, y), t.baseline+w*loss.ofCell(x, mean)
}

// score fits the training data and tallies the held-out cells, on the inner scale.
func (h *holdOut) score(ctx context.Context, opts Options) (t tally, err error) {
	fit, err := Fit(ctx, h.training, opts)
	if err != nil {
		return t, err
	}
	sources, mixing := fit.Factors[Sources], fit.Factors[Mixing]
	if h.sparse {
		visible := mat.DenseCopyOf(mixing)
		for j := range h.summary.Cols {
			if h.holdsColumn(j) {
				clear(visible.RawRowView(j))
			}
		}
		completed, err := Solve(ctx, h.shown, Sources, visible, fit.Criterion, Effort{})
		if err != nil {
			return t, err
		}
		sources = completed.Factors[Sources]
	}
	sources.Scale(1/h.summary.Largest, sources)
	if h.sparse {
		return h.tallySparse(ctx, opts.Loss, sources, mixing)
	}
	return h.tallyDense(ctx, opts.Loss, sources, mixing)
}

func (h *holdOut) mean(col int) float64 { return h.summary.columnMean(col) / h.summary.Largest }

func (h *holdOut) tallyDense(ctx context.Context, loss Loss, sources, mixing *mat.Dense) (t tally, err error) {
	x, cols, sums := h.X, h.summary.Cols, columnNorms(mixing, L1Norm)
	if h.Weights != nil {
		x = view.Beside(x, h.Weights)
	}
	err = view.Visit(x, view.Span{End: h.summary.Rows}, func(block view.Block, start int) error {
		for i := range block.Rows {
			row, a := block.Row(i), sources.RawRowView(start+i)
			total := kernel.Dot(a, sums)
			for j, v := range row[:cols] {
				w := 1.0
				if h.Weights != nil {
					w = row[cols+j]
				}
				if h.holdsCell(start+i, j) && v >= 0 && w > 0 {
					t.add(loss, w, v/h.summary.Largest, kernel.Dot(a, mixing.RawRowView(j)), h.mean(j), total)
				}
			}
		}
		return ctx.Err()
	})
	return t, err
}

// tallySparse first counts every held-out cell as a zero, in closed form, and then corrects those that are not.
func (h *holdOut) tallySparse(ctx context.Context, loss Loss, sources, mixing *mat.Dense) (t tally, err error) {
	rows, k := sources.Dims()
	sums, heldSums, heldGram := columnNorms(mixing, L1Norm), make([]float64, k), mat.NewSymDense(k, nil)
	var means tally // of one row of zeros
	for j := range h.summary.Cols {
		if h.holdsColumn(j) {
			kernel.Axpy(heldSums, 1, mixing.RawRowView(j))
			heldGram.SymRankOne(heldGram, 1, mixing.RowView(j))
			means.add(loss, 1, 0, 0, h.mean(j), 0)
		}
	}
	for start, height := 0, sparseBand(rows, h.summary.NonZeros); start < rows && ctx.Err() == nil; start += height {
		block, err := ReadSparse(h.X, start, min(rows, start+height))
		if err != nil {
			return t, err
		}
		for i := range block.Rows {
			if !h.holdsRow(start + i) {
				continue
			}
			a := sources.RawRowView(start + i)
			squares, total := mat.Inner(sources.RowView(start+i), heldGram, sources.RowView(start+i)), kernel.Dot(a, sums)
			t.squaredError, t.loss, t.baseline = t.squaredError+squares, t.loss+means.loss, t.baseline+means.baseline
			t.loss += map[Loss]float64{KL: kernel.Dot(a, heldSums), Frobenius: squares / 2}[loss]
			for p := block.RowStart[i]; p < block.RowStart[i+1]; p++ {
				if j := int(block.Columns[p]); h.holdsColumn(j) {
					y := kernel.Dot(a, mixing.RawRowView(j))
					t.add(loss, 1, block.Values[p]/h.summary.Largest, y, h.mean(j), total)
					t.add(loss, -1, 0, y, h.mean(j), total)
				}
			}
		}
	}
	return t, ctx.Err()
}
