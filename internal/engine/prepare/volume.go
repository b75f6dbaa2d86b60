package prepare

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/view"
)

// TimeCourses treats each row of x as a voxel's series: it filters each run of
// columns, which follow one another in time, and removes the row's mean.
func TimeCourses(x engine.Matrix, runs view.Spans, band Band) engine.Matrix {
	_, cols := x.Dims()
	sections := butterworth(band)
	return view.Map(x, cols, func(dst, src view.Block, _ int) {
		if len(sections) > 0 {
			series := kernel.Wrap(dst.Data, cols, src.Rows)
			kernel.Transpose(series, src)
			for _, run := range runs {
				sections.bothWays(series.RowRange(run.Start, run.End))
			}
			kernel.Transpose(src, series)
		}
		for i := range dst.Rows {
			kernel.Affine(dst.Row(i), 1, src.Row(i), -kernel.Sum(src.Row(i))/float64(cols))
		}
	})
}

// NoiseGain returns the factor by which a band multiplies the variance of white noise.
func (b Band) NoiseGain() float64 { return noiseGain(b, nil, 1) }

// SummariseRows returns the mean and the deviation of each row of x, over its cells
// that are not missing. A constant or wholly missing row has a deviation of exactly zero.
func SummariseRows(ctx context.Context, x engine.Matrix) (view.Summary, error) {
	both, err := view.Signals(ctx, view.Map(x, 2, func(dst, src view.Block, _ int) {
		for i := range src.Rows {
			row := src.Row(i)
			if math.IsNaN(kernel.Sum(row)) {
				row = slices.DeleteFunc(row, math.IsNaN)
			}
			clear(dst.Row(i))
			if n := float64(len(row)); n > 0 {
				first := row[0]
				kernel.Affine(row, 1, row, -first)
				mean := kernel.Sum(row) / n
				dst.Row(i)[0], dst.Row(i)[1] = first+mean, math.Sqrt(max(0, kernel.Dot(row, row)/n-mean*mean))
			}
		}
	}))
	return view.Summary{Mean: both.Row(0), Deviation: both.Row(1)}, err
}

// Background returns the voxels that are darker than a tenth of the bright ones. An image
// with no baseline, such as one whose means were removed, has no background.
func Background(voxels view.Summary) view.Spans {
	var means []float64
	for v, mean := range voxels.Mean {
		if voxels.Deviation[v] > 0 {
			means = append(means, mean)
		}
	}
	if len(means) == 0 {
		return nil
	}
	slices.Sort(means)
	bright := stat.Quantile(0.98, stat.Empirical, means, nil)
	var dark []int
	var brightDeviations []float64
	for v, mean := range voxels.Mean {
		if math.Abs(mean) < bright/10 {
			dark = append(dark, v)
		} else if mean >= bright && voxels.Deviation[v] > 0 {
			brightDeviations = append(brightDeviations, voxels.Deviation[v])
		}
	}
	if hasBaseline := bright > 4*stat.Mean(brightDeviations, nil); !hasBaseline {
		return nil
	}
	return view.SpansOf(dark)
}

// Constant returns the voxels that never change.
func Constant(voxels view.Summary) view.Spans {
	var spans view.Spans
	for v, deviation := range voxels.Deviation {
		if deviation == 0 {
			spans = spans.Append(view.Span{Start: v, End: v + 1})
		}
	}
	return spans
}
