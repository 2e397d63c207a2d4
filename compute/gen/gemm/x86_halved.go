package gemm

import (
	"github.com/mmcloughlin/avo/ir"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// leastHalved mirrors the constant of package kernel, as the bits of a bfloat16.
const leastHalved = (127 - 50) << 7

// The numbers of the registers in which packing keeps track of whether its numbers fit.
const (
	lowBits = 8 + iota
	leastSize
	allOnes
	scratch
	picks
)

// dotHalves is VDPBF16PS, which Go's assembler lacks. An EVEX prefix has the upper bits of
// each register's number, inverted.
func (x *x86) dotHalves(a, b, sum op.Op) {
	number := func(v op.Op) uint32 { return uint32(v.(reg.Physical).PhysicalIndex()) }
	to, first, second := number(sum), number(a), number(b)
	prefix := 0x62 | (0x02|^to>>3&1<<7|^second>>3&3<<5|^to>>4&1<<4)<<8 | (0x06|^first&15<<3)<<16 | (0x40|^first>>4&1<<3)<<24
	x.Instruction(&ir.Instruction{Opcode: "LONG", Operands: []op.Op{op.U32(prefix)}})
	x.Instruction(&ir.Instruction{Opcode: "WORD", Operands: []op.Op{op.U16(0x52 | (0xc0|to&7<<3|second&7)<<8)}})
}

func (x *x86) beginFitting() {
	x.zero(lowBits)
	x.VPTERNLOGD(op.Imm(0xff), x.vec(allOnes), x.vec(allOnes), x.vec(allOnes))
	x.VMOVUPS(x.vec(allOnes), x.vec(leastSize))
}

// halve notes the floats in registers 0 and 1, and what join makes of them in register 0.
func (x *x86) halve(join func()) {
	const orAll = 0xfe
	x.VPTERNLOGD(op.Imm(orAll), x.vec(0), x.vec(1), x.vec(lowBits))
	join()
	// Doubling drops the sign, and taking 1 makes zero the largest.
	x.VPADDW(x.vec(0), x.vec(0), x.vec(scratch))
	x.VPADDW(x.vec(allOnes), x.vec(scratch), x.vec(scratch))
	x.VPMINUW(x.vec(scratch), x.vec(leastSize), x.vec(leastSize))
}

// endFitting adds to Move.Misfits.
func (x *x86) endFitting() {
	const less = 1
	word := x.GP32()
	x.MOVL(op.U32(2*leastHalved-1), word)
	x.VPBROADCASTW(word, x.vec(scratch))
	x.VPCMPUW(op.Imm(less), x.vec(scratch), x.vec(leastSize), reg.K1)
	x.VPSLLD(op.Imm(16), x.vec(lowBits), x.vec(lowBits))
	x.VPTESTMD(x.vec(lowBits), x.vec(lowBits), reg.K2)
	x.KORD(reg.K1, reg.K2, reg.K1)
	x.KMOVD(reg.K1, word)
	x.ORL(word, x.field("Move_Misfits"))
}

func (x *x86) narrow(name string, _ element) {
	upperHalves := x.StaticGlobal("upperHalves")
	x.DataAttributes(readOnly)
	for i := range x.vector / 2 {
		x.AppendDatum(op.U16(2*i + 1))
	}
	x.begin(name)
	x.beginFitting()
	x.VMOVUPS(upperHalves, x.vec(picks))
	dstLine, srcLine, ahead := x.get("Move_Dst"), x.get("Move_Src"), x.get("Move_Ahead")
	x.repeat("line", x.local("Move_Lines"), func() {
		dst, src, left, mask := x.copyOf(dstLine), x.copyOf(srcLine), x.get("Move_Len"), x.GP64()
		x.Label("vector")
		// BZHI looks only at the low byte of its count.
		count := x.copyOf(op.U32(x.vector))
		x.CMPQ(left, count)
		x.CMOVQLT(left, count)
		x.SHRQ(op.Imm(1), count)
		x.MOVQ(op.I32(-1), mask)
		x.BZHIQ(count, mask, mask)
		x.KMOVD(mask.As32(), reg.K1)
		x.KSHIFTRD(op.Imm(16), reg.K1, reg.K2)
		for i, k := range []reg.Physical{reg.K1, reg.K2} {
			x.PREFETCHT0(op.Mem{Base: src, Index: ahead, Scale: 1, Disp: i * x.vector})
			x.VMOVUPS_Z(op.Mem{Base: src, Disp: i * x.vector}, k, x.vec(i))
		}
		x.halve(func() { x.VPERMT2W(x.vec(1), x.vec(picks), x.vec(0)) })
		x.VMOVUPS(x.vec(0), op.Mem{Base: dst})
		x.ADDQ(op.U32(2*x.vector), src)
		x.ADDQ(op.Imm(uint64(x.vector)), dst)
		x.SUBQ(op.Imm(uint64(x.vector)), left)
		x.JGT(op.LabelRef("vector"))
		x.ADDQ(x.field("Move_DstStep"), dstLine)
		x.ADDQ(x.field("Move_SrcStep"), srcLine)
	})
	x.endFitting()
	x.end()
}
