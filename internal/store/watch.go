package store

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

const jobChannel = "icad_job"

// watchers wakes those who wait on a job.
type watchers struct {
	mu    sync.Mutex
	byJob map[string][]chan struct{}

	stopRelay context.CancelFunc
	relay     sync.WaitGroup
}

// Watch returns a channel that signals when a job ends, returns to the queue or is
// deleted, in any process. A signal can be lost in an outage, so callers poll slowly too.
func (s *Store) Watch(jobID string) (changed <-chan struct{}, stop func()) {
	w := &s.watchers
	bell := make(chan struct{}, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byJob == nil {
		w.byJob = map[string][]chan struct{}{}
	}
	w.byJob[jobID] = append(w.byJob[jobID], bell)
	return bell, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.byJob[jobID] = slices.DeleteFunc(w.byJob[jobID], func(other chan struct{}) bool { return other == bell })
		if len(w.byJob[jobID]) == 0 {
			delete(w.byJob, jobID)
		}
	}
}

// announce signals the jobs' watchers when the transaction commits.
func (s *Store) announce(ctx context.Context, t *tx, jobIDs ...string) error {
	t.onceVisible = append(t.onceVisible, func() { s.watchers.wake(jobIDs...) })
	if !t.postgres || len(jobIDs) == 0 {
		return nil
	}
	_, err := t.ExecContext(ctx, `SELECT pg_notify($1, id) FROM unnest($2::text[]) AS id`, jobChannel, jobIDs)
	return err
}

func (w *watchers) wake(jobIDs ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, id := range jobIDs {
		for _, bell := range w.byJob[id] {
			ring(bell)
		}
	}
}

func ring(bell chan<- struct{}) {
	select {
	case bell <- struct{}{}:
	default:
	}
}

// relayFrom passes on the announcements of other processes until close.
func (w *watchers) relayFrom(pool *pgxpool.Pool, log *slog.Logger) {
	ctx, cancel := context.WithCancel(context.Background())
	w.stopRelay = cancel
	w.relay.Go(func() {
		for {
			err := w.listen(ctx, pool)
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Second):
				log.Warn("listening to the database again", "error", err)
			}
		}
	})
}

func (w *watchers) listen(ctx context.Context, pool *pgxpool.Pool) error {
	pooled, err := pool.Acquire(ctx)
	if err != nil {
		return err
	}
	conn := pooled.Hijack()
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, "LISTEN "+jobChannel); err != nil {
		return err
	}
	for {
		notification, err := conn.WaitForNotification(ctx)
		if err != nil {
			return err
		}
		w.wake(notification.Payload)
	}
}

func (w *watchers) close() {
	if w.stopRelay != nil {
		w.stopRelay()
		w.relay.Wait()
	}
}
