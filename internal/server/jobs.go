package server

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/param"
	"github.com/icad-project/icad/internal/store"
)

// Job is a job as it stands.
type Job struct {
	ID         string          `json:"id" format:"uuid"`
	Kind       string          `json:"kind"`
	Owner      string          `json:"owner"`
	DatasetID  string          `json:"dataset_id" format:"uuid" doc:"Of a group, the first."`
	DatasetIDs []string        `json:"dataset_ids"`
	Status     store.Status    `json:"status" enum:"queued,running,succeeded,failed,cancelled"`
	Params     json.RawMessage `json:"params" doc:"An object, with every default filled in."`
	Progress   store.Progress  `json:"progress"`
	Result     json.RawMessage `json:"result" doc:"An object whose members depend on the kind. Null until the job has succeeded."`
	Warnings   []fault.Warning `json:"warnings"`
	Error      *store.Failure  `json:"error" doc:"Null unless the job failed."`
	Matrices   []Matrix        `json:"matrices"`
	CreatedAt  time.Time       `json:"created_at"`
	StartedAt  *time.Time      `json:"started_at"`
	FinishedAt *time.Time      `json:"finished_at"`
}

// Matrix is one of a job's matrices.
type Matrix struct {
	kind.MatrixInfo
	URL string `json:"url" doc:"Where to download it."`
}

func jobPath(id string) string { return "/v1/jobs/" + id }

func showJob(job *jobs.Job) Job {
	view := Job{
		ID: job.ID, Kind: job.Kind, Owner: job.Owner, DatasetID: job.DatasetIDs[0], DatasetIDs: job.DatasetIDs,
		Status: job.Status, Params: job.Params, Progress: job.Progress, Result: job.Result,
		Warnings: orEmpty(job.Warnings), Error: orNull(job.Failure), Matrices: []Matrix{},
		CreatedAt: job.CreatedAt, StartedAt: orNull(job.StartedAt), FinishedAt: orNull(job.FinishedAt),
	}
	for _, m := range job.Matrices {
		link := jobPath(job.ID) + "/matrices/" + m.Name
		if m.Order > 0 {
			link += fmt.Sprint("?order=", m.Order)
		} else if m.Rank > 0 {
			link += fmt.Sprint("?rank=", m.Rank)
		}
		view.Matrices = append(view.Matrices, Matrix{m, link})
	}
	return view
}

func jobOperation(method, path, id, summary, description string) huma.Operation {
	return huma.Operation{Method: method, Path: "/v1/jobs" + path, OperationID: id, Summary: summary, Description: description, Tags: []string{"Jobs"}}
}

func (s *server) addJobRoutes() {
	create := jobOperation(http.MethodPost, "", "create-job", "Submit a job",
		"Answers 202 once the job is safely queued. With wait, it answers 200 if the job ends in time.")
	create.DefaultStatus = http.StatusAccepted
	route(s, s.withJSONBody(create), s.createJob)
	route(s, jobOperation(http.MethodGet, "", "list-jobs", "List jobs", "Newest first."), s.listJobs)
	route(s, jobOperation(http.MethodGet, "/{id}", "get-job", "Get a job", "With wait, it answers 202 if the job has not ended in time."), s.getJob)
	route(s, jobOperation(http.MethodDelete, "/{id}", "delete-job", "Delete a job", "A job that is running is stopped."), s.deleteJob)
	route(s, jobOperation(http.MethodPost, "/{id}/cancel", "cancel-job", "Cancel a job", "One that has succeeded or failed is a 409."), s.cancelJob)
	rawRoute(s, answering(jobOperation(http.MethodGet, "/{id}/events", "follow-job", "Follow a job",
		"Server-sent events, each of whose data is the job. Those named progress come as it moves on. The last is named after its final status."),
		eventsType), s.followJob)
}

// JobRequest is a job to submit.
type JobRequest struct {
	Kind       string    `json:"kind"`
	DatasetID  string    `json:"dataset_id,omitempty"`
	DatasetIDs []string  `json:"dataset_ids,omitempty" doc:"In place of dataset_id, to fit one model to a group."`
	Params     param.Raw `json:"params,omitempty"`
}

// Waiting is the query that holds a reply until a job ends.
type Waiting struct {
	Wait float64 `query:"wait" minimum:"0" doc:"Seconds to hold the reply for, unless the job ends sooner."`
}

