// Package web serves the pages. They are static, hold no user's data, and call the
// same API as curl. Its subpackages draw what they show:
//
//	assets    the page, its ES modules and its style sheets
//	figure    what there is to see of a dataset or a job
//	report    the same figures as one HTML file
//	methods   a job's methods paragraph
//	chart     SVG drawing, on gonum/plot
//	scalp     electrode positions and interpolation
//	series    envelopes, spectra and histograms
//	headless  Chromium, for tests and benchmarks
package web

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/icad-project/icad/internal/server/web/assets"
)

// policy allows only the daemon's own files, nothing inline, and no text turned into markup
// except by the module that shows figures. Figures hold pictures as data, and sound is played from a blob.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; media-src blob:; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types icad-figure"

// mediaTypes does not ask the system, whose table can call a script plain text, which browsers then refuse to run.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// Mount adds the page at / and its files below /assets. Missing handles any other name there.
func Mount(router chi.Router, missing http.HandlerFunc) {
	serve := func(w http.ResponseWriter, r *http.Request, name string) {
		content, err := fs.ReadFile(assets.Files, name)
		if err != nil {
			missing(w, r)
			return
		}
		header := w.Header()
		header.Set("Content-Type", mediaTypes[path.Ext(name)])
		header.Set("Content-Security-Policy", policy)
		header.Set("Referrer-Policy", "no-referrer")
		// Browsers ask again each time, so an upgrade never mixes old modules with new.
		header.Set("Cache-Control", "no-cache")
		header.Set("ETag", fmt.Sprintf(`"%.8x"`, sha256.Sum256(content)))
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	}
	router.Get("/", func(w http.ResponseWriter, r *http.Request) { serve(w, r, "index.html") })
	router.Get("/assets/*", func(w http.ResponseWriter, r *http.Request) { serve(w, r, chi.URLParam(r, "*")) })
}
