// Package score measures how well sources were separated: against the true mixing
// matrix where it is known, and by the information removed where it is not.
package score

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// gain returns |unmixing·mixing| with rows of unit norm, which is a permutation
// matrix when separation is perfect.
func gain(unmixing, mixing mat.Matrix) *mat.Dense {
	var p mat.Dense
	p.Mul(unmixing, mixing)
	p.Apply(func(_, _ int, v float64) float64 { return math.Abs(v) }, &p)
	for i := range p.RawMatrix().Rows {
		row := p.RawRowView(i)
		floats.Scale(1/floats.Norm(row, 2), row)
	}
	return &p
}

// Amari returns the Amari index, from 0 (perfect) to 1, of a k×m unmixing matrix
// against the m×k mixing matrix of unit-variance sources.
func Amari(unmixing, mixing mat.Matrix) float64 {
	p := gain(unmixing, mixing)
	k, _ := p.Dims()
	if k == 1 {
		return 0
	}
	total := 0.0
	for i := range k {
		for _, line := range [][]float64{p.RawRowView(i), mat.Col(nil, i, p)} {
			total += floats.Sum(line)/floats.Max(line) - 1
		}
	}
	return total / float64(2*k*(k-1))
}

// MinimumDistance returns the index of Ilmonen, Nordhausen, Oja and Ollila (2010),
// from 0 (perfect) to 1, for the same arguments as Amari.
func MinimumDistance(unmixing, mixing mat.Matrix) float64 {
	p := gain(unmixing, mixing)
	k, _ := p.Dims()
	if k == 1 {
		return 0
	}
	p.MulElem(p, p)
	matched := 0.0
	for i, j := range Assign(p) {
		matched += p.At(i, j)
	}
	return math.Sqrt(max(0, float64(k)-matched) / float64(k-1))
}

// Recovery returns, for each column of truth, its absolute correlation with the
// column of estimates that is assigned to it, or 0 if there are too few. Both have a row for each sample.
func Recovery(estimates, truth mat.Matrix) []float64 {
	found, wanted := columns(estimates), columns(truth)
	correlation := mat.NewDense(len(wanted), len(found), nil)
	correlation.Apply(func(i, j int, _ float64) float64 { return math.Abs(stat.Correlation(wanted[i], found[j], nil)) }, correlation)
	matched := make([]float64, len(wanted))
	for i, j := range Assign(correlation) {
		if j >= 0 {
			matched[i] = correlation.At(i, j)
		}
	}
	return matched
}

// MutualInformationReduction returns the bits a sample of mutual information that
// a square unmixing matrix removes from the samples × channels matrix x.
func MutualInformationReduction(unmixing, x mat.Matrix) float64 {
	var y mat.Dense
	y.Mul(x, unmixing.T())
	nats, _ := mat.LogDet(unmixing)
	for _, channel := range columns(x) {
		nats += entropy(channel)
	}
	for _, source := range columns(&y) {
		nats -= entropy(source)
	}
	return nats / math.Ln2
}

// entropy is Vasicek's spacing estimate in nats, with a window of √n. It sorts x.
func entropy(x []float64) float64 {
	slices.Sort(x)
	n := len(x)
	window := int(math.Round(math.Sqrt(float64(n))))
	total := 0.0
	for i := range x {
		total += math.Log(x[min(i+window, n-1)] - x[max(i-window, 0)])
	}
	return total/float64(n) + math.Log(float64(n)/float64(2*window))
}

func columns(m mat.Matrix) [][]float64 {
	_, n := m.Dims()
	all := make([][]float64, n)
	for j := range all {
		all[j] = mat.Col(nil, j, m)
	}
	return all
}
