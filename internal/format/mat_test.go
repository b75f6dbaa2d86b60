package format

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"io"
	"slices"
	"testing"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format/matfile"
)

// variables takes names and values in turn.
func matOf(pairs ...any) []byte {
	var list []matfile.Variable
	for pair := range slices.Chunk(pairs, 2) {
		list = append(list, matfile.Variable{Name: pair[0].(string), Value: pair[1].(matfile.Value)})
	}
	var out bytes.Buffer
	if err := matfile.Write(&out, list); err != nil {
		panic(err)
	}
	return out.Bytes()
}

// counting is an array of 1, 2, 3 and so on, down its columns.
func counting(dims ...int) matfile.Value {
	return matfile.Dense(matfile.Double, dims, func(w io.Writer) error {
		n := 1
		for _, d := range dims {
			n *= d
		}
		all := make([]float64, n)
		for i := range all {
			all[i] = float64(i + 1)
		}
		return binary.Write(w, binary.LittleEndian, all)
	})
}

// compress turns a file of one variable into version 7.
func compressedMAT(file []byte) []byte {
	var deflated bytes.Buffer
	z := zlib.NewWriter(&deflated)
	_, _ = z.Write(file[128:]) // A buffer takes anything.
	_ = z.Close()
	return slices.Concat(file[:128], []byte(packed(binary.LittleEndian, []uint32{15, uint32(deflated.Len())})), deflated.Bytes())
}

func matTexts(all ...string) matfile.Value { return matfile.Texts(all) }

func structOf(fields []string, values ...matfile.Value) matfile.Value {
	return matfile.Records(fields, values)
}

func labelledMAT() []byte {
	return matOf("t", counting(1, 3), "X", counting(2, 3), "Fs", matfile.Row(500),
		"group", matTexts("a", "a"), "labels", matTexts("Cz", "Öz"), "note", matfile.Text("abc"))
}

func TestMATTakesNamesAndRateFromSiblings(t *testing.T) {
	got := imported(t, Options{Rows: "channels"}, named("", labelledMAT()))
	wantEqual(t, "values", valuesOf(t, got).RawMatrix().Data, []float64{1, 2, 3, 4, 5, 6})
	wantEqual(t, "names", got.ChannelNames(), []string{"Cz", "Öz"})
	wantEqual(t, "rate", got.SampleRate, 500)
	square := read(t, named("", matOf("X", counting(2, 2), "labels", matTexts("a", "b"), "fs", matfile.Row(1), "srate", matfile.Row(2))))
	wantEqual(t, "nothing is guessed", []any{square.NamedChannels, square.RowNames == nil, square.SampleRate, warns(square, "sample_rate_unclear")},
		[]any{false, true, 0.0, true})
}

func TestChannelNamesBesideAMatrixSayWhichWayItLies(t *testing.T) {
	for _, file := range []File{
		named("", matOf("X", counting(2, 3), "ch_names", matTexts("a", "b"), "units", matTexts("V", "T"), "Fs", matfile.Row(9))),
		named("", zipped("X.npy", npy("|u1", "2, 3", []uint8{1, 3, 5, 2, 4, 6}), "ch_names.npy", npy("|S1", "2,", "ab"),
			"units.npy", npy("|S1", "2,", "VT"), "Fs.npy", npy("|u1", "", "\x09"))),
	} {
		for _, rows := range []string{"", "channels"} {
			got := imported(t, Options{Rows: rows}, file)
			wantCells(t, got, 2, 1, 2, 3, 4, 5, 6)
			wantEqual(t, "description", []any{got.ChannelNames(), got.Channels[1].Unit, got.SampleRate, got.LayoutAssumed}, []any{[]string{"a", "b"}, "T", 9.0, false})
		}
		wantEqual(t, "samples when the upload says so", imported(t, Options{Rows: "samples"}, file).Samples, 2)
	}
}

func nestedMAT() []byte {
	return matOf("rec", structOf([]string{"signal", "fs"}, counting(4, 1, 2), matfile.Row(8)))
}

