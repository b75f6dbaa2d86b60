package daemon_test

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/client"
	"github.com/icad-project/icad/internal/icadtest"
	"github.com/icad-project/icad/internal/store/storetest"
)

func TestResultsComeBackAndSurviveARestart(t *testing.T) {
	onBoth(t, func(t *testing.T, place storetest.Place) {
		for _, rows := range []int{small, large} {
			x, first := noise(rows), start(t, place, nil)
			file := icadtest.NPY(x)
			data := first.Upload(file, "name=x.npy&sample_rate=250")
			job := first.Run(probe, data.ID, nil)
			first.stop()

			n := start(t, place, nil)
			shown := decode[struct {
				SHA256 string
				Files  []struct{ URL string }
			}](t, n.Get("/v1/datasets/"+data.ID))
			if want := fmt.Sprintf("%x", sha256.Sum256(file)); shown.SHA256 != want || !bytes.Equal(n.Get(shown.Files[0].URL), file) {
				t.Errorf("the original has changed: sha256 %s, want %s", shown.SHA256, want)
			}
			if !mat.Equal(n.Data(data.ID), x) {
				t.Error("the dataset's values have changed")
			}
			n.mustHold(job.ID, x)
			again := n.job(job.ID)
			if want := fmt.Sprintf(`{"samples":%d,"icad_version":"dev"}`, rows); string(again.Result) != want || again.Params["label"] != "plain" {
				t.Errorf("result %s and params %v, want %s and the defaults", again.Result, again.Params, want)
			}
			if got := n.Components(job.ID); len(got) != 1 || got[0].Kurtosis != 3 {
				t.Errorf("components = %v", got)
			}
			n.stop()
		}
	})
}

