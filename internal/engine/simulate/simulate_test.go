package simulate

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

func TestDensitiesAreStandardised(t *testing.T) {
	densities := append(BachJordan(), Gaussian, Binary, Sparse(0.2))
	s := Sources(Rand(1), 100_000, densities...)
	for j := range densities {
		if mean, deviation := stat.MeanStdDev(mat.Col(nil, j, s), nil); math.Abs(mean) > 0.02 || math.Abs(deviation-1) > 0.05 {
			t.Errorf("density %d has mean %.3f and deviation %.3f", j, mean, deviation)
		}
	}
}

func TestFiltersKeepVarianceAndCorrelateNeighbours(t *testing.T) {
	white := func() *mat.Dense { return Noise(Rand(2), 64_000, 1) }
	for name, c := range map[string]struct {
		x    *mat.Dense
		lag  int
		want float64
	}{
		"autoregressive": {Autoregress(white(), 0.7), 2, 0.49},
		"moving average": {MovingAverage(white(), 4), 1, 0.75},
		"smooth, slices": {Smooth(white(), [3]int{40, 40, 40}, 1), 1600, math.Exp(-0.25)},
	} {
		x := c.x.RawMatrix().Data
		if rho, v := stat.Correlation(x[c.lag:], x[:len(x)-c.lag], nil), stat.Variance(x, nil); math.Abs(rho-c.want) > 0.03 || math.Abs(v-1) > 0.06 {
			t.Errorf("%s: correlation %.3f and variance %.3f, want %.3f and 1", name, rho, v, c.want)
		}
	}
}

func TestConditionedHasTheGivenSingularValues(t *testing.T) {
	var svd mat.SVD
	svd.Factorize(Conditioned(Rand(3), 5, 3, 2, 0.5), mat.SVDNone)
	if got := svd.Values(nil); math.Abs(got[0]-3)+math.Abs(got[1]-2)+math.Abs(got[2]-0.5) > 1e-12 {
		t.Errorf("singular values = %v", got)
	}
}
