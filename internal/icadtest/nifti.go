package icadtest

import (
	"encoding/binary"

	"gonum.org/v1/gonum/mat"
)

// NIfTI encodes a voxels × volumes matrix as a float64 series, with voxels 2 mm and volumes 2 s apart.
func NIfTI(shape [3]int, m mat.Matrix) []byte {
	_, volumes := m.Dims()
	const headerSize = 352
	series := mat.DenseCopyOf(m.T()).RawMatrix().Data
	file := make([]byte, headerSize+8*len(series))
	for offset, field := range map[int]any{
		0:  int32(348),
		40: []int16{4, int16(shape[0]), int16(shape[1]), int16(shape[2]), int16(volumes), 1, 1, 1},
		70: []int16{64, 64}, 76: []float32{1, 2, 2, 2, 2, 0, 0, 0, headerSize}, 123: byte(2 | 8), 344: []byte("n+1\x00"),
		headerSize: series,
	} {
		if _, err := binary.Encode(file[offset:], binary.LittleEndian, field); err != nil {
			panic(err)
		}
	}
	return file
}
