package linear

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/linalg"
	"github.com/icad-project/icad/internal/engine/prepare"
	"github.com/icad-project/icad/internal/engine/view"
	"github.com/icad-project/icad/internal/engine/whiten"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/param"
)

// maskDataset returns the dataset that mask_dataset_id names, or nil.
func (in *Input) maskDataset(ctx context.Context) (*kind.Dataset, error) {
	const name = "mask_dataset_id"
	if !in.params.Has(name) {
		return nil, nil
	}
	mask, err := in.library.Dataset(ctx, param.Get[string](in.params, name))
	if err != nil {
		return nil, err
	}
	grid := in.Table.Volume
	switch voxels := grid.Shape[0] * grid.Shape[1] * grid.Shape[2]; {
	case mask.Volume != nil && !sameGrid(grid, mask.Volume):
		return nil, fault.Invalidf(name, "the mask is not on the series' grid (shape %v against %v, or another affine); resample it", mask.Volume.Shape, grid.Shape)
	case mask.Samples*len(mask.Channels) != voxels || min(mask.Samples, len(mask.Channels)) != 1:
		return nil, fault.Invalidf(name, "the mask must be one volume of %d voxels, but it is %d × %d", voxels, mask.Samples, len(mask.Channels))
	}
	return mask, nil
}

// outside returns the voxels to leave out of a series: those that are constant, and those outside the mask or else the head.
func (in *Input) outside(ctx context.Context, voxels view.Summary) ([]view.Span, error) {
	mask, err := in.maskDataset(ctx)
	if mask == nil || err != nil {
		return slices.Concat(prepare.Constant(voxels), prepare.Background(voxels)), err
	}
	values := make([]float64, len(voxels.Mean))
	err = mask.Values.ReadRows(values, 0)
	zeros, _ := floats.Find(nil, func(v float64) bool { return v == 0 || math.IsNaN(v) }, values, -1)
	return slices.Concat(prepare.Constant(voxels), view.SpansOf(zeros)), err
}

var errNoVoxels = fault.Invalidf("mask_dataset_id", "fewer than two voxels vary and lie inside the mask (or the head, if there is no mask)")

// maskChannels leaves the background out of temporal ICA, where voxels are channels.
func (p *Prepared) maskChannels(ctx context.Context) error {
	if p.Table.Volume == nil || p.Spatial() {
		return nil
	}
	missing, err := p.missingRows(ctx, p.Channels)
	complete := everyRow(p.Table.Samples).Without(missing)
	if err != nil || complete.Len() == 0 {
		return err
	}
	voxels, err := view.Summarise(ctx, view.Rows(p.Table.Values, complete, 1))
	if err != nil {
		return err
	}
	outside, err := p.outside(ctx, voxels)
	if p.Channels = view.SpansOf(p.Channels).Without(outside).Positions(); err == nil && len(p.Channels) < 2 {
		return errNoVoxels
	}
	return err
}

// subject is the reduction of one member of a group of series.
type subject struct {
	series engine.Matrix
	// axes has a row for each kept component, and a column for each of the member's fitted volumes.
	axes whiten.Axes
}

// volumesOf returns a member's fitted volumes, numbered within it.
func (in *Input) volumesOf(member Member) []int {
	var volumes []int
	for _, j := range in.Channels {
		if member.Place.Start <= j && j < member.Place.End {
			volumes = append(volumes, j-member.Place.Start)
		}
	}
	return volumes
}

