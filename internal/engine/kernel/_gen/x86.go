package main

import (
	"bytes"
	"fmt"
	"reflect"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
)

// x86 is the target for AVX2 with FMA, and for AVX-512, written through avo.
type x86 struct {
	v    *machine
	file *x86File
	// mask holds AVX2's partial lanes on the stack, to spare a register. AVX-512 has K1.
	mask operand.Mem
}

type x86File struct {
	ctx    *build.Context
	tables map[string]operand.Mem
}

// AX is the target's own scratch register.
var x86Integers = []reg.GPPhysical{
	reg.RAX, reg.RBX, reg.RCX, reg.RDX, reg.RSI, reg.RDI, reg.R8, reg.R9, reg.R10, reg.R11, reg.R12, reg.R13, reg.R14, reg.R15,
}

func assembleX86(kernels []kernel) ([]byte, error) {
	file := &x86File{ctx: build.NewContext(), tables: map[string]operand.Mem{}}
	file.ctx.ConstraintExpr("!purego")
	for _, k := range kernels {
		for _, size := range k.sizes() {
			file.function(k, "AVX512", newMachine(k, size, 64, 32, len(x86Integers)-1))
			file.function(k, "AVX2", newMachine(k, size, 32, 16, len(x86Integers)-1))
		}
	}
	compiled, err := file.ctx.Result()
	if err != nil {
		return nil, err
	}
	if err := pass.Compile.Execute(compiled); err != nil {
		return nil, err
	}
	text, err := printer.NewGoAsm(printer.Config{}).Print(compiled)
	_, text, _ = bytes.Cut(text, []byte("\n\n"))
	return append([]byte(header), text...), err
}

func (f *x86File) function(k kernel, level string, v *machine) {
	f.ctx.Function(k.symbol(level, v.size))
	f.ctx.Attributes(attr.NOSPLIT)
	f.ctx.SignatureExpr("func(" + k.signature(v.size) + ")")
	t := &x86{v: v, file: f}
	if !t.wide() {
		t.mask = f.ctx.AllocLocal(v.width)
	}
	v.target = t
	k.body(v)
	f.ctx.VZEROUPPER()
	f.ctx.RET()
}

// table returns read-only data of lanes of the given size.
func (f *x86File) table(name string, size, n int, lane func(i int) uint64) operand.Mem {
	if _, ok := f.tables[name]; !ok {
		f.tables[name] = f.ctx.StaticGlobal(name)
		f.ctx.DataAttributes(attr.RODATA | attr.NOPTR)
		for i := 0; i < n; i += 8 / size {
			word := lane(i)
			if size == 4 {
				word = word&0xffffffff | lane(i+1)<<32
			}
			f.ctx.AppendDatum(operand.U64(word))
		}
	}
	return f.tables[name]
}

func (t *x86) wide() bool { return t.v.width == 64 }

// pick chooses by precision.
func (t *x86) pick(single, double string) string {
	if t.v.size == 4 {
		return single
	}
	return double
}

// emit writes an instruction, with operands in Go's order, the destination last.
func (t *x86) emit(name string, operands ...any) {
	args := make([]reflect.Value, len(operands))
	for i, o := range operands {
		args[i] = reflect.ValueOf(t.operand(o))
	}
	reflect.ValueOf(t.file.ctx).MethodByName(name).Call(args)
}

// packed emits the PS or PD form of an instruction.
func (t *x86) packed(name string, operands ...any) { t.emit(name+t.pick("PS", "PD"), operands...) }

func part(x vec, bytes int) reg.Physical {
	return reg.Vector.Lookup(reg.Index(x), map[int]reg.Spec{16: reg.S128, 32: reg.S256, 64: reg.S512}[bytes])
}

func (t *x86) operand(o any) operand.Op {
	switch o := o.(type) {
	case vec:
		return part(o, t.v.width)
	case bits:
		name := fmt.Sprintf("f%d_%x", 8*t.v.size, uint64(o))
		return t.file.table(name, t.v.size, 64/t.v.size, func(int) uint64 { return uint64(o) })
	case register:
		return x86Integers[o]
	case parameter:
		return operand.NewParamAddr(o.name, o.offset)
	case int:
		return operand.I32(o)
	case address:
		m := operand.Mem{Base: x86Integers[o.base], Disp: o.offset}
		if o.index != 0 {
			m.Index, m.Scale = x86Integers[o.index], 1
		}
		return m
	}
	return o.(operand.Op)
}

