package main

import (
	"fmt"
	"math"
	"strings"

	"github.com/mmcloughlin/avo/operand"
)

// combiner emits an operation's set-up, and returns what turns a and b into a
// result in a third register.
type combiner func() func(a, b, result vec)

// arithmetic kernels set dst = a op b for row-major operands. One that is spread
// has a single element for each row.
func arithmetic(u *unit) {
	u.family("applyVector", "name string, t, typeB matrix.DType, spreadA, spreadB bool", "dst, a, b simd.Lines, rows, cols int")
	for _, t := range floats {
		for _, op := range []struct {
			name string
			emit func(...operand.Op)
		}{
			{"add", pick(t, u.VADDPS, u.VADDPD)}, {"subtract", pick(t, u.VSUBPS, u.VSUBPD)},
			{"multiply", pick(t, u.VMULPS, u.VMULPD)}, {"divide", pick(t, u.VDIVPS, u.VDIVPD)},
		} {
			combine := func() func(a, b, result vec) { return func(a, b, result vec) { op.emit(b, a, result) } }
			for spread := range 4 {
				u.apply(op.name, t, t, spread&2 != 0, spread&1 != 0, combine)
			}
			if op.name == "add" && t == f64 {
				u.apply(op.name, t, f32, false, false, combine)
				u.apply(op.name, t, i32, false, false, combine)
			}
		}
		u.functions(t)
	}
}

// functions are the operations of one matrix, with a constant in b.
func (u *unit) functions(t dtype) {
	u.apply("negative", t, t, false, false, func() func(a, b, result vec) {
		sign := u.signBits(t)
		return func(a, _, result vec) { u.VXORPS(sign, a, result) }
	})
	u.apply("sqrt", t, t, false, false, func() func(a, b, result vec) {
		return func(a, _, result vec) { pick(t, u.VSQRTPS, u.VSQRTPD)(a, result) }
	})
	u.apply("nan_to_num", t, t, false, false, func() func(a, b, result vec) {
		sign, largest := u.signBits(t), u.constant(t, pick(t, math.MaxFloat32, math.MaxFloat64))
		return func(a, _, result vec) {
			u.compare(t, a, ordered, a, result)
			u.VANDPS(result, a, a)
			pick(t, u.VMINPS, u.VMINPD)(largest, a, a)
			u.VXORPS(sign, largest, result)
			pick(t, u.VMAXPS, u.VMAXPD)(result, a, result)
		}
	})
	u.apply("missing", t, t, false, true, func() func(a, b, result vec) {
		nan := u.constant(t, math.Float64frombits(0x7ff8<<48))
		return func(a, value, result vec) {
			u.compare(t, a, equal, value, result)
			u.VBLENDVPS(result, nan, a, result)
		}
	})
}

func (u *unit) apply(op string, t, typeB dtype, spreadA, spreadB bool, setUp combiner) {
	shape, not := map[bool]string{false: "Line", true: "Spread"}, map[bool]string{false: "!"}
	name := fmt.Sprintf("%s%s%s%s%s", strings.ReplaceAll(op, "_", ""), t.name, shape[spreadA], typeB.name, shape[spreadB])
	when := fmt.Sprintf("name == %q && t == matrix.%s && typeB == matrix.%s && %sspreadA && %sspreadB",
		op, t.name, typeB.name, not[spreadA], not[spreadB])
	u.kernel(name, when, func() {
		combine := setUp()
		dst, a, b, cols := u.lines("dst"), u.lines("a"), u.lines("b"), u.param("cols")
		u.eachLine(func() {
			readA, readB := u.reader(t, t, a, spreadA), u.reader(t, typeB, b, spreadB)
			u.cover(cols, t.lanes(), 4, func(p piece) {
				result := u.ymm()
				combine(readA(p), readB(p), result)
				u.store(result, p.in(dst.data, t.size), p.n*t.size)
			})
		}, dst, a, b)
	})
}

// reader returns what fetches pieces of the current line of l.
func (u *unit) reader(to, from dtype, l lines, spread bool) func(piece) vec {
	if !spread {
		return func(p piece) vec { return u.loadAs(to, from, p.in(l.data, from.size), p.n) }
	}
	v := u.ymm()
	u.broadcast(to, operand.Mem{Base: l.data}, v)
	return func(piece) vec { return v }
}
