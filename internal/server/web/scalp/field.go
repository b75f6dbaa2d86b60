package scalp

import (
	"math"

	"gonum.org/v1/gonum/mat"
)

// The grid is polar, so that its edge is the head's and a contour needs no clipping.
const (
	rings  = 21 // Ring 0 is the centre, repeated for each spoke.
	spokes = 72
)

func gridPoint(ring, spoke int) Point {
	sin, cos := math.Sincos(2 * math.Pi * float64(spoke) / spokes)
	radius := float64(min(ring, rings-1)) / (rings - 1)
	return Point{X: radius * cos, Y: radius * sin}
}

// fitSpline prepares the thin-plate spline through the electrodes, and reports whether there is one.
func (l *Layout) fitSpline() bool {
	n := len(l.Electrodes)
	basis := func(row []float64, p Point) {
		for j, e := range l.Electrodes {
			if squared := (p.X-e.X)*(p.X-e.X) + (p.Y-e.Y)*(p.Y-e.Y); squared > 0 {
				row[j] = squared * math.Log(squared)
			}
		}
		row[n], row[n+1], row[n+2] = 1, p.X, p.Y
	}
	system := mat.NewDense(n+3, n+3, nil)
	for i, e := range l.Electrodes {
		row := system.RawRowView(i)
		basis(row, e.Point)
		row[i] += 1e-4 // A trace of smoothing lets two sensors share a place.
		for j := n; j < n+3; j++ {
			system.Set(j, i, row[j])
		}
	}
	var inverse mat.Dense
	if inverse.Inverse(system) != nil {
		return false
	}
	grid := mat.NewDense(rings*spokes, n+3, nil)
	for i := range rings * spokes {
		basis(grid.RawRowView(i), gridPoint(i/spokes, i%spokes))
	}
	l.weights = new(mat.Dense)
	l.weights.Mul(grid, inverse.Slice(0, n+3, 0, n))
	return true
}

// Bytes returns the memory that the layout holds.
func (l *Layout) Bytes() int { return 8 * rings * spokes * len(l.Electrodes) }

// Field holds values over the whole head.
type Field []float64

// Interpolate spreads one value for each electrode over the head.
func (l *Layout) Interpolate(values []float64) Field {
	field := mat.NewVecDense(rings*spokes, nil)
	field.MulVec(l.weights, mat.NewVecDense(len(values), values))
	return field.RawVector().Data
}

// node is a point of the grid. One more ring, lying on the edge and below every level, closes all contours.
type node struct{ ring, spoke int }

func (f Field) at(n node) float64 {
	if n.ring == rings {
		return math.Inf(-1)
	}
	return f[n.ring*spokes+n.spoke]
}

// Above returns the closed outlines of the region at or above a level, holes
// included, by marching squares.
func (f Field) Above(level float64) [][]Point {
	// An edge runs from a node inside the region to one outside it.
	type edge struct{ in, out node }
	next := map[edge]edge{}
	var starts []edge
	for ring := range rings {
		for spoke := range spokes {
			turned := (spoke + 1) % spokes
			corners := [4]node{{ring, spoke}, {ring + 1, spoke}, {ring + 1, turned}, {ring, turned}}
			inside := func(i int) bool { return f.at(corners[i%4]) >= level }
			for i := range corners {
				if !inside(i) || inside(i+1) {
					continue
				}
				back := i + 2
				for !inside(back) {
					back++
				}
				leaving := edge{corners[i], corners[(i+1)%4]}
				next[leaving] = edge{corners[back%4], corners[(back-1)%4]}
				starts = append(starts, leaving)
			}
		}
	}
	var loops [][]Point
	for _, e := range starts {
		var loop []Point
		for following, ok := next[e]; ok; following, ok = next[e] {
			share := (f.at(e.in) - level) / (f.at(e.in) - f.at(e.out))
			from, to := gridPoint(e.in.ring, e.in.spoke), gridPoint(e.out.ring, e.out.spoke)
			loop = append(loop, Point{X: from.X + share*(to.X-from.X), Y: from.Y + share*(to.Y-from.Y)})
			delete(next, e)
			e = following
		}
		if len(loop) > 2 {
			loops = append(loops, loop)
		}
	}
	return loops
}
