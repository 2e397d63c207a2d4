package gemm

import (
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// x86Paired is a paired tile kernel being written. After the sums, its registers are
// two steps of A, two words of B and the two factors of a pair.
type x86Paired struct {
	x86Tile
	a           []reg.Register // a pointer for each vector
	b           reg.Register
	bStep, bCol int
}

func (x *x86) pairedTile(name string, e element, vectors, cols int, inRows bool) {
	t := x86Paired{x86Tile: x86Tile{x86: x, e: e, vectors: vectors, cols: cols, clipped: true}, bStep: x.vector, bCol: e.word}
	if inRows {
		t.bStep, t.bCol = e.word, pairedRow*e.word
	}
	x.begin(name)
	x.setMask(x.field("Args_Last"))
	ahead := t.ahead()
	x.eachTile([]string{"A", "B", "C"}, func(at map[string]op.Mem) {
		t.a, t.b = []reg.Register{x.copyOf(at["A"])}, x.copyOf(at["B"])
		for v := 1; v < vectors; v++ {
			t.a = append(t.a, x.copyOf(t.a[v-1]))
			x.ADDQ(x.field("Args_AVector"), t.a[v])
		}
		t.startSums()
		next, nextCol := t.takeRuns(ahead)
		t.inTurns(pairedTurn, at["C"], func() {
			t.pair(0, t.plus, t.multiplyAdd)
			x.PREFETCHT1(op.Mem{Base: next})
			t.single(2)
			if e.isByte() {
				t.pair(3, t.plus, t.multiplyAdd)
			} else {
				t.pair(3, t.minus, t.multiplySubtract)
			}
			x.PREFETCHT1(op.Mem{Base: next, Index: nextCol, Scale: 1})
			t.single(5)
			for _, a := range t.a {
				x.ADDQ(op.U32(pairedTurn*x.vector), a)
			}
			x.ADDQ(op.U32(pairedTurn*t.bStep), t.b)
			x.ADDQ(op.U32(pairedTurn*e.word), next)
		}, nil)
		if !e.isByte() {
			t.scaleSums()
		}
		t.finish(at["C"])
	})
	x.end()
}

// words addresses a vector of A, or a word of B, in one step.
type words func(i int) op.Mem

func (t x86Paired) ofA(step int) words {
	return func(v int) op.Mem { return op.Mem{Base: t.a[v], Disp: step * t.vector} }
}

func (t x86Paired) ofB(step int) words {
	return func(col int) op.Mem { return op.Mem{Base: t.b, Disp: step*t.bStep + col*t.bCol} }
}

// outer combines each word of A with each of B.
func (t x86Paired) outer(a, b words, combine func(e element, a, b, sum op.Op)) {
	for v := range t.vectors {
		t.VMOVUPS(a(v), t.spare(v))
	}
	word := t.spare(2 * t.vectors)
	for col := range t.cols {
		t.broadcast(t.e, b(col), word)
		for v := range t.vectors {
			combine(t.e, t.spare(v), word, t.sum(v, col))
		}
	}
}

func (t x86Paired) single(step int) { t.outer(t.ofA(step), t.ofB(step), t.multiplyAdd) }

// startSums sets each sum to the corrections of its row and its column.
func (t x86Paired) startSums() {
	past := func(first words, step int) words {
		length := t.GP64()
		t.IMUL3Q(op.U32(step), t.field("Args_Steps"), length)
		return func(i int) op.Mem { return first(i).Idx(length, 1) }
	}
	t.outer(past(t.ofA(0), t.vector), past(t.ofB(0), t.bStep), t.plus)
}

// scaleSums adds zero as it multiplies, so that a row of zeros gives no -0.
func (t x86Paired) scaleSums() {
	scale, zero := t.spare(2*t.vectors+1), t.spare(2*t.vectors+2)
	t.VXORPS(zero, zero, zero)
	t.outer(t.ofA(1), t.ofB(1), func(e element, a, b, sum op.Op) {
		t.times(e, a, b, scale)
		choose(e, t.VFMADD213PS, t.VFMADD213PD)(zero, scale, sum)
	})
}

// pair takes two steps with one multiplication.
func (t x86Paired) pair(step int, join, accumulate func(e element, a, b, result op.Op)) {
	for i := range 2 * t.vectors {
		t.VMOVUPS(t.ofA(step+i/t.vectors)(i%t.vectors), t.spare(i))
	}
	free := func(i int) reg.Physical { return t.spare(2*t.vectors + i) }
	b0, b1, left, right := free(0), free(1), free(2), free(3)
	for col := range t.cols {
		t.broadcast(t.e, t.ofB(step)(col), b0)
		t.broadcast(t.e, t.ofB(step+1)(col), b1)
		for v := range t.vectors {
			join(t.e, t.spare(v), b1, left)
			join(t.e, t.spare(t.vectors+v), b0, right)
			accumulate(t.e, left, right, t.sum(v, col))
		}
	}
}
