package linear

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/unmix"
	"github.com/icad-project/icad/internal/engine/view"
	"github.com/icad-project/icad/internal/engine/whiten"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/kinds/common"
)

// stateVersion numbers the layout of state, which is a stored format.
const stateVersion = 1

// state is what a job keeps beside its matrices.
type state struct {
	Linear int `json:"linear"`
	// Whitening is true for a whiten job, whose matrices go by other names.
	Whitening bool       `json:"whitening,omitempty"`
	Channels  view.Spans `json:"channels"`
	Mask      view.Spans `json:"mask,omitempty"`
	// Models has an entry for each order of a sweep, or else one for order 0.
	Models map[int]modelState `json:"models"`
}

type modelState struct {
	Suggested []int `json:"suggested,omitempty"`
	// NoiseGain is the preparation's factor on the noise's variance. It is zero when the model has no noise.
	NoiseGain float64 `json:"noise_gain,omitempty"`
	// Corrected is true when the sources' noise-free part has unit variance, and not their whole.
	Corrected bool `json:"corrected,omitempty"`
}

// names are what a kind calls its matrices and components.
type names struct{ filters, patterns, signals, component string }

func (s state) names() names {
	if s.Whitening {
		return names{"whitening", "dewhitening", "whitened", "W"}
	}
	return names{"unmixing", "mixing", "sources", "IC"}
}

// storedName tells apart the matrices of a sweep's models.
func storedName(name string, order int) string {
	if order == 0 {
		return name
	}
	return fmt.Sprintf("%s_%d", name, order)
}

// storedModel is a model with what it takes to store it, or to use it on other data.
type storedModel struct {
	unmix.Model
	modelState
	// meta describes the table that it was fitted to or, once it has been stored, that table's channels.
	meta *dataset.Meta
	// noise is the noise's covariance in the sources of the prepared data, or nil.
	noise *mat.Dense
}

func (p *Prepared) store(axes whiten.Axes) storedModel {
	m := storedModel{Model: unmix.Model{Columns: p.Channels, Axes: p.overChannels(axes), Mean: p.raw.Mean}, meta: &p.Table.Meta}
	if p.Spatial() {
		m.Mask = p.Samples.Kept
	}
	return m
}

// AddTo puts the model's matrices and components in a job's output, whose State it
// takes over. Order is 0, except in a sweep. The result and the warnings are the caller's to add.
func (f *Fitted) AddTo(out *kind.Output, order int) {
	f.stored.addTo(out, order, false)
	for _, c := range f.Components {
		c.Order = order
		out.Components = append(out.Components, c)
	}
}

func (m storedModel) addTo(out *kind.Output, order int, whitening bool) {
	s, begun := out.State.(state)
	if !begun {
		s = state{Linear: stateVersion, Whitening: whitening, Mask: m.Mask, Models: map[int]modelState{}}
		s.Channels = view.SpansOf(slices.Sorted(slices.Values(m.Columns)))
	}
	if s.Models[order], out.State = m.modelState, s; out.Stored == nil {
		out.Stored = map[string]*dataset.Table{}
	}
	list := func(name string, rows, cols int, inModel bool) {
		out.Matrices = append(out.Matrices, kind.MatrixInfo{Name: name, Shape: [2]int{rows, cols}, Order: order, InModel: inModel})
	}
	keep := func(name string, meta dataset.Meta, values *mat.Dense) {
		meta.Samples, _ = values.Dims()
		out.Stored[storedName(name, order)] = &dataset.Table{Meta: meta, Values: engine.InMemory(values)}
	}
	n, k, cols := s.names(), m.Count(), len(m.meta.Channels)
	across, down := channelsAcross(m.meta), channelsDown(m.meta, componentChannels(n.component, everyRow(k).Positions()))
	keep(n.filters, across, m.Widen(m.Filters, cols))
	keep(n.patterns, down, mat.DenseCopyOf(m.Widen(m.Patterns, cols).T()))
	keep("mean", across, m.Widen(mat.NewDense(1, len(m.Mean), m.Mean), cols))
	if m.noise != nil {
		keep("noise", dataset.Meta{Channels: down.Channels}, m.noise)
	}
	list(n.filters, k, cols, true)
	list(n.patterns, cols, k, true)
	list("mean", 1, cols, true)
	list(n.signals, m.meta.Samples, k, false)
	if !whitening {
		list("cleaned", m.meta.Samples, cols, false)
	}
}

