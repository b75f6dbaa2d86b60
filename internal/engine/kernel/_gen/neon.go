package main

import (
	"bytes"
	"fmt"
)

// neon is the target for arm64. avo does not know it, and Go's assembler lacks
// most of its floating-point instructions, so those are written as encoded words.
type neon struct {
	v   *machine
	out *bytes.Buffer
}

// The target keeps R0 and the registers from R20 up, and V31, for itself. R18 is the platform's.
const (
	neonIntegers = 17
	neonVectors  = 31
	neonAddress  = "R20"
	neonLanes    = "R21" // how many lanes a partial load takes
	neonOther    = "R22"
	neonSpare    = vec(31)
)

func assembleNEON(kernels []kernel) ([]byte, error) {
	out := bytes.NewBufferString(header + "//go:build !purego\n\n#include \"textflag.h\"\n")
	for _, k := range kernels {
		for _, size := range k.sizes() {
			v := newMachine(k, size, 16, neonVectors, neonIntegers)
			v.target = &neon{v, out}
			_, frame := k.frame(size)
			fmt.Fprintf(out, "\nTEXT ·%s(SB), NOSPLIT, $0-%d\n", k.symbol("NEON", size), frame)
			k.body(v)
			out.WriteString("\tRET\n")
		}
	}
	return out.Bytes(), nil
}

func (t *neon) emit(format string, args ...any) { fmt.Fprintf(t.out, "\t"+format+"\n", args...) }

// encode writes an instruction on three vectors; two-operand forms pass 0 for m.
func (t *neon) encode(name string, opcode uint32, d, n, m vec) {
	t.emit("WORD $0x%08x // %s V%d, V%d, V%d", opcode|uint32(m)<<16|uint32(n)<<5|uint32(d), name, d, n, m)
}

// float is encode for instructions whose bit 22 selects double precision.
func (t *neon) float(name string, opcode uint32, d, n, m vec) {
	t.encode(name, opcode|uint32(t.v.size/8)<<22, d, n, m)
}

func (t *neon) element() string { return map[int]string{4: "S", 8: "D"}[t.v.size] }

// shaped names a vector with its lanes, as in V3.S4.
func (t *neon) shaped(x vec) string { return fmt.Sprintf("V%d.%s%d", x, t.element(), t.v.lanes) }

func neonOperand(x integer) string {
	switch x := x.(type) {
	case register:
		return fmt.Sprint("R", int(x))
	case parameter:
		return fmt.Sprintf("%s+%d(FP)", x.name, x.offset)
	}
	return fmt.Sprint("$", x)
}

// outOfMemory loads a parameter into spare, and leaves other integers as they are.
func (t *neon) outOfMemory(x integer, spare string) string {
	if _, ok := x.(parameter); !ok {
		return neonOperand(x)
	}
	t.emit("MOVD %s, %s", neonOperand(x), spare)
	return spare
}

func (t *neon) update(name string, dst, by integer) {
	r := t.outOfMemory(dst, "R0")
	t.emit("%s %s, %s", name, t.outOfMemory(by, neonOther), r)
	if r == "R0" {
		t.emit("MOVD R0, %s", neonOperand(dst))
	}
}

// pointer returns a register that holds the whole address.
func (t *neon) pointer(a address) string {
	r := neonOperand(a.base)
	if a.index != 0 {
		t.emit("ADD %s, %s, %s", neonOperand(a.index), r, neonAddress)
		r = neonAddress
	}
	if a.offset != 0 {
		t.emit("ADD $%d, %s, %s", a.offset, r, neonAddress)
		r = neonAddress
	}
	return r
}

// memory returns an operand for the instructions that take an offset.
func (t *neon) memory(a address) string {
	return fmt.Sprintf("%d(%s)", a.offset, t.pointer(address{base: a.base, index: a.index}))
}

