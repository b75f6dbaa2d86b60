package main

import "math"

var scoreKernels = []kernel{
	{
		name: "Tanh", doc: "replaces y by tanh y, and adds Σ tanh² y to sums[0].",
		params: "sums *F, y *F, n int", body: rationalTanh,
	},
	{
		name: "LogCosh", doc: "is Tanh, and also adds Σ ln cosh y to sums[1].",
		params: "sums *F, y *F, n int", body: func(v *machine) { tanh(v, true) },
	},
	{
		name: "Bell", doc: "replaces y by y·e, where e is exp(−y²/2), and adds Σ y²·e and Σ e to sums.",
		params: "sums *F, y *F, n int", body: bell,
	},
	{
		name: "Spline", doc: "replaces y by f′(y), and adds Σ f″ and Σ f to sums. The tables are a kernel.Spline.",
		params: "sums *F, y *F, n int, tables *F", only: 4, body: spline,
	},
	{name: "Prefetch", doc: "asks for n bytes ahead of their use.", params: "p *byte, n int", only: 4, body: func(v *machine) {
		p, left := v.arg("p"), v.arg("n")
		v.while(left, atLeast, 1, func() {
			v.prefetch(at(p, 0))
			v.advance(p, 64)
			v.retreat(left, 64)
		})
	}},
}

// rationalTanh has a third less work than tanh, but is only good enough for float32.
// Its coefficients minimise the largest error of y·P(y²)/Q(y²) on [−8, 8], which is 6e-9.
func rationalTanh(v *machine) {
	if v.size == 8 {
		tanh(v, false)
		return
	}
	y, sums, low, high := v.arg("y"), v.zeros(2), v.constant(-8), v.constant(8)
	p := v.polynomial(0.99999997, 0.1343818752, 0.003564151847, 2.177317571e-05, 1.506171257e-08)
	q := v.polynomial(1, 0.467715083, 0.02613599937, 0.000339917241, 8.453622094e-07)
	v.each(v.param("n"), 2, func(c cursor) {
		t, square, above, below := c.read(y), v.vec(), v.vec(), v.vec()
		v.apply(maximum, t, t, low)
		v.apply(minimum, t, t, high)
		v.apply(mul, square, t, t)
		p(above, square)
		q(below, square)
		v.apply(mul, t, t, above)
		v.apply(div, t, t, below)
		v.addProduct(sums[c.copy], t, t)
		c.write(y, t)
	})
	v.apply(add, sums[0], sums[0], sums[1])
	v.addSums(at(v.arg("sums"), 0), sums[0])
}

// tanh uses e = exp(−2|y|): tanh |y| is (1 − e)/(1 + e), and ln cosh y is |y| + ln(1 + e) − ln 2.
func tanh(v *machine, withLogCosh bool) {
	y, sums := v.arg("y"), v.zeros(2)
	signBit, one, rate := v.pattern(1<<(8*v.size-1)), v.constant(1), v.constant(-2*math.Log2E)
	exp2 := v.exp2()
	var log1p func(dst, x vec)
	var ln2 source
	if withLogCosh {
		log1p, ln2 = v.log1p(), v.constant(math.Ln2)
	}
	v.each(v.param("n"), 1, func(c cursor) {
		size, sign, e, t, x := c.read(y), v.vec(), v.vec(), v.vec(), v.vec()
		v.apply(and, sign, size, signBit)
		v.apply(xor, size, size, sign)
		v.apply(mul, x, size, rate)
		exp2(e, x)
		v.move(t, one)
		v.apply(sub, t, t, e)
		v.apply(add, x, e, one)
		v.apply(div, t, t, x)
		v.addProduct(sums[0], t, t)
		v.apply(xor, t, t, sign)
		c.write(y, t)
		if withLogCosh {
			log1p(x, e)
			v.apply(sub, size, size, ln2)
			v.apply(add, x, x, size)
			c.keep(x)
			v.apply(add, sums[1], sums[1], x)
		}
	})
	v.addSums(at(v.arg("sums"), 0), sums...)
}

func bell(v *machine) {
	y, sums, rate, exp2 := v.arg("y"), v.zeros(2), v.constant(-math.Log2E/2), v.exp2()
	v.each(v.param("n"), 1, func(c cursor) {
		value, e, x := c.read(y), v.vec(), v.vec()
		v.apply(mul, x, value, value)
		v.apply(mul, x, x, rate)
		exp2(e, x)
		c.keep(e)
		v.apply(add, sums[1], sums[1], e)
		v.apply(mul, e, e, value)
		v.addProduct(sums[0], e, value)
		c.write(y, e)
	})
	v.addSums(at(v.arg("sums"), 0), sums...)
}

// spline finds each lane's piece by walking a binary tree of knots, and then
// evaluates that piece's cubic. Every table is looked up in registers, not gathered.
func spline(v *machine) {
	const (
		tree = iota * 64
		origin
		value
		first
		second
		third
	)
	y, tables, sums := v.arg("y"), v.arg("tables"), v.zeros(2)
	root, half, aThird := v.pattern(1), v.constant(0.5), v.constant(1.0/3)
	v.each(v.param("n"), 2, func(c cursor) {
		t, node, a, b, p := c.read(y), v.vec(), v.vec(), v.vec(), v.vec()
		v.move(node, root)
		for level := range 4 {
			v.lookUp(a, at(tables, tree), node, 2<<level)
			v.apply(sub, a, a, t)
			v.shift(a, a, -31) // 1 where y is past the knot
			v.apply(addBits, node, node, node)
			v.apply(addBits, node, node, a)
		}
		v.lookUp(a, at(tables, origin), node, 16)
		v.apply(sub, t, t, a)
		v.lookUp(a, at(tables, third), node, 16)
		v.lookUp(b, at(tables, second), node, 16)
		v.apply(mul, a, a, t) // f‴·t
		v.apply(add, p, a, b)
		c.keep(p)
		v.apply(add, sums[0], sums[0], p)

		v.move(p, b)
		v.addProduct(p, a, half)   // f″ + f‴·t/2
		v.addProduct(b, a, aThird) // f″ + f‴·t/3
		v.apply(mul, b, b, half)
		v.lookUp(a, at(tables, first), node, 16)
		v.horner(p, t, a)
		c.write(y, p)
		v.horner(b, t, a)
		v.lookUp(a, at(tables, value), node, 16)
		v.horner(b, t, a)
		c.keep(b)
		v.apply(add, sums[1], sums[1], b)
	})
	v.addSums(at(v.arg("sums"), 0), sums...)
}
