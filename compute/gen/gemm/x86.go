package gemm

import (
	"bytes"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
)

const readOnly = attr.RODATA | attr.NOPTR

// x86 assembles for AVX2 or AVX-512, which differ mostly in how they mask.
type x86 struct {
	*build.Context
	target
	args  reg.Register // the current function's argument
	masks op.Mem       // AVX2: a vector of ones, then a vector of zeros
}

func newX86(t target) assembler {
	x := &x86{Context: build.NewContext(), target: t}
	if !x.wide() {
		x.masks = x.StaticGlobal("masks")
		x.DataAttributes(readOnly)
		for _, half := range []op.U64{1<<64 - 1, 0} {
			for range t.vector / 8 {
				x.AppendDatum(half)
			}
		}
	}
	return x
}

func (x *x86) wide() bool { return x.vector == 64 }

func (x *x86) text() ([]byte, error) {
	file, err := x.Result()
	if err != nil {
		return nil, err
	}
	file.Includes = append(file.Includes, "go_asm.h")
	if err := pass.Compile.Execute(file); err != nil {
		return nil, err
	}
	text, err := printer.NewGoAsm(printer.Config{}).Print(file)
	_, text, _ = bytes.Cut(text, []byte("\n\n")) // avo's own header
	return text, err
}

// begin starts a function of one pointer.
func (x *x86) begin(name string) {
	x.Function(name)
	x.Attributes(attr.NOSPLIT)
	x.SignatureExpr("func(args *struct{})")
	x.args = x.Load(x.Param("args"), x.GP64())
}

func (x *x86) end() {
	x.VZEROUPPER()
	x.RET()
}

// field is a field of the argument, by its name in go_asm.h.
func (x *x86) field(name string) op.Mem {
	return op.Mem{Symbol: op.Symbol{Name: name}, Base: x.args}
}

func (x *x86) copyOf(source op.Op) reg.GPVirtual {
	r := x.GP64()
	x.MOVQ(source, r)
	return r
}

func (x *x86) get(name string) reg.GPVirtual { return x.copyOf(x.field(name)) }

// local copies a field to the stack, for want of registers.
func (x *x86) local(name string) op.Mem {
	slot := x.AllocLocal(8)
	x.MOVQ(x.get(name), slot)
	return slot
}

// repeat runs body until the counter, which starts above zero, runs out.
func (x *x86) repeat(label string, counter op.Op, body func()) {
	x.Label(label)
	body()
	x.DECQ(counter)
	x.JNZ(op.LabelRef(label))
}

// unlessZero skips body if value is zero.
func (x *x86) unlessZero(label string, value op.Op, body func()) {
	x.CMPQ(value, op.Imm(0))
	x.JEQ(op.LabelRef(label))
	body()
	x.Label(label)
}

// divide multiplies by a reciprocal, which is exact for any number of steps in a block.
func (x *x86) divide(value op.Op, divisor int) (quotient, remainder reg.GPVirtual) {
	const shift = 30
	quotient, remainder = x.GP64(), x.GP64()
	x.IMUL3Q(op.U32((1<<shift+divisor-1)/divisor), value, quotient)
	x.SHRQ(op.Imm(shift), quotient)
	x.IMUL3Q(op.I32(-divisor), quotient, remainder)
	x.ADDQ(value, remainder)
	return quotient, remainder
}

func (x *x86) ifAccumulating(label string, body func()) {
	x.CMPB(x.field("Args_Accumulate"), op.Imm(0))
	x.JEQ(op.LabelRef(label))
	body()
	x.Label(label)
}

func vectorOf(size, i int) reg.Physical {
	return reg.Vector.Lookup(reg.Index(i), map[int]reg.Spec{16: reg.S128, 32: reg.S256, 64: reg.S512}[size])
}

func (x *x86) vec(i int) reg.Physical { return vectorOf(x.vector, i) }

func (x *x86) zero(i int) { x.VXORPS(vectorOf(16, i), vectorOf(16, i), vectorOf(16, i)) }

// avx2Mask is the register that holds the mask where there are no mask registers.
var avx2Mask = reg.Y15

// setMask selects the first bytes of a vector, a multiple of four.
func (x *x86) setMask(bytes op.Op) {
	n, bits := x.copyOf(bytes), x.GP64()
	if x.wide() {
		x.SHRQ(op.Imm(2), n)
		x.MOVQ(op.I32(-1), bits)
		x.BZHIQ(n, bits, bits)
		x.KMOVW(bits.As32(), reg.K1)
		return
	}
	x.LEAQ(x.masks.Offset(x.vector), bits)
	x.SUBQ(n, bits)
	x.VMOVUPS(op.Mem{Base: bits}, avx2Mask)
}

