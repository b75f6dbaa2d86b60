package format

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"gonum.org/v1/gonum/mat"

	"github.com/klauspost/compress/zip"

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

func named[T string | []byte](name string, content T) File {
	return File{Name: name, SectionReader: io.NewSectionReader(bytes.NewReader([]byte(content)), 0, int64(len(content)))}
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

func read(t testing.TB, files ...File) *dataset.Table {
	t.Helper()
	return imported(t, Options{}, files...)
}

func refused(t testing.TB, saying string, files ...File) {
	t.Helper()
	_, err := tryImport(t, Options{}, files...)
	wantInvalid(t, err, saying)
}

func wantInvalid(t testing.TB, err error, saying string) {
	t.Helper()
	if fault.CodeOf(err) != fault.Invalid || !strings.Contains(err.Error(), saying) {
		t.Errorf("error = %v, want a refusal that says %q", err, saying)
	}
}

func tryWrite(t testing.TB, name string, table *dataset.Table) ([]byte, error) {
	t.Helper()
	f, ok := Lookup(name)
	if !ok {
		t.Fatalf("no format %s", name)
	}
	var out bytes.Buffer
	err := f.Write(t.Context(), &out, "cleaned", table)
	if err != nil && out.Len() > 0 {
		t.Errorf("%s wrote %d bytes before refusing", name, out.Len())
	}
	return out.Bytes(), err
}

func write(t testing.TB, name string, table *dataset.Table) []File {
	t.Helper()
	out, err := tryWrite(t, name, table)
	must(t, err)
	return unpack(t, name, out)
}

// unpack returns the files of a download.
func unpack(t testing.TB, name string, out []byte) (files []File) {
	t.Helper()
	if name != "vhdr" {
		return []File{named("cleaned."+name, out)}
	}
	archive, err := zip.NewReader(bytes.NewReader(out), int64(len(out)))
	must(t, err)
	for _, member := range archive.File {
		r, err := member.Open()
		must(t, err)
		content, err := io.ReadAll(r)
		must(t, err)
		files = append(files, named(member.Name, content))
	}
	return files
}

func contents(t testing.TB, f File) []byte {
	t.Helper()
	content, err := io.ReadAll(io.NewSectionReader(f, 0, f.Size()))
	must(t, err)
	return content
}

func wantNear(t testing.TB, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %v, want %v ± %g", what, got, want, tolerance)
	}
}

func valuesOf(t testing.TB, table *dataset.Table) *mat.Dense {
	t.Helper()
	x, err := engine.ReadAll(table.Values)
	must(t, err)
	return x
}

func columnOf(t testing.TB, table *dataset.Table, j int) []float64 {
	t.Helper()
	return mat.Col(nil, j, valuesOf(t, table))
}

// sameValues compares two matrices, allowing each column its own error.
func wantValues(t testing.TB, got, want *mat.Dense, tolerance func(j int, column []float64) float64) {
	t.Helper()
	rows, cols := want.Dims()
	if r, c := got.Dims(); r != rows || c != cols {
		t.Fatalf("shape = %d × %d, want %d × %d", r, c, rows, cols)
	}
	for j := range cols {
		column := mat.Col(nil, j, want)
		allowed := tolerance(j, column)
		for i, v := range column {
			if !(math.Abs(got.At(i, j)-v) <= allowed) {
				t.Fatalf("row %d, column %d = %v, want %v ± %g", i, j, got.At(i, j), v, allowed)
			}
		}
	}
}

// relative allows a share of a column's largest size.
func relative(share float64) func(int, []float64) float64 {
	return func(_ int, column []float64) float64 { return share * max(slices.Max(column), -slices.Min(column)) }
}

// precision is what each format keeps of a column's largest size. EDF's range is
// rounded outward, by up to a hundredth for the smallest numbers.
var precision = map[string]float64{"edf": 1.02 / 65535, "bdf": 1.02 / (1 << 24), "set": 0x1p-24, "vhdr": 0x1p-24, "mat": 0}

func warns(table *dataset.Table, code string) bool {
	return slices.ContainsFunc(table.Warnings, func(w fault.Warning) bool { return w.Code == code })
}

// noise returns a recording of Gaussian microvolts, and its values for changing.
func noise(samples int, rate float64, names ...string) (*dataset.Table, *mat.Dense) {
	rng := rand.New(rand.NewPCG(uint64(samples), 1))
	x := mat.NewDense(samples, len(names), nil)
	x.Apply(func(int, int, float64) float64 { return 40 * rng.NormFloat64() }, x)
	table := &dataset.Table{Meta: dataset.Meta{Samples: samples, SampleRate: rate, NamedChannels: true}, Values: engine.InMemory(x)}
	for _, name := range names {
		table.Channels = append(table.Channels, dataset.Channel{Name: name, Unit: "uV"})
	}
	return table, x
}

func packed(order binary.ByteOrder, fields ...any) string {
	var out []byte
	for _, field := range fields {
		if text, ok := field.(string); ok {
			field = []byte(text)
		}
		out, _ = binary.Append(out, order, field)
	}
	return string(out)
}

// zipped takes names and contents in turn.
func zipped(members ...string) string {
	var out strings.Builder
	archive := zip.NewWriter(&out)
	for member := range slices.Chunk(members, 2) {
		w, _ := archive.Create(member[0])
		_, _ = io.WriteString(w, member[1])
	}
	_ = archive.Close()
	return out.String()
}

func wantTiming(t testing.TB, got, want *dataset.Table, seconds float64) {
	t.Helper()
	wantEqual(t, "rate", got.SampleRate, want.SampleRate)
	wantEqual(t, "segments", got.Segments, want.Segments)
	if len(got.Annotations) != len(want.Annotations) {
		t.Fatalf("annotations = %v, want %v", got.Annotations, want.Annotations)
	}
	for i, w := range want.Annotations {
		g := got.Annotations[i]
		wantNear(t, "onset of "+w.Text, g.Onset, w.Onset, seconds)
		wantNear(t, "duration of "+w.Text, g.Duration, w.Duration, seconds)
		wantEqual(t, "annotation", []any{g.Text, g.Bad, g.Fields}, []any{w.Text, w.Bad, w.Fields})
	}
}
