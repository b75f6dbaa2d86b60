package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/param"
	"github.com/icad-project/icad/internal/store"
)

const (
	// suspectAfter is how many workers a job must lose before it runs alone. The one
	// that kills its worker then takes no other job's tries with it.
	suspectAfter = 2
	// patienceInLeases is how long a job waits out an outage before it fails: ten minutes by default.
	patienceInLeases = 30
	// largeJob is the size from which a job's memory is collected before the next such job starts.
	largeJob = 32 << 20
)

// TimedOut is the code of a job that passed its timeout_seconds.
const TimedOut fault.Code = "timeout"

var errPassedOn = errors.New("the job was passed to a larger worker")

// run is one worker's try at one job.
type run struct {
	*Service
	lease store.Lease
	log   *slog.Logger
	job   *Job
	// giveUpAt is set during an outage.
	giveUpAt time.Time

	mu      sync.Mutex
	reached store.Progress
}

// toEnd takes the job from its delivery to its end, or back to the queue when ctx ends.
func (r *run) toEnd(ctx context.Context) {
	leased, lose := context.WithCancelCause(ctx)
	var keeper sync.WaitGroup
	defer keeper.Wait()
	defer lose(nil)
	// Watching starts before the job is read, so no cancellation falls between the two.
	changed, stopWatching := r.store.Watch(r.lease.JobID)
	defer stopWatching()
	keeper.Go(func() { lose(r.keepLease(leased, changed)) })

	err := r.admitAndExecute(leased)
	switch {
	case err == nil:
		r.metrics.endedAs(r.job.Kind, store.Succeeded).Inc()
	case errors.Is(err, store.ErrLeaseLost), errors.Is(context.Cause(leased), store.ErrLeaseLost):
		r.log.Info("job dropped: it was cancelled, deleted or given to another worker")
	case errors.Is(err, errPassedOn):
		r.log.Info("job passed to a larger worker")
	case errors.Is(err, context.Canceled) && r.pool.admitting.Err() != nil, ctx.Err() != nil:
		r.log.Info("job returned to the queue", "error", r.store.Release(ctx, r.lease))
	default:
		r.fail(leased, err)
	}
}

// keepLease renews the lease until ctx ends or it is lost.
func (r *run) keepLease(ctx context.Context, changed <-chan struct{}) error {
	interval := r.config.LeaseTTL / 4
	if r.store.Shared() {
		// Other processes read the progress from the row, and word of a cancellation may go astray.
		interval = min(interval, 400*time.Millisecond)
	}
	for timer := time.NewTimer(interval); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
			timer.Reset(10 * time.Millisecond) // Time enough to hear if the change was this run's own end.
		case <-timer.C:
			err := r.store.Renew(ctx, r.lease, r.config.LeaseTTL, r.progress())
			if errors.Is(err, store.ErrLeaseLost) {
				return err
			} else if err != nil {
				r.log.Warn("renewing a lease", "error", err)
			}
			timer.Reset(interval)
		}
	}
}

func (r *run) admitAndExecute(ctx context.Context) error {
	if err := r.persist(ctx, func() error { return r.load(ctx) }); err != nil {
		return err
	}
	memory := r.job.Memory
	if r.job.Losses >= suspectAfter {
		memory = r.config.MemoryLimit
	}
	release, err := r.pool.admit(ctx, max(1, memory))
	if err != nil {
		return err
	}
	defer release()
	if r.job.Memory >= largeJob {
		r.pool.garbage.collect()
		defer r.pool.garbage.collect()
	}
	if err := r.persist(ctx, func() error { return r.store.Claim(ctx, r.lease, r.config.LeaseTTL) }); err != nil {
		return err
	}
	started := time.Now()
	r.metrics.wait.WithLabelValues(r.job.Kind).Observe(max(0, started.Sub(r.job.CreatedAt).Seconds()))
	r.metrics.running.Inc()
	err = r.execute(ctx)
	r.metrics.running.Dec()
	r.metrics.duration.WithLabelValues(r.job.Kind).Observe(time.Since(started).Seconds())
	if err == nil {
		r.log.Info("job succeeded", "kind", r.job.Kind, "owner", r.job.Owner, "duration", time.Since(started))
	}
	return err
}

