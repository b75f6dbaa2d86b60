package main

import "math"

const (
	sweepParams  = "x *F, target *F, lower *F, gram *F, inverse *F, k int"
	sparseParams = "near *F, far *F, stride int, vectors int, nearRows *int32, farRows *int32, cells *F, n int"
)

// factorKernels serve the matrix factorisations.
var factorKernels = []kernel{
	{
		name: "Sweep", doc: "takes one pass of coordinate descent on four vectors' worth of problems that share a matrix.",
		params: sweepParams, only: 4, body: func(v *machine) { sweep(v, false) },
	},
	{
		name: "SweepEach", doc: "is Sweep for problems that each have their own matrix.",
		params: sweepParams, only: 4, body: func(v *machine) { sweep(v, true) },
	},
	{
		name: "SparseMulAdd", doc: "adds each cell times its row of far to its row of near, over up to four vectors.",
		params: sparseParams, body: sparseMulAdd,
	},
	{
		name: "SampledDots", doc: "adds to each cell its row of near dotted with its row of far, over up to four vectors.",
		params: sparseParams, body: sampledDots,
	},
	{
		name: "Quotient", doc: "replaces y by x / max(y, least).",
		params: "y *F, x *F, n int, least F", only: 4, body: quotient,
	},
	{
		name: "Divergence", doc: "is Quotient, and adds Σ x·ln(x/y) − x + y to sum.",
		params: "sum *F, y *F, x *F, n int, least F", only: 4, body: divergence,
	},
	{
		name: "Huber", doc: "stores w / max(|x − y|, knee) in dst, and adds twice the weighted Huber loss to sum.",
		params: "sum *F, dst *F, x *F, y *F, w *F, n int, knee F", only: 4, body: huber,
	},
	{
		name: "Rescale", doc: "replaces x by max(least, x·up/down).",
		params: "x *F, up *F, down *F, n int, least F", only: 4, body: rescale,
	},
	{
		name: "Clamp", doc: "stores in dst the values of x, held between least and most.",
		params: "dst *F, x *F, n int, least F, most F", only: 4, body: clamp,
	},
	{
		name: "Root", doc: "replaces x by √max(x, least).",
		params: "x *F, n int, least F", only: 4, body: root,
	},
	{
		name: "Extrapolate", doc: "stores x in last, and moves x on by beta times its step from there, but not below 0.",
		params: "x *F, last *F, n int, beta F", only: 4, body: extrapolate,
	},
	{
		name: "ExtrapolateRatio", doc: "is Extrapolate for positive numbers whose steps are ratios, taken as at most limit.",
		params: "x *F, last *F, n int, beta F, limit F", only: 4, body: extrapolateRatio,
	},
}

// sweepRow is the bytes between the rows of a sweep's arrays: kernel.SweepLanes floats.
const sweepRow = 64 * 4

// sweep sums each row's products in two sets of registers, so that no addition waits for the one before.
func sweep(v *machine, own bool) {
	const across = 4
	x, gram, inverse, offset, rows := v.arg("x"), v.arg("gram"), v.arg("inverse"), v.reg(0), v.arg("k")
	target, lower := v.arg("target"), v.arg("lower")
	step := v.size
	if own {
		step = sweepRow
	}
	// withCoefficient hands use each vector of the coefficient at from, and moves past it.
	withCoefficient := func(from register, use func(j int, coefficient vec)) {
		v.scope(func() {
			coefficient := v.vec()
			for j := range across {
				if own {
					v.load(coefficient, at(from, j*v.width), false)
				} else if j == 0 {
					v.splat(coefficient, at(from, 0))
				}
				use(j, coefficient)
			}
			v.advance(from, step)
		})
	}
	v.while(rows, atLeast, 1, func() {
		sums, cell, other, left := v.zeros(2*across), v.vec(), v.reg(x), v.arg("k")
		term := func(sums []vec) {
			withCoefficient(gram, func(j int, coefficient vec) {
				v.load(cell, at(other, j*v.width), false)
				v.subProduct(sums[j], coefficient, cell)
			})
			v.advance(other, sweepRow)
			v.retreat(left, 1)
		}
		for j := range across {
			v.load(sums[j], address{target, offset, j * v.width}, false)
		}
		v.while(left, atLeast, 2, func() { term(sums); term(sums[across:]) })
		v.when(left, atLeast, 1, func() { term(sums) })
		withCoefficient(inverse, func(j int, coefficient vec) {
			v.apply(add, sums[j], sums[j], sums[across+j])
			v.load(cell, address{x, offset, j * v.width}, false)
			v.addProduct(cell, sums[j], coefficient)
			v.load(sums[j], address{lower, offset, j * v.width}, false)
			v.apply(maximum, cell, cell, sums[j])
			v.store(address{x, offset, j * v.width}, cell, false)
		})
		v.advance(offset, sweepRow)
		v.retreat(rows, 1)
	})
}

