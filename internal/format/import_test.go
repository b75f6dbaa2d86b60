package format

import (
	"encoding/binary"
	"encoding/json"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/icad-project/icad/internal/dataset"
)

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
