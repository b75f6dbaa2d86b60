// Package linear holds the kinds of job whose model is a matrix and a mean: whiten,
// ica and apply. Other kinds build on its steps, which are
//
//	PlanICA or PlanSpectrum   at submission
//	Prepare                   datasets → fitted samples → spectrum
//	Prepared.Whiten           spectrum → whitened signals, as ica.Data
//	Whitened.Solve            → a solver's matrix
//	Whitened.Model            → ordered, signed and described components
//	Fitted.AddTo              → kind.Output
//	Matrix                    at download
package linear

import (
	"context"
	"math"
	"slices"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine/prepare"
	"github.com/icad-project/icad/internal/engine/view"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/kinds/common"
	"github.com/icad-project/icad/internal/jobs/param"
)

// Input is a job's datasets as one table, and the channels of it to fit.
type Input struct {
	Table *dataset.Table
	// Members has one entry for each dataset.
	Members  []Member
	Channels []int
	Warnings []fault.Warning

	params   param.Values
	library  kind.Library
	constant []int
}

// Member is one dataset of a group. Place holds its rows of the table or, for spatial ICA, its columns.
type Member struct {
	*kind.Dataset
	Place view.Span
}

func isSpatial(meta *dataset.Meta) bool { return meta.Volume != nil && !meta.Volume.VoxelsAreChannels }

// Spatial reports whether the samples are voxels, and the channels volumes.
func (in *Input) Spatial() bool { return isSpatial(&in.Table.Meta) }

// resolve joins the datasets and picks the channels, from their descriptions alone.
func resolve(req *kind.Request) (*Input, error) {
	for _, d := range req.Datasets {
		if err := checkShape(d); err != nil {
			return nil, err
		}
	}
	in := &Input{params: req.Params, library: req.Library}
	err := in.join(req.Datasets)
	if err == nil {
		in.Channels, err = common.SelectChannels(&in.Table.Meta, req.Params)
	}
	if err == nil {
		err = in.checkMembers()
	}
	if err != nil {
		return nil, err
	}
	if len(in.Channels) == 1 {
		return nil, fault.Invalidf("channels", "only one channel, %q, is left to fit, and separation needs two or more", in.Table.Channels[in.Channels[0]].Name)
	}
	var constant []int
	for i, j := range in.Channels {
		c := in.Table.Channels[j]
		mayBeEmpty := c.Missing == 0 || in.skipsMissing() || in.Table.Volume != nil
		if size := max(-c.Min, c.Max); c.Min == c.Max && mayBeEmpty {
			constant = append(constant, i)
		} else if size > 1e140 || (size < 1e-140 && size > 0) {
			return nil, fault.Invalidf("", "channel %q has values of size %.0e, whose squares no number can hold; rescale it", c.Name, size)
		}
	}
	return in, in.dropConstant(constant)
}

func checkShape(d *kind.Dataset) error {
	rows, cols := d.Samples, len(d.Channels)
	const hint = "if its rows are channels, upload it with rows=channels"
	switch {
	case rows == 1:
		return fault.Invalidf("", "the dataset has only one sample, and a fit needs many; %s", hint)
	case cols == 1:
		return fault.Invalidf("", "the dataset has only one channel, and separation needs two or more")
	case d.LayoutAssumed && cols > rows:
		return fault.Invalidf("rows", "the dataset has %d rows and %d columns, which could be %[1]d samples of %[2]d channels or %[2]d samples of %[1]d channels; "+
			"upload it again with rows=samples for the first reading or rows=channels for the second", rows, cols)
	}
	return nil
}

func (in *Input) skipsMissing() bool { return param.Get[string](in.params, "missing") == "skip" }

// dropConstant leaves out the fitted channels at the given rising places.
func (in *Input) dropConstant(places []int) error {
	in.constant = append(in.constant, pick(in.Channels, places)...)
	in.Channels = without(in.Channels, places)
	switch len(in.Channels) {
	case 0:
		return fault.Invalidf("", "every sample is the same: all the fitted channels are constant, so there is nothing to separate")
	case 1:
		return fault.Invalidf("", "only one channel, %q, varies (the others are constant), and separation needs two or more", in.Table.Channels[in.Channels[0]].Name)
	}
	return nil
}

func pick[T any](items []T, places []int) []T {
	picked := make([]T, len(places))
	for i, place := range places {
		picked[i] = items[place]
	}
	return picked
}

// without returns the items that are not at the given rising places.
func without[T any](items []T, places []int) []T {
	return pick(items, everyRow(len(items)).Without(view.SpansOf(places)).Positions())
}

func everyRow(n int) view.Spans { return view.Spans{{Start: 0, End: n}} }

func (in *Input) names(channels []int) []string { return pick(in.Table.ChannelNames(), channels) }

