package format

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zip"
	"github.com/xuri/excelize/v2"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
)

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

func npy(descr, shape string, values any) string {
	order := binary.ByteOrder(binary.LittleEndian)
	if descr[0] == '>' {
		order = binary.BigEndian
	}
	return packed(order, appendNPYHeader(nil, descr, shape), values)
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

func wav(encoding, channels, bits uint16, samples any) string {
	data := packed(binary.LittleEndian, samples)
	return packed(binary.LittleEndian, "RIFF", uint32(48+len(data)), "WAVELIST", uint32(3), "abc\x00fmt ", uint32(16), encoding, channels,
		uint32(8000), uint32(1000*channels*bits), channels*bits/8, bits, "data", uint32(len(data)), data)
}

func workbook(t testing.TB, sheets map[string][][]any) string {
	t.Helper()
	book := excelize.NewFile()
	for name, rows := range sheets {
		_, err := book.NewSheet(name)
		must(t, err)
		for i, row := range rows {
			must(t, book.SetSheetRow(name, fmt.Sprint("B", i+2), &row))
		}
	}
	out, err := book.WriteToBuffer()
	must(t, err)
	return out.String()
}

func TestDownloadsReadBackExactly(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	values := make([]float64, 3*30_001)
	for i := range values {
		values[i] = []float64{rng.NormFloat64(), float64(rng.Float32()), float64(rng.IntN(9)), rng.Float64() * 1e-300, 1e17, nan}[rng.IntN(6)]
	}
	table := tableOf(3, values...)
	table.Channels = []dataset.Channel{{Name: `Fp1 "µ"`}, {Name: "+x"}, {Name: "眼"}}
	for _, format := range []string{"csv", "tsv", "json", "npy", "npz", "mtx"} {
		t.Run(format, func(t *testing.T) {
			got := importedText(t, written(t, format, "sources", table))
			wantCells(t, got, 3, values...)
			if format != "npy" && format != "mtx" {
				wantEqual(t, "names", got.ChannelNames(), table.ChannelNames())
			}
		})
	}
}

func TestNPY(t *testing.T) {
	for descr, values := range map[string]any{
		"|u1": []uint8{1, 2, 3, 4, 5, 6}, "<i2": []int16{1, 2, 3, 4, 5, 6}, ">u4": []uint32{1, 2, 3, 4, 5, 6},
		">i8": []int64{1, 2, 3, 4, 5, 6}, "<f4": []float32{1, 2, 3, 4, 5, 6}, ">f8": []float64{1, 2, 3, 4, 5, 6},
	} {
		file := npy(descr, "2, 3", values)
		wantCells(t, importedText(t, file), 3, 1, 2, 3, 4, 5, 6)
		wantCells(t, importedText(t, replace(file, "False", "True ")), 3, 1, 3, 5, 2, 4, 6)
		wantCells(t, imported(t, Options{Rows: "channels"}, named("", gzipped(file))), 2, 1, 4, 2, 5, 3, 6)
	}
	six := []float32{1, 2, 3, 4, 5, 6}
	got := importedText(t, npy("<f4", "6,", six))
	wantEqual(t, "vector", []any{got.Samples, got.LayoutAssumed, got.NamedChannels, got.Channels},
		[]any{6, true, false, []dataset.Channel{{Name: "ch0", RelativeStep: dataset.SingleStep, Min: 1, Max: 6}}})
	for saying, file := range map[string]string{
		"complex":                 npy("<c8", "3, 1", six),
		"not a real number":       npy("|O", "3, 1", six),
		"two axes":                npy("|u1", "2, 3, 4", six),
		"promises 9999999999 × 9": npy("<f4", "9999999999, 9", six),
		"8 bytes follow":          npy("<f4", "2, 2", six),
		"is empty":                npy("<f4", "0, 2", ""),
		"row 1, column 0":         npy("<f8", "2, 1", []float64{0, math.Inf(1)}),
	} {
		refusal(t, saying, Options{}, named("", file))
	}
}

func TestOptionsThatWouldBeIgnoredAreRefused(t *testing.T) {
	array, sound := named("", npy("|u1", "1, 2", "ab")), named("", wav(wavPCM, 1, 16, []int16{1}))
	refusal(t, "variable: npy files", Options{Variable: "x"}, array)
	refusal(t, "index_column: ", Options{IndexColumn: "none"}, array)
	refusal(t, "rows: wav files", Options{Rows: "channels"}, sound)
	refusal(t, "rows: ", Options{Rows: "columns"}, array)
	refusal(t, "sample_rate: ", Options{SampleRate: -1}, array)
	refusal(t, "format: ", Options{Format: "hdf5"}, array)
	refusal(t, "does not begin as a WAV", Options{Format: "wav"}, array)
	got := imported(t, Options{SampleRate: 100, Rows: "samples"}, sound)
	wantEqual(t, "override", []any{got.SampleRate, warningCodes(got)}, []any{100.0, "sample_rate_overridden"})
}

func TestUnpackedBytesCountAgainstTheLimit(t *testing.T) {
	big, opts := npy("|u1", "4000, 1000", make([]byte, 4e6)), Options{MaxBytes: 3e6, Scratch: t.TempDir()}
	for _, file := range []string{gzipped(big), gzipped(gzipped(big)), zipped("a.npy", big), zipped("xl/workbook.xml", big)} {
		refusal(t, "larger than the limit", opts, named("", file))
	}
	opts.MaxBytes = 5e6
	wantEqual(t, "within the limit", imported(t, opts, named("", gzipped(big))).Samples, 4000)
	left, err := os.ReadDir(opts.Scratch)
	must(t, err)
	wantEqual(t, "files left in the scratch folder", len(left), 0)
}

func TestOtherFormatsAreNamed(t *testing.T) {
	for saying, file := range map[string]string{
		"an HDF5 file": "\x89HDF\r\n\x1a\n....", "Parquet": "PAR1\x15\x04", "FIF": packed(binary.BigEndian, []int32{100, 31, 20, 0}),
		"MAT 7.3": "MATLAB 7.3 MAT-file, Platform", "not an .xlsx": zipped("a.csv", cleanText), ".rds": gzipped("X\n\x00\x00\x00\x03"),
	} {
		refusal(t, saying, Options{}, named("", file))
	}
	refusal(t, `"a.csv" and "b.csv" are not parts of one recording`, Options{}, named("a.csv", cleanText), named("b.csv", cleanText))
}

func TestJSON(t *testing.T) {
	wantCells(t, importedText(t, "\ufeff [[1, 2.5e0],\r\n [null, NaN]]\n"), 2, 1, 2.5, nan, nan)
	wantCells(t, importedText(t, "[1, 2, 3]"), 1, 1, 2, 3)
	const object = `{"channel_names": ["a", "EOG"], "data": [[1, 2], [3, 4], [5, 6]], "sample_rate": 250}`
	for rows, text := range map[string]string{"": object, "channels": replace(object, "[1, 2], [3, 4], [5, 6]", "[1, 3, 5], [2, 4, 6]")} {
		got := imported(t, Options{Rows: rows}, named("", text))
		wantCells(t, got, 2, 1, 2, 3, 4, 5, 6)
		wantEqual(t, "description", []any{got.ChannelNames(), got.SampleRate, got.LayoutAssumed}, []any{[]string{"a", "EOG"}, 250.0, false})
	}
	for saying, text := range map[string]string{
		"row 1 (from 0) has 1 values": "[[1,2],[3]]", "row 1 (from 0) has more": "[[1],[2,3]]", "row 0, column 1": `[[1,"2"]]`,
		"Infinity": "[[1,Infinity]]", "is infinite": "[[1e999]]", "the end of the file": "[[1]]\n[[2]]", "is empty": "[]",
		`unknown field "rate"`: `{"rate": 1}`, `no "data"`: "{}", "twice": `{"data": [[1]], "data": [[2]]}`, "// note": "// note\n[[1]]",
		"has 3 names": replace(object, `"a"`, `"a", "b"`), "sample_rate has the wrong type": replace(object, "250", `"250"`),
	} {
		refusal(t, saying, Options{}, named("", text))
	}
	wantEqual(t, "download", written(t, "json", "x", tableOf(2, 1, 0.1, nan, -2e-9)), `{"shape":[2,2],"columns":["ch0","ch1"],"data":[[1,0.1],[null,-2e-09]]}`+"\n")
}

func TestWAV(t *testing.T) {
	left, right := wav(wavPCM, 1, 16, []int16{-32768, 16384}), wav(wavFloat, 1, 32, []float32{0.25, 2})
	got := imported(t, Options{}, named("takes/left.wav", left), named("right.wav.gz", gzipped(right)))
	wantCells(t, got, 2, -1, 0.25, 0.5, 2)
	wantEqual(t, "description", []any{got.ChannelNames(), got.SampleRate, got.Channels[0].Step, got.LayoutAssumed}, []any{[]string{"left", "right"}, 8000.0, 0x1p-15, false})
	wantCells(t, importedText(t, replace(left, "data\x04\x00\x00\x00", "data\xff\xff\xff\xff")), 1, -1, 0.5)
	wantCells(t, importedText(t, left+"LIST\x02\x00\x00\x00ab"), 1, -1, 0.5)
	refusal(t, "same length and rate", Options{}, named("a", left), named("b", wav(wavPCM, 1, 8, "abc")))
	refusal(t, "not parts of one recording", Options{}, named("a", left), named("b", wav(wavPCM, 2, 8, "abcd")))
	refusal(t, "compressed", Options{}, named("", wav(7, 1, 8, "ab")))
	refusal(t, "promises", Options{}, named("", replace(left, "data\x04\x00\x00\x00", "data\x00\x00\x00\x40")))
}

func TestWAVDownloadsDoNotClip(t *testing.T) {
	single := func(v float64) float64 { return float64(float32(v)) }
	play := func(name string, values ...float64) *dataset.Table {
		table := tableOf(2, values...)
		table.SampleRate = 16000
		return importedText(t, written(t, "wav", name, table))
	}
	wantCells(t, play("sources", 8, 0.25, -4, -0.5), 2, single(0.9), single(0.45), single(-0.45), single(-0.9))
	wantCells(t, play("cleaned", -1, 0.25, 0.5, nan), 2, -1, 0.25, 0.5, 0)
	wantCells(t, play("cleaned", 4, 1, -2, 0), 2, single(0.9), single(0.225), single(-0.45), 0)
	if err := writeWAV(t.Context(), io.Discard, "sources", tableOf(1, 1)); err == nil || !strings.Contains(err.Error(), "sample_rate") {
		t.Errorf("without a rate: %v", err)
	}
	// A file past 4 GiB is RF64. Its header is checked against a source that only claims that size.
	header, err := wavHeader(1<<30, 2, 48000)
	must(t, err)
	long, err := openWAV(File{SectionReader: io.NewSectionReader(bytes.NewReader(append(header, make([]byte, headSize)...)), 0, int64(len(header))+8<<30)})
	must(t, err)
	rows, _ := long.Values.Dims()
	wantEqual(t, "RF64", []any{string(header[:4]), rows}, []any{"RF64", 1 << 30})
}

const sparseText = "%%MatrixMarket matrix coordinate real general\n% note\n3 2 4\n3 2 1.5\n1 2 2\n1 1 -1\n3 2 1\n"

func TestMatrixMarket(t *testing.T) {
	got := importedText(t, sparseText)
	wantCells(t, got, 2, -1, 2, 0, 0, 0, 2.5)
	wantEqual(t, "download", written(t, "mtx", "data", got), "%%MatrixMarket matrix coordinate real general\n3 2 3\n1 1 -1\n1 2 2\n3 2 2.5\n")
	flipped := imported(t, Options{Rows: "channels"}, named("", replace(sparseText, "\n", "\r\n")))
	wantCells(t, flipped, 3, -1, 0, 0, 2, 0, 2.5)
	wantEqual(t, "sparse", []any{got.Sparse, flipped.Sparse, flipped.Values.(engine.SparseMatrix).NonZeros()}, []any{true, true, int64(3)})
	const banner = "%%MatrixMarket matrix "
	wantCells(t, importedText(t, banner+"coordinate pattern symmetric\n2 2 2\n1 1\n2 1\n"), 2, 1, 1, 1, 0)
	wantCells(t, importedText(t, banner+"array integer general\n2 2\n1\n2\n3\n4\n"), 2, 1, 3, 2, 4)
	wantCells(t, importedText(t, banner+"array real symmetric\n2 2\n1\n2\n3\n"), 2, 1, 2, 2, 3)
	wantCells(t, importedText(t, banner+"array real skew-symmetric\n3 3\n1\n2\n3\n"), 3, 0, -1, -2, 1, 0, -3, 2, 3, 0)
	for saying, text := range map[string]string{
		"line 5: ": replace(sparseText, "1 2 2", "4 2 2"), "line 6: ": replace(sparseText, "-1", "x"), "complex": replace(sparseText, "real", "complex"),
		"promises 99999999999 entries": replace(sparseText, "3 2 4", "3 2 99999999999"), "2000000000 × 2": replace(sparseText, "3 2 4", "2000000000 2 4"),
	} {
		refusal(t, saying, Options{}, named("", text))
	}
}

func TestTenXFolder(t *testing.T) {
	folder := t.TempDir()
	for name, content := range map[string]string{
		"GSM1_matrix.mtx.gz": gzipped(sparseText), "GSM1_barcodes.tsv": "AAC-1\nGGT-1\n", "GSM2_barcodes.tsv": "other\n",
		"GSM1_features.tsv.gz": gzipped("E1\tTP53\tGene Expression\nE2\tEMG1\tGene Expression\nE3\tCD4\tGene Expression\n"),
	} {
		must(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600))
	}
	files := fromDisk(t, folder)
	got := imported(t, Options{}, files[2], files[0], files[1])
	wantEqual(t, "names", []any{got.RowNames, got.ChannelNames()}, []any{[]string{"TP53", "EMG1", "CD4"}, []string{"AAC-1", "GGT-1"}})
	got = imported(t, Options{Rows: "channels"}, files...)
	wantEqual(t, "genes as channels", []any{got.RowNames, got.Channels[1].Name, got.Channels[1].Type}, []any{[]string{"AAC-1", "GGT-1"}, "EMG1", dataset.ChannelType("")})
	refusal(t, "1 barcodes", Options{}, files[0], named("barcodes.tsv", "one\n"))
	refusal(t, "not parts of one recording", Options{}, files[0], named("other.csv", cleanText))
}

