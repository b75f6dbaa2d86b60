//go:build unix

package test

import (
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"testing"

	"github.com/icad-project/icad/internal/client"
	"github.com/icad-project/icad/internal/icadtest"
	"github.com/icad-project/icad/internal/store/storetest"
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
	t.Run("postgres", func(t *testing.T) { test(t, sharedSite(t, storetest.Shared(t), flags...)) })
}

func localSite(t *testing.T, dir string, flags ...string) *site {
	s := &site{t: t, log: logFile(t), store: append([]string{"--data-dir", dir}, flags...)}
	s.api = s.add("serve")
	s.worker = s.api
	return s.connect()
}

func sharedSite(t *testing.T, place storetest.Place, flags ...string) *site {
	store := []string{"--data-dir", place.DataDir, "--database-url", place.DatabaseURL, "--blob-url", place.BlobURL}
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
