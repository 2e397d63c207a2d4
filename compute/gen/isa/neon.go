package isa

import (
	"fmt"
	"strings"

	"github.com/gemmbatch/gemmbatch/compute/gen/asm"
	"github.com/gemmbatch/gemmbatch/compute/lane"
)

// neon is the vectors of arm64. A mask is a vector whose lanes have all their bits or none.
type neon struct {
	registers
	tails int // how many have been given a label
}

func newNEON(r registers) Machine {
	m := &neon{registers: r}
	m.render, m.vectors, m.loadPattern = m.primitive, asm.Numbered(32), "FMOVQ %d(R25), F%s"
	m.general = &asm.Bank{Names: strings.Fields("R0 R1 R2 R3 R4 R5 R6 R7 R8 R9 R10 R11 R12 R13 R14 R15 R19 R20 R21 R22 R23 R24")}
	m.copyVector = "VMOV V%s.B16, V%s.B16"
	return m
}

// Finish begins by pointing R25 at the constants.
func (m *neon) Finish() string {
	m.Emit("RET")
	if len(m.patterns) > 0 {
		m.Prologue("MOVD $constants<>(SB), R25")
	}
	return m.Text()
}

func laneLetter(size int) string {
	return map[int]string{1: "B", 2: "H", 4: "S", 8: "D", 16: "Q"}[size]
}

// as names v's register as lanes of that size.
func (m *neon) as(v lane.Value, size int) asm.Operand {
	return asm.Format("V%s.%s%d", m.reg(v), laneLetter(size), 16/size)
}

// compute emits an instruction that Go's assembler knows, on a and b as lanes of that size.
func (m *neon) compute(mnemonic string, size int, a, b lane.Value) lane.Value {
	result := m.vector(a.Size)
	m.Emit("%s %s, %s, %s", mnemonic, m.as(b, size), m.as(a, size), m.as(result, size))
	return result
}

// encode emits one that it does not know.
func (m *neon) encode(e asm.Encoding, size int, values ...lane.Value) lane.Value {
	result := m.vector(values[0].Size)
	regs := []*asm.Reg{m.reg(result)}
	for _, v := range values {
		regs = append(regs, m.reg(v))
	}
	m.Word(e, size, regs...)
	return result
}

// memory adds the index first, since a load cannot have both that and an offset.
func (m *neon) memory(at Address) asm.Operand {
	if at.Index != nil {
		sum := m.NewInt()
		m.Locate(sum, Address{Base: at.Base, Index: at.Index, Scale: at.Scale})
		at.Base = sum
	}
	return asm.Format("%d(%s)", at.Offset, at.Base)
}

func (m *neon) Prefetch(base Int) { m.Emit("PRFM (%s), PLDL2KEEP", base) }

func (m *neon) Argument(name string, offset int) Int {
	r := m.NewInt()
	m.Emit("MOVD %s+%d(FP), %s", name, offset, r)
	return r
}

func (m *neon) Change(r Int, op IntOp, by Source) {
	mnemonics := [...]string{
		Move: "MOVD", Add: "ADD", Sub: "SUB", Mul: "MUL", And: "AND", Or: "ORR", Xor: "EOR", ShiftLeft: "LSL", ShiftRight: "LSR", TrailingZeros: "RBIT",
	}
	m.Emit("%s %s, %s", mnemonics[op], by.operand(), r)
	if op == TrailingZeros {
		m.Emit("CLZ %s, %[1]s", r)
	}
}

func (m *neon) Locate(r Int, at Address) {
	if at.Index != nil {
		m.Emit("ADD %s<<%d, %s, %s", at.Index, map[int]int{1: 0, 2: 1, 4: 2, 8: 3}[at.Scale], at.Base, r)
		at.Base = r
	}
	if at.Base != r || at.Offset != 0 {
		m.Emit("ADD $%d, %s, %s", at.Offset, at.Base, r)
	}
}

func (m *neon) LoadInt(at Address) Int {
	r := m.NewInt()
	m.Emit("MOVD %s, %s", m.memory(at), r)
	return r
}

func (m *neon) StoreInt(r Int, at Address, bytes int) {
	m.Emit("%s %s, %s", map[int]string{1: "MOVB", 2: "MOVH", 4: "MOVW", 8: "MOVD"}[bytes], r, m.memory(at))
}

func (m *neon) Goto(label string) { m.Jump("B", label) }

