package format

import (
	"bytes"
	"io"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/fault"
)

var nan = math.NaN()

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func named(name, content string) File {
	return File{Name: name, SectionReader: io.NewSectionReader(strings.NewReader(content), 0, int64(len(content)))}
}

func gzipped(content string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, content)
	_ = w.Close()
	return out.String()
}

// fromDisk loads a file and its companions, as the command line would send them.
func fromDisk(t testing.TB, path string) (files []File) {
	t.Helper()
	paths, err := RecordingFiles(t.Context(), path)
	must(t, err)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		must(t, err)
		files = append(files, named(filepath.Base(path), string(content)))
	}
	return files
}

// tryImport stores an upload and opens it again, as the daemon does.
func tryImport(t testing.TB, opts Options, files ...File) (*dataset.Table, error) {
	t.Helper()
	var matrix, ignored bytes.Buffer
	meta, err := Import(t.Context(), files, opts, &matrix, &ignored)
	if err != nil {
		return nil, err
	}
	table := &dataset.Table{Meta: *meta}
	table.Values, err = dataset.OpenMatrix(bytes.NewReader(matrix.Bytes()), int64(matrix.Len()))
	must(t, err)
	if len(meta.IgnoredColumns) > 0 {
		table.OpenIgnored = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(ignored.Bytes())), nil }
	}
	return table, nil
}

func imported(t testing.TB, opts Options, files ...File) *dataset.Table {
	t.Helper()
	table, err := tryImport(t, opts, files...)
	must(t, err)
	return table
}

func importedText(t testing.TB, content string) *dataset.Table {
	t.Helper()
	return imported(t, Options{}, named("", content))
}

// refusal checks that an upload is refused as bad input, with a message that says something.
func refusal(t testing.TB, saying string, opts Options, files ...File) {
	t.Helper()
	_, err := tryImport(t, opts, files...)
	if code := fault.CodeOf(err); code != fault.Invalid && code != fault.TooLarge || !strings.Contains(err.Error(), saying) {
		t.Errorf("got the error %v, want one that says %q", err, saying)
	}
}

func written(t testing.TB, format, name string, table *dataset.Table) string {
	t.Helper()
	f, _ := Lookup(format)
	var out strings.Builder
	must(t, f.Write(t.Context(), &out, name, table))
	return out.String()
}

func tableOf(cols int, values ...float64) *dataset.Table {
	return &dataset.Table{Values: engine.InMemory(mat.NewDense(len(values)/cols, cols, values))}
}

func cellsOf(t testing.TB, table *dataset.Table) []float64 {
	t.Helper()
	m, err := engine.ReadAll(table.Values)
	must(t, err)
	return m.RawMatrix().Data
}

func wantCells(t testing.TB, table *dataset.Table, cols int, want ...float64) {
	t.Helper()
	got := cellsOf(t, table)
	same := slices.EqualFunc(got, want, func(a, b float64) bool { return a == b || math.IsNaN(a) && math.IsNaN(b) })
	if !same || len(table.Channels) != cols {
		t.Errorf("got %d channels with %v, want %d with %v", len(table.Channels), got[:min(len(got), 24)], cols, want[:min(len(want), 24)])
	}
}

func wantEqual[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func warningCodes(table *dataset.Table) (codes string) {
	for _, w := range table.Warnings {
		codes += " " + w.Code
	}
	return strings.TrimSpace(codes)
}
