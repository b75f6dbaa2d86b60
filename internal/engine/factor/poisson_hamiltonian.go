package factor

import (
	"context"
	"math"
	"slices"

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
	// The units and the step are tuned while warming up, and fixed from then on.
	particles    [2]particle
	step         float64
	tuned, leaps int
	// ones, costs and spare are as long as a chunk, which is whole rows of a factor.
	ones, costs, spare []float32
}

// particle is one factor in flight.
type particle struct {
	start, positions, momenta []float32
	// roots are h(u), and slopes 1/√(u² + 4), which is the derivative of ln h.
	roots, slopes []float32
	// units repeats each component's over a chunk.
	units []float32
}

const (
	aimedAcceptance = 0.75
	// lowestPosition keeps u² finite. An entry so near zero is beyond the reach of any momentum, and stays as it is.
	lowestPosition = -1e12
)

func newHamiltonian(chain *poissonChain) *hamiltonian {
	chunk := chain.k * (1 + 1024/chain.k)
	h := &hamiltonian{
		poissonChain: chain, leaps: chain.leaps(), step: 0.5 / math.Pow(float64(chain.k*(chain.length[sources]+chain.length[mixing])), 0.25),
		ones: slices.Repeat([]float32{1}, chunk), costs: make([]float32, chunk), spare: make([]float32, chunk),
	}
	for axis, n := range chain.length {
		all := kernel.New[float32](5, n*h.k)
		h.particles[axis] = particle{all.Row(0), all.Row(1), all.Row(2), all.Row(3), all.Row(4), make([]float32, chunk)}
	}
	h.pass.fillsGaps = true
	h.tuneUnits()
	return h
}

// leaps grows with the counts, which make the posterior's ridges narrower. A large matrix cannot afford as many.
func (s *poissonState) leaps() int {
	const fewest, most, affordable = 12, 160, 2e7
	cells := float64(len(s.dense.Data))
	return int(max(fewest, min(most, 10*math.Cbrt(s.total/cells), affordable/(cells*float64(s.k)))))
}

func (h *hamiltonian) tuneUnits() {
	for _, axis := range []nmf.Axis{sources, mixing} {
		rates, units := h.priorRates(axis), h.particles[axis].units
		for c, sum := range columnSums(h.factors[axis.Other()]) {
			units[c] = float32(1 / (rates[c] + sum))
		}
		repeat(units, h.k)
	}
}

// repeat fills x with copies of its first n values.
func repeat(x []float32, n int) {
	for n < len(x) {
		n += copy(x[n:], x[:n])
	}
}

func (h *hamiltonian) move(ctx context.Context, warming bool) error {
	if warming {
		h.tuneUnits()
	}
	for axis, p := range h.particles {
		for n, v := range h.factors[axis].Data {
			root := math.Sqrt(v / float64(p.units[n%h.k]))
			p.start[n], p.momenta[n] = float32(max(root-1/root, lowestPosition)), float32(h.rng.NormFloat64())
		}
		copy(p.positions, p.start)
	}
	step, kinetic := float32(h.step*(0.7+0.6*h.rng.Float64())), h.kinetic()
	before, err := h.leap(ctx, 0, step/2, true)
	for i := 1; i < h.leaps && err == nil; i++ {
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
		h.land()
	}
	if warming {
		h.tuned++
		h.step *= math.Exp((acceptance - aimedAcceptance) * 2 / float64(4+h.tuned/4))
	}
	return err
}

func (h *hamiltonian) land() {
	for axis, p := range h.particles {
		for n, root := range p.roots {
			if p.positions[n] != p.start[n] {
				h.factors[axis].Data[n] = float64(p.units[n%h.k]) * float64(root) * float64(root)
			}
		}
	}
}

func (h *hamiltonian) kinetic() float64 {
	return (kernel.Moments(h.particles[sources].momenta)[1] + kernel.Moments(h.particles[mixing].momenta)[1]) / 2
}

// leap moves the positions by drift, and then the momenta by kick. If measure is set it returns the log density of the positions.
func (h *hamiltonian) leap(ctx context.Context, drift, kick float32, measure bool) (logDensity float64, err error) {
	for _, axis := range []nmf.Axis{sources, mixing} {
		h.drift(axis, drift)
	}
	logDensity, err = h.pass.run(ctx, measure)
	for _, axis := range []nmf.Axis{sources, mixing} {
		if h.kick(axis, kick); measure {
			logDensity += h.logPrior(axis)
		}
	}
	if measure {
		logDensity -= h.pass.expectedTotal()
	}
	return logDensity, err
}

// drift finds h(u) as max(u, 0) + 2/(|u| + √(u² + 4)), in which nothing cancels.
func (h *hamiltonian) drift(axis nmf.Axis, by float32) {
	p := &h.particles[axis]
	kernel.Axpy(p.positions, by, p.momenta)
	for start := 0; start < len(p.positions); start += len(h.ones) {
		n := min(len(h.ones), len(p.positions)-start)
		u, roots, slopes, sizes, entries := p.positions[start:][:n], p.roots[start:][:n], p.slopes[start:][:n], h.spare[:n], h.pass.factors[axis].Data[start:][:n]
		kernel.Times(sizes, u, u)
		kernel.Affine(slopes, 1, sizes, 4)
		kernel.Root(sizes, 0)
		kernel.Root(slopes, 0)
		kernel.Scale(roots, 0.5, sizes)
		kernel.Axpy(roots, 0.5, slopes)
		kernel.Quotient(roots, h.ones[:n], 0)
		kernel.Quotient(slopes, h.ones[:n], 0)
		kernel.Axpy(sizes, 1, u)
		kernel.Axpy(roots, 0.5, sizes)
		kernel.Times(entries, roots, roots)
		kernel.Times(entries, entries, p.units[:n])
		kernel.Affine(entries, 1, entries, leastEntry)
	}
}

// kick follows the gradient slope·(2·g − u·slope), where g is the log density's derivative by the entry's logarithm.
func (h *hamiltonian) kick(axis nmf.Axis, by float32) {
	p, rates := &h.particles[axis], h.priorRates(axis)
	for c, sum := range columnSums(h.pass.factors[axis.Other()]) {
		h.costs[c] = float32(rates[c] + sum)
	}
	repeat(h.costs, h.k)
	for start := 0; start < len(p.positions); start += len(h.ones) {
		n := min(len(h.ones), len(p.positions)-start)
		slopes, gradient, bend := p.slopes[start:][:n], h.pass.slopes[axis].Data[start:][:n], h.spare[:n]
		kernel.Sub(gradient, gradient, h.costs[:n])
		kernel.Times(gradient, gradient, h.pass.factors[axis].Data[start:][:n])
		kernel.Affine(gradient, 2, gradient, float32(2*h.shapes[axis]))
		kernel.Times(bend, p.positions[start:][:n], slopes)
		kernel.Sub(gradient, gradient, bend)
		kernel.Times(gradient, gradient, slopes)
		kernel.Axpy(p.momenta[start:][:n], by, gradient)
	}
}

// logPrior is that of one factor's positions, with the Jacobian, up to a constant.
func (h *hamiltonian) logPrior(axis nmf.Axis) float64 {
	p := h.particles[axis]
	return 2*h.shapes[axis]*sumOfLogs(p.roots) + sumOfLogs(p.slopes) - kernel.Dot(h.priorRates(axis), columnSums(h.pass.factors[axis]))
}
