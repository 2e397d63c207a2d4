package isa

import (
	"fmt"
	"strings"

	"github.com/gemmbatch/gemmbatch/compute/gen/asm"
	"github.com/gemmbatch/gemmbatch/compute/lane"
)

// x86 is AVX2 or AVX-512. The latter keeps masks in registers of their own.
type x86 struct {
	registers
	masks *asm.Bank
}

func newX86(r registers) Machine {
	m := &x86{registers: r, masks: &asm.Bank{Names: strings.Fields("K1 K2 K3 K4 K5 K6 K7")}}
	m.render, m.vectors = m.primitive, asm.Numbered(m.bytes/2)
	m.general = &asm.Bank{Names: strings.Fields("AX BX CX DX SI DI R8 R9 R10 R11 R12 R13 R14 R15")}
	m.loadPattern = byWidth(m, "VBROADCASTF128 constants<>+%d(SB), Y%s", "VBROADCASTF32X4 constants<>+%d(SB), Z%s")
	m.copyVector = byWidth(m, "VMOVAPS Y%s, Y%s", "VMOVAPS Z%s, Z%s")
	return m
}

func (m *x86) wide() bool { return m.bytes == 64 }

func byWidth[T any](m *x86, avx2, avx512 T) T {
	if m.wide() {
		return avx512
	}
	return avx2
}

// part names the smallest form of v's register that has that many bytes.
func (m *x86) part(v lane.Value, bytes int) asm.Operand {
	if m.masks.Has(m.reg(v)) {
		return asm.Format("%s", m.reg(v))
	}
	return asm.Format("%c%s", "XYZ"[bytes/32], m.reg(v))
}

func (m *x86) whole(v lane.Value) asm.Operand { return m.part(v, m.bytes) }

// into emits an instruction whose operands, in Go's order, are whole values and then result.
func (m *x86) into(result lane.Value, mnemonic string, values ...lane.Value) lane.Value {
	var operands []any
	for _, v := range values {
		operands = append(operands, m.whole(v))
	}
	m.Emit(mnemonic+strings.Repeat(" %s,", len(values))+" %s", append(operands, m.whole(result))...)
	return result
}

// compute is into a new vector, with lanes like the first value's.
func (m *x86) compute(mnemonic string, values ...lane.Value) lane.Value {
	return m.into(m.vector(values[0].Size), mnemonic, values...)
}

func (m *x86) mask(size int) lane.Value { return m.value(size, byWidth(m, m.vectors, m.masks).New()) }

func (m *x86) memory(at Address) asm.Operand {
	o := asm.Format("(%s)", at.Base)
	if at.Offset != 0 {
		o = asm.Format("%d%s", at.Offset, o)
	}
	if at.Index != nil {
		o = asm.Format("%s(%s*%d)", o, at.Index, at.Scale)
	}
	return o
}

// sizeLetter ends the mnemonics for integers of that size.
func sizeLetter(size int) string { return map[int]string{1: "B", 2: "W", 4: "D", 8: "Q"}[size] }

// floatLetters end the mnemonics for floats of that size.
func floatLetters(size int) string { return map[int]string{4: "PS", 8: "PD"}[size] }

func (m *x86) Finish() string {
	m.Emit("VZEROUPPER")
	m.Emit("RET")
	return m.Text()
}

func (m *x86) Prefetch(base Int) { m.Emit("PREFETCHT1 (%s)", base) }

func (m *x86) Argument(name string, offset int) Int {
	r := m.NewInt()
	m.Emit("MOVQ %s+%d(FP), %s", name, offset, r)
	return r
}

func (m *x86) Change(r Int, op IntOp, by Source) {
	mnemonics := [...]string{
		Move: "MOVQ", Add: "ADDQ", Sub: "SUBQ", Mul: "IMULQ", And: "ANDQ", Or: "ORQ", Xor: "XORQ", ShiftLeft: "SHLQ", ShiftRight: "SHRQ", TrailingZeros: "BSFQ",
	}
	m.Emit("%s %s, %s", mnemonics[op], by.operand(), r)
}

func (m *x86) Locate(r Int, at Address) { m.Emit("LEAQ %s, %s", m.memory(at), r) }

func (m *x86) LoadInt(at Address) Int {
	r := m.NewInt()
	m.Emit("MOVQ %s, %s", m.memory(at), r)
	return r
}

func (m *x86) StoreInt(r Int, at Address, bytes int) {
	m.Emit("%s %s, %s", map[int]string{4: "MOVL", 8: "MOVQ"}[bytes], r, m.memory(at))
}

func (m *x86) Goto(label string) { m.Jump("JMP", label) }

func (m *x86) JumpIf(a Int, c Condition, b Source, label string) {
	if c == Disjoint {
		m.Emit("TESTQ %s, %s", b.operand(), a)
	} else {
		m.Emit("CMPQ %s, %s", a, b.operand())
	}
	m.Jump("J"+conditionLetters[c], label)
}

