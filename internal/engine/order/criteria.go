// Package order estimates how many sources stand above a floor of noise, from the
// eigenvalues of the data's covariance.
package order

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Spectrum is what the criteria work on. No criterion depends on the scale of Values.
type Spectrum struct {
	// Values are the covariance's m non-null eigenvalues, in falling order.
	Values []float64
	// Samples is the number of independent samples behind them.
	Samples float64
}

// Curve is a criterion's value for each order from 0 to m − 1. Lower is better.
type Curve []float64

// Minimum returns the best order.
func (c Curve) Minimum() int { return floats.MinIdx(c) }

// FirstMinimum returns the lowest order that the next does not improve on.
func (c Curve) FirstMinimum() int {
	k := 0
	for k+1 < len(c) && c[k+1] < c[k] {
		k++
	}
	return k
}

// AIC is Akaike's criterion, which tends to overestimate.
func (s Spectrum) AIC() Curve { return s.penalised(2, 2) }

// KIC is Cavanaugh's Kullback criterion, which lies between AIC and MDL.
func (s Spectrum) KIC() Curve { return s.penalised(2, 3) }

// MDL is Rissanen's minimum description length, which is consistent.
func (s Spectrum) MDL() Curve { return s.penalised(1, math.Log(s.Samples)/2) }

// penalised weighs the log-likelihood of k signals in white noise (Wax and Kailath
// 1985) against the model's number of parameters.
func (s Spectrum) penalised(fitWeight, parameterWeight float64) Curve {
	m := len(s.Values)
	curve := make(Curve, m)
	var sum, sumLogs float64
	for k := m - 1; k >= 0; k-- {
		value, tail := s.Values[k]/s.Values[m-1], float64(m-k)
		sum, sumLogs = sum+value, sumLogs+math.Log(value)
		likelihood := s.Samples / 2 * (sumLogs - tail*math.Log(sum/tail))
		curve[k] = parameterWeight*float64(m*k-k*(k-1)/2+1) - fitWeight*likelihood
	}
	return curve
}

// Laplace is minus the log evidence of probabilistic PCA, by Minka's (2000)
// approximation, less its value for order 0.
func (s Spectrum) Laplace() Curve {
	m, n := len(s.Values), s.Samples
	values := floats.ScaleTo(make([]float64, m), 1/s.NoiseVariance(0), s.Values)
	tails := tailSums(values)
	curve := make(Curve, m)
	// Sums over the signals so far. The Hessian has a factor n(ℓᵢ − ℓⱼ)(1/μⱼ − 1/μᵢ) for
	// each signal i and each j > i; settled holds the parts that the noise level leaves alone.
	var prior, logSignals, settled float64
	for k := 1; k < m; k++ {
		newest, logNewest, half := values[k-1], math.Log(values[k-1]), float64(m-k+1)/2
		logGamma, _ := math.Lgamma(half)
		prior += logGamma - half*math.Log(math.Pi) - math.Ln2
		settled += logGaps(newest, values[k:]) + logGaps(newest, values[:k-1]) - logSignals - float64(k-1)*logNewest
		logSignals += logNewest

		signals, tail, pairs := float64(k), float64(m-k), float64(m*k-k*(k+1)/2)
		noise := tails[k] / tail
		logHessian := pairs*math.Log(n) + settled + tail*(logGaps(noise, values[:k])-logSignals-signals*math.Log(noise))
		likelihood := -n / 2 * (logSignals + tail*math.Log(noise))
		curve[k] = -(prior + likelihood + (pairs+signals)/2*math.Log(2*math.Pi) - logHessian/2 - signals/2*math.Log(n))
	}
	return curve
}

// logGaps returns Σ log|x − value|, taking one logarithm for many factors. A tie counts as a gap at the rounding level.
func logGaps(x float64, values []float64) float64 {
	sum, product := 0.0, 1.0
	for _, v := range values {
		product *= max(math.Abs(x-v), 1e-16*x)
		if product < 1e-150 || product > 1e150 {
			sum, product = sum+math.Log(product), 1
		}
	}
	return sum + math.Log(product)
}

// tailSums returns the sum of values[k:] for each k, added from the small end.
func tailSums(values []float64) []float64 {
	sums := make([]float64, len(values)+1)
	for k := len(values) - 1; k >= 0; k-- {
		sums[k] = sums[k+1] + values[k]
	}
	return sums
}

// NoiseVariance is probabilistic PCA's estimate for k signals: the mean of the other eigenvalues, or 0 if there are none.
func (s Spectrum) NoiseVariance(k int) float64 {
	if k >= len(s.Values) {
		return 0
	}
	return floats.Sum(s.Values[k:]) / float64(len(s.Values)-k)
}

// Shares returns the share of the variance that each order from 0 to m keeps.
func (s Spectrum) Shares() []float64 {
	shares := tailSums(s.Values)
	total := shares[0]
	for k, lost := range shares {
		shares[k] = 1 - lost/total
	}
	return shares
}

// ByVariance returns the lowest order that keeps the given share of the variance.
func (s Spectrum) ByVariance(share float64) int {
	for k, kept := range s.Shares() {
		if kept >= share {
			return k
		}
	}
	return len(s.Values)
}
