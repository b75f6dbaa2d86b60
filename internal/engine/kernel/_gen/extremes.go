package main

var extremesKernels = []kernel{{
	name: "Extremes", doc: "lowers low and raises high to x, element by element.", params: "low *F, high *F, x *F, n int",
	body: func(v *machine) {
		low, high, x := v.arg("low"), v.arg("high"), v.arg("x")
		v.each(v.param("n"), 2, func(c cursor) {
			value, least, most := c.read(x), c.read(low), c.read(high)
			v.apply(minimum, least, least, value)
			v.apply(maximum, most, most, value)
			c.write(low, least)
			c.write(high, most)
		})
	},
}}
