package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-chi/chi/v5"

	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs"
)

// Problem is every error reply, as RFC 9457 has it.
type Problem struct {
	Title  string     `json:"title"`
	Status int        `json:"status"`
	Detail string     `json:"detail" doc:"What is wrong, where, and what to do."`
	Code   fault.Code `json:"code" doc:"The class of error, for programs."`
	Field  string     `json:"field,omitempty" doc:"The parameter or option at fault."`
}

const problemType = "application/problem+json"

// The classes of error that only HTTP has.
const (
	badRequest    fault.Code = "bad_request"
	forbidden     fault.Code = "forbidden"
	badMethod     fault.Code = "method_not_allowed"
	notAcceptable fault.Code = "not_acceptable"
	stalled       fault.Code = "stalled"
	clientGone    fault.Code = "client_gone"
	internal      fault.Code = "internal"
)

var statusOf = map[fault.Code]int{
	badRequest:         http.StatusBadRequest,
	fault.Unauthorized: http.StatusUnauthorized,
	forbidden:          http.StatusForbidden,
	fault.NotFound:     http.StatusNotFound,
	badMethod:          http.StatusMethodNotAllowed,
	notAcceptable:      http.StatusNotAcceptable,
	stalled:            http.StatusRequestTimeout,
	fault.Conflict:     http.StatusConflict,
	fault.TooLarge:     http.StatusRequestEntityTooLarge,
	fault.Invalid:      http.StatusUnprocessableEntity,
	jobs.TimedOut:      http.StatusUnprocessableEntity,
	fault.Busy:         http.StatusTooManyRequests,
	clientGone:         499, // As nginx logs it. No client sees it.
	fault.Unavailable:  http.StatusServiceUnavailable,
}

func newProblem(code fault.Code, detail string) *Problem {
	status := cmp.Or(statusOf[code], http.StatusInternalServerError)
	return &Problem{Title: http.StatusText(status), Status: status, Detail: detail, Code: code}
}

func (p *Problem) Error() string { return p.Detail }

// GetStatus implements huma.StatusError.
func (p *Problem) GetStatus() int { return p.Status }

// ContentType implements huma.ContentTypeFilter.
func (p *Problem) ContentType(string) string { return problemType }

// GetHeaders implements huma.HeadersError.
func (p *Problem) GetHeaders() http.Header {
	switch p.Code {
	case fault.Busy, fault.Unavailable:
		return http.Header{"Retry-After": {"5"}}
	case fault.Unauthorized:
		return http.Header{"Www-Authenticate": {`Bearer realm="icad"`}}
	}
	return nil
}

// problem words an error for the user, and notes it for the log. The log gets only the
// server's own errors in full, because what is said of a user's input may quote its values.
func (c *call) problem(err error) *Problem {
	p := newProblem(internal, "icad met an error of its own; the operator will find it in the log under request "+c.id)
	if known, ok := errors.AsType[*fault.Error](err); ok {
		p = newProblem(known.Code, known.Error())
		p.Field = known.Field
	} else if errors.Is(err, context.Canceled) || c.request.Context().Err() != nil {
		p = newProblem(clientGone, "the client went away")
	}
	if c.code = p.Code; p.Status >= http.StatusInternalServerError {
		c.cause = err
	}
	return p
}

// refuse answers with a problem or, if it is too late for that, breaks the connection.
func refuse(w http.ResponseWriter, r *http.Request, err error) {
	call := callOf(r.Context())
	p := call.problem(err)
	if call.reply.Status() != 0 {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), p.GetHeaders())
	w.Header().Del("Content-Disposition")
	writeJSON(w, p.Status, problemType, p)
}

func writeJSON(w http.ResponseWriter, status int, mediaType string, body any) {
	w.Header().Set("Content-Type", mediaType)
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body) // The client has gone.
}

// validationProblem folds huma's list of complaints into the one sentence that all problems have.
func validationProblem(status int, message string, errs ...error) huma.StatusError {
	var complaints []string
	field := ""
	for _, err := range errs[:min(len(errs), 10)] {
		if detail, ok := errors.AsType[*huma.ErrorDetail](err); ok {
			_, name, _ := strings.Cut(detail.Location, ".")
			field = cmp.Or(field, name)
			complaints = append(complaints, fmt.Sprintf("%.100s: %s", cmp.Or(name, "the JSON body"), detail.Message))
		} else if err != nil {
			complaints = append(complaints, err.Error())
		}
	}
	if len(complaints) > 0 {
		message = strings.Join(complaints, "; ")
	}
	code := map[int]fault.Code{
		http.StatusRequestTimeout: stalled, http.StatusRequestEntityTooLarge: fault.TooLarge, http.StatusUnprocessableEntity: fault.Invalid,
	}[status]
	return &Problem{
		Title: http.StatusText(status), Status: status, Code: cmp.Or(code, badRequest), Field: field,
		Detail: message + " (/docs says what each route takes)",
	}
}

func noSuchRoute(w http.ResponseWriter, r *http.Request) {
	refuse(w, r, fault.Newf(fault.NotFound, "there is no such route; /docs lists them"))
}

var methods = []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodOptions}

func wrongMethod(router chi.Routes) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		allowed := slices.DeleteFunc(slices.Clone(methods), func(method string) bool {
			return !router.Match(chi.NewRouteContext(), method, r.URL.Path)
		})
		if len(allowed) == 0 {
			noSuchRoute(w, r)
			return
		}
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		refuse(w, r, fault.Newf(badMethod, "this route takes %s", strings.Join(allowed, " or ")))
	}
}
