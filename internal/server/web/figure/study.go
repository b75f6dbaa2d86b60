package figure

import (
	"context"
	"slices"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/server/web/series"
)

// Library opens a job's matrices, as a download would.
type Library interface {
	Matrix(ctx context.Context, job *kind.Finished, name string, query kind.Query) (*dataset.Table, error)
}

// Study is a finished job, opened for the length of one request. It is safe for concurrent use.
type Study struct {
	job     *kind.Finished
	library Library
	cache   *Cache
	data    *dataset.Table
	result  result
	// order picks one model of a sweep, and is zero for other jobs.
	order int
	// model is nil for a job with no components to browse.
	model    *model
	summary  []Fact
	overview []figure
}

// Open prepares to show a job. For a sweep, order picks the model to browse; zero means the highest.
func Open(ctx context.Context, cache *Cache, library Library, job *kind.Finished, order int) (*Study, error) {
	data, err := job.Library.Dataset(ctx, job.DatasetIDs[0])
	if err != nil {
		return nil, err
	}
	s := &Study{job: job, library: library, cache: cache, data: data.Table, order: order, summary: []Fact{}}
	switch orders := s.orders(); {
	case order == 0 && len(orders) > 0:
		s.order = slices.Max(orders)
	case order != 0 && !slices.Contains(orders, order):
		return nil, fault.Invalidf("order", "this job has no model of order %d", order)
	}
	if err := with(describeCommon)(s); err != nil {
		return nil, err
	}
	if describe := kinds[job.Kind].describe; describe != nil {
		if err := describe(s); err != nil {
			return nil, err
		}
	}
	s.model, err = openModel(ctx, s)
	return s, err
}

// Draw returns one of the figures that View lists, as SVG.
func (s *Study) Draw(ctx context.Context, name string, q Query) ([]byte, error) {
	figures := s.overview
	if s.model != nil {
		if k := len(s.model.components); q.Component < 0 || q.Component >= k {
			return nil, fault.Invalidf("component", "is %d, but the components run from 0 to %d", q.Component, k-1)
		}
		figures = slices.Concat(figures, s.model.figures, s.model.unlisted)
	}
	if i := slices.IndexFunc(figures, func(f figure) bool { return f.Name == name }); i >= 0 {
		return figures[i].render(ctx, q)
	}
	return nil, fault.Newf(fault.NotFound, "this job has no figure %q; /v1/jobs/%s/figures lists those that it has", name, s.job.ID)
}

func (s *Study) open(ctx context.Context, name string, query kind.Query) (*dataset.Table, error) {
	return s.library.Matrix(ctx, s.job, name, query)
}

func (s *Study) orders() []int {
	var orders []int
	for _, m := range s.job.Matrices {
		if m.Order != 0 && !slices.Contains(orders, m.Order) {
			orders = append(orders, m.Order)
		}
	}
	return orders
}

func (s *Study) hasMatrix(name string) bool {
	return slices.ContainsFunc(s.job.Matrices, func(m kind.MatrixInfo) bool { return m.Name == name })
}

func (s *Study) key(what string, part int) cacheKey {
	return cacheKey{job: s.job.ID, what: what, order: s.order, part: part}
}

// column returns the whole of one column of a matrix. Its neighbours are read and cached with
// it, since a pass over the matrix costs the same for all of them.
func (s *Study) column(ctx context.Context, name string, rows, column int) ([]float64, error) {
	const cells = 1 << 23
	together := max(1, cells/rows)
	group := column / together
	e, err := cached(ctx, s.cache, s.key("columns of "+name, group), func() (*series.Excerpt, error) {
		table, err := s.open(ctx, name, kind.Query{Order: s.order})
		if err != nil {
			return nil, err
		}
		rows, columns := table.Values.Dims()
		return series.ReadExcerpt(ctx, table.Values, []series.Window{{End: rows}}, group*together, min(together, columns-group*together))
	})
	if err != nil {
		return nil, err
	}
	return e.Column(column), nil
}
