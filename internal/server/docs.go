package server

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-chi/chi/v5"

	"github.com/icad-project/icad/internal/jobs/kind"
)

//go:embed docs.html
var docsTemplate string

// addDocs serves the specification and its reference page. Each is made when first asked for.
func (s *server) addDocs(router chi.Router) {
	serve := func(mediaType string, build func([]*kind.Kind) ([]byte, error)) http.HandlerFunc {
		once := sync.OnceValues(func() ([]byte, error) { return build(s.Service.Kinds()) })
		return func(w http.ResponseWriter, r *http.Request) {
			content, err := once()
			if err != nil {
				refuse(w, r, err)
				return
			}
			w.Header().Set("Content-Type", mediaType)
			w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
			_, _ = w.Write(content) // The client has gone.
		}
	}
	router.Get("/openapi.yaml", serve("application/yaml", func(kinds []*kind.Kind) ([]byte, error) { return specification(kinds).YAML() }))
	router.Get("/docs", serve("text/html; charset=utf-8", referencePage))
}

// referencePage renders the specification as one page with no script.
func referencePage(kinds []*kind.Kind) ([]byte, error) {
	page, err := template.New("").Funcs(template.FuncMap{
		"shape": shapeOf, "refName": refName, "explain": explain, "defaultOf": defaultOf,
	}).Parse(docsTemplate)
	if err != nil {
		return nil, err
	}
	spec := specification(kinds)
	schemas := spec.Components.Schemas.Map()
	maps.DeleteFunc(schemas, func(name string, _ *huma.Schema) bool { return strings.HasSuffix(name, paramsSuffix) })
	var out bytes.Buffer
	err = page.Execute(&out, map[string]any{"Info": spec.Info, "Operations": operations(spec), "Kinds": kinds, "Schemas": schemas})
	return out.Bytes(), err
}

// operations lists those of the API by path, and then the probes.
func operations(spec *huma.OpenAPI) (all []*huma.Operation) {
	for _, item := range spec.Paths {
		all = append(all, item.Post, item.Get, item.Delete)
	}
	all = slices.DeleteFunc(all, func(op *huma.Operation) bool { return op == nil })
	slices.SortStableFunc(all, func(a, b *huma.Operation) int {
		return cmp.Or(cmp.Compare(a.Tags[0], b.Tags[0]), cmp.Compare(a.Path, b.Path))
	})
	return all
}

// refName returns the name of the object that a schema is, or is a list of. It is empty for any other.
func refName(s *huma.Schema) string {
	switch {
	case s == nil:
		return ""
	case s.Ref != "" && !strings.HasSuffix(s.Ref, paramsSuffix):
		return path.Base(s.Ref)
	case len(s.AnyOf) > 0:
		return refName(s.AnyOf[0])
	}
	return refName(s.Items)
}

// shapeOf says in a few words what a schema allows.
func shapeOf(s *huma.Schema) string {
	var choices []string
	switch {
	case s == nil:
		return ""
	case s.Ref != "":
		return cmp.Or(refName(s), huma.TypeObject)
	case s.Items != nil:
		return "list of " + shapeOf(s.Items)
	}
	for _, value := range s.Enum {
		choices = append(choices, fmt.Sprint(value))
	}
	for _, other := range s.AnyOf {
		choices = append(choices, shapeOf(other))
	}
	return cmp.Or(strings.Join(slices.Compact(choices), " | "), s.Type, "JSON")
}