func (t *neon) label(name string)       { fmt.Fprintf(t.out, "%s:\n", name) }
func (t *neon) jump(label string)       { t.emit("B %s", label) }
func (t *neon) advance(dst, by integer) { t.update("ADD", dst, by) }
func (t *neon) retreat(dst, by integer) { t.update("SUB", dst, by) }
func (t *neon) prefetch(from address)   { t.emit("PRFM (%s), PLDL2KEEP", t.pointer(from)) }
func (t *neon) setPartial(n register)   { t.emit("MOVD %s, %s", neonOperand(n), neonLanes) }

func (t *neon) set(dst, src integer) {
	if _, ok := dst.(parameter); ok {
		t.emit("MOVD %s, R0", neonOperand(src))
		src = register(0)
	}
	t.emit("MOVD %s, %s", neonOperand(src), neonOperand(dst))
}

func (t *neon) jumpIf(a integer, c comparison, b integer, label string) {
	t.emit("CMP %s, %s", t.outOfMemory(b, neonOther), t.outOfMemory(a, "R0"))
	t.emit("%s %s", map[comparison]string{less: "BLT", atLeast: "BGE", equal: "BEQ", differs: "BNE"}[c], label)
}

func (t *neon) multiply(dst register, by integer) {
	t.set(register(0), by)
	t.emit("MUL R0, %s", neonOperand(dst))
}

func (t *neon) loadInt32(dst register, from address) {
	t.emit("MOVW %s, %s", t.memory(from), neonOperand(dst))
}

// byLane stands in for masks, which NEON lacks: it runs body for each lane of a partial vector.
func (t *neon) byLane(body func(lane int)) {
	done := t.v.newLabel()
	for lane := range t.v.lanes {
		if lane > 0 {
			t.emit("CMP $%d, %s", lane, neonLanes)
			t.emit("BEQ %s", done)
		}
		body(lane)
	}
	t.label(done)
}

func (t *neon) load(dst vec, from address, partial bool) {
	if !partial {
		t.emit("FMOVQ %s, F%d", t.memory(from), dst)
		return
	}
	t.zero(dst)
	t.emit("MOVD %s, R0", t.pointer(from))
	t.byLane(func(lane int) { t.emit("VLD1.P %d(R0), V%d.%s[%d]", t.v.size, dst, t.element(), lane) })
}

func (t *neon) store(to address, src vec, partial bool) {
	if !partial {
		t.emit("FMOVQ F%d, %s", src, t.memory(to))
		return
	}
	t.emit("MOVD %s, R0", t.pointer(to))
	t.byLane(func(lane int) { t.emit("VST1.P V%d.%s[%d], %d(R0)", src, t.element(), lane, t.v.size) })
}

func (t *neon) trim(x vec) {
	t.move(neonSpare, x)
	t.zero(x)
	t.byLane(func(lane int) {
		t.emit("VMOV V%[1]d.%[3]s[%[4]d], V%[2]d.%[3]s[%[4]d]", neonSpare, x, t.element(), lane)
	})
}

func (t *neon) splat(dst vec, from any) {
	if a, ok := from.(address); ok {
		t.emit("VLD1R (%s), [%s]", t.pointer(a), t.shaped(dst))
		return
	}
	t.emit("FMOV%s %s, F%d", t.element(), neonOperand(from), dst)
	t.emit("VDUP V%d.%s[0], %s", dst, t.element(), t.shaped(dst))
}

func (t *neon) widen(dst vec, from address) {
	t.emit("FMOVD %s, F%d", t.memory(from), dst)
	t.encode("FCVTL", 0x0e617800, dst, dst, 0)
}

func (t *neon) narrow(to address, src vec) {
	t.encode("FCVTN", 0x0e616800, src, src, 0)
	t.emit("FMOVD F%d, %s", src, t.memory(to))
}

func (t *neon) zero(dst vec) { t.emit("VMOVI $0, V%d.B16", dst) }