// channelsAcross describes a small matrix with a column for each of a table's channels.
func channelsAcross(meta *dataset.Meta) dataset.Meta {
	across := dataset.Meta{NamedChannels: meta.NamedChannels, Channels: make([]dataset.Channel, len(meta.Channels))}
	for j, c := range meta.Channels {
		across.Channels[j] = dataset.Channel{Name: c.Name, Type: c.Type, Unit: c.Unit, Position: c.Position}
	}
	if !isSpatial(meta) {
		across.Volume = meta.Volume
	}
	return across
}

// channelsDown describes one with a row for each: time courses in spatial ICA, and maps in temporal ICA.
func channelsDown(meta *dataset.Meta, components []dataset.Channel) dataset.Meta {
	down := dataset.Meta{NamedChannels: true, Channels: components, RowNames: meta.ChannelNames()}
	if isSpatial(meta) {
		down.SampleRate = meta.SampleRate
	} else if meta.Volume != nil {
		down.Volume = new(*meta.Volume)
		down.Volume.VoxelsAreChannels = false
	}
	return down
}

func componentChannels(prefix string, components []int) []dataset.Channel {
	channels := make([]dataset.Channel, len(components))
	for i, c := range components {
		channels[i].Name = componentName(prefix, c)
	}
	return channels
}

// readState returns a state whose Linear is 0 if the job has no linear model.
func readState(job *kind.Finished) (state, error) {
	var version struct{ Linear int }
	var s state
	if json.Unmarshal(job.State, &version) != nil || version.Linear == 0 {
		return s, nil //nolint:nilerr // Another kind's state can have any shape.
	}
	if version.Linear > stateVersion {
		return s, fault.Newf(fault.Conflict, "job %s was stored by a newer icad; upgrade this one", job.ID)
	}
	return s, json.Unmarshal(job.State, &s)
}

func (s state) orders() string { return common.List(slices.Sorted(maps.Keys(s.Models))) }

// loadOnly returns the model of a job that must have just one. Field is the parameter that names the job.
func loadOnly(ctx context.Context, job *kind.Finished, field string) (storedModel, error) {
	s, err := readState(job)
	if _, single := s.Models[0]; err == nil && s.Linear == 0 {
		err = fault.Invalidf(field, "job %s is of kind %s, which has no unmixing matrix", job.ID, job.Kind)
	} else if err == nil && !single {
		err = fault.Invalidf(field, "job %s has a model for each of the orders %s; run an ica job with the one that you want", job.ID, s.orders())
	}
	if err != nil {
		return storedModel{}, err
	}
	return s.load(ctx, job, 0)
}

func (s state) load(ctx context.Context, job *kind.Finished, order int) (m storedModel, err error) {
	m = storedModel{Model: unmix.Model{Columns: s.Channels.Positions(), Mask: s.Mask}, modelState: s.Models[order]}
	read := func(name string, narrow func(engine.Matrix) engine.Matrix) (values *mat.Dense) {
		var table *dataset.Table
		if err == nil {
			table, err = job.Stored(ctx, storedName(name, order))
		}
		if err == nil {
			values, err = engine.ReadAll(narrow(table.Values))
			if m.meta == nil {
				m.meta = &table.Meta
			}
		}
		return values
	}
	fittedColumns := func(x engine.Matrix) engine.Matrix { return view.Columns(x, m.Columns) }
	m.Filters = read(s.names().filters, fittedColumns)
	mean := read("mean", fittedColumns)
	mixing := read(s.names().patterns, func(x engine.Matrix) engine.Matrix { return view.Rows(x, s.Channels, 1) })
	if m.NoiseGain > 0 {
		m.noise = read("noise", func(x engine.Matrix) engine.Matrix { return x })
	}
	if err == nil {
		m.Mean, m.Patterns = mean.RawRowView(0), mat.DenseCopyOf(mixing.T())
	}
	return m, err
}

// on returns the model over another dataset's channels, matched by name and in its units.
func (m storedModel) on(d *kind.Dataset, field string) (unmix.Model, []fault.Warning, error) {
	match, err := matchChannels(m.meta, m.Columns, d, field, "the model")
	if err != nil {
		return unmix.Model{}, nil, err
	}
	moved := m.Pick(everyRow(m.Count()).Positions())
	moved.Columns, moved.Mean = match.columns, floats.DivTo(make([]float64, len(m.Mean)), m.Mean, match.gains)
	for c := range m.Count() {
		floats.Mul(moved.Filters.RawRowView(c), match.gains)
		floats.Div(moved.Patterns.RawRowView(c), match.gains)
	}
	return moved, match.warnings, nil
}
