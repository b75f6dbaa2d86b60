package chart

import (
	"math"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/icad-project/icad/internal/server/web/scalp"
)

// Head is a scalp map, seen from above: the nose up, left on the left.
type Head struct {
	Layout *scalp.Layout
	// Values has one member for each of the layout's electrodes.
	Values []float64
	// Label says what the colours measure.
	Label string
	// Bare leaves out the electrodes and the colour bar, for a thumbnail.
	Bare bool
}

// bands is odd, so that one band lies about zero.
const bands = 13

func (h Head) draw(on draw.Canvas) vg.Rectangle {
	scale := ScaleFor(h.Values, h.Label)
	scale.Ramp, scale.Min = Diverging, -scale.Max
	if !h.Bare {
		on = scale.drawBelow(on)
	}
	radius := min(on.Size().X, on.Size().Y) / 2 / 1.13
	centre := on.Center().Sub(vg.Point{Y: radius * 0.04})
	at := func(x, y float64) vg.Point {
		return centre.Add(vg.Point{X: radius * vg.Length(x), Y: radius * vg.Length(y)})
	}

	// Each band is painted over the one below it, so that no seam shows between them.
	field := h.Layout.Interpolate(h.Values)
	fill(on, scale.Ramp.At(0), circle(nil, centre, radius))
	for band := 1; band < bands; band++ {
		var region vg.Path
		for _, loop := range field.Above(scale.Max * (2*float64(band)/bands - 1)) {
			region.Move(at(loop[0].X, loop[0].Y))
			for _, p := range loop[1:] {
				region.Line(at(p.X, p.Y))
			}
			region.Close()
		}
		fill(on, scale.Ramp.At(float64(band)/(bands-1)), region)
	}
	stroke(on, Style{Color: Ink, Width: min(1.6, 0.8+float64(radius)/100)}, outline(at, radius))
	if !h.Bare {
		h.drawElectrodes(on, at, radius)
	}
	return on.Rectangle
}

func outline(at func(x, y float64) vg.Point, radius vg.Length) vg.Path {
	path := circle(nil, at(0, 0), radius)
	path.Move(at(-0.13, 0.992))
	path.Line(at(0, 1.14))
	path.Line(at(0.13, 0.992))
	for _, side := range [...]float64{-1, 1} {
		path.Move(at(side*0.987, 0.16))
		path.CubeTo(at(side*1.12, 0.26), at(side*1.12, -0.3), at(side*0.98, -0.2))
	}
	return path
}

func (h Head) drawElectrodes(on draw.Canvas, at func(x, y float64) vg.Point, radius vg.Length) {
	var dots vg.Path
	for _, e := range h.Layout.Electrodes {
		dots = circle(dots, at(e.X, e.Y), 1.1)
	}
	fill(on, Tint(Ink, 0.75), dots)
	const roomForAName = 30
	if float64(radius)*math.Sqrt(math.Pi/float64(len(h.Layout.Electrodes))) < roomForAName {
		return
	}
	style := textStyle(Ink, text.XCenter, text.YTop)
	style.Font.Size = 9
	for _, e := range h.Layout.Electrodes {
		on.FillText(style, at(e.X, e.Y).Sub(vg.Point{Y: 1}), shorten(e.Name, 36))
	}
}
