package linear

import (
	"context"
	"slices"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/view"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/kind"
)

// download is one request for a matrix of a finished job.
type download struct {
	job   *kind.Finished
	query kind.Query
	state state
	model storedModel
	in    *Input
	// member is the dataset that the query picks from a group, or nil.
	member *Member
}

// Matrix is the kind.Kind.Matrix of every kind that stores models with Fitted.AddTo.
// It serves their matrices, and any others that the job stored.
func Matrix(ctx context.Context, job *kind.Finished, name string, query kind.Query) (*dataset.Table, error) {
	s, err := readState(job)
	if err != nil {
		return nil, err
	}
	n := s.names()
	ofModel := slices.Contains([]string{n.filters, n.patterns, n.signals, "mean", "cleaned"}, name)
	if err := refuseIgnored(name, n, ofModel, query); err != nil {
		return nil, err
	}
	if !ofModel {
		return job.Stored(ctx, name)
	}
	if _, single := s.Models[0]; single && query.Order != 0 {
		return nil, fault.Invalidf("order", "applies only to a sweep, and this job has one model; leave it out")
	} else if _, found := s.Models[query.Order]; !found {
		return nil, fault.Invalidf("order", "pick one of this job's models: %s", s.orders())
	}
	d := &download{job: job, query: query, state: s}
	if name != n.signals && name != "cleaned" {
		return d.small(ctx, name)
	}
	if err := d.openDatasets(ctx); err != nil {
		return nil, err
	}
	if d.model, err = s.load(ctx, job, query.Order); err != nil {
		return nil, err
	}
	if name == "cleaned" {
		return d.cleaned()
	}
	return d.sources(ctx)
}

func refuseIgnored(name string, n names, ofModel bool, q kind.Query) error {
	for _, part := range []struct {
		field          string
		given, applies bool
	}{
		{"components", q.Components != nil, name == n.signals},
		{"exclude", len(q.Exclude) > 0 || q.ExcludeSuggested, name == "cleaned"},
		{"estimator", q.Estimator != "", name == "sources"},
		{"prepared", q.Prepared, name == n.signals},
		{"dataset_id", q.DatasetID != "", name == n.signals || name == n.patterns || name == "cleaned"},
		{"order", q.Order != 0, ofModel},
		{"rank", q.Rank != 0, false},
	} {
		if part.given && !part.applies {
			return fault.Invalidf(part.field, "does not apply to the matrix %s; leave it out", name)
		}
	}
	return nil
}

func (d *download) openDatasets(ctx context.Context) error {
	datasets := make([]*kind.Dataset, len(d.job.DatasetIDs))
	for i, id := range d.job.DatasetIDs {
		var err error
		if datasets[i], err = d.job.Library.Dataset(ctx, id); err != nil {
			return err
		}
	}
	d.in = &Input{params: d.job.Params, library: d.job.Library, Channels: d.state.Channels.Positions()}
	if err := d.in.join(datasets); err != nil || d.query.DatasetID == "" {
		return err
	}
	i := slices.Index(d.job.DatasetIDs, d.query.DatasetID)
	if i < 0 {
		return fault.Invalidf("dataset_id", "%s is not one of this job's datasets", d.query.DatasetID)
	}
	if len(datasets) > 1 {
		d.member = &d.in.Members[i]
	}
	return nil
}

// small serves a stored matrix, or one subject's time courses from a group's.
func (d *download) small(ctx context.Context, name string) (*dataset.Table, error) {
	table, err := d.job.Stored(ctx, storedName(name, d.query.Order))
	if err != nil || d.query.DatasetID == "" {
		return table, err
	}
	if err := d.openDatasets(ctx); err != nil || d.member == nil {
		return table, err
	}
	if !d.in.Spatial() {
		return nil, fault.Invalidf("dataset_id", "the recordings of a group share one %s matrix; leave it out", name)
	}
	own := &dataset.Table{Meta: channelsDown(&d.member.Meta, table.Channels), Values: view.Rows(table.Values, view.Spans{d.member.Place}, 1)}
	own.Samples = d.member.Place.Len()
	return own, nil
}

