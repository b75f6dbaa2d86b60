package linear_test

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/icad-project/icad/internal/client"
	"github.com/icad-project/icad/internal/daemon"
	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/score"
	"github.com/icad-project/icad/internal/engine/simulate"
	"github.com/icad-project/icad/internal/format"
	"github.com/icad-project/icad/internal/icadtest"
	"github.com/icad-project/icad/internal/jobs/kinds/linear"
)

type params = icadtest.Params

func start(t *testing.T) *icadtest.Server {
	return icadtest.Start(t, func(c *daemon.Config) { c.Temporary = true })
}

// laplace mixes n Laplace sources into so many channels.
func laplace(seed uint64, samples, channels, n int) simulate.Mixture {
	return simulate.NewMixture(simulate.Rand(seed), samples, channels, simulate.Repeat(simulate.Laplace, n)...)
}

func base() simulate.Mixture { return laplace(1, 2000, 6, 6) }

func mapped(x mat.Matrix, f func(i, j int, v float64) float64) *mat.Dense {
	var y mat.Dense
	y.Apply(f, x)
	return &y
}

func times(x mat.Matrix, gain float64) *mat.Dense {
	return mapped(x, func(_, _ int, v float64) float64 { return gain * v })
}

func beside(a, b mat.Matrix) *mat.Dense {
	var both mat.Dense
	both.Augment(a, b)
	return &both
}

func column(rows int, value func(i int) float64) *mat.Dense {
	return mapped(mat.NewDense(rows, 1, nil), func(i, _ int, _ float64) float64 { return value(i) })
}

func columns(x mat.Matrix, picked ...int) *mat.Dense {
	rows, _ := x.Dims()
	return mapped(mat.NewDense(rows, len(picked), nil), func(i, j int, _ float64) float64 { return x.At(i, picked[j]) })
}

func rowsOf(x *mat.Dense, start, end int) *mat.Dense {
	return mat.DenseCopyOf(x.Slice(start, end, 0, x.RawMatrix().Cols))
}

// lessRowMeans is an average reference.
func lessRowMeans(x *mat.Dense) *mat.Dense {
	return mapped(x, func(i, _ int, v float64) float64 { return v - stat.Mean(x.RawRowView(i), nil) })
}

func product(a, b mat.Matrix) *mat.Dense {
	var c mat.Dense
	c.Mul(a, b)
	return &c
}

func covariance(x *mat.Dense) *mat.Dense {
	var c mat.SymDense
	stat.CovarianceMatrix(&c, x, nil)
	n := float64(x.RawMatrix().Rows)
	return times(&c, (n-1)/n)
}

func identity(k int) mat.Matrix { return mat.NewDiagDense(k, slices.Repeat([]float64{1}, k)) }

// csv writes x with a header, to so many significant digits (-1 for all).
func csv(x *mat.Dense, digits int, names ...string) []byte {
	lines := []string{strings.Join(names, ",")}
	for i := range x.RawMatrix().Rows {
		var cells []string
		for _, v := range x.RawRowView(i) {
			cells = append(cells, strconv.FormatFloat(v, 'g', digits, 64))
		}
		lines = append(lines, strings.Join(cells, ","))
	}
	return []byte(strings.Join(lines, "\n") + "\n")
}

func letters(n int) []string { return strings.Split("abcdefghijklmnopqrstuvwxyz"[:n], "") }

// file writes x in one of icad's formats. Channels that meta leaves out are numbered.
func file(t *testing.T, formatName string, x *mat.Dense, meta dataset.Meta) []byte {
	t.Helper()
	rows, cols := x.Dims()
	for meta.Samples, meta.NamedChannels = rows, true; len(meta.Channels) < cols; {
		meta.Channels = append(meta.Channels, dataset.Channel{Name: fmt.Sprint("c", len(meta.Channels))})
	}
	f, _ := format.Lookup(formatName)
	var out bytes.Buffer
	if err := f.Write(t.Context(), &out, "x", &dataset.Table{Meta: meta, Values: engine.InMemory(x)}); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func result(t *testing.T, job *client.Job) linear.Result {
	t.Helper()
	return icadtest.Result[linear.Result](t, job)
}

func wantComponents(t *testing.T, job *client.Job, want int) {
	t.Helper()
	if r := result(t, job); r.Components != want {
		t.Fatalf("kept %d components (%s), want %d", r.Components, r.ComponentsReason, want)
	}
}

func wantRecovered(t *testing.T, estimates, truth mat.Matrix, least float64) {
	t.Helper()
	if got := score.Recovery(estimates, truth); !(floats.Min(got) > least) || floats.HasNaN(got) {
		t.Errorf("correlations with the true sources are %.3f, want all above %g", got, least)
	}
}

// wantClose compares each column at its own size. Missing cells must agree too.
func wantClose(t *testing.T, what string, got, want mat.Matrix, tolerance float64) {
	t.Helper()
	rows, cols := want.Dims()
	if r, c := got.Dims(); r != rows || c != cols {
		t.Fatalf("%s is %d×%d, want %d×%d", what, r, c, rows, cols)
	}
	for j := range cols {
		size := floats.Norm(slices.DeleteFunc(mat.Col(nil, j, want), math.IsNaN), math.Inf(1))
		for i := range rows {
			if g, w := got.At(i, j), want.At(i, j); math.IsNaN(g) != math.IsNaN(w) || math.Abs(g-w) > tolerance*size {
				t.Fatalf("%s has %g at (%d, %d), want %g", what, g, i, j, w)
			}
		}
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q does not say %q", text, part)
		}
	}
}

func wantWarning(t *testing.T, job *client.Job, code string, parts ...string) {
	t.Helper()
	message := icadtest.Warning(job.Warnings, code)
	if message == "" {
		t.Fatalf("no %s warning among %v", code, job.Warnings)
	}
	wantText(t, message, parts...)
}

func everyComponent(k int) string { return fmt.Sprintf("exclude=0-%d", k-1) }

// wantRoundTrip checks the identities between a job's matrices, for data that the model spans.
func wantRoundTrip(t *testing.T, s *icadtest.Server, jobID string, x *mat.Dense, tolerance float64) {
	t.Helper()
	mean, sources := s.Matrix(jobID, "mean", ""), s.Matrix(jobID, "sources", "")
	centred := mapped(x, func(_, j int, v float64) float64 { return v - mean.At(0, j) })
	wantClose(t, "sources", sources, product(centred, s.Matrix(jobID, "unmixing", "").T()), 1e-7)
	wantClose(t, "sources times mixing", product(sources, s.Matrix(jobID, "mixing", "").T()), centred, tolerance)
	wantClose(t, "cleaned with nothing excluded", s.Matrix(jobID, "cleaned", ""), x, 0)
}