// takeVoxels sets Samples for spatial ICA: the voxels that every series has, each without its mean over time.
func (p *Prepared) takeVoxels(ctx context.Context) (err error) {
	var outside []view.Span
	series := make([]engine.Matrix, len(p.Members))
	for i, member := range p.Members {
		volumes := p.volumesOf(member)
		if len(volumes) < 2 {
			return fault.Invalidf("channels", "%s has fewer than two volumes to fit", label(member.Dataset))
		}
		x := view.Columns(member.Values, volumes)
		voxels, err := prepare.SummariseRows(ctx, x)
		if err != nil {
			return err
		}
		own, err := p.outside(ctx, voxels)
		if err != nil {
			return err
		}
		runs, at := view.SpansOf(volumes), 0
		for r, run := range runs { // A volume that is left out is a gap in time.
			runs[r], at = view.Span{Start: at, End: at + run.Len()}, at+run.Len()
		}
		outside, series[i] = append(outside, own...), prepare.TimeCourses(x, runs, p.recipe.Band)
	}
	kept := everyRow(p.Table.Samples).Without(outside)
	if err := p.refuseMissing(ctx, kept); err != nil {
		return err
	}
	missing, err := p.missingRows(ctx, p.Channels)
	if err != nil {
		return err
	}
	if kept, p.recipe.Missing = kept.Without(missing), missing.Without(outside); kept.Len() < 2 {
		return errNoVoxels
	}
	p.Samples = &prepare.Samples{Whole: view.Beside(series...), Kept: kept, Step: 1, NoiseGain: p.recipe.Band.NoiseGain()}
	for i := range series {
		if series[i] = view.Rows(series[i], kept, 1); len(series) > 1 {
			if series[i], err = p.reduce(ctx, series[i]); err != nil {
				return err
			}
		}
	}
	p.Samples.Fit = view.Beside(series...)
	return nil
}

func (p *Prepared) subjectSpectrum(ctx context.Context, member int, series engine.Matrix) (*whiten.Spectrum, error) {
	moments, err := whiten.Measure(ctx, series, false, nil)
	if err != nil {
		return nil, err
	}
	if len(moments.Constant()) > 0 {
		return nil, fault.Invalidf("dataset_ids", "in %s some volume is the same in every fitted voxel; leave it out with exclude_channels", label(p.Members[member].Dataset))
	}
	return moments.Spectrum(ctx, whiten.Options{Scale: whiten.ScaleNone})
}

// reduce returns a subject's leading principal components. They keep their sizes, so
// that noise stays small, but each subject has the same total, so that none dominates.
func (p *Prepared) reduce(ctx context.Context, series engine.Matrix) (engine.Matrix, error) {
	spectrum, err := p.subjectSpectrum(ctx, len(p.subjects), series)
	if err != nil {
		return nil, err
	}
	k := min(param.Get[int](p.params, SubjectComponents.Name), len(spectrum.Values))
	axes, err := spectrum.Axes(ctx, k)
	if err != nil {
		return nil, err
	}
	mean := floats.Sum(spectrum.Values) / float64(len(spectrum.Values))
	for i, variance := range spectrum.Values[:k] {
		floats.Scale(math.Sqrt(variance/mean), axes.Filters.RawRowView(i))
		floats.Scale(math.Sqrt(mean/variance), axes.Patterns.RawRowView(i))
	}
	p.subjects = append(p.subjects, subject{series, axes})
	return view.Product(series, axes.Filters), nil
}

// overChannels turns axes over the columns of Samples.Fit into axes over the fitted channels.
func (p *Prepared) overChannels(axes whiten.Axes) whiten.Axes {
	if !p.Spatial() {
		return axes
	}
	k, _ := axes.Filters.Dims()
	result := whiten.Axes{Filters: mat.NewDense(k, len(p.Channels), nil), Patterns: mat.NewDense(k, len(p.Channels), nil)}
	from, to := 0, 0
	for i, member := range p.Members {
		own, volumes := axes, len(p.volumesOf(member))
		if p.subjects != nil {
			reduction := p.subjects[i].axes
			kept, _ := reduction.Filters.Dims()
			own.Filters = linalg.Product(axes.Filters.Slice(0, k, from, from+kept), reduction.Filters)
			own.Patterns = linalg.Product(axes.Patterns.Slice(0, k, from, from+kept), reduction.Patterns)
			from += kept
		}
		for c := range k {
			// A filter that sums to zero removes each voxel's mean by itself.
			filter := own.Filters.RawRowView(c)
			kernel.Affine(result.Filters.RawRowView(c)[to:], 1, filter, -kernel.Sum(filter)/float64(volumes))
			copy(result.Patterns.RawRowView(c)[to:], own.Patterns.RawRowView(c))
		}
		to += volumes
	}
	return result
}
