package daemon

import (
	"cmp"
	"errors"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/jobs"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/kinds"
	"github.com/icad-project/icad/internal/store"
)

// NoWorkers is the value of Config.Workers for a process that only serves the API.
const NoWorkers = -1

// Config sets up a daemon. A field left at zero takes the value in Defaults.
type Config struct {
	// Listen is host:port; port 0 picks a free one. An API without tokens listens only on loopback.
	Listen string
	// DataDir holds the SQLite database and the blobs, unless the URLs below place them
	// elsewhere, and always the scratch files and the cache. With SQLite, one daemon uses it at a time.
	DataDir string
	// DatabaseURL names a PostgreSQL database. Empty means SQLite in DataDir.
	DatabaseURL string
	// BlobURL is s3://KEY:SECRET@host:port/bucket/prefix?region=R&tls=false, or file:///folder.
	// Without KEY and SECRET, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY apply. Empty means DataDir.
	BlobURL string

	// Workers is how many jobs run at once, or NoWorkers. They share the cores.
	Workers int
	// WorkerOnly serves only the probes and the metrics.
	WorkerOnly bool
	// MemoryLimit is the bytes that running jobs may take together. Zero means
	// three quarters of the machine's memory, or of the container's.
	MemoryLimit int64

	// TokensFile lists the hashes of the bearer tokens. It is read again when it changes.
	TokensFile string
	// TLSCert and TLSKey are PEM files. With both, the daemon serves HTTPS.
	TLSCert, TLSKey string
	// Quota is the bytes that an owner may store, unless the tokens file gives another. Zero means no limit.
	Quota int64

	// MaxUpload bounds an upload in bytes, before and after decompression.
	MaxUpload int64
	// MaxRequest bounds any other request body, in bytes.
	MaxRequest int64
	// MaxComponents and MaxJADEComponents bound the size of a model.
	MaxComponents, MaxJADEComponents int
	// MaxQueued is how many jobs may wait before submissions get a 429.
	MaxQueued int
	// StallTimeout ends an upload or a download that makes no progress for so long.
	StallTimeout time.Duration

	// CacheSize bounds the local copies of blobs that live in S3, in bytes.
	CacheSize int64
	// Retention deletes ended jobs, and datasets that no job uses, at this age. Zero keeps them.
	Retention time.Duration
	// LeaseTTL is how long a silent worker keeps its job. Shorter recovers sooner,
	// but lets a brief stall discard hours of work.
	LeaseTTL time.Duration
	// Temporary marks a daemon whose DataDir is thrown away when it stops, so nothing is synced to disk.
	Temporary bool

	// Version is recorded in results and metrics.
	Version string
	// Logger receives the log. Nil discards it.
	Logger *slog.Logger
	// Kinds replaces the built-in kinds of job, for tests.
	Kinds []*kind.Kind
}

// Defaults returns the settings that apply where a Config is silent.
func Defaults() Config {
	return Config{
		Listen:            "127.0.0.1:8080",
		Workers:           max(2, parallel.Cores()),
		MaxUpload:         8 << 30,
		MaxRequest:        16 << 20,
		MaxComponents:     1024,
		MaxJADEComponents: 128,
		MaxQueued:         10_000,
		StallTimeout:      time.Minute,
		CacheSize:         20 << 30,
		LeaseTTL:          20 * time.Second,
		Version:           "dev",
	}
}

// complete fills in the defaults, and refuses settings that cannot work.
func (c Config) complete() (Config, error) {
	d := Defaults()
	c.Listen, c.Version = cmp.Or(c.Listen, d.Listen), cmp.Or(c.Version, d.Version)
	c.Workers, c.MemoryLimit = max(0, cmp.Or(c.Workers, d.Workers)), cmp.Or(c.MemoryLimit, machineMemory()/4*3)
	c.MaxUpload, c.MaxRequest, c.MaxQueued = cmp.Or(c.MaxUpload, d.MaxUpload), cmp.Or(c.MaxRequest, d.MaxRequest), cmp.Or(c.MaxQueued, d.MaxQueued)
	c.MaxComponents, c.MaxJADEComponents = cmp.Or(c.MaxComponents, d.MaxComponents), cmp.Or(c.MaxJADEComponents, d.MaxJADEComponents)
	c.StallTimeout, c.LeaseTTL, c.CacheSize = cmp.Or(c.StallTimeout, d.StallTimeout), cmp.Or(c.LeaseTTL, d.LeaseTTL), cmp.Or(c.CacheSize, d.CacheSize)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	if c.Kinds == nil {
		c.Kinds = kinds.All()
	}
	switch {
	case c.MemoryLimit == 0:
		return c, errors.New("the size of this machine's memory is unknown; give --memory-limit")
	case min(c.MemoryLimit, c.MaxUpload, c.MaxRequest, c.CacheSize, c.Quota) < 0,
		min(c.MaxQueued, c.MaxComponents, c.MaxJADEComponents) < 0,
		min(c.StallTimeout, c.LeaseTTL, c.Retention) < 0:
		return c, errors.New("no limit or duration can be negative")
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return c, errors.New("TLS needs both a certificate and its key")
	case c.WorkerOnly && c.DatabaseURL == "":
		return c, errors.New("a worker takes its jobs from a shared database; give --database-url")
	}
	return c, nil
}

func (c Config) storeOptions() store.Options {
	return store.Options{
		DataDir: c.DataDir, DatabaseURL: c.DatabaseURL, BlobURL: c.BlobURL,
		CacheSize: c.CacheSize, Temporary: c.Temporary, Logger: c.Logger,
	}
}

func (c Config) serviceConfig(metrics prometheus.Registerer) jobs.Config {
	return jobs.Config{
		Kinds: c.Kinds, Workers: c.Workers, MemoryLimit: c.MemoryLimit, LeaseTTL: c.LeaseTTL, Retention: c.Retention,
		MaxUpload: c.MaxUpload, MaxComponents: c.MaxComponents, MaxJADEComponents: c.MaxJADEComponents, MaxQueued: c.MaxQueued,
		Version: c.Version, Logger: c.Logger, Metrics: metrics,
	}
}
