// Package icadtest drives a real daemon over HTTP, for end-to-end tests.
//
//	s := icadtest.Start(t)
//	data := s.UploadMatrix(x, "sample_rate=250")
//	job := s.Run("ica", data.ID, icadtest.Params{"algorithm": "picard"})
//	cleaned := s.Matrix(job.ID, "cleaned", "exclude=0")
//
// Options and queries are written as in a URL. The helpers fail the test on any error
// that it did not ask for. The package imports the whole daemon, so a test inside one
// of the daemon's packages uses it from the external _test package.
package icadtest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/client"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/kind"
)

// Params are a job's parameters.
type Params = map[string]any

// Server is a running daemon, as one test sees it.
type Server struct {
	// URL is the daemon's root, with no trailing slash.
	URL string
	// Client returns errors where the helpers fail the test.
	Client *client.Client
	t      testing.TB
}

// Connect returns a Server for a daemon that is already running.
func Connect(t testing.TB, root, token string) *Server {
	return &Server{URL: root, Client: &client.Client{URL: root, Token: token}, t: t}
}

// For returns the same daemon for use in a subtest.
func (s *Server) For(t testing.TB) *Server { return Connect(t, s.URL, s.Client.Token) }

// As returns the same daemon as the holder of another token sees it.
func (s *Server) As(token string) *Server { return Connect(s.t, s.URL, token) }

// Upload stores a file's bytes.
func (s *Server) Upload(file []byte, options string) *client.Dataset {
	s.t.Helper()
	return s.upload(options, client.File{Body: bytes.NewReader(file)})
}

// UploadMatrix stores a samples × channels matrix, as float64 NPY.
func (s *Server) UploadMatrix(m mat.Matrix, options string) *client.Dataset {
	s.t.Helper()
	return s.Upload(NPY(m), options)
}

// UploadFiles stores the files on disk that form one recording.
func (s *Server) UploadFiles(options string, paths ...string) *client.Dataset {
	s.t.Helper()
	files := make([]client.File, len(paths))
	for i, path := range paths {
		data, err := os.ReadFile(path)
		s.check(err, "reading a file to upload")
		files[i] = client.File{Name: filepath.Base(path), Body: bytes.NewReader(data)}
	}
	return s.upload(options, files...)
}

func (s *Server) upload(options string, files ...client.File) *client.Dataset {
	s.t.Helper()
	data, err := s.Client.Upload(s.t.Context(), s.query(options), files...)
	s.check(err, "uploading")
	return data
}

// UploadRefused returns the problem with an upload that must be refused.
func (s *Server) UploadRefused(file []byte, options string) *client.Problem {
	s.t.Helper()
	_, err := s.Client.Upload(s.t.Context(), s.query(options), client.File{Body: bytes.NewReader(file)})
	return s.problem(err, "the upload")
}

// Submit queues a job and returns at once.
func (s *Server) Submit(kind, datasetID string, params Params) *client.Job {
	s.t.Helper()
	job, err := s.Client.Submit(s.t.Context(), client.JobRequest{Kind: kind, DatasetID: datasetID, Params: params})
	s.check(err, "submitting a job")
	return job
}

// SubmitRefused returns the problem with a job that must be refused at submission.
func (s *Server) SubmitRefused(kind, datasetID string, params Params) *client.Problem {
	s.t.Helper()
	_, err := s.Client.Submit(s.t.Context(), client.JobRequest{Kind: kind, DatasetID: datasetID, Params: params})
	return s.problem(err, "the job")
}

// Wait returns a job once it has ended, in success or not.
func (s *Server) Wait(jobID string) *client.Job {
	s.t.Helper()
	job, err := s.Client.Wait(s.t.Context(), jobID)
	s.check(err, "waiting for a job")
	return job
}

// Run returns a job once it has succeeded.
func (s *Server) Run(kind, datasetID string, params Params) *client.Job {
	s.t.Helper()
	return s.succeeded(s.Submit(kind, datasetID, params).ID)
}

