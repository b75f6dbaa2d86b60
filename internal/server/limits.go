package server

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"
	"github.com/dustin/go-humanize"

	"github.com/icad-project/icad/internal/fault"
)

// watchStalls ends a transfer that makes no progress. One that keeps moving may take any time.
func (s *server) watchStalls(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		watch := stallWatch{http.NewResponseController(w), s.StallTimeout}
		if r.ContentLength != 0 {
			watch.allowRead() // For a body that no handler reads, which net/http then drains.
			r.Body = &watchedBody{ReadCloser: r.Body, stallWatch: watch}
		}
		defer watch.allowWrite() // For what is still buffered.
		next.ServeHTTP(watchedReply{w, watch}, r)
	})
}

type stallWatch struct {
	control *http.ResponseController
	timeout time.Duration
}

// A deadline cannot be set only on a connection that is closed, and then the transfer fails anyway.
func (s stallWatch) allowRead()  { _ = s.control.SetReadDeadline(time.Now().Add(s.timeout)) }
func (s stallWatch) allowWrite() { _ = s.control.SetWriteDeadline(time.Now().Add(s.timeout)) }

type watchedBody struct {
	io.ReadCloser
	stallWatch
	// ended is the error that ended the body. A deadline set after that would cancel a request that is only waiting.
	ended error
}

func (b *watchedBody) Read(p []byte) (n int, err error) {
	if b.ended != nil {
		return 0, b.ended
	}
	b.allowRead()
	switch n, err = b.ReadCloser.Read(p); {
	case err == nil, errors.Is(err, io.EOF):
		b.ended = err
	case errors.Is(err, os.ErrDeadlineExceeded):
		b.ended = fault.Newf(stalled, "the upload made no progress for %s, and nothing was stored; send it again", b.timeout)
	default:
		b.ended = fault.Newf(badRequest, "the upload broke off before its end, and nothing was stored; send it again")
	}
	return n, b.ended
}

type watchedReply struct {
	http.ResponseWriter
	stallWatch
}

func (w watchedReply) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// Write goes in pieces, so that a slow client is not taken for a stalled one.
func (w watchedReply) Write(p []byte) (n int, err error) {
	const piece = 256 << 10
	for n < len(p) && err == nil {
		w.allowWrite()
		var written int
		written, err = w.ResponseWriter.Write(p[n:min(len(p), n+piece)])
		n += written
	}
	return n, err
}

// withJSONBody makes an operation read its body within the limit, as JSON whatever it is
// labelled, because curl -d calls everything a form.
func (s *server) withJSONBody(op huma.Operation) huma.Operation {
	op.MaxBodyBytes, op.BodyReadTimeout = -1, -1
	op.Middlewares = append(op.Middlewares, func(ctx huma.Context, next func(huma.Context)) {
		r, w := humachi.Unwrap(ctx)
		body, err := s.readSmallBody(r)
		if err == nil {
			err = s.checkValueCount(body)
		}
		if err != nil {
			refuse(w, r, err)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(bytes.TrimPrefix(body, []byte("\uFEFF"))))
		r.Header.Set("Content-Type", jsonType)
		next(ctx)
	})
	return op
}

// checkValueCount bounds the memory of a decoded body, in which a value of two bytes takes
// about seventy. The default leaves room for a covariance of 1,024 channels.
func (s *server) checkValueCount(body []byte) error {
	values := 0
	for _, opener := range []string{",", "[", "{"} {
		values += bytes.Count(body, []byte(opener))
	}
	if most := s.MaxRequest / 12; int64(values) > most {
		return fault.Newf(fault.TooLarge, "the request holds more than %s values; send shorter lists, or have the operator raise --max-request", humanize.Comma(most))
	}
	return nil
}

func (s *server) readSmallBody(r *http.Request) ([]byte, error) {
	if r.ContentLength <= s.MaxRequest {
		if body, err := io.ReadAll(io.LimitReader(r.Body, s.MaxRequest+1)); int64(len(body)) <= s.MaxRequest {
			return body, err
		}
	}
	return nil, fault.Newf(fault.TooLarge, "the request is larger than the limit of %s; data go to /v1/datasets", humanize.IBytes(uint64(s.MaxRequest)))
}