func (t *neon) move(dst vec, src source) {
	if b, ok := src.(bits); ok {
		t.emit("MOVD $%#x, R0", uint64(b))
		t.emit("VDUP R0, %s", t.shaped(dst))
		return
	}
	t.emit("VMOV V%d.B16, V%d.B16", src, dst)
}

func (t *neon) inRegister(src source) vec {
	if x, ok := src.(vec); ok {
		return x
	}
	t.move(neonSpare, src)
	return neonSpare
}

func (t *neon) apply(op operation, dst, a vec, b source) {
	form := map[operation]struct {
		name   string
		opcode uint32
	}{
		add: {"FADD", 0x4e20d400}, sub: {"FSUB", 0x4ea0d400}, mul: {"FMUL", 0x6e20dc00}, div: {"FDIV", 0x6e20fc00},
		minimum: {"FMIN", 0x4ea0f400}, maximum: {"FMAX", 0x4e20f400},
		addBits: {"ADD", 0x4ea08400}, subBits: {"SUB", 0x6ea08400}, and: {"AND", 0x4e201c00}, xor: {"EOR", 0x6e201c00},
	}[op]
	if op == and || op == xor {
		t.encode(form.name, form.opcode, dst, a, t.inRegister(b))
		return
	}
	t.float(form.name, form.opcode, dst, a, t.inRegister(b))
}

func (t *neon) addProduct(sum, a vec, b source) { t.float("FMLA", 0x4e20cc00, sum, a, t.inRegister(b)) }
func (t *neon) subProduct(sum, a vec, b source) { t.float("FMLS", 0x4ea0cc00, sum, a, t.inRegister(b)) }
func (t *neon) sqrt(dst, src vec)               { t.float("FSQRT", 0x6ea1f800, dst, src, 0) }

func (t *neon) horner(p, x vec, c source) {
	t.move(neonSpare, c)
	t.addProduct(neonSpare, p, x)
	t.move(p, neonSpare)
}

func (t *neon) shift(dst, src vec, by int) {
	name := "VSHL"
	if by < 0 {
		name, by = "VUSHR", -by
	}
	t.emit("%s $%d, %s, %s", name, by, t.shaped(src), t.shaped(dst))
}

// lookUp turns each lane's index into the places of four bytes in a table of four registers.
func (t *neon) lookUp(dst vec, table address, index vec, _ int) {
	t.v.scope(func() {
		a, b, c, d := t.v.vec(), t.v.vec(), t.v.vec(), t.v.vec()
		quad := fmt.Sprintf("[V%d.B16, V%d.B16, V%d.B16, V%d.B16]", a, b, c, d)
		t.emit("VLD1 (%s), %s", t.pointer(table), quad)
		t.apply(and, dst, index, bits(15))
		t.encode("MUL", 0x4ea09c00, dst, dst, t.inRegister(bits(0x04040404)))
		t.apply(addBits, dst, dst, bits(0x03020100))
		t.emit("VTBL V%[1]d.B16, %[2]s, V%[1]d.B16", dst, quad)
	})
}

func (t *neon) zip(low, high, a, b vec) {
	t.emit("VZIP1 %s, %s, %s", t.shaped(b), t.shaped(a), t.shaped(low))
	t.emit("VZIP2 %s, %s, %s", t.shaped(b), t.shaped(a), t.shaped(high))
}

func (t *neon) addSums(to address, sums ...vec) {
	for _, sum := range sums {
		for lanes := t.v.lanes; lanes > 1; lanes /= 2 {
			t.float("FADDP", 0x6e20d400, sum, sum, sum)
		}
		place := t.memory(to)
		t.emit("FMOV%s %s, F%d", t.element(), place, neonSpare)
		t.emit("FADD%s F%d, F%d", t.element(), neonSpare, sum)
		t.emit("FMOV%s F%d, %s", t.element(), sum, place)
		to.offset += t.v.size
	}
}
