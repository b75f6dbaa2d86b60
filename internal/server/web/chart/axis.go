package chart

import (
	"math"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
)

// Axis describes one side of a chart.
type Axis struct {
	// Label says what the axis measures, with its unit.
	Label string
	// Min and Max fix the range, unless they are equal. Otherwise it covers the data.
	Min, Max float64
	// Log marks are powers of ten. Values that are not positive are not drawn.
	Log bool
	// Whole keeps the marks on whole numbers.
	Whole bool
	// Names, if set, label positions 0, 1, … in place of numbers. On Y the first is at the top.
	Names []string
	// Hidden leaves out the line and the marks.
	Hidden bool

	low, high float64
	covers    bool
}

// place maps a value to the axis's own units. Log axes are drawn as linear ones in the exponent.
func (a *Axis) place(v float64) float64 {
	if !a.Log {
		return v
	}
	if v <= 0 {
		return math.NaN()
	}
	return math.Log10(v)
}

func (a *Axis) cover(values ...float64) {
	for _, v := range values {
		switch v = a.place(v); {
		case !finite(v):
		case !a.covers:
			a.low, a.high, a.covers = v, v, true
		default:
			a.low, a.high = min(a.low, v), max(a.high, v)
		}
	}
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

func (a *Axis) limits() (low, high float64) {
	switch {
	case a.Min != a.Max:
		return a.place(a.Min), a.place(a.Max)
	case a.Names != nil:
		return -0.5, float64(max(1, len(a.Names))) - 0.5
	}
	margin := 0.04 * (a.high - a.low)
	if margin <= 1e-12*math.Abs(a.high) {
		if margin = math.Abs(a.high) / 2; margin == 0 || a.Whole || a.Log {
			margin = 1
		}
	}
	if a.low == 0 && a.high > 0 && !a.Whole && !a.Log {
		return 0, a.high + margin
	}
	return a.low - margin, a.high + margin
}

// apply sets up gonum's axis for the given length in pixels.
func (a *Axis) apply(to *plot.Axis, length vg.Length, vertical bool, nameWidth vg.Length) {
	to.Min, to.Max = a.limits()
	to.Padding, to.Tick.Length = 0, 3
	to.Color, to.Tick.Color = Grey, Grey
	to.Width, to.Tick.Width = 1, 1
	to.Label.Text, to.Label.Padding = a.Label, 3
	to.Label.TextStyle = textStyle(Muted, text.XCenter, text.YBottom)
	to.Tick.Label = textStyle(Muted, to.Tick.Label.XAlign, to.Tick.Label.YAlign)

	spacing := vg.Length(27)
	if !vertical {
		spacing, to.Label.Padding = 62, 5
		to.Tick.Label.YAlign -= 0.2 // Clear of the marks.
	}
	var ticks []plot.Tick
	switch {
	case a.Hidden:
		to.Width = 0
	case a.Names != nil:
		ticks = nameTicks(a.Names, length, vertical, nameWidth, &to.Tick.Label)
		if vertical {
			to.Scale = plot.InvertedScale{Normalizer: plot.LinearScale{}}
		}
	default:
		ticks = a.numberTicks(to.Min, to.Max, max(2, float64(length/spacing)))
	}
	to.Tick.Marker = plot.ConstantTicks(ticks)
}

// nameTicks labels as many positions as fit, and stands long names on end below a chart.
func nameTicks(names []string, length vg.Length, vertical bool, nameWidth vg.Length, style *text.Style) []plot.Tick {
	room := length / vg.Length(max(1, len(names)))
	const smallest, thinnedPitch = 8.5, 18
	every := 1
	if room >= smallest {
		style.Font.Size = min(fontSize, room)
	} else {
		every = int(math.Ceil(float64(thinnedPitch / max(room, 1e-6))))
	}
	var ticks []plot.Tick
	for i := 0; i < len(names); i += every {
		label := shorten(names[i], nameWidth)
		if !vertical && style.Width(label)+4 > room*vg.Length(every) {
			style.Rotation, style.XAlign, style.YAlign = math.Pi/2, text.XRight, text.YCenter
		}
		ticks = append(ticks, plot.Tick{Value: float64(i), Label: label})
	}
	if style.Rotation != 0 {
		for i := range ticks {
			ticks[i].Label += "  " // Clear of the marks.
		}
	}
	return ticks
}

// numberTicks returns about count round values. gonum's own aim at three, whatever the chart's size.
func (a *Axis) numberTicks(low, high, count float64) []plot.Tick {
	step := RoundUp((high - low) / (count + 1))
	decades := a.Log && high-low >= 2
	if a.Whole || decades {
		step = max(1, step)
	}
	if a.Log && !decades {
		return narrowLogTicks(low, high, count)
	}
	var ticks []plot.Tick
	for i := math.Ceil(low / step); i*step <= high+step*1e-9 && len(ticks) < 100; i++ {
		label := Number(i*step, 9)
		if decades {
			label = Number(math.Pow(10, i*step), 1)
		}
		ticks = append(ticks, plot.Tick{Value: min(i*step, high), Label: label})
	}
	return ticks
}

// narrowLogTicks marks a log axis that holds too few powers of ten.
func narrowLogTicks(low, high, count float64) []plot.Tick {
	if high-low < 0.8 {
		ticks := new(Axis).numberTicks(math.Pow(10, low), math.Pow(10, high), count)
		for i := range ticks {
			ticks[i].Value = math.Log10(ticks[i].Value)
		}
		return ticks
	}
	var ticks []plot.Tick
	for v := RoundUp(math.Pow(10, low)); math.Log10(v) <= high; v = RoundUp(v * 1.5) {
		ticks = append(ticks, plot.Tick{Value: math.Log10(v), Label: Number(v, 1)})
	}
	return ticks
}

// RoundUp returns the smallest of 1, 2 or 5 times a power of ten that is at least v, which is positive.
func RoundUp(v float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(v)))
	for _, digit := range [...]float64{1, 2, 5} {
		if digit*power >= v*(1-1e-9) {
			return digit * power
		}
	}
	return 10 * power
}

var numberTypography = strings.NewReplacer("e+0", "e", "e+", "e", "e-0", "e−", "-", "−")

// Number writes v for a reader, to at most the given significant digits.
func Number(v float64, digits int) string {
	if v == 0 {
		return "0"
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'e', digits-1, 64), 64)
	notation := byte('f')
	if size := math.Abs(rounded); size < 1e-3 || size >= 1e7 {
		notation = 'e'
	}
	return numberTypography.Replace(strconv.FormatFloat(rounded, notation, -1, 64))
}
