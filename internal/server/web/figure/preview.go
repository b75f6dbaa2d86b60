package figure

import (
	"context"
	"math"
	"slices"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/server/web/chart"
	"github.com/icad-project/icad/internal/server/web/series"
)

// Preview is a first look at a dataset.
type Preview struct {
	Rows     [][]*float64 `json:"rows" doc:"The first samples of the first channels. Missing is null."`
	Timeline *Timeline    `json:"timeline,omitempty"`
	Stack    *Stack       `json:"stack,omitempty" doc:"Present when the rows follow each other in time."`
	Volume   *Spec        `json:"volume,omitempty" doc:"Present for NIfTI."`
}

func previewFigures(meta *dataset.Meta) *Preview {
	switch {
	case meta.Volume != nil:
		return &Preview{Volume: &Spec{Name: "volume", Title: "The first volume", Height: 380}}
	case isSeries(meta):
		return &Preview{Timeline: newTimeline(meta.Samples, meta.SampleRate), Stack: newStack("Preview", len(meta.Channels))}
	}
	return &Preview{}
}

// NewPreview reads the corner of a table, and lists its figures.
func NewPreview(table *dataset.Table) (*Preview, error) {
	const rows, columns = 6, 64
	width := len(table.Channels)
	corner := make([]float64, min(rows, table.Samples, max(1, stackCells/width))*width)
	if err := table.Values.ReadRows(corner, 0); err != nil {
		return nil, err
	}
	preview := previewFigures(&table.Meta)
	for values := range slices.Chunk(corner, width) {
		cells := make([]*float64, min(columns, width))
		for j := range cells {
			if !math.IsNaN(values[j]) {
				cells[j] = &values[j]
			}
		}
		preview.Rows = append(preview.Rows, cells)
	}
	return preview, nil
}

// DrawDataset draws one of the figures that a table's Preview lists.
func DrawDataset(ctx context.Context, table *dataset.Table, name string, q Query) ([]byte, error) {
	switch p := previewFigures(&table.Meta); {
	case p.Stack != nil && name == p.Stack.Figure.Name:
		return figure{Spec: p.Stack.Figure, takes: takesWindow | takesChannel, draw: func(ctx context.Context, q Query) (chart.Drawing, error) {
			return p.Stack.draw(ctx, table, nil, p.Timeline, q)
		}}.render(ctx, q)
	case p.Volume != nil && name == p.Volume.Name:
		return figure{Spec: *p.Volume, draw: func(ctx context.Context, _ Query) (chart.Drawing, error) {
			return drawFirstVolume(ctx, table)
		}}.render(ctx, q)
	}
	return nil, fault.Newf(fault.NotFound, "this dataset has no figure %q; its preview lists those that it has", name)
}

func drawFirstVolume(ctx context.Context, table *dataset.Table) (chart.Drawing, error) {
	values, err := firstVolume(ctx, table)
	if err != nil {
		return nil, err
	}
	mosaic := drawSlices(table.Volume, values, mosaicSlices, "Intensity")
	mosaic.Scale.Ramp = chart.Greys
	return mosaic, nil
}

func firstVolume(ctx context.Context, table *dataset.Table) ([]float64, error) {
	if table.Volume.VoxelsAreChannels {
		values := make([]float64, len(table.Channels))
		return values, table.Values.ReadRows(values, 0)
	}
	first, err := series.ReadExcerpt(ctx, table.Values, []series.Window{{End: table.Samples}}, 0, 1)
	return first.Column(0), err
}
