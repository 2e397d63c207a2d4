package gemm

import "github.com/gemmbatch/gemmbatch/compute/gen/asm"

// The sums are in the first registers, column by column. Four registers for each
// operand follow them.
const (
	armA, armB = 24, 28
	armSpares  = 4
)

// eachTile runs body Count times with zeroed sums, and with pointers that it may change.
func (a *arm) eachTile(sums int, body func(left, right, c string)) {
	names := []string{"Args_A", "Args_B", "Args_C"}
	origins := []string{a.get(names[0]), a.get(names[1]), a.get(names[2])}
	a.repeat("tile", a.get("Args_Count"), 1, func() {
		for v := range sums {
			a.zero(v)
		}
		body(a.copyOf(origins[0]), a.copyOf(origins[1]), origins[2])
		for i, name := range names {
			a.advance(origins[i], name+"Next")
		}
	})
}

func (a *arm) tile(name string, e element, vectors, cols int, distance bool) {
	a.function(name, "args", func() {
		bCols, aStep, bStep := a.offsets("Args_BCol", cols), a.get("Args_AStep"), a.get("Args_BStep")
		a.eachTile(vectors*cols, func(left, right, c string) {
			steps := a.get("Args_Steps")
			a.repeat("step", steps, 1, func() {
				for v := 0; v < vectors; v += 2 {
					if v+1 < vectors {
						a.Emit("FLDPQ %d(%s), (F%d, F%d)", v*a.vector, left, armA+v, armA+v+1)
					} else {
						a.Emit("FMOVQ %d(%s), F%d", v*a.vector, left, armA+v)
					}
				}
				for col, index := range bCols {
					word, difference := armB+col%armSpares, asm.V(armB+(col+2)%armSpares)
					if a.Emit("FMOV%s (%s)%s, F%d", scalar(e), right, index, word); distance {
						a.Emit("VDUP V%d.%s[0], V%[1]d.%[2]s%d", word, scalar(e), a.vector/e.word)
					}
					for v := range vectors {
						if sum := asm.V(col*vectors + v); distance {
							a.Word(asm.FSUB, e.word, difference, asm.V(armA+v), asm.V(word))
							a.Word(asm.FMLA, e.word, sum, difference, difference)
						} else {
							a.Word(asm.FMLAByLane, e.word, sum, asm.V(armA+v), asm.V(word))
						}
					}
				}
				a.Emit("ADD %s, %s", aStep, left)
				a.Emit("ADD %s, %s", bStep, right)
			})
			armStore{a, e, vectors, cols, left}.tile(c, steps, right)
		})
	})
}

// armStore moves a tile's sums to C.
type armStore struct {
	*arm
	e             element
	vectors, cols int
	column        string // a free register
}

func (s armStore) eachColumn(c string, visit func(firstSum int)) {
	s.Emit("MOVD Args_CCol(R0), R1")
	s.Emit("MOVD %s, %s", c, s.column)
	for col := range s.cols {
		if col > 0 {
			s.Emit("ADD R1, %s", s.column)
		}
		visit(col * s.vectors)
	}
}

// move stores registers from first up to end of each column with a move instruction.
func (s armStore) move(label, move, c string, first, end int) {
	each := func(visit func(sum, offset int)) {
		s.eachColumn(c, func(sum int) {
			for v := first; v < end; v++ {
				visit(sum+v, v*s.vector)
			}
		})
	}
	if first == end {
		return
	}
	s.ifAccumulating(label, func() {
		each(func(sum, offset int) {
			s.Emit("%s %d(%s), F%d", move, offset, s.column, armA)
			s.Word(asm.FADD, s.e.word, asm.V(sum), asm.V(sum), asm.V(armA))
		})
	})
	each(func(sum, offset int) { s.Emit("%s F%d, %d(%s)", move, sum, offset, s.column) })
}

// tile stores a ragged last vector a word at a time, turning it as it goes.
func (s armStore) tile(c, left, word string) {
	last := s.vectors - 1
	s.move("storeFirst", "FMOVQ", c, 0, last)
	s.Emit("MOVD Args_Last(R0), %s", left)
	s.Emit("CMP $%d, %s", s.vector, left)
	s.Emit("BLT ragged")
	s.move("storeLast", "FMOVQ", c, last, s.vectors)
	s.Emit("B wordEnd")
	s.Label("ragged")
	s.Emit("MOVD %s, %s", c, word)
	s.repeat("word", left, s.e.word, func() {
		s.move("storeWord", "FMOV"+scalar(s.e), word, last, s.vectors)
		for col := range s.cols {
			s.Emit("VEXT $%d, V%d.B16, V%[2]d.B16, V%[2]d.B16", s.e.word, col*s.vectors+last)
		}
		s.Emit("ADD $%d, %s", s.e.word, word)
	})
}

// dot loads the last summands one at a time, which clears the other lanes.
func (a *arm) dot(name string, e element, rows, cols int) {
	a.function(name, "args", func() {
		aStep, bCol, cRows := a.get("Args_AStep"), a.get("Args_BCol"), a.offsets("Args_CRow", rows)
		a.eachTile(rows*cols, func(left, right, c string) {
			step := func(move string, bytes int) {
				load := func(pointer, stride string, first, count int) {
					a.Emit("MOVD %s, R1", pointer)
					for v := range count {
						if v > 0 {
							a.Emit("ADD %s, R1", stride)
						}
						a.Emit("%s (R1), F%d", move, first+v)
					}
					a.Emit("ADD $%d, %s", bytes, pointer)
				}
				load(left, aStep, armA, rows)
				load(right, bCol, armB, cols)
				for sum := range rows * cols {
					a.Word(asm.FMLA, e.word, asm.V(sum), asm.V(armA+sum%rows), asm.V(armB+sum/rows))
				}
			}
			a.repeat("step", a.get("Args_Steps"), 1, func() { step("FMOVQ", a.vector) })
			a.repeat("word", a.get("Args_Last"), e.word, func() { step("FMOV"+scalar(e), e.word) })
			for sum := range rows * cols {
				for width := e.word; width < a.vector; width *= 2 {
					a.Word(asm.FADDP, e.word, asm.V(sum), asm.V(sum), asm.V(sum))
				}
			}
			each := func(visit func(sum int, index string)) {
				armStore{a, e, rows, cols, left}.eachColumn(c, func(sum int) {
					for row, index := range cRows {
						visit(sum+row, index)
					}
				})
			}
			a.ifAccumulating("store", func() {
				each(func(sum int, index string) {
					a.Emit("FMOV%s (%s)%s, F%d", scalar(e), left, index, armA)
					a.Word(asm.FADD, e.word, asm.V(sum), asm.V(sum), asm.V(armA))
				})
			})
			each(func(sum int, index string) { a.Emit("FMOV%s F%d, (%s)%s", scalar(e), sum, left, index) })
		})
	})
}
