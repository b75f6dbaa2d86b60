package format

import (
	"encoding/binary"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
)

// nifti1 builds a header of int16 codes, at the offsets that nifti1.h lists. Its
// quaternion is a half turn about z, and its step in time is 800 ms.
func nifti1(order binary.ByteOrder, magic string, dim ...int16) []byte {
	b := make([]byte, 348)
	for at, value := range map[int]any{
		0: int32(348), 40: append([]int16{int16(len(dim))}, dim...), 70: []int16{4, 16},
		76: []float32{-1, 2, 3, 4, 800}, 112: []float32{0.5, 100}, 123: uint8(2 | 16),
		252: int16(1), 256: []float32{0, 0, 1, 10, 20, 30}, 344: []byte(magic),
	} {
		copy(b[at:], packed(order, value))
	}
	return b
}

var voxels = []int16{0, 2, 4, 6, 8, 10, -2, -4, -6, -8, -10, -12}

func singleNIfTI(order binary.ByteOrder, dim ...int16) string {
	h := nifti1(order, "n+1", dim...)
	copy(h[108:], packed(order, float32(368)))
	return string(h) + "\x01\x00\x00\x00sixteen bytes..." + packed(order, voxels)
}

func TestNIfTIVoxelsAreSamples(t *testing.T) {
	little, big := binary.LittleEndian, binary.BigEndian
	for _, files := range [][]File{
		{named("", singleNIfTI(little, 3, 2, 1, 2))},
		{named("", singleNIfTI(big, 3, 2, 1, 2))},
		{named("a.img", packed(big, voxels)), named("a.hdr", nifti1(big, "ni1", 3, 2, 1, 2))},
	} {
		got := read(t, files...)
		for _, table := range []*dataset.Table{got, read(t, write(t, "nii", got)...)} {
			wantEqual(t, "second volume", columnOf(t, table, 1), []float64{99, 98, 97, 96, 95, 94})
			wantEqual(t, "rate", table.SampleRate, 1.25)
			wantEqual(t, "grid", table.Volume.Shape, [3]int{3, 2, 1})
			wantEqual(t, "affine", table.Volume.Affine, [3][4]float64{{-2, 0, 0, 10}, {0, -3, 0, 20}, {0, 0, -4, 30}})
		}
		wantEqual(t, "step", got.Channels[0].Step, 0.5)
	}
}

func TestNIfTIShapes(t *testing.T) {
	little := binary.LittleEndian
	mask := read(t, named("", singleNIfTI(little, 3, 2, 2)))
	wantEqual(t, "mask", []any{mask.Samples, len(mask.Channels), mask.SampleRate}, []any{12, 1, 0.0})
	wantEqual(t, "volumes on the fifth axis", len(read(t, named("", singleNIfTI(little, 3, 2, 1, 1, 2))).Channels), 2)

	temporal := imported(t, Options{Rows: "channels"}, named("", singleNIfTI(little, 3, 2, 1, 2)))
	wantEqual(t, "first voxel", columnOf(t, temporal, 0), []float64{100, 99})
	wantEqual(t, "written back", columnOf(t, read(t, write(t, "nii", temporal)...), 0), []float64{100, 101, 102, 103, 104, 105})

	refused(t, "more than one axis", named("", singleNIfTI(little, 3, 1, 1, 2, 2)))
	refused(t, "cut short", named("", singleNIfTI(little, 3000, 3000, 3000, 3000)))
	refused(t, "a.img", named("a.hdr", nifti1(little, "ni1", 3, 2, 1, 2)))
	refused(t, "ANALYZE", named("a.hdr", nifti1(little, "", 3, 2, 1, 2)))
}

func TestALongSeriesBecomesNIfTI2(t *testing.T) {
	table := read(t, named("", singleNIfTI(binary.LittleEndian, 3, 2, 1, 2)))
	x := mat.NewDense(6, 40_000, nil)
	x.Set(5, 39_999, 7)
	table.Values = engine.InMemory(x)
	got := read(t, write(t, "nii", table)...)
	wantEqual(t, "header's size", len(got.Volume.Header), 540)
	wantEqual(t, "affine", got.Volume.Affine, table.Volume.Affine)
	wantValues(t, valuesOf(t, got), x, relative(0))
}
