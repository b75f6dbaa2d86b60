package main

import (
	"fmt"
	"math"
	"slices"
)

// The language's values. Addresses, offsets and strides are all in bytes.
type (
	// vec is a vector register.
	vec int
	// bits is a constant in every lane, read from memory.
	bits uint64
	// source is a vec or bits.
	source any
	// register is an integer register, numbered from 1.
	register int
	// integer is a register, a parameter (which serves as a variable), or an int constant.
	integer any
	// address is base + index + offset; index may be 0 for none.
	address struct {
		base, index register
		offset      int
	}
)

func at(base register, offset int) address { return address{base: base, offset: offset} }

// operation is a lane-by-lane function of two vectors.
type operation int

const (
	add operation = iota
	sub
	mul
	div
	minimum // With a NaN, minimum and maximum differ between instruction sets.
	maximum
	and
	xor
	addBits // as integers
	subBits
)

// comparison is between two signed integers.
type comparison int

const (
	less comparison = iota
	atLeast
	equal
	differs
)

// target is an instruction set at one precision.
type target interface {
	label(name string)
	jump(label string)
	jumpIf(a integer, c comparison, b integer, label string)
	set(dst, src integer)
	advance(dst, by integer)
	retreat(dst, by integer)
	multiply(dst register, by integer)
	loadInt32(dst register, from address)
	prefetch(from address)

	// setPartial says how many lanes, from 1 to all, the partial loads and stores
	// take. They touch no memory beyond those, and the other lanes load as 0.
	setPartial(lanes register)
	load(dst vec, from address, partial bool)
	store(to address, src vec, partial bool)
	// trim zeroes the lanes that a partial load leaves out.
	trim(x vec)
	// splat fills every lane from an address or a parameter.
	splat(dst vec, from any)
	// widen loads a vector of float64 from float32s, and narrow stores one so.
	widen(dst vec, from address)
	narrow(to address, src vec)

	zero(dst vec)
	move(dst vec, src source)
	apply(op operation, dst, a vec, b source)
	addProduct(sum, a vec, b source)
	subProduct(sum, a vec, b source)
	// horner sets p to p·x + c.
	horner(p, x vec, c source)
	sqrt(dst, src vec)
	// shift moves the bits of each lane left, or right when by is negative.
	shift(dst, src vec, by int)
	// lookUp reads a table of 16 float32s at the low four bits of each lane, which
	// are known to be below entries. dst is not index.
	lookUp(dst vec, table address, index vec, entries int)
	// zip interleaves the lanes of a and b into low and high. High may be a or b; low may not.
	zip(low, high, a, b vec)
	// addSums adds the sum of each vector's lanes to consecutive floats in memory. It spoils the vectors.
	addSums(to address, sums ...vec)
}

// machine is what a kernel's body writes to: a target, with registers and loops.
type machine struct {
	target
	// size is the bytes of a float, and width those of a vector.
	size, width, lanes int
	// vectors is how many vector registers there are.
	vectors      int
	params       []parameter
	freeVecs     []vec
	freeIntegers []register
	labels       int
}

func newMachine(k kernel, size, width, vectors, integers int) *machine {
	v := &machine{size: size, width: width, lanes: width / size, vectors: vectors}
	v.params, _ = k.frame(size)
	for i := range vectors {
		v.freeVecs = append(v.freeVecs, vec(i))
	}
	for i := range integers {
		v.freeIntegers = append(v.freeIntegers, register(i+1))
	}
	return v
}

// vec takes a vector register until the enclosing scope ends. Running out panics.
func (v *machine) vec() vec {
	r := v.freeVecs[0]
	v.freeVecs = v.freeVecs[1:]
	return r
}

// zeros takes n vector registers and clears them.
func (v *machine) zeros(n int) []vec {
	regs := make([]vec, n)
	for i := range regs {
		regs[i] = v.vec()
		v.zero(regs[i])
	}
	return regs
}

