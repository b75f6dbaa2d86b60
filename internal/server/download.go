package server

import (
	"cmp"
	"context"
	"io"
	"maps"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/munnerz/goautoneg"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format"
	"github.com/icad-project/icad/internal/jobs"
)

const (
	jsonType   = "application/json"
	bytesType  = "application/octet-stream"
	eventsType = "text/event-stream"
)

// download is a reply that is made as it is sent.
type download struct {
	mediaType string
	// filename is the name to save it under. Without one, a browser shows it.
	filename string
	// header holds any further headers.
	header http.Header
	write  func(ctx context.Context, w io.Writer) error
}

// downloadRoute adds an operation that reads stored data, in one of the given media types.
// Open is given a library of the caller's datasets and jobs, which lasts until the reply is written.
func downloadRoute[I any](s *server, op huma.Operation, mediaTypes []string, open func(context.Context, *jobs.Library, *I) (*download, error)) {
	rawRoute(s, answering(op, mediaTypes...), func(w http.ResponseWriter, r *http.Request, in *I) error {
		return s.send(w, r, func(library *jobs.Library) (*download, error) { return open(r.Context(), library, in) })
	})
}

func (s *server) send(w http.ResponseWriter, r *http.Request, open func(*jobs.Library) (*download, error)) (err error) {
	library := s.Service.Library(r.Context(), callOf(r.Context()).actor)
	defer func() { library.Close(err) }()
	d, err := open(library)
	if err != nil {
		return err
	}
	maps.Copy(w.Header(), d.header)
	w.Header().Set("Content-Type", d.mediaType)
	if d.filename != "" {
		w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": d.filename}))
	}
	body := &heldStart{w: w}
	if err := d.write(r.Context(), body); err != nil || body.released {
		return err
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(body.start)))
	return body.release()
}

// heldStart holds back the start of a body, so that an early failure can still be a problem reply.
type heldStart struct {
	w        io.Writer
	start    []byte
	released bool
}

func (h *heldStart) Write(p []byte) (int, error) {
	const limit = 256 << 10
	if !h.released && len(h.start)+len(p) <= limit {
		h.start = append(h.start, p...)
		return len(p), nil
	}
	if !h.released {
		if err := h.release(); err != nil {
			return 0, err
		}
	}
	return h.w.Write(p)
}

func (h *heldStart) release() error {
	_, err := h.w.Write(h.start)
	h.start, h.released = nil, true
	return err
}

func tableDownload(f *format.Format, name string, table *dataset.Table) *download {
	return fileDownload(f, name, func(ctx context.Context, w io.Writer) error { return f.Write(ctx, w, name, table) })
}

func fileDownload(f *format.Format, name string, write func(context.Context, io.Writer) error) *download {
	return &download{mediaType: f.MediaTypes[0], filename: name + f.Extensions[0], write: write}
}

// FormatChoice is how a request picks the format of a download.
type FormatChoice struct {
	Format string `query:"format" doc:"One of those that /v1/formats lists. The default follows Accept, or else is json."`
	Accept string `header:"Accept"`
}

func writesTables(f *format.Format) bool  { return f.Write != nil }
func writesBundles(f *format.Format) bool { return f.WriteBundle != nil }

// offered lists the formats that can do something, with JSON, the default, first.
func offered(can func(*format.Format) bool) []*format.Format {
	all := slices.DeleteFunc(format.All(), func(f *format.Format) bool { return !can(f) })
	slices.SortStableFunc(all, func(a, b *format.Format) int { return rankOf(a) - rankOf(b) })
	return all
}

func rankOf(f *format.Format) int {
	if f.Name == "json" {
		return 0
	}
	return 1
}

func mediaTypesOf(formats []*format.Format) (types []string) {
	for _, f := range formats {
		types = append(types, f.MediaTypes...)
	}
	return types
}

func matrixTypes() []string { return mediaTypesOf(offered(writesTables)) }

// choose picks a format that can do what is wanted. Field is the query's name for the choice.
func (c FormatChoice) choose(field string, can func(*format.Format) bool) (*format.Format, error) {
	formats := offered(can)
	var names []string
	for _, f := range formats {
		names = append(names, f.Name)
	}
	if c.Format != "" {
		if f, ok := format.Lookup(c.Format); ok && can(f) {
			return f, nil
		}
		return nil, fault.Invalidf(field, "this cannot be written as %.60q; use one of: %s", c.Format, strings.Join(names, ", "))
	}
	wanted := goautoneg.Negotiate(cmp.Or(c.Accept, "*/*"), mediaTypesOf(formats))
	for _, f := range formats {
		if slices.Contains(f.MediaTypes, wanted) {
			return f, nil
		}
	}
	return nil, fault.Newf(notAcceptable, "this cannot be written as any type in the Accept header; set %s to one of: %s", field, strings.Join(names, ", "))
}
