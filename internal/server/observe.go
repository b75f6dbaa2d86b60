package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/store"
)

// call is what is known about one request, for its handler and its line in the log.
type call struct {
	id      string
	request *http.Request
	reply   middleware.WrapResponseWriter
	actor   store.Actor
	// created holds the ids of the records that the request made.
	created []slog.Attr
	code    fault.Code
	cause   error
}

type callKey struct{}

func callOf(ctx context.Context) *call {
	c, _ := ctx.Value(callKey{}).(*call)
	return c
}

// observe gives each request an id, a line in the log and its metrics, and survives its panic.
func (s *server) observe() func(http.Handler) http.Handler {
	add := promauto.With(s.Metrics)
	requests := add.NewCounterVec(prometheus.CounterOpts{Name: "icad_http_requests_total", Help: "HTTP requests answered."},
		[]string{"route", "method", "code"})
	durations := add.NewHistogramVec(prometheus.HistogramOpts{
		Name: "icad_http_request_duration_seconds", Help: "Time to answer HTTP requests, any wait included.",
		Buckets: []float64{.001, .0025, .005, .01, .025, .05, .1, .25, 1, 5, 30, 300},
	}, []string{"route"})

	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			began := time.Now()
			c := &call{id: uuid.NewString(), reply: middleware.NewWrapResponseWriter(w, r.ProtoMajor)}
			c.request = r.WithContext(context.WithValue(r.Context(), callKey{}, c))
			w.Header().Set("X-Request-Id", c.id)
			w.Header().Set("X-Content-Type-Options", "nosniff")
			defer func() {
				// Neither label may take a value that the client chose.
				route, method := cmp.Or(chi.RouteContext(r.Context()).RoutePattern(), "unmatched"), r.Method
				if !slices.Contains(methods, method) {
					method = "other"
				}
				requests.WithLabelValues(route, method, strconv.Itoa(c.reply.Status())).Inc()
				durations.WithLabelValues(route).Observe(time.Since(began).Seconds())
				s.log(c, method, route, time.Since(began))
			}()
			defer c.recoverPanic()
			next.ServeHTTP(c.reply, c.request)
		})
	}
}

func (c *call) recoverPanic() {
	p := recover()
	if err, ok := p.(error); ok && errors.Is(err, http.ErrAbortHandler) {
		panic(p)
	}
	if p != nil {
		refuse(c.reply, c.request, fmt.Errorf("panic: %v\n%s", p, debug.Stack()))
	}
}

// log leaves out the path and the query, which may hold a user's names, or a token put there by mistake.
func (s *server) log(c *call, method, route string, took time.Duration) {
	attrs := append(c.created,
		slog.String("request_id", c.id), slog.String("method", method), slog.String("route", route),
		slog.Int("status", c.reply.Status()), slog.Duration("duration", took), slog.Int("bytes", c.reply.BytesWritten()))
	if id, err := uuid.Parse(chi.URLParam(c.request, "id")); err == nil {
		key := "job_id"
		if strings.Contains(route, "/datasets/") {
			key = "dataset_id"
		}
		attrs = append(attrs, slog.String(key, id.String()))
	}
	if c.actor.Owner != "" {
		attrs = append(attrs, slog.String("owner", c.actor.Owner))
	}
	if c.code != "" {
		attrs = append(attrs, slog.String("code", string(c.code)))
	}
	level := slog.LevelInfo
	if c.cause != nil {
		level, attrs = slog.LevelError, append(attrs, slog.Any("error", c.cause))
	} else if route == "/healthz" || route == "/readyz" || route == "/metrics" {
		level = slog.LevelDebug
	}
	s.Logger.LogAttrs(c.request.Context(), level, "request", attrs...)
}

func (s *server) metrics() http.Handler {
	return promhttp.HandlerFor(s.Metrics, promhttp.HandlerOpts{})
}

type health struct {
	Status string `json:"status"`
}

func healthy(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, jsonType, health{"ok"})
}

func (s *server) ready(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 3*time.Second)
	defer cancel()
	if err := s.Service.Ready(ctx); err != nil {
		refuse(w, r, err)
		return
	}
	healthy(w, r)
}