// reg takes an integer register, set to from, until the enclosing scope ends.
func (v *machine) reg(from integer) register {
	r := v.freeIntegers[0]
	v.freeIntegers = v.freeIntegers[1:]
	v.set(r, from)
	return r
}

// scope gives back the registers that body takes. The body of each loop and branch is one.
func (v *machine) scope(body func()) {
	vecs, integers := v.freeVecs, v.freeIntegers
	body()
	v.freeVecs, v.freeIntegers = vecs, integers
}

func (v *machine) param(name string) parameter {
	return v.params[slices.IndexFunc(v.params, func(p parameter) bool { return p.name == name })]
}

// arg loads an integer or pointer parameter.
func (v *machine) arg(name string) register { return v.reg(v.param(name)) }

// scalar loads a float parameter into every lane.
func (v *machine) scalar(name string) vec {
	r := v.vec()
	v.splat(r, v.param(name))
	return r
}

// constant is x in every lane. Call it before the loop: it stays in a register while there are plenty.
func (v *machine) constant(x float64) source {
	if v.size == 4 {
		return v.pattern(uint64(math.Float32bits(float32(x))))
	}
	return v.pattern(math.Float64bits(x))
}

// pattern is constant for a lane's raw bits.
func (v *machine) pattern(b uint64) source {
	const keptForTheLoop = 8
	if len(v.freeVecs) <= keptForTheLoop {
		return bits(b)
	}
	r := v.vec()
	v.move(r, bits(b))
	return r
}

func (v *machine) newLabel() string {
	v.labels++
	return fmt.Sprint("l", v.labels)
}

var opposite = map[comparison]comparison{less: atLeast, atLeast: less, equal: differs, differs: equal}

func (v *machine) when(a integer, c comparison, b integer, body func()) {
	skip := v.newLabel()
	v.jumpIf(a, opposite[c], b, skip)
	v.scope(body)
	v.label(skip)
}

func (v *machine) while(a integer, c comparison, b integer, body func()) {
	v.when(a, c, b, func() {
		top := v.newLabel()
		v.label(top)
		body()
		v.jumpIf(a, c, b, top)
	})
}

// specialise writes body once for each value of n from 1 to most, and runs the one that n picks.
func (v *machine) specialise(n integer, most int, body func(n int)) {
	for i := most; i >= 1; i-- {
		v.when(n, equal, i, func() { body(i) })
	}
}

// cursor is the place that a loop over arrays has reached.
type cursor struct {
	*machine
	index register
	// copy numbers the body's copies in an unrolled loop, so that each can have its own sum.
	copy    int
	partial bool
}

// read loads the array's next vector into a new register.
func (c cursor) read(array register) vec {
	r := c.vec()
	c.load(r, address{array, c.index, c.copy * c.width}, c.partial)
	return r
}

func (c cursor) write(array register, x vec) {
	c.store(address{array, c.index, c.copy * c.width}, x, c.partial)
}

// keep zeroes the lanes of x that lie past the arrays' end.
func (c cursor) keep(x vec) {
	if c.partial {
		c.trim(x)
	}
}

// each runs body over n floats, a vector at a time and then on the partial one that is left.
func (v *machine) each(n integer, unroll int, body func(c cursor)) {
	v.scope(func() {
		left, index := v.reg(n), v.reg(0)
		for _, copies := range slices.Compact([]int{unroll, 1}) {
			v.while(left, atLeast, copies*v.lanes, func() {
				for i := range copies {
					v.scope(func() { body(cursor{v, index, i, false}) })
				}
				v.advance(index, copies*v.width)
				v.retreat(left, copies*v.lanes)
			})
		}
		v.when(left, atLeast, 1, func() {
			v.setPartial(left)
			body(cursor{v, index, 0, true})
		})
	})
}

// rowsAt returns pointers to n rows.
func (v *machine) rowsAt(first, stride integer, n int) []register {
	rows := []register{v.reg(first)}
	for len(rows) < n {
		next := v.reg(rows[len(rows)-1])
		v.advance(next, stride)
		rows = append(rows, next)
	}
	return rows
}
