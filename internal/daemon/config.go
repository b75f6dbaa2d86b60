package daemon

import (
	"log/slog"
	"time"

	"github.com/icad-project/icad/internal/jobs/kind"
)

// NoWorkers is the value of Config.Workers for a process that only serves the API.
const NoWorkers = -1

// Config sets up a daemon. A field left at zero takes the value in Defaults.
type Config struct {
	// Listen is host:port; port 0 picks a free one. An API without tokens listens only on loopback.
	Listen string
	// DataDir holds the SQLite database and the blobs, unless the URLs below place them
	// elsewhere, and always the scratch files and the cache. One daemon uses it at a time.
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
		Workers:           4,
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
