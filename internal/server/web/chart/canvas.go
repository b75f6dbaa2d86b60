package chart

import (
	"bytes"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math"
	"strconv"
	"strings"

	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
)

// svgCanvas is a gonum/plot back end whose output can stand inside a page under a
// strict Content-Security-Policy. The library's own writes style attributes, which
// that policy forbids. One unit is one CSS pixel.
type svgCanvas struct {
	out    bytes.Buffer
	height vg.Length
	pen    pen
	saved  []pen
}

type pen struct {
	color  color.NRGBA
	width  vg.Length
	dashes []vg.Length
	// groups counts the transforms to close when the pen is put back.
	groups int
}

func (c *svgCanvas) SetLineWidth(w vg.Length)               { c.pen.width = w }
func (c *svgCanvas) SetLineDash(d []vg.Length, _ vg.Length) { c.pen.dashes = d }

func (c *svgCanvas) SetColor(to color.Color) {
	if to == nil {
		to = Ink
	}
	c.pen.color, _ = color.NRGBAModel.Convert(to).(color.NRGBA)
}

// gonum's y runs up from the bottom and SVG's runs down, so transforms pivot on (0, height).

func (c *svgCanvas) Rotate(radians float64) {
	c.transform("rotate(%.4g 0 %g)", -radians*180/math.Pi, c.height)
}

func (c *svgCanvas) Translate(by vg.Point) { c.transform("translate(%g %g)", by.X, -by.Y) }

func (c *svgCanvas) Scale(x, y float64) {
	c.transform("matrix(%g 0 0 %g 0 %g)", x, y, c.height.Points()*(1-y))
}

func (c *svgCanvas) transform(format string, args ...any) {
	fmt.Fprintf(&c.out, `<g transform="`+format+`">`, args...)
	c.pen.groups++
}

func (c *svgCanvas) Push() {
	c.saved = append(c.saved, c.pen)
	c.pen.groups = 0
}

func (c *svgCanvas) Pop() {
	for range c.pen.groups {
		c.out.WriteString("</g>")
	}
	last := len(c.saved) - 1
	c.pen, c.saved = c.saved[last], c.saved[:last]
}

func (c *svgCanvas) Stroke(path vg.Path) {
	if c.pen.width <= 0 {
		return
	}
	c.openPath(path)
	c.paint("stroke")
	if c.pen.width != 1 {
		c.attribute("stroke-width", c.pen.width)
	}
	if len(c.pen.dashes) > 0 {
		c.attribute("stroke-dasharray", c.pen.dashes...)
	}
	c.out.WriteString("/>")
}

func (c *svgCanvas) Fill(path vg.Path) {
	c.openPath(path)
	c.paint("fill")
	c.out.WriteString("/>")
}

func (c *svgCanvas) FillString(face font.Face, at vg.Point, text string) {
	c.out.WriteString("<text")
	c.attribute("x", at.X)
	c.attribute("y", c.height-at.Y)
	if face.Font.Size != fontSize {
		c.attribute("font-size", face.Font.Size)
	}
	// A reader who lacks the font gets another, which must keep to the room that was measured.
	if text = strings.TrimRight(text, " "); text != "" {
		width, _, _ := sharedRuler().Box(text, face.Font)
		c.attribute("textLength", width)
		c.out.WriteString(` lengthAdjust="spacingAndGlyphs"`)
	}
	c.paint("fill")
	c.out.WriteByte('>')
	c.text(text)
	c.out.WriteString("</text>")
}

func (c *svgCanvas) DrawImage(box vg.Rectangle, picture image.Image) {
	c.out.WriteString(`<image preserveAspectRatio="none" image-rendering="pixelated"`)
	c.attribute("x", box.Min.X)
	c.attribute("y", c.height-box.Max.Y)
	c.attribute("width", box.Size().X)
	c.attribute("height", box.Size().Y)
	c.out.WriteString(` href="data:image/png;base64,`)
	encoded := base64.NewEncoder(base64.StdEncoding, &c.out)
	// Writes to memory cannot fail, and no caller draws an empty picture.
	_ = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(encoded, picture)
	_ = encoded.Close()
	c.out.WriteString(`"/>`)
}

// text is the only way by which a user's words enter a drawing.
func (c *svgCanvas) text(s string) { _ = xml.EscapeText(&c.out, []byte(s)) }

func (c *svgCanvas) paint(property string) {
	p := c.pen.color
	fmt.Fprintf(&c.out, ` %s="#%06x"`, property, int(p.R)<<16|int(p.G)<<8|int(p.B))
	if p.A != math.MaxUint8 {
		fmt.Fprintf(&c.out, ` %s-opacity="%.2f"`, property, float64(p.A)/math.MaxUint8)
	}
}

func (c *svgCanvas) attribute(name string, values ...vg.Length) {
	b := append(append(append(c.out.AvailableBuffer(), ' '), name...), `="`...)
	for i, v := range values {
		if i > 0 {
			b = append(b, ' ')
		}
		b = appendTenths(b, tenths(v))
	}
	c.out.Write(append(b, '"'))
}

// openPath writes lines as steps in tenths of a pixel, which keeps long traces small.
func (c *svgCanvas) openPath(path vg.Path) {
	b := append(c.out.AvailableBuffer(), `<path d="`...)
	var x, y int
	jump := func(command string, to vg.Point) {
		x, y = tenths(to.X), tenths(c.height-to.Y)
		b = appendPair(append(b, command...), x, y)
	}
	for i, part := range path {
		switch part.Type {
		case vg.MoveComp:
			jump("M", part.Pos)
		case vg.LineComp:
			if i == 0 || path[i-1].Type != vg.LineComp {
				b = append(b, 'l')
			}
			toX, toY := tenths(part.Pos.X), tenths(c.height-part.Pos.Y)
			b = appendPair(b, toX-x, toY-y)
			x, y = toX, toY
		case vg.ArcComp:
			// SVG cannot draw a whole circle as one arc, so every arc is two halves.
			sweep := 0
			if part.Angle < 0 {
				sweep = 1
			}
			arc := fmt.Sprintf("A%.1f %.1[1]f 0 0 %d", part.Radius, sweep)
			jump("L", onCircle(part.Pos, part.Radius, part.Start))
			jump(arc, onCircle(part.Pos, part.Radius, part.Start+part.Angle/2))
			jump(arc, onCircle(part.Pos, part.Radius, part.Start+part.Angle))
		case vg.CurveComp:
			jump([]string{"Q", "C"}[len(part.Control)-1], part.Control[0])
			for _, control := range part.Control[1:] {
				jump("", control)
			}
			jump("", part.Pos)
		case vg.CloseComp:
			b = append(b, 'Z')
		}
	}
	c.out.Write(append(b, '"'))
}

func onCircle(centre vg.Point, radius vg.Length, angle float64) vg.Point {
	sin, cos := math.Sincos(angle)
	return centre.Add(vg.Point{X: radius * vg.Length(cos), Y: radius * vg.Length(sin)})
}

func tenths(v vg.Length) int { return int(math.Round(float64(v) * 10)) }

func appendPair(b []byte, x, y int) []byte {
	for _, v := range [2]int{x, y} {
		if v >= 0 {
			b = append(b, ' ')
		}
		b = appendTenths(b, v)
	}
	return b
}

func appendTenths(b []byte, v int) []byte {
	if v < 0 {
		b, v = append(b, '-'), -v
	}
	if v == 0 || v >= 10 {
		b = strconv.AppendInt(b, int64(v/10), 10)
	}
	if v%10 != 0 {
		b = append(b, '.', "0123456789"[v%10])
	}
	return b
}
