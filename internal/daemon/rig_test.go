package daemon_test

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/client"
	"github.com/icad-project/icad/internal/daemon"
	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/icadtest"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/param"
	"github.com/icad-project/icad/internal/store/storetest"
)

// These tests are of the service and not of the numerics, so their one kind of job copies
// its dataset. It goes by the name of ica so that /v1/separate runs it.
const probe = "ica"

// patience bounds a wait for something that should happen at once. It is no measure of speed.
const patience = 60 * time.Second

// script is what a probe job does before it copies its dataset.
type script func(ctx context.Context, label string, progress engine.Progress) error

func probeKind(run script) *kind.Kind {
	return &kind.Kind{
		Name: probe, Groups: true,
		Params: []param.Param{
			{Name: "label", Types: []param.Type{param.Choice}, Choices: strings.Fields("plain hold a b panic refuse exit"), Default: "plain"},
			{Name: "memory", Types: []param.Type{param.Integer}, Min: new(1.0), Default: 1},
			{Name: "mask_dataset_id", Types: []param.Type{param.DatasetID}},
			{Name: "init_job_id", Types: []param.Type{param.JobID}},
		},
		Plan: func(_ context.Context, r *kind.Request) (int64, error) {
			return int64(param.Get[int](r.Params, "memory")), nil
		},
		Run: func(ctx context.Context, r *kind.Request) (*kind.Output, error) {
			if run != nil {
				if err := run(ctx, param.Get[string](r.Params, "label"), r.Progress); err != nil {
					return nil, err
				}
			}
			table := r.Datasets[0].Table
			return &kind.Output{
				Result:     map[string]int{"samples": table.Samples},
				Components: []kind.Component{{Index: 0, Kurtosis: 3}},
				Warnings:   []fault.Warning{fault.Warnf("only_a_copy", "nothing was separated")},
				Matrices:   []kind.MatrixInfo{{Name: "sources", Shape: [2]int{table.Samples, len(table.Channels)}, InModel: true}},
				Stored:     map[string]*dataset.Table{"sources": table},
			}, nil
		},
	}
}

// gate holds every job but a plain one until the test lets it go.
type gate struct {
	entered chan string
	stopped chan struct{}
	leave   chan struct{}
}

func newGate() *gate {
	return &gate{entered: make(chan string, 100), stopped: make(chan struct{}, 100), leave: make(chan struct{}, 100)}
}

func (g *gate) script(ctx context.Context, label string, progress engine.Progress) error {
	if label == "plain" {
		return nil
	}
	progress("holding", 0.5)
	g.entered <- label
	select {
	case <-g.leave:
		return nil
	case <-ctx.Done():
		g.stopped <- struct{}{}
		return ctx.Err()
	}
}

func (g *gate) letOneGo() { g.leave <- struct{}{} }

func receive[T any](t *testing.T, from <-chan T, what string) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		t.Fatalf("gave up waiting for %s", what)
		panic("unreachable")
	}
}

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// onBoth runs a test on each back end, beside the other tests.
func onBoth(t *testing.T, test func(*testing.T, storetest.Place)) {
	t.Parallel()
	storetest.OnBoth(t, func(t *testing.T, place storetest.Place) {
		t.Parallel()
		test(t, place)
	})
}

// node is one daemon.
type node struct {
	*icadtest.Server
	t      *testing.T
	daemon *daemon.Daemon
	log    *logBuffer
}

type option = func(*daemon.Config)

func configAt(place storetest.Place, run script, options ...option) daemon.Config {
	config := daemon.Config{
		Listen: "127.0.0.1:0", DataDir: place.DataDir, DatabaseURL: place.DatabaseURL, BlobURL: place.BlobURL,
		Workers: 2, Kinds: []*kind.Kind{probeKind(run)},
	}
	for _, change := range options {
		change(&config)
	}
	return config
}

