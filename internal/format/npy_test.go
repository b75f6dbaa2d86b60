package format

import (
	"encoding/binary"
	"math"
	"testing"

	"github.com/icad-project/icad/internal/dataset"
)

func npy(descr, shape string, values any) string {
	order := binary.ByteOrder(binary.LittleEndian)
	if descr[0] == '>' {
		order = binary.BigEndian
	}
	return packed(order, appendNPYHeader(nil, descr, shape), values)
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
