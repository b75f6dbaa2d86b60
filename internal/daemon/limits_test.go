package daemon_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/client"
	"github.com/icad-project/icad/internal/daemon"
	"github.com/icad-project/icad/internal/icadtest"
	"github.com/icad-project/icad/internal/store/storetest"
)

// begin sends the start of a request, and leaves the connection open.
func (n *node) begin(methodAndPath, header, body string) net.Conn {
	conn, err := net.Dial("tcp", n.daemon.Addr())
	must(n.t, err)
	n.t.Cleanup(func() { conn.Close() })
	must(n.t, conn.SetDeadline(time.Now().Add(patience)))
	_, err = fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: localhost\r\n%s\r\n\r\n%s", methodAndPath, header, body)
	must(n.t, err)
	return conn
}

func replyOn(t *testing.T, conn net.Conn) icadtest.Reply {
	t.Helper()
	reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
	must(t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	must(t, err)
	return icadtest.Reply{Status: reply.StatusCode, Header: reply.Header, Body: body}
}

func TestSizeLimits(t *testing.T) {
	t.Parallel()
	file, place := icadtest.NPY(noise(1000)), storetest.Local(t)
	n := start(t, place, nil, func(c *daemon.Config) { c.MaxUpload, c.MaxRequest = int64(len(file)), 1000 })
	chunked := func(body string) string { return fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(body), body) }

	// No body follows these two, so they are refused on their headers alone.
	mustRefuse(t, replyOn(t, n.begin("POST /v1/datasets", "Content-Length: 9000000000", "")), http.StatusRequestEntityTooLarge, "--max-upload")
	mustRefuse(t, replyOn(t, n.begin("POST /v1/jobs", "Content-Length: 9000000000", "")), http.StatusRequestEntityTooLarge, "limit of 1000 B")
	mustRefuse(t, replyOn(t, n.begin("POST /v1/datasets", "Transfer-Encoding: chunked", chunked(string(file)+"x"))), http.StatusRequestEntityTooLarge, "--max-upload")
	mustRefuse(t, replyOn(t, n.begin("POST /v1/jobs", "Transfer-Encoding: chunked", chunked(strings.Repeat(" ", 1001)))), http.StatusRequestEntityTooLarge, "limit")
	mustRefuse(t, n.Do(post, "/v1/jobs", []byte("["+strings.Repeat("1,", 400)+"1]")), http.StatusRequestEntityTooLarge, "83 values")

	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write(icadtest.NPY(mat.NewDense(large, 4, nil)))
	must(t, err)
	must(t, packer.Close())
	mustRefuse(t, n.Do(post, "/v1/datasets", packed.Bytes()), http.StatusRequestEntityTooLarge, "")

	if left := blobFiles(t, place); len(left) > 0 {
		t.Errorf("refused uploads left %v", left)
	}
	n.Upload(file, "")
}

func TestQueueLimit(t *testing.T) {
	onBoth(t, func(t *testing.T, place storetest.Place) {
		n := start(t, place, nil, apiOnly, func(c *daemon.Config) { c.MaxQueued = 2 })
		data := n.UploadMatrix(noise(small), "").ID
		mustAnswer(t, n.Do(post, "/v1/jobs", jobBody(data, nil), "Idempotency-Key", "k"), http.StatusAccepted)
		second := n.Submit(probe, data, nil)
		full := n.Do(post, "/v1/jobs", jobBody(data, nil))
		mustRefuse(t, full, http.StatusTooManyRequests, "queue is full")
		if full.Header.Get("Retry-After") == "" {
			t.Error("Retry-After is missing")
		}
		mustAnswer(t, n.Do(post, "/v1/jobs", jobBody(data, nil), "Idempotency-Key", "k"), http.StatusAccepted)
		must(t, n.Client.Cancel(t.Context(), second.ID))
		n.Submit(probe, data, nil)
	})
}

func TestQuota(t *testing.T) {
	onBoth(t, func(t *testing.T, place storetest.Place) {
		keys, file := newKeyring(t), icadtest.NPY(noise(1000))
		// An upload takes twice its size, and a job's copy once more.
		tight := keys.issue(daemon.Grant{Owner: "tight", Quota: int64(len(file)) * 7 / 2})
		second, other := keys.issue(daemon.Grant{Owner: "tight"}), keys.issue(daemon.Grant{Owner: "other"})
		n := start(t, place, nil, keys.use)
		lab := n.As(tight)
		data := lab.Upload(file, "").ID
		mustRefuse(t, n.As(second).Do(post, "/v1/datasets", file), http.StatusRequestEntityTooLarge, "quota")
		lab.Run(probe, data, nil)
		mustRefuse(t, lab.Do(post, "/v1/datasets", file), http.StatusRequestEntityTooLarge, "quota")
		if why := lab.RunFailed(probe, data, nil); !strings.Contains(why.Message, "quota") {
			t.Errorf("a job past the quota failed with %v", why)
		}
		n.As(other).Upload(file, "")
		must(t, lab.Client.DeleteDataset(t.Context(), data))
		lab.Upload(file, "")
	})
}

func TestStalls(t *testing.T) {
	t.Parallel()
	const stall = 500 * time.Millisecond
	g := newGate()
	n := start(t, storetest.Local(t), g.script, func(c *daemon.Config) { c.StallTimeout = stall })
	upload := n.begin("POST /v1/datasets", "Content-Length: 1000", "1,2\n")
	data := n.UploadMatrix(noise(10*large), "").ID
	n.begin("GET /v1/datasets/"+data+"/original", "Accept: */*", "") // It is never read, and outgrows the socket's buffers.

	// A transfer that keeps moving, and then a wait, each last longer than a stall.
	file := icadtest.NPY(noise(small))
	slow := n.begin("POST /v1/separate?label=hold", fmt.Sprint("Content-Length: ", len(file)), "")
	for piece := range slices.Chunk(file, len(file)/12) {
		time.Sleep(stall / 10)
		_, err := slow.Write(piece)
		must(t, err)
	}
	receive(t, g.entered, "the job to start")
	time.Sleep(stall * 3 / 2)
	g.letOneGo()
	if job := decode[client.Job](t, mustAnswer(t, replyOn(t, slow), http.StatusOK).Body); job.Status != client.Succeeded {
		t.Errorf("the slow upload's job is %s", job.Status)
	}

	mustRefuse(t, replyOn(t, upload), http.StatusRequestTimeout, "no progress")
	eventually(t, "the stalled download to be dropped", func() bool { return strings.Contains(n.log.String(), "route=/v1/datasets/{id}/original") })
	if strings.Contains(n.log.String(), "level=ERROR") {
		t.Error("a client's stall is logged as the server's error")
	}
}
