package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize"

	"github.com/icad-project/icad/internal/daemon"
)

// daemonDefaults lets flags show and use the daemon's own defaults.
func daemonDefaults() kong.Vars {
	d := daemon.Defaults()
	return kong.Vars{
		"listen":              d.Listen,
		"workers":             strconv.Itoa(d.Workers),
		"max_upload":          byteSize(d.MaxUpload).String(),
		"max_request":         byteSize(d.MaxRequest).String(),
		"max_components":      strconv.Itoa(d.MaxComponents),
		"max_jade_components": strconv.Itoa(d.MaxJADEComponents),
		"max_queued":          strconv.Itoa(d.MaxQueued),
		"stall_timeout":       d.StallTimeout.String(),
		"cache_size":          byteSize(d.CacheSize).String(),
		"lease":               d.LeaseTTL.String(),
	}
}

// byteSize is a flag such as 500MB or 8GiB.
type byteSize int64

func (b *byteSize) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if err != nil || n > math.MaxInt64 {
		return fmt.Errorf("%q is not a size such as 500MB or 8GiB", text)
	}
	*b = byteSize(n)
	return nil
}

func (b byteSize) String() string {
	return strings.NewReplacer(".0 ", "", " ", "").Replace(humanize.IBytes(uint64(b)))
}

// storeFlags say where datasets and jobs are kept.
type storeFlags struct {
	DataDir     string `group:"Storage" default:"icad-data" help:"Folder for scratch files and the cache, and for the database and the blobs unless URLs place them elsewhere."`
	DatabaseURL string `group:"Storage" placeholder:"URL" help:"PostgreSQL database, in place of SQLite: postgres://USER:PASSWORD@host/name."`
	BlobURL     string `group:"Storage" placeholder:"URL" help:"Shared blob store: s3://KEY:SECRET@host:port/bucket/prefix?region=R&tls=false, or file:///folder."`
}

func (f storeFlags) config() daemon.Config {
	return daemon.Config{DataDir: f.DataDir, DatabaseURL: f.DatabaseURL, BlobURL: f.BlobURL, Version: version()}
}

// processFlags are what a server and a worker share.
type processFlags struct {
	storeFlags
	CacheSize       byteSize      `group:"Storage" default:"${cache_size}" help:"Disk for local copies of blobs that live in S3."`
	MemoryLimit     byteSize      `group:"Jobs" placeholder:"SIZE" help:"Memory that running jobs may take together. The default is three quarters of the machine's, or the container's."`
	Lease           time.Duration `group:"Jobs" default:"${lease}" help:"How long a silent worker keeps its job before another takes it."`
	ShutdownTimeout time.Duration `group:"Jobs" default:"25s" help:"How long a stopping process lets work finish. Jobs that still run then go back to the queue."`
	TLSCert         string        `group:"Access" placeholder:"FILE" and:"tls" help:"PEM certificate chain, for HTTPS."`
	TLSKey          string        `group:"Access" placeholder:"FILE" and:"tls" help:"PEM private key, for HTTPS."`
	LogLevel        slog.Level    `group:"Log" default:"info" help:"Least level to log: debug, info, warn or error."`
	LogFormat       string        `group:"Log" default:"text" enum:"text,json" help:"Form of the log: text or json."`
}

// run keeps a daemon up until ctx ends.
func (f processFlags) run(ctx context.Context, c console, config daemon.Config) error {
	config.CacheSize, config.MemoryLimit = int64(f.CacheSize), int64(f.MemoryLimit)
	config.LeaseTTL, config.TLSCert, config.TLSKey = f.Lease, f.TLSCert, f.TLSKey
	config.Logger = f.logger(c)
	d, err := daemon.Start(ctx, config)
	if err != nil {
		return err
	}
	config.Logger.Info("ready", "url", d.URL(), "version", config.Version, "data_dir", config.DataDir)
	<-ctx.Done()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), f.ShutdownTimeout)
	defer cancel()
	return d.Close(grace)
}

func (f processFlags) logger(c console) *slog.Logger {
	options := &slog.HandlerOptions{Level: f.LogLevel}
	if f.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(c.log, options))
	}
	return slog.New(slog.NewTextHandler(c.log, options))
}

// limitFlags bound what a request may ask for.
type limitFlags struct {
	MaxUpload         byteSize `group:"Limits" default:"${max_upload}" help:"Largest upload, before and after decompression."`
	MaxComponents     uint16   `group:"Limits" default:"${max_components}" help:"Most components in a model."`
	MaxJADEComponents uint16   `group:"Limits" default:"${max_jade_components}" help:"Most components for JADE, whose memory grows as their fourth power."`
}

func (f limitFlags) apply(config *daemon.Config) {
	config.MaxUpload = int64(f.MaxUpload)
	config.MaxComponents, config.MaxJADEComponents = int(f.MaxComponents), int(f.MaxJADEComponents)
}

type serveCommand struct {
	Listen     string   `group:"Access" default:"${listen}" help:"Address to serve on. Any but a loopback address needs --tokens-file."`
	TokensFile string   `group:"Access" placeholder:"FILE" help:"Hashes of the bearer tokens, as icad token writes them. It is read again when it changes."`
	Quota      byteSize `group:"Access" placeholder:"SIZE" help:"Storage for each owner whose token names no quota. The default is no limit."`
	Workers    uint16   `group:"Jobs" default:"${workers}" help:"How many jobs run at once; they share the cores. 0 serves the API only."`
	processFlags
	Retention time.Duration `group:"Storage" placeholder:"AGE" help:"Delete ended jobs and unused datasets at this age, such as 720h. The default keeps them."`
	limitFlags
	MaxRequest   byteSize      `group:"Limits" default:"${max_request}" help:"Largest request body other than an upload."`
	MaxQueued    uint32        `group:"Limits" default:"${max_queued}" help:"Waiting jobs at which submissions get a 429."`
	StallTimeout time.Duration `group:"Limits" default:"${stall_timeout}" help:"How long an upload or a download may make no progress."`
}

func (s *serveCommand) Run(ctx context.Context, c console) error {
	config := s.config()
	config.Listen, config.TokensFile, config.Quota = s.Listen, s.TokensFile, int64(s.Quota)
	config.Workers = int(s.Workers)
	if s.Workers == 0 {
		config.Workers = daemon.NoWorkers
	}
	s.apply(&config)
	config.MaxRequest, config.MaxQueued = int64(s.MaxRequest), int(s.MaxQueued)
	config.StallTimeout, config.Retention = s.StallTimeout, s.Retention
	return s.run(ctx, c, config)
}

type workerCommand struct {
	Listen  string `group:"Access" default:"127.0.0.1:8081" help:"Address for the probes and the metrics."`
	Workers uint16 `group:"Jobs" default:"${workers}" help:"How many jobs run at once; they share the cores."`
	processFlags
	limitFlags
}

func (w *workerCommand) Validate() error {
	if w.DatabaseURL == "" || w.BlobURL == "" {
		return errors.New("a worker shares its store with a server, so it needs --database-url and --blob-url")
	}
	if w.Workers == 0 {
		return errors.New("--workers must be at least 1")
	}
	return nil
}

func (w *workerCommand) Run(ctx context.Context, c console) error {
	config := w.config()
	config.Listen, config.Workers, config.WorkerOnly = w.Listen, int(w.Workers), true
	w.apply(&config)
	return w.run(ctx, c, config)
}
