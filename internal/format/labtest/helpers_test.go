package labtest

import (
	"archive/zip"
	"bytes"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format"
)

func file[T string | []byte](name string, content T) format.File {
	return format.File{Name: name, SectionReader: io.NewSectionReader(bytes.NewReader([]byte(content)), 0, int64(len(content)))}
}

func tryImport(t testing.TB, opts format.Options, files ...format.File) (*dataset.Table, error) {
	t.Helper()
	var stored bytes.Buffer
	meta, err := format.Import(t.Context(), files, opts, &stored, io.Discard)
	if err != nil {
		return nil, err
	}
	values, err := dataset.OpenMatrix(bytes.NewReader(stored.Bytes()), int64(stored.Len()))
	check(t, err)
	return &dataset.Table{Meta: *meta, Values: values}, nil
}

func readWith(t testing.TB, opts format.Options, files ...format.File) *dataset.Table {
	t.Helper()
	table, err := tryImport(t, opts, files...)
	check(t, err)
	return table
}

func read(t testing.TB, files ...format.File) *dataset.Table {
	t.Helper()
	return readWith(t, format.Options{}, files...)
}

// onDisk returns the files that the command line would send for a path.
func onDisk(t testing.TB, path string) (files []format.File) {
	t.Helper()
	paths, err := format.RecordingFiles(t.Context(), path)
	check(t, err)
	for _, p := range paths {
		content, err := os.ReadFile(p)
		check(t, err)
		files = append(files, file(filepath.Base(p), content))
	}
	return files
}

func refused(t testing.TB, saying string, files ...format.File) {
	t.Helper()
	_, err := tryImport(t, format.Options{}, files...)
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
	f, ok := format.Lookup(name)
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

func write(t testing.TB, name string, table *dataset.Table) []format.File {
	t.Helper()
	out, err := tryWrite(t, name, table)
	check(t, err)
	return unpack(t, name, out)
}

// unpack returns the files of a download.
func unpack(t testing.TB, name string, out []byte) (files []format.File) {
	t.Helper()
	if name != "vhdr" {
		return []format.File{file("cleaned."+name, out)}
	}
	archive, err := zip.NewReader(bytes.NewReader(out), int64(len(out)))
	check(t, err)
	for _, member := range archive.File {
		r, err := member.Open()
		check(t, err)
		content, err := io.ReadAll(r)
		check(t, err)
		files = append(files, file(member.Name, content))
	}
	return files
}

func contents(t testing.TB, f format.File) []byte {
	t.Helper()
	content, err := io.ReadAll(io.NewSectionReader(f, 0, f.Size()))
	check(t, err)
	return content
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

func near(t testing.TB, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %v, want %v ± %g", what, got, want, tolerance)
	}
}

func values(t testing.TB, table *dataset.Table) *mat.Dense {
	t.Helper()
	x, err := engine.ReadAll(table.Values)
	check(t, err)
	return x
}

func column(t testing.TB, table *dataset.Table, j int) []float64 {
	t.Helper()
	return mat.Col(nil, j, values(t, table))
}

// sameValues compares two matrices, allowing each column its own error.
func sameValues(t testing.TB, got, want *mat.Dense, tolerance func(j int, column []float64) float64) {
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
