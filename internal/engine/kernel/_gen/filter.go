package main

var filterKernels = []kernel{{
	name: "Biquads", only: 8, body: biquads,
	doc:    "runs two second-order sections down each column of x, into dst. See kernel.Biquads for the layouts.",
	params: "dst *F, x *F, step int, rows int, cols int, state *F, stateStride int, coefficients *F",
}}

// biquads takes a vector of columns at a time through all the rows, with its state in registers.
func biquads(v *machine) {
	c := v.zeros(7)
	v.scope(func() {
		coefficients := v.arg("coefficients")
		for i := range c {
			v.splat(c[i], at(coefficients, i*v.size))
		}
	})
	stateRows := v.rowsAt(v.param("state"), v.param("stateStride"), 4)
	v.each(v.param("cols"), 1, func(lanes cursor) {
		var state []vec
		for _, row := range stateRows {
			state = append(state, lanes.read(row))
		}
		row, to, left, in, scaled := v.arg("x"), v.arg("dst"), v.arg("rows"), v.vec(), v.vec()
		v.while(left, atLeast, 1, func() {
			v.load(in, address{row, lanes.index, 0}, lanes.partial)
			for section := range 2 {
				gain, a1, a2, s1, s2 := c[1+3*section], c[2+3*section], c[3+3*section], state[2*section], state[2*section+1]
				v.apply(mul, scaled, in, gain)
				v.apply(add, in, scaled, s1)
				v.move(s1, s2)
				v.addProduct(s1, scaled, c[0])
				v.subProduct(s1, in, a1)
				v.move(s2, scaled)
				v.subProduct(s2, in, a2)
			}
			lanes.write(to, in)
			v.advance(to, v.param("step"))
			v.advance(row, v.param("step"))
			v.retreat(left, 1)
		})
		for i, row := range stateRows {
			lanes.write(row, state[i])
		}
	})
}
