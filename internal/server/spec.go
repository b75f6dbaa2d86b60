package server

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"
	"github.com/go-chi/chi/v5"

	"github.com/icad-project/icad/internal/fault"
)

func apiConfig() huma.Config {
	config := huma.DefaultConfig("icad", "1")
	// Huma's own reference page loads a remote script, and its hook adds $schema to every reply.
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", "", nil
	return config
}

// answering declares the media types of an operation that writes its own reply.
func answering(op huma.Operation, mediaTypes ...string) huma.Operation {
	content := map[string]*huma.MediaType{}
	for _, name := range mediaTypes {
		content[name] = &huma.MediaType{}
	}
	op.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: content}}
	return op
}

// openQuery is the key, in an operation's metadata, that says that it checks its own query.
const openQuery = "open query"

// refuseUnknownQuery differs from huma's own check in that it names what the route does take.
func refuseUnknownQuery(ctx huma.Context, next func(huma.Context)) {
	r, w := humachi.Unwrap(ctx)
	if op := ctx.Operation(); r.URL.RawQuery != "" && op.Metadata[openQuery] == nil {
		known := queryNames(op)
		for _, name := range slices.Sorted(maps.Keys(r.URL.Query())) {
			if !slices.Contains(known, name) {
				refuse(w, r, fault.Invalidf(fmt.Sprintf("%.60s", name), "is not a query parameter of this route, which takes %s", cmp.Or(strings.Join(known, ", "), "none")))
				return
			}
		}
	}
	next(ctx)
}

func queryNames(op *huma.Operation) (names []string) {
	for _, p := range op.Parameters {
		if p.In == "query" {
			names = append(names, p.Name)
		}
	}
	return names
}

func (s *server) addDocs(router chi.Router) {
	router.Get("/openapi.yaml", func(w http.ResponseWriter, r *http.Request) {
		text, _ := s.api.OpenAPI().YAML()
		_, _ = w.Write(text)
	})
}
