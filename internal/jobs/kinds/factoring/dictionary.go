package factoring

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/nmf"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/kinds/common"
	"github.com/icad-project/icad/internal/jobs/param"
)

// names lists the fitted entries of an axis. Unnamed rows have none, while channels are always numbered.
func (in *input) names(axis nmf.Axis) []string {
	if axis == nmf.Sources {
		return namesAlong(&in.data.Meta, axis)
	}
	return pick(in.data.ChannelNames(), in.channels)
}

// positionsOf finds each wanted name among others. A name that either list repeats
// cannot be placed, unless the lists are the same.
func positionsOf(wanted, among []string) (positions []int, absent []string) {
	if slices.Equal(wanted, among) {
		return upTo(len(wanted)), nil
	}
	const repeated = -1
	at := make(map[string]int, len(among))
	for i, name := range among {
		if _, seen := at[name]; seen {
			i = repeated
		}
		at[name] = i
	}
	for _, name := range wanted {
		if i, found := at[name]; found && i != repeated {
			positions, at[name] = append(positions, i), repeated
		} else {
			absent = append(absent, name)
		}
	}
	return positions, absent
}

func pickRows(m *mat.Dense, rows []int) *mat.Dense {
	picked := mat.NewDense(len(rows), m.RawMatrix().Cols, nil)
	for i, row := range rows {
		picked.SetRow(i, m.RawRowView(row))
	}
	return picked
}

// alignment is one way to lay a table along the data.
type alignment struct {
	// fixed is the axis of the data, and entries the table's own axis, that correspond.
	fixed, entries nmf.Axis
	// rows has the table's entry for each fitted one.
	rows []int
	// absent lists the data's names that the table lacks.
	absent []string
}

// align matches one axis of a table to one of the data. By name it returns what it
// finds; if either has no names, it needs the same length, and else finds nothing.
func (in *input) align(table *dataset.Meta, fixed, entries nmf.Axis) (a alignment, byName bool) {
	a = alignment{fixed: fixed, entries: entries}
	own, theirs := in.names(fixed), namesAlong(table, entries)
	if own != nil && theirs != nil {
		a.rows, a.absent = positionsOf(own, theirs)
		if len(a.absent) == 0 || namesAlong(&in.data.Meta, fixed) != nil {
			return a, true
		}
	}
	switch length := [...]int{table.Samples, len(table.Channels)}[entries]; {
	case length == in.length(fixed):
		a.rows, a.absent = upTo(length), nil
	case fixed == nmf.Mixing && length == len(in.data.Channels):
		a.rows, a.absent = in.channels, nil
	default:
		a.rows, a.absent = nil, nil
	}
	return a, false
}

// alignDictionary finds which factor a dictionary is. Names decide if they can, and else its shape.
func (in *input) alignDictionary(dictionary *dataset.Meta) (alignment, error) {
	var named, nearest alignment
	var bySize []alignment
	for _, entries := range []nmf.Axis{nmf.Sources, nmf.Mixing} {
		for _, fixed := range []nmf.Axis{nmf.Mixing, nmf.Sources} {
			switch a, byName := in.align(dictionary, fixed, entries); {
			case byName && len(a.absent) == 0 && named.rows == nil:
				named = a
			case byName && len(a.rows) > len(nearest.rows):
				nearest = a
			case !byName && a.rows != nil:
				bySize = append(bySize, a)
			}
		}
	}
	switch {
	case named.rows != nil:
		return named, nil
	case nearest.rows != nil:
		return nearest, fault.Invalidf(dictionaryID, "the dictionary has %d of the data's %d %s, but lacks or repeats %s; add them to it, or leave them out of the data",
			len(nearest.rows), in.length(nearest.fixed), axisNames[nearest.fixed], common.List(nearest.absent))
	case len(bySize) == 1:
		return bySize[0], nil
	case len(bySize) > 1:
		return nearest, fault.Invalidf(dictionaryID, "a %d × %d dictionary fits %d × %d data in more than one way; give both the same row or column names",
			dictionary.Samples, len(dictionary.Channels), in.data.Samples, len(in.channels))
	}
	return nearest, fault.Invalidf(dictionaryID, "the dictionary (%d × %d) shares neither names nor, where there are none, a length with the data (%d × %d); it needs an entry for each row, or for each channel",
		dictionary.Samples, len(dictionary.Channels), in.data.Samples, len(in.channels))
}

func (in *input) openDictionary(ctx context.Context) (*kind.Dataset, alignment, error) {
	dictionary, err := in.Library.Dataset(ctx, param.Get[string](in.Params, dictionaryID))
	if err != nil {
		return nil, alignment{}, err
	}
	a, err := in.alignDictionary(&dictionary.Meta)
	if i := slices.IndexFunc(dictionary.Channels, func(c dataset.Channel) bool { return c.Min < 0 || c.Missing > 0 }); err == nil && i >= 0 {
		err = fault.Invalidf(dictionaryID, "column %q of the dictionary has a negative or missing value; all must be zero or more", dictionary.Channels[i].Name)
	}
	return dictionary, a, err
}

