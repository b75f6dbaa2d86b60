package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/icad-project/icad/internal/fault"
)

// Status is where a job stands.
type Status string

// The statuses. The last three are final.
const (
	Queued    Status = "queued"
	Running   Status = "running"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	Cancelled Status = "cancelled"
)

// Ended reports whether the status is final.
func (s Status) Ended() bool { return s != Queued && s != Running }

// Progress says how far a job has come.
type Progress struct {
	Stage    string  `json:"stage"`
	Fraction float64 `json:"fraction" doc:"From 0 to 1."`
}

// Failure says why a job failed.
type Failure struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Job is the record of a job. It is the only state that users see.
type Job struct {
	ID, Owner, Kind string
	Status          Status
	// Epoch rises whenever the job is taken from a worker.
	Epoch int64
	// Losses counts the workers that died or fell silent while running it.
	Losses                           int
	Progress                         Progress
	Failure                          Failure
	CreatedAt, StartedAt, FinishedAt time.Time
	// Fingerprint identifies the request, to tell a repeat from a reused idempotency key.
	Fingerprint string
	// Terms is JSON that says what to run. Summary is JSON for the result, once there is one.
	Terms, Summary []byte
}

const jobColumns = `id, owner, kind, status, epoch, losses, stage, fraction, error_code, error_message,
	created_at, started_at, finished_at, fingerprint, terms, summary`

func scanJob(rows *sql.Rows) (*Job, error) {
	var j Job
	return &j, rows.Scan(&j.ID, &j.Owner, &j.Kind, &j.Status, &j.Epoch, &j.Losses, &j.Progress.Stage, &j.Progress.Fraction,
		&j.Failure.Code, &j.Failure.Message, timeColumn{&j.CreatedAt}, timeColumn{&j.StartedAt}, timeColumn{&j.FinishedAt},
		&j.Fingerprint, &j.Terms, &j.Summary)
}

func findJob(ctx context.Context, from querier, f *filter, missing error) (*Job, error) {
	found, err := collect(ctx, from, scanJob, `SELECT `+jobColumns+` FROM job`+f.where(), f.args...)
	return first(found, err, missing)
}

// Job returns one job. Another owner's is not found.
func (s *Store) Job(ctx context.Context, actor Actor, id string) (*Job, error) {
	return findJob(ctx, s.db.reader, visibleTo(actor).and("id = ?", id), notFound("job", id))
}

// JobByKey returns the job that an owner submitted under an idempotency key, or nil.
func (s *Store) JobByKey(ctx context.Context, owner, key string) (*Job, error) {
	return jobByKey(ctx, s.db.reader, owner, key)
}

func jobByKey(ctx context.Context, from querier, owner, key string) (*Job, error) {
	return findJob(ctx, from, visibleTo(Actor{Owner: owner}).and("idempotency_key = ?", key), nil)
}

// JobManifest returns the JSON that a job published beside its summary.
func (s *Store) JobManifest(ctx context.Context, id string) ([]byte, error) {
	found, err := collect(ctx, s.db.reader, scanValue[[]byte], `SELECT manifest FROM job WHERE id = $1`, id)
	return first(found, err, notFound("job", id))
}

// JobFilter narrows a listing by each field that is set.
type JobFilter struct{ Status, Kind, DatasetID string }

// Jobs lists the jobs that an actor may see.
func (s *Store) Jobs(ctx context.Context, actor Actor, by JobFilter, page Page) ([]*Job, error) {
	f := visibleTo(actor).andIfSet("status = ?", by.Status).andIfSet("kind = ?", by.Kind).
		andIfSet("id IN (SELECT job_id FROM job_input WHERE dataset_id = ?)", by.DatasetID)
	query := `SELECT ` + jobColumns + ` FROM job` + f.page(page)
	return collect(ctx, s.db.reader, scanJob, query, f.args...)
}

// CountQueued counts the waiting jobs of the whole cluster.
func (s *Store) CountQueued(ctx context.Context) (int64, error) { return s.count(ctx, countQueued) }

const countQueued = `SELECT count(*) FROM job WHERE status = 'queued'`

// NewJob is a job to queue.
type NewJob struct {
	Kind  string
	Terms []byte
	// Inputs lists, once each, the datasets that must not be deleted from under the job.
	Inputs []string
	// Key is the idempotency key, or empty.
	Key, Fingerprint string
	// MaxQueued refuses the job if so many are waiting.
	MaxQueued int
}

// queueLock orders submissions among themselves, and against deletions of their datasets.
const queueLock = "queue"

