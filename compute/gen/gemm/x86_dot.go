package gemm

import (
	op "github.com/mmcloughlin/avo/operand"
)

// dot's registers are the sums, column by column, then the columns of B, then a
// row of A.
func (x *x86) dot(name string, e element, rows, cols int) {
	x.begin(name)
	x.setMask(x.field("Args_Last"))
	sums := rows * cols
	aRows, bCols := x.spacing("Args_AStep", rows), x.spacing("Args_BCol", cols)
	x.eachTile([]string{"A", "B", "C"}, func(at map[string]op.Mem) {
		for i := range sums {
			x.zero(i)
		}
		a, b, steps := x.copyOf(at["A"]), x.copyOf(at["B"]), x.get("Args_Steps")
		step := func(load func(op.Mem, op.Op)) {
			for col := range cols {
				load(bCols.line(b, col), x.vec(sums+col))
			}
			for row := range rows {
				load(aRows.line(a, row), x.vec(sums+cols))
				for col := range cols {
					x.multiplyAdd(e, x.vec(sums+cols), x.vec(sums+col), x.vec(col*rows+row))
				}
			}
		}
		x.unlessZero("rest", steps, func() {
			x.repeat("step", steps, func() {
				step(func(m op.Mem, v op.Op) { x.VMOVUPS(m, v) })
				x.ADDQ(op.Imm(uint64(x.vector)), a)
				x.ADDQ(op.Imm(uint64(x.vector)), b)
			})
		})
		x.unlessZero("summed", x.field("Args_Last"), func() { step(x.loadMasked) })
		for i := range sums {
			x.reduce(e, i, sums, x.add)
		}
		x.storeScalars(e, at["C"], rows, cols)
	})
	x.end()
}

// reduce combines the lanes of register i in its first lane.
func (x *x86) reduce(e element, i, spare int, combine func(e element, v, into op.Op)) {
	if x.wide() {
		x.VEXTRACTF64X4(op.Imm(1), x.vec(i), vectorOf(32, spare))
		combine(e, vectorOf(32, spare), vectorOf(32, i))
	}
	sum, half := vectorOf(16, i), vectorOf(16, spare)
	if x.wide() {
		x.VEXTRACTF32X4(op.Imm(1), vectorOf(32, i), half)
	} else {
		x.VEXTRACTF128(op.Imm(1), vectorOf(32, i), half)
	}
	combine(e, half, sum)
	x.VUNPCKHPD(sum, sum, half)
	combine(e, half, sum)
	if e == float32s {
		x.VMOVSHDUP(sum, half)
		combine(e, half, sum)
	}
}

func (x *x86) storeScalars(e element, origin op.Mem, rows, cols int) {
	add, move := x.VADDSS, x.VMOVSS
	if e == float64s {
		add, move = x.VADDSD, x.VMOVSD
	}
	cRows := x.spacing("Args_CRow", rows)
	each := func(visit func(sum op.Op, c op.Mem)) {
		c := x.copyOf(origin)
		for col := range cols {
			if col > 0 {
				x.ADDQ(x.field("Args_CCol"), c)
			}
			for row := range rows {
				visit(vectorOf(16, col*rows+row), cRows.line(c, row))
			}
		}
	}
	x.ifAccumulating("store", func() { each(func(sum op.Op, c op.Mem) { add(c, sum, sum) }) })
	each(func(sum op.Op, c op.Mem) { move(sum, c) })
}
