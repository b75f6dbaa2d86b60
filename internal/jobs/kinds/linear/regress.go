package linear

import (
	"context"
	"slices"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/prepare"
	"github.com/icad-project/icad/internal/engine/unmix"
	"github.com/icad-project/icad/internal/engine/view"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/kind"
)

func (a *application) planDualRegression(ctx context.Context) error {
	s, err := readState(a.job)
	if err != nil {
		return err
	}
	if a.maps, err = Matrix(ctx, a.job, s.names().signals, kind.Query{}); err != nil {
		return err
	}
	volumes := len(a.Table.Channels)
	switch k := a.model.Count(); {
	case !a.Spatial():
		return fault.Invalidf(modelJobID, "the model holds spatial maps, so it applies only to a NIfTI series with voxels as samples")
	case !sameGrid(a.maps.Volume, a.Table.Volume):
		return fault.Invalidf(modelJobID, "the series is not on the grid of the model's maps (shape %v against %v, or another affine); register it to that space first", a.Table.Volume.Shape, a.maps.Volume.Shape)
	case volumes <= k:
		return fault.Invalidf(modelJobID, "dual regression on %d maps needs more than %[1]d volumes, and the series has %d", k, volumes)
	}
	a.Channels = everyRow(volumes).Positions()
	return nil
}

func (a *application) timeCourses(x engine.Matrix) engine.Matrix {
	return prepare.TimeCourses(x, nil, prepare.Band{})
}

// regress replaces the model with the series' own, over the voxels that both have, which it returns.
func (a *application) regress(ctx context.Context, missing view.Spans) (view.Spans, error) {
	voxels, err := prepare.SummariseRows(ctx, a.Table.Values)
	if err != nil {
		return nil, err
	}
	mask := a.model.Mask.Without(slices.Concat(missing, prepare.Constant(voxels)))
	if lost := a.model.Mask.Len() - mask.Len(); mask.Len() <= a.model.Count() {
		return nil, fault.Invalidf(modelJobID, "the series is constant or missing in nearly all the voxels of the model's maps")
	} else if lost > 0 {
		a.Warnings = append(a.Warnings, fault.Warnf("voxels_left_out", "%d of the model's %d voxels are constant or missing in this series; the maps are zero there", lost, a.model.Mask.Len()))
	}
	series := view.Rows(a.Table.Values, mask, 1)
	axes, err := unmix.DualRegression(ctx, view.Rows(a.maps.Values, mask, 1), a.timeCourses(series))
	if err != nil {
		return nil, err
	}
	summary, err := view.Summarise(ctx, series)
	a.model = storedModel{Model: unmix.Model{Columns: a.Channels, Axes: axes, Mean: summary.Mean, Mask: mask}}
	return mask, err
}
