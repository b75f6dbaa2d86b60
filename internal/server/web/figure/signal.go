package figure

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/param"
	"github.com/icad-project/icad/internal/server/web/chart"
	"github.com/icad-project/icad/internal/server/web/series"
)

const (
	// excerptCells bounds the values behind the spectra and histograms of all components.
	// A longer recording is sampled in stretches of excerptStretch, spread evenly over it.
	excerptCells   = 1 << 22
	excerptStretch = 4096
	// directCells is the most that a pan reads. Wider windows come from the cached overview.
	directCells = 1 << 21
	// overviewCells bounds the overview's bins, over all components.
	overviewCells = 1 << 21
)

var (
	spectrumSpec = Spec{Name: "spectrum", Title: "Spectrum", Height: panelHeight}
	signalStyle  = chart.Style{Color: chart.Blue, Width: 1}
)

// envelope returns a window of one source in about the given number of bins.
func (m *model) envelope(ctx context.Context, component int, w series.Window, bins int) (*series.Envelope, error) {
	whole := series.Window{End: m.sources.Samples}
	overviewBins := min(max(overviewCells/len(m.components), 2048), 1<<15)
	tooCoarse := w.Len()/bins < whole.Len()/overviewBins
	if tooCoarse || w != whole && w.Len() <= directCells/len(m.data.Channels) {
		return series.Reduce(ctx, m.sources.Values, w, bins, component, 1)
	}
	overview, err := cached(ctx, m.cache, m.key("overview", 0), func() (*series.Envelope, error) {
		return series.Reduce(ctx, m.sources.Values, whole, overviewBins, 0, len(m.components))
	})
	if err != nil {
		return nil, err
	}
	return overview.Coarsen(component, w, bins), nil
}

func (m *model) drawCourse(ctx context.Context, q Query) (chart.Drawing, error) {
	w, err := m.timeline.window(q)
	if err != nil {
		return nil, err
	}
	envelope, err := m.envelope(ctx, q.Component, w, max(1, q.Width-timeGutter)*3/2) // At one bin a pixel, a dense trace shows fringes.
	if err != nil {
		return nil, err
	}
	c := m.timeline.chart(w, m.sources.Segments)
	c.Y.Label = m.sources.quantity
	times, values := m.timeline.trace(envelope, q.Component)
	if low, high := series.Range(values); !m.factorised && low <= high {
		// Sources have unit variance. A range in whole steps of that holds still while the window moves.
		step := max(2, chart.RoundUp(max(1, (high-low)/8)))
		c.Y.Min, c.Y.Max = step*math.Floor(low/step-1e-9), step*math.Ceil(high/step+1e-9)
	}
	c.Line(times, values, signalStyle)
	return c, nil
}

// excerpt returns a sample of the sources. With prepared, it is of the data as the fit filtered them.
func (m *model) excerpt(ctx context.Context, prepared bool) (*series.Excerpt, error) {
	prepared = prepared && (param.Get[float64](m.job.Params, "highpass_hz") > 0 || param.Get[float64](m.job.Params, "lowpass_hz") > 0)
	what := "excerpt"
	if prepared {
		what = "prepared excerpt"
	}
	return cached(ctx, m.cache, m.key(what, 0), func() (_ *series.Excerpt, err error) {
		sources := m.sources.Table
		if prepared {
			if sources, err = m.open(ctx, "sources", kind.Query{Order: m.order, Prepared: true}); err != nil {
				return nil, err
			}
		}
		rows, columns := sources.Values.Dims()
		limit := min(excerptCells/columns, excerptCells/16)
		return series.ReadExcerpt(ctx, sources.Values, series.Spread(rows, limit, excerptStretch), 0, columns)
	})
}

// Landmark returns a window of a component's time course, placed on its largest excursion.
// It is the usual length, or shorter for many channels, since a report reads one for each component.
func (s *Study) Landmark(ctx context.Context, component int) (series.Window, error) {
	timeline := s.model.timeline
	if timeline.Window == timeline.Samples {
		return series.Window{End: timeline.Samples}, nil
	}
	excerpt, err := s.model.excerpt(ctx, true)
	if err != nil {
		return series.Window{}, err
	}
	length := min(timeline.Window, max(256, directCells/4/len(s.data.Channels)))
	return timeline.around(excerpt.Peak(component), length), nil
}

func (m *model) drawSpectrum(ctx context.Context, q Query) (chart.Drawing, error) {
	excerpt, err := m.excerpt(ctx, false)
	if err != nil {
		return nil, err
	}
	breaks := make([]int, len(m.sources.Segments))
	for i, segment := range m.sources.Segments {
		breaks[i] = segment.Sample
	}
	return drawSpectrum(excerpt.Runs(q.Component, breaks), m.timeline.Rate), nil
}

