package whiten

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/engine/view"
	"github.com/icad-project/icad/internal/fault"
)

// WideDoubleBytes is the size up to which wide data are held as float64. Larger ones are held as float32.
const WideDoubleBytes = 32 << 20

// wideData is standardised data with no more samples than channels, in panels of columns.
type wideData struct {
	rows   int
	panels view.Spans
	load   func(dst view.Block, panel view.Span)
}

func loadWide[F kernel.Float](ctx context.Context, m *Moments) (wideData, error) {
	cols := len(m.Mean)
	all := m.standardised(view.Spans{{Start: 0, End: m.Samples}})
	data, err := load[F](ctx, all.x)
	if single, ok := any(data).(kernel.Mat[float32]); ok {
		all.held, m.reducing = single, all
	}
	return wideData{
		rows: m.Samples, panels: view.Spans{{Start: 0, End: cols}}.Cut(max(504, (1<<16)/m.Samples)),
		load: func(dst view.Block, panel view.Span) { kernel.Copy(dst, data.ColRange(panel.Start, panel.End)) },
	}, err
}

// visit hands over one panel, with each column multiplied by its gain.
func (w wideData) visit(i int, gains []float64, use func(block view.Block, panel view.Span)) {
	panel := w.panels[i]
	block, release := view.Borrow(w.rows, panel.Len())
	defer release()
	w.load(block, panel)
	view.Tile(gains[panel.Start:panel.End]).Apply(kernel.Times[float64], block.Data)
	use(block, panel)
}

// eigen decomposes the T×T Gram matrix, whose eigenvalues are the covariance's.
func (w wideData) eigen(ctx context.Context, gains []float64) (*linalg.Eigen, error) {
	total := kernel.New[float64](w.rows, w.rows)
	var err error
	for i := 0; i < len(w.panels) && err == nil; i++ {
		w.visit(i, gains, func(block view.Block, _ view.Span) { err = linalg.AddRowProducts(ctx, total, block) })
	}
	if err != nil {
		return nil, err
	}
	kernel.Scale(total.Data, 1/float64(w.rows), total.Data)
	kernel.Mirror(total)
	return linalg.EigenSym(ctx, mat.NewDense(w.rows, w.rows, total.Data))
}

// analyseWide never forms an m×m matrix.
func (s *Spectrum) analyseWide(ctx context.Context, opts Options, rounding []float64) error {
	cols := len(s.Mean)
	if opts.NoiseCovariance != nil || (opts.NoiseVariance > 0 && len(s.Groups) > 1) {
		return fault.Invalidf("noise_covariance", `with no more samples than channels, known noise must be one noise_variance for channels of one scale; use that with scale "none"`)
	}
	read, smallest := loadWide[float64], 100*resolution
	if 8*s.Samples*cols > WideDoubleBytes {
		read, smallest = loadWide[float32], 1e4*resolution
	}
	data, err := read(ctx, s.Moments)
	if err != nil {
		return err
	}
	gains := floats.DivTo(make([]float64, cols), s.Deviation, s.Divisors)
	eigen, err := data.eigen(ctx, gains)
	if err != nil {
		return err
	}
	level := max(s.nullLevel(floats.Sum(rounding)/float64(cols)), vanishing)
	countAbove := func(values []float64, level float64) int {
		return floats.Count(func(v float64) bool { return v > max(level, smallest*values[0]) }, values[:s.Samples-1])
	}
	if s.Rank = countAbove(eigen.Values, level*math.Pow(floats.Max(gains), 2)); s.Rank < s.Samples-1 {
		standard, err := data.eigen(ctx, floats.DivTo(make([]float64, cols), gains, gains))
		if err != nil {
			return err
		}
		if s.Rank = min(countAbove(standard.Values, level), countAbove(eigen.Values, 0)); s.Rank == 0 {
			return errOnlyRounding
		}
	}
	s.Values, s.KnownNoise = eigen.Values[:s.Rank], opts.NoiseVariance
	s.axes = func(ctx context.Context, start, end int) (Axes, error) {
		courses, err := eigen.Vectors(ctx, start, end)
		if err != nil {
			return Axes{}, err
		}
		vectors, values := mat.NewDense(end-start, cols, nil), s.Values[start:end]
		err = parallel.For(ctx, len(data.panels), func(i int) error {
			data.visit(i, gains, func(block view.Block, panel view.Span) {
				kernel.Mul(kernel.FromDense(vectors).ColRange(panel.Start, panel.End), kernel.FromDense(courses), block)
			})
			return nil
		})
		for i, value := range values {
			floats.Scale(1/math.Sqrt(value*float64(s.Samples)), vectors.RawRowView(i))
		}
		return axesOf(vectors, values, s.Divisors), err
	}
	return nil
}
