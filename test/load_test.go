//go:build unix

package test

import (
	"context"
	"flag"
	"fmt"
	"regexp"
	"strconv"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/icad-project/icad/internal/client"
	"github.com/icad-project/icad/internal/engine/simulate"
	"github.com/icad-project/icad/internal/icadtest"
)

var jobCount = flag.Int("jobs", 500, "how many jobs TestManySmallJobs runs on each back end")

// metric adds up the series of a process whose name and labels match a pattern.
func (n *node) metric(pattern string) (sum float64) {
	page := icadtest.Connect(n.t, "http://"+n.address, "").Get("/metrics")
	for _, match := range regexp.MustCompile(`(?m)^`+pattern+` (\S+)$`).FindAllSubmatch(page, -1) {
		value, err := strconv.ParseFloat(string(match[1]), 64)
		must(n.t, err)
		sum += value
	}
	return sum
}

// TestManySmallJobs shows that the jobs of 50 clients each end once, and leave nothing
// behind in the processes. The long form is
//
//	.ci/with-services go test ./test -run TestManySmallJobs -jobs 10000 -v
func TestManySmallJobs(t *testing.T) {
	onBothBackEnds(t, func(t *testing.T, s *site) {
		data := s.UploadMatrix(simulate.NewMixture(simulate.Rand(1), 200, 3, simulate.Repeat(simulate.Laplace, 3)...).X, "")
		var acknowledged sync.Map
		runJobs := func(from, to int) {
			var clients errgroup.Group
			clients.SetLimit(50)
			for i := from; i < to; i++ {
				clients.Go(func() error {
					job, err := s.Client.Submit(t.Context(), client.JobRequest{Kind: "ica", DatasetID: data.ID, Params: icadtest.Params{"seed": i}})
					if err == nil {
						acknowledged.Store(job.ID, true)
						_, err = s.Client.Wait(t.Context(), job.ID)
					}
					return err
				})
			}
			must(t, clients.Wait())
			s.Client.HTTP.CloseIdleConnections()
		}
		// The first fifth fills the pools and caches.
		runJobs(0, *jobCount/5)
		checks := []func(){s.api.expectNoGrowth()}
		if s.worker != s.api {
			checks = append(checks, s.worker.expectNoGrowth())
		}
		runJobs(*jobCount/5, *jobCount)
		for _, check := range checks {
			check()
		}

		jobs := list[client.Job](t, s.Client, "/v1/jobs")
		for _, job := range jobs {
			if _, known := acknowledged.LoadAndDelete(job.ID); !known || job.Status != client.Succeeded {
				t.Fatalf("the job %s (known and not seen before: %t) ended as %s: %v", job.ID, known, job.Status, job.Error)
			}
		}
		ran, ended := s.worker.metric(`icad_job_wait_seconds_count\{.*\}`), s.worker.metric(`icad_jobs_total\{.*\}`)
		if want := float64(*jobCount); len(jobs) != *jobCount || ran != want || ended != want {
			t.Errorf("of %d jobs, %d are listed, %g were started and %g ended", *jobCount, len(jobs), ran, ended)
		}
	})
}

// expectNoGrowth notes what a process holds, and returns a check that it holds little more.
func (n *node) expectNoGrowth() func() {
	allowances := map[string]float64{
		"go_goroutines":    20,
		"process_open_fds": 20,
		// The collector's goal follows the live heap. Resident memory also swings with the garbage.
		"go_memstats_next_gc_bytes":     16 << 20,
		"process_resident_memory_bytes": 64 << 20,
	}
	before := map[string]float64{}
	for name := range allowances {
		before[name] = n.metric(name)
	}
	return func() {
		for name, allowance := range allowances {
			var after float64
			eventually(n.t, name+" to settle", func(context.Context) error {
				if after = n.metric(name); after == 0 || after > before[name]+allowance {
					return fmt.Errorf("it went from %.0f to %.0f", before[name], after)
				}
				return nil
			})
			n.t.Logf("%s: %s went from %.0f to %.0f", n.args[0], name, before[name], after)
		}
	}
}
