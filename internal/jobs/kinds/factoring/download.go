package factoring

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/nmf"
	"github.com/icad-project/icad/internal/engine/view"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/kinds/common"
)

// The matrices that are computed as they are downloaded.
const reconstruction, cleaned, consensus = "reconstruction", "cleaned", "consensus"

// stored is one model of a finished job, with the dataset that it describes.
type stored struct {
	job *kind.Finished
	state
	data *kind.Dataset
	rank int
}

// openStored opens the model of a rank, or the job's own if that is 0.
func openStored(ctx context.Context, job *kind.Finished, rank int) (s *stored, err error) {
	s = &stored{job: job}
	if s.state, err = readState(job); err != nil {
		return nil, err
	}
	s.rank = cmp.Or(rank, s.Recommended)
	s.data, err = job.Library.Dataset(ctx, job.DatasetIDs[0])
	return s, err
}

func (s *stored) table(ctx context.Context, name string) (*dataset.Table, error) {
	return s.job.Stored(ctx, storedName(name, s.rank))
}

func (s *stored) read(ctx context.Context, name string) (*mat.Dense, []string, error) {
	table, err := s.table(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	values, err := engine.ReadAll(table.Values)
	return values, table.ChannelNames(), err
}

// matrix is the kind.Kind.Matrix of this package's kinds.
func matrix(ctx context.Context, job *kind.Finished, name string, query kind.Query) (*dataset.Table, error) {
	if err := checkQuery(job, name, query); err != nil {
		return nil, err
	}
	s, err := openStored(ctx, job, query.Rank)
	if err != nil {
		return nil, err
	}
	base, _, _ := strings.Cut(name, "_")
	switch name {
	case consensus:
		return s.consensus(ctx)
	case cleaned:
		return s.cleaned(ctx, query.Exclude)
	case reconstruction:
		values, err := s.product(ctx, componentsName, query.Components)
		return s.likeData(values), err
	}
	table, err := s.table(ctx, name)
	if err != nil {
		return nil, err
	}
	picked, err := pickComponents(componentsName, query.Components, len(table.Channels))
	if err != nil {
		return nil, err
	}
	axis := nmf.Axis(slices.Index(factorNames[:], base))
	return along(s.data.Table, axis, pick(table.Channels, picked), view.Columns(table.Values, picked)), nil
}

// checkQuery refuses the parts of a query that would be ignored.
func checkQuery(job *kind.Finished, name string, q kind.Query) error {
	var ranks []int
	for _, m := range job.Matrices {
		if m.Name == name && m.Rank > 0 {
			ranks = append(ranks, m.Rank)
		}
	}
	if q.Rank != 0 && ranks != nil && !slices.Contains(ranks, q.Rank) {
		return fault.Invalidf("rank", "pick one of this job's ranks: %s", common.List(ranks))
	}
	base, _, _ := strings.Cut(name, "_")
	ignored := map[string]bool{
		componentsName: q.Components != nil && name != reconstruction && !slices.Contains(factorNames[:], base),
		"exclude":      (len(q.Exclude) > 0 || q.ExcludeSuggested) && name != cleaned,
		"rank":         q.Rank != 0 && ranks == nil,
		"estimator":    q.Estimator != "", "prepared": q.Prepared, "dataset_id": q.DatasetID != "", "order": q.Order != 0,
	}
	for _, field := range slices.Sorted(maps.Keys(ignored)) {
		if ignored[field] {
			return fault.Invalidf(field, "does not apply to the matrix %s of a job of kind %s; leave it out", name, job.Kind)
		}
	}
	if q.ExcludeSuggested {
		return fault.Invalidf("exclude", "a job of kind %s suggests no components; list them by number", job.Kind)
	}
	return nil
}

func pick[T any](all []T, positions []int) []T {
	picked := make([]T, len(positions))
	for i, at := range positions {
		picked[i] = all[at]
	}
	return picked
}

func upTo(n int) []int { return view.Spans{{End: n}}.Positions() }

// pickComponents checks a list of components. Nil means all k.
func pickComponents(field string, components []int, k int) ([]int, error) {
	if components == nil {
		return upTo(k), nil
	}
	sorted := slices.Sorted(slices.Values(components))
	if len(sorted) == 0 || sorted[0] < 0 || sorted[len(sorted)-1] >= k || len(slices.Compact(sorted)) != len(components) {
		return nil, fault.Invalidf(field, "list one or more components, each once; they run from 0 to %d", k-1)
	}
	return components, nil
}

// product returns sources·mixingᵀ over some components.
func (s *stored) product(ctx context.Context, field string, components []int) (engine.Matrix, error) {
	var factors [2]engine.Matrix
	for axis, name := range factorNames {
		table, err := s.table(ctx, name)
		if err != nil {
			return nil, err
		}
		if components, err = pickComponents(field, components, len(table.Channels)); err != nil {
			return nil, err
		}
		factors[axis] = view.Columns(table.Values, components)
	}
	mixing, err := engine.ReadAll(factors[nmf.Mixing])
	if err != nil {
		return nil, err
	}
	return view.Product(factors[nmf.Sources], mixing), nil
}

// likeData describes computed values that stand in the dataset's place.
func (s *stored) likeData(values engine.Matrix) *dataset.Table {
	table := *s.data.Table
	table.Values, table.Sparse, table.Channels = values, false, slices.Clone(table.Channels)
	for _, j := range s.Channels.Positions() { // They have left the upload's range and its steps.
		c := &table.Channels[j]
		c.Min, c.Max, c.Step, c.RelativeStep = 0, 0, 0, 0
	}
	return &table
}

func (s *stored) cleaned(ctx context.Context, excluded []int) (*dataset.Table, error) {
	if len(excluded) == 0 {
		return s.data.Table, nil
	}
	removed, err := s.product(ctx, "exclude", slices.Compact(slices.Sorted(slices.Values(excluded))))
	if err != nil {
		return nil, err
	}
	cols := len(s.data.Channels)
	return s.likeData(view.Map(view.Beside(s.data.Values, removed), cols, func(dst, src view.Block, _ int) {
		for i := range dst.Rows {
			kernel.Sub(dst.Row(i), src.Row(i)[:cols], src.Row(i)[cols:])
		}
	})), nil
}