// recipe turns the parameters into samples and cycles a sample. It leaves Missing for the data to fill.
func (in *Input) recipe() (prepare.Recipe, error) {
	t, p := in.Table, in.params
	if err := in.checkPreparation(); err != nil {
		return prepare.Recipe{}, err
	}
	r := prepare.Recipe{
		RejectAmplitude: param.Get[float64](p, "reject_amplitude"), RejectRows: int(math.Round(t.SampleRate)),
		Decimate: param.Get[int](p, "decimate"), TemporalWhitening: param.Get[int](p, "temporal_whitening"),
	}
	if t.SampleRate > 0 {
		r.Band = prepare.Band{Highpass: param.Get[float64](p, "highpass_hz") / t.SampleRate, Lowpass: param.Get[float64](p, "lowpass_hz") / t.SampleRate}
	}
	if in.Spatial() {
		return r, nil
	}
	for _, segment := range t.Segments {
		r.Breaks = append(r.Breaks, segment.Sample)
	}
	for _, span := range param.Get[[][2]int](p, "exclude_samples") {
		if span[0] >= t.Samples {
			return r, fault.Invalidf("exclude_samples", "the range [%d, %d) lies past the last of the %d samples", span[0], span[1], t.Samples)
		}
		r.Excluded = append(r.Excluded, view.Span{Start: span[0], End: span[1]})
	}
	sample := func(seconds float64) int {
		return int(max(0, min(float64(t.Samples), math.Round(seconds*t.SampleRate))))
	}
	for _, a := range t.Annotations {
		if a.Bad {
			r.Excluded = append(r.Excluded, view.Span{Start: sample(a.Onset), End: sample(a.Onset + max(0, a.Duration))})
		}
	}
	if everyRow(t.Samples).Without(r.Excluded).Len() < 2 {
		return r, fault.Invalidf("exclude_samples", "the excluded ranges, with the spans that the file marks as bad, leave nothing to fit")
	}
	return r, nil
}

func (in *Input) checkPreparation() error {
	p, rate := in.params, in.Table.SampleRate
	for _, name := range []string{"decimate", "temporal_whitening", "exclude_samples", "reject_amplitude"} {
		if in.Spatial() && p.Has(name) {
			return fault.Invalidf(name, "makes no sense across voxels, which are this dataset's samples; leave volumes out with exclude_channels, or upload with rows=channels for temporal ICA")
		}
	}
	for _, name := range []string{"highpass_hz", "lowpass_hz", "reject_amplitude"} {
		switch hertz := param.Get[float64](p, name); {
		case !p.Has(name):
		case rate == 0 && len(in.Members) > 1:
			return fault.Invalidf(name, "needs one sample rate, and the datasets of this group do not all have the same")
		case rate == 0:
			return fault.Invalidf(name, "needs a sample rate, and the dataset has none; upload it with sample_rate")
		case name == "reject_amplitude":
		case hertz >= rate/2:
			return fault.Invalidf(name, "%g Hz is not below %g Hz, half the sample rate", hertz, rate/2)
		case hertz < 1e-6*rate:
			return fault.Invalidf(name, "%g Hz is under a millionth of the sample rate, where the filter loses its precision; use %g or more", hertz, 1e-6*rate)
		}
	}
	if p.Has("lowpass_hz") && param.Get[float64](p, "highpass_hz") >= param.Get[float64](p, "lowpass_hz") {
		return fault.Invalidf("highpass_hz", "must be below lowpass_hz, or nothing passes")
	}
	const longestReach = 10_000 // Every block that is read needs so many rows before it.
	if reach := param.Get[int](p, "temporal_whitening") * param.Get[int](p, "decimate"); reach > longestReach {
		return fault.Invalidf("temporal_whitening", "with this decimation the filter would reach back %d samples, and the limit is %d; lower either", reach, longestReach)
	}
	if p.Has("mask_dataset_id") && in.Table.Volume == nil {
		return fault.Invalidf("mask_dataset_id", "applies only to NIfTI datasets; pick channels with channels, and samples with exclude_samples")
	}
	if p.Has(SubjectComponents.Name) && (!in.Spatial() || len(in.Members) == 1) {
		return fault.Invalidf(SubjectComponents.Name, "applies only to a group of NIfTI series with voxels as samples; leave it out")
	}
	return nil
}

func (in *Input) hasMissing(channels []int) bool {
	return slices.ContainsFunc(channels, func(j int) bool { return in.Table.Channels[j].Missing > 0 })
}

// missingRows returns the rows in which any of the channels is missing.
func (in *Input) missingRows(ctx context.Context, channels []int) (view.Spans, error) {
	if !in.hasMissing(channels) {
		return nil, nil
	}
	return view.Where(ctx, view.Columns(in.Table.Values, channels), prepare.HasMissing)
}

// refuseMissing names the first missing cell that a fit of these rows would meet, unless such rows are to be skipped.
func (in *Input) refuseMissing(ctx context.Context, rows view.Spans) error {
	if in.skipsMissing() || !in.hasMissing(in.Channels) {
		return nil
	}
	x := view.Columns(in.Table.Values, in.Channels)
	for _, span := range rows {
		err := view.Visit(x, span, func(block view.Block, start int) error {
			cell := slices.IndexFunc(block.Data, math.IsNaN)
			if cell < 0 {
				return ctx.Err()
			}
			column := in.Channels[cell%block.Cols]
			return fault.Invalidf("missing", `the value at row %d, column %d (channel %q; both count from 0) is missing; set missing to "skip" to fit without such rows, or leave the channel out with exclude_channels`,
				start+cell/block.Cols, column, in.Table.Channels[column].Name)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
