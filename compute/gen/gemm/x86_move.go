package gemm

import (
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func (x *x86) deal(name string, e element) {
	x.begin(name)
	srcBytes := x.vector / e.summands // for each vector of Dst
	if e == halves {
		srcBytes = x.vector
		x.beginFitting()
	}
	tail := x.get("Move_Len")
	x.ANDQ(op.Imm(uint64(x.vector-1)), tail)
	x.setMask(tail)
	dstLine, srcLine, ahead := x.get("Move_Dst"), x.get("Move_Src"), x.get("Move_Ahead")
	srcLines := x.spacing("Move_SrcStep", e.summands)
	vector := op.Imm(uint64(x.vector))

	x.repeat("line", x.local("Move_Lines"), func() {
		panel, src, left, filled := x.copyOf(dstLine), x.copyOf(srcLine), x.get("Move_Len"), x.copyOf(op.U32(0))
		move := func(masked bool) {
			next := x.GP64()
			x.LEAQ(op.Mem{Base: src, Index: ahead, Scale: 1}, next)
			for summand := range e.summands {
				x.PREFETCHT0(srcLines.line(next, summand))
				x.loadTerm(e, summand, srcLines.line(src, summand), masked, left)
			}
			if e == halves {
				x.halve(func() {
					x.VPSRLD(op.Imm(16), x.vec(0), x.vec(0))
					x.VORPS(x.vec(1), x.vec(0), x.vec(0))
				})
			}
			x.VMOVUPS(x.vec(0), op.Mem{Base: panel, Index: filled, Scale: 1})
		}
		x.Label("vector")
		x.SUBQ(vector, left)
		x.JLT(op.LabelRef("tail"))
		move(false)
		x.ADDQ(op.Imm(uint64(srcBytes)), src)
		x.ADDQ(vector, filled)
		x.CMPQ(filled, x.field("Move_DstStep"))
		x.JLT(op.LabelRef("vector"))
		x.XORQ(filled, filled)
		x.ADDQ(x.field("Move_PanelStep"), panel)
		x.JMP(op.LabelRef("vector"))

		x.Label("tail")
		x.ADDQ(vector, left)
		x.unlessZero("dealt", left, func() { move(true) })
		x.ADDQ(x.field("Move_DstStep"), dstLine)
		for range e.summands {
			x.ADDQ(x.field("Move_SrcStep"), srcLine)
		}
	})
	if e == halves {
		x.endFitting()
	}
	x.end()
}

// loadTerm loads one summand into its own register. Bytes then join the words of register 0.
// If it is masked, it fills only that many bytes.
func (x *x86) loadTerm(e element, summand int, m op.Mem, masked bool, bytes op.Op) {
	v := x.vec(summand)
	switch {
	case x.splits(e) && masked:
		x.loadFewBytes(summand, m, bytes)
	case e.isByte() && masked:
		x.VPMOVZXBD_Z(m, reg.K1, v)
	case e.isByte():
		x.VPMOVZXBD(m, v)
	case masked:
		x.loadMasked(m, v)
	default:
		x.VMOVUPS(m, v)
	}
	if summand > 0 && e.isByte() {
		x.VPSLLD(op.Imm(uint64(8*summand)), v, v)
		x.VORPS(v, x.vec(0), x.vec(0))
	}
}

func (x *x86) transpose(name string, e element) {
	x.begin(name)
	lanes := x.vector / e.word
	dst, block, left := x.get("Move_Dst"), x.get("Move_Src"), x.get("Move_Len")
	dstStep, srcStep, ahead := x.get("Move_DstStep"), x.get("Move_SrcStep"), x.get("Move_Ahead")

	x.Label("block")
	src := x.copyOf(block)
	lines := make([]op.Op, lanes)
	for i := range lines {
		lines[i] = x.vec(i)
		x.VMOVUPS(op.Mem{Base: src}, lines[i])
		x.PREFETCHT1(op.Mem{Base: src, Index: ahead, Scale: 1})
		x.ADDQ(srcStep, src)
	}
	x.transposeRegisters(e, lines, x.vec(lanes))
	for _, line := range lines {
		x.VMOVUPS(line, op.Mem{Base: dst})
		x.ADDQ(dstStep, dst)
	}
	x.ADDQ(op.Imm(uint64(x.vector)), block)
	x.SUBQ(op.Imm(uint64(x.vector)), left)
	x.JGT(op.LabelRef("block"))
	x.end()
}

// transposeRegisters transposes a square of words, renaming lines as it goes: first
// within each 16 bytes, then the 16-byte pieces themselves.
func (x *x86) transposeRegisters(e element, lines []op.Op, spare op.Op) {
	type shuffle = func(...op.Op)
	shuffleAt := func(distance int, low, high shuffle) {
		for i := range lines {
			if i&distance == 0 {
				first, second := lines[i], lines[i+distance]
				low(second, first, spare)
				high(second, first, second)
				lines[i], spare = spare, first
			}
		}
	}
	piece := 16 / e.word
	if e.word == 4 {
		shuffleAt(1, x.VUNPCKLPS, x.VUNPCKHPS)
	}
	shuffleAt(piece/2, x.VUNPCKLPD, x.VUNPCKHPD)
	if e.word == 4 {
		for i := 0; i < len(lines); i += 4 {
			lines[i+1], lines[i+2] = lines[i+2], lines[i+1]
		}
	}
	pieces := func(wide, narrow uint64) shuffle {
		return func(v ...op.Op) {
			if x.wide() {
				x.VSHUFF32X4(op.Imm(wide), v[0], v[1], v[2])
			} else {
				x.VPERM2F128(op.Imm(narrow), v[0], v[1], v[2])
			}
		}
	}
	for distance := piece; distance < len(lines); distance *= 2 {
		shuffleAt(distance, pieces(0x88, 0x20), pieces(0xdd, 0x31))
	}
}