// binary emits an integer instruction, which cannot have two operands in memory.
func (t *x86) binary(name string, first, second integer) {
	_, firstInMemory := first.(parameter)
	if _, secondInMemory := second.(parameter); firstInMemory && secondInMemory {
		t.emit("MOVQ", first, reg.RAX)
		first = reg.RAX
	}
	t.emit(name, first, second)
}

func (t *x86) label(name string)       { t.file.ctx.Label(name) }
func (t *x86) jump(label string)       { t.emit("JMP", operand.LabelRef(label)) }
func (t *x86) set(dst, src integer)    { t.binary("MOVQ", src, dst) }
func (t *x86) advance(dst, by integer) { t.binary("ADDQ", by, dst) }
func (t *x86) retreat(dst, by integer) { t.binary("SUBQ", by, dst) }
func (t *x86) prefetch(from address)   { t.emit("PREFETCHT1", from) }

func (t *x86) loadInt32(dst register, from address) { t.emit("MOVLQSX", from, dst) }

func (t *x86) jumpIf(a integer, c comparison, b integer, label string) {
	t.binary("CMPQ", a, b)
	t.emit(map[comparison]string{less: "JLT", atLeast: "JGE", equal: "JEQ", differs: "JNE"}[c], operand.LabelRef(label))
}

func (t *x86) multiply(dst register, by integer) {
	if _, constant := by.(int); constant {
		t.emit("IMUL3Q", by, dst, dst)
		return
	}
	t.emit("IMULQ", by, dst)
}

func (t *x86) setPartial(lanes register) {
	if t.wide() {
		t.emit("MOVQ", -1, reg.RAX)
		t.emit("BZHIQ", lanes, reg.RAX, reg.RAX)
		t.emit("KMOVW", reg.EAX, reg.K1)
		return
	}
	// The mask is a window onto 32 bytes of ones followed by 32 of zeros.
	ramp := t.file.table("ramp", 8, 8, func(i int) uint64 { return uint64(i/4 - 1) })
	t.v.scope(func() {
		window, back := t.v.vec(), operand.Mem{Base: reg.RAX, Index: x86Integers[lanes], Scale: uint8(t.v.size)}
		t.emit("LEAQ", ramp.Offset(32), reg.RAX)
		t.emit("NEGQ", lanes)
		t.emit("VMOVDQU", back, window)
		t.emit("NEGQ", lanes)
		t.emit("VMOVDQU", window, t.mask)
	})
}

func (t *x86) load(dst vec, from address, partial bool) {
	switch {
	case !partial:
		t.packed("VMOVU", from, dst)
	case t.wide():
		t.emit(t.pick("VMOVUPS_Z", "VMOVUPD_Z"), from, reg.K1, dst)
	default:
		t.emit("VMOVDQU", t.mask, dst)
		t.packed("VMASKMOV", from, dst, dst)
	}
}

func (t *x86) store(to address, src vec, partial bool) {
	switch {
	case !partial:
		t.packed("VMOVU", src, to)
	case t.wide():
		t.packed("VMOVU", src, reg.K1, to)
	default:
		t.v.scope(func() {
			mask := t.v.vec()
			t.emit("VMOVDQU", t.mask, mask)
			t.packed("VMASKMOV", src, mask, to)
		})
	}
}

func (t *x86) trim(x vec) {
	if t.wide() {
		t.emit(t.pick("VMOVUPS_Z", "VMOVUPD_Z"), x, reg.K1, x)
		return
	}
	t.packed("VAND", t.mask, x, x)
}

func (t *x86) splat(dst vec, from any)     { t.emit(t.pick("VBROADCASTSS", "VBROADCASTSD"), from, dst) }
func (t *x86) widen(dst vec, from address) { t.emit("VCVTPS2PD", from, dst) }

func (t *x86) narrow(to address, src vec) {
	half := part(src, t.v.width/2)
	t.emit(map[bool]string{true: "VCVTPD2PS", false: "VCVTPD2PSY"}[t.wide()], src, half)
	t.emit("VMOVUPS", half, to)
}

func (t *x86) zero(dst vec)             { t.packed("VXOR", dst, dst, dst) }
func (t *x86) move(dst vec, src source) { t.packed("VMOVU", src, dst) }
func (t *x86) sqrt(dst, src vec)        { t.packed("VSQRT", src, dst) }

