package server

import (
	"context"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/icad-project/icad/internal/jobs"
	"github.com/icad-project/icad/internal/server/web/figure"
	"github.com/icad-project/icad/internal/server/web/report"
	"github.com/icad-project/icad/internal/store"
)

const (
	svgType  = "image/svg+xml"
	htmlType = "text/html"
	// figureCacheBytes bounds the envelopes and excerpts kept for the jobs that were looked at last.
	figureCacheBytes = 256 << 20
)

// figureRoutes serve what the pages draw, under the same rules as every other route.
type figureRoutes struct {
	service *jobs.Service
	cache   *figure.Cache
}

func (s *server) addFigureRoutes() {
	f := &figureRoutes{service: s.Service, cache: figure.NewCache(figureCacheBytes)}
	op := func(path, id, summary, description string) huma.Operation {
		return huma.Operation{Method: http.MethodGet, Path: path, OperationID: id, Summary: summary, Description: description, Tags: []string{"Figures"}}
	}
	route(s, op("/v1/datasets/{id}/preview", "get-preview", "Preview a dataset", "Its first values, and the figures that it has."), f.preview)
	downloadRoute(s, op("/v1/datasets/{id}/figures/{name}", "draw-dataset", "Draw a dataset", "One of the figures that its preview lists."),
		[]string{svgType}, drawDataset)
	route(s, op("/v1/jobs/{id}/figures", "list-figures", "List a job's figures", "With the summary and the methods paragraph that its page shows."), f.list)
	downloadRoute(s, op("/v1/jobs/{id}/figures/{name}", "draw-job", "Draw one of a job's figures",
		"Long signals are drawn as min-max envelopes, so the reply's size depends on width and not on the recording's length."),
		[]string{svgType}, f.drawJob)
	downloadRoute(s, op("/v1/jobs/{id}/report", "get-report", "Download the report",
		"One HTML file that needs nothing else: plots, parameters, warnings, checksums and a methods paragraph."),
		[]string{htmlType}, f.report)
}

func (f *figureRoutes) preview(ctx context.Context, actor store.Actor, in *ByID) (_ *reply[*figure.Preview], err error) {
	library := f.service.Library(ctx, actor)
	defer func() { library.Close(err) }()
	data, err := library.Dataset(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	preview, err := figure.NewPreview(data.Table)
	return &reply[*figure.Preview]{preview}, err
}

// FigureChoice names a figure and says how to draw it.
type FigureChoice struct {
	ByID
	Name         string `path:"name"`
	Width        int    `query:"width" minimum:"16" maximum:"4000" doc:"In pixels. The default is 640."`
	Height       int    `query:"height" minimum:"16" maximum:"4000" doc:"In pixels. The default is the listed one."`
	Start        int    `query:"start" minimum:"0" doc:"The first sample of a timed figure."`
	End          int    `query:"end" minimum:"1" doc:"The sample after its last."`
	FirstChannel int    `query:"first_channel" minimum:"0" doc:"The position of the top channel of a stack."`
}

func (c FigureChoice) query() figure.Query {
	return figure.Query{Width: c.Width, Height: c.Height, Start: c.Start, End: c.End, FirstChannel: c.FirstChannel}
}

func drawDataset(ctx context.Context, library *jobs.Library, in *FigureChoice) (*download, error) {
	data, err := library.Dataset(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	return svgDownload(figure.DrawDataset(ctx, data.Table, in.Name, in.query()))
}

func svgDownload(svg []byte, err error) (*download, error) {
	return &download{
		mediaType: svgType,
		header:    http.Header{"Content-Security-Policy": {"default-src 'none'; img-src data:; sandbox"}},
		write: func(_ context.Context, w io.Writer) error {
			_, err := w.Write(svg)
			return err
		},
	}, err
}

// OrderChoice picks the model of a sweep whose components are shown.
type OrderChoice struct {
	Order int `query:"order" minimum:"1" doc:"Picks among the models of a sweep. The default is the highest."`
}

type studyInput struct {
	ByID
	OrderChoice
}

func (f *figureRoutes) open(ctx context.Context, library *jobs.Library, id string, order int) (*figure.Study, error) {
	job, err := library.Job(ctx, id)
	if err != nil {
		return nil, err
	}
	return figure.Open(ctx, f.cache, library, job, order)
}

func (f *figureRoutes) list(ctx context.Context, actor store.Actor, in *studyInput) (_ *reply[*figure.View], err error) {
	library := f.service.Library(ctx, actor)
	defer func() { library.Close(err) }()
	study, err := f.open(ctx, library, in.ID, in.Order)
	if err != nil {
		return nil, err
	}
	view, err := study.View()
	return &reply[*figure.View]{view}, err
}

type jobFigureInput struct {
	FigureChoice
	OrderChoice
	Component int    `query:"component" minimum:"0" doc:"Picks the component, for a figure that shows one."`
	Exclude   string `query:"exclude" doc:"The components that the figure channels removes, such as 0,3."`
}

func (f *figureRoutes) drawJob(ctx context.Context, library *jobs.Library, in *jobFigureInput) (*download, error) {
	study, err := f.open(ctx, library, in.ID, in.Order)
	if err != nil {
		return nil, err
	}
	query := in.query()
	query.Component = in.Component
	if query.Exclude, err = componentList("exclude", in.Exclude); err != nil {
		return nil, err
	}
	return svgDownload(study.Draw(ctx, in.Name, query))
}

func (f *figureRoutes) report(ctx context.Context, library *jobs.Library, in *studyInput) (*download, error) {
	study, err := f.open(ctx, library, in.ID, in.Order)
	if err != nil {
		return nil, err
	}
	actor := callOf(ctx).actor
	job, err := f.service.Job(ctx, actor, in.ID)
	if err != nil {
		return nil, err
	}
	inputs := make([]*jobs.Dataset, len(job.DatasetIDs))
	for i, id := range job.DatasetIDs {
		if inputs[i], err = f.service.Dataset(ctx, actor, id); err != nil {
			return nil, err
		}
	}
	return &download{
		mediaType: htmlType + "; charset=utf-8",
		header:    http.Header{"Content-Security-Policy": {report.Policy() + "; frame-ancestors 'none'"}},
		write:     func(ctx context.Context, w io.Writer) error { return report.Write(ctx, w, study, job, inputs) },
	}, nil
}
