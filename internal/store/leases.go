package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"
)

// Lease is a worker's hold on a job. It is good while the job's epoch stays the same,
// and every method that takes one returns ErrLeaseLost once it is not.
type Lease struct {
	JobID string `json:"job_id"`
	Epoch int64  `json:"epoch"`
}

// MaxLosses is how many workers a job may take with it before it is failed.
const MaxLosses = 5

const (
	unfinished = `delivery IS NOT NULL`
	// ending takes the time as $1.
	ending = `finished_at = $1, epoch = epoch + 1, delivery = NULL, lease_until = NULL`
)

func held(changed int64, err error) error {
	if err == nil && changed == 0 {
		return ErrLeaseLost
	}
	return err
}

// LeasedJob returns the job that a lease is for.
func (s *Store) LeasedJob(ctx context.Context, lease Lease) (*Job, error) {
	return findJob(ctx, s.db.reader, visibleTo(Actor{Admin: true}).and("id = ?", lease.JobID).and("epoch = ?", lease.Epoch), ErrLeaseLost)
}

// Claim marks a job as running.
func (s *Store) Claim(ctx context.Context, lease Lease, ttl time.Duration) error {
	return held(s.touch(ctx, `UPDATE job SET status = 'running', started_at = $1, lease_until = `+s.db.clock+` + $2
		WHERE id = $3 AND epoch = $4`, now().UnixMicro(), ttl.Microseconds(), lease.JobID, lease.Epoch))
}

// Renew extends a lease, and records the job's progress for other processes to see.
func (s *Store) Renew(ctx context.Context, lease Lease, ttl time.Duration, p Progress) error {
	return held(s.touch(ctx, `UPDATE job SET stage = $1, fraction = $2, lease_until = `+s.db.clock+` + $3
		WHERE id = $4 AND epoch = $5`, p.Stage, p.Fraction, ttl.Microseconds(), lease.JobID, lease.Epoch))
}

// Publish makes a job's results visible, all at once, and charges them to the actor.
func (s *Store) Publish(ctx context.Context, lease Lease, actor Actor, summary, manifest []byte, results *Draft) error {
	return s.writeWithBlobs(ctx, actor, lease.JobID, []*Draft{results}, true, func(ctx context.Context, t *tx) error {
		return s.end(ctx, t, lease, `status = 'succeeded', stage = 'done', fraction = 1, summary = $4, manifest = $5`, string(summary), string(manifest))
	})
}

// Fail ends a job as failed.
func (s *Store) Fail(ctx context.Context, lease Lease, why Failure) error {
	return s.write(ctx, func(ctx context.Context, t *tx) error { return s.fail(ctx, t, lease, why) })
}

func (s *Store) fail(ctx context.Context, t *tx, lease Lease, why Failure) error {
	return s.end(ctx, t, lease, `status = 'failed', error_code = $4, error_message = $5`, why.Code, storableText(why.Message))
}

