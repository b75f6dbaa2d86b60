package jobs

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/google/uuid"
	"golang.org/x/sync/semaphore"

	"github.com/icad-project/icad/internal/store"
)

// pool runs the jobs that the queue delivers to this process.
type pool struct {
	service *Service
	id      string
	// A job runs once it has a slot and its share of memory. Both are given in order
	// of arrival, so small jobs cannot keep a large one waiting for ever.
	slots, memory *semaphore.Weighted
	// admitting ends when shutdown begins, and working when its grace is over.
	admitting, working         context.Context
	stopAdmitting, stopWorking context.CancelFunc
	stopDeliveries             func() error

	runs    sync.Map // Of *run, by store.Lease.
	garbage garbage
}

func newPool(s *Service) *pool {
	p := &pool{
		service: s,
		id:      uuid.NewString(),
		slots:   semaphore.NewWeighted(int64(s.config.Workers)),
		memory:  semaphore.NewWeighted(s.config.MemoryLimit),
	}
	p.working, p.stopWorking = context.WithCancel(context.Background())
	p.admitting, p.stopAdmitting = context.WithCancel(p.working)
	return p
}

func (p *pool) start(ctx context.Context) (err error) {
	config := p.service.config
	if config.Workers == 0 {
		return nil
	}
	if err := p.register(ctx); err != nil {
		return err
	}
	p.stopDeliveries, err = p.service.store.Deliver(ctx, config.Workers, config.MemoryLimit, p.work)
	return err
}

// register tells the other processes what this one can run.
func (p *pool) register(ctx context.Context) error {
	s := p.service
	if s.config.Workers == 0 || !s.store.Shared() {
		return nil
	}
	return s.store.RegisterWorker(ctx, p.id, s.config.MemoryLimit, s.config.LeaseTTL)
}

func (p *pool) stop(ctx context.Context) error {
	defer p.stopWorking()
	if p.stopDeliveries == nil {
		return nil
	}
	defer context.AfterFunc(ctx, p.stopWorking)()
	p.stopAdmitting()
	p.service.config.Logger.Info("taking no more jobs, and waiting for those that are running")
	return p.stopDeliveries()
}

func (p *pool) work(lease store.Lease) {
	r := &run{Service: p.service, lease: lease, log: p.service.config.Logger.With("job_id", lease.JobID, "epoch", lease.Epoch)}
	p.runs.Store(lease, r)
	defer p.runs.Delete(lease)
	r.toEnd(p.working)
}

// find returns the run that holds a lease in this process, or nil.
func (p *pool) find(lease store.Lease) *run {
	found, _ := p.runs.Load(lease)
	r, _ := found.(*run)
	return r
}

// admit waits for a slot and for memory, until ctx ends or shutdown begins.
func (p *pool) admit(ctx context.Context, memory int64) (release func(), err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.admitting, cancel)()
	if err := cmp.Or(p.admitting.Err(), ctx.Err()); err != nil {
		return nil, err
	}
	if err := p.slots.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	if err := p.memory.Acquire(ctx, memory); err != nil {
		p.slots.Release(1)
		return nil, err
	}
	return func() {
		p.memory.Release(memory)
		p.slots.Release(1)
	}, nil
}

// garbage lets a large job reuse the last one's pages. Left to itself, the collector
// would start only once both were in memory.
type garbage struct {
	collecting sync.Mutex
	left       atomic.Bool
}

// collect returns once what earlier jobs left is free.
func (g *garbage) collect() {
	g.collecting.Lock()
	defer g.collecting.Unlock()
	if g.left.Swap(false) {
		runtime.GC()
		runtime.GC() // What a sync.Pool refers to outlives one collection.
	}
}