// CreateJob queues a job. If the owner has used its key before, it returns that job instead.
func (s *Store) CreateJob(ctx context.Context, actor Actor, n NewJob) (job *Job, err error) {
	err = s.write(ctx, func(ctx context.Context, t *tx) (err error) {
		if err := t.serialize(ctx, queueLock); err != nil {
			return err
		}
		if n.Key != "" {
			if job, err = jobByKey(ctx, t, actor.Owner, n.Key); job != nil || err != nil {
				return err
			}
		}
		job = &Job{ID: newID(), Owner: actor.Owner, Kind: n.Kind, Status: Queued, CreatedAt: now(), Fingerprint: n.Fingerprint, Terms: n.Terms}
		return s.insertJob(ctx, t, job, n)
	})
	return job, err
}

func (s *Store) insertJob(ctx context.Context, t *tx, job *Job, n NewJob) error {
	turn, err := t.nextTurn(ctx, job.Owner, n.MaxQueued)
	if err != nil {
		return err
	}
	delivery, err := s.queue.send(ctx, t, Lease{JobID: job.ID}, turn, commonQueue)
	if err != nil {
		return err
	}
	if _, err := t.ExecContext(ctx, `
		INSERT INTO job (id, owner, kind, status, turn, delivery, created_at, idempotency_key, fingerprint, terms)
		VALUES ($1, $2, $3, 'queued', $4, $5, $6, nullif($7, ''), $8, $9)`,
		job.ID, job.Owner, job.Kind, turn, delivery, job.CreatedAt.UnixMicro(), n.Key, n.Fingerprint, string(n.Terms)); err != nil {
		return err
	}
	for _, id := range n.Inputs {
		added, err := rowsChanged(t.ExecContext(ctx,
			`INSERT INTO job_input (job_id, dataset_id) SELECT CAST($1 AS TEXT), id FROM dataset WHERE id = $2`, job.ID, id))
		if err != nil {
			return err
		}
		if added == 0 {
			return notFound("dataset", id)
		}
	}
	return nil
}

// nextTurn places a job by start-time fair queueing (Goyal, Vin and Cheng, 1996): one
// turn after its owner's last waiting job, or else in the turn that is now being served.
// So however many jobs one owner has queued, another's waits for just one of them.
func (t *tx) nextTurn(ctx context.Context, owner string, maxQueued int) (int64, error) {
	var queued, turn int64
	err := t.QueryRowContext(ctx, `SELECT (`+countQueued+`), coalesce(
		(SELECT max(turn) + 1 FROM job WHERE status = 'queued' AND owner = $1),
		(SELECT min(turn) FROM job WHERE status = 'queued'), 0)`, owner).Scan(&queued, &turn)
	if err == nil && queued >= int64(maxQueued) {
		err = fault.Newf(fault.Busy, "the queue is full, with %d jobs waiting; try again when some have run", queued)
	}
	return turn, err
}

// CancelJob ends a job that is queued or running, and reports whether it did.
func (s *Store) CancelJob(ctx context.Context, actor Actor, id string) (cancelled bool, err error) {
	err = s.write(ctx, func(ctx context.Context, t *tx) error {
		if err := t.mustSee(ctx, actor, "job", id); err != nil {
			return err
		}
		n, err := rowsChanged(t.ExecContext(ctx, `UPDATE job SET status = 'cancelled', `+ending+` WHERE id = $2 AND `+unfinished, now().UnixMicro(), id))
		if cancelled = n > 0; !cancelled {
			return err
		}
		return s.announce(ctx, t, id)
	})
	return cancelled, err
}

// DeleteJob deletes a job and its results. A worker that is running it stops.
func (s *Store) DeleteJob(ctx context.Context, actor Actor, id string) error {
	return s.erase(ctx, func(ctx context.Context, t *tx) error {
		if err := t.mustSee(ctx, actor, "job", id); err != nil {
			return err
		}
		return s.deleteJobs(ctx, t, `$1`, id)
	})
}

// deleteJobs deletes the jobs of a list or a query of ids, which takes id as $1. It works
// on them all at once, because a dataset may have more than a transaction has time to visit.
func (s *Store) deleteJobs(ctx context.Context, t *tx, jobs, id string) error {
	// This waits out a worker that is publishing, whose blobs are then seen, and shuts out any other.
	stopped, err := collect(ctx, t, scanValue[string], `UPDATE job SET epoch = epoch + 1 WHERE id IN (`+jobs+`) AND `+unfinished+` RETURNING id`, id)
	if err != nil {
		return err
	}
	if err := s.deleteBlobs(ctx, t, jobs, id); err != nil {
		return err
	}
	if _, err := t.ExecContext(ctx, `DELETE FROM job WHERE id IN (`+jobs+`)`, id); err != nil {
		return err
	}
	return s.announce(ctx, t, stopped...)
}
