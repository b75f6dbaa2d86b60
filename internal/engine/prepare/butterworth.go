package prepare

import (
	"math"
	"math/cmplx"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/view"
)

// Band is a pass band, in cycles a sample. An edge of zero is open.
type Band struct{ Highpass, Lowpass float64 }

// cascade has a filter for each edge of a band. Its state has a column for each signal.
type cascade []kernel.Biquads

// stateRows is the height of one filter's state.
const stateRows = 4

func (c cascade) stateRows() int { return stateRows * len(c) }

// butterworth designs each edge at fourth order, by the bilinear transform. Run
// both ways, it halves the amplitude at the edge and falls by 48 dB an octave.
func butterworth(band Band) (c cascade) {
	design := func(edge float64, lowpass bool) kernel.Biquads {
		w := math.Tan(math.Pi * edge)
		f, gain := kernel.Biquads{Middle: -2}, 1.0
		if lowpass {
			f.Middle, gain = 2, w*w
		}
		for i, pole := range []float64{math.Pi / 8, 3 * math.Pi / 8} {
			damping := 2 * math.Cos(pole) * w
			s, a0 := &f.Sections[i], 1+damping+w*w
			s.Gain, s.A1, s.A2 = gain/a0, 2*(w*w-1)/a0, (1-damping+w*w)/a0
		}
		return f
	}
	if band.Highpass > 0 {
		c = append(c, design(band.Highpass, false))
	}
	if band.Lowpass > 0 {
		c = append(c, design(band.Lowpass, true))
	}
	return c
}

// gain returns the amplitude that passes at a frequency, after both directions.
func (c cascade) gain(frequency float64) float64 {
	delay, gain := cmplx.Rect(1, -2*math.Pi*frequency), 1.0
	quadratic := func(p1, p2 float64) float64 { return cmplx.Abs(1 + delay*(complex(p1, 0)+delay*complex(p2, 0))) }
	for _, f := range c {
		for _, s := range f.Sections {
			gain *= s.Gain * quadratic(f.Middle, 1) / quadratic(s.A1, s.A2)
		}
	}
	return gain * gain
}

// settle puts state where an endless run of the given row would leave it, so that an offset makes no transient.
func (c cascade) settle(state view.Block, row []float64) {
	level, at := 1.0, 0
	for _, f := range c {
		for _, s := range f.Sections {
			in := s.Gain * level
			level = in * (2 + f.Middle) / (1 + s.A1 + s.A2)
			kernel.Scale(state.Row(at), level-in, row)
			kernel.Scale(state.Row(at+1), in-s.A2*level, row)
			at += 2
		}
	}
}

// turn sets the state for the backward run from the last row of the forward run.
// After a high-pass the signal's level is zero, whatever that row happens to be.
func (c cascade) turn(state view.Block, last []float64) {
	if isHighpass := c[0].Middle < 0; isHighpass {
		state.Clear()
	} else {
		c.settle(state, last)
	}
}

// run filters each column of x, which has no gap between rows, in place, from the first row or from the last.
func (c cascade) run(x, state view.Block, backward bool) {
	from := x
	for i := range c {
		if x.Cols < 8 { // Rows shorter than a vector are filtered faster from a copy.
			var buffer [8 * stretchRows]float64
			from.Data = append(buffer[:0], x.Data[:x.Rows*x.Cols]...)
		}
		c[i].Run(x, from, state.RowRange(i*stateRows, (i+1)*stateRows), backward)
	}
}

// bothWays filters the columns of x, which holds a whole run of samples.
func (c cascade) bothWays(x view.Block) {
	state, release := view.Borrow(c.stateRows(), x.Cols)
	defer release()
	c.settle(state, x.Row(0))
	c.run(x, state, false)
	c.turn(state, x.Row(x.Rows-1))
	c.run(x, state, true)
}
