//go:build unix

package test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/icad-project/icad/internal/client"
	"github.com/icad-project/icad/internal/engine/simulate"
	"github.com/icad-project/icad/internal/icadtest"
)

var (
	kills = flag.Int("kills", 4, "how many times TestKills kills icad on each back end")
	seed  = flag.Uint64("seed", 1, "chooses the data of TestKills, and its moments to kill")
)

// phase is a moment to be killed in.
type phase int

const (
	uploading phase = iota
	fitting
	deleting
	starting
	phases
)

// specimen is a file, and what an undisturbed daemon makes of it.
type specimen struct {
	file, data, unmixing, sources []byte
}

func newSpecimen(s *icadtest.Server, seed uint64) *specimen {
	x := simulate.NewMixture(simulate.Rand(seed), 30_000, 12, simulate.Repeat(simulate.Laplace, 12)...).X
	file := icadtest.NPY32(x)
	data := s.Upload(file, "")
	job := s.Run("ica", data.ID, nil)
	return &specimen{file, s.Get(dataPath(data.ID)), s.Get(matrixPath(job.ID, "unmixing")), s.Get(matrixPath(job.ID, "sources"))}
}

func dataPath(id string) string         { return "/v1/datasets/" + id + "/data?format=npy" }
func matrixPath(id, name string) string { return client.MatrixPath(id, name) + "?format=npy" }

// errand is one client's upload, job and perhaps delete, with what the server acknowledged.
// A request that was sent but not answered may have taken effect or not, but never in part.
type errand struct {
	*specimen
	name              string
	datasetID, jobID  string
	deleting, deleted bool
	checked           bool
}

func (e *errand) request() client.JobRequest {
	return client.JobRequest{Kind: "ica", DatasetID: e.datasetID, IdempotencyKey: e.name}
}

// run calls enter as it begins each phase. It stops at the first request that fails, or
// when patience ends. A write is never cut off, because it could then land after the audit.
func (e *errand) run(patience context.Context, api *client.Client, tidy bool, enter func(phase) func()) error {
	ctx := context.WithoutCancel(patience)
	leave := enter(uploading)
	data, err := api.Upload(ctx, nil, client.File{Name: e.name, Body: bytes.NewReader(e.file)})
	if err != nil {
		return err
	}
	leave()
	e.datasetID = data.ID
	leave = enter(fitting)
	job, err := api.Submit(ctx, e.request())
	if err != nil {
		return err
	}
	e.jobID = job.ID
	if job, err = api.Wait(patience, job.ID); err != nil {
		return err
	} else if job.Status != client.Succeeded {
		return fmt.Errorf("%w: %s, %w", errBadEnd, job.Status, job.Error)
	}
	if leave(); !tidy {
		return nil
	}
	e.deleting = true
	leave = enter(deleting)
	if err := api.DeleteDataset(ctx, e.datasetID); err != nil {
		return err
	}
	leave()
	e.deleted = true
	return nil
}

var errBadEnd = errors.New("a job did not succeed")

// trial keeps the books of TestKills.
type trial struct {
	*site
	random    *rand.Rand
	specimens []*specimen

	mu      sync.Mutex
	errands map[string]*errand
	// usual is how long each phase last took, so that kills spread over it on any machine.
	usual [phases]time.Duration
}

// TestKills shows that kill -9 loses nothing that was acknowledged, shows no partial
// result, and changes no byte of a result. The long form is
//
//	.ci/with-services go test ./test -run TestKills -kills 200 -timeout 1h -v
func TestKills(t *testing.T) {
	binary(t)
	calm := icadtest.Start(t)
	specimens := []*specimen{newSpecimen(calm, *seed), newSpecimen(calm, *seed+1)}
	onBothBackEnds(t, func(t *testing.T, s *site) {
		tr := &trial{site: s, random: simulate.Rand(*seed), specimens: specimens, errands: map[string]*errand{}}
		for round := range *kills {
			if moment := phase(round) % phases; moment == starting {
				tr.killWhileStarting(round)
			} else {
				tr.killWhileBusy(round, moment).start()
			}
			tr.audit()
		}
		for _, e := range tr.errands {
			e.checked = false
		}
		kept := tr.audit()
		t.Logf("%d kills, %d uploads begun, %d datasets kept with their results", *kills, len(tr.errands), kept)
		if kept == 0 {
			t.Error("nothing was kept, so nothing was shown")
		}
	}, "--lease=2s")
}

// killWhileStarting leaves work to recover, and then kills the process that is recovering it.
// Only the second kill counts towards -kills.
func (tr *trial) killWhileStarting(round int) {
	victim := tr.killWhileBusy(round, phase(tr.random.IntN(int(starting))))
	victim.launch()
	time.Sleep(time.Duration(tr.random.Float64() * float64(max(tr.usual[starting], 40*time.Millisecond))))
	victim.kill()
	began := time.Now()
	victim.start()
	tr.usual[starting] = time.Since(began)
}

