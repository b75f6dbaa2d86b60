package chart

import (
	"math"
	"strconv"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
)

// Count returns first, first+1, … as n positions on an axis.
func Count(first, n int) []float64 {
	positions := make([]float64, n)
	for i := range positions {
		positions[i] = float64(first + i)
	}
	return positions
}

func (c *Chart) cover(xs, ys []float64) {
	c.X.cover(xs...)
	c.Y.cover(ys...)
}

func drawable(p vg.Point) bool { return finite(float64(p.X)) && finite(float64(p.Y)) }

// inside moves a point that lies beyond a fixed range to its edge.
func (s space) inside(p vg.Point) vg.Point {
	return vg.Point{X: min(max(p.X, s.Min.X), s.Max.X), Y: min(max(p.Y, s.Min.Y), s.Max.Y)}
}

// Line joins the points. It breaks at a missing value, and a point with no neighbour is a short dash.
func (c *Chart) Line(xs, ys []float64, style Style) {
	c.cover(xs, ys)
	c.add(style, func(s space) {
		path := make(vg.Path, 0, len(xs))
		joined := false
		for i := range xs {
			switch p := s.at(xs[i], ys[i]); {
			case !drawable(p):
				if joined && path[len(path)-1].Type == vg.MoveComp {
					path.Line(path[len(path)-1].Pos.Add(vg.Point{X: 1.5}))
				}
				joined = false
			case joined:
				path.Line(s.inside(p))
			default:
				path.Move(s.inside(p))
				joined = true
			}
		}
		stroke(s.Canvas, style, path)
	})
}

// Dots marks the points. The style's width is their radius.
func (c *Chart) Dots(xs, ys []float64, style Style) {
	c.cover(xs, ys)
	radius := vg.Length(style.Width)
	c.add(style, func(s space) {
		for i := range xs {
			if p := s.at(xs[i], ys[i]); drawable(p) {
				fill(s.Canvas, style.Color, circle(nil, p, radius))
			}
		}
	})
}

// Curve is a Line, with dots too while they are few enough to tell apart.
func (c *Chart) Curve(xs, ys []float64, style Style) {
	c.Line(xs, ys, style)
	if len(xs) <= 64 {
		c.Dots(xs, ys, Style{Color: style.Color, Width: 2.3})
	}
}

func circle(path vg.Path, centre vg.Point, radius vg.Length) vg.Path {
	path.Move(onCircle(centre, radius, 0))
	path.Arc(centre, radius, 0, 2*math.Pi)
	path.Close()
	return path
}

// Band fills between two curves, which have no missing values.
func (c *Chart) Band(xs, lower, upper []float64, style Style) {
	c.cover(xs, lower)
	c.cover(xs, upper)
	c.add(style, func(s space) {
		outline := make([]vg.Point, 2*len(xs))
		for i, x := range xs {
			outline[i], outline[len(outline)-1-i] = s.inside(s.at(x, upper[i])), s.inside(s.at(x, lower[i]))
		}
		s.FillPolygon(style.Color, outline)
	})
}

// Bars draws a bar of the given thickness from zero to each value. They lie on their
// side when Y has names, and rise from the floor of a log axis.
func (c *Chart) Bars(positions, values []float64, thickness float64, style Style) {
	along, across := c.barAxes()
	across.cover(0)
	across.cover(values...)
	for _, p := range positions {
		along.cover(p-thickness/2, p+thickness/2)
	}
	c.add(style, func(s space) {
		var path vg.Path
		for i, p := range positions {
			from, to := c.barPoint(s, p-thickness/2, 0), c.barPoint(s, p+thickness/2, values[i])
			if c.Y.Log {
				from.Y = s.Min.Y
			}
			if drawable(to) {
				path = append(path, vg.Rectangle{Min: s.inside(from), Max: s.inside(to)}.Path()...)
			}
		}
		fill(s.Canvas, style.Color, path)
	})
}

// Whiskers draws an interval along each of the Bars.
func (c *Chart) Whiskers(positions, lower, upper []float64, style Style) {
	_, across := c.barAxes()
	across.cover(lower...)
	across.cover(upper...)
	c.add(style, func(s space) {
		var path vg.Path
		for i, p := range positions {
			if from, to := c.barPoint(s, p, lower[i]), c.barPoint(s, p, upper[i]); drawable(from) && drawable(to) {
				path.Move(from)
				path.Line(to)
			}
		}
		stroke(s.Canvas, style, path)
	})
}

func (c *Chart) barAxes() (along, across *Axis) {
	if c.Y.Names != nil {
		return &c.Y, &c.X
	}
	return &c.X, &c.Y
}

func (c *Chart) barPoint(s space, position, value float64) vg.Point {
	if c.Y.Names != nil {
		return s.at(value, position)
	}
	return s.at(position, value)
}

// RuleX draws a vertical line across the chart.
func (c *Chart) RuleX(x float64, style Style) {
	c.X.cover(x)
	c.add(style, func(s space) { s.StrokeLine2(style.line(), s.x(x), s.Min.Y, s.x(x), s.Max.Y) })
}

// RuleY draws a horizontal line across the chart.
func (c *Chart) RuleY(y float64, style Style) {
	c.Y.cover(y)
	c.add(style, func(s space) { s.StrokeLine2(style.line(), s.Min.X, s.y(y), s.Max.X, s.y(y)) })
}

// Key adds a line to the legend for marks that were drawn without a name.
func (c *Chart) Key(style Style) { c.legend = append(c.legend, style) }

// Labels writes a word at the upper right of each point, and leaves out any that would cover an earlier one.
func (c *Chart) Labels(xs, ys []float64, words []string) {
	c.cover(xs, ys)
	c.add(Style{}, func(s space) {
		style := textStyle(Ink, text.XLeft, text.YBottom)
		var taken []vg.Rectangle
	next:
		for i, word := range words {
			at := s.at(xs[i], ys[i]).Add(vg.Point{X: 4, Y: 2})
			size := vg.Point{X: style.Width(word) + 2, Y: fontSize}
			at.X, at.Y = min(at.X, s.Max.X-size.X), min(at.Y, s.Max.Y-size.Y/2)
			for _, box := range taken {
				if at.X < box.Max.X && at.X+size.X > box.Min.X && at.Y < box.Max.Y && at.Y+size.Y > box.Min.Y {
					continue next
				}
			}
			taken = append(taken, vg.Rectangle{Min: at, Max: at.Add(size)})
			s.FillText(style, at, word)
		}
	})
}

// Nodes draws rings at the points, numbered from 0.
func (c *Chart) Nodes(xs, ys []float64) {
	c.cover(xs, ys)
	c.add(Style{}, func(s space) {
		var rings vg.Path
		for i := range xs {
			rings = circle(rings, s.at(xs[i], ys[i]), 8.5)
		}
		fill(s.Canvas, White, rings)
		stroke(s.Canvas, Style{Color: Muted, Width: 1}, rings)
		style := textStyle(Ink, text.XCenter, text.YCenter)
		style.Font.Size = 10
		for i := range xs {
			s.FillText(style, s.at(xs[i], ys[i]).Add(vg.Point{Y: 1.2}), strconv.Itoa(i))
		}
	})
}
