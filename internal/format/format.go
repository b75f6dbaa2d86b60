// Package format reads and writes files. Each format is one line of one table.
//
// NAME.go holds a format's line and its reader, and NAME_write.go its writer. The packages
// below hold what knows nothing of uploads: containers, text parsing and raw arrays.
package format

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/icad-project/icad/internal/dataset"
)

// formats is the table. Recognition tries it in order, so formats with a firm
// signature come first, and delimited text, which takes any text, is last.
var formats = []*Format{
	npyFormat,
	edfFormat,
	bdfFormat,
	brainVisionFormat,
	niftiFormat,
	matFormat,
	eeglabFormat,
	wavFormat,
	npzFormat,
	xlsxFormat,
	mtxFormat,
	gctFormat,
	jsonFormat,
	tsvFormat,
	csvFormat,
}

// All returns every format. One that icad only reads has no Write, and the reverse.
func All() []*Format { return slices.Clone(formats) }

// Lookup finds a format by its name or, failing that, by one of its extensions.
func Lookup(name string) (*Format, bool) {
	name = strings.ToLower(strings.TrimPrefix(name, "."))
	i := slices.IndexFunc(formats, func(f *Format) bool { return f.Name == name })
	if i < 0 {
		i = slices.IndexFunc(formats, func(f *Format) bool { return slices.Contains(f.Extensions, "."+name) })
	}
	if i < 0 {
		return nil, false
	}
	return formats[i], true
}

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
	// Join is "channels" if the files are recordings to put side by side.
	Join string
	// MaxBytes bounds the upload's size after decompression. Zero means no bound.
	MaxBytes int64
	// Scratch is a private folder for unpacked and parsed copies. The caller removes it.
	Scratch string

	// work is set by Import, for readers that unpack or spool.
	work *workspace
}

// Format is one line of the table.
type Format struct {
	Name string
	// MediaTypes and Extensions begin with the ones that downloads use. Extensions have their dot.
	MediaTypes []string
	Extensions []string
	// Recognize reports whether a file that starts with head is of this format.
	// The head is the first headSize bytes, or the whole of a shorter file.
	Recognize func(head []byte) bool
	// Read decodes main, with any companions that it names among the others. The
	// table's values may be decoded lazily, and are valid while the files are open.
	//
	// Read gives the matrix as the file holds it, and sets LayoutAssumed if the file does
	// not say which way it lies. Import does the rest: it applies SampleRate and, unless Read has set Transposed, Rows,
	// counts the samples, and names and types the channels that Read left blank.
	Read func(ctx context.Context, main File, others []File, opts Options) (*dataset.Table, error)
	// Takes lists the options that mean something to this format. Import refuses the others.
	Takes Option
	// Companions lists the names of the files that may belong with main. Only formats
	// that have it are given others.
	Companions func(ctx context.Context, main File, opts Options) ([]string, error)
	// Write streams a table, under name where the format has names. It makes any
	// refusal before its first byte.
	Write func(ctx context.Context, w io.Writer, name string, table *dataset.Table) error
	// WriteBundle puts several tables in one file, with the names of their rows and columns.
	WriteBundle func(ctx context.Context, w io.Writer, tables []NamedTable) error
}

// Option is a set of the upload options that only some formats take.
type Option uint8

// The members of an Option.
const (
	// RowsOption allows rows=channels.
	RowsOption Option = 1 << iota
	VariableOption
	IndexColumnOption
)

// NamedTable is one member of a bundle.
type NamedTable struct {
	Name string
	*dataset.Table
}
