// Package jobs is icad's service: it takes uploads, plans and queues jobs, runs them on
// a pool of workers, and serves their results. It knows nothing of HTTP or SQL.
package jobs

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"

	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/param"
	"github.com/icad-project/icad/internal/store"
)

// Config sets up a Service. Package daemon documents each setting and fills in the defaults.
type Config struct {
	Kinds []*kind.Kind
	// Workers is 0 in a process that runs no jobs.
	Workers     int
	MemoryLimit int64
	LeaseTTL    time.Duration
	Retention   time.Duration

	MaxUpload                        int64
	MaxComponents, MaxJADEComponents int
	MaxQueued                        int

	Version string
	Logger  *slog.Logger
	Metrics prometheus.Registerer
}

// Service is safe for concurrent use.
type Service struct {
	config  Config
	store   *store.Store
	kinds   []*kind.Kind
	metrics *metrics
	// imports bounds the uploads that are being decoded, and so their memory.
	imports *semaphore.Weighted
	pool    *pool
	// lastDataset is the description that was last decoded.
	lastDataset atomic.Pointer[Dataset]

	stopChores context.CancelFunc
	chores     sync.WaitGroup
	// stopped is closed once no more jobs will end in this process.
	stopped chan struct{}
}

// Start starts the workers and the upkeep of the store.
func Start(ctx context.Context, st *store.Store, config Config) (*Service, error) {
	s := &Service{
		config:  config,
		store:   st,
		kinds:   WithCommonParams(config.Kinds),
		imports: semaphore.NewWeighted(int64(2 * max(2, parallel.Cores()))),
		stopped: make(chan struct{}),
	}
	s.metrics = newMetrics(s)
	s.pool = newPool(s)
	if err := s.recoverFromCrash(ctx); err != nil {
		return nil, err
	}
	if err := s.pool.start(ctx); err != nil {
		return nil, err
	}
	s.startChores()
	return s, nil
}

// Stop takes no more jobs from the queue, and lets the running ones finish until ctx
// ends. Any that are left go back to the queue. Callers of Wait and Follow are then released.
func (s *Service) Stop(ctx context.Context) error {
	defer close(s.stopped)
	s.stopChores()
	s.chores.Wait()
	return s.pool.stop(ctx)
}

// Ready reports whether the store can be reached.
func (s *Service) Ready(ctx context.Context) error { return s.store.Ping(ctx) }

// Kinds lists the kinds of job, each with all its parameters.
func (s *Service) Kinds() []*kind.Kind { return s.kinds }

// Kind finds a kind of job by name.
func (s *Service) Kind(name string) (*kind.Kind, error) {
	names := make([]string, len(s.kinds))
	for i, k := range s.kinds {
		if names[i] = k.Name; k.Name == name {
			return k, nil
		}
	}
	return nil, fault.Invalidf("kind", "there is no kind of job called %.60q; use one of: %s", name, strings.Join(names, ", "))
}

var timeoutParam = param.Param{
	Name: "timeout_seconds", Types: []param.Type{param.Number}, Above: new(0.0), Max: new(1e9), Group: "Limits",
	Description: "Fail the job if it runs for longer than this. Time in the queue does not count. By default there is no limit.",
}

// WithCommonParams returns copies of the kinds that also take what the service itself enforces.
func WithCommonParams(kinds []*kind.Kind) []*kind.Kind {
	copies := make([]*kind.Kind, len(kinds))
	for i, k := range kinds {
		copies[i] = new(*k)
		copies[i].Params = append(slices.Clone(k.Params), timeoutParam)
	}
	return copies
}

// recordID returns an id as it is stored. Text that is no UUID names nothing.
func recordID(what, text string) (string, error) {
	id, err := uuid.Parse(text)
	if err != nil {
		return "", fault.Newf(fault.NotFound, "there is no %s with the id %.60q; an id is a UUID", what, text)
	}
	return id.String(), nil
}
