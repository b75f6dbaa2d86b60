//go:build unix

// Package test tries the built icad binary from outside: the commands in the manual,
// crashes and outages, and the deployment files.
package test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/icad-project/icad/internal/client"
)

// root is the top of the checkout.
const root = ".."

var binDir string

func TestMain(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "icad-test-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

var build = sync.OnceValue(func() error {
	// The go command reuses a test's result until something that it imported or opened changes.
	if _, err := os.ReadDir(root + "/cmd/icad"); err != nil {
		return err
	}
	if out, err := exec.Command("go", "build", "-ldflags=-w", "-o", binDir, root+"/cmd/icad").CombinedOutput(); err != nil {
		return fmt.Errorf("building icad: %w\n%s", err, out)
	}
	return nil
})

// binary returns the path of icad, which is built on first use.
func binary(t *testing.T) string {
	t.Helper()
	if testing.Short() {
		t.Skip("builds and runs the binary")
	}
	must(t, build())
	return filepath.Join(binDir, "icad")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// need skips the test unless the programs are on PATH.
func need(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("needs %s on PATH", program)
		}
	}
}

// environment is this process's, without any of icad's own settings.
func environment(extra ...string) []string {
	kept := slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "ICAD_") })
	return append(kept, extra...)
}

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// process is a program in the background, with any children.
type process struct {
	pid   int
	ended chan struct{}
	err   error
}

// start runs a command, at most until the test ends.
func start(t *testing.T, cmd *exec.Cmd, log io.Writer) *process {
	t.Helper()
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(t, cmd.Start())
	p := &process{pid: cmd.Process.Pid, ended: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		close(p.ended)
	}()
	t.Cleanup(p.kill)
	return p
}

func (p *process) running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

func (p *process) signal(signal syscall.Signal) {
	if p.running() {
		_ = syscall.Kill(-p.pid, signal) // It may end by itself at this very moment.
	}
}

// kill is kill -9.
func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	<-p.ended
}

// eventually retries until try succeeds, and fails the test after two minutes.
func eventually(t *testing.T, what string, try func(context.Context) error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		err := try(ctx)
		if err == nil {
			return
		}
		if ctx.Err() != nil {
			t.Fatalf("waiting for %s: %v", what, err)
		}
		time.Sleep(pause)
	}
}

func (p *process) awaitReady(t *testing.T, address string) {
	t.Helper()
	api := client.Client{URL: "http://" + address}
	eventually(t, "the daemon to be ready", func(ctx context.Context) error {
		if !p.running() {
			t.Fatalf("the daemon ended while starting: %v", p.err)
		}
		return api.Call(ctx, http.MethodGet, "/readyz", nil, nil)
	})
}

// logFile returns a file for the output of processes, whose end is shown if the test fails.
func logFile(t *testing.T) *os.File {
	t.Helper()
	file, err := os.OpenFile(filepath.Join(t.TempDir(), "log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	must(t, err)
	t.Cleanup(func() {
		file.Close()
		if text, _ := os.ReadFile(file.Name()); t.Failed() {
			t.Logf("the log ends:\n%s", text[max(0, len(text)-6000):])
		}
	})
	return file
}