// killWhileBusy has three clients work until one of them is a random way into a phase.
func (tr *trial) killWhileBusy(round int, moment phase) (victim *node) {
	ctx, stop := context.WithCancel(tr.t.Context())
	defer stop()
	entered := make(chan time.Duration)
	enter := func(p phase) func() {
		tr.mu.Lock()
		defer tr.mu.Unlock()
		if p == moment && tr.usual[p] > 0 {
			select {
			case entered <- tr.usual[p]:
			default:
			}
		}
		began := time.Now()
		return func() {
			tr.mu.Lock()
			defer tr.mu.Unlock()
			tr.usual[p] = time.Since(began)
		}
	}
	var clients sync.WaitGroup
	for c := range 3 {
		clients.Go(func() {
			defer stop()
			var err error
			for n := 0; err == nil; n++ {
				err = tr.newErrand(fmt.Sprintf("%d-%d-%d", round, c, n), c+n).run(ctx, tr.Client, (c+n)%3 != 0, enter)
			}
			// While a process answers at all, it must not refuse.
			if _, refused := errors.AsType[*client.Problem](err); refused || errors.Is(err, errBadEnd) {
				tr.t.Errorf("round %d: %v", round, err)
			}
		})
	}
	select {
	case usual := <-entered:
		time.Sleep(time.Duration(tr.random.Float64() * float64(usual)))
	case <-ctx.Done():
		tr.t.Errorf("round %d: a client failed before the kill", round)
	}
	if victim = tr.api; moment == fitting {
		victim = tr.worker
	}
	victim.kill()
	stop()
	clients.Wait()
	return victim
}

func (tr *trial) newErrand(name string, n int) *errand {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.errands[name] = &errand{specimen: tr.specimens[n%len(tr.specimens)], name: name}
	return tr.errands[name]
}

// audit compares all that the server holds with the books, and returns how many results it holds.
func (tr *trial) audit() (results int) {
	datasets := map[string]string{}
	for _, data := range list[client.Dataset](tr.t, tr.Client, "/v1/datasets") {
		if tr.errands[data.Name] == nil || datasets[data.Name] != "" {
			tr.t.Fatalf("the dataset %q is unknown, or is listed twice", data.Name)
		}
		datasets[data.Name] = data.ID
	}
	jobs := map[string][]string{}
	for _, job := range list[client.Job](tr.t, tr.Client, "/v1/jobs") {
		jobs[job.DatasetID] = append(jobs[job.DatasetID], job.ID)
	}
	for name, e := range tr.errands {
		tr.reconcile(e, datasets[name], jobs[e.datasetID])
		if datasets[name] != "" && e.jobID != "" {
			results++
		}
	}
	if tr.t.Failed() {
		tr.t.FailNow()
	}
	return results
}

// reconcile checks one errand against its dataset and jobs, and settles what was in doubt.
func (tr *trial) reconcile(e *errand, datasetID string, jobIDs []string) {
	t := tr.t
	if datasetID == "" {
		if e.datasetID != "" && !e.deleting || len(jobIDs) > 0 {
			t.Errorf("%s: the dataset %s is lost; its jobs are %v", e.name, e.datasetID, jobIDs)
		}
		e.deleted = true
		return
	}
	if e.deleted {
		t.Errorf("%s: the dataset is back after it had gone", e.name)
	}
	if len(jobIDs) > 1 || e.jobID != "" && !slices.Contains(jobIDs, e.jobID) {
		t.Errorf("%s: the job %s was acknowledged, but the dataset has %v", e.name, e.jobID, jobIDs)
	}
	e.datasetID, e.deleting = datasetID, false
	if e.checked {
		return
	}
	e.checked = true
	// The same key finds the job if it was stored, and makes it if it was not.
	job, err := tr.Client.Submit(t.Context(), e.request())
	must(t, err)
	if len(jobIDs) > 0 && job.ID != jobIDs[0] {
		t.Errorf("%s: sending the request again made the job %s beside %s", e.name, job.ID, jobIDs[0])
	}
	e.jobID = job.ID
	tr.compare(e)
}

func (tr *trial) compare(e *errand) {
	early := tr.Do(http.MethodGet, matrixPath(e.jobID, "unmixing"), nil)
	if early.Status != http.StatusConflict && !bytes.Equal(early.Body, e.unmixing) {
		tr.t.Errorf("%s: a job that may be unfinished answered %d %.200q", e.name, early.Status, early.Body)
	}
	if job := tr.Wait(e.jobID); job.Status != client.Succeeded {
		tr.t.Fatalf("%s: the job ended as %s: %v", e.name, job.Status, job.Error)
	}
	for path, want := range map[string][]byte{
		dataPath(e.datasetID):           e.data,
		matrixPath(e.jobID, "unmixing"): e.unmixing,
		matrixPath(e.jobID, "sources"):  e.sources,
	} {
		if !bytes.Equal(tr.Get(path), want) {
			tr.t.Errorf("%s: %s differs from an undisturbed run", e.name, path)
		}
	}
}
