package nmf

import (
	"math"

	"github.com/icad-project/icad/internal/engine/kernel"
)

// defaultTolerance suits the stopping rule to the matrix. The loss is mostly noise when cells far
// outnumber parameters, so then a smaller share of it matters. A small fit can afford to go further.
func defaultTolerance(s *Summary, loss Loss, k int) float64 {
	const affordable, tightest = 2e7, 1e-8
	perParameter := 3e-3
	if loss == KL && s.IsSparse(KL, false) {
		perParameter = 8e-3
	} else if loss == KL {
		perParameter = 3e-2 // Most of the way is already gone, on χ², when this rule begins.
	}
	cells := float64(s.Rows) * float64(s.Cols)
	share := perParameter * min(0.2, float64(k)*float64(s.Rows+s.Cols)/cells)
	if s.IsSparse(loss, false) {
		share = min(share, 2e-5) // Its loss is nearly all noise, and its iterations are cheap.
	}
	size := min(1, cells*float64(k)/affordable)
	return max(tightest, share*size*size)
}

// StopReason says why a fit ended.
type StopReason string

// The reasons to stop.
const (
	LossSettled    StopReason = "loss"
	FactorsSettled StopReason = "factors"
	OutOfSteps     StopReason = "max_iterations"
)

// window is the number of iterations over which the loss's fall is averaged,
// because an extrapolated step may stall or fail on the way down.
const window = 5

func (s *descent) reasonToStop(lows []float64, moved float64, rose bool) StopReason {
	last, span := len(lows)-1, window
	if s.startsNearItsEnd {
		span = 3
	}
	const rounding = 1e-13 // of Σx², as a least-squares loss or, nearly, a divergence
	switch {
	case lows[last] <= rounding*s.squares && s.Loss != L1:
		return LossSettled
	case last >= span && lows[last-span]-lows[last] < float64(span)*s.leastFall(lows[last]) && (!rose || lows[last] == lows[max(0, last-4*window)]):
		return LossSettled
	case last > 0 && moved < s.FactorTolerance:
		return FactorsSettled
	}
	return OutOfSteps
}

// leastFall is the least by which an iteration must lower a loss. A close fit can go on losing
// the same share of a loss that has long been too small to matter, so the loss has a floor.
func (s *descent) leastFall(loss float64) float64 {
	switch s.Loss {
	case Frobenius:
		loss += 1e-4 * s.squares
	case KL:
		loss += 1e-5 * s.total
	case L1:
	}
	return s.Tolerance * loss
}

// report estimates the share of the work that is done from how far the loss's fall has shrunk.
func (s *descent) report(lows []float64) {
	last := len(lows) - 1
	done := float64(last) / float64(s.MaxIterations)
	if last >= window && s.Tolerance > 0 && lows[last-window] > lows[last] {
		depth := math.Log((lows[last-window]-lows[last])/window/lows[last-window]) / math.Log(s.Tolerance)
		done = max(done, min(1, depth*depth))
	}
	s.Progress.Report("factoring", done)
}

// relativeChange returns ‖now − before‖/‖now‖, and copies now to before.
func relativeChange(before, now factor) float64 {
	kernel.Sub(before.data, before.data, now.data)
	change := float64(kernel.Dot(before.data, before.data)) / float64(kernel.Dot(now.data, now.data))
	copy(before.data, now.data)
	return math.Sqrt(change)
}
