package nifti

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"
)

// The bits of Units that give the unit of time, and their values.
const (
	timeUnits    = 0x38
	seconds      = 8
	milliseconds = 16
	microseconds = 24
)

// Rate returns the volumes in a second, or 0 if the header does not say.
func (h *Header) Rate() float64 {
	step := h.PixDim[4]
	if h.Dim[0] < 4 || h.Dim[4] < 2 || step < 1e-9 {
		return 0
	}
	switch h.Units & timeUnits {
	case seconds:
		return 1 / step
	case milliseconds:
		return 1e3 / step
	case microseconds:
		return 1e6 / step
	case 0:
		// With no unit, 1 is what writers leave when nobody set it, and a large step may be milliseconds.
		if step != 1 && step < 50 {
			return 1 / step
		}
	}
	return 0
}

// SetRate changes the step in time, unless it gives that rate already. At 0, the fourth axis is not time.
func (h *Header) SetRate(rate float64) {
	switch {
	case rate == 0:
		h.PixDim[4], h.Units = 1, h.Units&^timeUnits
	case rate != h.Rate():
		h.PixDim[4], h.Units = 1/rate, h.Units&^timeUnits|seconds
	}
}

// Affine maps voxel indices to millimetres, which a header that names no unit is taken to use.
func (h *Header) Affine() [3][4]float64 {
	const spaceUnits, metres, microns = 0x07, 1, 3
	affine, scale := h.affineInOwnUnits(), cmp.Or(map[int64]float64{metres: 1e3, microns: 1e-3}[h.Units&spaceUnits], 1)
	for i := range affine {
		floats.Scale(scale, affine[i][:])
	}
	return affine
}

// affineInOwnUnits goes by the matrix, else the quaternion, else the voxels' size alone.
func (h *Header) affineInOwnUnits() [3][4]float64 {
	if h.SFormCode > 0 {
		return h.SRows
	}
	var affine [3][4]float64
	size := [3]float64{cmp.Or(h.PixDim[1], 1), cmp.Or(h.PixDim[2], 1), cmp.Or(h.PixDim[3], 1)}
	if h.QFormCode <= 0 {
		for i := range affine {
			affine[i][i] = size[i]
		}
		return affine
	}
	if h.PixDim[0] < 0 {
		size[2] = -size[2]
	}
	b, c, d := h.Quaternion[0], h.Quaternion[1], h.Quaternion[2]
	a := 0.0
	if norm := b*b + c*c + d*d; norm < 1-1e-7 {
		a = math.Sqrt(1 - norm)
	} else { // A half turn, give or take rounding.
		norm = math.Sqrt(norm)
		b, c, d = b/norm, c/norm, d/norm
	}
	rotation := [3][3]float64{
		{a*a + b*b - c*c - d*d, 2 * (b*c - a*d), 2 * (b*d + a*c)},
		{2 * (b*c + a*d), a*a + c*c - b*b - d*d, 2 * (c*d - a*b)},
		{2 * (b*d - a*c), 2 * (c*d + a*b), a*a + d*d - b*b - c*c},
	}
	for i, row := range rotation {
		affine[i] = [4]float64{row[0] * size[0], row[1] * size[1], row[2] * size[2], h.QOffset[i]}
	}
	return affine
}