func (m *neon) JumpIf(a Int, c Condition, b Source, label string) {
	m.Emit("%s %s, %s", map[bool]string{false: "CMP", true: "TST"}[c == Disjoint], b.operand(), a)
	m.Jump("B"+conditionLetters[c], label)
}

func (m *neon) primitive(op lane.Op, a, b, c lane.Value) lane.Value {
	size := a.Size
	shift := func(mnemonic string) lane.Value {
		result := m.vector(size)
		m.Emit("%s $%d, %s, %s", mnemonic, b.Ref, m.as(a, size), m.as(result, size))
		return result
	}
	switch op {
	case lane.Add:
		return m.encode(asm.FADD, size, a, b)
	case lane.Sub:
		return m.encode(asm.FSUB, size, a, b)
	case lane.Mul:
		return m.encode(asm.FMUL, size, a, b)
	case lane.Div:
		return m.encode(asm.FDIV, size, a, b)
	case lane.PlusProduct:
		return m.fused(asm.FMLA, a, b, c)
	case lane.MinusProduct:
		return m.fused(asm.FMLS, a, b, c)
	case lane.Sqrt:
		return m.encode(asm.FSQRT, size, a)
	case lane.Floor:
		return m.encode(asm.FRINTM, size, a)
	case lane.Ceil:
		return m.encode(asm.FRINTP, size, a)
	case lane.Rint:
		return m.encode(asm.FRINTN, size, a)
	case lane.Max: // FMAX has other rules for NaN and for zeros
		return b.Less(a).Select(a, b)
	case lane.Min:
		return a.Less(b).Select(a, b)
	case lane.Less:
		return m.encode(asm.FCMGT, size, b, a)
	case lane.LessEqual:
		return m.encode(asm.FCMGE, size, b, a)
	case lane.Equal:
		return m.encode(asm.FCMEQ, size, a, b)
	case lane.NotEqual:
		return m.encode(asm.NOT, 4, m.encode(asm.FCMEQ, size, a, b))
	case lane.Select:
		return m.blend(a, b, c)
	case lane.And, lane.Both, lane.Keep:
		return m.compute("VAND", 1, a, b)
	case lane.Or, lane.Either:
		return m.compute("VORR", 1, a, b)
	case lane.Xor:
		return m.compute("VEOR", 1, a, b)
	case lane.IntAdd:
		return m.compute("VADD", size, a, b)
	case lane.IntSub:
		return m.compute("VSUB", size, a, b)
	case lane.ShiftLeft:
		return shift("VSHL")
	case lane.ShiftRight:
		return shift("VUSHR")
	case lane.Scale, lane.Exponent, lane.Mantissa:
	}
	panic(fmt.Sprint("unknown primitive ", op))
}

func (m *neon) fused(e asm.Encoding, sum, a, b lane.Value) lane.Value {
	result := m.Variable(sum)
	m.Word(e, sum.Size, m.reg(result), m.reg(a), m.reg(b))
	return result
}

// blend overwrites one of its three operands, so its form follows the register that the result gets.
func (m *neon) blend(mask, yes, no lane.Value) lane.Value {
	result := m.vector(yes.Size)
	form := func(mnemonic string, x, y lane.Value) string {
		return fmt.Sprintf("%s %s, %s, %s", mnemonic, m.as(x, 1), m.as(y, 1), m.as(result, 1))
	}
	m.Choose(func() string {
		switch m.reg(result).Number() {
		case m.reg(mask).Number():
			return form("VBSL", no, yes)
		case m.reg(no).Number():
			return form("VBIT", mask, yes)
		case m.reg(yes).Number():
			return form("VBIF", mask, no)
		}
		return fmt.Sprintf("VMOV %s, %s\n\t%s", m.as(mask, 1), m.as(result, 1), form("VBSL", no, yes))
	}, m.reg(mask), m.reg(yes), m.reg(no), m.reg(result))
	return result
}

func (m *neon) IntLess(a, b lane.Value) lane.Mask { return lane.Mask(m.encode(asm.CMGT, a.Size, b, a)) }

func (m *neon) MulWide(a lane.Value, by uint32) (high, low lane.Value) {
	factor := a.Bits(uint64(by))
	low, high = m.Unzip(m.encode(asm.UMULL, 4, a, factor), m.encode(asm.UMULL2, 4, a, factor), 4)
	return high, low
}