func (x *x86) loadMasked(m op.Mem, v op.Op) {
	if x.wide() {
		x.VMOVUPS_Z(m, reg.K1, v)
	} else {
		x.VMASKMOVPS(m, avx2Mask, v)
	}
}

func (x *x86) storeMasked(v op.Op, m op.Mem) {
	if x.wide() {
		x.VMOVUPS(v, reg.K1, m)
	} else {
		x.VMASKMOVPS(v, avx2Mask, m)
	}
}

func (x *x86) broadcast(e element, m op.Mem, v op.Op) {
	if e.word == 8 {
		x.VBROADCASTSD(m, v)
	} else {
		x.VBROADCASTSS(m, v)
	}
}

// multiplyAdd adds a·b to sum. VPDPBUSD multiplies signed bytes by unsigned ones:
// b keeps its type, and the driver has given a the other.
func (x *x86) multiplyAdd(e element, a, b, sum op.Op) {
	if x.splits(e) { // as much arithmetic, for Spin
		x.addPairs(a, b, sum, x.vec(spinSums+2))
		x.addPairs(b, a, sum, x.vec(spinSums+2))
		return
	}
	switch e {
	case float32s:
		x.VFMADD231PS(a, b, sum)
	case float64s:
		x.VFMADD231PD(a, b, sum)
	case halves:
		x.dotHalves(a, b, sum)
	case int8s:
		x.VPDPBUSD(b, a, sum)
	case uint8s:
		x.VPDPBUSD(a, b, sum)
	}
}

// choose is the instruction for a floating-point type.
func choose[T any](e element, single, double T) T {
	if e.word == 4 {
		return single
	}
	return double
}

func (x *x86) multiplySubtract(e element, a, b, sum op.Op) {
	choose(e, x.VFNMADD231PS, x.VFNMADD231PD)(a, b, sum)
}

func (x *x86) minus(e element, a, b, result op.Op) { choose(e, x.VSUBPS, x.VSUBPD)(a, b, result) }
func (x *x86) times(e element, a, b, result op.Op) { choose(e, x.VMULPS, x.VMULPD)(a, b, result) }

func (x *x86) plus(e element, a, b, result op.Op) {
	if e.isByte() {
		x.VPADDD(a, b, result)
	} else {
		choose(e, x.VADDPS, x.VADDPD)(a, b, result)
	}
}

func (x *x86) add(e element, v, sum op.Op) { x.plus(e, v, sum, sum) }

// linesPerBase is how many evenly spaced lines one pointer reaches by indexing.
const linesPerBase = 6

// spacing holds a step and the odd multiples of it that indexing needs.
type spacing struct{ one, three, five reg.Register }

func (x *x86) spacing(field string, lines int) (s spacing) {
	times := func(scale uint8) reg.Register {
		r := x.GP64()
		x.LEAQ(op.Mem{Base: s.one, Index: s.one, Scale: scale - 1}, r)
		return r
	}
	if lines > 1 {
		s.one = x.get(field)
	}
	if lines > 3 {
		s.three = times(3)
	}
	if lines > 5 {
		s.five = times(5)
	}
	return s
}

// line addresses line i from base, up to linesPerBase.
func (s spacing) line(base reg.Register, i int) op.Mem {
	return op.Mem{
		Base:  base,
		Index: []reg.Register{nil, s.one, s.one, s.three, s.one, s.five, s.three}[i],
		Scale: []uint8{0, 1, 2, 1, 4, 1, 2}[i],
	}
}

// spinSums is all that AVX2 has room for.
const spinSums = spinVectors / 2

func (x *x86) spin(name string, e element) {
	x.spinning(name, spinVectors, func(a, b op.Op, i int) { x.multiplyAdd(e, a, b, x.vec(i%spinSums)) })
}

func (x *x86) pairedSpin(name string, e element) {
	left, right := x.vec(spinVectors), x.vec(spinVectors+1)
	x.spinning(name, spinVectors/3, func(a, b op.Op, i int) {
		x.plus(e, a, b, left)
		x.plus(e, b, a, right)
		x.multiplyAdd(e, left, right, x.vec(i))
		x.multiplyAdd(e, a, b, x.vec(spinSums+2+i))
	})
}

// spinning repeats rounds of count turns.
func (x *x86) spinning(name string, count int, turn func(a, b op.Op, i int)) {
	x.Function(name)
	x.Attributes(attr.NOSPLIT)
	x.SignatureExpr("func(rounds int)")
	for i := range x.vector / 2 { // as many as there are registers
		x.zero(i)
	}
	x.repeat("round", x.Load(x.Param("rounds"), x.GP64()), func() {
		for i := range count {
			turn(x.vec(spinSums), x.vec(spinSums+1), i)
		}
	})
	x.end()
}
