package gemm

import (
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	cacheLine = 64
	// unroll is the steps in a turn of the widest tiles' main loop.
	unroll = 4
	// columnTurns is the turns between prefetching one column of C and the next.
	// Asking for all of them at once would hold up the loads of A.
	columnTurns = 4
	// stepsAhead is how far A is prefetched.
	stepsAhead = 8
)

// x86Tile is a tile kernel being written. Its registers are the sums, column by
// column, then the vectors of A, then a word of B.
type x86Tile struct {
	*x86
	e             element
	vectors, cols int
	clipped       bool // only Args.Cols of the columns are stored
	distance      bool // summands are squared differences
}

func (t x86Tile) sum(v, col int) reg.Physical { return t.vec(col*t.vectors + v) }
func (t x86Tile) spare(i int) reg.Physical    { return t.vec(t.cols*t.vectors + i) }

// widest reports whether this tile does the bulk of large products.
func (t x86Tile) widest() bool { return t.cols == t.widths(t.e)[t.vectors-1] }

// eachTile runs body Count times, advancing the named pointers, which it keeps on
// the stack.
func (x *x86) eachTile(pointers []string, body func(map[string]op.Mem)) {
	slots := map[string]op.Mem{}
	for _, name := range pointers {
		slots[name] = x.local("Args_" + name)
	}
	x.repeat("tile", x.local("Args_Count"), func() {
		body(slots)
		for _, name := range pointers {
			x.ADDQ(x.get("Args_"+name+"Next"), slots[name])
		}
	})
}

func (x *x86) tile(name string, e element, vectors, cols int, distance bool) {
	t := x86Tile{x86: x, e: e, vectors: vectors, cols: cols, distance: distance}
	x.begin(name)
	if x.wide() {
		x.setMask(x.field("Args_Last"))
	}
	var ahead op.Mem
	if t.widest() {
		ahead = t.ahead()
	}
	pointers := []string{"A", "B", "C"}
	if e.isByte() {
		pointers = append(pointers, "Bias")
	}
	x.eachTile(pointers, func(at map[string]op.Mem) {
		t.multiply(at["A"], at["B"], at["C"], ahead)
		if e.isByte() {
			t.subtractBias(at["Bias"])
		}
		t.finish(at["C"])
	})
	x.end()
}

// ahead is a stack slot with the address to prefetch from.
func (t x86Tile) ahead() op.Mem {
	slot := t.local("Args_Ahead")
	t.ADDQ(t.get("Args_B"), slot)
	return slot
}

// takeRuns returns where the two stretches of B that this tile prefetches for later tiles
// begin, as the first and the distance to the second. It moves ahead past them.
func (t x86Tile) takeRuns(ahead op.Mem) (first, apart reg.Register) {
	first, apart = t.copyOf(ahead), t.get("Args_AheadCol")
	t.ADDQ(apart, ahead)
	t.ADDQ(apart, ahead)
	return first, apart
}

func (t x86Tile) multiply(aOrigin, bOrigin, cOrigin, ahead op.Mem) {
	for i := range t.vectors * t.cols {
		t.zero(i)
	}
	step := t.stepper(aOrigin, bOrigin)
	if !t.widest() {
		t.repeat("step", t.get("Args_Steps"), step)
		return
	}
	next, nextCol := t.takeRuns(ahead)
	t.inTurns(unroll, cOrigin, func() {
		step()
		t.PREFETCHT1(op.Mem{Base: next})
		step()
		step()
		t.PREFETCHT1(op.Mem{Base: next, Index: nextCol, Scale: 1})
		step()
		t.ADDQ(op.Imm(uint64(unroll*t.e.word)), next)
	}, step)
}

// inTurns loops over the steps in turns of that length, and over those left one by one, unless
// step is nil. It prefetches a column of C every columnTurns turns, until all have been asked for.
func (t x86Tile) inTurns(length int, cOrigin op.Mem, turn, step func()) {
	c, cols, turns, rest := t.AllocLocal(8), t.AllocLocal(8), t.AllocLocal(8), t.AllocLocal(8)
	count, remainder := t.divide(t.field("Args_Steps"), length)
	t.MOVQ(remainder, rest)
	t.unlessZero("rest", count, func() {
		t.MOVQ(count, turns)
		t.MOVQ(cOrigin, count)
		t.MOVQ(count, c)
		t.MOVQ(op.U32(t.cols), cols)
		t.Label("run")
		t.prefetchColumn(c, count)
		t.MOVQ(turns, count)
		t.DECQ(cols)
		t.JZ(op.LabelRef("counted"))
		t.CMPQ(count, op.Imm(columnTurns))
		t.JLE(op.LabelRef("counted"))
		t.MOVQ(op.U32(columnTurns), count)
		t.Label("counted")
		t.SUBQ(count, turns)
		t.repeat("turn", count, turn)
		t.CMPQ(turns, op.Imm(0))
		t.JNE(op.LabelRef("run"))
	})
	if step != nil {
		t.MOVQ(rest, count)
		t.unlessZero("summed", count, func() { t.repeat("step", count, step) })
	}
}