func drawSpectrum(runs [][]float64, rate float64) chart.Drawing {
	c := &chart.Chart{X: chart.Axis{Label: "Frequency (Hz)"}, Y: chart.Axis{Label: "Power (dB/Hz)"}}
	length := 512
	if rate == 0 {
		rate, c.X.Label, c.Y.Label = 1, "Frequency (cycles a sample)", "Power (dB)"
	} else if rate >= 30 && rate <= highestBiosignalRate {
		length = min(1<<bits.Len(uint(1.5*rate)), excerptStretch) // About two seconds.
	}
	longest := len(slices.MaxFunc(runs, func(a, b []float64) int { return len(a) - len(b) }))
	if longest < length {
		length = longest &^ 1
	}
	var frequencies, density []float64
	for ; length >= 8 && density == nil; length = length / 4 * 2 { // Gaps may leave no whole segment of the first length.
		frequencies, density = series.Welch(runs, length, rate)
	}
	if density == nil {
		return chart.Note("Too few samples in a row")
	}
	c.X.Max = rate / 2
	if rate <= highestBiosignalRate {
		c.X.Max = min(c.X.Max, highestRhythm)
	}
	shown, _ := slices.BinarySearch(frequencies, c.X.Max)
	for i, power := range density {
		density[i] = 10 * math.Log10(power)
	}
	c.Line(frequencies[:shown], density[:shown], chart.Style{Color: chart.Blue, Width: 1.3})
	return c
}

// Below the rates of audio a spectrum stops at highestRhythm, which leaves room to see
// alpha, muscle and the mains however fast the recording was sampled.
const (
	highestBiosignalRate = 5000
	highestRhythm        = 130
)

func (m *model) drawHistogram(ctx context.Context, q Query) (chart.Drawing, error) {
	var values []float64
	if m.timeline != nil {
		excerpt, err := m.excerpt(ctx, true)
		if err != nil {
			return nil, err
		}
		values = excerpt.Column(q.Component)
	} else {
		column, err := m.column(ctx, m.sources.matrix, m.sources.Samples, q.Component)
		if err != nil {
			return nil, err
		}
		values = slices.DeleteFunc(slices.Clone(column), func(v float64) bool { return v == 0 }) // Masked voxels.
	}
	h := series.NewHistogram(values, min(max(int(math.Sqrt(float64(len(values)))), 8), 60))
	if h == nil {
		return chart.Note("The values do not vary"), nil
	}
	// On a log scale the tails, which make a source non-Gaussian, can be seen.
	c := &chart.Chart{X: chart.Axis{Label: m.sources.quantity}, Y: chart.Axis{Label: "Density", Log: true}}
	c.Bars(h.Centres, h.Density, h.Width, chart.Style{Color: chart.Tint(chart.Blue, 0.55)})
	normal := distuv.Normal{Mu: h.Mean, Sigma: h.Deviation}
	gaussian := make([]float64, len(h.Centres))
	for i, x := range h.Centres {
		if gaussian[i] = normal.Prob(x); gaussian[i] < 0.7/(float64(len(values))*h.Width) {
			gaussian[i] = math.NaN()
		}
	}
	c.Line(h.Centres, gaussian, chart.Style{Name: "Gaussian", Color: chart.Ink, Width: 1.1, Dashed: true})
	return c, nil
}

// listTimeCourseOfVolumes serves spatial ICA, in which a component's course in time is its mixing column.
func (m *model) listTimeCourseOfVolumes() {
	timeline := newTimeline(m.mixing.Samples, m.data.SampleRate)
	course := func(values []float64, _ Query) chart.Drawing {
		c := timeline.chart(series.Window{End: len(values)}, nil)
		c.Y.Label = m.mixing.quantity
		if timeline.Rate == 0 {
			c.X.Label = "Volume"
		}
		times := chart.Count(0, len(values))
		for i, volume := range times {
			times[i] = timeline.at(volume)
		}
		c.Line(times, values, chart.Style{Color: chart.Blue, Width: 1.3})
		return c
	}
	spectrum := func(values []float64, _ Query) chart.Drawing { return drawSpectrum([][]float64{values}, timeline.Rate) }
	m.figures = append(m.figures,
		m.of(m.mixing, Spec{Name: "course", Title: "Time course", Height: panelHeight}, course),
		m.of(m.mixing, spectrumSpec, spectrum))
}