// cellList is the place that a loop over a sparse matrix's cells has reached.
type cellList struct {
	*machine
	near, far, stride, nearRows, farRows, cells, left register
}

func newCellList(v *machine) cellList {
	return cellList{v, v.arg("near"), v.arg("far"), v.arg("stride"), v.arg("nearRows"), v.arg("farRows"), v.arg("cells"), v.arg("n")}
}

// rows returns the starts of the two rows of cell i from here.
func (l cellList) rows(i int) (near, far address) {
	start := func(base, numbers register) address {
		r := l.reg(0)
		l.loadInt32(r, at(numbers, 4*i))
		l.multiply(r, l.stride)
		return address{base: base, index: r}
	}
	return start(l.near, l.nearRows), start(l.far, l.farRows)
}

// pair loads vector j of two rows.
func (l cellList) pair(a, b vec, near, far address, j int) address {
	near.offset, far.offset = j*l.width, j*l.width
	l.load(a, near, false)
	l.load(b, far, false)
	return near
}

func (l cellList) inGroups(n int, body func()) {
	l.while(l.left, atLeast, n, func() {
		body()
		l.advance(l.nearRows, 4*n)
		l.advance(l.farRows, 4*n)
		l.advance(l.cells, l.size*n)
		l.retreat(l.left, n)
	})
}

func sparseMulAdd(v *machine) {
	l := newCellList(v)
	v.specialise(v.param("vectors"), 4, func(vectors int) {
		l.inGroups(1, func() {
			cell, sum, term := v.vec(), v.vec(), v.vec()
			near, far := l.rows(0)
			v.splat(cell, at(l.cells, 0))
			for j := range vectors {
				place := l.pair(sum, term, near, far, j)
				v.addProduct(sum, cell, term)
				v.store(place, sum, false)
			}
		})
	})
}

// sampledDots takes four cells at a time, which share the cost of summing across lanes.
func sampledDots(v *machine) {
	l := newCellList(v)
	v.specialise(v.param("vectors"), 4, func(vectors int) {
		for _, n := range []int{4, 1} {
			l.inGroups(n, func() {
				sums := v.zeros(n)
				for i, sum := range sums {
					v.scope(func() {
						a, b := v.vec(), v.vec()
						near, far := l.rows(i)
						for j := range vectors {
							l.pair(a, b, near, far, j)
							v.addProduct(sum, a, b)
						}
					})
				}
				v.addSums(at(l.cells, 0), sums...)
			})
		}
	})
}

func quotient(v *machine) {
	y, x, least := v.arg("y"), v.arg("x"), v.scalar("least")
	v.each(v.param("n"), 4, func(c cursor) {
		model, q := c.read(y), c.read(x)
		v.apply(maximum, model, model, least)
		v.apply(div, q, q, model)
		c.write(y, q)
	})
}

// log returns code that stores ln x in dst for a float32 x ≥ 0, and spoils x. It
// is finite at 0, and keeps its relative precision near 1.
func (v *machine) log() func(dst, x vec) {
	const oneBits, rootHalfBits, twoTo23Bits = 0x3f800000, 0x3f3504f3, 0x4b000000
	var coefficients []source
	overArgument := series(func(n int) float64 { return float64(1-n%2*2) / float64(n+1) }) // ln(1 + u)/u
	for _, c := range chebyshevFit(overArgument, 0.42, 9) {
		coefficients = append(coefficients, v.constant(c))
	}
	centre, one, twoTo23 := v.pattern(oneBits-rootHalfBits), v.pattern(oneBits), v.pattern(twoTo23Bits)
	bias, ln2 := v.constant(1<<23+127), v.constant(math.Ln2)
	return func(dst, x vec) {
		v.scope(func() {
			exponent := v.vec()
			v.apply(addBits, exponent, x, centre)
			v.shift(exponent, exponent, -23)
			v.shift(dst, exponent, 23)
			v.apply(subBits, x, x, dst)
			v.apply(addBits, x, x, one) // The mantissa, in [√½, √2).
			v.apply(sub, x, x, one)
			v.move(dst, coefficients[9])
			for i := 8; i >= 0; i-- {
				v.horner(dst, x, coefficients[i])
			}
			v.apply(mul, dst, dst, x)
			v.apply(xor, exponent, exponent, twoTo23)
			v.apply(sub, exponent, exponent, bias)
			v.addProduct(dst, exponent, ln2)
		})
	}
}

