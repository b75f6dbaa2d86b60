package main

var vectorKernels = []kernel{
	{name: "Dot", doc: "adds Σ x·y to sum.", params: "sum *F, x *F, y *F, n int", body: func(v *machine) {
		x, y := v.arg("x"), v.arg("y")
		reduce(v, func(c cursor, sum vec) { v.addProduct(sum, c.read(x), c.read(y)) })
	}},
	{name: "Sum", doc: "adds Σ x to sum.", params: "sum *F, x *F, n int", body: func(v *machine) {
		x := v.arg("x")
		reduce(v, func(c cursor, sum vec) { v.apply(add, sum, sum, c.read(x)) })
	}},
	{name: "Axpy", doc: "adds alpha·x to y.", params: "y *F, x *F, n int, alpha F", body: func(v *machine) {
		x, y, alpha := v.arg("x"), v.arg("y"), v.scalar("alpha")
		v.each(v.param("n"), 4, func(c cursor) {
			sum := c.read(y)
			v.addProduct(sum, alpha, c.read(x))
			c.write(y, sum)
		})
	}},
	{name: "Affine", doc: "stores alpha·x + beta in dst.", params: "dst *F, x *F, n int, alpha F, beta F", body: func(v *machine) {
		dst, x, alpha, beta := v.arg("dst"), v.arg("x"), v.scalar("alpha"), v.scalar("beta")
		v.each(v.param("n"), 4, func(c cursor) {
			value := c.read(x)
			v.horner(value, alpha, beta)
			c.write(dst, value)
		})
	}},
	{name: "Sub", doc: "stores x − y in dst.", params: "dst *F, x *F, y *F, n int", body: elementwise(sub)},
	{name: "Times", doc: "stores x·y in dst.", params: "dst *F, x *F, y *F, n int", body: elementwise(mul)},
	{name: "Rotate", doc: "turns (x, y) into (c·x + s·y, c·y − s·x).", params: "x *F, y *F, n int, c F, s F", body: rotate},
	{name: "Widen", doc: "converts n floats, a multiple of 8.", params: "dst *F, src *float32, n int", only: 8, body: func(v *machine) {
		dst := v.arg("dst")
		overSingles(v, v.arg("src"), func(x vec, singles address) {
			v.widen(x, singles)
			v.store(at(dst, 0), x, false)
			v.advance(dst, v.width)
		})
	}},
	{name: "Narrow", doc: "converts n floats, a multiple of 8.", params: "dst *float32, src *F, n int", only: 8, body: func(v *machine) {
		src := v.arg("src")
		overSingles(v, v.arg("dst"), func(x vec, singles address) {
			v.load(x, at(src, 0), false)
			v.narrow(singles, x)
			v.advance(src, v.width)
		})
	}},
	{name: "Moments", doc: "adds Σx, Σx², Σx³ and Σx⁴ to sums.", params: "sums *F, x *F, n int", only: 8, body: moments},
	{
		name:   "Transpose",
		doc:    "transposes rows × cols cells, where rows is a multiple of Lanes and cols is at most Lanes.",
		params: "dst *F, dstStride int, src *F, srcStride int, rows int, cols int",
		body:   transpose,
	},
}

// reduce sums into four registers, so that no addition waits for the one before.
func reduce(v *machine, body func(c cursor, sum vec)) {
	sums := v.zeros(4)
	v.each(v.param("n"), len(sums), func(c cursor) { body(c, sums[c.copy]) })
	v.apply(add, sums[0], sums[0], sums[1])
	v.apply(add, sums[2], sums[2], sums[3])
	v.apply(add, sums[0], sums[0], sums[2])
	v.addSums(at(v.arg("sum"), 0), sums[0])
}

func elementwise(op operation) func(v *machine) {
	return func(v *machine) {
		dst, x, y := v.arg("dst"), v.arg("x"), v.arg("y")
		v.each(v.param("n"), 4, func(c cursor) {
			value := c.read(x)
			v.apply(op, value, value, c.read(y))
			c.write(dst, value)
		})
	}
}

func rotate(v *machine) {
	x, y, cos, sin := v.arg("x"), v.arg("y"), v.scalar("c"), v.scalar("s")
	v.each(v.param("n"), 2, func(c cursor) {
		a, b, turned := c.read(x), c.read(y), v.vec()
		v.apply(mul, turned, a, cos)
		v.addProduct(turned, b, sin)
		v.apply(mul, b, b, cos)
		v.subProduct(b, a, sin)
		c.write(x, turned)
		c.write(y, b)
	})
}

// overSingles walks n float32s, a float64 vector's worth at a time.
func overSingles(v *machine, singles register, body func(x vec, singles address)) {
	left := v.arg("n")
	v.while(left, atLeast, v.lanes, func() {
		body(v.vec(), at(singles, 0))
		v.advance(singles, v.width/2)
		v.retreat(left, v.lanes)
	})
}

func moments(v *machine) {
	x, sums := v.arg("x"), v.zeros(8)
	v.each(v.param("n"), 2, func(c cursor) {
		value, square, s := c.read(x), v.vec(), sums[4*c.copy:]
		v.apply(mul, square, value, value)
		v.apply(add, s[0], s[0], value)
		v.apply(add, s[1], s[1], square)
		v.addProduct(s[2], square, value)
		v.addProduct(s[3], square, square)
	})
	for i := range 4 {
		v.apply(add, sums[i], sums[i], sums[4+i])
	}
	v.addSums(at(v.arg("sums"), 0), sums[:4]...)
}

// transpose turns square tiles by perfect shuffles: log₂(lanes) of them transpose.
func transpose(v *machine) {
	src, srcStride, dstStride, left, cols := v.arg("src"), v.arg("srcStride"), v.arg("dstStride"), v.arg("rows"), v.arg("cols")
	v.setPartial(cols)
	v.while(left, atLeast, v.lanes, func() {
		tile := make([]vec, v.lanes)
		for i := range tile {
			tile[i] = v.vec()
			v.load(tile[i], at(src, 0), true)
			v.advance(src, srcStride)
		}
		spare, half := v.vec(), v.lanes/2
		for n := v.lanes; n > 1; n /= 2 {
			var shuffled []vec
			for i := range half {
				v.zip(spare, tile[half+i], tile[i], tile[half+i])
				shuffled, spare = append(shuffled, spare, tile[half+i]), tile[i]
			}
			tile = shuffled
		}
		dst, stored := v.arg("dst"), v.newLabel()
		for j, column := range tile {
			v.jumpIf(cols, equal, j, stored)
			v.store(at(dst, 0), column, false)
			v.advance(dst, dstStride)
		}
		v.label(stored)
		v.advance(v.param("dst"), v.width)
		v.retreat(left, v.lanes)
	})
}
