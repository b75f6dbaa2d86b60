package store

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivertype"
)

// River delivers leases to workers, each at most once. It has no heartbeat, so it is
// trusted with nothing more: the job table is the truth, and Reap repairs what is lost.

const (
	deliveryKind = "icad_job"
	commonQueue  = "icad"
)

// queueOf names the queue for jobs that a smaller worker has passed on.
func queueOf(budget int64) string { return fmt.Sprintf("icad-%d", budget) }

type delivery struct {
	Lease
	turn int64
}

func (delivery) Kind() string { return deliveryKind }

// inTurn makes River, which delivers in the order of scheduled_at, follow the owners'
// turns: each becomes a moment in 1970. Without the hook River would park the job
// until its scheduler came round.
func inTurn(_ context.Context, params *rivertype.JobInsertParams) error {
	if d, ok := params.Args.(delivery); ok {
		params.ScheduledAt = new(time.UnixMilli(d.turn).UTC())
	}
	return nil
}

type queue struct {
	sender *river.Client[*sql.Tx]
	// bell tells this process's workers of a new job, where the database cannot.
	bell chan struct{}
}

func (q *queue) open(db *database, log *slog.Logger) (err error) {
	q.bell = make(chan struct{}, 1)
	q.sender, err = river.NewClient(db.riverDriver(q.bell), &river.Config{
		Hooks:         []rivertype.Hook{river.HookInsertBeginFunc(inTurn)},
		FetchCooldown: river.FetchCooldownMin, // It spaces the notifications too.
		Logger:        log,
	})
	return err
}

func (q *queue) send(ctx context.Context, t *tx, lease Lease, turn int64, name string) (int64, error) {
	sent, err := q.sender.InsertTx(ctx, t.Tx, delivery{lease, turn}, &river.InsertOpts{Queue: name, MaxAttempts: 1})
	if err != nil {
		return 0, err
	}
	t.onceVisible = append(t.onceVisible, func() { ring(q.bell) })
	return sent.Job.ID, nil
}

// pruneDeliveries deletes those that no job is waiting on. The newest stays, or SQLite would use its id again.
func (s *Store) pruneDeliveries(ctx context.Context) error {
	_, err := s.touch(ctx, `DELETE FROM river_job WHERE id IN (
		SELECT id FROM river_job r WHERE kind = $1 AND id < (SELECT max(id) FROM river_job)
		AND NOT EXISTS (SELECT 1 FROM job WHERE job.delivery = r.id)`+s.db.unlessLocked+`)`, deliveryKind)
	return err
}

// Deliver calls work with the lease of each job that falls to this process, about slots
// at a time. Calling stop ends the deliveries, and waits for work to return.
func (s *Store) Deliver(ctx context.Context, slots int, budget int64, work func(Lease)) (stop func() error, err error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(_ context.Context, job *river.Job[delivery]) error {
		work(job.Args.Lease)
		return nil
	}))
	queues := map[string]river.QueueConfig{commonQueue: {MaxWorkers: slots}}
	if s.Shared() {
		queues[queueOf(budget)] = river.QueueConfig{MaxWorkers: 1}
	}
	client, err := river.NewClient(s.db.riverDriver(s.queue.bell), &river.Config{
		Workers:                workers,
		Queues:                 queues,
		FetchCooldown:          river.FetchCooldownMin,
		FetchPollInterval:      500 * time.Millisecond, // Only for a notification that was lost.
		JobTimeout:             -1,
		LeaderElectionDisabled: true, // Its leader only retries, rescues and cleans, as Reap does.
		Logger:                 slog.New(warningsOnly{s.log.Handler()}),
	})
	if err != nil {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	return func() error { return client.Stop(ctx) }, client.Start(ctx)
}

// warningsOnly keeps River's routine messages out of the log.
type warningsOnly struct{ slog.Handler }

func (h warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}

func (db *database) riverDriver(bell <-chan struct{}) riverdriver.Driver[*sql.Tx] {
	if db.postgres {
		return riverdatabasesql.NewWithPgxListener(db.writer, db.listeners)
	}
	return bellDriver{riversqlite.New(db.writer), bell}
}

// bellDriver replaces River's notifications on SQLite, which are rows polled every
// 50 ms, with a channel. That is enough, because one process has the database.
type bellDriver struct {
	*riversqlite.Driver
	bell <-chan struct{}
}

func (bellDriver) SupportsListenNotify() bool { return false }

func (d bellDriver) GetListener(*riverdriver.GetListenenerParams) riverdriver.Listener {
	return bellListener(d.bell)
}

type bellListener <-chan struct{}

func (l bellListener) WaitForNotification(ctx context.Context) (*riverdriver.Notification, error) {
	select {
	case <-l:
		return &riverdriver.Notification{Topic: "river_insert", Payload: `{"queue":"` + commonQueue + `"}`}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (bellListener) Close(context.Context) error            { return nil }
func (bellListener) Connect(context.Context) error          { return nil }
func (bellListener) Listen(context.Context, string) error   { return nil }
func (bellListener) Ping(context.Context) error             { return nil }
func (bellListener) Schema() string                         { return "" }
func (bellListener) SetAfterConnectExec(string)             {}
func (bellListener) Unlisten(context.Context, string) error { return nil }
