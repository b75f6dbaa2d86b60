package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"sync"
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

// longestWait is the seconds for which a reply is held; proxies give up at 30 or 60.
const longestWait = 25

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
	for {
		job, err := c.Job(ctx, id, longestWait)
		if err != nil || job.Ended() {
			return job, err
		}
	}
}

// Follow is Wait for someone who is watching. It reports the job's progress, and rides
// out a restart of the server.
func (c *Client) Follow(ctx context.Context, id string, report func(Progress)) (*Job, error) {
	const patience = 2 * time.Minute
	var reporter sync.WaitGroup
	defer reporter.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	reporter.Go(func() {
		for pause(ctx, 200*time.Millisecond) {
			if job, err := c.Job(ctx, id, 0); err == nil && job.Status == Queued {
				report(Progress{Stage: Queued})
			} else if err == nil {
				report(job.Progress)
			}
		}
	})
	for failures := 0; ; {
		job, err := c.Job(ctx, id, longestWait)
		switch {
		case err == nil && job.Ended():
			return job, nil
		case err == nil:
			failures = 0
		case !Transient(err) || time.Duration(failures)*time.Second >= patience || !pause(ctx, time.Second):
			return nil, err
		default:
			failures++
		}
	}
}

// pause waits, and reports whether ctx is still live.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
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
