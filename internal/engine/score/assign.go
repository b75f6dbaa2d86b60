package score

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// Assign pairs rows with columns, one to one, so that the sum of the paired values
// is greatest. It returns each row's column, or -1 where there are too few columns.
// A NaN is worth nothing.
func Assign(value mat.Matrix) []int {
	rows, cols := value.Dims()
	if rows > cols {
		return invert(Assign(value.T()), rows)
	}
	cost := mat.NewDense(rows, cols, nil)
	cost.Apply(func(_, _ int, v float64) float64 {
		if math.IsNaN(v) {
			return 0
		}
		return -v
	}, value)
	m := matching{cost: cost, rowPrice: make([]float64, rows), colPrice: make([]float64, cols+1), owner: slices.Repeat([]int{-1}, cols+1)}
	for row := range rows {
		m.add(row)
	}
	return invert(m.owner[:cols], rows)
}

func invert(partner []int, n int) []int {
	inverse := slices.Repeat([]int{-1}, n)
	for i, j := range partner {
		if j >= 0 {
			inverse[j] = i
		}
	}
	return inverse
}

// matching is the state of the Hungarian method. One extra column is where each new row starts.
type matching struct {
	cost               *mat.Dense
	rowPrice, colPrice []float64
	owner              []int
}

// add brings one more row into the matching, along the cheapest augmenting path.
func (m *matching) add(row int) {
	start := len(m.owner) - 1
	slack := slices.Repeat([]float64{math.Inf(1)}, start+1)
	cameFrom, reached := make([]int, start+1), make([]bool, start+1)
	m.owner[start] = row
	at := start
	for m.owner[at] >= 0 {
		reached[at] = true
		holder, nearest := m.owner[at], -1
		for j, c := range m.cost.RawRowView(holder) {
			if reached[j] {
				continue
			}
			if reduced := c - m.rowPrice[holder] - m.colPrice[j]; reduced < slack[j] {
				slack[j], cameFrom[j] = reduced, at
			}
			if nearest < 0 || slack[j] < slack[nearest] {
				nearest = j
			}
		}
		step := slack[nearest]
		for j := range slack {
			if reached[j] {
				m.rowPrice[m.owner[j]] += step
				m.colPrice[j] -= step
			} else {
				slack[j] -= step
			}
		}
		at = nearest
	}
	for ; at != start; at = cameFrom[at] {
		m.owner[at] = m.owner[cameFrom[at]]
	}
}
