// Package scalp places electrodes on a head seen from above, and fills in the field between them.
package scalp

import (
	"math"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/icad-project/icad/internal/dataset"
)

// Point is a place on the map, where the head is the unit disc: X to the right ear, Y to the nose.
type Point struct{ X, Y float64 }

// Electrode is a channel that has a place.
type Electrode struct {
	Point
	Name string
	// Channel is its position in the dataset.
	Channel int
}

// Layout is a recording's electrodes.
type Layout struct {
	Electrodes []Electrode
	// Standard is true when the places come from the names and not from the file.
	Standard bool
	// weights takes the values at the electrodes to those on the grid.
	weights *mat.Dense
}

const (
	// A map from fewer electrodes would be mostly invention.
	minElectrodes = 7
	// Solving for the spline is cubic in this.
	maxElectrodes = 600
	// minPlaced is the share of the sensors that must have a place. It keeps caps labelled
	// A1…A32, B1… from passing as 10-20 on the strength of A1, C3 and C4.
	minPlaced = 0.6
)

// Place lays out the fitted EEG or MEG sensors, by the file's positions or else by
// their names. It returns nil when too few have a place for a map to be true.
func Place(channels []dataset.Channel, fitted func(channel int) bool) *Layout {
	sensors := sensorsOf(channels, fitted)
	for _, standard := range [...]bool{false, true} {
		layout := &Layout{Standard: standard}
		var positions []r3.Vec
		for _, i := range sensors {
			if position, ok := positionOf(channels[i], standard); ok {
				positions = append(positions, position)
				layout.Electrodes = append(layout.Electrodes, Electrode{Name: channels[i].Name, Channel: i})
			}
		}
		if n := len(positions); n < minElectrodes || n > maxElectrodes || float64(n) < minPlaced*float64(len(sensors)) {
			continue
		}
		layout.project(positions)
		if layout.fitSpline() {
			return layout
		}
	}
	return nil
}

// sensorsOf picks the channels in the commonest unit, since one colour scale cannot hold two.
func sensorsOf(channels []dataset.Channel, fitted func(int) bool) []int {
	byUnit := map[string][]int{}
	var most []int
	for i, c := range channels {
		if fitted(i) && (c.Type == "" || c.Type == dataset.EEG || c.Type == dataset.MEG) {
			if byUnit[c.Unit] = append(byUnit[c.Unit], i); len(byUnit[c.Unit]) > len(most) {
				most = byUnit[c.Unit]
			}
		}
	}
	return most
}

func positionOf(c dataset.Channel, standard bool) (r3.Vec, bool) {
	if standard {
		return standardPosition(c.Name)
	}
	if c.Position == nil {
		return r3.Vec{}, false
	}
	position := r3.Vec{X: c.Position[0], Y: c.Position[1], Z: c.Position[2]}
	return position, r3.Norm(position) > 0
}

// project flattens the head so that distance from the vertex is kept, and scales it to hold every electrode.
func (l *Layout) project(positions []r3.Vec) {
	centre := sphereCentre(positions)
	edge := 4 * tenPercent
	for i, position := range positions {
		p := r3.Sub(position, centre)
		fromVertex := math.Atan2(math.Hypot(p.X, p.Y), p.Z)
		x, y := math.Sincos(math.Atan2(p.X, p.Y))
		l.Electrodes[i].Point = Point{X: fromVertex * x, Y: fromVertex * y}
		edge = max(edge, fromVertex)
	}
	const outermost = 0.9
	for i := range l.Electrodes {
		l.Electrodes[i].X *= outermost / edge
		l.Electrodes[i].Y *= outermost / edge
	}
}

// sphereCentre fits |p|² = 2p·c + d by least squares, because digitised positions have
// their origin between the ears. Positions that fix no sphere keep their origin.
func sphereCentre(positions []r3.Vec) r3.Vec {
	var size float64
	for _, p := range positions {
		size = max(size, r3.Norm(p))
	}
	terms, squares := mat.NewDense(len(positions), 4, nil), mat.NewVecDense(len(positions), nil)
	for i, p := range positions {
		p = r3.Scale(1/size, p)
		terms.SetRow(i, []float64{2 * p.X, 2 * p.Y, 2 * p.Z, 1})
		squares.SetVec(i, r3.Norm2(p))
	}
	var fit mat.VecDense
	if mat.Cond(terms, 2) > 1e3 || fit.SolveVec(terms, squares) != nil {
		return r3.Vec{}
	}
	return r3.Scale(size, r3.Vec{X: fit.AtVec(0), Y: fit.AtVec(1), Z: fit.AtVec(2)})
}
