package format

import (
	"bytes"
	"testing"
)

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
