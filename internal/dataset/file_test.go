package dataset

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/fault"
)

// mixedValues has stretches that fit float32 and stretches that do not, and some NaN.
func mixedValues(rng *rand.Rand, rows, cols int) *mat.Dense {
	values := make([]float64, rows*cols)
	for i := range values {
		values[i] = rng.NormFloat64()
		if i/10_000%2 == 0 {
			values[i] = float64(float32(values[i]))
		}
		if rng.IntN(1000) == 0 {
			values[i] = math.NaN()
		}
	}
	return mat.NewDense(rows, cols, values)
}

func randomSparse(rng *rand.Rand, rows, cols int) *engine.CSR {
	m := &engine.CSR{Rows: rows, Cols: cols, RowStart: []int{0}}
	for row := range rows {
		density := []float64{0, 0.01, 0.2, 1}[rng.IntN(4)]
		for col := range cols {
			if rng.Float64() < density {
				m.Columns = append(m.Columns, int32(col))
				m.Values = append(m.Values, float64(1+rng.IntN(9))/float64(1+2*(row/50%2)))
			}
		}
		m.RowStart = append(m.RowStart, len(m.Values))
	}
	return m
}

func encode(t testing.TB, m engine.Matrix) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := WriteMatrix(t.Context(), &file, m); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func open(t testing.TB, file []byte) engine.Matrix {
	t.Helper()
	m, err := OpenMatrix(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func readAll(t testing.TB, m engine.Matrix) *mat.Dense {
	t.Helper()
	d, err := engine.ReadAll(m)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func same(a, b []float64) bool {
	return slices.EqualFunc(a, b, func(x, y float64) bool { return x == y || math.IsNaN(x) && math.IsNaN(y) })
}

// checkReads compares the whole of m, and random runs of its rows, with want.
func checkReads(t *testing.T, rng *rand.Rand, m engine.Matrix, want *mat.Dense) {
	t.Helper()
	rows, cols := want.Dims()
	if got := readAll(t, m); got.RawMatrix().Cols != cols || !same(got.RawMatrix().Data, want.RawMatrix().Data) {
		t.Fatalf("%d × %d: the whole matrix differs", rows, cols)
	}
	for range 8 {
		start := rng.IntN(rows)
		end := start + 1 + rng.IntN(rows-start)
		part := want.RawMatrix().Data[start*cols : end*cols]
		got := make([]float64, len(part))
		if err := m.ReadRows(got, start); err != nil || !same(got, part) {
			t.Fatalf("%d × %d: rows [%d, %d) differ: %v", rows, cols, start, end, err)
		}
		if sparse, ok := m.(engine.SparseMatrix); ok {
			csr, err := sparse.ReadSparse(start, end)
			if err != nil || !same(readAll(t, csr).RawMatrix().Data, part) {
				t.Fatalf("%d × %d: sparse rows [%d, %d) differ: %v", rows, cols, start, end, err)
			}
		}
	}
}

var shapes = [][2]int{{1, 1}, {7, 3}, {4096, 1}, {30_011, 5}, {900, 131}, {3, 70_001}}

func TestMatricesAndTheirTransposesRoundTrip(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, shape := range shapes {
		for _, m := range []engine.Matrix{engine.InMemory(mixedValues(rng, shape[0], shape[1])), randomSparse(rng, shape[0], shape[1])} {
			want, stored := readAll(t, m), open(t, encode(t, m))
			flipped := open(t, encode(t, Transpose(stored)))
			checkReads(t, rng, stored, want)
			checkReads(t, rng, flipped, mat.DenseCopyOf(want.T()))
			csr, sparse := m.(*engine.CSR)
			if got, ok := flipped.(engine.SparseMatrix); ok != sparse || ok && got.NonZeros() != csr.NonZeros() {
				t.Errorf("%v: sparse = %v went in, and %T came out", shape, sparse, flipped)
			}
		}
	}
}

func TestTransposeAcrossStrips(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, shape := range [][2]int{{500, 37}, {9, 10_000}} {
		want := mixedValues(rng, shape[0], shape[1])
		view := Transpose(open(t, encode(t, engine.InMemory(want)))).(*transposed)
		view.stripRows = shape[1]/5 + 1
		checkReads(t, rng, view, mat.DenseCopyOf(want.T()))
	}
}

func TestSinglePrecisionIsStoredInFourBytes(t *testing.T) {
	values := make([]float64, 50_000)
	for i := range values {
		values[i] = float64(i) / 8
	}
	file := encode(t, engine.InMemory(mat.NewDense(10_000, 5, values)))
	m, got := open(t, file).(engine.SingleMatrix), make([]float32, 5)
	if err := m.ReadRows32(got, 8000); err != nil || !m.IsSingle() || got[4] != 5000.5 || len(file) > 201_000 {
		t.Errorf("single = %v, row = %v, %d bytes, error %v", m.IsSingle(), got, len(file), err)
	}
	if !bytes.Equal(encode(t, m), file) {
		t.Error("storing the stored matrix gave other bytes")
	}
	values[49_999] = 0.1
	if open(t, encode(t, engine.InMemory(mat.NewDense(10_000, 5, values)))).(engine.SingleMatrix).IsSingle() {
		t.Error("a matrix that holds 0.1 claims to fit float32")
	}
}

func TestEveryDamagedByteAndEveryCutIsCaught(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	load := func(file []byte) error {
		m, err := OpenMatrix(bytes.NewReader(file), int64(len(file)))
		if err == nil {
			_, err = engine.ReadAll(m)
		}
		return err
	}
	for _, m := range []engine.Matrix{engine.InMemory(mixedValues(rng, 20, 3)), randomSparse(rng, 12, 9)} {
		file := encode(t, m)
		for i := range file {
			damaged := slices.Clone(file)
			damaged[i] ^= 1 << rng.IntN(8)
			if err := load(damaged); fault.CodeOf(err) != fault.Corrupt {
				t.Fatalf("%T, a bit of byte %d flipped: %v", m, i, err)
			}
			if err := load(file[:i]); fault.CodeOf(err) != fault.Corrupt {
				t.Fatalf("%T, cut to %d bytes: %v", m, i, err)
			}
		}
	}
}

// Files that users have stored must open in every later release.
func TestVersion1FilesOpen(t *testing.T) {
	want := []float64{1, 0, 0, 0, 0.1, 3}
	for _, stored := range []string{
		"494341444d545258000000000000f03f0000000000000000000000000000000000000000000000009a9999999999b93f000000000000084030000000ce998680000000000600000002000000000000000300000000000000010000000000000000000000000000000100000062b13380",
		"494341444d5452580100000002000000000000000100000002000000000000000000f03f9a9999999999b93f00000000000008402c000000c3cb000f020000000300000002000000000000000300000000000000010000000000000001000000000000000100000079575b8e",
	} {
		file, err := hex.DecodeString(stored)
		if err != nil {
			t.Fatal(err)
		}
		if got := readAll(t, open(t, file)); !mat.Equal(got, mat.NewDense(2, 3, want)) {
			t.Errorf("got %v", mat.Formatted(got))
		}
	}
}

func TestTheBytesDoNotDependOnTheCores(t *testing.T) {
	m := engine.InMemory(mixedValues(rand.New(rand.NewPCG(7, 8)), 100_000, 7))
	defer parallel.SetCores(parallel.SetCores(1))
	one := encode(t, m)
	parallel.SetCores(6)
	if !bytes.Equal(one, encode(t, m)) {
		t.Error("1 and 6 cores wrote different files")
	}
}

type fullDisk struct{ room int }

func (d *fullDisk) Write(p []byte) (int, error) {
	if d.room -= len(p); d.room < 0 {
		return 0, io.ErrShortWrite
	}
	return len(p), nil
}

func TestAFailedWriteIsReported(t *testing.T) {
	m := engine.InMemory(mixedValues(rand.New(rand.NewPCG(7, 8)), 100_000, 7))
	for _, room := range []int{0, 1000, len(encode(t, m)) - 1} {
		if err := WriteMatrix(t.Context(), &fullDisk{room}, m); !errors.Is(err, io.ErrShortWrite) {
			t.Errorf("with room for %d bytes: %v", room, err)
		}
	}
}

func TestWriteUploadSummarisesChannels(t *testing.T) {
	nan := math.NaN()
	for _, m := range []engine.Matrix{
		engine.InMemory(mat.NewDense(3, 3, []float64{2, nan, nan, 5, 0, nan, 3, -4, nan})),
		&engine.CSR{Rows: 3, Cols: 3, RowStart: []int{0, 3, 5, 8}, Columns: []int32{0, 1, 2, 0, 2, 0, 1, 2}, Values: []float64{2, nan, nan, 5, nan, 3, -4, nan}},
	} {
		table := &Table{Meta: Meta{Channels: make([]Channel, 3)}, Values: m}
		if err := WriteUpload(t.Context(), io.Discard, table); err != nil {
			t.Fatal(err)
		}
		want := []Channel{{Min: 2, Max: 5, RelativeStep: SingleStep}, {Min: -4, Missing: 1, RelativeStep: SingleStep}, {Missing: 3, RelativeStep: SingleStep}}
		if !slices.Equal(table.Channels, want) || table.Missing != 4 {
			t.Errorf("%T: got %+v with %d missing", m, table.Channels, table.Missing)
		}
	}
}

func TestWriteUploadNamesTheFirstInfinity(t *testing.T) {
	values := mat.NewDense(200_000, 2, nil)
	values.Set(150_000, 1, math.Inf(-1))
	values.Set(190_000, 0, math.Inf(1))
	err := WriteUpload(t.Context(), io.Discard, &Table{Meta: Meta{Channels: make([]Channel, 2)}, Values: engine.InMemory(values)})
	if fault.CodeOf(err) != fault.Invalid || !strings.Contains(err.Error(), "row 150000, column 1") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkReadRows(b *testing.B) {
	const rows, cols, run = 100_000, 64, 1000
	m, dst := open(b, encode(b, engine.InMemory(mat.NewDense(rows, cols, nil)))).(engine.SingleMatrix), make([]float32, run*cols)
	b.SetBytes(4 * rows * cols)
	b.ReportAllocs()
	for b.Loop() {
		for start := 0; start < rows; start += run {
			if err := m.ReadRows32(dst, start); err != nil {
				b.Fatal(err)
			}
		}
	}
}
