package ica

import (
	"math"
	"slices"

	"github.com/icad-project/icad/internal/engine/kernel"
)

// fitScore learns ψ = −p′/p, and returns its integral −ln p. The ψ that is nearest to the
// truth in mean square minimises E[ψ²] − 2E[ψ′], which needs no density (Cox 1985). For a
// spline that is a small linear system. It is solved under several roughness penalties,
// and the answers are weighed by their estimated error on fresh samples.
func fitScore(y []float32) *kernel.Spline {
	bins, bulk := histogram(y)
	samples, finest := float64(len(y)), bulk/50
	basis := scoreBasis{placeKnots(bins, samples, finest)}
	matching := newMatching(basis, bins, finest/2)
	effective := samples / dependence(y)
	noise := matching.noise(matching.solve(1 / effective).c)
	var fits []scoreFit
	var risks []float64
	for weight := 0.3; weight < 1e6; weight *= 8 {
		fit := matching.solve(weight / effective)
		// A fit does better on its own samples than on others, by twice this trace (Takeuchi 1976).
		// It counts three times, because the unmixing matrix is fitted to those samples too.
		optimism := 3 * kernel.Dot(fit.inverse.Data, noise.Data) / effective
		fits, risks = append(fits, fit), append(risks, fit.objective+optimism)
	}
	best, blend, total := slices.Min(risks), make([]float64, basis.size()), 0.0
	for i, fit := range fits {
		weight := math.Exp((best - risks[i]) * effective / (10 * max(1, -best)))
		kernel.Axpy(blend, weight, fit.c)
		total += weight
	}
	kernel.Scale(blend, 1/total, blend)
	return basis.spline(blend)
}

// dependence is about how many neighbouring samples of a unit-variance series are worth
// one independent one: 1 + 2Σρ². Few lags count, since a periodic source's density is
// known well however long its correlation lasts.
func dependence(y []float32) float64 {
	const lags = 5
	sum := 1.0
	for lag := 1; lag <= min(lags, len(y)); lag++ {
		r := float64(kernel.Dot(y[lag:], y[:len(y)-lag])) / float64(len(y))
		sum += 2 * r * r
	}
	return sum
}

// matching is the least-squares problem of one component.
type matching struct {
	// roots are those of the bins' shares. values and slopes hold the basis f and f′ at each bin, times them.
	roots          []float64
	values, slopes kernel.Mat[float64]
	// gram is E[ffᵀ] and target is E[f′].
	gram, roughness kernel.Mat[float64]
	target          []float64
}

func newMatching(basis scoreBasis, bins []bin, blur float64) *matching {
	n := basis.size()
	m := &matching{gram: kernel.New[float64](n, n), roughness: basis.roughness(), target: make([]float64, n), roots: make([]float64, len(bins))}
	for b := range bins {
		m.roots[b] = math.Sqrt(bins[b].share)
	}
	m.values, m.slopes = basis.at(bins)
	// To first order this blurs the samples, so that ψ′ stays below 1/blur² at a repeated value.
	kernel.MulTAdd(m.gram, m.slopes, m.slopes)
	kernel.Scale(m.gram.Data, blur*blur, m.gram.Data)
	kernel.MulTAdd(m.gram, m.values, m.values)
	for a := range n {
		m.target[a] = kernel.Dot(m.slopes.Row(a), m.roots)
	}
	return m
}

type scoreFit struct {
	c []float64
	// inverse is that of the penalised system, and objective is E[ψ²] − 2E[ψ′].
	inverse   kernel.Mat[float64]
	objective float64
}

func (m *matching) solve(penalty float64) scoreFit {
	n := len(m.target)
	fit := scoreFit{c: make([]float64, n), inverse: kernel.New[float64](n, n)}
	kernel.Copy(fit.inverse, m.gram)
	kernel.Axpy(fit.inverse.Data, penalty, m.roughness.Data)
	invertPositive(fit.inverse)
	for a := range n {
		fit.c[a] = kernel.Dot(fit.inverse.Row(a), m.target)
	}
	for a, c := range fit.c {
		fit.objective += c * (kernel.Dot(m.gram.Row(a), fit.c) - 2*m.target[a])
	}
	return fit
}

// noise returns the covariance of f′ − ψf, each sample's pull on the fit, for the score with coefficients c.
func (m *matching) noise(c []float64) kernel.Mat[float64] {
	n, bins := len(c), len(m.roots)
	score, pull, covariance := kernel.New[float64](1, bins), kernel.New[float64](n, bins), kernel.New[float64](n, n)
	kernel.Mul(score, kernel.Wrap(c, 1, n), m.values)
	for b, root := range m.roots {
		score.Data[b] /= root
	}
	for a := range n {
		kernel.Times(pull.Row(a), m.values.Row(a), score.Data)
		kernel.Sub(pull.Row(a), m.slopes.Row(a), pull.Row(a))
	}
	kernel.MulTAdd(covariance, pull, pull)
	return covariance
}

// invertPositive inverts a small positive definite matrix in place, by Gauss-Jordan
// elimination. A tiny ridge covers a component that takes one value only.
func invertPositive(a kernel.Mat[float64]) {
	for p := range a.Rows {
		pivot := a.Row(p)
		divisor := max(0, pivot[p]) + 1e-12
		pivot[p] = 1
		kernel.Scale(pivot, 1/divisor, pivot)
		for i := range a.Rows {
			if row := a.Row(i); i != p {
				factor := row[p]
				row[p] = 0
				kernel.Axpy(row, -factor, pivot)
			}
		}
	}
}
