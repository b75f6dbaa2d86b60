package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/client"
	"github.com/icad-project/icad/internal/daemon"
	"github.com/icad-project/icad/internal/engine/simulate"
	"github.com/icad-project/icad/internal/icadtest"
	"github.com/icad-project/icad/internal/jobs/kind"
)

// reply is what a command line gave.
type reply struct {
	status   int
	out, log string
}

func icadUntil(ctx context.Context, line string, more ...string) reply {
	var out, log bytes.Buffer
	status := execute(ctx, append(strings.Fields(line), more...), console{out: &out, log: &log})
	return reply{status, out.String(), log.String()}
}

// icad runs a command line that must end with a status.
func icad(t *testing.T, status int, line string, more ...string) reply {
	t.Helper()
	r := icadUntil(t.Context(), line, more...)
	if r.status != status {
		t.Fatalf("icad %s ended with %d, want %d\n%s%s", line, r.status, status, r.out, r.log)
	}
	return r
}

// inEmptyFolder moves the test to a folder with a mixture in x.npy. Nothing may be left in its temporary folder.
func inEmptyFolder(t *testing.T) simulate.Mixture {
	t.Chdir(t.TempDir())
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	t.Cleanup(func() { wantFiles(t, temporary) })
	m := simulate.NewMixture(simulate.Rand(1), 2000, 3, simulate.Repeat(simulate.Laplace, 3)...)
	write(t, "x.npy", icadtest.NPY(m.X))
	return m
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path string, data []byte) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, data, 0o600))
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func readNPY(t *testing.T, path string) *mat.Dense {
	t.Helper()
	m, err := icadtest.ParseNPY(read(t, path))
	must(t, err)
	return m
}

func readJob(t *testing.T, dir string) (job client.Job) {
	t.Helper()
	must(t, json.Unmarshal(read(t, filepath.Join(dir, "job.json")), &job))
	return job
}

func wantFiles(t *testing.T, dir string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	var got []string
	for _, entry := range entries {
		got = append(got, entry.Name())
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s holds %v, want %v", dir, got, want)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestEveryFlagHasAVariable(t *testing.T) {
	must(t, kong.Visit(newParser(console{}).Model, func(node kong.Visitable, next kong.Next) error {
		if flag, ok := node.(*kong.Flag); ok && flag.Name != "help" {
			if want := "ICAD_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_")); !slices.Equal(flag.Envs, []string{want}) {
				return fmt.Errorf("--%s has the variables %v, want %s", flag.Name, flag.Envs, want)
			}
		}
		return next(nil)
	}))
	inEmptyFolder(t)
	t.Setenv("ICAD_OUTPUT", "there")
	t.Setenv("ICAD_SET", "components=2;seed=7")
	icad(t, 0, "separate x.npy --no-report")
	if params := readJob(t, "there").Params; params["components"] != 2.0 || params["seed"] != 7.0 {
		t.Errorf("the job's parameters are %v", params)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	inEmptyFolder(t)
	for _, c := range []struct {
		line   string
		status int
		want   string
	}{
		{"separate x.npy", exitUsage, "--output"},
		{"serve --max-upload plenty", exitUsage, "8GiB"},
		{"serve --tls-cert a.pem", exitUsage, "--tls-key"},
		{"worker", exitUsage, "--database-url"},
		{"serve --listen 0.0.0.0:0", exitFailure, "token"},
		{"separate absent.npy -o out", exitFailure, "absent.npy"},
		{"separate x.npy -o out --server localhost:8080", exitFailure, "must be a URL"},
		{"separate x.npy -o out --exclude blinks", exitFailure, "0,3"},
		{"separate x.npy -o out --set compnents=2", exitFailure, "compnents"},
		{"separate x.npy -o out --set rows=up", exitFailure, "rows"},
		{"separate x.npy -o out --set reject_amplitude=1e-9;sample_rate=100", exitFailure, "x.npy: "},
		{"separate x.npy -o x.npy/out", exitFailure, "not a directory"},
		{"run pca x.npy -o out", exitFailure, "whiten"},
		{"separate x.npy -o partial --exclude 3", exitFailure, "exclude"},
		{"separate x.npy -o partial --save sauces", exitFailure, "sauces"},
	} {
		wantText(t, icad(t, c.status, c.line).log, c.want)
	}
	if _, err := os.Stat("out"); err == nil {
		t.Error("a command that had no result made its output folder")
	}
}

func TestInterruptCancelsTheJob(t *testing.T) {
	inEmptyFolder(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	s := icadtest.Start(t, func(config *daemon.Config) {
		config.Kinds = []*kind.Kind{{
			Name: "endless",
			Plan: func(context.Context, *kind.Request) (int64, error) { return 0, nil },
			Run: func(ctx context.Context, _ *kind.Request) (*kind.Output, error) {
				interrupt()
				<-ctx.Done()
				return nil, ctx.Err()
			},
		}}
	})
	if r := icadUntil(ctx, "run endless x.npy -o out --server", s.URL); r.status != exitInterrupted {
		t.Errorf("an interrupted command gave %+v", r)
	}
	var jobs struct{ Items []client.Job }
	must(t, s.Client.Call(t.Context(), http.MethodGet, "/v1/jobs", nil, &jobs))
	if len(jobs.Items) != 1 || jobs.Items[0].Status != client.Cancelled {
		t.Errorf("the server holds %+v, want one cancelled job", jobs.Items)
	}
}

func TestTokenServerAndHealth(t *testing.T) {
	inEmptyFolder(t)
	token := strings.TrimSpace(icad(t, 0, "token lab --tokens-file tokens").out)
	s := icadtest.Start(t, func(config *daemon.Config) { config.TokensFile = "tokens" })
	wantText(t, icad(t, exitFailure, "separate x.npy -o out --server", s.URL).log, "token")
	t.Setenv("ICAD_TOKEN", token)
	r := icad(t, 0, "separate x.npy -o out --server", s.URL)
	id := readJob(t, "out").ID
	wantText(t, r.out, id)
	if got := s.As(token).Matrix(id, "sources", ""); !mat.Equal(got, readNPY(t, "out/sources.npy")) {
		t.Error("the saved sources are not the server's")
	}
	icad(t, 0, "health --listen", strings.TrimPrefix(s.URL, "http://"))
}

func TestKeptJobSurvivesBackupAndRestore(t *testing.T) {
	inEmptyFolder(t)
	icad(t, 0, "separate x.npy -o fitted --keep store --no-report")
	icad(t, 0, "backup archive --data-dir store")
	icad(t, 0, "restore archive --data-dir restored")
	icad(t, exitFailure, "restore archive --data-dir restored")
	icad(t, 0, "run apply x.npy -o applied --keep restored --no-report --set", "model_job_id="+readJob(t, "fitted").ID)
	if !mat.EqualApprox(readNPY(t, "fitted/sources.npy"), readNPY(t, "applied/sources.npy"), 1e-9) {
		t.Error("the restored model gives other sources")
	}
	icad(t, exitFailure, "backup empty --data-dir nowhere")
	if leftovers, _ := filepath.Glob("empty*"); len(leftovers) > 0 {
		t.Errorf("a failed backup left %v", leftovers)
	}
}

func TestKindsListsParameters(t *testing.T) {
	wantText(t, icad(t, 0, "kinds").out, "whiten", "ica")
	wantText(t, icad(t, 0, "kinds ica").out, "highpass_hz", "picard")
}
