package factor

import (
	"context"
	"math"

	"github.com/icad-project/icad/internal/engine/kernel"
	"github.com/icad-project/icad/internal/engine/nmf"
)

// hamiltonian moves both factors at once, with the split summed out (Neal 2011). Given the split, a
// component cannot trade large counts with one that overlaps it, so Gibbs steps alone would creep.
//
// An entry is unit·h(u)², where h(u) = (u + √(u² + 4))/2 and unit is about what takes one count. That is
// always positive, and is u² for large entries, which gives all of them nearly the same stiffness in u.
type hamiltonian struct {
	*poissonChain
	// units and the step are tuned while warming up, and fixed from then on.
	units                        [2][]float64
	step                         float64
	tuned                        int
	positions, momenta, inverses [2]matrix
}

const (
	leaps           = 24
	aimedAcceptance = 0.75
)

func newHamiltonian(chain *poissonChain) *hamiltonian {
	h := &hamiltonian{poissonChain: chain, step: 0.5 / math.Pow(float64(chain.k*(chain.length[sources]+chain.length[mixing])), 0.25)}
	for axis, n := range chain.length {
		h.positions[axis], h.momenta[axis], h.inverses[axis] = kernel.New[float64](n, h.k), kernel.New[float64](n, h.k), kernel.New[float64](n, h.k)
	}
	h.tuneUnits()
	return h
}

func (h *hamiltonian) tuneUnits() {
	for _, axis := range []nmf.Axis{sources, mixing} {
		h.units[axis] = h.priorRates(axis)
		for c, sum := range columnSums(h.factors[axis.Other()]) {
			h.units[axis][c] = 1 / (h.units[axis][c] + sum)
		}
	}
}

func (h *hamiltonian) move(ctx context.Context, warming bool) error {
	if warming {
		h.tuneUnits()
	}
	for axis, f := range h.factors {
		for n, v := range f.Data {
			root := math.Sqrt(v / h.units[axis][n%h.k])
			h.positions[axis].Data[n], h.momenta[axis].Data[n] = root-1/root, h.rng.NormFloat64()
		}
	}
	step, kinetic := h.step*(0.7+0.6*h.rng.Float64()), h.kinetic()
	before, err := h.leap(ctx, 0, step/2, true)
	for i := 1; i < leaps && err == nil; i++ {
		_, err = h.leap(ctx, step, step, false)
	}
	if err != nil {
		return err
	}
	after, err := h.leap(ctx, step, step/2, true)
	acceptance := math.Exp(min(0, after-h.kinetic()-before+kinetic))
	if math.IsNaN(acceptance) {
		acceptance = 0
	}
	if h.rng.Float64() < acceptance {
		for axis, f := range h.factors {
			for n, u := range h.positions[axis].Data {
				root, _ := positiveRoot(u)
				f.Data[n] = h.units[axis][n%h.k] * root * root
			}
		}
	}
	if warming {
		h.tuned++
		h.step *= math.Exp((acceptance - aimedAcceptance) * 2 / float64(4+h.tuned/4))
	}
	return err
}

func (h *hamiltonian) kinetic() float64 {
	return (squares(h.momenta[sources].Data) + squares(h.momenta[mixing].Data)) / 2
}

// positiveRoot returns h(u), and 1/√(u² + 4), which is the derivative of ln h.
func positiveRoot(u float64) (root, slope float64) {
	r := math.Sqrt(u*u + 4)
	if u < 0 {
		return 2 / (r - u), 1 / r
	}
	return (u + r) / 2, 1 / r
}

// leap moves the positions by drift, and then the momenta by kick. If measure is set it returns the log density of the positions.
func (h *hamiltonian) leap(ctx context.Context, drift, kick float64, measure bool) (logDensity float64, err error) {
	for _, axis := range []nmf.Axis{sources, mixing} {
		kernel.Axpy(h.positions[axis].Data, drift, h.momenta[axis].Data)
		for i := range h.length[axis] {
			entries, inverses, units := h.pass.factors[axis].Row(i), h.inverses[axis].Row(i), h.units[axis]
			for c, u := range h.positions[axis].Row(i) {
				root, slope := positiveRoot(u)
				entries[c], inverses[c] = float32(units[c]*root*root+leastEntry), slope
			}
		}
	}
	logDensity, err = h.pass.run(ctx, measure)
	for _, axis := range []nmf.Axis{sources, mixing} {
		shape, rates, exposure := h.shapes[axis], h.priorRates(axis), exposures(h.counts, axis, h.pass.factors[axis.Other()])
		for i := range h.length[axis] {
			entries, slopes, exposed := h.pass.factors[axis].Row(i), h.pass.slopes[axis].Row(i), exposure.Row(i)
			momenta, inverses := h.momenta[axis].Row(i), h.inverses[axis].Row(i)
			for c, u := range h.positions[axis].Row(i) {
				byLog := shape + float64(entries[c])*(float64(slopes[c])-exposed[c]-rates[c])
				momenta[c] += kick * inverses[c] * (2*byLog - u*inverses[c])
			}
		}
		if measure {
			logDensity += h.logPrior(axis, rates)
		}
		if measure && axis == mixing {
			logDensity -= expectedTotal(h.pass.factors[axis], exposure)
		}
	}
	return logDensity, err
}

// logPrior is that of one factor's positions, with the Jacobian, up to a constant.
func (h *hamiltonian) logPrior(axis nmf.Axis, rates []float64) (sum float64) {
	roots, slopes := noLogs, noLogs
	for i := range h.length[axis] {
		for c, u := range h.positions[axis].Row(i) {
			root, slope := positiveRoot(u)
			roots.add(root)
			slopes.add(slope)
			sum -= rates[c] * h.units[axis][c] * root * root
		}
	}
	return sum + 2*h.shapes[axis]*roots.value() + slopes.value()
}
