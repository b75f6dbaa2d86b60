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
	seen                uint8
	// double is set by a number that is not how any float32 would be printed.
	double bool
}

// probes is how many numbers are tested for having been float32.
const probes = 32

// Add takes in one number.
func (r *Rounding) Add(n Number) {
	if r.seen < probes || n.Digits > r.digits || n.Place < r.finest || n.Place+n.Digits > r.top {
		r.add(n)
	}
}

func (r *Rounding) add(n Number) {
	if n.Digits == 0 {
		return
	}
	double := math.Abs(float64(float32(n.Value))-n.Value) > 0.51*math.Pow10(int(n.Place))+math.Abs(n.Value)*dataset.DoubleStep
	r.Merge(Rounding{digits: n.Digits, finest: n.Place, top: n.Place + n.Digits, seen: 1, double: double})
}

// Merge takes in the numbers that another has seen.
func (r *Rounding) Merge(o Rounding) {
	if r.seen == 0 {
		*r = o
	} else if o.seen > 0 {
		*r = Rounding{max(r.digits, o.digits), min(r.finest, o.finest), max(r.top, o.top), min(probes, r.seen+o.seen), r.double || o.double}
	}
}

// Steps returns a dataset.Channel's Step and RelativeStep.
func (r *Rounding) Steps() (step, relativeStep float64) {
	relativeStep = dataset.DoubleStep
	if !r.double {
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
