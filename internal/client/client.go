// Package client calls icad's HTTP API, for the command line and for tests.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// Client talks to one server. It is safe for concurrent use.
type Client struct {
	// URL is the server's root, such as http://127.0.0.1:8080.
	URL string
	// Token is the bearer token, or empty for a server without tokens.
	Token string
	// HTTP is nil for http.DefaultClient.
	HTTP *http.Client
}

// Problem is an error reply from the server.
type Problem struct {
	Status int    `json:"status"`
	Title  string `json:"title"`
	Detail string `json:"detail"`
}

func (p *Problem) Error() string {
	if p.Detail != "" {
		return p.Detail
	}
	return fmt.Sprintf("the server answered %d %s", p.Status, http.StatusText(p.Status))
}

// Transient reports whether the same request may well succeed a little later: the
// server could not be reached, or said that it is busy or cut off from its store.
func Transient(err error) bool {
	problem, ok := errors.AsType[*Problem](err)
	if !ok {
		return err != nil
	}
	return problem.Status == http.StatusTooManyRequests || problem.Status > http.StatusNotImplemented
}

// NewRequest returns a request for a path below the server's root, with the token set.
func (c *Client) NewRequest(ctx context.Context, method, path string, body io.Reader) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(c.URL, "/")+path, body)
	if err != nil {
		return nil, err
	}
	if c.Token != "" {
		req.Header.Set("Authorization", "Bearer "+c.Token)
	}
	return req, nil
}

// Open streams the body at a path. The caller closes it.
func (c *Client) Open(ctx context.Context, path string, query url.Values) (io.ReadCloser, error) {
	req, err := c.NewRequest(ctx, http.MethodGet, withQuery(path, query), nil)
	if err != nil {
		return nil, err
	}
	return c.send(req)
}

// Call sends in as JSON and decodes the reply into out. Either may be nil.
func (c *Client) Call(ctx context.Context, method, path string, in, out any) error {
	req, err := c.jsonRequest(ctx, method, path, in)
	if err != nil {
		return err
	}
	return c.decode(req, out)
}

func (c *Client) jsonRequest(ctx context.Context, method, path string, in any) (*http.Request, error) {
	if in == nil {
		return c.NewRequest(ctx, method, path, nil)
	}
	body, err := json.Marshal(in)
	if err != nil {
		return nil, err
	}
	req, err := c.NewRequest(ctx, method, path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	return req, nil
}

func (c *Client) decode(req *http.Request, out any) error {
	body, err := c.send(req)
	if err != nil {
		return err
	}
	defer body.Close()
	// Reading to the end lets the connection be used again.
	data, err := io.ReadAll(body)
	if err != nil || out == nil {
		return err
	}
	if err := json.Unmarshal(data, out); err != nil {
		return fmt.Errorf("%s did not answer as icad does: %w", req.URL.Redacted(), err)
	}
	return nil
}

// send returns the body of a successful reply. Any other reply becomes a *Problem.
func (c *Client) send(req *http.Request) (io.ReadCloser, error) {
	transport := c.HTTP
	if transport == nil {
		transport = http.DefaultClient
	}
	reply, err := transport.Do(req)
	if err != nil {
		return nil, err
	}
	if reply.StatusCode < http.StatusMultipleChoices {
		return reply.Body, nil
	}
	defer reply.Body.Close()
	problem := &Problem{}
	// A proxy's error page is not JSON, and leaves just the status to report.
	_ = json.NewDecoder(io.LimitReader(reply.Body, 1<<20)).Decode(problem)
	problem.Status = reply.StatusCode
	return nil, problem
}

func withQuery(path string, query url.Values) string {
	if len(query) == 0 {
		return path
	}
	return path + "?" + query.Encode()
}
