package main

var productKernels = []kernel{
	{
		name: "Outer",
		doc: "stores a·b in up to six rows of c, or adds it when add is 1. Cell (i, p) of a is at\n" +
			"i·aRow + p·aStep, so a may be transposed. Strides are in bytes.",
		params: "c *F, cStride int, a *F, aRow int, aStep int, b *F, bStride int, rows int, cols int, depth int, add int",
		body:   outer,
	},
	{
		name:   "Inner",
		doc:    "adds a·bᵀ to up to InnerRows rows of c. Strides are in bytes.",
		params: "c *F, cStride int, a *F, aStride int, b *F, bStride int, rows int, cols int, depth int",
		body:   inner,
	},
}

// outer walks along c in tiles that fill the registers: 6×4 vectors, or 6×2 on AVX2.
func outer(v *machine) {
	across := 4
	if v.vectors == 16 {
		across = 2
	}
	cols := v.param("cols")
	v.specialise(v.param("rows"), 6, func(rows int) {
		a := v.rowsAt(v.param("a"), v.param("aRow"), rows)
		v.while(cols, atLeast, across*v.lanes, func() {
			outerTile(v, a, across, false)
			v.advance(v.param("b"), across*v.width)
			v.advance(v.param("c"), across*v.width)
			v.retreat(cols, across*v.lanes)
		})
		for vectors := across; vectors >= 1; vectors-- {
			whole := (vectors - 1) * v.lanes
			v.when(cols, atLeast, whole+1, func() {
				v.retreat(cols, whole)
				v.scope(func() { v.setPartial(v.reg(cols)) })
				outerTile(v, a, vectors, true)
				v.set(cols, 0)
			})
		}
	})
}

// outerTile sums, over p, column p of a times row p of b.
func outerTile(v *machine, a []register, vectors int, lastIsPartial bool) {
	partial := func(j int) bool { return lastIsPartial && j == vectors-1 }
	sums := v.zeros(len(a) * vectors)
	v.scope(func() {
		b, bStride, index, aStep, left := v.arg("b"), v.arg("bStride"), v.reg(0), v.arg("aStep"), v.arg("depth")
		v.while(left, atLeast, 1, func() {
			row, cell := make([]vec, vectors), v.vec()
			for j := range row {
				row[j] = v.vec()
				v.load(row[j], at(b, j*v.width), partial(j))
			}
			for i := range a {
				v.splat(cell, address{base: a[i], index: index})
				for j := range row {
					v.addProduct(sums[i*vectors+j], cell, row[j])
				}
			}
			v.advance(b, bStride)
			v.advance(index, aStep)
			v.retreat(left, 1)
		})
	})
	overTile := func(visit func(sum vec, place address, partial bool)) {
		c := v.arg("c")
		for i := range a {
			for j := range vectors {
				v.scope(func() { visit(sums[i*vectors+j], at(c, j*v.width), partial(j)) })
			}
			v.advance(c, v.param("cStride"))
		}
	}
	v.when(v.param("add"), equal, 1, func() {
		overTile(func(sum vec, place address, partial bool) {
			old := v.vec()
			v.load(old, place, partial)
			v.apply(add, sum, sum, old)
		})
	})
	overTile(func(sum vec, place address, partial bool) { v.store(place, sum, partial) })
}

// inner keeps the rows of a in the first cache while those of b pass by, four at a time.
func inner(v *machine) {
	most := 6
	if v.vectors == 16 {
		most = 3
	}
	cols := v.param("cols")
	v.specialise(v.param("rows"), most, func(rows int) {
		a := v.rowsAt(v.param("a"), v.param("aStride"), rows)
		v.while(cols, atLeast, 4, func() {
			innerTile(v, a, 4)
			v.retreat(cols, 4)
		})
		v.specialise(cols, 3, func(n int) { innerTile(v, a, n) })
	})
}

// innerTile takes the dot products of a's rows with the next n of b's, and moves b and c past them.
func innerTile(v *machine, a []register, n int) {
	sums := v.zeros(len(a) * n)
	v.scope(func() {
		b := v.rowsAt(v.param("b"), v.param("bStride"), n)
		v.each(v.param("depth"), 1, func(c cursor) {
			left := make([]vec, len(a))
			for i := range a {
				left[i] = c.read(a[i])
			}
			for j := range b {
				v.scope(func() {
					right := c.read(b[j])
					for i := range a {
						v.addProduct(sums[i*n+j], left[i], right)
					}
				})
			}
		})
		v.advance(b[n-1], v.param("bStride"))
		v.set(v.param("b"), b[n-1])
	})
	c := v.arg("c")
	for i := range a {
		v.addSums(at(c, 0), sums[i*n:][:n]...)
		v.advance(c, v.param("cStride"))
	}
	v.advance(v.param("c"), n*v.size)
}
