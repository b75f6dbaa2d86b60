// Package daemon wires the store, the job service and the HTTP server into one process.
package daemon

import (
	"context"
	"errors"
	"runtime"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/icad-project/icad/internal/jobs"
	"github.com/icad-project/icad/internal/server"
	"github.com/icad-project/icad/internal/server/token"
	"github.com/icad-project/icad/internal/store"
)

// Daemon is a running icad.
type Daemon struct {
	store   *store.Store
	service *jobs.Service
	web     *listener

	closing  sync.Once
	closeErr error
}

// Start opens the store and begins to serve. The context governs start-up only.
func Start(ctx context.Context, config Config) (*Daemon, error) {
	config, err := config.complete()
	if err != nil {
		return nil, err
	}
	var tokens *token.File
	if config.TokensFile != "" {
		if tokens, err = token.Open(config.TokensFile, config.Logger); err != nil {
			return nil, err
		}
	}
	d, metrics := &Daemon{}, newRegistry(config.Version)
	// A store that is in use explains more than the port that is in use with it.
	var listenErr error
	d.web, listenErr = listen(ctx, config)
	if errors.Is(listenErr, errExposed) {
		return nil, listenErr
	}
	if d.store, err = store.Open(ctx, config.storeOptions()); err != nil {
		return nil, errors.Join(err, d.web.abandon())
	}
	if err = listenErr; err == nil {
		d.service, err = jobs.Start(ctx, d.store, config.serviceConfig(metrics))
	}
	if err != nil {
		return nil, errors.Join(err, d.web.abandon(), d.store.Close())
	}
	tuneRuntime(config.Workers)
	d.web.serve(server.New(server.Config{
		Service: d.service, Tokens: tokens, WorkerOnly: config.WorkerOnly, Quota: config.Quota,
		MaxRequest: config.MaxRequest, StallTimeout: config.StallTimeout, Logger: config.Logger, Metrics: metrics,
	}))
	return d, nil
}

func newRegistry(version string) *prometheus.Registry {
	build := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "icad_build_info", Help: "Always 1. Its labels give the versions of icad and Go.",
		ConstLabels: prometheus.Labels{"version": version, "go_version": runtime.Version()},
	})
	build.Set(1)
	registry := prometheus.NewRegistry()
	registry.MustRegister(build, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return registry
}

// Addr returns the host:port on which the daemon listens.
func (d *Daemon) Addr() string { return d.web.socket.Addr().String() }

// URL returns the base of the daemon's addresses, with no trailing slash.
func (d *Daemon) URL() string { return d.web.scheme + "://" + d.Addr() }

// Close stops taking work and lets requests and running jobs finish until ctx ends.
// Jobs that are still running then go back to the queue. Later calls do nothing.
func (d *Daemon) Close(ctx context.Context) error {
	d.closing.Do(func() {
		finishRequests := d.web.stopAccepting()
		// Requests that wait for a job end only once the service has stopped.
		err := d.service.Stop(ctx)
		finishRequests(ctx)
		d.closeErr = errors.Join(err, d.store.Close())
	})
	return d.closeErr
}