func (d *download) checkComponents(field string, components []int) error {
	for _, c := range components {
		if k := d.model.Count(); c < 0 || c >= k {
			return fault.Invalidf(field, "there is no component %d; they run from 0 to %d", c, k-1)
		}
	}
	return nil
}

func (d *download) cleaned() (*dataset.Table, error) {
	excluded := slices.Clone(d.query.Exclude)
	if d.query.ExcludeSuggested {
		excluded = append(excluded, d.model.Suggested...)
	}
	if err := d.checkComponents("exclude", excluded); err != nil {
		return nil, err
	}
	input := d.in.Table
	if d.member != nil {
		input = d.member.Table
	}
	if len(excluded) == 0 {
		return input, nil
	}
	removed := d.model
	removed.Model = removed.Pick(slices.Compact(slices.Sorted(slices.Values(excluded))))
	cleaned, changed := *input, removed.Columns
	switch {
	case d.member == nil:
		cleaned.Values = removed.RemovedFrom(input.Values)
	case d.in.Spatial(): // The maps come from all the subjects.
		cleaned.Values, changed = view.Columns(removed.RemovedFrom(d.in.Table.Values), view.Spans{d.member.Place}.Positions()), d.in.volumesOf(*d.member)
	default:
		own, _, err := removed.on(d.member.Dataset, "dataset_id")
		if err != nil {
			return nil, err
		}
		cleaned.Values, changed = own.RemovedFrom(input.Values), own.Columns
	}
	cleaned.Sparse, cleaned.Channels = false, slices.Clone(input.Channels)
	for _, j := range changed { // They have left the upload's range and its steps.
		c := &cleaned.Channels[j]
		c.Min, c.Max, c.Step, c.RelativeStep = 0, 0, 0, 0
	}
	return &cleaned, nil
}

func (d *download) sources(ctx context.Context) (*dataset.Table, error) {
	components := d.query.Components
	if components == nil {
		components = everyRow(d.model.Count()).Positions()
	}
	if err := d.checkComponents("components", components); err != nil {
		return nil, err
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(components))); len(distinct) != len(components) || len(distinct) == 0 {
		return nil, fault.Invalidf("components", "list one or more components, each once")
	}
	values, err := d.sourceValues(ctx, components)
	if err != nil {
		return nil, err
	}
	t := d.in.Table
	if d.member != nil && d.in.Spatial() {
		return nil, fault.Invalidf("dataset_id", "the series of a group share one set of maps; for a subject's own, run an apply job on that dataset")
	} else if d.member != nil {
		t, values = d.member.Table, view.Rows(values, view.Spans{d.member.Place}, 1)
	}
	meta := dataset.Meta{
		Samples: t.Samples, Channels: componentChannels(d.state.names().component, components), NamedChannels: true, RowNames: t.RowNames,
		SampleRate: t.SampleRate, IgnoredColumns: t.IgnoredColumns, Annotations: t.Annotations, Segments: t.Segments, Start: t.Start,
	}
	if d.in.Spatial() {
		meta.Volume, meta.SampleRate = t.Volume, 0
	}
	return &dataset.Table{Meta: meta, Values: values, OpenIgnored: t.OpenIgnored}, nil
}

func (d *download) sourceValues(ctx context.Context, components []int) (engine.Matrix, error) {
	x, model := d.in.Table.Values, d.model.Model
	if d.query.Prepared {
		if !d.job.Params.Has("scale") {
			return nil, fault.Invalidf("prepared", "a job of kind %s prepares nothing; leave it out", d.job.Kind)
		}
		p := &Prepared{Input: d.in}
		if err := p.takeSamples(ctx); err != nil {
			return nil, err
		}
		summary, err := view.Summarise(ctx, view.Rows(p.Samples.Whole, p.Samples.Kept, p.Samples.Step))
		if err != nil {
			return nil, err
		}
		x, model.Columns, model.Mean = p.Samples.Whole, everyRow(len(model.Columns)).Positions(), summary.Mean
	}
	if d.query.Estimator == "" || d.query.Estimator == "linear" {
		return model.Pick(components).Sources(x), nil
	}
	improved, err := d.estimate(ctx, model.Sources(x))
	if err != nil {
		return nil, err
	}
	return view.Columns(improved, components), nil
}
