package whiten

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/engine/view"
)

// standardised is some rows of the data in float32, with each channel at zero mean
// and unit variance. They are the same whether they are held or read each time.
type standardised struct {
	x          engine.Matrix
	rows, cols int
	held       kernel.Mat[float32]
}

func (m *Moments) standardised(rows view.Spans) *standardised {
	return &standardised{x: view.Scaled(view.Rows(m.Centred(), rows, 1), reciprocals(m.Deviation)), rows: rows.Len(), cols: len(m.Mean)}
}

func (s *standardised) hold(ctx context.Context) (err error) {
	s.held, err = load[float32](ctx, s.x)
	return err
}

func load[F kernel.Float](ctx context.Context, x engine.Matrix) (kernel.Mat[F], error) {
	data, pieces := kernel.NewPadded[F](x.Dims()), view.Pieces(x)
	return data, parallel.For(ctx, len(pieces), func(i int) error {
		return view.Visit(x, pieces[i], func(block view.Block, start int) error {
			kernel.Copy(data.RowRange(start, start+block.Rows), block)
			return nil
		})
	})
}

// visit hands over a span in blocks. Scratch is the caller's own, and is made when it is first needed.
func (s *standardised) visit(span view.Span, scratch *kernel.Mat[float32], use func(block kernel.Mat[float32], start int)) error {
	if s.held.Rows > 0 {
		for _, block := range (view.Spans{span}).Cut(view.BlockRows(s.cols)) {
			use(s.held.RowRange(block.Start, block.End), block.Start)
		}
		return nil
	}
	if scratch.Rows == 0 {
		*scratch = kernel.NewPadded[float32](view.BlockRows(s.cols), s.cols)
	}
	return view.Visit(s.x, span, func(block view.Block, start int) error {
		kernel.Copy(scratch.RowRange(0, block.Rows), block)
		use(scratch.RowRange(0, block.Rows), start)
		return nil
	})
}

// timesCovariance returns v·XᵀX/T, in one pass.
func (s *standardised) timesCovariance(ctx context.Context, v *mat.Dense) (*mat.Dense, error) {
	k, _ := v.Dims()
	weights, total := kernel.NewPadded[float32](k, s.cols), mat.NewDense(k, s.cols, nil)
	kernel.Copy(weights, kernel.FromDense(v))
	type part struct{ sums, signals, scratch kernel.Mat[float32] }
	pieces, widened := view.Pieces(s.x), make([]float64, s.cols)
	return total, parallel.Reduce(ctx, len(pieces), func() *part {
		return &part{sums: kernel.NewPadded[float32](k, s.cols), signals: kernel.NewPadded[float32](k, view.BlockRows(s.cols))}
	}, func(p *part, i int) error {
		p.sums.Clear()
		return s.visit(pieces[i], &p.scratch, func(block kernel.Mat[float32], _ int) {
			signals := p.signals.ColRange(0, block.Rows)
			signals.Clear()
			kernel.MulTAdd(signals, weights, block)
			kernel.MulAdd(p.sums, signals, block)
		})
	}, func(p *part) {
		for i := range k {
			kernel.Convert(widened, p.sums.Row(i))
			kernel.Axpy(total.RawRowView(i), 1/float64(s.rows), widened)
		}
	})
}

// project returns the signals v·x, one a row.
func (s *standardised) project(ctx context.Context, v *mat.Dense) (kernel.Mat[float32], error) {
	k, _ := v.Dims()
	weights, z, pieces := kernel.NewPadded[float32](k, s.cols), kernel.NewPadded[float32](k, s.rows), view.Pieces(s.x)
	kernel.Copy(weights, kernel.FromDense(v))
	return z, parallel.ForWith(ctx, len(pieces), func() *kernel.Mat[float32] { return new(kernel.Mat[float32]) }, func(scratch *kernel.Mat[float32], i int) error {
		return s.visit(pieces[i], scratch, func(block kernel.Mat[float32], start int) {
			kernel.MulTAdd(z.ColRange(start, start+block.Rows), weights, block)
		})
	})
}
