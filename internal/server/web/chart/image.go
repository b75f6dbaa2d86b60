package chart

import (
	"image"
	"image/color"
	"math"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Scale gives colours to values.
type Scale struct {
	Ramp     Ramp
	Min, Max float64
	Label    string
}

// ScaleFor returns a scale that holds the values: diverging about zero if some are negative.
func ScaleFor(values []float64, label string) *Scale {
	low, high := 0.0, 0.0
	for _, v := range values {
		if finite(v) {
			low, high = min(low, v), max(high, v)
		}
	}
	reach := max(high, -low)
	if reach == 0 {
		reach = 1
	}
	if low < 0 {
		return &Scale{Ramp: Diverging, Min: -reach, Max: reach, Label: label}
	}
	return &Scale{Ramp: Sequential, Max: reach, Label: label}
}

// picture colours a grid whose first row is at the top. Missing cells take the background.
func (s *Scale) picture(columns, rows int, background color.Color, value func(column, row int) float64) image.Image {
	const shades = 65
	palette := append(make(color.Palette, 0, shades+1), background)
	for i := range shades {
		palette = append(palette, s.Ramp.At(float64(i)/(shades-1)))
	}
	picture := image.NewPaletted(image.Rect(0, 0, columns, rows), palette)
	for row := range rows {
		for column := range columns {
			if share := (value(column, row) - s.Min) / (s.Max - s.Min); !math.IsNaN(share) {
				picture.SetColorIndex(column, row, 1+uint8(math.Round(min(max(share, 0), 1)*(shades-1))))
			}
		}
	}
	return picture
}

// drawBelow puts the colour bar at the foot of the canvas, and returns the room above it.
func (s *Scale) drawBelow(on draw.Canvas) draw.Canvas {
	if s == nil {
		return on
	}
	const steps = 22
	half := min(on.Size().X/2-44, 70)
	centre, y := on.Center().X, on.Min.Y+17
	for i := vg.Length(0); i < steps; i++ {
		left := centre - half + 2*half*i/steps
		step := vg.Rectangle{Min: vg.Point{X: left, Y: y}, Max: vg.Point{X: min(left+2*half/steps+1, centre+half), Y: y + 7}}
		fill(on, s.Ramp.At(float64(i)/(steps-1)), step.Path())
	}
	on.FillText(textStyle(Muted, text.XRight, text.YCenter), vg.Point{X: centre - half - 5, Y: y + 5}, Number(s.Min, 2))
	on.FillText(textStyle(Muted, text.XLeft, text.YCenter), vg.Point{X: centre + half + 5, Y: y + 5}, Number(s.Max, 2))
	on.FillText(textStyle(Muted, text.XCenter, text.YBottom), vg.Point{X: centre, Y: on.Min.Y + 2}, shorten(s.Label, on.Size().X))
	on.Min.Y += 36
	return on
}

// Heat fills the chart with a grid of cells, coloured by its Scale. The first row is at the top.
func (c *Chart) Heat(columns, rows int, value func(column, row int) float64) {
	c.add(Style{}, func(s space) { s.DrawImage(s.Rectangle, c.Scale.picture(columns, rows, White, value)) })
}

// Slices is a mosaic of cuts through a volume, seen from above: the front up, left on the left.
type Slices struct {
	Columns, Rows int
	// Aspect is a voxel's height over its width.
	Aspect float64
	// Labels names each cut. Value is NaN outside the mask.
	Labels []string
	Value  func(cut, column, row int) float64
	Scale  *Scale
	// Bare leaves out the labels and the colour bar, for a thumbnail.
	Bare bool
}

func (m Slices) draw(on draw.Canvas) vg.Rectangle {
	var caption vg.Length
	if !m.Bare {
		on, caption = draw.Crop(m.Scale.drawBelow(on), 12, -12, 0, 0), 15
	}
	across, cut := m.tiling(on.Size(), caption)
	down := (len(m.Labels) + across - 1) / across
	pitch := cut.Add(vg.Point{X: sliceGap, Y: sliceGap + caption})
	corner := on.Center().Add(vg.Point{X: (sliceGap - pitch.X*vg.Length(across)) / 2, Y: (pitch.Y*vg.Length(down) - sliceGap) / 2})
	for i, label := range m.Labels {
		low := corner.Add(vg.Point{X: pitch.X * vg.Length(i%across), Y: -pitch.Y*vg.Length(i/across) - cut.Y})
		picture := m.Scale.picture(m.Columns, m.Rows, Ink, func(column, row int) float64 { return m.Value(i, column, row) })
		on.DrawImage(vg.Rectangle{Min: low, Max: low.Add(cut)}, picture)
		if !m.Bare {
			on.FillText(textStyle(Muted, text.XCenter, text.YTop), low.Add(vg.Point{X: cut.X / 2}), label)
		}
	}
	if !m.Bare {
		side := vg.Point{X: corner.X - 3, Y: corner.Y - cut.Y/2}
		on.FillText(textStyle(Muted, text.XRight, text.YCenter), side, "L")
		on.FillText(textStyle(Muted, text.XLeft, text.YCenter), side.Add(vg.Point{X: pitch.X*vg.Length(across) + 3}), "R")
	}
	return on.Rectangle
}

const sliceGap = 3

// tiling returns the number of cuts in a row that makes each cut largest, and that size.
func (m Slices) tiling(room vg.Point, caption vg.Length) (across int, cut vg.Point) {
	shape := vg.Length(m.Aspect * float64(m.Rows) / float64(m.Columns))
	across = 1
	for n := 1; n <= len(m.Labels); n++ {
		down := vg.Length((len(m.Labels) + n - 1) / n)
		width := min(room.X/vg.Length(n)-sliceGap, (room.Y/down-sliceGap-caption)/shape)
		if width > cut.X {
			across, cut = n, vg.Point{X: width, Y: width * shape}
		}
	}
	return across, cut
}