const gctText = "#1.2\n2\t2\nName\tDescription\ttime\tb\n7157\t5' \"end\t1\t2.5\n920\t\t\t4\n"

func TestGCT(t *testing.T) {
	for _, text := range []string{gctText, "#1.3\n2\t2\t0\t1\nid\ttime\tb\ndose\t10\t20\n7157\t1\t2.5\n920\tNA\t4\n"} {
		got := importedText(t, text)
		wantCells(t, got, 2, 1, 2.5, nan, 4)
		wantEqual(t, "names", []any{got.Format, got.RowNames, got.ChannelNames()}, []any{"gct", []string{"7157", "920"}, []string{"time", "b"}})
	}
	refusal(t, "promises 3 rows", Options{}, named("", replace(gctText, "2\t2\n", "3\t2\n")))
}

func TestNPZ(t *testing.T) {
	matrix, names := npy("|u1", "2, 3", []uint8{1, 2, 3, 4, 5, 6}), npy("<U2", "2,", []rune("Fzµ\x00"))
	got := importedText(t, zipped("eeg.npy", matrix, "ch_names.npy", names, "sfreq.npy", npy("<f8", "", 250.0), "t.npy", npy("|u1", "3,", "abc")))
	wantCells(t, got, 2, 1, 4, 2, 5, 3, 6)
	wantEqual(t, "description", []any{got.ChannelNames(), got.SampleRate, got.LayoutAssumed}, []any{[]string{"Fz", "µ"}, 250.0, false})
	two := named("", zipped("a.npy", npy("|u1", "2, 2", "abcd"), "b.npy", matrix))
	wantCells(t, imported(t, Options{Variable: "b"}, two), 3, 1, 2, 3, 4, 5, 6)
	refusal(t, `set variable to one of its arrays: "a", "b"`, Options{}, two)
	refusal(t, `no array "c"`, Options{Variable: "c"}, two)

	got = importedText(t, sparseNPZ("csc", 2))
	wantCells(t, got, 2, 0, 0, 0, 8, 7, 0)
	wantEqual(t, "sparse", got.Sparse, true)
	refusal(t, "outside its shape", Options{}, named("", sparseNPZ("csc", 3)))

	stored := []byte(written(t, "npz", "data", tableOf(2, 1, 2, 3, 4)))
	stored[bytes.Index(stored, []byte(npyMagic))+130]++
	refusal(t, "checksum", Options{}, named("", string(stored)))
}