// conditionLetters end the branches of both architectures.
var conditionLetters = [...]string{Less: "LT", LessEqual: "LE", Equal: "EQ", NotEqual: "NE", GreaterEqual: "GE", Greater: "GT", Disjoint: "EQ"}

func (m *x86) primitive(op lane.Op, a, b, c lane.Value) lane.Value {
	float, integer := floatLetters(a.Size), sizeLetter(a.Size)
	round := func(mode int) lane.Value {
		const quietly = 8
		return m.compute(fmt.Sprintf("%s%s $%d,", byWidth(m, "VROUND", "VRNDSCALE"), float, quietly|mode), a)
	}
	compare := func(predicate int) lane.Value {
		return m.into(m.mask(a.Size), fmt.Sprintf("VCMP%s $%#02x,", float, predicate), b, a)
	}
	switch op {
	case lane.Add:
		return m.compute("VADD"+float, b, a)
	case lane.Sub:
		return m.compute("VSUB"+float, b, a)
	case lane.Mul:
		return m.compute("VMUL"+float, b, a)
	case lane.Div:
		return m.compute("VDIV"+float, b, a)
	case lane.PlusProduct:
		return m.fused("VFMADD", a, b, c)
	case lane.MinusProduct:
		return m.fused("VFNMADD", a, b, c)
	case lane.Sqrt:
		return m.compute("VSQRT"+float, a)
	case lane.Floor:
		return round(1)
	case lane.Ceil:
		return round(2)
	case lane.Rint:
		return round(0)
	case lane.Max:
		return m.compute("VMAX"+float, b, a)
	case lane.Min:
		return m.compute("VMIN"+float, b, a)
	case lane.Less:
		return compare(0x11)
	case lane.LessEqual:
		return compare(0x12)
	case lane.Equal:
		return compare(0x00)
	case lane.NotEqual:
		return compare(0x04)
	case lane.Both:
		return m.into(m.mask(a.Size), byWidth(m, "VANDPS", "KANDW"), b, a)
	case lane.Either:
		return m.into(m.mask(a.Size), byWidth(m, "VORPS", "KORW"), b, a)
	case lane.Select:
		if m.wide() {
			return m.compute("VBLENDM"+float, b, c, a)
		}
		return m.compute("VBLENDV"+float, a, b, c)
	case lane.Keep:
		return m.compute(byWidth(m, "VANDPS", "VMOVA"+float+".Z"), b, a)
	case lane.And:
		return m.compute("VANDPS", b, a)
	case lane.Or:
		return m.compute("VORPS", b, a)
	case lane.Xor:
		return m.compute("VXORPS", b, a)
	case lane.IntAdd:
		return m.compute("VPADD"+integer, b, a)
	case lane.IntSub:
		return m.compute("VPSUB"+integer, b, a)
	case lane.ShiftLeft:
		return m.compute(fmt.Sprintf("VPSLL%s $%d,", integer, b.Ref), a)
	case lane.ShiftRight:
		return m.compute(fmt.Sprintf("VPSRL%s $%d,", integer, b.Ref), a)
	case lane.Scale:
		return m.compute("VSCALEF"+float, b, a)
	case lane.Exponent:
		return m.compute("VGETEXP"+float, a)
	case lane.Mantissa:
		return m.compute("VGETMANT"+float+" $0x0f,", a) // in [0.75, 1.5), and NaN for a negative number
	}
	panic(fmt.Sprint("unknown primitive ", op))
}

// fused overwrites one of its three operands, so its form follows the register that the result gets.
func (m *x86) fused(mnemonic string, sum, a, b lane.Value) lane.Value {
	result := m.vector(sum.Size)
	form := func(order int, x, y lane.Value) string {
		return fmt.Sprintf("%s%d%s %s, %s, %s", mnemonic, order, floatLetters(sum.Size), m.whole(x), m.whole(y), m.whole(result))
	}
	m.Choose(func() string {
		switch m.reg(result).Number() {
		case m.reg(sum).Number():
			return form(231, a, b)
		case m.reg(a).Number():
			return form(213, sum, b)
		case m.reg(b).Number():
			return form(213, sum, a)
		}
		return fmt.Sprintf("VMOVAPS %s, %s\n\t%s", m.whole(sum), m.whole(result), form(231, a, b))
	}, m.reg(sum), m.reg(a), m.reg(b), m.reg(result))
	return result
}

func (m *x86) IntLess(a, b lane.Value) lane.Mask {
	return lane.Mask(m.into(m.mask(a.Size), "VPCMPGT"+sizeLetter(a.Size), a, b))
}

// MulWide has an instruction that multiplies only the even lanes.
func (m *x86) MulWide(a lane.Value, by uint32) (high, low lane.Value) {
	first, second := m.Zip(a, a, 4, 0), m.Zip(a, a, 4, 1)
	factor := a.Bits(uint64(by))
	low, high = m.Unzip(m.compute("VPMULUDQ", factor, first), m.compute("VPMULUDQ", factor, second), 4)
	return high, low
}
