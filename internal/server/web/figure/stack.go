package figure

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/server/web/chart"
	"github.com/icad-project/icad/internal/server/web/series"
)

// Stack describes a figure of channels drawn one above another.
type Stack struct {
	Figure   Spec `json:"figure"`
	Channels int  `json:"channels"`
	Page     int  `json:"page" doc:"The channels drawn at once, from first_channel on."`
}

// stackCells bounds what one stack reads. It cannot be cached, because it changes with every tick.
const stackCells = 1 << 22

// newStack returns nil for a table so wide that too few of its samples could be read.
func newStack(title string, channels int) *Stack {
	if stackCells/channels < 64 {
		return nil
	}
	page := min(channels, 16)
	height := 70 + min(max(24*page, 250), 70*page)
	return &Stack{Figure: Spec{Name: "channels", Title: title, Height: height, Wide: true, Timed: true}, Channels: channels, Page: page}
}

// draw stacks a page of a table's channels. With after, it draws those values over the table's own.
func (s *Stack) draw(ctx context.Context, table *dataset.Table, after engine.Matrix, timeline *Timeline, q Query) (chart.Drawing, error) {
	w, err := timeline.window(q)
	if err != nil {
		return nil, err
	}
	if q.FirstChannel < 0 || q.FirstChannel >= s.Channels {
		return nil, fault.Invalidf("first_channel", "is %d, but the channels run from 0 to %d", q.FirstChannel, s.Channels-1)
	}
	asked := w
	w.End = min(w.End, w.Start+stackCells/s.Channels)
	c := timeline.chart(w, table.Segments)
	if w != asked {
		c.X.Label += ", first part only"
	}

	channels := table.Channels[q.FirstChannel:min(q.FirstChannel+s.Page, s.Channels)]
	layers, styles := []engine.Matrix{table.Values}, []chart.Style{{Color: chart.Ink, Width: 0.8}}
	if after != nil {
		layers = append(layers, after)
		styles = []chart.Style{{Name: "Before", Color: chart.Tint(chart.Vermilion, 0.75), Width: 0.8}, {Name: "After", Color: chart.Ink, Width: 0.8}}
	}
	var rows []row
	for i, layer := range layers {
		envelope, err := series.Reduce(ctx, layer, w, max(1, q.Width-timeGutter), q.FirstChannel, len(channels))
		if err != nil {
			return nil, err
		}
		if i == 0 {
			rows = measureRows(channels, envelope, q.FirstChannel)
		}
		drawRows(c, rows, envelope, timeline, styles[i])
	}
	for _, channel := range channels {
		c.Y.Names = append(c.Y.Names, channel.Name)
	}
	c.Y.Min, c.Y.Max = -max(0.8, float64(len(channels))/7), float64(len(channels)) // Blinks tower over the first rows.
	c.X.Label += " · " + describeSpacing(rows)
	return c, nil
}

// row places one channel: its median on its line, and the next line spacing away.
type row struct {
	column          int
	unit            string
	median, spacing float64
}

// measureRows gives channels in one unit one scale, so that their sizes can be compared.
// A channel with no unit has a scale of its own.
func measureRows(channels []dataset.Channel, e *series.Envelope, first int) []row {
	rows := make([]row, len(channels))
	spreads := map[string][]float64{}
	for i, channel := range channels {
		rows[i] = row{column: first + i, unit: channel.Unit}
		_, values := e.Trace(first + i)
		if values = slices.DeleteFunc(values, math.IsNaN); len(values) == 0 {
			continue
		}
		slices.Sort(values)
		last := len(values) - 1
		low, high := values[last/100], values[last-last/100]
		rows[i].median, rows[i].spacing = values[last/2], 1.3*(high-low)
		if high > low {
			spreads[channel.Unit] = append(spreads[channel.Unit], high-low)
		}
	}
	for i, r := range rows {
		if shared := spreads[r.unit]; r.unit != "" && len(shared) > 0 {
			slices.Sort(shared)
			rows[i].spacing = chart.RoundUp(0.7 * shared[len(shared)*3/4])
		} else if r.spacing == 0 {
			rows[i].spacing = 1
		}
	}
	return rows
}

func drawRows(c *chart.Chart, rows []row, e *series.Envelope, timeline *Timeline, style chart.Style) {
	for i, r := range rows {
		times, values := timeline.trace(e, r.column)
		for j, v := range values {
			values[j] = float64(i) - (v-r.median)/r.spacing // Names run down the axis, so up is less.
		}
		c.Line(times, values, style)
		style.Name = ""
	}
}

func describeSpacing(rows []row) string {
	if first := rows[0]; first.unit != "" {
		scale := fmt.Sprintf("rows are %s %s apart", chart.Number(first.spacing, 1), typeset(first.unit))
		if slices.ContainsFunc(rows, func(r row) bool { return r.unit != first.unit }) {
			scale += " (other units differ)"
		}
		return scale
	}
	return "each row has its own scale"
}
