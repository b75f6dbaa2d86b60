package main

import (
	"math"
	"slices"
)

// chebyshevFit returns the coefficients, from the constant up, of the polynomial
// that meets f at the Chebyshev nodes of [−radius, radius]. It is nearly minimax.
func chebyshevFit(f func(float64) float64, radius float64, degree int) []float64 {
	n := degree + 1
	nodes, newton := make([]float64, n), make([]float64, n)
	for i := range nodes {
		nodes[i] = radius * math.Cos(math.Pi*(float64(i)+0.5)/float64(n))
		newton[i] = f(nodes[i])
	}
	for order := 1; order < n; order++ {
		for i := n - 1; i >= order; i-- {
			newton[i] = (newton[i] - newton[i-1]) / (nodes[i] - nodes[i-order])
		}
	}
	for order := n - 2; order >= 0; order-- {
		for i := order; i < n-1; i++ {
			newton[i] -= float64(nodes[order] * newton[i+1]) // The conversion forbids fusing, which would vary by machine.
		}
	}
	return newton
}

// series sums term(n)·xⁿ. It stands in for package math, whose last bit varies by
// processor and would change the generated files.
func series(term func(n int) float64) func(float64) float64 {
	return func(x float64) (sum float64) {
		for n := 60; n >= 0; n-- {
			sum = float64(sum*x) + term(n)
		}
		return sum
	}
}

// polynomial returns code that stores a polynomial of x in dst. Coefficients run from the constant up.
func (v *machine) polynomial(coefficients ...float64) func(dst, x vec) {
	var terms []source
	for _, c := range slices.Backward(coefficients) {
		terms = append(terms, v.constant(c))
	}
	return func(dst, x vec) {
		v.move(dst, terms[0])
		for _, c := range terms[1:] {
			v.horner(dst, x, c)
		}
	}
}

// approximate is the polynomial for f on [−½, ½], of the degree that the precision needs.
func (v *machine) approximate(f func(float64) float64, singleDegree, doubleDegree int) func(dst, x vec) {
	return v.polynomial(chebyshevFit(f, 0.5, map[int]int{4: singleDegree, 8: doubleDegree}[v.size])...)
}

func (v *machine) mantissaBits() int { return map[int]int{4: 23, 8: 52}[v.size] }

// exp2 returns code that stores 2^x in dst for x ≤ 0, and spoils x. Below 2⁻⁶⁰ it
// gives 2⁻⁶⁰, so that no later product is a slow subnormal number.
func (v *machine) exp2() func(dst, x vec) {
	floor, rounder := v.constant(-60), v.constant(math.Ldexp(1.5, v.mantissaBits()))
	fraction := v.approximate(series(func(n int) float64 {
		term := 1.0
		for i := range n {
			term *= math.Ln2 / float64(i+1)
		}
		return term
	}), 5, 11)
	return func(dst, x vec) {
		v.scope(func() {
			whole := v.vec()
			v.apply(maximum, x, x, floor)
			v.apply(add, whole, x, rounder) // Its low bits are now x, rounded to an integer.
			v.apply(sub, dst, whole, rounder)
			v.apply(sub, x, x, dst)
			fraction(dst, x)
			v.shift(whole, whole, v.mantissaBits())
			v.apply(addBits, dst, dst, whole)
		})
	}
}

// log1p returns code that stores ln(1 + x) in dst for x in [0, 1], and spoils x.
func (v *machine) log1p() func(dst, x vec) {
	half := v.constant(0.5)
	aroundHalf := v.approximate(series(func(n int) float64 {
		if n == 0 {
			return 0.405465108108164382 // ln 1.5
		}
		return -math.Pow(-2.0/3, float64(n)) / float64(n)
	}), 8, 19)
	return func(dst, x vec) {
		v.apply(sub, x, x, half)
		aroundHalf(dst, x)
	}
}
