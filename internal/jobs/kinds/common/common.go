// Package common defines the parameters that several kinds of job share, and
// resolves those that name channels.
package common

import (
	"fmt"
	"slices"
	"strings"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/param"
)

// The headings under which parameters stand.
const (
	GroupModel       = "Model"
	GroupSolver      = "Solver"
	GroupPreparation = "Preparation"
)

// The shared parameters. Those with no default here get one from the kind's Plan, or need none.
var (
	Seed = param.Param{
		Name: "seed", Types: []param.Type{param.Integer}, Min: new(0.0), Default: 0, Group: GroupSolver,
		Description: "Seeds every random choice. The same data, parameters and seed give the same bytes.",
	}
	MaxIterations = param.Param{
		Name: "max_iterations", Types: []param.Type{param.Integer}, Min: new(1.0), Max: new(1e9), Group: GroupSolver,
		Description: "The most iterations to take. The default depends on the algorithm.",
	}
	Tolerance = param.Param{
		Name: "tolerance", Types: []param.Type{param.Number}, Above: new(0.0), Group: GroupSolver,
		Description: "The fit has converged when its residual falls under this. The default depends on the algorithm.",
	}
	InitJobID = param.Param{
		Name: "init_job_id", Types: []param.Type{param.JobID}, Group: GroupSolver,
		Description: "Start from the model of this finished job.",
	}
	Channels = param.Param{
		Name: "channels", Types: []param.Type{param.Channels}, Group: GroupPreparation,
		Description: "The channels to fit, by name or by position from 0. The default is all but trigger channels.",
	}
	ExcludeChannels = param.Param{
		Name: "exclude_channels", Types: []param.Type{param.Channels}, Group: GroupPreparation,
		Description: "Channels to leave out of the fit, by name or by position from 0. They pass through cleaned unchanged.",
	}
)

// SelectChannels returns, in rising order, the positions that channels and exclude_channels leave.
func SelectChannels(meta *dataset.Meta, params param.Values) ([]int, error) {
	wanted, err := FindChannels(meta, params, Channels.Name)
	if err != nil {
		return nil, err
	}
	excluded, err := FindChannels(meta, params, ExcludeChannels.Name)
	if err != nil {
		return nil, err
	}
	if !params.Has(Channels.Name) {
		for i, c := range meta.Channels {
			if c.Type != dataset.Trigger {
				wanted = append(wanted, i)
			}
		}
	}
	wanted = slices.DeleteFunc(wanted, func(i int) bool {
		_, found := slices.BinarySearch(excluded, i)
		return found
	})
	if len(wanted) == 0 {
		return nil, fault.Invalidf(Channels.Name, "no channel is left to fit; check channels and exclude_channels (trigger channels are fitted only when named)")
	}
	return wanted, nil
}

// FindChannels returns, in rising order, the positions that the named parameter lists.
func FindChannels(meta *dataset.Meta, params param.Values, name string) ([]int, error) {
	listed := param.Get[[]any](params, name)
	if len(listed) == 0 {
		return nil, nil
	}
	byName := Positions(meta)
	positions := make([]int, len(listed))
	for i, entry := range listed {
		switch entry := entry.(type) {
		case int:
			if entry < 0 || entry >= len(meta.Channels) {
				return nil, fault.Invalidf(name, "there is no channel %d; positions run from 0 to %d", entry, len(meta.Channels)-1)
			}
			positions[i] = entry
		case string:
			position, found := byName[entry]
			if !found {
				return nil, fault.Invalidf(name, "there is no channel named %q; the dataset has %s", entry, List(meta.ChannelNames()))
			}
			positions[i] = position
		}
	}
	slices.Sort(positions)
	return slices.Compact(positions), nil
}

// Positions maps each channel's name to its position.
func Positions(meta *dataset.Meta) map[string]int {
	positions := make(map[string]int, len(meta.Channels))
	for i, c := range meta.Channels {
		positions[c.Name] = i
	}
	return positions
}

// List writes items for a message, cut short when there are many.
func List[T any](items []T) string {
	const most = 12
	words := make([]string, min(len(items), most))
	for i := range words {
		words[i] = fmt.Sprint(items[i])
	}
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(words, ", "), len(items)-most)
	}
	return strings.Join(words, ", ")
}