func (t *x86) addProduct(sum, a vec, b source) { t.packed("VFMADD231", b, a, sum) }
func (t *x86) subProduct(sum, a vec, b source) { t.packed("VFNMADD231", b, a, sum) }
func (t *x86) horner(p, x vec, c source)       { t.packed("VFMADD213", c, x, p) }

func (t *x86) apply(op operation, dst, a vec, b source) {
	if name, ok := map[operation]string{addBits: "VPADD", subBits: "VPSUB"}[op]; ok {
		t.emit(name+t.pick("D", "Q"), b, a, dst)
		return
	}
	names := map[operation]string{
		add: "VADD", sub: "VSUB", mul: "VMUL", div: "VDIV", minimum: "VMIN", maximum: "VMAX", and: "VAND", xor: "VXOR",
	}
	t.packed(names[op], b, a, dst)
}

func (t *x86) shift(dst, src vec, by int) {
	name := "VPSLL"
	if by < 0 {
		name, by = "VPSRL", -by
	}
	t.emit(name+t.pick("D", "Q"), operand.U8(by), src, dst)
}

func (t *x86) lookUp(dst vec, table address, index vec, entries int) {
	t.emit("VPERMPS", table, index, dst)
	if entries <= t.v.lanes {
		return
	}
	t.v.scope(func() {
		upper, inUpper := t.v.vec(), t.v.vec()
		table.offset += t.v.width
		t.emit("VPERMPS", table, index, upper)
		t.shift(inUpper, index, 28)
		t.emit("VBLENDVPS", inUpper, upper, dst, dst)
	})
}

func (t *x86) zip(low, high, a, b vec) {
	t.v.scope(func() {
		spare := t.v.vec()
		if !t.wide() { // Unpacking stays within each half.
			t.packed("VUNPCKL", b, a, spare)
			t.packed("VUNPCKH", b, a, high)
			t.emit("VPERM2F128", operand.U8(0x20), high, spare, low)
			t.emit("VPERM2F128", operand.U8(0x31), high, spare, high)
			return
		}
		n := t.v.lanes
		for half, dst := range []vec{low, spare} {
			order := func(i int) uint64 { return uint64(half*n/2 + i/2 + i%2*n) }
			t.packed("VMOVU", t.file.table(fmt.Sprintf("zip%d_%d", n, half), t.v.size, n, order), dst)
			t.packed("VPERMI2", b, a, dst)
		}
		t.move(high, spare)
	})
}

// addSums shares the shuffles among as many vectors as 16 bytes have lanes.
func (t *x86) addSums(to address, sums ...vec) {
	t.v.scope(func() {
		spare, group := t.v.vec(), 16/t.v.size
		// pair leaves in a the sums of a's and b's lanes two by two, interleaved.
		pair := func(unit string, a, b vec) {
			t.emit("VUNPCKH"+unit, b, a, spare)
			t.emit("VUNPCKL"+unit, b, a, a)
			t.apply(add, a, a, spare)
		}
		for len(sums) > 0 {
			taken, s, form := group, sums, t.pick("PS", "PD")
			if len(sums) < group {
				taken, s, form = 1, []vec{s[0], s[0], s[0], s[0]}, t.pick("SS", "SD")
			}
			if t.v.size == 4 {
				pair("PS", s[0], s[1])
				if taken > 1 {
					pair("PS", s[2], s[3])
				}
			}
			pair("PD", s[0], s[group/2])
			for bytes := t.v.width / 2; bytes >= 16; bytes /= 2 {
				extract := map[int]string{32: "VEXTRACTF64X4", 16: "VEXTRACTF128"}[bytes]
				if bytes == 16 && t.wide() {
					extract = "VEXTRACTF32X4" // The older one cannot reach the upper registers.
				}
				t.emit(extract, operand.U8(1), part(s[0], 2*bytes), part(spare, bytes))
				t.packed("VADD", part(spare, bytes), part(s[0], bytes), part(s[0], bytes))
			}
			total := part(s[0], 16)
			t.emit("VADD"+form, to, total, total)
			t.emit(map[byte]string{'P': "VMOVU", 'S': "VMOV"}[form[0]]+form, total, to)
			to.offset += taken * t.v.size
			sums = sums[taken:]
		}
	})
}
