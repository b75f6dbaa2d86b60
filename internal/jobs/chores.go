package jobs

import (
	"context"
	"time"

	"github.com/icad-project/icad/internal/store"
)

// orphanAge is far longer than any upload takes between storing a blob and its row.
const orphanAge = 24 * time.Hour

// recoverFromCrash requeues at once what the last process left running. With a shared
// store those jobs may have live workers, and are left to their leases.
func (s *Service) recoverFromCrash(ctx context.Context) error {
	if s.store.Shared() {
		return nil
	}
	return s.reap(ctx, 0)
}

func (s *Service) startChores() {
	ctx, cancel := context.WithCancel(context.Background())
	s.stopChores = cancel
	ttl, started := s.config.LeaseTTL, time.Now()

	s.every(ctx, ttl/4, "registering the worker", s.pool.register)

	// After an outage every lease has run out, so the workers get time to renew theirs.
	reachable, lastTry := time.Time{}, started
	s.every(ctx, ttl/8, "reaping jobs", func(ctx context.Context) (err error) {
		if time.Since(lastTry) > ttl/2 {
			reachable = time.Now()
		}
		if time.Since(reachable) < ttl/2 {
			_, err = s.store.CountQueued(ctx)
		} else {
			err = s.reap(ctx, ttl)
		}
		if lastTry = time.Now(); err != nil {
			reachable = lastTry
		}
		return err
	})

	s.every(ctx, time.Hour, "sweeping orphans", func(ctx context.Context) error {
		before := time.Now().Add(-orphanAge)
		if !s.store.Shared() && before.Before(started) {
			before = started.Add(-2 * time.Second) // Files' times are coarse.
		}
		return s.logRemoval("orphaned blobs removed")(s.store.SweepOrphans(ctx, before))
	})

	if age := s.config.Retention; age > 0 {
		s.every(ctx, min(age/4, 10*time.Minute), "expiring records", func(ctx context.Context) error {
			return s.logRemoval("expired records deleted")(s.store.Expire(ctx, time.Now().Add(-age)))
		})
	}
}

// every does a chore now, and again after each interval, until ctx ends.
func (s *Service) every(ctx context.Context, interval time.Duration, name string, chore func(context.Context) error) {
	s.chores.Go(func() {
		for ctx.Err() == nil {
			if err := chore(ctx); err != nil && ctx.Err() == nil {
				s.config.Logger.Warn(name, "error", err)
			}
			select {
			case <-ctx.Done():
			case <-time.After(interval):
			}
		}
	})
}

func (s *Service) logRemoval(message string) func(int, error) error {
	return func(count int, err error) error {
		if count > 0 {
			s.config.Logger.Info(message, "count", count)
		}
		return err
	}
}

// reap leaves alone the jobs that this process holds: their leases lapse when a laptop sleeps, and nothing is wrong.
func (s *Service) reap(ctx context.Context, ttl time.Duration) error {
	reaped, err := s.store.Reap(ctx, ttl, func(lease store.Lease) bool { return s.pool.find(lease) != nil })
	for _, job := range reaped {
		s.config.Logger.Warn("job taken from a dead or silent worker", "job_id", job.JobID, "epoch", job.Epoch, "given_up", job.Failed)
		s.metrics.reaped.Inc()
		if job.Failed {
			s.metrics.endedAs(job.Kind, store.Failed).Inc()
		}
	}
	return err
}
