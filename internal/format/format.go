// Package format reads and writes files. Each format is one line of one table.
package format

import (
	"context"
	"io"

	"github.com/icad-project/icad/internal/dataset"
)

// File is one uploaded file, whole and seekable. Name is the client's, and may be empty.
type File struct {
	Name string
	*io.SectionReader
}

// Options are what an upload may say about itself.
type Options struct {
	// Format overrides recognition by content.
	Format string
	// Rows is "", "samples" or "channels".
	Rows        string
	SampleRate  float64
	Variable    string
	IndexColumn string
	// MaxBytes bounds the upload's size after decompression.
	MaxBytes int64
	// Scratch is a private folder for unpacked and parsed copies. The caller removes it.
	Scratch string
}

// Format is one line of the table.
type Format struct {
	Name string
	// MediaTypes and Extensions begin with the ones that downloads use.
	MediaTypes []string
	Extensions []string
	// Recognize reports whether a file that starts with head is of this format.
	Recognize func(head []byte) bool
	// Read decodes main, with any companions that it names among the others. The
	// table's values may be decoded lazily, and are valid while the files are open.
	Read func(ctx context.Context, main File, others []File, opts Options) (*dataset.Table, error)
	// Write streams a table, under name where the format has names. It makes any
	// refusal before its first byte.
	Write func(ctx context.Context, w io.Writer, name string, table *dataset.Table) error
}
