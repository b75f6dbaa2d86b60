// Package server is icad's HTTP API: routes, errors, access and metrics.
package server

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"
	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/icad-project/icad/internal/jobs"
	"github.com/icad-project/icad/internal/server/token"
	"github.com/icad-project/icad/internal/server/web"
	"github.com/icad-project/icad/internal/store"
)

// Config sets up the API. Package daemon documents each setting.
type Config struct {
	Service *jobs.Service
	// Tokens is nil for a server that only its own machine can reach.
	Tokens *token.File
	// WorkerOnly serves just the probes and the metrics.
	WorkerOnly   bool
	Quota        int64
	MaxRequest   int64
	StallTimeout time.Duration
	Logger       *slog.Logger
	Metrics      *prometheus.Registry
}

type server struct {
	Config
	api huma.API
}

// New returns the handler of every route.
func New(config Config) http.Handler {
	s := &server{Config: config}
	router := chi.NewRouter()
	router.Use(s.observe(), s.watchStalls, middleware.GetHead)
	router.NotFound(noSuchRoute)
	router.MethodNotAllowed(wrongMethod(router))

	router.Get("/healthz", healthy)
	router.Get("/readyz", s.ready)
	// A worker holds no tokens and shows no data, and is scraped from another machine.
	if s.WorkerOnly && s.Tokens == nil {
		router.Handle("GET /metrics", s.metrics())
		return router
	}
	public := router.With(s.refuseOtherSites)
	private := public.With(s.authenticate)
	private.Handle("GET /metrics", s.metrics())
	if !s.WorkerOnly {
		s.addAPI(private.With(normalizeQuery))
		s.addPages(public)
	}
	return router
}

// addAPI adds the routes that need a token.
func (s *server) addAPI(router chi.Router) {
	s.api = humachi.New(router, apiConfig())
	s.api.UseMiddleware(refuseUnknownQuery)
	s.addDatasetRoutes()
	s.addJobRoutes()
	s.addResultRoutes()
	s.addSeparateRoute()
	s.addFigureRoutes()
	s.addCatalogRoutes()
}

// addPages adds what holds no user's data, and so needs no token: a browser could not send one.
func (s *server) addPages(router chi.Router) {
	s.addDocs(router)
	web.Mount(router, noSuchRoute)
}

// route adds an operation that answers with JSON.
func route[I, O any](s *server, op huma.Operation, handle func(context.Context, store.Actor, *I) (*O, error)) {
	huma.Register(s.api, op, func(ctx context.Context, in *I) (*O, error) {
		call := callOf(ctx)
		out, err := handle(ctx, call.actor, in)
		if err != nil {
			return nil, call.problem(err)
		}
		return out, nil
	})
}

// rawRoute adds an operation that writes its own reply. An error becomes a problem
// reply or, if the reply has begun, breaks the connection, so no client takes a part for the whole.
func rawRoute[I any](s *server, op huma.Operation, handle func(http.ResponseWriter, *http.Request, *I) error) {
	huma.Register(s.api, op, func(_ context.Context, in *I) (*huma.StreamResponse, error) {
		return &huma.StreamResponse{Body: func(ctx huma.Context) {
			r, w := humachi.Unwrap(ctx)
			if err := handle(w, r, in); err != nil {
				refuse(w, r, err)
			}
		}}, nil
	})
}

// reply is the output of an operation that has only a body.
type reply[T any] struct{ Body T }

// orEmpty makes a list that JSON shows as [], not null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// orNull makes a value that JSON shows as null when it is zero.
func orNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
