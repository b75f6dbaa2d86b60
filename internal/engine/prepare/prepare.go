// Package prepare turns a recording into the samples that a model is fitted to: it
// leaves out gaps and bad spans, filters, rejects and decimates. Every step treats
// all channels alike, so the mixing matrix of the result is that of the recording.
package prepare

import (
	"context"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/engine/view"
	"github.com/icad-project/icad/internal/fault"
)

// Recipe says what to do to a recording. The zero Recipe keeps it as it is.
type Recipe struct {
	// Breaks lists the rows that do not follow the one before them in time.
	Breaks []int
	// Missing holds the rows with a missing cell, and Excluded the other rows to leave out.
	Missing  view.Spans
	Excluded []view.Span
	Band     Band
	// A window of RejectRows is dropped when any channel's range in it passes RejectAmplitude, unless that is zero.
	RejectAmplitude float64
	RejectRows      int
	// Decimate keeps one row in so many.
	Decimate int
	// TemporalWhitening is the order of an autoregressive filter.
	TemporalWhitening int
}

// Samples is a prepared recording.
type Samples struct {
	// Fit holds the samples to fit, and Breaks those of them that do not follow the one before.
	Fit    engine.Matrix
	Breaks []int
	// Whole has every row of the recording, filtered.
	Whole engine.Matrix
	// Kept holds the rows of the recording that Fit draws on, taking one in Step.
	Kept view.Spans
	Step int
	// Rejected counts the rows that were dropped for their amplitude.
	Rejected int
	// NoiseGain is the factor by which the filters multiply the variance of white noise.
	NoiseGain float64
}

// HasMissing reports whether a row has a missing cell.
func HasMissing(row []float64) bool { return slices.ContainsFunc(row, math.IsNaN) }

// Recording follows a recipe.
func Recording(ctx context.Context, x engine.Matrix, recipe Recipe) (*Samples, error) {
	rows, _ := x.Dims()
	s := &Samples{Step: max(1, recipe.Decimate)}
	runs, err := s.filter(ctx, x, recipe)
	if err != nil {
		return nil, err
	}
	if recipe.RejectAmplitude > 0 {
		rejected, err := tooLarge(ctx, s.Whole, s.Kept.Cut(max(2, recipe.RejectRows)), recipe.RejectAmplitude)
		if err != nil {
			return nil, err
		}
		if s.Rejected = rejected.Len(); s.Rejected == s.Kept.Len() {
			return nil, fault.Invalidf("reject_amplitude", "every second passes %g on some channel; raise it (it is in the dataset's own units), or leave out the worst channels", recipe.RejectAmplitude)
		}
		if s.Rejected > 0 { // Filter again, so that a burst does not ring into the seconds that are kept.
			recipe.Excluded = slices.Concat(recipe.Excluded, rejected)
			if runs, err = s.filter(ctx, x, recipe); err != nil {
				return nil, err
			}
		}
	}
	var coefficients []float64
	if order := recipe.TemporalWhitening; order > 0 {
		if coefficients, err = fitAutoregression(ctx, view.Rows(s.Whole, s.Kept, s.Step), s.runsInFit(), order); err != nil {
			return nil, err
		}
		s.Whole = innovations(s.Whole, runs, coefficients, s.Step)
		var unpredicted []view.Span
		for _, span := range s.Kept {
			unpredicted = append(unpredicted, view.Span{Start: span.Start, End: min(span.End, span.Start+order*s.Step)})
		}
		s.Kept = s.Kept.Without(unpredicted)
	}
	fitted := s.runsInFit()
	if fitted.Len() < 2 {
		return nil, tooFew(fitted.Len(), rows)
	}
	for _, run := range fitted[1:] {
		s.Breaks = append(s.Breaks, run.Start)
	}
	s.Fit, s.NoiseGain = view.Rows(s.Whole, s.Kept, s.Step), noiseGain(recipe.Band, coefficients, s.Step)
	return s, nil
}

func tooFew(left, rows int) error {
	return fault.Invalidf("", "only %d of the %d samples are left to fit, once missing, excluded, bad and rejected ones are dropped and the rest decimated", left, rows)
}

// filter sets Kept and Whole, and returns the runs that were filtered. Excluded spans are runs of their own.
func (s *Samples) filter(ctx context.Context, x engine.Matrix, recipe Recipe) (runs view.Spans, err error) {
	rows, _ := x.Dims()
	cuts := slices.Clone(recipe.Missing)
	for _, row := range recipe.Breaks {
		cuts = append(cuts, view.Span{Start: row, End: row})
	}
	runs = view.Spans{{Start: 0, End: rows}}.Without(cuts)
	if s.Kept = runs.Without(recipe.Excluded); s.Kept.Len() < 2 {
		return nil, tooFew(s.Kept.Len(), rows)
	}
	cuts = nil
	for _, span := range s.Kept {
		cuts = append(cuts, view.Span{Start: span.Start, End: span.Start}, view.Span{Start: span.End, End: span.End})
	}
	runs = runs.Without(cuts)
	s.Whole, err = Filter(ctx, x, runs, recipe.Band)
	return runs, err
}

// runsInFit returns where each kept span lies among the fitted samples.
func (s *Samples) runsInFit() view.Spans {
	runs, start := make(view.Spans, len(s.Kept)), 0
	for i, span := range s.Kept {
		runs[i] = view.Span{Start: start, End: start + parallel.Pieces(span.Len(), s.Step)}
		start = runs[i].End
	}
	return runs
}

// Row returns the row of the recording that a fitted sample comes from.
func (s *Samples) Row(sample int) int {
	runs := s.runsInFit()
	i := runs.Search(sample)
	return s.Kept[i].Start + (sample-runs[i].Start)*s.Step
}

// tooLarge returns the windows in which some channel's range passes the amplitude.
func tooLarge(ctx context.Context, x engine.Matrix, windows view.Spans, amplitude float64) (view.Spans, error) {
	_, cols := x.Dims()
	passes := make([]bool, len(windows))
	err := parallel.For(ctx, len(windows), func(i int) error {
		low, high := slices.Repeat([]float64{math.Inf(1)}, cols), slices.Repeat([]float64{math.Inf(-1)}, cols)
		err := view.Visit(x, windows[i], func(block view.Block, _ int) error {
			for row := range block.Rows {
				for j, v := range block.Row(row) {
					if v < low[j] {
						low[j] = v
					}
					if v > high[j] {
						high[j] = v
					}
				}
			}
			return nil
		})
		passes[i] = floats.Max(floats.SubTo(high, high, low)) > amplitude
		return err
	})
	var rejected view.Spans
	for i, window := range windows {
		if passes[i] {
			rejected = rejected.Append(window)
		}
	}
	return rejected, err
}

// noiseGain averages the filters' squared response over frequency, on a grid that is finest near zero.
func noiseGain(band Band, coefficients []float64, step int) float64 {
	if band == (Band{}) && len(coefficients) == 0 {
		return 1
	}
	const points = 2048
	sections, total := butterworth(band), 0.0
	for i := range points {
		u := (float64(i) + 0.5) / points
		frequency := u * u / 2
		delay, predicted := cmplx.Rect(1, -2*math.Pi*frequency*float64(step)), complex(0, 0)
		for _, a := range slices.Backward(coefficients) {
			predicted = delay * (predicted + complex(a, 0))
		}
		gain := sections.gain(frequency) * cmplx.Abs(1-predicted)
		total += gain * gain * 2 * u / points
	}
	return total
}
