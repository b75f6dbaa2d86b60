package nmf

import (
	"math"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/view"
)

// A gap is a cell that is missing or has no weight. If nothing held the model there, a component
// could lower the loss a little by growing without bound in the gaps. So each gap holds a guess, with a
// slight weight: the tether. It falls with the loss, so that an exact fit stays exact.

// tether returns the weight of a guess beside a model whose loss is as given.
func (d *Data) tether(loss float64) float32 {
	const strength = 0.03
	if d.Missing == 0 || d.guessLoss == 0 {
		return 0
	}
	observed := float64(d.Rows)*float64(d.Cols) - float64(d.Missing)
	return float32(strength * min(1, loss/d.guessLoss) * min(1, observed/float64(d.Missing)) / d.mostReciprocal)
}

// withoutWeightless makes missing the cells of x that have no weight, so that their values can sway nothing.
func withoutWeightless(x, weights engine.Matrix) engine.Matrix {
	_, cols := x.Dims()
	return view.Map(view.Beside(x, weights), cols, func(dst, src view.Block, _ int) {
		for i := range dst.Rows {
			kept, both := dst.Row(i), src.Row(i)
			for j := range kept {
				if kept[j] = both[j]; !(both[cols+j] > 0) {
					kept[j] = math.NaN()
				}
			}
		}
	})
}

// fillGaps sets the band's weights, and guesses at each gap: its column's mean, scaled to the row's level.
func (b *band) fillGaps(weights scaled, start int) error {
	b.w = resized(b.w, len(b.x))
	if weights.Matrix == nil {
		fill(b.w, 1)
	} else if err := b.read(b.w, weights, start); err != nil {
		return err
	}
	b.wide = resized(b.wide, b.Cols)
	means := b.wide
	for j := range means {
		means[j] = b.columnMean(j) / b.scale()
	}
	lightest := float32(1)
	for i := 0; i < len(b.x); i += b.Cols {
		x, w := b.x[i:][:b.Cols], b.w[i:][:b.Cols]
		var seen, expected float64
		for j, v := range x {
			if math.IsNaN(float64(v)) {
				w[j] = 0
			} else if w[j] > 0 {
				seen, expected, lightest = seen+float64(v), expected+means[j], min(lightest, w[j])
			}
		}
		level := seen * reciprocal(expected)
		for j, mean := range means {
			if w[j] == 0 {
				x[j] = float32(level * mean)
			} else {
				b.guessLoss += float64(w[j]) * b.loss.ofCell(float64(x[j]), max(level*mean, leastModel))
			}
		}
	}
	b.mostReciprocal = 1 / float64(lightest)
	return nil
}
