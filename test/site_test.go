//go:build unix

package test

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/icad-project/icad/internal/client"
	"github.com/icad-project/icad/internal/icadtest"
)

// node is one icad process, which can be killed and started again.
type node struct {
	*process
	t       *testing.T
	address string
	args    []string
	log     *os.File
}

func (n *node) launch() {
	cmd := exec.Command(binary(n.t), n.args...)
	cmd.Env = environment()
	n.process = start(n.t, cmd, n.log)
}

func (n *node) start() {
	n.t.Helper()
	n.launch()
	n.awaitReady(n.t, n.address)
}

// site is an installation: one process on SQLite and a folder, which is both api and
// worker, or two processes on PostgreSQL and S3.
type site struct {
	*icadtest.Server
	t           *testing.T
	api, worker *node
	store       []string
	log         *os.File
}

// onBothBackEnds runs a test on a site of each sort, whose processes all get the flags.
func onBothBackEnds(t *testing.T, test func(*testing.T, *site), flags ...string) {
	t.Run("sqlite", func(t *testing.T) { test(t, localSite(t, t.TempDir(), flags...)) })
	t.Run("postgres", func(t *testing.T) {
		database, blobs := sharedStore(t)
		test(t, sharedSite(t, database, blobs, flags...))
	})
}

func localSite(t *testing.T, dir string, flags ...string) *site {
	s := &site{t: t, log: logFile(t), store: append([]string{"--data-dir", dir}, flags...)}
	s.api = s.add("serve")
	s.worker = s.api
	return s.connect()
}

func sharedSite(t *testing.T, database, blobs *url.URL, flags ...string) *site {
	store := []string{"--data-dir", t.TempDir(), "--database-url", database.String(), "--blob-url", blobs.String()}
	s := &site{t: t, log: logFile(t), store: append(store, flags...)}
	s.api = s.add("serve", "--workers=0")
	s.worker = s.add("worker")
	return s.connect()
}

func (s *site) add(command ...string) *node {
	n := &node{t: s.t, address: freeAddress(s.t), log: s.log}
	n.args = append(append(command, "--listen", n.address, "--log-level=warn"), s.store...)
	n.start()
	return n
}

func (s *site) connect() *site {
	s.Server = icadtest.Connect(s.t, "http://"+s.api.address, "")
	s.Client.HTTP = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}}
	return s
}

// sharedStore makes an empty database for the test. A store keeps its blobs apart from any other's.
func sharedStore(t *testing.T) (database, blobs *url.URL) {
	server, bucket := os.Getenv("ICAD_TEST_DATABASE_URL"), os.Getenv("ICAD_TEST_BLOB_URL")
	if server == "" || bucket == "" {
		t.Skip("needs PostgreSQL and S3 in ICAD_TEST_DATABASE_URL and ICAD_TEST_BLOB_URL; .ci/with-services provides them")
	}
	execute := func(statement string) {
		conn, err := pgx.Connect(context.Background(), server)
		must(t, err)
		defer conn.Close(context.Background())
		_, err = conn.Exec(context.Background(), statement)
		must(t, err)
	}
	name := "test_" + strings.ToLower(rand.Text())
	execute("CREATE DATABASE " + name)
	t.Cleanup(func() { execute("DROP DATABASE " + name + " WITH (FORCE)") })
	database, err := url.Parse(server)
	must(t, err)
	database.Path = "/" + name
	blobs, err = url.Parse(bucket)
	must(t, err)
	return database, blobs
}

// list returns every page of a collection.
func list[T any](t *testing.T, api *client.Client, path string) []T {
	t.Helper()
	var all []T
	for query := ""; ; {
		var page struct {
			Items []T
			Next  string `json:"next_cursor"`
		}
		must(t, api.Call(t.Context(), http.MethodGet, path+query, nil, &page))
		if all = append(all, page.Items...); page.Next == "" {
			return all
		}
		query = "?cursor=" + url.QueryEscape(page.Next)
	}
}
