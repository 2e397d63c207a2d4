package gemm

import (
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The numbers of the registers in which a kernel fills in a kernel.Balance. Each of the
// first four names starts a row of registers, one for every vector of a turn.
const (
	sizes = iota * pairedTurn
	squares
	corrections
	loaded
	magnitude
	signless = magnitude + 1
	bits     = magnitude + 2
	signs    = magnitude + 3
)

// rowTurn is the vectors after which the pattern of pairs in a row repeats.
const rowTurn = 3

func (x *x86) beginMeasuring(name string, e element) {
	x.begin(name)
	x.VPTERNLOGD(op.Imm(0xff), x.vec(signless), x.vec(signless), x.vec(signless))
	choose(e, x.VPSRLD, x.VPSRLQ)(op.Imm(1), x.vec(signless), x.vec(signless))
}

func (x *x86) clearMeasures(turn int) {
	for i := range turn {
		for _, kind := range []int{sizes, squares, corrections} {
			x.zero(kind + i)
		}
	}
	x.zero(bits)
}

// weigh adds the loaded vectors to the sums of magnitudes and of squares.
func (x *x86) weigh(e element, turn int) {
	for i := range turn {
		x.VANDPS(x.vec(loaded+i), x.vec(signless), x.vec(magnitude))
		x.add(e, x.vec(magnitude), x.vec(sizes+i))
		x.multiplyAdd(e, x.vec(loaded+i), x.vec(loaded+i), x.vec(squares+i))
	}
	x.VORPS(x.vec(loaded), x.vec(bits), x.vec(bits))
}

// gather adds the row of registers that starts at kind into its first.
func (x *x86) gather(e element, kind, turn int) reg.Physical {
	for i := 1; i < turn; i++ {
		x.add(e, x.vec(kind+i), x.vec(kind))
	}
	return x.vec(kind)
}

func (x *x86) measure(name string, e element) {
	x.beginMeasuring(name, e)
	x.clearMeasures(pairedTurn)
	panel := x.get("Balance_Dst")
	x.repeat("turn", x.get("Balance_Turns"), func() {
		for i := range pairedTurn {
			x.VMOVUPS(op.Mem{Base: panel, Disp: i * x.vector}, x.vec(loaded+i))
		}
		x.weigh(e, pairedTurn)
		x.times(e, x.vec(loaded+3), x.vec(loaded+4), x.vec(magnitude))
		x.multiplySubtract(e, x.vec(loaded), x.vec(loaded+1), x.vec(magnitude))
		x.add(e, x.vec(magnitude), x.vec(corrections))
		x.ADDQ(op.U32(pairedTurn*x.vector), panel)
	})
	x.VMOVUPS(x.gather(e, sizes, pairedTurn), x.field("Balance_Sizes"))
	x.VMOVUPS(x.gather(e, squares, pairedTurn), x.field("Balance_Squares"))
	x.VMOVUPS(x.vec(corrections), x.field("Balance_Corrections"))
	x.VMOVUPS(x.vec(bits), x.field("Balance_Bits"))
	x.end()
}

// measureBytes fills in only Corrections and Bits. Bytes are not scaled, but every one must
// be small, so Bits is the union of all the words.
func (x *x86) measureBytes(name string, e element) {
	x.begin(name)
	x.clearMeasures(2)
	panel := x.get("Balance_Dst")
	x.repeat("turn", x.get("Balance_Turns"), func() {
		for i := range pairedTurn {
			x.VMOVUPS(op.Mem{Base: panel, Disp: i * x.vector}, x.vec(loaded+i))
			x.VORPS(x.vec(loaded+i), x.vec(bits), x.vec(bits))
		}
		x.multiplyAdd(e, x.vec(loaded), x.vec(loaded+1), x.vec(corrections))
		x.multiplyAdd(e, x.vec(loaded+3), x.vec(loaded+4), x.vec(corrections+1))
		x.ADDQ(op.U32(pairedTurn*x.vector), panel)
	})
	x.VPSUBD(x.gather(e, corrections, 2), x.vec(sizes), x.vec(corrections)) // negates, as sizes is 0
	x.VMOVUPS(x.vec(corrections), x.field("Balance_Corrections"))
	x.VMOVUPS(x.vec(bits), x.field("Balance_Bits"))
	x.end()
}

func (x *x86) scale(name string, e element) {
	x.begin(name)
	panel := x.get("Balance_Dst")
	x.VMOVUPS(x.field("Balance_Factors"), x.vec(0))
	x.repeat("turn", x.get("Balance_Turns"), func() {
		for i := range pairedTurn {
			x.times(e, op.Mem{Base: panel, Disp: i * x.vector}, x.vec(0), x.vec(1))
			x.VMOVUPS(x.vec(1), op.Mem{Base: panel, Disp: i * x.vector})
		}
		x.ADDQ(op.U32(pairedTurn*x.vector), panel)
	})
	x.end()
}

// rowLoader loads a vector of the current turn or, if shift is 1, the vector that starts a word later.
type rowLoader func(vector, shift int, to op.Op)

// eachRow calls start, turn for every turn, and end, for each row of a Balance. Word is the
// offset of the row's result in a kernel.Vector, and offset is that of the turn in the row.
func (x *x86) eachRow(e element, start, end func(word reg.Register), turn func(load rowLoader, offset reg.Register)) {
	masks := [2][rowTurn]reg.Register{{reg.K1, reg.K2, reg.K3}, {reg.K4, reg.K5, reg.K6}}
	for shift, set := range masks {
		last := x.get("Balance_Last")
		x.SHRQ(op.Imm(uint64(shift*e.word/4)), last)
		for _, mask := range set {
			x.KMOVW(last.As32(), mask)
			x.SHRQ(op.Imm(uint64(x.vector/4)), last)
		}
	}
	row, word := x.get("Balance_Src"), x.copyOf(op.U32(0))
	x.repeat("row", x.get("Balance_Rows"), func() {
		start(word)
		offset, turns := x.copyOf(op.U32(0)), x.get("Balance_Turns")
		at := func(vector, shift int) op.Mem {
			return op.Mem{Base: row, Index: offset, Scale: 1, Disp: vector*x.vector + shift*e.word}
		}
		x.unlessZero("last", turns, func() {
			x.repeat("turn", turns, func() {
				turn(func(vector, shift int, to op.Op) { x.VMOVUPS(at(vector, shift), to) }, offset)
				x.ADDQ(op.U32(rowTurn*x.vector), offset)
			})
		})
		turn(func(vector, shift int, to op.Op) { x.VMOVUPS_Z(at(vector, shift), masks[shift][vector], to) }, offset)
		end(word)
		x.ADDQ(x.field("Balance_SrcStep"), row)
		x.ADDQ(op.Imm(uint64(e.word)), word)
	})
	x.end()
}

// measureRows needs the products of only some neighbouring words for a row's correction. It is
// quicker to multiply every word by the next, and in the end to weight the lanes by -1, 0 or 1.
func (x *x86) measureRows(name string, e element) {
	lanes := x.vector / e.word
	table := x.StaticGlobal(name + "Signs")
	x.DataAttributes(readOnly)
	for i := range rowTurn * lanes {
		sign := [pairedTurn]float64{0: -1, 3: 1}[i%pairedTurn]
		x.AppendDatum(choose[op.Constant](e, op.F32(sign), op.F64(sign)))
	}
	x.beginMeasuring(name, e)
	for i := range rowTurn {
		x.VMOVUPS(table.Offset(i*x.vector), x.vec(signs+i))
	}
	x.eachRow(e, func(reg.Register) { x.clearMeasures(rowTurn) }, func(word reg.Register) {
		for i := range rowTurn {
			x.times(e, x.vec(signs+i), x.vec(corrections+i), x.vec(corrections+i))
		}
		store := func(from int, field string) {
			choose(e, x.VMOVSS, x.VMOVSD)(vectorOf(16, from), x.field(field).Idx(word, 1))
		}
		for kind, field := range []string{"Balance_Sizes", "Balance_Squares", "Balance_Corrections"} {
			x.gather(e, kind*pairedTurn, rowTurn)
			x.reduce(e, kind*pairedTurn, magnitude, x.add)
			store(kind*pairedTurn, field)
		}
		x.reduce(e, bits, magnitude, func(_ element, v, into op.Op) { x.VORPS(v, into, into) })
		store(bits, "Balance_Bits")
	}, func(load rowLoader, _ reg.Register) {
		for i := range rowTurn {
			load(i, 0, x.vec(loaded+i))
			load(i, 1, x.vec(magnitude))
			x.multiplyAdd(e, x.vec(loaded+i), x.vec(magnitude), x.vec(corrections+i))
		}
		x.weigh(e, rowTurn)
	})
}

func (x *x86) scaleRows(name string, e element) {
	x.begin(name)
	dst := x.get("Balance_Dst")
	x.eachRow(e, func(word reg.Register) {
		x.broadcast(e, x.field("Balance_Factors").Idx(word, 1), x.vec(0))
	}, func(reg.Register) {
		x.ADDQ(op.U32(pairedRow*e.word), dst)
	}, func(load rowLoader, offset reg.Register) {
		for i := range rowTurn {
			load(i, 0, x.vec(1))
			x.times(e, x.vec(0), x.vec(1), x.vec(1))
			x.VMOVUPS(x.vec(1), op.Mem{Base: dst, Index: offset, Scale: 1, Disp: i * x.vector})
		}
	})
}
