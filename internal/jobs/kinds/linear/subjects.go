package linear

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/ica"
	"github.com/icad-project/icad/internal/engine/view"
	"github.com/icad-project/icad/internal/engine/whiten"
	"github.com/icad-project/icad/internal/fault"
)

// WhitenSubjects reduces and whitens some members of a group of NIfTI series as if they were all of
// it. It returns their signals, and the filters that make those from the columns of Samples.Fit.
func (w *Whitened) WhitenSubjects(ctx context.Context, members []int) (ica.Data, *mat.Dense, error) {
	edges := []int{0}
	for i, s := range w.subjects {
		edges = append(edges, edges[i]+s.axes.Filters.RawMatrix().Rows)
	}
	var spans view.Spans
	for _, i := range members {
		spans = append(spans, view.Span{Start: edges[i], End: edges[i+1]})
	}
	columns, part, k := spans.Positions(), *w.Prepared, w.Choice.Count
	moments, err := whiten.Measure(ctx, view.Columns(w.Samples.Fit, columns), false, nil)
	if err != nil {
		return ica.Data{}, nil, err
	}
	if part.Spectrum, err = moments.Spectrum(ctx, whiten.Options{Scale: whiten.ScaleNone}); err != nil {
		return ica.Data{}, nil, err
	}
	if rank := len(part.Spectrum.Values); rank < k {
		return ica.Data{}, nil, fault.Invalidf("components", "%d of the subjects alone have rank %d, under the %d components; ask for fewer, or raise subject_components", len(members), rank, k)
	}
	own, err := part.Whiten(ctx, w.Choice)
	if err != nil {
		return ica.Data{}, nil, err
	}
	filters := mat.NewDense(k, edges[len(w.subjects)], nil)
	for i, j := range columns {
		filters.SetCol(j, mat.Col(nil, i, own.Transform.Filters))
	}
	return own.Data, filters, nil
}