// storableText replaces what PostgreSQL refuses in text, which a message may quote from a file.
func storableText(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// end ends a job, with assignments whose arguments begin at $4.
func (s *Store) end(ctx context.Context, t *tx, lease Lease, assignments string, args ...any) error {
	t.repeatable = true
	args = append([]any{now().UnixMicro(), lease.JobID, lease.Epoch}, args...)
	if err := held(rowsChanged(t.ExecContext(ctx, `UPDATE job SET `+ending+`, `+assignments+` WHERE id = $2 AND epoch = $3`, args...))); err != nil {
		return err
	}
	return s.announce(ctx, t, lease.JobID)
}

// Release puts a job back in the queue, in its old place, for any worker.
func (s *Store) Release(ctx context.Context, lease Lease) error {
	return s.write(ctx, func(ctx context.Context, t *tx) error { return s.requeue(ctx, t, lease, 0, commonQueue) })
}

// PassOn puts a job back in the queue for the workers with the given memory budget.
func (s *Store) PassOn(ctx context.Context, lease Lease, budget int64) error {
	return s.write(ctx, func(ctx context.Context, t *tx) error { return s.requeue(ctx, t, lease, 0, queueOf(budget)) })
}

func (s *Store) requeue(ctx context.Context, t *tx, lease Lease, losses int, queue string) error {
	turns, err := collect(ctx, t, scanValue[int64], `
		UPDATE job SET status = 'queued', epoch = epoch + 1, losses = losses + $1, lease_until = NULL, started_at = NULL, stage = '', fraction = 0
		WHERE id = $2 AND epoch = $3 RETURNING turn`, losses, lease.JobID, lease.Epoch)
	turn, err := first(turns, err, ErrLeaseLost)
	if err != nil {
		return err
	}
	delivery, err := s.queue.send(ctx, t, Lease{lease.JobID, lease.Epoch + 1}, turn, queue)
	if err != nil {
		return err
	}
	if _, err := t.ExecContext(ctx, `UPDATE job SET delivery = $1 WHERE id = $2`, delivery, lease.JobID); err != nil {
		return err
	}
	return s.announce(ctx, t, lease.JobID)
}

// Reaped is a job that was taken from a silent worker.
type Reaped struct {
	Lease
	Kind string
	// Failed is true if it has lost too many workers to be tried again.
	Failed bool

	wasRunning bool
	losses     int
}

// Reap puts back in the queue the jobs whose leases have run out, except those for
// which keep is true. A job that River has handed out but no worker has claimed gets a
// lease of ttl first. With a ttl of zero it takes every job that is not simply waiting,
// which is right when the store has just been opened and no other process can be using it.
func (s *Store) Reap(ctx context.Context, ttl time.Duration, keep func(Lease) bool) ([]Reaped, error) {
	if _, err := s.touch(ctx, `UPDATE job SET lease_until = `+s.db.clock+` + $1 WHERE id IN (
		SELECT id FROM job j WHERE `+unfinished+` AND lease_until IS NULL AND NOT EXISTS (
			SELECT 1 FROM river_job r WHERE r.id = j.delivery AND r.state = 'available'
			AND (r.queue = $2 OR r.queue IN (SELECT queue FROM worker WHERE lease_until > `+s.db.clock+`))
		)`+s.db.unlessLocked+`)`, ttl.Microseconds(), commonQueue); err != nil {
		return nil, err
	}
	due := `lease_until IS NOT NULL`
	if ttl > 0 {
		due = `lease_until < ` + s.db.clock
	}
	expired, err := collect(ctx, s.db.reader, scanReaped, `SELECT id, epoch, kind, status = 'running', losses FROM job WHERE `+unfinished+` AND `+due)
	var reaped []Reaped
	for _, job := range expired {
		if err != nil || keep(job.Lease) {
			continue
		}
		err = s.write(ctx, func(ctx context.Context, t *tx) error { return s.reap(ctx, t, job, due) })
		if err == nil {
			reaped = append(reaped, job)
		} else if errors.Is(err, ErrLeaseLost) {
			err = nil
		}
	}
	if err != nil {
		return reaped, err
	}
	return reaped, s.pruneDeliveries(ctx)
}

func scanReaped(rows *sql.Rows) (job Reaped, err error) {
	err = rows.Scan(&job.JobID, &job.Epoch, &job.Kind, &job.wasRunning, &job.losses)
	job.Failed = job.wasRunning && job.losses+1 >= MaxLosses
	return job, err
}

func (s *Store) reap(ctx context.Context, t *tx, job Reaped, due string) error {
	// This locks the row, and lets off a worker that has renewed since the search.
	if err := held(rowsChanged(t.ExecContext(ctx, `UPDATE job SET lease_until = NULL WHERE id = $1 AND epoch = $2 AND `+due, job.JobID, job.Epoch))); err != nil {
		return err
	}
	switch {
	case job.Failed:
		return s.fail(ctx, t, job.Lease, Failure{Code: "worker_lost", Message: fmt.Sprintf(
			"the worker died each of the %d times that it ran this job, most likely for want of memory; ask for fewer components, or use a larger worker", MaxLosses)})
	case job.wasRunning:
		return s.requeue(ctx, t, job.Lease, 1, commonQueue)
	}
	return s.requeue(ctx, t, job.Lease, 0, commonQueue)
}

// RegisterWorker announces, for ttl, a worker's memory budget.
func (s *Store) RegisterWorker(ctx context.Context, id string, budget int64, ttl time.Duration) error {
	_, err := s.touch(ctx, `INSERT INTO worker (id, memory, queue, lease_until) VALUES ($1, $2, $3, `+s.db.clock+` + $4)
		ON CONFLICT (id) DO UPDATE SET lease_until = excluded.lease_until`, id, budget, queueOf(budget), ttl.Microseconds())
	return err
}

// LargestBudget returns the memory of the largest live worker. With none alive, as when
// they are scaled to zero, it is that of the last one seen. With none ever seen it is 0.
func (s *Store) LargestBudget(ctx context.Context) (int64, error) {
	return s.count(ctx, `SELECT coalesce(
		(SELECT max(memory) FROM worker WHERE lease_until > `+s.db.clock+`),
		(SELECT memory FROM worker ORDER BY lease_until DESC LIMIT 1), 0)`)
}