func sparseNPZ(layout string, row int32) string {
	return zipped("indices.npy", npy("<i4", "2,", []int32{row, 1}), "indptr.npy", npy("<i4", "3,", []int32{0, 1, 2}),
		"format.npy", npy("|S3", "", layout), "shape.npy", npy("<i8", "2,", []int64{3, 2}), "data.npy", npy("<f8", "2,", []float64{7, 8}))
}

func TestModelFiles(t *testing.T) {
	unmixing, mixing := tableOf(2, 1, 2), tableOf(1, 3, 4)
	unmixing.Channels, mixing.RowNames = []dataset.Channel{{Name: "Fz"}, {Name: "Cz"}}, []string{"Fz", "Cz"}
	tables := []NamedTable{{"unmixing", unmixing}, {"mixing", mixing}}
	var archive, text strings.Builder
	must(t, writeNPZBundle(t.Context(), &archive, tables))
	got := imported(t, Options{Variable: "mixing"}, named("", archive.String()))
	wantCells(t, got, 1, 3, 4)
	wantEqual(t, "NPZ", got.RowNames, mixing.RowNames)

	must(t, writeJSONBundle(t.Context(), &text, tables))
	var model struct {
		Names  []string `json:"channel_names"`
		Mixing struct{ Data [][]float64 }
	}
	must(t, json.Unmarshal([]byte(text.String()), &model))
	wantEqual(t, "JSON", []any{model.Names, model.Mixing.Data}, []any{mixing.RowNames, [][]float64{{3}, {4}}})
}

