// Package chart draws icad's plots as SVG, on gonum/plot. It knows nothing of jobs:
// callers hand it numbers and labels. The same drawing serves the pages and the report.
package chart

import (
	"fmt"
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Size is a drawing's size in CSS pixels.
type Size struct{ Width, Height int }

// Drawing is anything that this package can draw.
type Drawing interface {
	// draw returns the rectangle that the data fill.
	draw(on draw.Canvas) vg.Rectangle
}

// SVG draws d as one svg element, with no script and no style attribute. The title is
// what a screen reader says. data-left and data-right give the edges of the data in
// pixels, so that a page can turn a pointer's place into a time.
func SVG(d Drawing, size Size, title string) []byte {
	width, height := vg.Length(size.Width), vg.Length(size.Height)
	body := &svgCanvas{height: height}
	vg.Initialize(body)
	data := d.draw(draw.NewCanvas(body, width, height))

	var svg svgCanvas
	svg.out.Grow(body.out.Len() + 512)
	fmt.Fprintf(&svg.out, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d"`, size.Width, size.Height)
	fmt.Fprintf(&svg.out, ` data-left="%.1f" data-right="%.1f" font-family="%s" font-size="%g"`, data.Min.X, data.Max.X, fontFamily, fontSize)
	svg.out.WriteString(` fill="none" fill-rule="evenodd" stroke-linejoin="round" role="img" aria-label="`)
	svg.text(title)
	svg.out.WriteString(`">`)
	svg.out.Write(body.out.Bytes())
	svg.out.WriteString("</svg>")
	return svg.out.Bytes()
}

// Chart is a pair of axes and the marks on them.
type Chart struct {
	X, Y Axis
	// Gutter, if set, fixes the left edge of the data, so that stacked charts line up.
	Gutter int
	// Scale, if set, explains the colours of an image.
	Scale *Scale

	marks  []plot.Plotter
	legend []Style
}

// Style is how a series looks. One with a Name stands in the legend.
type Style struct {
	Name   string
	Color  color.NRGBA
	Width  float64
	Dashed bool
}

func (s Style) line() draw.LineStyle {
	style := draw.LineStyle{Color: s.Color, Width: vg.Length(s.Width)}
	if s.Width == 0 {
		style.Width = 1.5
	}
	if s.Dashed {
		style.Dashes = []vg.Length{4, 3}
	}
	return style
}

// space turns data into pixels.
type space struct {
	draw.Canvas
	x, y func(float64) vg.Length
}

func (s space) at(x, y float64) vg.Point { return vg.Point{X: s.x(x), Y: s.y(y)} }

type mark struct {
	chart *Chart
	paint func(space)
}

func (m mark) Plot(on draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&on)
	m.paint(space{
		Canvas: on,
		x:      func(v float64) vg.Length { return x(m.chart.X.place(v)) },
		y:      func(v float64) vg.Length { return y(m.chart.Y.place(v)) },
	})
}

func (c *Chart) add(style Style, paint func(space)) {
	c.marks = append(c.marks, mark{c, paint})
	if style.Name != "" {
		c.legend = append(c.legend, style)
	}
}

func (c *Chart) draw(on draw.Canvas) vg.Rectangle {
	if !c.X.Hidden || !c.Y.Hidden {
		on = draw.Crop(on, 0, -1, 2, -6)
	}
	on = c.drawLegend(c.Scale.drawBelow(on))
	size := on.Size()
	nameWidth := min(size.X/3, 130)
	if c.Gutter > 0 {
		nameWidth = vg.Length(c.Gutter) - 16
	}
	p := plot.New()
	p.BackgroundColor = nil
	p.Legend.TextStyle = textStyle(Muted, text.XLeft, text.YBottom)
	c.X.apply(&p.X, size.X-45, false, min(size.Y/3, 80))
	c.Y.apply(&p.Y, size.Y-32, true, nameWidth)
	p.Add(mark{c, func(s space) { c.drawGrid(s.Canvas, p) }})
	p.Add(c.marks...)

	data := p.DataCanvas(on)
	if c.Gutter > 0 {
		const lastLabelRoom = 16
		on = draw.Crop(on, max(0, vg.Length(c.Gutter)-data.Min.X), min(0, on.Max.X-lastLabelRoom-data.Max.X), 0, 0)
		data = p.DataCanvas(on)
	}
	if room := data.Size(); !drawable(room) || room.X < 8 || room.Y < 8 {
		return Note("No room").draw(on)
	}
	p.Draw(on)
	return data.Rectangle
}

func (c *Chart) drawGrid(on draw.Canvas, p *plot.Plot) {
	if c.Y.Names != nil {
		return
	}
	var lines vg.Path
	for _, tick := range p.Y.Tick.Marker.Ticks(p.Y.Min, p.Y.Max) {
		y := on.Y(p.Y.Norm(tick.Value))
		lines.Move(vg.Point{X: on.Min.X, Y: y})
		lines.Line(vg.Point{X: on.Max.X, Y: y})
	}
	stroke(on, Style{Color: Faint, Width: 1}, lines)
}

// drawLegend sets the legend in rows above the data, where it hides nothing, and returns the room left.
func (c *Chart) drawLegend(on draw.Canvas) draw.Canvas {
	if len(c.legend) == 0 {
		return on
	}
	const sample, gap, rowHeight = 16, 14, 15
	words := textStyle(Ink, text.XLeft, text.YCenter)
	left := on.Min.X + vg.Length(c.Gutter)
	at := vg.Point{X: left, Y: on.Max.Y - 3}
	for _, entry := range c.legend {
		width := sample + 5 + words.Width(entry.Name)
		if at.X > left && at.X+width > on.Max.X {
			at = vg.Point{X: left, Y: at.Y - rowHeight}
		}
		line := entry.line()
		line.Width = max(line.Width, 2)
		on.StrokeLine2(line, at.X, at.Y, at.X+sample, at.Y)
		on.FillText(words, vg.Point{X: at.X + sample + 5, Y: at.Y + 1}, entry.Name)
		at.X += width + gap
	}
	on.Max.Y = at.Y - rowHeight
	return on
}

func stroke(on draw.Canvas, style Style, path vg.Path) {
	if len(path) > 0 {
		on.SetLineStyle(style.line())
		on.Stroke(path)
	}
}

func fill(on draw.Canvas, with color.Color, path vg.Path) {
	if len(path) > 0 {
		on.SetColor(with)
		on.Fill(path)
	}
}

// Note is a sentence that stands where there is nothing to draw.
type Note string

func (n Note) draw(on draw.Canvas) vg.Rectangle {
	on.FillText(textStyle(Muted, text.XCenter, text.YCenter), on.Center(), string(n))
	return on.Rectangle
}
