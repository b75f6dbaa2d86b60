package prepare

import (
	"math"
	"math/cmplx"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/view"
)

// Band is a pass band, in cycles a sample. An edge of zero is open.
type Band struct{ Highpass, Lowpass float64 }

// section is the filter (b0 + b1/z + b2/z²) / (1 + a1/z + a2/z²).
type section struct{ b0, b1, b2, a1, a2 float64 }

// cascade is a chain of sections. Its state has two rows for each, and a column for each signal.
type cascade []section

// butterworth designs each edge at fourth order, by the bilinear transform. Run
// both ways, it halves the amplitude at the edge and falls by 48 dB an octave.
func butterworth(band Band) cascade {
	var sections cascade
	add := func(edge float64, numerator func(warped float64) (b0, b1 float64)) {
		if edge == 0 {
			return
		}
		w := math.Tan(math.Pi * edge)
		b0, b1 := numerator(w)
		for _, pole := range []float64{math.Pi / 8, 3 * math.Pi / 8} {
			damping := 2 * math.Cos(pole) * w
			a0 := 1 + damping + w*w
			sections = append(sections, section{b0 / a0, b1 / a0, b0 / a0, 2 * (w*w - 1) / a0, (1 - damping + w*w) / a0})
		}
	}
	add(band.Highpass, func(float64) (b0, b1 float64) { return 1, -2 })
	add(band.Lowpass, func(w float64) (b0, b1 float64) { return w * w, 2 * w * w })
	return sections
}

// gain returns the amplitude that passes at a frequency, after both directions.
func (c cascade) gain(frequency float64) float64 {
	delay, gain := cmplx.Rect(1, -2*math.Pi*frequency), 1.0
	quadratic := func(p0, p1, p2 float64) float64 {
		return cmplx.Abs(complex(p0, 0) + delay*(complex(p1, 0)+delay*complex(p2, 0)))
	}
	for _, s := range c {
		gain *= quadratic(s.b0, s.b1, s.b2) / quadratic(1, s.a1, s.a2)
	}
	return gain * gain
}

// settle puts state where an endless run of the given row would leave it, so that an offset makes no transient.
func (c cascade) settle(state view.Block, row []float64) {
	level := 1.0
	for i, s := range c {
		out := level * (s.b0 + s.b1 + s.b2) / (1 + s.a1 + s.a2)
		kernel.Scale(state.Row(2*i), out-s.b0*level, row)
		kernel.Scale(state.Row(2*i+1), s.b2*level-s.a2*out, row)
		level = out
	}
}

// turn sets the state for the backward run from the last row of the forward run.
// After a high-pass the signal's level is zero, whatever that row happens to be.
func (c cascade) turn(state view.Block, last []float64) {
	if isHighpass := c[0].b1 < 0; isHighpass {
		state.Clear()
	} else {
		c.settle(state, last)
	}
}

// run filters each column of x in place, from the first row or from the last.
func (c cascade) run(x, state view.Block, backward bool) {
	for i, s := range c {
		s1, s2 := state.Row(2*i), state.Row(2*i+1)
		for t := range x.Rows {
			if backward {
				t = x.Rows - 1 - t
			}
			row := x.Row(t)
			for j, in := range row {
				out := s.b0*in + s1[j]
				row[j], s1[j], s2[j] = out, s.b1*in-s.a1*out+s2[j], s.b2*in-s.a2*out
			}
		}
	}
}

// bothWays filters the columns of x, which holds a whole run of samples.
func (c cascade) bothWays(x view.Block) {
	state, release := view.Borrow(2*len(c), x.Cols)
	defer release()
	c.settle(state, x.Row(0))
	c.run(x, state, false)
	c.turn(state, x.Row(x.Rows-1))
	c.run(x, state, true)
}