func TestMATChoosesAVariableOnlyWhenSure(t *testing.T) {
	nested := read(t, named("", compressedMAT(nestedMAT())))
	wantEqual(t, "matrix in a struct", []any{nested.Samples, len(nested.Channels), nested.SampleRate}, []any{4, 2, 8.0})

	two := named("", matOf("a", counting(3, 2), "b", counting(5, 2)))
	refused(t, "a (3×2 double), b (5×2 double)", two)
	wantEqual(t, "named", imported(t, Options{Variable: "b"}, two).Samples, 5)
	_, err := tryImport(t, Options{Variable: "rec.eeg"}, named("", nestedMAT()))
	wantInvalid(t, err, "rec.signal (4×1×2 double)")

	refused(t, "epochs (2×3×4 double)", named("", matOf("epochs", counting(2, 3, 4), "places", counting(2, 3))))
	trials := matfile.Cells([]matfile.Value{counting(3, 20), counting(3, 20)})
	refused(t, "data.trial (1×2 cell)", named("", matOf("data", structOf([]string{"trial", "sampleinfo"}, trials, counting(2, 2)))))
	refused(t, "no numeric matrix", named("", matOf("note", matfile.Text("abc"))))
}

// sparse4 is a big-endian version 4 table of cells, out of order, whose last row is the shape.
func sparse4(rows, cols float64) string {
	return packed(binary.BigEndian, []int32{1002, 3, 3, 0, 2}) + "s\x00" + packed(binary.BigEndian, []float64{3, 1, rows, 2, 1, cols, 7, -1, 0})
}

func TestSparseMAT(t *testing.T) {
	got := read(t, named("", sparse4(3, 2)))
	again := read(t, write(t, "mat", got)...)
	for _, table := range []*dataset.Table{got, again} {
		wantEqual(t, "sparse", table.Sparse, true)
		wantEqual(t, "values", valuesOf(t, table).RawMatrix().Data, []float64{-1, 0, 0, 0, 0, 7})
	}
	refused(t, "empty rows or columns", named("", sparse4(2e9, 2e9)))
	refused(t, "outside", named("", sparse4(2, 2)))
}

func TestCompressedMATIsBoundedAndChecked(t *testing.T) {
	whole := compressedMAT(matOf("x", matfile.Row(make([]float64, 1<<18)...)))
	_, err := tryImport(t, Options{MaxBytes: 1 << 20}, named("", whole))
	wantEqual(t, "code", fault.CodeOf(err), fault.TooLarge)
	whole[len(whole)-1]++
	refused(t, "checksum", named("", whole))
}

func TestMATRoundTrip(t *testing.T) {
	want, x := noise(3, 250, "Fz", "ü", "🧠")
	want.RowNames, want.Channels[1].Type = []string{"r1", "r2", "r3"}, dataset.EOG
	got := read(t, write(t, "mat", want)...)
	wantValues(t, valuesOf(t, got), x, relative(0))
	wantEqual(t, "description", []any{got.ChannelNames(), got.RowNames, got.SampleRate, got.Channels[1].Type, got.Channels[1].Unit, got.LayoutAssumed},
		[]any{want.ChannelNames(), want.RowNames, 250.0, dataset.EOG, "uV", false})
}

// formula is a matrix of any size that takes no memory.
type formula struct{ rows, cols int }

func (f formula) Dims() (rows, cols int) { return f.rows, f.cols }

func (f formula) ReadRows(dst []float64, start int) error {
	for i := range dst {
		dst[i] = float64((start*f.cols + i) % 1_000_003)
	}
	return nil
}

func TestLargeMATGoesThroughBands(t *testing.T) {
	m := formula{400_001, 3}
	want, err := engine.ReadAll(m)
	must(t, err)
	got := read(t, write(t, "mat", &dataset.Table{Meta: dataset.Meta{Samples: m.rows, Channels: make([]dataset.Channel, 3)}, Values: m})...)
	wantValues(t, valuesOf(t, got), want, relative(0))

	m.rows = 100_000_000
	_, err = tryWrite(t, "mat", &dataset.Table{Values: m})
	wantInvalid(t, err, "2 GiB")
}
