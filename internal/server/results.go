package server

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format"
	"github.com/icad-project/icad/internal/jobs"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/param"
	"github.com/icad-project/icad/internal/store"
)

func (s *server) addResultRoutes() {
	const unfinished = " A job that has not succeeded is a 409."
	route(s, jobOperation(http.MethodGet, "/{id}/components", "get-components", "Get the components' statistics", "One entry a component."+unfinished), s.getComponents)
	downloadRoute(s, jobOperation(http.MethodGet, "/{id}/matrices/{name}", "get-matrix", "Download a matrix", "One of those that the job lists, streamed."+unfinished),
		matrixTypes(), openMatrix)
	downloadRoute(s, jobOperation(http.MethodGet, "/{id}/model", "get-model", "Download the model",
		"The small matrices and their names in one file. Of a sweep, without order, it holds every model, as mixing_4, mixing_8 and so on."+unfinished),
		mediaTypesOf(offered(writesBundles)), openModel)
}

// Components lists the statistics of a job's components.
type Components struct {
	Components []kind.Component `json:"components"`
}

func (s *server) getComponents(ctx context.Context, actor store.Actor, in *ByID) (*reply[Components], error) {
	library := s.Service.Library(ctx, actor)
	defer library.Close(nil)
	job, err := library.Job(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	return &reply[Components]{Components{orEmpty(job.Components)}}, nil
}

// ModelChoice picks one of a job's several models.
type ModelChoice struct {
	Order int `query:"order" minimum:"1" doc:"Picks among the models of a sweep."`
	Rank  int `query:"rank" minimum:"1" doc:"Picks among the ranks of a survey."`
}

// SourceOptions shape the sources or the cleaned recording.
type SourceOptions struct {
	Exclude   string `query:"exclude" doc:"The components that cleaned leaves out, such as 0,3 or suggested or both."`
	Estimator string `query:"estimator" enum:"linear,lmmse,map" doc:"How sources are estimated, where the model has a noise variance."`
	Prepared  bool   `query:"prepared" doc:"Give the sources of the filtered data."`
}

func (o SourceOptions) query() (query kind.Query, err error) {
	items := strings.Split(o.Exclude, ",")
	numbers := slices.DeleteFunc(slices.Clone(items), func(item string) bool { return strings.TrimSpace(item) == "suggested" })
	query = kind.Query{ExcludeSuggested: len(numbers) < len(items), Estimator: o.Estimator, Prepared: o.Prepared}
	query.Exclude, err = componentList("exclude", strings.Join(numbers, ","))
	return query, err
}

func componentList(field, text string) ([]int, error) {
	if text = strings.Trim(text, "[] "); text == "" {
		return nil, nil
	}
	list, ok := param.SplitIntegers(text)
	if !ok {
		return nil, fault.Invalidf(field, "%.60q is not a list of components; number them from 0, as in 0,3,5-8", text)
	}
	return list, nil
}

type matrixInput struct {
	ByID
	Name string `path:"name" doc:"Such as sources, mixing or cleaned."`
	FormatChoice
	Components string `query:"components" doc:"Picks sources, such as 0,3,5-8."`
	SourceOptions
	ModelChoice
	DatasetID string `query:"dataset_id" format:"uuid" doc:"Picks one member of a group."`
}

func openMatrix(ctx context.Context, library *jobs.Library, in *matrixInput) (*download, error) {
	query, err := in.query()
	if err != nil {
		return nil, err
	}
	query.Order, query.Rank, query.DatasetID = in.Order, in.Rank, strings.ToLower(in.DatasetID)
	if query.Components, err = componentList("components", in.Components); err != nil {
		return nil, err
	}
	f, err := in.choose("format", writesTables)
	if err != nil {
		return nil, err
	}
	return matrixDownload(ctx, library, in.ID, in.Name, query, f)
}

func matrixDownload(ctx context.Context, library *jobs.Library, jobID, name string, query kind.Query, f *format.Format) (*download, error) {
	job, err := library.Job(ctx, jobID)
	if err != nil {
		return nil, err
	}
	table, err := library.Matrix(ctx, job, name, query)
	if err != nil {
		return nil, err
	}
	return tableDownload(f, name, table), nil
}

type modelInput struct {
	ByID
	FormatChoice
	ModelChoice
}

func openModel(ctx context.Context, library *jobs.Library, in *modelInput) (*download, error) {
	job, err := library.Job(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	f, err := in.choose("format", writesBundles)
	if err != nil {
		return nil, err
	}
	tables, err := library.Model(ctx, job, in.Order, in.Rank)
	if err != nil {
		return nil, err
	}
	return fileDownload(f, "model", func(ctx context.Context, w io.Writer) error { return f.WriteBundle(ctx, w, tables) }), nil
}
