package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/param"
)

// The statuses of a job.
const (
	Queued    = "queued"
	Running   = "running"
	Succeeded = "succeeded"
	Failed    = "failed"
	Cancelled = "cancelled"
)

// Job is a job as the server last described it.
type Job struct {
	ID         string            `json:"id"`
	Kind       string            `json:"kind"`
	DatasetID  string            `json:"dataset_id"`
	DatasetIDs []string          `json:"dataset_ids"`
	Status     string            `json:"status"`
	Params     map[string]any    `json:"params"`
	Progress   Progress          `json:"progress"`
	Result     json.RawMessage   `json:"result"`
	Warnings   []fault.Warning   `json:"warnings"`
	Error      *JobError         `json:"error"`
	Matrices   []kind.MatrixInfo `json:"matrices"`
	CreatedAt  time.Time         `json:"created_at"`
	StartedAt  time.Time         `json:"started_at"`
	FinishedAt time.Time         `json:"finished_at"`
}

// Progress says how far a running job has come, from 0 to 1.
type Progress struct {
	Stage    string  `json:"stage"`
	Fraction float64 `json:"fraction"`
}

// JobError says why a job failed.
type JobError struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (e *JobError) Error() string { return e.Message }

// Ended reports whether the job has reached a final status.
func (j *Job) Ended() bool { return j.Status != Queued && j.Status != Running }

// JobRequest is a job to submit.
type JobRequest struct {
	Kind       string         `json:"kind"`
	DatasetID  string         `json:"dataset_id,omitempty"`
	DatasetIDs []string       `json:"dataset_ids,omitempty"`
	Params     map[string]any `json:"params,omitempty"`
	// IdempotencyKey, if set, makes it safe to send the request again.
	IdempotencyKey string `json:"-"`
	// WaitSeconds holds the reply until the job ends or that time is up.
	WaitSeconds int `json:"-"`
}

// Submit queues a job.
func (c *Client) Submit(ctx context.Context, request JobRequest) (*Job, error) {
	req, err := c.jsonRequest(ctx, http.MethodPost, withWait("/v1/jobs", request.WaitSeconds), request)
	if err != nil {
		return nil, err
	}
	if request.IdempotencyKey != "" {
		req.Header.Set("Idempotency-Key", request.IdempotencyKey)
	}
	var job Job
	if err := c.decode(req, &job); err != nil {
		return nil, err
	}
	return &job, nil
}

// Job returns a job once it has ended or waitSeconds have passed.
func (c *Client) Job(ctx context.Context, id string, waitSeconds int) (*Job, error) {
	var job Job
	if err := c.Call(ctx, http.MethodGet, withWait("/v1/jobs/"+id, waitSeconds), nil, &job); err != nil {
		return nil, err
	}
	return &job, nil
}

// Wait returns a job once it has ended, in success or not.
func (c *Client) Wait(ctx context.Context, id string) (*Job, error) {
	const underProxyTimeouts = 25
	for {
		job, err := c.Job(ctx, id, underProxyTimeouts)
		if err != nil || job.Ended() {
			return job, err
		}
	}
}

// Cancel asks for a job to stop.
func (c *Client) Cancel(ctx context.Context, id string) error {
	return c.Call(ctx, http.MethodPost, "/v1/jobs/"+id+"/cancel", nil, nil)
}

// Components returns the statistics of a finished job's components.
func (c *Client) Components(ctx context.Context, id string) ([]kind.Component, error) {
	var reply struct {
		Components []kind.Component `json:"components"`
	}
	err := c.Call(ctx, http.MethodGet, "/v1/jobs/"+id+"/components", nil, &reply)
	return reply.Components, err
}

// Kind describes a kind of job that the server offers.
type Kind struct {
	Name    string        `json:"name"`
	Summary string        `json:"summary"`
	Groups  bool          `json:"groups"`
	Params  []param.Param `json:"params"`
}

// Kinds lists the kinds of job that the server offers.
func (c *Client) Kinds(ctx context.Context) ([]Kind, error) {
	var reply struct {
		Items []Kind `json:"items"`
	}
	err := c.Call(ctx, http.MethodGet, "/v1/kinds", nil, &reply)
	return reply.Items, err
}

// MatrixPath returns the path at which one of a job's matrices is served.
func MatrixPath(jobID, name string) string {
	return "/v1/jobs/" + jobID + "/matrices/" + url.PathEscape(name)
}

func withWait(path string, seconds int) string {
	if seconds == 0 {
		return path
	}
	return path + "?wait=" + strconv.Itoa(seconds)
}
