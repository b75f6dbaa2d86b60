package icadtest

import (
	"context"
	"errors"
	"log/slog"
	"testing"

	"github.com/icad-project/icad/internal/daemon"
)

// Start runs a daemon in this process, on a free port and an empty store, until the
// test ends. Each configure function may change its settings first. The daemon's
// errors appear in the test's log.
func Start(t testing.TB, configure ...func(*daemon.Config)) *Server {
	t.Helper()
	config := daemon.Config{
		Listen:    "127.0.0.1:0",
		DataDir:   t.TempDir(),
		Temporary: true,
		Logger:    slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError})),
	}
	for _, change := range configure {
		change(&config)
	}
	d, err := daemon.Start(t.Context(), config)
	if err != nil {
		t.Fatalf("starting the daemon: %v", err)
	}
	t.Cleanup(func() {
		// The test's context has ended by now, so running jobs are not waited for.
		if err := d.Close(t.Context()); err != nil && !errors.Is(err, context.Canceled) {
			t.Errorf("stopping the daemon: %v", err)
		}
	})
	return Connect(t, d.URL(), "")
}
