package jobs

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/param"
	"github.com/icad-project/icad/internal/store"
)

// Job is a job as it stands.
type Job struct {
	*store.Job
	terms
	summary
}

// terms are what was settled at submission. They are stored as JSON.
type terms struct {
	DatasetIDs []string        `json:"dataset_ids"`
	Params     json.RawMessage `json:"params"`
	Actor      store.Actor     `json:"actor"`
	// Memory is the kind's estimate, in bytes.
	Memory int64 `json:"memory"`
	// The limits are kept so that every worker, and every re-run, plans the work alike.
	MaxMemory         int64 `json:"max_memory"`
	MaxComponents     int   `json:"max_components"`
	MaxJADEComponents int   `json:"max_jade_components"`
}

// request opens the job's datasets.
func (t *terms) request(ctx context.Context, library *Library, values param.Values) (*kind.Request, error) {
	datasets, err := decodeEach(t.DatasetIDs, func(id string) (*kind.Dataset, error) { return library.Dataset(ctx, id) })
	return &kind.Request{
		Params: values, Datasets: datasets, Library: library,
		Limits: kind.Limits{Components: t.MaxComponents, JADEComponents: t.MaxJADEComponents, Memory: t.MaxMemory},
	}, err
}

// summary is the part of a result that comes with the job's status. It is stored as JSON.
type summary struct {
	Result   json.RawMessage   `json:"result"`
	Warnings []fault.Warning   `json:"warnings"`
	Matrices []kind.MatrixInfo `json:"matrices"`
}

func (s *Service) decodeJob(record *store.Job) (*Job, error) {
	job := &Job{Job: record}
	err := json.Unmarshal(record.Terms, &job.terms)
	if record.Status == store.Succeeded {
		err = cmp.Or(err, json.Unmarshal(record.Summary, &job.summary))
	}
	if err != nil {
		return nil, fmt.Errorf("reading the record of job %s: %w", record.ID, err)
	}
	if live := s.pool.find(store.Lease{JobID: record.ID, Epoch: record.Epoch}); live != nil {
		job.Progress = live.progress()
	}
	job.Progress.Stage = cmp.Or(job.Progress.Stage, string(job.Status))
	return job, nil
}

// Job returns one job.
func (s *Service) Job(ctx context.Context, actor store.Actor, id string) (*Job, error) {
	id, err := recordID("job", id)
	if err != nil {
		return nil, err
	}
	record, err := s.store.Job(ctx, actor, id)
	if err != nil {
		return nil, err
	}
	return s.decodeJob(record)
}

// Jobs lists jobs, newest first.
func (s *Service) Jobs(ctx context.Context, actor store.Actor, by store.JobFilter, page store.Page) (_ []*Job, err error) {
	if by.Kind != "" {
		_, err = s.Kind(by.Kind)
	}
	if by.DatasetID != "" && err == nil {
		by.DatasetID, err = recordID("dataset", by.DatasetID)
	}
	if err != nil {
		return nil, err
	}
	records, err := s.store.Jobs(ctx, actor, by, page)
	if err != nil {
		return nil, err
	}
	return decodeEach(records, s.decodeJob)
}

// Wait returns a job once it has ended, the time is up, or the service has stopped.
func (s *Service) Wait(ctx context.Context, actor store.Actor, id string, limit time.Duration) (*Job, error) {
	return s.watch(ctx, actor, id, time.Second, time.After(limit), func(*Job) error { return nil })
}

// Follow calls see with the job several times a second, until it has ended or the service has stopped.
func (s *Service) Follow(ctx context.Context, actor store.Actor, id string, see func(*Job) error) error {
	_, err := s.watch(ctx, actor, id, 100*time.Millisecond, nil, see)
	return err
}

func (s *Service) watch(ctx context.Context, actor store.Actor, id string, poll time.Duration, timeUp <-chan time.Time, see func(*Job) error) (*Job, error) {
	id, err := recordID("job", id)
	if err != nil {
		return nil, err
	}
	changed, stop := s.store.Watch(id)
	defer stop()
	var job *Job
	for last := false; ; {
		// Once the job has been seen, a short outage of the database is waited out.
		latest, err := s.Job(ctx, actor, id)
		if err == nil {
			job, err = latest, see(latest)
		} else if job != nil && fault.CodeOf(err) == fault.Unavailable {
			err = nil
		}
		if err != nil || last || job.Status.Ended() {
			return job, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-changed:
		case <-time.After(poll):
		case <-timeUp:
			last = true
		case <-s.stopped:
			last = true
		}
	}
}

// Cancel stops a job that is queued or running. Cancelling it again does no harm.
func (s *Service) Cancel(ctx context.Context, actor store.Actor, id string) (*Job, error) {
	id, err := recordID("job", id)
	if err != nil {
		return nil, err
	}
	cancelled, err := s.store.CancelJob(ctx, actor, id)
	if err != nil {
		return nil, err
	}
	job, err := s.Job(ctx, actor, id)
	if err != nil {
		return nil, err
	}
	if cancelled {
		s.metrics.endedAs(job.Kind, store.Cancelled).Inc()
	}
	if job.Status != store.Cancelled {
		return nil, fault.Newf(fault.Conflict, "the job has already %s, so there is nothing to cancel", job.Status)
	}
	return job, nil
}

// DeleteJob deletes a job and its results, stopping it first if need be.
func (s *Service) DeleteJob(ctx context.Context, actor store.Actor, id string) error {
	id, err := recordID("job", id)
	if err != nil {
		return err
	}
	return s.store.DeleteJob(ctx, actor, id)
}
