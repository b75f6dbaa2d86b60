package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format"
	"github.com/icad-project/icad/internal/jobs"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/param"
	"github.com/icad-project/icad/internal/store"
)

const (
	separatePath = "/v1/separate"
	separateKind = "ica"
)

func (s *server) addSeparateRoute() {
	rawRoute(s, answering(huma.Operation{
		Method: http.MethodPost, Path: separatePath, OperationID: "separate", Tags: []string{"One call"}, Summary: "Upload, run ICA and answer",
		Description: "Takes an upload, with its options and any parameters of an ica job in the query. It waits for the job, and answers with it or, " +
			"given output or matrix, with a matrix. Location names the job, and Icad-Warnings lists its warnings' codes. A failed job is an error status.",
		Metadata: map[string]any{openQuery: true},
	}, matrixTypes()...), s.separate)
}

type separateInput struct {
	UploadOptions
	Output string `query:"output" doc:"Answer with a matrix in this format, and not with the job."`
	Matrix string `query:"matrix" enum:"sources,cleaned,mixing,unmixing,mean" doc:"The matrix to answer with. The default is sources."`
	SourceOptions
	Accept string `header:"Accept"`
}

// answer says which matrix to send. It has no format if the job itself is wanted.
type answer struct {
	matrix string
	query  kind.Query
	format *format.Format
}

func (in *separateInput) answer() (a answer, err error) {
	a.matrix = cmp.Or(in.Matrix, "sources")
	wanted := in.Output != "" || in.Matrix != ""
	if in.Exclude != "" && a.matrix != "cleaned" {
		return a, fault.Invalidf("exclude", "applies only to the cleaned recording; add matrix=cleaned")
	}
	if (in.Estimator != "" || in.Prepared) && (!wanted || a.matrix != "sources") {
		return a, fault.Invalidf("", "estimator and prepared apply only to the sources; set output, and leave out matrix")
	}
	if a.query, err = in.query(); err == nil && wanted {
		a.format, err = FormatChoice{in.Output, in.Accept}.choose("output", writesTables)
	}
	return a, err
}

func (s *server) separate(w http.ResponseWriter, r *http.Request, in *separateInput) error {
	// All that can be refused without the data is refused before they are read.
	want, err := in.answer()
	if err != nil {
		return err
	}
	params, err := s.separateParams(r.URL.Query())
	if err != nil {
		return err
	}
	d, err := s.upload(r, &in.UploadOptions)
	if err != nil {
		return err
	}
	ctx, actor := r.Context(), callOf(r.Context()).actor
	job, err := s.submit(ctx, jobs.Submission{Kind: separateKind, DatasetIDs: []string{d.ID}, Params: params})
	if err != nil {
		// The client never learns the dataset's id, so it must not stay.
		return errors.Join(err, s.Service.DeleteDataset(context.WithoutCancel(ctx), actor, d.ID, false))
	}
	w.Header().Set("Location", jobPath(job.ID))
	if job, err = s.Service.Wait(ctx, actor, job.ID, forever); err != nil {
		return err
	}
	if job.Status != store.Succeeded {
		return unsuccessful(job)
	}
	if codes := warningCodes(slices.Concat(job.Warnings, d.Meta.Warnings)); codes != "" {
		w.Header().Set("Icad-Warnings", codes)
	}
	if want.format == nil {
		writeJSON(w, http.StatusOK, jsonType, showJob(job))
		return nil
	}
	return s.send(w, r, func(library *jobs.Library) (*download, error) {
		return matrixDownload(ctx, library, job.ID, want.matrix, want.query, want.format)
	})
}

// separateParams checks, as ICA's, the part of the query that the route does not take for itself.
func (s *server) separateParams(query url.Values) (param.Raw, error) {
	k, err := s.Service.Kind(separateKind)
	if err != nil {
		return nil, err
	}
	given := map[string]string{}
	for name := range query {
		if !slices.Contains(queryNames(s.api.OpenAPI().Paths[separatePath].Post), name) {
			given[name] = query.Get(name)
		}
	}
	raw := param.FromText(k.Params, given)
	_, err = param.Parse(k.Params, raw)
	return raw, err
}

func unsuccessful(job *jobs.Job) error {
	switch job.Status {
	case store.Failed:
		return &fault.Error{Code: fault.Code(job.Failure.Code), Message: job.Failure.Message}
	case store.Cancelled:
		return fault.Newf(fault.Conflict, "the job was cancelled")
	}
	return fault.Newf(fault.Unavailable, "the server is stopping; the job is safe, and GET %s will give it later", jobPath(job.ID))
}

func warningCodes(warnings []fault.Warning) string {
	var codes []string
	for _, warning := range warnings {
		if !slices.Contains(codes, warning.Code) {
			codes = append(codes, warning.Code)
		}
	}
	return strings.Join(codes, ",")
}
