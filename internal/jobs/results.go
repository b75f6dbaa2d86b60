package jobs

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format"
	"github.com/icad-project/icad/internal/jobs/kind"
)

// Matrix opens one of the matrices that a finished job lists.
func (l *Library) Matrix(ctx context.Context, job *kind.Finished, name string, query kind.Query) (*dataset.Table, error) {
	var names []string
	for _, m := range job.Matrices {
		if !slices.Contains(names, m.Name) {
			names = append(names, m.Name)
		}
	}
	switch {
	case len(names) == 0:
		return nil, fault.Newf(fault.NotFound, "%s jobs have no matrices; all that they find is in result", job.Kind)
	case !slices.Contains(names, name):
		return nil, fault.Newf(fault.NotFound, "the job has no matrix called %.60q; it has %s", name, strings.Join(names, ", "))
	}
	k, err := l.service.Kind(job.Kind)
	switch {
	case err != nil:
		return nil, err
	case k.Matrix != nil:
		return k.Matrix(ctx, job, name, query)
	case !reflect.ValueOf(query).IsZero():
		return nil, fault.Invalidf("", "the matrices of %s jobs take no option but format", job.Kind)
	}
	return job.Stored(ctx, name)
}

// Model opens a job's small matrices. Of a job with several models, an order or a rank picks
// one; with neither, it opens them all, and each name ends in its model's order or rank.
func (l *Library) Model(ctx context.Context, job *kind.Finished, order, rank int) ([]format.NamedTable, error) {
	var tables []format.NamedTable
	picked := order != 0 || rank != 0
	for _, m := range job.Matrices {
		if !m.InModel || (picked && (m.Order != order || m.Rank != rank)) {
			continue
		}
		table, err := l.Matrix(ctx, job, m.Name, kind.Query{Order: m.Order, Rank: m.Rank})
		if err != nil {
			return nil, err
		}
		name := m.Name
		if size := max(m.Order, m.Rank); size > 0 && !picked {
			name = fmt.Sprintf("%s_%d", name, size)
		}
		tables = append(tables, format.NamedTable{Name: name, Table: table})
	}
	switch {
	case len(tables) > 0:
		return tables, nil
	case picked:
		return nil, fault.Invalidf("", "the job has no model of that order or rank; its matrices field lists those that it has")
	}
	return nil, fault.Newf(fault.NotFound, "%s jobs have no model file; see the job's result and matrices", job.Kind)
}
