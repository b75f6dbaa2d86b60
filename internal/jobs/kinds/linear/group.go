package linear

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/view"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/kinds/common"
)

// join sets Table and Members. The first dataset gives a group its channels, units and grid.
func (in *Input) join(datasets []*kind.Dataset) error {
	first, spatial, at := datasets[0], isSpatial(&datasets[0].Meta), 0
	for _, d := range datasets {
		if isSpatial(&d.Meta) != spatial {
			return fault.Invalidf("dataset_ids", "%s and %s cannot be joined, because only one of them has voxels as samples", label(first), label(d))
		}
		if first.Volume != nil && d.Volume != nil && !sameGrid(first.Volume, d.Volume) {
			return fault.Invalidf("dataset_ids", "%s is not on the grid of %s (shape %v against %v, or another affine); register them to one space first", label(d), label(first), d.Volume.Shape, first.Volume.Shape)
		}
		size := d.Samples
		if spatial {
			size = len(d.Channels)
		}
		in.Members, at = append(in.Members, Member{d, view.Span{Start: at, End: at + size}}), at+size
	}
	if len(datasets) == 1 {
		in.Table = first.Table
		return nil
	}
	in.Table = &dataset.Table{Meta: dataset.Meta{
		Format: first.Format, Samples: first.Samples, NamedChannels: first.NamedChannels, SampleRate: first.SampleRate, Start: first.Start, Volume: first.Volume,
	}}
	if slices.ContainsFunc(datasets, func(d *kind.Dataset) bool { return math.Abs(d.SampleRate-first.SampleRate) > 1e-4*first.SampleRate }) {
		in.Table.SampleRate = 0
	}
	if spatial {
		in.joinVolumes()
	} else {
		in.joinRecordings()
	}
	for _, c := range in.Table.Channels {
		in.Table.Missing += c.Missing
	}
	return nil
}

func label(d *kind.Dataset) string {
	if d.Name == "" {
		return "dataset " + d.ID
	}
	return fmt.Sprintf("dataset %q (%s)", d.Name, d.ID)
}

// sameGrid allows for affines that were saved in float32.
func sameGrid(a, b *dataset.Volume) bool {
	for i := range a.Affine {
		if floats.Distance(a.Affine[i][:], b.Affine[i][:], 2) > 1e-2*floats.Norm(a.Affine[i][:3], 2) {
			return false
		}
	}
	return a.Shape == b.Shape
}

// joinVolumes puts the subjects' volumes one after another.
func (in *Input) joinVolumes() {
	parts := make([]engine.Matrix, len(in.Members))
	for i, member := range in.Members {
		parts[i] = member.Values
		for _, c := range member.Channels {
			c.Name = fmt.Sprintf("%d/%s", i, c.Name)
			in.Table.Channels = append(in.Table.Channels, c)
		}
	}
	in.Table.Values = view.Beside(parts...)
}

// joinRecordings stacks the recordings in time. A channel is missing throughout one that lacks it.
func (in *Input) joinRecordings() {
	t := in.Table
	t.Channels = slices.Clone(in.Members[0].Channels)
	parts := []engine.Matrix{in.Members[0].Values}
	for i, member := range in.Members {
		t.Samples = member.Place.End
		if i > 0 {
			parts, t.Segments = append(parts, conform(t.Channels, member.Table)), append(t.Segments, dataset.Segment{Sample: member.Place.Start})
		}
		for _, segment := range member.Segments {
			segment.Sample += member.Place.Start
			t.Segments = append(t.Segments, segment)
		}
		for _, a := range member.Annotations {
			if t.SampleRate > 0 && a.Onset*t.SampleRate < float64(member.Samples) {
				a.Duration = min(a.Duration, float64(member.Samples)/t.SampleRate-a.Onset)
				a.Onset += float64(member.Place.Start) / t.SampleRate
				t.Annotations = append(t.Annotations, a)
			}
		}
	}
	t.Values = view.Stack(parts...)
}

// conform returns a table's values under the given channels, and widens those channels' summaries to cover them.
func conform(channels []dataset.Channel, table *dataset.Table) engine.Matrix {
	positions := common.Positions(&table.Meta)
	columns, gains := make([]int, len(channels)), make([]float64, len(channels))
	for j := range channels {
		c := &channels[j]
		position, found := positions[c.Name]
		own := table.Channels[position]
		gain, convertible := unitFactor(own.Unit, c.Unit)
		if !found || !convertible {
			gains[j], c.Missing = math.NaN(), c.Missing+int64(table.Samples)
			continue
		}
		columns[j], gains[j] = position, gain
		c.Min, c.Max, c.Missing = min(c.Min, gain*own.Min), max(c.Max, gain*own.Max), c.Missing+own.Missing
		c.Step, c.RelativeStep, c.Type = max(c.Step, gain*own.Step), max(c.RelativeStep, own.RelativeStep), cmp.Or(c.Type, own.Type)
	}
	pick := view.Picker(columns)
	return view.Scaled(view.Map(table.Values, len(columns), func(dst, src view.Block, _ int) { pick(dst, src) }), gains)
}

