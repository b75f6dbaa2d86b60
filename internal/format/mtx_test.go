package format

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
)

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
