package chart

import (
	"image/color"
	"math"
	"sync"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
)

// The hues are Okabe and Ito's, which stay apart under each kind of colour blindness.
var (
	Ink       = rgb(0x1c2733)
	Muted     = rgb(0x5a6775)
	Grey      = rgb(0x9aa5b1)
	Faint     = rgb(0xe6eaee)
	White     = rgb(0xffffff)
	Blue      = rgb(0x0072b2)
	Vermilion = rgb(0xd55e00)
	Green     = rgb(0x009e73)
	Purple    = rgb(0xcc79a7)
	Orange    = rgb(0xe69f00)
	Sky       = rgb(0x56b4e9)
)

// Hue returns the colour of the i-th of several series.
func Hue(i int) color.NRGBA {
	hues := [...]color.NRGBA{Blue, Vermilion, Green, Purple, Orange, Sky}
	return hues[i%len(hues)]
}

func rgb(hex uint32) color.NRGBA {
	return color.NRGBA{R: uint8(hex >> 16 & 0xff), G: uint8(hex >> 8 & 0xff), B: uint8(hex & 0xff), A: 0xff}
}

// Tint returns c at the given opacity.
func Tint(c color.NRGBA, opacity float64) color.NRGBA {
	c.A = uint8(math.Round(opacity * math.MaxUint8))
	return c
}

// Ramp is a colour scale, given by evenly spaced stops.
type Ramp []color.NRGBA

// The scales are from ColorBrewer (RdBu and Blues), and suit colour-blind readers too.
var (
	Diverging  = Ramp{rgb(0x2166ac), rgb(0x4393c3), rgb(0x92c5de), rgb(0xd1e5f0), rgb(0xf7f7f7), rgb(0xfddbc7), rgb(0xf4a582), rgb(0xd6604d), rgb(0xb2182b)}
	Sequential = Ramp{rgb(0xf7fbff), rgb(0xc6dbef), rgb(0x6baed6), rgb(0x2171b5), rgb(0x08306b)}
)

// Greys shows an image as a scanner would.
var Greys = Ramp{Ink, White}

// At returns the colour at a share of the scale, from 0 to 1.
func (r Ramp) At(share float64) color.NRGBA {
	at := min(max(share, 0), 1) * float64(len(r)-1)
	i := min(int(at), len(r)-2)
	mix := func(a, b uint8) uint8 { return uint8(math.Round(float64(a) + (float64(b)-float64(a))*(at-float64(i)))) }
	return color.NRGBA{R: mix(r[i].R, r[i+1].R), G: mix(r[i].G, r[i+1].G), B: mix(r[i].B, r[i+1].B), A: 0xff}
}

const (
	fontSize vg.Length = 11
	// The three named faces share their metrics, so browsers set text where it was measured.
	fontFamily = "Arial,Liberation Sans,Helvetica,sans-serif"
)

var sans = font.Font{Typeface: "Liberation", Variant: "Sans", Size: fontSize}

// ruler measures text from a table. gonum/plot measures each label many times over
// while it lays a plot out, and going to the font file for that took most of a report's time.
type ruler struct {
	text.Handler
	extents  font.Extents
	advances [256]vg.Length
}

var sharedRuler = sync.OnceValue(func() *ruler {
	r := &ruler{Handler: plot.DefaultTextHandler}
	r.extents = r.Handler.Extents(sans)
	for i := range r.advances {
		r.advances[i], _, _ = r.Handler.Box(string(rune(i)), sans)
	}
	return r
})

func (r *ruler) Extents(f font.Font) font.Extents {
	scale := f.Size / fontSize
	return font.Extents{Ascent: r.extents.Ascent * scale, Descent: r.extents.Descent * scale, Height: r.extents.Height * scale}
}

func (r *ruler) Box(s string, f font.Font) (width, height, depth vg.Length) {
	for _, c := range s {
		switch {
		case int(c) < len(r.advances):
			width += r.advances[c]
		case c < 0x2e80: // Where the full-width scripts begin.
			advance, _, _ := r.Handler.Box(string(c), sans)
			width += advance
		default:
			width += fontSize
		}
	}
	extents := r.Extents(f)
	return width * f.Size / fontSize, extents.Ascent, extents.Descent
}

func textStyle(c color.Color, x text.XAlignment, y text.YAlignment) text.Style {
	return text.Style{Color: c, Font: sans, XAlign: x, YAlign: y, Handler: sharedRuler()}
}

// shorten cuts s, with an ellipsis, to one line of at most the given width.
func shorten(s string, width vg.Length) string {
	used := vg.Length(0)
	for i, c := range s {
		advance, _, _ := sharedRuler().Box(string(c), sans)
		if used += advance; used > width || c == '\n' {
			return s[:i] + "…"
		}
	}
	return s
}
