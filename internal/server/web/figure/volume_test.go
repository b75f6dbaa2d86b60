package figure

import (
	"math"
	"testing"

	"github.com/icad-project/icad/internal/dataset"
)

// However a file orders and directs its axes, a spot at the left, front and top is drawn there.
func TestSlicesAreUpright(t *testing.T) {
	for name, c := range map[string]struct {
		volume dataset.Volume
		spot   [3]int
	}{
		"RAS": {dataset.Volume{Shape: [3]int{4, 5, 3}, Affine: [3][4]float64{{2, 0, 0, 0}, {0, 3, 0, 0}, {0, 0, 4, 0}}}, [3]int{0, 4, 2}},
		"LPS": {dataset.Volume{Shape: [3]int{4, 5, 3}, Affine: [3][4]float64{{-2, 0, 0, 0}, {0, -3, 0, 0}, {0, 0, 4, 0}}}, [3]int{3, 0, 2}},
		"AIL": {dataset.Volume{Shape: [3]int{5, 3, 4}, Affine: [3][4]float64{{0, 0, -2, 0}, {3, 0, 0, 0}, {0, -4, 0, 8}}}, [3]int{4, 0, 3}},
	} {
		values := make([]float64, 60)
		values[c.spot[0]+c.volume.Shape[0]*(c.spot[1]+c.volume.Shape[1]*c.spot[2])] = 1
		m := drawSlices(&c.volume, values, 1, "")
		if m.Columns != 4 || m.Rows != 5 || m.Aspect != 1.5 || m.Labels[0] != "z = 8" || m.Value(0, 0, 0) != 1 || !math.IsNaN(m.Value(0, 3, 0)) {
			t.Errorf("%s: %d × %d cells of aspect %g at %v, with %g at the top left", name, m.Columns, m.Rows, m.Aspect, m.Labels, m.Value(0, 0, 0))
		}
	}
}