// prefetchColumn also moves c on to the next column.
func (t x86Tile) prefetchColumn(c op.Mem, free reg.Register) {
	height := t.vectors * t.vector
	t.MOVQ(c, free)
	for offset := 0; offset < height; offset += cacheLine {
		t.PREFETCHT0(op.Mem{Base: free, Disp: offset})
	}
	t.PREFETCHT0(op.Mem{Base: free, Disp: height - 1})
	t.ADDQ(t.field("Args_CCol"), free)
	t.MOVQ(free, c)
}

// stepper sets up pointers, and returns what writes one outer product.
func (t x86Tile) stepper(aOrigin, bOrigin op.Mem) func() {
	a, aStep, bStep := t.copyOf(aOrigin), t.get("Args_AStep"), t.get("Args_BStep")
	cols := t.spacing("Args_BCol", t.cols)
	b := []reg.Register{t.copyOf(bOrigin)}
	if t.cols > linesPerBase {
		b = append(b, t.GP64())
		t.LEAQ(cols.line(b[0], linesPerBase), b[1])
	}
	return func() {
		for v := range t.vectors {
			t.VMOVUPS(op.Mem{Base: a, Disp: v * t.vector}, t.spare(v))
			if t.vectors > 1 && v*t.vector%cacheLine == 0 {
				t.PREFETCHT0(op.Mem{Base: a, Index: aStep, Scale: stepsAhead, Disp: v * t.vector})
			}
		}
		for col := range t.cols {
			t.addColumn(col, cols.line(b[col/linesPerBase], col%linesPerBase))
		}
		t.ADDQ(aStep, a)
		for _, base := range b {
			t.ADDQ(bStep, base)
		}
	}
}

// addColumn adds one summand to each sum of a column, from the word of B at that address.
func (t x86Tile) addColumn(col int, at op.Mem) {
	if t.splits(t.e) {
		t.addSplitColumn(col, at)
		return
	}
	// With no register left for a difference, it takes the word's, which is then loaded again.
	word, crowded := t.spare(t.vectors), t.distance && (t.cols+1)*t.vectors+2 > t.vector/2
	for v := range t.vectors {
		if v == 0 || crowded {
			t.broadcast(t.e, at, word)
		}
		a, b := t.spare(v), word
		if t.distance {
			if !crowded {
				b = t.spare(t.vectors + 1)
			}
			t.minus(t.e, word, a, b)
			a = b
		}
		t.multiplyAdd(t.e, a, b, t.sum(v, col))
	}
}

func (t x86Tile) subtractBias(origin op.Mem) {
	bias := t.copyOf(origin)
	for col := range t.cols {
		t.broadcast(t.e, op.Mem{Base: bias, Disp: col * t.e.word}, t.spare(0))
		for v := range t.vectors {
			t.VPSUBD(t.spare(0), t.sum(v, col), t.sum(v, col))
		}
	}
}

// finish moves the sums to C. AVX2's masked stores are slow on some processors,
// so whole vectors have their own path there.
func (t x86Tile) finish(origin op.Mem) {
	if t.wide() {
		t.store("store", origin, true)
		return
	}
	t.CMPQ(t.field("Args_Last"), op.Imm(uint64(t.vector)))
	t.JNE(op.LabelRef("ragged"))
	t.store("store", origin, false)
	t.JMP(op.LabelRef("stored"))
	t.Label("ragged")
	t.setMask(t.field("Args_Last"))
	t.store("storeRagged", origin, true)
	t.Label("stored")
}

// store does every load before any store, because a load stalls behind a masked
// store to the same vector even when their masks do not meet.
func (t x86Tile) store(label string, origin op.Mem, ragged bool) {
	cCol := t.get("Args_CCol")
	each := func(done string, whole, masked func(sum op.Op, c op.Mem)) {
		c := t.copyOf(origin)
		for col := range t.cols {
			if col > 0 {
				t.ADDQ(cCol, c)
			}
			if col > 0 && t.clipped {
				t.CMPQ(t.field("Args_Cols"), op.Imm(uint64(col)))
				t.JEQ(op.LabelRef(done))
			}
			for v := range t.vectors {
				visit := whole
				if ragged && v == t.vectors-1 {
					visit = masked
				}
				visit(t.sum(v, col), op.Mem{Base: c, Disp: v * t.vector})
			}
		}
	}
	t.ifAccumulating(label, func() {
		each(label, func(sum op.Op, c op.Mem) { t.add(t.e, c, sum) }, func(sum op.Op, c op.Mem) {
			t.loadMasked(c, t.spare(0))
			t.add(t.e, t.spare(0), sum)
		})
	})
	each(label+"End", func(sum op.Op, c op.Mem) { t.VMOVUPS(sum, c) }, t.storeMasked)
	t.Label(label + "End")
}
