package jobs

import (
	"context"
	"math"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/icad-project/icad/internal/store"
)

type metrics struct {
	ended          *prometheus.CounterVec
	duration, wait *prometheus.HistogramVec
	running        prometheus.Gauge
	reaped         prometheus.Counter
	uploadBytes    prometheus.Counter
}

func newMetrics(s *Service) *metrics {
	add := promauto.With(s.config.Metrics)
	byKind := func(name, help string) *prometheus.HistogramVec {
		buckets := []float64{.005, .025, .1, .25, 1, 2.5, 10, 30, 60, 300, 900, 3600, 14400}
		return add.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, []string{"kind"})
	}
	m := &metrics{
		ended:       add.NewCounterVec(prometheus.CounterOpts{Name: "icad_jobs_total", Help: "Jobs that this process ended."}, []string{"kind", "status"}),
		duration:    byKind("icad_job_duration_seconds", "Time for which jobs ran."),
		wait:        byKind("icad_job_wait_seconds", "Time from a job's submission to its start."),
		running:     add.NewGauge(prometheus.GaugeOpts{Name: "icad_jobs_running", Help: "Jobs that this process is running."}),
		reaped:      add.NewCounter(prometheus.CounterOpts{Name: "icad_jobs_reaped_total", Help: "Jobs that this process took from a dead or silent worker."}),
		uploadBytes: add.NewCounter(prometheus.CounterOpts{Name: "icad_upload_bytes_total", Help: "Bytes of uploaded files received."}),
	}
	add.NewGauge(prometheus.GaugeOpts{Name: "icad_workers", Help: "Jobs that this process can run at once."}).Set(float64(s.config.Workers))
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "icad_jobs_queued", Help: "Jobs waiting in the whole cluster; NaN while the database is out of reach."}, func() float64 {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		queued, err := s.store.CountQueued(ctx)
		if err != nil {
			return math.NaN()
		}
		return float64(queued)
	})
	// A series that appears with its first event hides that event from rate().
	for _, k := range s.kinds {
		m.duration.WithLabelValues(k.Name)
		m.wait.WithLabelValues(k.Name)
		for _, status := range []store.Status{store.Succeeded, store.Failed, store.Cancelled} {
			m.endedAs(k.Name, status)
		}
	}
	return m
}

func (m *metrics) endedAs(kind string, status store.Status) prometheus.Counter {
	return m.ended.WithLabelValues(kind, string(status))
}