// load reads the job, and passes it on if it is too large for this worker.
func (r *run) load(ctx context.Context) error {
	record, err := r.store.LeasedJob(ctx, r.lease)
	if err != nil {
		return err
	}
	if r.job, err = r.decodeJob(record); err != nil || r.job.Memory <= r.config.MemoryLimit {
		return err
	}
	budget, err := r.largestBudget(ctx)
	if err != nil {
		return err
	}
	if r.job.Memory > budget {
		return tooMuchMemory(r.job.Memory, budget)
	}
	return cmp.Or(r.store.PassOn(ctx, r.lease, budget), errPassedOn)
}

// execute computes the job and publishes it.
func (r *run) execute(ctx context.Context) error {
	defer parallel.Enter()()
	err := r.persist(ctx, func() error { return r.attempt(ctx) })
	if fault.CodeOf(err) == fault.Corrupt {
		// The damage may have been in a cached copy, which has now been dropped.
		err = r.persist(ctx, func() error { return r.attempt(ctx) })
	}
	return err
}

func (r *run) attempt(ctx context.Context) (err error) {
	library := r.Library(ctx, r.job.Actor)
	scratch := &scratchFolder{store: r.store}
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
		err = store.ExplainFullDisk(err)
		library.Close(err)
		scratch.remove()
	}()
	output, err := r.compute(ctx, library, scratch)
	if r.job.Memory >= largeJob {
		r.pool.garbage.left.Store(true)
	}
	if err != nil {
		return err
	}
	// The result is kept through an outage, because computing it again may take hours.
	return r.persist(ctx, func() error { return r.publish(ctx, output) })
}

func (r *run) compute(ctx context.Context, library *Library, scratch *scratchFolder) (*kind.Output, error) {
	k, err := r.Kind(r.job.Kind)
	if err != nil {
		return nil, err
	}
	values, err := param.Restore(k.Params, r.job.Params)
	if err != nil {
		return nil, err
	}
	request, err := r.job.request(ctx, library, values)
	if err != nil {
		return nil, err
	}
	request.Progress, request.Scratch = r.report, scratch.path
	if seconds := param.Get[float64](values, timeoutParam.Name); seconds > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, time.Duration(seconds*float64(time.Second)),
			fault.Newf(TimedOut, "the job ran for longer than its timeout_seconds of %g; raise that, or ask for less work", seconds))
		defer cancel()
	}
	output, err := k.Run(ctx, request)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return output, err
}

// persist repeats a step for as long as it meets an outage, within the job's patience.
func (r *run) persist(ctx context.Context, step func() error) error {
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		err := step()
		if fault.CodeOf(err) != fault.Unavailable {
			r.giveUpAt = time.Time{}
			return err
		}
		if r.giveUpAt.IsZero() {
			r.giveUpAt = time.Now().Add(patienceInLeases * r.config.LeaseTTL)
		} else if time.Now().After(r.giveUpAt) {
			return err
		}
		r.log.Warn("job waits for the store", "error", err)
		r.report("waiting for storage", 0)
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

// fail tells the user why the job failed. Only icad's own errors are logged in full, since the others may quote data.
func (r *run) fail(ctx context.Context, cause error) {
	why := store.Failure{Code: "internal", Message: "icad met an error of its own; the operator will find it in the log under job " + r.lease.JobID}
	if known, ok := errors.AsType[*fault.Error](cause); ok {
		why = store.Failure{Code: string(known.Code), Message: known.Error()}
		r.log.Info("job failed", "code", why.Code)
	} else {
		r.log.Error("job failed", "code", why.Code, "error", cause)
	}
	if err := r.persist(ctx, func() error { return r.store.Fail(ctx, r.lease, why) }); err != nil {
		r.log.Warn("leaving the job to the reaper", "error", err)
	} else if r.job != nil {
		r.metrics.endedAs(r.job.Kind, store.Failed).Inc()
	}
}

// report is the job's engine.Progress. The fraction never falls.
func (r *run) report(stage string, done float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reached.Stage = stage
	if done > r.reached.Fraction {
		r.reached.Fraction = min(done, 1)
	}
}

func (r *run) progress() store.Progress {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.reached
}

// scratchFolder is made when it is first asked for.
type scratchFolder struct {
	store *store.Store
	once  sync.Once
	dir   string
	err   error
}

func (f *scratchFolder) path() (string, error) {
	f.once.Do(func() { f.dir, f.err = f.store.NewScratch() })
	return f.dir, f.err
}

func (f *scratchFolder) remove() {
	if f.dir != "" {
		_ = os.RemoveAll(f.dir) // What stays goes when the process stops.
	}
}
