package figure

import (
	"math"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/server/web/chart"
	"github.com/icad-project/icad/internal/server/web/series"
)

// Timeline is the axis along which a recording pans.
type Timeline struct {
	Samples int     `json:"samples"`
	Rate    float64 `json:"rate,omitempty" doc:"In hertz; absent when unknown."`
	Window  int     `json:"window" doc:"The samples that a figure shows unless it is told otherwise."`
}

// timeGutter is the left margin of every figure on a Timeline, so that they line up.
const timeGutter = 56

func isAudio(meta *dataset.Meta) bool {
	return meta.SampleRate > 0 && (meta.Format == "wav" || meta.Channels[0].Type == dataset.Audio)
}

// isSeries reports whether the rows follow each other in time, as far as anything says.
func isSeries(meta *dataset.Meta) bool {
	if meta.Volume != nil {
		return meta.Volume.VoxelsAreChannels
	}
	return meta.SampleRate > 0 || len(meta.RowNames) == 0 && !meta.Sparse
}

func newTimeline(samples int, rate float64) *Timeline {
	// Ten seconds is the page of an EEG reader. Slow signals need more to show anything.
	const seconds, fewest = 10, 1000
	return &Timeline{Samples: samples, Rate: rate, Window: int(min(float64(samples), max(fewest, math.Round(seconds*rate))))}
}

// window returns the samples that a query asks for.
func (t *Timeline) window(q Query) (series.Window, error) {
	w := series.Window{Start: q.Start, End: q.End}
	if w.Start < 0 || w.Start >= t.Samples {
		return w, fault.Invalidf("start", "is %d, but the samples run from 0 to %d", w.Start, t.Samples-1)
	}
	if w.End == 0 {
		w.End = min(w.Start+t.Window, t.Samples)
	}
	if w.End <= w.Start || w.End > t.Samples {
		return w, fault.Invalidf("end", "is %d, but it must be above start and at most %d", w.End, t.Samples)
	}
	return w, nil
}

// around returns a window that is centred on a sample as far as the recording allows.
func (t *Timeline) around(sample, length int) series.Window {
	start := min(max(sample-length/2, 0), t.Samples-length)
	return series.Window{Start: start, End: start + length}
}

func (t *Timeline) at(sample float64) float64 {
	if t.Rate == 0 {
		return sample
	}
	return sample / t.Rate
}

// chart returns an empty chart of a window, with a line where each epoch or stretch begins.
func (t *Timeline) chart(w series.Window, segments []dataset.Segment) *chart.Chart {
	c := &chart.Chart{Gutter: timeGutter, X: chart.Axis{Label: "Time (s)", Min: t.at(float64(w.Start)), Max: t.at(float64(w.End))}}
	if t.Rate == 0 {
		c.X.Label, c.X.Whole = "Sample", true
	}
	var starts []float64
	for _, s := range segments {
		if s.Sample > w.Start && s.Sample < w.End {
			starts = append(starts, t.at(float64(s.Sample)))
		}
	}
	const mostLines = 40
	if len(starts) <= mostLines {
		for _, start := range starts {
			c.RuleX(start, chart.Style{Color: chart.Grey, Width: 1, Dashed: true})
		}
	}
	return c
}

// trace returns one column of an envelope, with its positions on the time axis.
func (t *Timeline) trace(e *series.Envelope, column int) (times, values []float64) {
	times, values = e.Trace(column)
	for i, sample := range times {
		times[i] = t.at(sample)
	}
	return times, values
}
