package labtest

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
	"github.com/icad-project/icad/internal/format"
	"github.com/icad-project/icad/internal/format/matfile"
)

// variables takes names and values in turn.
func variables(pairs ...any) []byte {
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
func compress(file []byte) []byte {
	var packed bytes.Buffer
	z := zlib.NewWriter(&packed)
	_, _ = z.Write(file[128:]) // A buffer takes anything.
	_ = z.Close()
	return slices.Concat(file[:128], []byte(pack(binary.LittleEndian, []uint32{15, uint32(packed.Len())})), packed.Bytes())
}

func texts(all ...string) matfile.Value { return matfile.Texts(all) }

func structOf(fields []string, values ...matfile.Value) matfile.Value {
	return matfile.Records(fields, values)
}

func labelledMAT() []byte {
	return variables("t", counting(1, 3), "X", counting(2, 3), "Fs", matfile.Row(500),
		"group", texts("a", "a"), "labels", texts("Cz", "Öz"), "note", matfile.Text("abc"))
}

func TestMATTakesNamesAndRateFromSiblings(t *testing.T) {
	got := readWith(t, format.Options{Rows: "channels"}, file("", labelledMAT()))
	equal(t, "values", values(t, got).RawMatrix().Data, []float64{1, 2, 3, 4, 5, 6})
	equal(t, "names", got.ChannelNames(), []string{"Cz", "Öz"})
	equal(t, "rate", got.SampleRate, 500)
	square := read(t, file("", variables("X", counting(2, 2), "labels", texts("a", "b"), "fs", matfile.Row(1), "srate", matfile.Row(2))))
	equal(t, "nothing is guessed", []any{square.NamedChannels, square.RowNames == nil, square.SampleRate, warns(square, "sample_rate_unclear")},
		[]any{false, true, 0.0, true})
}

func nestedMAT() []byte {
	return variables("rec", structOf([]string{"signal", "fs"}, counting(4, 1, 2), matfile.Row(8)))
}

func TestMATChoosesAVariableOnlyWhenSure(t *testing.T) {
	nested := read(t, file("", compress(nestedMAT())))
	equal(t, "matrix in a struct", []any{nested.Samples, len(nested.Channels), nested.SampleRate}, []any{4, 2, 8.0})

	two := file("", variables("a", counting(3, 2), "b", counting(5, 2)))
	refused(t, "a (3×2 double), b (5×2 double)", two)
	equal(t, "named", readWith(t, format.Options{Variable: "b"}, two).Samples, 5)
	_, err := tryImport(t, format.Options{Variable: "rec.eeg"}, file("", nestedMAT()))
	wantInvalid(t, err, "rec.signal (4×1×2 double)")

	refused(t, "epochs (2×3×4 double)", file("", variables("epochs", counting(2, 3, 4), "places", counting(2, 3))))
	trials := matfile.Cells([]matfile.Value{counting(3, 20), counting(3, 20)})
	refused(t, "data.trial (1×2 cell)", file("", variables("data", structOf([]string{"trial", "sampleinfo"}, trials, counting(2, 2)))))
	refused(t, "no numeric matrix", file("", variables("note", matfile.Text("abc"))))
}

// sparse4 is a big-endian version 4 table of cells, out of order, whose last row is the shape.
func sparse4(rows, cols float64) string {
	return pack(binary.BigEndian, []int32{1002, 3, 3, 0, 2}) + "s\x00" + pack(binary.BigEndian, []float64{3, 1, rows, 2, 1, cols, 7, -1, 0})
}

func TestSparseMAT(t *testing.T) {
	got := read(t, file("", sparse4(3, 2)))
	again := read(t, write(t, "mat", got)...)
	for _, table := range []*dataset.Table{got, again} {
		equal(t, "sparse", table.Sparse, true)
		equal(t, "values", values(t, table).RawMatrix().Data, []float64{-1, 0, 0, 0, 0, 7})
	}
	refused(t, "empty rows or columns", file("", sparse4(2e9, 2e9)))
	refused(t, "outside", file("", sparse4(2, 2)))
}

func TestCompressedMATIsBoundedAndChecked(t *testing.T) {
	packed := compress(variables("x", matfile.Row(make([]float64, 1<<18)...)))
	_, err := tryImport(t, format.Options{MaxBytes: 1 << 20}, file("", packed))
	equal(t, "code", fault.CodeOf(err), fault.TooLarge)
	packed[len(packed)-1]++
	refused(t, "checksum", file("", packed))
}

func TestMATRoundTrip(t *testing.T) {
	want, x := noise(3, 250, "Fz", "ü", "🧠")
	want.RowNames, want.Channels[1].Type = []string{"r1", "r2", "r3"}, dataset.EOG
	got := read(t, write(t, "mat", want)...)
	sameValues(t, values(t, got), x, relative(0))
	equal(t, "description", []any{got.ChannelNames(), got.RowNames, got.SampleRate, got.Channels[1].Type, got.Channels[1].Unit, got.LayoutAssumed},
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
	check(t, err)
	got := read(t, write(t, "mat", &dataset.Table{Meta: dataset.Meta{Samples: m.rows, Channels: make([]dataset.Channel, 3)}, Values: m})...)
	sameValues(t, values(t, got), want, relative(0))

	m.rows = 100_000_000
	_, err = tryWrite(t, "mat", &dataset.Table{Values: m})
	wantInvalid(t, err, "2 GiB")
}

// flatSet is an EEGLAB dataset of two channels, as versions since 2021 save it.
func flatSet(data matfile.Value, points, trials float64) []byte {
	one, none := matfile.Row, matfile.Row()
	return variables("nbchan", one(2), "pnts", one(points), "trials", one(trials), "srate", one(2), "xmin", one(-0.5), "data", data,
		"chanlocs", matfile.Records([]string{"labels", "type", "theta", "radius"},
			[]matfile.Value{matfile.Text("T8"), none, one(90), one(0.5)}, []matfile.Value{one(7), matfile.Text("EKG"), none, none}),
		"event", matfile.Records([]string{"type", "latency", "duration", "hand"},
			[]matfile.Value{one(12), one(2), none, matfile.Text("left")}, []matfile.Value{matfile.Text("boundary"), one(3.5), one(20), none}))
}

func TestEEGLABContinuous(t *testing.T) {
	fdt := pack(binary.LittleEndian, []float32{1, 2, 3, 4, 5, 6, 7, 8})
	header := file("new.set", flatSet(matfile.Text("old.fdt"), 4, 1))
	for _, got := range []*dataset.Table{
		read(t, file("", flatSet(counting(2, 4), 4, 1))),
		read(t, file("new.fdt", fdt), header),
		read(t, file("a.set", flatSet(matfile.Text("a.dat"), 4, 1)), file("a.dat", pack(binary.LittleEndian, []float32{1, 3, 5, 7, 2, 4, 6, 8}))),
	} {
		equal(t, "format", got.Format, "eeglab")
		equal(t, "first channel", column(t, got, 0), []float64{1, 3, 5, 7})
		equal(t, "names", got.ChannelNames(), []string{"T8", "7"})
		equal(t, "second type", got.Channels[1].Type, dataset.ECG)
		near(t, "towards the right ear", got.Channels[0].Position[0], 1, 1e-12)
		equal(t, "segments", got.Segments, []dataset.Segment{{Sample: 3, Gap: 10}})
		equal(t, "events", got.Annotations, []dataset.Annotation{{Onset: 0.5, Text: "12", Fields: `{"hand":"left"}`}, {Onset: 1.25, Text: "boundary"}})
		sameTiming(t, read(t, write(t, "set", got)...), got, 0)
	}
	refused(t, "old.fdt", header)
	refused(t, "cut short", header, file("new.fdt", fdt[:28]))
	refused(t, "another dataset", header, file("new.fdt", fdt+fdt))
	refused(t, "2000000000 samples", file("", flatSet(counting(2, 4), 2e9, 1)))
}

func TestEEGLABEpochs(t *testing.T) {
	got := read(t, file("", flatSet(counting(2, 2, 3), 2, 3)))
	for _, table := range []*dataset.Table{got, read(t, write(t, "set", got)...)} {
		equal(t, "segments", table.Segments, []dataset.Segment{{Sample: 2}, {Sample: 4}})
		equal(t, "start", *table.EpochStart, -0.5)
		equal(t, "second channel", column(t, table, 1), []float64{2, 4, 6, 8, 10, 12})
	}
}

func TestEEGLABIsWrittenInMicrovolts(t *testing.T) {
	table, x := noise(5, 100, "Cz")
	table.Channels[0].Unit = "mV"
	got := read(t, write(t, "set", table)...)
	x.Scale(1000, x)
	sameValues(t, values(t, got), x, relative(precision["set"]))
}