func TestPagingAndFilters(t *testing.T) {
	onBoth(t, func(t *testing.T, place storetest.Place) {
		n := start(t, place, nil, apiOnly)
		a, b := n.UploadMatrix(noise(small), "").ID, n.UploadMatrix(noise(small), "").ID
		var want []string
		for _, id := range []string{a, a, a, b, b, b} {
			want = slices.Insert(want, 0, n.Submit(probe, id, nil).ID)
		}
		var got []string
		for query := "limit=2"; ; {
			p := decode[page](t, n.Get("/v1/jobs?"+query))
			for _, item := range p.Items {
				got = append(got, item.ID)
			}
			if len(p.Items) != 2 {
				t.Errorf("a page has %d items, want 2", len(p.Items))
			}
			if query = "limit=2&cursor=" + p.Next; p.Next == "" {
				break
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("the pages give %v, want %v", got, want)
		}
		must(t, n.Client.Cancel(t.Context(), want[0]))
		for query, want := range map[string]int{"status=queued": 5, "status=cancelled&dataset_id=" + b: 1, "status=cancelled&dataset_id=" + a: 0, "kind=ica": 6} {
			if got := count(t, n.Server, "/v1/jobs?"+query); got != want {
				t.Errorf("%s gives %d jobs, want %d", query, got, want)
			}
		}
	})
}

func TestDeleting(t *testing.T) {
	onBoth(t, func(t *testing.T, place storetest.Place) {
		g := newGate()
		n := start(t, place, g.script)
		data, mask := n.UploadMatrix(noise(large), "").ID, n.UploadMatrix(noise(small), "").ID
		first, masked := n.Run(probe, data, nil), n.Run(probe, data, icadtest.Params{"mask_dataset_id": mask})
		mustRefuse(t, n.Do(del, "/v1/datasets/"+data, nil), http.StatusConflict, "2 jobs")
		mustRefuse(t, n.Do(del, "/v1/datasets/"+mask, nil), http.StatusConflict, "1 job")
		mustAnswer(t, n.Do(del, "/v1/jobs/"+masked.ID, nil), http.StatusNoContent)
		mustAnswer(t, n.Do(del, "/v1/datasets/"+mask, nil), http.StatusNoContent)
		n.mustHold(first.ID, noise(large))
		n.Submit(probe, data, labelled("hold"))
		receive(t, g.entered, "a job to start")
		mustAnswer(t, n.Do(del, "/v1/datasets/"+data+"?cascade=true", nil), http.StatusNoContent)
		receive(t, g.stopped, "the running job to stop")
		mustRefuse(t, n.Do(get, "/v1/jobs/"+first.ID, nil), http.StatusNotFound, first.ID)
		mustRefuse(t, n.Do(del, "/v1/datasets/"+data, nil), http.StatusNotFound, data)
		if left := blobFiles(t, place); len(left) > 0 {
			t.Errorf("files are left: %v", left)
		}
	})
}

func TestIdempotencyKeys(t *testing.T) {
	onBoth(t, func(t *testing.T, place storetest.Place) {
		n := start(t, place, nil)
		data := n.UploadMatrix(noise(small), "").ID
		locations := make([]string, 8)
		var clients sync.WaitGroup
		for i := range locations {
			clients.Go(func() {
				locations[i] = n.Do(post, "/v1/jobs", jobBody(data, nil), "Idempotency-Key", "k").Header.Get("Location")
			})
		}
		clients.Wait()
		if jobs := count(t, n.Server, "/v1/jobs"); len(slices.Compact(locations)) != 1 || locations[0] == "" || jobs != 1 {
			t.Errorf("one key made %d jobs, at %v", jobs, locations)
		}
		mustRefuse(t, n.Do(post, "/v1/jobs", jobBody(data, labelled("a")), "Idempotency-Key", "k"), http.StatusUnprocessableEntity, "different request")
	})
}

func TestWaitingEventsAndCancelling(t *testing.T) {
	onBoth(t, func(t *testing.T, place storetest.Place) {
		g := newGate()
		api, _ := startApart(t, place, g.script)
		data := api.UploadMatrix(noise(small), "").ID
		mustAnswer(t, api.Do(post, "/v1/jobs?wait=60", jobBody(data, nil)), http.StatusOK)

		path := mustAnswer(t, api.Do(post, "/v1/jobs?wait=0.01", jobBody(data, labelled("hold"))), http.StatusAccepted).Header.Get("Location")
		mustAnswer(t, api.Do(get, path+"?wait=0", nil), http.StatusAccepted)
		mustAnswer(t, api.Do(get, path, nil), http.StatusOK)
		mustRefuse(t, api.Do(get, path+"/matrices/sources", nil), http.StatusConflict, "wait for it")
		stream, err := api.Client.Open(t.Context(), path+"/events", nil)
		must(t, err)
		defer stream.Close()
		var names []string
		for lines := bufio.NewScanner(stream); lines.Scan(); {
			if name, ok := strings.CutPrefix(lines.Text(), "event: "); ok {
				names = append(names, name)
			} else if strings.Contains(lines.Text(), `"progress":{"stage":"holding","fraction":0.5}`) && len(g.entered) > 0 {
				<-g.entered
				g.letOneGo()
			}
		}
		if !slices.Equal(slices.Compact(names), []string{"progress", "succeeded"}) {
			t.Errorf("the events are %v", names)
		}
		mustRefuse(t, api.Do(post, path+"/cancel", nil), http.StatusConflict, "already succeeded")

		cancelled := api.Submit(probe, data, labelled("hold")).ID
		receive(t, g.entered, "the job to start")
		must(t, api.Client.Cancel(t.Context(), cancelled))
		receive(t, g.stopped, "the cancelled job to stop")
		must(t, api.Client.Cancel(t.Context(), cancelled))
		api.mustEndAs(cancelled, client.Cancelled)
		api.mustShowMetric(`icad_jobs_total{kind="ica",status="cancelled"} 1`)

		api.Submit(probe, data, labelled("hold"))
		receive(t, g.entered, "the job to start")
		must(t, api.Client.DeleteDataset(t.Context(), data))
		receive(t, g.stopped, "the deleted job to stop")
	})
}

func TestBadRequestsNameTheirFault(t *testing.T) {
	onBoth(t, func(t *testing.T, place storetest.Place) {
		n := start(t, place, nil)
		file := string(icadtest.NPY(noise(small)))
		data := n.Upload([]byte(file), "").ID
		job := "/v1/jobs/" + n.Run(probe, data, nil).ID
		const nobody = "00000000-0000-7000-8000-000000000000"
		with := func(members string) string { return `{"kind": "ica", "dataset_id": "` + data + `", ` + members + `}` }
		for _, c := range []struct {
			method, path, body string
			status             int
			words              string
		}{
			{get, "/v1/nothing", "", 404, "no such route"},
			{http.MethodPut, "/v1/jobs", "", 405, "GET or POST"},
			{get, "/v1/jobs/%ff%00", "", 404, "an id is a UUID"},
			{get, "/v1/jobs?colour=red", "", 422, "colour: is not a query parameter of this route, which takes limit"},
			{get, "/v1/jobs?status=a;b", "", 422, "query cannot be read"},
			{get, "/v1/jobs?status=done", "", 422, "status: "},
			{get, "/v1/jobs?kind=%00", "", 422, "kind: "},
			{get, "/v1/jobs?cursor=%ff", "", 422, "cursor: "},
			{get, "/v1/jobs?limit=0", "", 422, "limit: "},
			{get, job + "?wait=-1", "", 422, "wait: "},
			{get, job + "?wait=NaN", "", 422, "wait: "},
			{get, job + "/matrices/mixing", "", 404, "it has sources"},
			{get, job + "/matrices/sources?format=doc", "", 422, "npy"},
			{get, job + "/matrices/sources?exclude=x", "", 422, "exclude: "},
			{get, job + "/matrices/sources?exclude=1", "", 422, "no option but format"},
			{get, job + "/model?format=npy", "", 422, "mat"},
			{get, job + "/model?format=mat&order=3", "", 422, "no model of that order"},
			{get, "/v1/datasets/" + data + "/original?file=1", "", 422, "from 0 to 0"},
			{post, "/v1/jobs", `{"kind": `, 400, "JSON"},
			{post, "/v1/jobs", ``, 400, "body"},
			{post, "/v1/jobs", `{"kind": "ica"}`, 422, "dataset_id: is required"},
			{post, "/v1/jobs", `{"kind": "pca", "dataset_id": "` + data + `"}`, 422, "use one of: ica"},
			{post, "/v1/jobs", `{"kind": "ica", "dataset_id": "` + nobody + `"}`, 404, nobody},
			{post, "/v1/jobs", `{"kind": "ica", "dataset_ids": ["` + data + `", "` + data + `"]}`, 422, "twice"},
			{post, "/v1/jobs", with(`"dataset_ids": ["` + data + `"]`), 422, "only one"},
			{post, "/v1/jobs", with(`"colour": 1`), 422, "colour: "},
			{post, "/v1/jobs", with(`"params": {"colour": 1}`), 422, "colour: is not a parameter"},
			{post, "/v1/jobs", with(`"params": {"memory": 0}`), 422, "memory: got 0"},
			{post, "/v1/jobs", with(`"params": {"init_job_id": "` + nobody + `"}`), 404, "init_job_id: "},
			{post, "/v1/jobs?wait=NaN", with(`"params": {}`), 422, "wait: "},
			{post, "/v1/datasets", "", 422, "empty"},
			{post, "/v1/datasets", file[:len(file)-9], 422, ""},
			{post, "/v1/datasets?rows=up", file, 422, "rows: "},
			{post, "/v1/datasets?sample_rate=0", file, 422, "sample_rate: "},
			{post, "/v1/datasets?name=a%00b", file, 422, "name: "},
			{post, "/v1/separate?colour=red", file, 422, "colour: "},
			{post, "/v1/separate?output=doc", file, 422, "output: "},
			{post, "/v1/separate?exclude=0", file, 422, "matrix=cleaned"},
			{post, "/v1/separate?memory=9000000000000000", file, 413, "memory"},
		} {
			t.Log(c.method, c.path)
			mustRefuse(t, n.Do(c.method, c.path, []byte(c.body)), c.status, c.words)
		}
		const form = "multipart/form-data; boundary=b"
		mustRefuse(t, n.Do(post, "/v1/datasets", []byte("--b\r\nContent-Disposition: form-data; name=file\r\n\r\n"+file), "Content-Type", form), 422, "cut short")
		mustRefuse(t, n.Do(post, "/v1/datasets", []byte("--b\r\nContent-Disposition: form-data; name=rows\r\n\r\nx\r\n--b--"), "Content-Type", form), 422, "options in the query")
		mustRefuse(t, n.Do(get, job+"/matrices/sources", nil, "Accept", "image/png"), 406, "Accept")
		if datasets, jobs := count(t, n.Server, "/v1/datasets"), count(t, n.Server, "/v1/jobs"); datasets != 1 || jobs != 1 {
			t.Errorf("refused requests left %d datasets and %d jobs, want the first of each", datasets, jobs)
		}
	})
}

func TestSeparateAndDownloadFormats(t *testing.T) {
	t.Parallel()
	n, file := start(t, storetest.Local(t), nil), icadtest.NPY(noise(small))
	reply := mustAnswer(t, n.Do(post, "/v1/separate?label=a&sample_rate=100", file), http.StatusOK)
	job := decode[client.Job](t, reply.Body)
	if job.Params["label"] != "a" || reply.Header.Get("Location") != "/v1/jobs/"+job.ID || reply.Header.Get("Icad-Warnings") != "only_a_copy" {
		t.Errorf("got %v with %s", reply.Header, reply.Body)
	}
	sources, err := icadtest.ParseNPY(mustAnswer(t, n.Do(post, "/v1/separate?output=npy", file), http.StatusOK).Body)
	if err != nil || !mat.Equal(sources, noise(small)) {
		t.Errorf("output=npy is not the sources: %v", err)
	}
	for accept, want := range map[string]string{
		"":                                     "application/json",
		"text/html, application/xml, */*;q=.8": "application/json",
		"text/csv":                             "text/csv",
		"text/csv;q=0.5, application/x-npy":    "application/x-npy",
	} {
		got := n.Do(get, client.MatrixPath(job.ID, "sources"), nil, "Accept", accept).Header.Get("Content-Type")
		if !strings.HasPrefix(got, want) {
			t.Errorf("Accept %q gives %s, want %s", accept, got, want)
		}
	}
	for _, format := range []string{"json", "npz", "mat"} {
		if model := n.Get("/v1/jobs/" + job.ID + "/model?format=" + format); !bytes.Contains(model, []byte("sources")) {
			t.Errorf("the model as %s does not name its matrix", format)
		}
	}
}

func TestMetricsAndDocs(t *testing.T) {
	t.Parallel()
	n, file := start(t, storetest.Local(t), newGate().script, oneWorker), icadtest.NPY(noise(small))
	data := n.Upload(file, "").ID
	n.Run(probe, data, nil)
	n.Submit(probe, data, labelled("hold"))
	n.Submit(probe, data, nil)
	n.Do("BREW", "/chosen-by-a-client", nil)
	n.Do(get, "/v1/jobs/chosen-by-a-client", nil)
	for _, line := range []string{
		`icad_jobs_total{kind="ica",status="succeeded"} 1`, `icad_job_duration_seconds_count{kind="ica"} 1`, `icad_job_wait_seconds_count{kind="ica"} 2`,
		`icad_jobs_queued 1`, `icad_jobs_running 1`, `icad_workers 1`, fmt.Sprint("icad_upload_bytes_total ", len(file)),
		`icad_http_requests_total{code="404",method="GET",route="/v1/jobs/{id}"} 1`, `icad_http_request_duration_seconds_count{route="/v1/datasets"} 1`,
	} {
		n.mustShowMetric(line)
	}
	if text := string(n.Get("/metrics")); strings.Contains(text, "chosen") || strings.Contains(text, "BREW") {
		t.Error("a label holds a value that the client chose")
	}
	docs := n.Get("/docs")
	if !bytes.Contains(docs, []byte("/v1/jobs/{id}/matrices/{name}")) || !bytes.Contains(docs, []byte("timeout_seconds")) {
		t.Error("/docs lacks a route or a parameter")
	}
	if remote := regexp.MustCompile(`(src|href)="(\w+:)?//|<script`).Find(docs); remote != nil {
		t.Errorf("/docs needs the network or a script: %s", remote)
	}
}