// checkMembers makes sure that every recording of a group has every fitted channel.
func (in *Input) checkMembers() error {
	if in.Spatial() {
		return nil
	}
	first := in.Members[0]
	for _, member := range in.Members[1:] {
		match, err := matchChannels(&first.Meta, in.Channels, member.Dataset, "dataset_ids", label(first.Dataset))
		if err != nil {
			return err
		}
		in.Warnings = append(in.Warnings, match.warnings...)
		if in.Table.SampleRate == 0 && slices.ContainsFunc(slices.Concat(first.Annotations, member.Annotations), func(a dataset.Annotation) bool { return a.Bad }) {
			return fault.Invalidf("dataset_ids", "the datasets mark bad spans but differ in sample rate; resample them to one rate")
		}
		known := common.Positions(&first.Meta)
		extra := slices.DeleteFunc(member.ChannelNames(), func(name string) bool { _, found := known[name]; return found })
		if len(extra) > 0 && !in.params.Has(common.Channels.Name) {
			in.Warnings = append(in.Warnings, fault.Warnf("extra_channels", "%s has channels that the first dataset lacks, which were not fitted: %s", label(member.Dataset), common.List(extra)))
		}
	}
	return nil
}

// channelMatch says where some channels lie in another dataset.
type channelMatch struct {
	columns []int
	// gains take the other dataset's values to the units of the channels.
	gains    []float64
	warnings []fault.Warning
}

// matchChannels finds the given channels of meta, which belongs to owner, in d by name.
func matchChannels(meta *dataset.Meta, channels []int, d *kind.Dataset, field, owner string) (channelMatch, error) {
	var match channelMatch
	if !meta.NamedChannels && !d.NamedChannels && len(meta.Channels) != len(d.Channels) {
		return match, fault.Invalidf(field, "%s has %d channels and %s has %d, and neither names them, so they cannot be matched", owner, len(meta.Channels), label(d), len(d.Channels))
	}
	positions := common.Positions(&d.Meta)
	var absent, assumed []string
	for _, c := range pick(meta.Channels, channels) {
		position, found := positions[c.Name]
		if !found {
			absent = append(absent, c.Name)
			continue
		}
		unit := d.Channels[position].Unit
		gain, convertible := unitFactor(unit, c.Unit)
		if !convertible {
			return match, fault.Invalidf(field, "channel %q is in %s in %s and in %s in %s, and one cannot be converted to the other", c.Name, c.Unit, owner, unit, label(d))
		}
		if (unit == "") != (c.Unit == "") {
			assumed = append(assumed, c.Name)
		}
		match.columns, match.gains = append(match.columns, position), append(match.gains, gain)
	}
	if len(absent) > 0 {
		return match, fault.Invalidf(field, "%s lacks channels that are fitted in %s: %s. Channels are matched by name; rename them, or fit without them (exclude_channels)", label(d), owner, common.List(absent))
	}
	if len(assumed) > 0 {
		match.warnings = append(match.warnings, fault.Warnf("units_assumed", "only one of %s and %s gives a unit for %s; they were taken to be in the same", owner, label(d), common.List(assumed)))
	}
	return match, nil
}

// largestOffset is how many deviations the recordings' means may lie apart before they are evened out.
const largestOffset = 0.1

// evenOffsets removes each recording's own mean if the means differ, since the step
// between two sessions' electrode offsets would otherwise take a component. It returns nil if they do not.
func (in *Input) evenOffsets(ctx context.Context, x engine.Matrix, usable view.Spans) (engine.Matrix, error) {
	parts, differ := make([]engine.Matrix, len(in.Members)), false
	var first view.Summary
	for i, member := range in.Members {
		parts[i] = view.Rows(x, view.Spans{member.Place}, 1)
		own := usable.Without(everyRow(in.Table.Samples).Without([]view.Span{member.Place}))
		if own.Len() == 0 {
			continue
		}
		summary, err := view.Summarise(ctx, view.Rows(x, own, 1))
		if err != nil {
			return nil, err
		}
		if first.Mean == nil {
			first = summary
		}
		chance := 6 / math.Sqrt(float64(own.Len()))
		for j, mean := range summary.Mean {
			differ = differ || math.Abs(mean-first.Mean[j]) > max(largestOffset, chance)*max(summary.Deviation[j], first.Deviation[j])
		}
		parts[i] = view.Shifted(parts[i], summary.Mean)
	}
	if !differ {
		return nil, nil
	}
	return view.Stack(parts...), nil
}
