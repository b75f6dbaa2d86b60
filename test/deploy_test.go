//go:build unix

package test

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/icad-project/icad/internal/client"
	"github.com/icad-project/icad/internal/icadtest"
)

// output runs a program to its successful end.
func output(t *testing.T, env []string, program string, args ...string) string {
	t.Helper()
	need(t, program)
	cmd := exec.Command(program, args...)
	cmd.Env = environment(env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(root, name))
	must(t, err)
	return string(text)
}

// A misspelt variable would be ignored in silence.
func TestDeploymentsUseRealSettings(t *testing.T) {
	variable := regexp.MustCompile(`\bICAD_[A-Z_]+`)
	known := variable.FindAllString(output(t, nil, binary(t), "serve", "--help"), -1)
	names := []string{"Dockerfile"}
	must(t, fs.WalkDir(os.DirFS(root), "deploy", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	for _, name := range names {
		for _, used := range variable.FindAllString(read(t, name), -1) {
			if !slices.Contains(known, used) {
				t.Errorf("%s sets %s, which icad does not read", name, used)
			}
		}
	}
}

func TestCompose(t *testing.T) {
	secrets := []string{"POSTGRES_PASSWORD=p", "S3_SECRET=s", "GRAFANA_PASSWORD=g"}
	var project struct {
		Services map[string]struct {
			Image   string
			Command []string
			Volumes []struct{ Type, Source string }
		}
	}
	config := output(t, secrets, "docker-compose", "--file", root+"/deploy/compose/compose.yaml", "config", "--format", "json")
	must(t, json.Unmarshal([]byte(config), &project))
	if len(project.Services) != 6 {
		t.Errorf("there are %d services, want 6", len(project.Services))
	}
	for name, service := range project.Services {
		if service.Image == "icad" {
			output(t, nil, binary(t), append(service.Command, "--help")...)
		}
		for _, volume := range service.Volumes {
			if _, err := os.Stat(volume.Source); volume.Type == "bind" && err != nil {
				t.Errorf("%s mounts a missing file: %v", name, err)
			}
		}
	}
}

func TestKubernetes(t *testing.T) {
	manifests := output(t, nil, "kustomize", "build", root+"/deploy/kubernetes")
	for _, shared := range []string{"image: registry.example.org/icad:", "name: icad-store", "path: /readyz", "runAsNonRoot: true"} {
		if n := strings.Count(manifests, shared); n != 2 {
			t.Errorf("%q is in %d deployments, want both", shared, n)
		}
	}
	for _, file := range []string{"api.yaml", "worker.yaml"} {
		args := regexp.MustCompile(`args: \[(.*)\]`).FindStringSubmatch(read(t, "deploy/kubernetes/"+file))[1]
		output(t, nil, binary(t), append(strings.Split(args, ", "), "--help")...)
	}
}

func TestSystemdUnit(t *testing.T) {
	unit := filepath.Join(t.TempDir(), "icad.service")
	text := strings.ReplaceAll(read(t, "deploy/systemd/icad.service"), "/usr/local/bin/icad", binary(t))
	must(t, os.WriteFile(unit, []byte(text), 0o644))
	// An unknown key is only a warning.
	if complaints := output(t, nil, "systemd-analyze", "verify", unit); strings.Contains(complaints, "icad.service") {
		t.Error(complaints)
	}
}

func TestAlertRules(t *testing.T) {
	output(t, nil, "promtool", "check", "config", "--syntax-only", root+"/deploy/prometheus/prometheus.yml")
	output(t, nil, "promtool", "test", "rules", root+"/deploy/prometheus/alerts_test.yml")
}

// monitoringQueries lists the dashboard's queries, the scaler's, and each metric in an alert.
func monitoringQueries(t *testing.T) []string {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	must(t, json.Unmarshal([]byte(read(t, "deploy/grafana/dashboard.json")), &dashboard))
	queries := regexp.MustCompile(`icad_\w+`).FindAllString(read(t, "deploy/prometheus/alerts.yml"), -1)
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, strings.ReplaceAll(target.Expr, "$__rate_interval", "1m"))
		}
	}
	return append(queries, regexp.MustCompile(`query: (.*)`).FindStringSubmatch(read(t, "deploy/kubernetes/scaling.yaml"))[1])
}

func TestQueriesFindDataInPrometheus(t *testing.T) {
	need(t, "prometheus")
	dir, address, prometheus, log := t.TempDir(), freeAddress(t), freeAddress(t), logFile(t)
	start(t, exec.Command(binary(t), "serve", "--listen", address, "--data-dir", dir+"/icad"), log).awaitReady(t, address)
	config := fmt.Sprintf("scrape_configs: [{job_name: icad, scrape_interval: 200ms, static_configs: [{targets: [%q]}]}]", address)
	must(t, os.WriteFile(dir+"/prometheus.yml", []byte(config), 0o600))
	start(t, exec.Command("prometheus", "--config.file", dir+"/prometheus.yml", "--storage.tsdb.path", dir+"/tsdb", "--web.listen-address", prometheus), log)

	s := icadtest.Connect(t, "http://"+address, "")
	recording := []byte(read(t, "examples/recording.csv"))
	for _, query := range monitoringQueries(t) {
		eventually(t, "data for "+query, func(ctx context.Context) error {
			err := positive(ctx, prometheus, query)
			if err != nil {
				data := s.Upload(recording, "")
				s.Run("whiten", data.ID, nil)
				_ = s.RunFailed("ica", data.ID, icadtest.Params{"reject_amplitude": 1e-6})
			}
			return err
		})
	}
}

// positive checks that a query gives a number above zero. The gauges of jobs may well read zero.
func positive(ctx context.Context, prometheus, query string) error {
	bound := " > 0"
	if strings.Contains(query, "icad_jobs_queued") || strings.Contains(query, "icad_jobs_running") {
		bound = " >= 0"
	}
	var reply struct{ Data struct{ Result []any } }
	api := client.Client{URL: "http://" + prometheus}
	if err := api.Call(ctx, http.MethodGet, "/api/v1/query?query="+url.QueryEscape("("+query+")"+bound), nil, &reply); err != nil {
		return err
	}
	if len(reply.Data.Result) == 0 {
		return fmt.Errorf("no series is%s", bound)
	}
	return nil
}