// divergence sums y·(q·ln q − (q − 1)), in which the rounding of q cancels.
func divergence(v *machine) {
	y, x, least, sum, one := v.arg("y"), v.arg("x"), v.scalar("least"), v.zeros(1)[0], v.constant(1)
	log := v.log()
	v.each(v.param("n"), 2, func(c cursor) {
		model, q, term, spare := c.read(y), c.read(x), v.vec(), v.vec()
		v.apply(maximum, model, model, least)
		v.apply(div, q, q, model)
		c.write(y, q)
		v.move(spare, q)
		log(term, spare)
		v.apply(sub, spare, q, one)
		v.subProduct(spare, q, term)
		c.keep(spare)
		v.subProduct(sum, model, spare)
	})
	v.addSums(at(v.arg("sum"), 0), sum)
}

// huber sums w·(r²/s + s) with s = max(|r|, knee).
func huber(v *machine) {
	dst, x, y, w := v.arg("dst"), v.arg("x"), v.arg("y"), v.arg("w")
	knee, sum, magnitude := v.scalar("knee"), v.zeros(1)[0], v.pattern(math.MaxInt32)
	v.each(v.param("n"), 2, func(c cursor) {
		residual, weight, size := c.read(x), c.read(w), v.vec()
		v.apply(sub, residual, residual, c.read(y))
		v.apply(and, size, residual, magnitude)
		v.apply(maximum, size, size, knee)
		v.addProduct(sum, weight, size)
		v.apply(div, weight, weight, size)
		c.write(dst, weight)
		v.apply(mul, residual, residual, residual)
		v.addProduct(sum, weight, residual)
	})
	v.addSums(at(v.arg("sum"), 0), sum)
}

func rescale(v *machine) {
	x, up, down, least, tiny := v.arg("x"), v.arg("up"), v.arg("down"), v.scalar("least"), v.constant(1e-30)
	v.each(v.param("n"), 2, func(c cursor) {
		value, divisor := c.read(x), c.read(down)
		v.apply(maximum, divisor, divisor, tiny)
		v.apply(mul, value, value, c.read(up))
		v.apply(div, value, value, divisor)
		v.apply(maximum, value, value, least)
		c.write(x, value)
	})
}

func clamp(v *machine) {
	dst, x, least, most := v.arg("dst"), v.arg("x"), v.scalar("least"), v.scalar("most")
	v.each(v.param("n"), 2, func(c cursor) {
		value := c.read(x)
		v.apply(maximum, value, value, least)
		v.apply(minimum, value, value, most)
		c.write(dst, value)
	})
}

func root(v *machine) {
	x, least := v.arg("x"), v.scalar("least")
	v.each(v.param("n"), 2, func(c cursor) {
		value := c.read(x)
		v.apply(maximum, value, value, least)
		v.sqrt(value, value)
		c.write(x, value)
	})
}

func extrapolate(v *machine) {
	x, last, beta, zero := v.arg("x"), v.arg("last"), v.scalar("beta"), v.zeros(1)[0]
	v.each(v.param("n"), 2, func(c cursor) {
		value, back := c.read(x), c.read(last)
		c.write(last, value)
		v.apply(sub, back, back, value)
		v.subProduct(value, back, beta)
		v.apply(maximum, value, value, zero)
		c.write(x, value)
	})
}

func extrapolateRatio(v *machine) {
	x, last, beta, limit, one := v.arg("x"), v.arg("last"), v.scalar("beta"), v.scalar("limit"), v.constant(1)
	// share stores 1 + beta·(a/b − 1) in dst, with a/b held between 1 and limit.
	share := func(dst, a, b vec) {
		v.apply(div, dst, a, b)
		v.apply(maximum, dst, dst, one)
		v.apply(minimum, dst, dst, limit)
		v.apply(sub, dst, dst, one)
		v.horner(dst, beta, one)
	}
	v.each(v.param("n"), 2, func(c cursor) {
		value, before, rise, fall := c.read(x), c.read(last), v.vec(), v.vec()
		c.write(last, value)
		share(rise, value, before)
		share(fall, before, value)
		v.apply(mul, value, value, rise)
		v.apply(div, value, value, fall)
		c.write(x, value)
	})
}