// RunGroup is Run for several datasets.
func (s *Server) RunGroup(kind string, datasetIDs []string, params Params) *client.Job {
	s.t.Helper()
	job, err := s.Client.Submit(s.t.Context(), client.JobRequest{Kind: kind, DatasetIDs: datasetIDs, Params: params})
	s.check(err, "submitting a job")
	return s.succeeded(job.ID)
}

// RunFailed returns the error of a job that must be accepted and then fail.
func (s *Server) RunFailed(kind, datasetID string, params Params) *client.JobError {
	s.t.Helper()
	job := s.Wait(s.Submit(kind, datasetID, params).ID)
	if job.Status != client.Failed || job.Error == nil {
		s.t.Fatalf("the %s job ended as %s, want it failed with an error", kind, job.Status)
	}
	return job.Error
}

func (s *Server) succeeded(jobID string) *client.Job {
	s.t.Helper()
	job := s.Wait(jobID)
	if job.Status != client.Succeeded {
		s.t.Fatalf("the %s job ended as %s: %v", job.Kind, job.Status, job.Error)
	}
	return job
}

// Components returns the statistics of a job's components.
func (s *Server) Components(jobID string) []kind.Component {
	s.t.Helper()
	components, err := s.Client.Components(s.t.Context(), jobID)
	s.check(err, "listing components")
	return components
}

// Matrix downloads one of a job's matrices.
func (s *Server) Matrix(jobID, name, query string) *mat.Dense {
	s.t.Helper()
	values := s.query(query)
	values.Set("format", "npy")
	return s.npy(client.MatrixPath(jobID, name) + "?" + values.Encode())
}

// Data downloads a dataset's matrix as it was read.
func (s *Server) Data(datasetID string) *mat.Dense {
	s.t.Helper()
	return s.npy("/v1/datasets/" + datasetID + "/data?format=npy")
}

func (s *Server) npy(path string) *mat.Dense {
	s.t.Helper()
	m, err := ParseNPY(s.Get(path))
	s.check(err, "decoding "+path)
	return m
}

// Get returns the body at a path, which may have a query.
func (s *Server) Get(path string) []byte {
	s.t.Helper()
	reply := s.Do(http.MethodGet, path, nil)
	if reply.Status != http.StatusOK {
		s.t.Fatalf("GET %s: %d %s", path, reply.Status, reply.Body)
	}
	return reply.Body
}

// Reply is a whole HTTP response.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// Do sends any request, with headers as name and value in turn, and accepts any status.
func (s *Server) Do(method, path string, body []byte, headers ...string) Reply {
	s.t.Helper()
	req, err := s.Client.NewRequest(s.t.Context(), method, path, bytes.NewReader(body))
	s.check(err, method+" "+path)
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	if host := req.Header.Get("Host"); host != "" {
		req.Host = host
	}
	reply, err := http.DefaultClient.Do(req)
	s.check(err, method+" "+path)
	defer reply.Body.Close()
	data, err := io.ReadAll(reply.Body)
	s.check(err, method+" "+path)
	return Reply{Status: reply.StatusCode, Header: reply.Header, Body: data}
}

// Result decodes a job's result.
func Result[T any](t testing.TB, job *client.Job) T {
	t.Helper()
	var result T
	if err := json.Unmarshal(job.Result, &result); err != nil {
		t.Fatalf("decoding the result %s: %v", job.Result, err)
	}
	return result
}

// Warning returns the message of the warning with a code, or "" if there is none.
func Warning(warnings []fault.Warning, code string) string {
	for _, warning := range warnings {
		if warning.Code == code {
			return warning.Message
		}
	}
	return ""
}

func (s *Server) query(text string) url.Values {
	s.t.Helper()
	values, err := url.ParseQuery(text)
	s.check(err, "parsing the query")
	return values
}

func (s *Server) problem(err error, what string) *client.Problem {
	s.t.Helper()
	problem, ok := errors.AsType[*client.Problem](err)
	if !ok {
		s.t.Fatalf("%s was not refused (error: %v)", what, err)
	}
	return problem
}

func (s *Server) check(err error, doing string) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("%s: %v", doing, err)
	}
}
