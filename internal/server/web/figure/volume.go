package figure

import (
	"math"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/server/web/chart"
)

// upright reads a volume along the axes nearest to right, front and top, however the file stores it.
type upright struct {
	volume *dataset.Volume
	// axis is the file's axis that lies along each direction, and reversed says that it runs against it.
	axis     [3]int
	reversed [3]bool
}

func newUpright(v *dataset.Volume) upright {
	u := upright{volume: v, axis: [3]int{0, 1, 2}}
	best := 0.0
	for _, axis := range [][3]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
		if fit := math.Abs(v.Affine[0][axis[0]] * v.Affine[1][axis[1]] * v.Affine[2][axis[2]]); fit > best {
			u.axis, best = axis, fit
		}
	}
	for direction, axis := range u.axis {
		u.reversed[direction] = v.Affine[direction][axis] < 0
	}
	return u
}

func (u upright) size(direction int) int { return u.volume.Shape[u.axis[direction]] }

func (u upright) indices(place [3]int) (indices [3]int) {
	for direction, i := range place {
		if u.reversed[direction] {
			i = u.size(direction) - 1 - i
		}
		indices[u.axis[direction]] = i
	}
	return indices
}

func (u upright) voxel(x, y, z int) int {
	i := u.indices([3]int{x, y, z})
	return i[0] + u.volume.Shape[0]*(i[1]+u.volume.Shape[1]*i[2])
}

// height returns the z coordinate of a slice's middle.
func (u upright) height(z int) float64 {
	i, row := u.indices([3]int{u.size(0) / 2, u.size(1) / 2, z}), u.volume.Affine[2]
	return row[0]*float64(i[0]) + row[1]*float64(i[1]) + row[2]*float64(i[2]) + row[3]
}

func (u upright) aspect() float64 {
	length := func(direction int) float64 {
		a, axis := u.volume.Affine, u.axis[direction]
		return math.Hypot(math.Hypot(a[0][axis], a[1][axis]), a[2][axis])
	}
	if length(0) == 0 || length(1) == 0 {
		return 1
	}
	return length(1) / length(0)
}

// chooseSlices returns at most count evenly spaced slices that hold data, one of them through the peak.
func (u upright) chooseSlices(values []float64, count int) []int {
	bottom, top, peak, largest := u.size(2), 0, 0, 0.0
	for z := range u.size(2) {
		for cell := range u.size(0) * u.size(1) {
			if size := math.Abs(values[u.voxel(cell%u.size(0), cell/u.size(0), z)]); size > 0 {
				bottom, top = min(bottom, z), z
				if size > largest {
					peak, largest = z, size
				}
			}
		}
	}
	if bottom > top {
		return []int{0}
	}
	step := (top-bottom)/count + 1
	var chosen []int
	for z := bottom + (peak-bottom)%step; z <= top; z += step {
		chosen = append(chosen, z)
	}
	return chosen
}

// drawSlices draws axial cuts through one value for each voxel. Voxels that a fit left out are zero.
func drawSlices(v *dataset.Volume, values []float64, count int, label string) chart.Slices {
	u := newUpright(v)
	chosen := u.chooseSlices(values, count)
	mosaic := chart.Slices{Columns: u.size(0), Rows: u.size(1), Aspect: u.aspect(), Scale: chart.ScaleFor(values, label)}
	for _, z := range chosen {
		mosaic.Labels = append(mosaic.Labels, "z = "+chart.Number(u.height(z), 3))
	}
	mosaic.Value = func(cut, column, row int) float64 {
		if value := values[u.voxel(column, mosaic.Rows-1-row, chosen[cut])]; value != 0 {
			return value
		}
		return math.NaN()
	}
	return mosaic
}
