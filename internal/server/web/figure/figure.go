// Package figure decides what there is to see of a dataset or a finished job, and draws
// it. The pages and the report both list a job's figures with Study.View and draw them
// with Study.Draw, so neither has a plot of its own.
package figure

import (
	"cmp"
	"context"

	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/server/web/chart"
)

// Spec describes a figure, for whoever lays it out.
type Spec struct {
	Name    string `json:"name"`
	Title   string `json:"title"`
	Caption string `json:"caption,omitempty"`
	Height  int    `json:"height" doc:"The height that suits it, in pixels."`
	Wide    bool   `json:"wide,omitempty" doc:"It wants a whole row."`
	Timed   bool   `json:"timed,omitempty" doc:"It takes start and end."`
}

// Query says how to draw a figure. Zero means the default.
type Query struct {
	Width, Height int
	// Component picks the component, for a figure that shows one.
	Component int
	// Start and End bound the samples [Start, End).
	Start, End   int
	FirstChannel int
	// Exclude lists the components that the channels are drawn without.
	Exclude []int
}

// takes is the set of a Query's parts that a figure uses, besides its size.
type takes int

const (
	takesComponent takes = 1 << iota
	takesWindow
	takesChannel
	takesExclude
)

type figure struct {
	Spec
	takes takes
	draw  func(context.Context, Query) (chart.Drawing, error)
}

func (f figure) render(ctx context.Context, q Query) ([]byte, error) {
	for _, part := range []struct {
		name  string
		takes takes
		given bool
	}{
		{"component", takesComponent, q.Component != 0},
		{"start", takesWindow, q.Start != 0},
		{"end", takesWindow, q.End != 0},
		{"first_channel", takesChannel, q.FirstChannel != 0},
		{"exclude", takesExclude, len(q.Exclude) > 0},
	} {
		if part.given && f.takes&part.takes == 0 {
			return nil, fault.Invalidf(part.name, "does not apply to the figure %s; leave it out", f.Name)
		}
	}
	const defaultWidth = 640
	q.Width, q.Height = cmp.Or(q.Width, defaultWidth), cmp.Or(q.Height, f.Height)
	drawing, err := f.draw(ctx, q)
	if err != nil {
		return nil, err
	}
	return chart.SVG(drawing, chart.Size{Width: q.Width, Height: q.Height}, f.Title), nil
}

// Fact is a labelled value, written for a reader.
type Fact struct {
	Label string `json:"label"`
	Value string `json:"value"`
}