// Resolve implements huma.Resolver. A NaN passes every bound.
func (w *Waiting) Resolve(huma.Context) []error {
	if math.IsNaN(w.Wait) {
		return []error{&huma.ErrorDetail{Location: "query.wait", Message: "expected a number of seconds"}}
	}
	return nil
}

// given tells wait=0 from no wait at all.
func (*Waiting) given(ctx context.Context) bool { return callOf(ctx).request.URL.Query().Has("wait") }

// forever outlasts any job, and does not overflow.
const forever = 100 * 365 * 24 * time.Hour

type jobReply struct {
	Status   int
	Location string `header:"Location"`
	Body     Job
}

// await answers 200 for a job that ends in time, and 202 for one that does not.
func (s *server) await(ctx context.Context, actor store.Actor, id string, w Waiting) (*jobReply, error) {
	job, err := s.Service.Wait(ctx, actor, id, time.Duration(min(w.Wait, forever.Seconds())*float64(time.Second)))
	if err != nil {
		return nil, err
	}
	if job.Status.Ended() {
		return &jobReply{Status: http.StatusOK, Body: showJob(job)}, nil
	}
	return &jobReply{Status: http.StatusAccepted, Body: showJob(job)}, nil
}

type createJobInput struct {
	Waiting
	Key  string `header:"Idempotency-Key" maxLength:"255" pattern:"^[ -~]*$" patternDescription:"printable ASCII" doc:"Repeating a request with the same key returns the first one's job."`
	Body JobRequest
}

func (s *server) createJob(ctx context.Context, actor store.Actor, in *createJobInput) (*jobReply, error) {
	ids := in.Body.DatasetIDs
	if in.Body.DatasetID != "" {
		if len(ids) > 0 {
			return nil, fault.Invalidf("dataset_ids", "stands in place of dataset_id; give only one of the two")
		}
		ids = []string{in.Body.DatasetID}
	}
	job, err := s.submit(ctx, jobs.Submission{Kind: in.Body.Kind, DatasetIDs: ids, Params: in.Body.Params, Key: in.Key})
	if err != nil {
		return nil, err
	}
	out := &jobReply{Status: http.StatusAccepted, Body: showJob(job)}
	if in.given(ctx) {
		// The job is queued whatever becomes of the wait, and an error would say that it is not.
		if waited, err := s.await(ctx, actor, job.ID, in.Waiting); err == nil {
			out = waited
		}
	}
	out.Location = jobPath(job.ID)
	return out, nil
}

func (s *server) submit(ctx context.Context, sub jobs.Submission) (*jobs.Job, error) {
	call := callOf(ctx)
	job, err := s.Service.Submit(ctx, call.actor, sub)
	if err == nil {
		call.created = append(call.created, slog.String("job_id", job.ID))
	}
	return job, err
}

type listJobsInput struct {
	Paging
	Status    string `query:"status" enum:"queued,running,succeeded,failed,cancelled"`
	Kind      string `query:"kind"`
	DatasetID string `query:"dataset_id" format:"uuid" doc:"Only the jobs that use this dataset."`
}

func (s *server) listJobs(ctx context.Context, actor store.Actor, in *listJobsInput) (*reply[Page[Job]], error) {
	by := store.JobFilter{Status: in.Status, Kind: in.Kind, DatasetID: in.DatasetID}
	list := func(page store.Page) ([]*jobs.Job, error) { return s.Service.Jobs(ctx, actor, by, page) }
	return listPage(in.Paging, list, showJob, func(job Job) string { return job.ID })
}

type getJobInput struct {
	ByID
	Waiting
}

func (s *server) getJob(ctx context.Context, actor store.Actor, in *getJobInput) (*jobReply, error) {
	if in.given(ctx) {
		return s.await(ctx, actor, in.ID, in.Waiting)
	}
	job, err := s.Service.Job(ctx, actor, in.ID)
	if err != nil {
		return nil, err
	}
	return &jobReply{Status: http.StatusOK, Body: showJob(job)}, nil
}

func (s *server) deleteJob(ctx context.Context, actor store.Actor, in *ByID) (*struct{}, error) {
	return &struct{}{}, s.Service.DeleteJob(ctx, actor, in.ID)
}

func (s *server) cancelJob(ctx context.Context, actor store.Actor, in *ByID) (*reply[Job], error) {
	job, err := s.Service.Cancel(ctx, actor, in.ID)
	if err != nil {
		return nil, err
	}
	return &reply[Job]{showJob(job)}, nil
}
