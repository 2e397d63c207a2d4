package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The lines of the totals parameter, each with a float64 for every column.
const (
	sumLine = iota
	squaresLine
	countLine
	centreLine
)

// moment is what a kind of fold needs from a column.
type moment struct {
	name, when       string
	lines            []int
	centred, skipNaN bool
}

// moments add each column's totals to zeroed lines. In the kernels for
// column-major tiles rows counts the tile's lines, as everywhere.
func moments(u *unit) {
	u.family("momentsVector", "kind measurement, t matrix.DType, order matrix.Order", "totals, src simd.Lines, rows, cols int")
	for _, m := range []moment{
		{name: "sum", when: "kind == plainSums", lines: []int{sumLine}},
		{name: "norm", when: "kind == plainSquares", lines: []int{squaresLine}},
		{name: "std", when: "kind == centredSquares", lines: []int{sumLine, squaresLine}, centred: true},
		{name: "nanMean", when: "kind == presentSums", lines: []int{sumLine, countLine}, skipNaN: true},
		{name: "nanStd", when: "kind == presentSquares", lines: []int{sumLine, squaresLine, countLine}, centred: true, skipNaN: true},
	} {
		for _, t := range floats {
			when := fmt.Sprintf("%s && t == matrix.%s && order == matrix.", m.when, t.name)
			u.kernel(m.name+"Across"+t.name, when+"RowMajor", func() { u.newTally(m).across(t) })
			u.kernel(m.name+"Along"+t.name, when+"ColMajor", func() { u.newTally(m).along(t) })
		}
	}
}

// tally emits one kernel.
type tally struct {
	*unit
	moment
	totals [4]reg.Register
	one    vec
}

func (u *unit) newTally(m moment) tally {
	k := tally{unit: u, moment: m}
	totals := u.lines("totals")
	for line := range k.totals {
		k.totals[line] = u.clone(totals.data)
		u.advance(totals, 1)
	}
	if m.skipNaN {
		k.one = u.constant(f64, 1)
	}
	return k
}

// add takes x into the accumulators, one for each of the moment's lines.
func (k tally) add(x, centre vec, accumulators []vec) {
	var present vec
	if k.skipNaN {
		present = k.ymm()
		k.compare(f64, x, ordered, x, present)
	}
	if k.centred {
		k.VSUBPD(centre, x, x)
	}
	if k.skipNaN {
		k.VANDPD(present, x, x)
	}
	for i, a := range accumulators {
		switch k.moment.lines[i] {
		case sumLine:
			k.VADDPD(x, a, a)
		case squaresLine:
			k.VFMADD231PD(x, x, a)
		case countLine:
			k.VANDPD(k.one, present, present)
			k.VADDPD(present, a, a)
		}
	}
}

// across adds eight rows at a time to totals in memory, so it reads in storage order.
func (k tally) across(t dtype) {
	src, rows, cols := k.unit.lines("src"), k.param("rows"), k.param("cols")
	for _, height := range []int{8, 1} {
		k.consume(rows, height, func() {
			k.cover(cols, f64.lanes(), 1, func(p piece) {
				var centre vec
				if k.centred {
					centre = k.load(p.in(k.totals[centreLine], 8), 8*p.n)
				}
				var accumulators []vec
				for _, line := range k.moment.lines {
					accumulators = append(accumulators, k.load(p.in(k.totals[line], 8), 8*p.n))
				}
				next := k.walker(p.in(src.data, t.size), src.stride)
				for range height {
					k.scope(func() { k.add(k.loadAs(f64, t, next(), p.n), centre, accumulators) })
				}
				for i, line := range k.moment.lines {
					k.store(accumulators[i], p.in(k.totals[line], 8), 8*p.n)
				}
			})
			k.advance(src, height)
		})
	}
}

// along totals each line in four sets of registers, which hide the additions' latency.
func (k tally) along(t dtype) {
	const sets = 4
	src, cols, column := k.unit.lines("src"), k.param("cols"), piece{index: k.counter()}
	k.eachLine(func() {
		var centre vec
		if k.centred {
			centre = k.ymm()
			k.VBROADCASTSD(column.in(k.totals[centreLine], 8), centre)
		}
		n, i := len(k.moment.lines), k.counter()
		all := k.zeros(sets*n, 32)
		take := func(set, count int) {
			k.scope(func() {
				k.add(k.loadAs(f64, t, piece{i, 4 * set, count}.in(src.data, t.size), count), centre, all[set*n:][:n])
			})
		}
		k.while(i, cols, 4*sets, func(operand.LabelRef) {
			for set := range sets {
				take(set, 4)
			}
		})
		k.while(i, cols, 4, func(operand.LabelRef) { take(0, 4) })
		for j, a := range all[:n] {
			b, c, d := all[n+j], all[2*n+j], all[3*n+j]
			k.VADDPD(b, a, a)
			k.VADDPD(d, c, c)
			k.VADDPD(c, a, a)
			k.VEXTRACTF128(operand.U8(1), a, b.AsX())
			k.VADDPD(b.AsX(), a.AsX(), a.AsX())
			k.VHADDPD(a.AsX(), a.AsX(), a.AsX())
		}
		k.while(i, cols, 1, func(operand.LabelRef) { take(0, 1) }) // only the first lane counts from here
		for j, line := range k.moment.lines {
			k.store(all[j], column.in(k.totals[line], 8), 8)
		}
		k.INCQ(column.index)
	}, src)
}
