package daemon_test

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/icad-project/icad/internal/client"
	"github.com/icad-project/icad/internal/daemon"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/icadtest"
	"github.com/icad-project/icad/internal/store/storetest"
)

func TestOwnersTakeTurns(t *testing.T) {
	onBoth(t, func(t *testing.T, place storetest.Place) {
		keys, g := newKeyring(t), newGate()
		aToken, bToken := keys.issue(daemon.Grant{Owner: "a"}), keys.issue(daemon.Grant{Owner: "b"})
		api, _ := startApart(t, place, g.script, keys.use, oneWorker)
		submit := func(token, label string, jobs int) {
			data := api.As(token).UploadMatrix(noise(small), "").ID
			for range jobs {
				api.As(token).Submit(probe, data, labelled(label))
			}
		}
		submit(aToken, "a", 1)
		order := receive(t, g.entered, "the first job")
		submit(aToken, "a", 5)
		submit(bToken, "b", 2)
		for range 7 {
			g.letOneGo()
			order += receive(t, g.entered, "the next job")
		}
		if want := "aababaaa"; order != want {
			t.Errorf("the owners' jobs ran in the order %s, want %s", order, want)
		}
	})
}

func needing(memory int) icadtest.Params { return icadtest.Params{"label": "hold", "memory": memory} }

func memoryOf(bytes int64) option { return func(c *daemon.Config) { c.MemoryLimit = bytes } }

func TestJobsWaitForMemory(t *testing.T) {
	onBoth(t, func(t *testing.T, place storetest.Place) {
		g := newGate()
		n := start(t, place, g.script, memoryOf(100))
		data := n.UploadMatrix(noise(small), "").ID
		mustRefuse(t, n.Do(post, "/v1/jobs", jobBody(data, needing(101))), http.StatusRequestEntityTooLarge, "--memory-limit")

		n.Submit(probe, data, needing(60))
		receive(t, g.entered, "the first job")
		second := n.Submit(probe, data, needing(60)).ID
		if job := decode[client.Job](t, n.Do(get, "/v1/jobs/"+second+"?wait=0.2", nil).Body); job.Status != client.Queued {
			t.Errorf("a job that does not fit beside another is %s", job.Status)
		}
		g.letOneGo()
		receive(t, g.entered, "the job that waited")
		n.Submit(probe, data, needing(40))
		receive(t, g.entered, "a job that fits beside it")
	})
}

func TestLargeJobsFindALargeWorker(t *testing.T) {
	t.Parallel()
	place, g := storetest.Shared(t), newGate()
	api := start(t, place, nil, apiOnly)
	small := start(t, place, g.script, workerOnly, memoryOf(100))
	data := api.UploadMatrix(noise(20), "").ID
	mustRefuse(t, api.Do(post, "/v1/jobs", jobBody(data, needing(500))), http.StatusRequestEntityTooLarge, "100 B")

	start(t, place, g.script, workerOnly, oneWorker, memoryOf(1000))
	first := api.Submit(probe, data, needing(500)).ID
	receive(t, g.entered, "the large worker to be busy")
	jobs := []string{first, api.Submit(probe, data, needing(500)).ID, api.Submit(probe, data, needing(500)).ID}
	eventually(t, "the small worker to pass one on", func() bool { return strings.Contains(small.log.String(), "passed to a larger worker") })
	for range jobs {
		g.letOneGo()
	}
	for _, id := range jobs {
		api.mustEndAs(id, client.Succeeded)
	}
	small.mustShowMetric(`icad_job_wait_seconds_count{kind="ica"} 0`)
	mustRefuse(t, small.Do(get, "/v1/jobs", nil), http.StatusNotFound, "no such route")
}

func TestFailuresEndOnlyTheirJob(t *testing.T) {
	onBoth(t, func(t *testing.T, place storetest.Place) {
		n := start(t, place, func(ctx context.Context, label string, _ engine.Progress) error {
			switch label {
			case "panic":
				panic("private detail")
			case "refuse":
				return fault.Invalidf("components", "the rank is 3, at \x00\xff")
			case "hold":
				<-ctx.Done()
			}
			return ctx.Err()
		}, oneWorker)
		data := n.UploadMatrix(noise(small), "").ID
		if why := n.RunFailed(probe, data, labelled("panic")); why.Code != "internal" || strings.Contains(why.Message, "private") || !strings.Contains(n.log.String(), "private detail") {
			t.Errorf("a panic gives %+v; its detail belongs in the log alone", why)
		}
		if why := n.RunFailed(probe, data, icadtest.Params{"label": "hold", "timeout_seconds": 0.01}); why.Code != "timeout" {
			t.Errorf("a timeout gives %+v", why)
		}
		mustRefuse(t, n.Do(post, "/v1/separate?label=refuse", icadtest.NPY(noise(small))), http.StatusUnprocessableEntity, "components: the rank is 3")
		n.Run(probe, data, nil)
		n.mustShowMetric(`icad_jobs_total{kind="ica",status="failed"} 3`)
	})
}

