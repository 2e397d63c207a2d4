package gemm

import (
	"fmt"

	op "github.com/mmcloughlin/avo/operand"
)

// AVX2 has no exact product of bytes. So each word is split into its even and its odd bytes,
// widened to 16 bits, and those are multiplied two at a time.

// splitCols is the widest tile of 1 and 2 vectors that leaves registers for the parts.
var splitCols = []int{8, 4}

// splits reports whether the target multiplies those elements in this way.
func (t target) splits(e element) bool { return e.isByte() && t.vector < 64 }

// widths has the widest tile of 1, 2, ... vectors that fits the registers.
func (t target) widths(e element) []int {
	if t.splits(e) {
		return splitCols
	}
	return t.tileCols
}

// split leaves the even bytes in v.
func (x *x86) split(v, odd op.Op, signed bool) {
	widen := x.VPSRLW
	if signed {
		widen = x.VPSRAW
	}
	widen(op.Imm(8), v, odd)
	x.VPSLLW(op.Imm(8), v, v)
	widen(op.Imm(8), v, v)
}

func (x *x86) addPairs(a, b, sum, free op.Op) {
	x.VPMADDWD(a, b, free)
	x.VPADDD(free, sum, sum)
}

// addSplitColumn is addColumn for such bytes. The odd bytes of A follow the word of B.
func (t x86Tile) addSplitColumn(col int, at op.Mem) {
	word, odd, free := t.spare(t.vectors), t.spare(2*t.vectors+1), t.spare(2*t.vectors+2)
	t.broadcast(t.e, at, word)
	t.split(word, odd, t.e == int8s)
	for v := range t.vectors {
		oddOfA := t.spare(t.vectors + 1 + v)
		if col == 0 {
			t.split(t.spare(v), oddOfA, t.e != int8s)
		}
		t.addPairs(t.spare(v), word, t.sum(v, col), free)
		t.addPairs(oddOfA, odd, t.sum(v, col), free)
	}
}

// loadFewBytes widens a byte for each word in that many bytes, fewer than a vector's, into the register with that number.
func (x *x86) loadFewBytes(number int, at op.Mem, bytes op.Op) {
	base, count, gathered := x.GP64(), x.copyOf(bytes), x.copyOf(op.U32(0))
	x.LEAQ(at, base)
	x.SHRQ(op.Imm(2), count)
	x.repeat(fmt.Sprint("bytes", number), count, func() {
		x.SHLQ(op.Imm(8), gathered)
		x.MOVB(op.Mem{Base: base, Index: count, Scale: 1, Disp: -1}, gathered.As8())
	})
	x.VMOVQ(gathered, vectorOf(16, number))
	x.VPMOVZXBD(vectorOf(16, number), x.vec(number))
}
