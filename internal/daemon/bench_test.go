package daemon_test

import (
	"net/http"
	"runtime"
	"testing"

	"github.com/icad-project/icad/internal/client"
	"github.com/icad-project/icad/internal/daemon"
	"github.com/icad-project/icad/internal/icadtest"
	"github.com/icad-project/icad/internal/store/storetest"
)

// BenchmarkOverhead times jobs that compute nothing, from submission to result.
func BenchmarkOverhead(b *testing.B) {
	for name, place := range map[string]func(testing.TB) storetest.Place{"sqlite": storetest.Local, "postgres": storetest.Shared} {
		b.Run(name, func(b *testing.B) {
			s := icadtest.Start(b, func(c *daemon.Config) { *c = configAt(place(b), nil) })
			s.Client.HTTP = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}}
			request := client.JobRequest{Kind: probe, DatasetID: s.UploadMatrix(noise(small), "").ID, WaitSeconds: 60}
			run := func(b *testing.B) {
				if job, err := s.Client.Submit(b.Context(), request); err != nil || job.Status != client.Succeeded {
					b.Error(job, err)
				}
			}
			b.Run("one client", func(b *testing.B) {
				for b.Loop() {
					run(b)
				}
			})
			b.Run("fifty clients", func(b *testing.B) {
				b.SetParallelism(max(1, 50/runtime.GOMAXPROCS(0)))
				b.RunParallel(func(pb *testing.PB) {
					for pb.Next() {
						run(b)
					}
				})
			})
		})
	}
}