func (in *input) planRefit(ctx context.Context) (int64, error) {
	dictionary, a, err := in.openDictionary(ctx)
	if err != nil {
		return 0, err
	}
	for _, name := range []string{"init", "restarts", "factor_tolerance", normalizeName, common.InitJobID.Name} {
		if in.Params.Has(name) {
			return 0, fault.Invalidf(name, "has no effect with a dictionary, which is kept as it is and leaves one best answer; leave it out")
		}
	}
	if solver := in.Params[solverName]; solver != auto && solver != online && solver != string(nmf.HALS) {
		return 0, fault.Invalidf(solverName, "a dictionary is always fitted by coordinate descent; use auto, hals or online")
	}
	if name := penaltyNames[a.fixed]; param.Get[float64](in.Params, name) > 0 {
		return 0, fault.Invalidf(name, "the dictionary is the %s factor, which is not fitted; use %s", factorNames[a.fixed], penaltyNames[a.fixed.Other()])
	}
	setDefaults(in.Params, param.Values{common.MaxIterations.Name: nmf.SolveIterations})
	k := [...]int{len(dictionary.Channels), dictionary.Samples}[a.entries]
	if k > in.Limits.Components {
		return 0, fault.Invalidf(dictionaryID, "the dictionary has %d components, and the limit is %d", k, in.Limits.Components)
	}
	size, own := in.size(k, in.givenLoss()), 16*int64(dictionary.Samples)*int64(len(dictionary.Channels))
	return in.planMemory(size.DataBytes(), size.WorkBytes(parallel.Cores())+own), in.inherit(k, "the dictionary")
}

// refit fits one factor to a dictionary.
func (in *input) refit(ctx context.Context) (*kind.Output, error) {
	dictionary, a, err := in.openDictionary(ctx)
	if err != nil {
		return nil, err
	}
	values, err := engine.ReadAll(dictionary.Values)
	if err != nil {
		return nil, err
	}
	if a.entries == nmf.Mixing {
		values = mat.DenseCopyOf(values.T())
	}
	entries, k := values.Dims()
	if unused := entries - len(a.rows); unused > 0 {
		in.warn("unused_dictionary_entries", "the dictionary has %d %s that are not fitted here, so its components were cut short and not rescaled", unused, axisNames[a.fixed])
	}
	names := namesAlong(&dictionary.Meta, a.entries.Other())
	if len(slices.Compact(slices.Sorted(slices.Values(names)))) != k {
		names = numbered(componentPrefix, k)
	}
	problem, d, err := in.load(ctx, in.givenLoss())
	if err != nil {
		return nil, err
	}
	opts := fitOptions(in.Params, problem.Loss)
	criterion, err := d.DictionaryCriterion(ctx, opts.Loss, k, opts.Penalties[a.fixed.Other()])
	if err != nil {
		return nil, err
	}
	given := givenFactor{a.fixed, pickRows(values, a.rows), names, criterion}
	return in.solve(ctx, d, given, nmf.Effort{MaxIterations: opts.MaxIterations, Tolerance: opts.Tolerance})
}

// givenFactor is a factor that stays as it is, on the fitted entries of its axis.
type givenFactor struct {
	axis      nmf.Axis
	values    *mat.Dense
	names     []string
	criterion nmf.Criterion
}

// solve finishes a job that has one factor given.
func (in *input) solve(ctx context.Context, d *nmf.Data, given givenFactor, effort nmf.Effort) (*kind.Output, error) {
	in.Progress.Report("solving", 0.2)
	model, err := nmf.Solve(ctx, d, given.axis.Other(), given.values, given.criterion, effort)
	if err != nil {
		return nil, err
	}
	if !model.Solved {
		in.warn("not_converged", "some %s were still changing after %d steps. Components that are nearly alike can be traded for each other, so read their weights together",
			axisNames[given.axis.Other()], model.SolveSteps)
	}
	if in.gains != nil { // Back to the dataset's own units.
		given.values.Apply(func(i, _ int, v float64) float64 { return v / in.gains[i] }, given.values)
	}
	result := in.resultOf(model, nmf.HALS)
	result.Converged, result.Iterations, result.Fixed, result.ComponentNames = model.Solved, model.SolveSteps, factorNames[given.axis], given.names
	result.ModelJobID = param.Get[string](in.Params, modelJobID)
	out := in.newOutput()
	out.addModel(model, 0, given.names)
	err = out.adopt(ctx, model, given.axis.Other())
	return out.finish(result), err
}