func TestShutdown(t *testing.T) {
	onBoth(t, func(t *testing.T, place storetest.Place) {
		g := newGate()
		n := start(t, place, g.script, oneWorker)
		data := n.UploadMatrix(noise(small), "").ID
		finishes, waits := n.Submit(probe, data, labelled("hold")).ID, n.Submit(probe, data, labelled("hold")).ID
		receive(t, g.entered, "the first job")
		closed := make(chan error)
		go func() { closed <- n.daemon.Close(context.Background()) }()
		eventually(t, "shutdown to begin", func() bool { return strings.Contains(n.log.String(), "taking no more jobs") })
		g.letOneGo()
		must(t, receive(t, closed, "the daemon to stop"))

		// Being interrupted by a shutdown is never held against a job.
		for range 6 {
			n = start(t, place, g.script)
			receive(t, g.entered, "the second job")
			n.stop()
		}
		g.letOneGo()
		n = start(t, place, g.script)
		n.mustEndAs(finishes, client.Succeeded)
		n.mustEndAs(waits, client.Succeeded)
		n.mustShowMetric(`icad_jobs_reaped_total 0`)
	})
}

// Not parallel: it takes every core.
func TestAHealthyJobKeepsItsLeaseUnderFullLoad(t *testing.T) {
	const ttl = time.Second
	place, runs := storetest.Shared(t), make(chan struct{}, 10)
	api, _ := startApart(t, place, func(context.Context, string, engine.Progress) error {
		runs <- struct{}{}
		var spinners sync.WaitGroup
		for range 2 * runtime.GOMAXPROCS(0) {
			spinners.Go(func() {
				for began := time.Now(); time.Since(began) < 5*ttl/2; {
				}
			})
		}
		spinners.Wait()
		return nil
	}, leaseOf(ttl))
	api.Run(probe, api.UploadMatrix(noise(small), "").ID, nil)
	if len(runs) != 1 {
		t.Errorf("the job ran %d times", len(runs))
	}
}

func TestAFrozenWorkerCannotPublishOverItsSuccessor(t *testing.T) {
	t.Parallel()
	place, lease := storetest.Shared(t), leaseOf(time.Second)
	link := storetest.NewLink(t, place.DatabaseURL)
	api := start(t, place, nil, apiOnly, lease)
	frozenGate, successorGate := newGate(), newGate()
	frozen := start(t, place, func(_ context.Context, label string, progress engine.Progress) error {
		return frozenGate.script(t.Context(), label, progress) // It is deaf to its own context.
	}, workerOnly, lease, func(c *daemon.Config) { c.DatabaseURL, c.Version = link.URL, "frozen" })
	job := api.Submit(probe, api.UploadMatrix(noise(large), "").ID, labelled("hold")).ID
	receive(t, frozenGate.entered, "the first worker")
	link.Cut()
	start(t, place, successorGate.script, workerOnly, lease, func(c *daemon.Config) { c.Version = "successor" })
	receive(t, successorGate.entered, "the successor")

	frozenGate.letOneGo()
	eventually(t, "the first worker to try to publish", func() bool { return strings.Contains(frozen.log.String(), "job waits for the store") })
	link.Mend()
	eventually(t, "the first worker to give up", func() bool { return strings.Contains(frozen.log.String(), "job dropped") })
	if status := api.job(job).Status; status != client.Running {
		t.Errorf("while the successor runs it, the job is %s", status)
	}
	successorGate.letOneGo()
	if result := string(api.mustEndAs(job, client.Succeeded).Result); !strings.Contains(result, "successor") {
		t.Errorf("the result is %s", result)
	}
	api.mustHold(job, noise(large))
}

const placeVariable = "ICAD_TEST_DOOMED_WORKER"

// TestMain lets the test binary be a worker, which a job labelled exit kills with no goodbye.
func TestMain(m *testing.M) {
	fields := strings.Split(os.Getenv(placeVariable), "\n")
	if len(fields) != 3 {
		os.Exit(m.Run())
	}
	config := configAt(storetest.Place{DataDir: fields[0], DatabaseURL: fields[1], BlobURL: fields[2]}, func(_ context.Context, label string, _ engine.Progress) error {
		if label == "exit" {
			os.Exit(killedByJob)
		}
		time.Sleep(50 * time.Millisecond) // Long enough to die beside it.
		return nil
	}, leaseOf(300*time.Millisecond))
	if _, err := daemon.Start(context.Background(), config); err != nil {
		panic(err)
	}
	time.Sleep(patience)
}

const killedByJob = 42

func TestAJobThatKillsItsWorkerFails(t *testing.T) {
	onBoth(t, func(t *testing.T, place storetest.Place) {
		n := start(t, place, nil, apiOnly)
		data := n.UploadMatrix(noise(small), "").ID
		before, poison, after := n.Submit(probe, data, nil).ID, n.Submit(probe, data, labelled("exit")).ID, n.Submit(probe, data, nil).ID
		n.stop()
		for range 5 {
			worker := exec.CommandContext(t.Context(), os.Args[0])
			worker.Env = append(os.Environ(), placeVariable+"="+place.DataDir+"\n"+place.DatabaseURL+"\n"+place.BlobURL)
			if output, _ := worker.CombinedOutput(); worker.ProcessState.ExitCode() != killedByJob {
				t.Fatalf("the worker ended with %v: %s", worker.ProcessState, output)
			}
		}
		n = start(t, place, nil, leaseOf(time.Second))
		if why := n.mustEndAs(poison, client.Failed).Error; why.Code != "worker_lost" {
			t.Errorf("the job failed with %+v", why)
		}
		n.mustEndAs(before, client.Succeeded)
		n.mustEndAs(after, client.Succeeded)
	})
}
