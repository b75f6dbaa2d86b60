package order

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/icad-project/icad/internal/engine/simulate"
)

func spectrumOf(x *mat.Dense) Spectrum {
	var covariance mat.SymDense
	stat.CovarianceMatrix(&covariance, x, nil)
	var eigen mat.EigenSym
	eigen.Factorize(&covariance, false)
	values := eigen.Values(nil)
	slices.Reverse(values)
	return Spectrum{Values: values, Samples: float64(x.RawMatrix().Rows)}
}

func noisyMixture(seed uint64, samples, channels, sources int) *mat.Dense {
	r := simulate.Rand(seed)
	return simulate.AddNoise(r, simulate.NewMixture(r, samples, channels, simulate.Repeat(simulate.Laplace, sources)...).X, 1)
}

func TestCriteriaFindTheOrderAtAnyScale(t *testing.T) {
	for truth, x := range map[int]*mat.Dense{5: noisyMixture(1, 2000, 20, 5), 0: simulate.Noise(simulate.Rand(2), 2000, 20)} {
		for _, scale := range []float64{1, 1e-26, 1e26} {
			s := spectrumOf(x)
			floats.Scale(scale, s.Values)
			edgeOrder, _ := s.MarchenkoPastur()
			for name, got := range map[string]int{"KIC": s.KIC().Minimum(), "MDL": s.MDL().FirstMinimum(), "Laplace": s.Laplace().Minimum(), "edge": edgeOrder} {
				if got != truth {
					t.Errorf("%s at scale %g = %d, want %d", name, scale, got, truth)
				}
			}
		}
	}
}

// evidence is Minka's formula as he wrote it, at a cost of m² for each order.
func evidence(l []float64, n float64, k int) float64 {
	m := len(l)
	v, d := floats.Sum(l[k:])/float64(m-k), float64(m*k-k*(k+1)/2)
	total := -n*float64(m-k)/2*math.Log(v) + (d+float64(k))/2*math.Log(2*math.Pi) - float64(k)*(math.Log(n)/2+math.Ln2)
	for i := range k {
		logGamma, _ := math.Lgamma(float64(m-i) / 2)
		total += logGamma - float64(m-i)/2*math.Log(math.Pi) - n/2*math.Log(l[i])
		for j := i + 1; j < m; j++ {
			mu := v
			if j < k {
				mu = l[j]
			}
			total -= math.Log(n*(l[i]-l[j])*(1/mu-1/l[i])) / 2
		}
	}
	return total
}

func TestLaplaceMatchesTheDirectFormula(t *testing.T) {
	s := spectrumOf(noisyMixture(3, 500, 15, 4))
	for k, got := range s.Laplace() {
		if want := evidence(s.Values, s.Samples, 0) - evidence(s.Values, s.Samples, k); math.Abs(got-want) > 1e-7 {
			t.Errorf("order %d: %g, want %g", k, got, want)
		}
	}
}

func TestNoiseQuantilesMatchSimulatedNoise(t *testing.T) {
	s := spectrumOf(simulate.Noise(simulate.Rand(4), 400, 100))
	for i, want := range NoiseQuantiles(100, 400) {
		if math.Abs(s.Values[i]/want-1) > 0.08 {
			t.Errorf("eigenvalue %d = %.3f, its quantile %.3f", i, s.Values[i], want)
		}
	}
}

func TestByVariance(t *testing.T) {
	s := Spectrum{Values: []float64{6, 3, 1}}
	for share, want := range map[float64]int{0.5: 1, 0.89: 2, 0.95: 3, 1: 3} {
		if got := s.ByVariance(share); got != want {
			t.Errorf("share %g keeps %d, want %d", share, got, want)
		}
	}
}
