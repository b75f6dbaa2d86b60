// Package assets embeds the pages' files. They are served as they are written: there is no build step.
package assets

import "embed"

// Files holds the page, its modules and its style sheets. The report shares css/base.css.
//
//go:embed index.html icon.svg css js
var Files embed.FS