func TestExcel(t *testing.T) {
	noon := time.Date(2024, 3, 1, 12, 0, 0, 0, time.UTC)
	rows := [][]any{{"Session 3"}, {}, {"when", "Fz", "C\nz"}, {noon, 0.123456789012345, -2}, {noon.Add(2 * time.Second), "1.5"}, {noon.Add(4 * time.Second), 1e-13, 7}}
	notes := [][]any{{"Subject", 12}}
	got := importedText(t, workbook(t, map[string][][]any{"Notes": notes, "EEG": rows}))
	wantCells(t, got, 2, 0.123456789012345, -2, 1.5, nan, 1e-13, 7)
	wantEqual(t, "description", []any{got.Format, got.ChannelNames(), got.IgnoredColumns, got.SampleRate, got.Start},
		[]any{"xlsx", []string{"Fz", "C z"}, []string{"when"}, 0.5, noon})

	two := named("", workbook(t, map[string][][]any{"a": rows, "b": {{"x", "y"}, {1, 2}, {3, "oops"}, {5, 6}}}))
	wantEqual(t, "picked sheet", imported(t, Options{Variable: "A"}, two).Samples, 3)
	refusal(t, "2 sheets of the workbook hold tables", Options{}, two)
	refusal(t, `sheet "b": row 4, column 3 ("y"): "oops"`, Options{Variable: "b"}, two)
	refusal(t, `no sheet "c"`, Options{Variable: "c"}, two)
}
