package server

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"

	"github.com/icad-project/icad/internal/fault"
)

// normalizeQuery refuses a query of which Go would silently drop a part, and joins the
// values of a repeated name with commas, since that is how many clients send a list.
func normalizeQuery(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query, err := url.ParseQuery(r.URL.RawQuery)
		if err != nil {
			refuse(w, r, fault.Invalidf("", "the query cannot be read (%v); write %% as %%25 and ; as %%3B", err))
			return
		}
		for name, values := range query {
			query.Set(name, strings.Join(values, ","))
		}
		r.URL.RawQuery = query.Encode()
		next.ServeHTTP(w, r)
	})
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