func start(t *testing.T, place storetest.Place, run script, options ...option) *node {
	t.Helper()
	n := &node{t: t, log: &logBuffer{}}
	config := configAt(place, run, options...)
	config.Logger = slog.New(slog.NewTextHandler(n.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	var err error
	n.daemon, err = daemon.Start(t.Context(), config)
	must(t, err)
	t.Cleanup(func() {
		n.stop()
		if t.Failed() {
			text := n.log.String()
			t.Logf("the end of the daemon's log:\n%s", text[max(0, len(text)-4000):])
		}
	})
	n.Server = icadtest.Connect(t, n.daemon.URL(), "")
	return n
}

// stop gives running jobs no grace.
func (n *node) stop() {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	must(n.t, n.daemon.Close(ended))
}

func apiOnly(c *daemon.Config)    { c.Workers = daemon.NoWorkers }
func workerOnly(c *daemon.Config) { c.WorkerOnly = true }
func oneWorker(c *daemon.Config)  { c.Workers = 1 }

func leaseOf(ttl time.Duration) option { return func(c *daemon.Config) { c.LeaseTTL = ttl } }

// startApart starts the API and the workers as two daemons, where the back end allows.
func startApart(t *testing.T, place storetest.Place, run script, options ...option) (api, worker *node) {
	if place.DatabaseURL == "" {
		api = start(t, place, run, options...)
		return api, api
	}
	return start(t, place, nil, append(options, apiOnly)...), start(t, place, run, append(options, workerOnly)...)
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func labelled(label string) icadtest.Params { return icadtest.Params{"label": label} }

func (n *node) job(id string) *client.Job {
	n.t.Helper()
	job, err := n.Client.Job(n.t.Context(), id, 0)
	must(n.t, err)
	return job
}

func (n *node) mustEndAs(id, status string) *client.Job {
	n.t.Helper()
	job, err := n.Client.Job(n.t.Context(), id, int(patience.Seconds()))
	must(n.t, err)
	if job.Status != status {
		n.t.Fatalf("the job is %s (%v), want %s", job.Status, job.Error, status)
	}
	return job
}

func (n *node) mustHold(jobID string, want *mat.Dense) {
	n.t.Helper()
	if !mat.Equal(n.Matrix(jobID, "sources", ""), want) {
		n.t.Errorf("job %s does not hold its dataset's values", jobID)
	}
}

func (n *node) mustShowMetric(line string) {
	n.t.Helper()
	eventually(n.t, "the metric "+line, func() bool { return strings.Contains(string(n.Get("/metrics")), "\n"+line+"\n") })
}

func jobBody(datasetID string, params icadtest.Params) []byte {
	body, _ := json.Marshal(client.JobRequest{Kind: probe, DatasetID: datasetID, Params: params})
	return body
}

// noise takes 32 bytes a row. Up to small rows, a job's results lie in the database.
func noise(rows int) *mat.Dense {
	random := rand.New(rand.NewPCG(1, uint64(rows)))
	m := mat.NewDense(rows, 4, nil)
	m.Apply(func(_, _ int, _ float64) float64 { return random.NormFloat64() }, m)
	return m
}

const small, large = 20, 50_000

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func decode[T any](t *testing.T, body []byte) (value T) {
	t.Helper()
	must(t, json.Unmarshal(body, &value))
	return value
}

func mustAnswer(t *testing.T, reply icadtest.Reply, status int) icadtest.Reply {
	t.Helper()
	if reply.Status != status {
		t.Fatalf("got %d %.300s, want %d", reply.Status, reply.Body, status)
	}
	return reply
}

// mustRefuse checks a problem reply, whose detail must hold the given words.
func mustRefuse(t *testing.T, reply icadtest.Reply, status int, words string) {
	t.Helper()
	var problem client.Problem
	_ = json.Unmarshal(reply.Body, &problem)
	if reply.Status != status || problem.Status != status || !strings.Contains(problem.Detail, words) || reply.Header.Get("Content-Type") != "application/problem+json" {
		t.Errorf("got %d %s %.300s, want a problem with %d and %q", reply.Status, reply.Header.Get("Content-Type"), reply.Body, status, words)
	}
}

type page struct {
	Items []struct{ ID string }
	Next  string `json:"next_cursor"`
}

func count(t *testing.T, s *icadtest.Server, path string) int {
	t.Helper()
	return len(decode[page](t, s.Get(path)).Items)
}

const get, post, del = http.MethodGet, http.MethodPost, http.MethodDelete
