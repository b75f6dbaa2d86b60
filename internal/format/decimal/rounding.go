package decimal

import (
	"math"

	"github.com/icad-project/icad/internal/dataset"
)

// Rounding works out how a column was rounded, from the numbers in it. Writers drop
// trailing zeros, so it goes by the most precise ones. Its zero value has seen none.
type Rounding struct {
	// digits is the most significant digits in a number, finest the lowest place
	// of a last digit, and top the place above the highest first digit.
	digits, finest, top int32
	// double is set by a probed number that is not how any float32 would be printed.
	probed, double bool
}

// Probes is how many numbers of a column are worth giving to Probe.
const Probes = 64

// Add takes in one number.
func (r *Rounding) Add(n Number) {
	if r.widenedBy(n.Digits, n.Place) {
		r.add(n)
	}
}

func (r *Rounding) widenedBy(digits, place int32) bool {
	return (r.digits-digits)|(place-r.finest)|(r.top-place-digits) < 0
}

func (r *Rounding) add(n Number) {
	r.Merge(Rounding{digits: n.Digits, finest: n.Place, top: n.Place + n.Digits})
}

// Probe tests whether a number may have been a float32, which can be printed with more digits than it has.
func (r *Rounding) Probe(n Number) {
	if n.Digits > 0 {
		slack := 0.51*math.Pow10(int(n.Place)) + math.Abs(n.Value)*dataset.DoubleStep
		r.probed, r.double = true, r.double || math.Abs(float64(float32(n.Value))-n.Value) > slack
	}
}

// Merge takes in the numbers that another has seen.
func (r *Rounding) Merge(o Rounding) {
	r.probed, r.double = r.probed || o.probed, r.double || o.double
	switch {
	case o.digits == 0:
	case r.digits == 0:
		r.digits, r.finest, r.top = o.digits, o.finest, o.top
	default:
		r.digits, r.finest, r.top = max(r.digits, o.digits), min(r.finest, o.finest), max(r.top, o.top)
	}
}

// Steps returns a dataset.Channel's Step and RelativeStep.
func (r *Rounding) Steps() (step, relativeStep float64) {
	relativeStep = dataset.DoubleStep
	if r.probed && !r.double {
		relativeStep = dataset.SingleStep
	}
	switch {
	case r.digits <= 1 || r.digits > 15:
		// Single digits are flags and small counts, which are exact.
		return 0, relativeStep
	case r.top-r.digits == r.finest:
		// The largest numbers reach the finest place, so the decimals are fixed.
		return math.Pow10(int(r.finest)), relativeStep
	}
	return 0, max(relativeStep, math.Pow10(1-int(r.digits)))
}
