package main

import (
	"github.com/mmcloughlin/avo/operand"
)

// chains is the number of sums that a kernel keeps apart, to hide their latency.
const chains = 4

// screens work on one line of floats at a time.
func screens(u *unit) {
	each := func(name, params string, body func(dtype)) {
		u.family(name+"Vector", "t matrix.DType", params)
		for _, t := range floats {
			u.kernel(name+t.name, "t == matrix."+t.name, func() { body(t) })
		}
	}
	each("weigh", "line *byte, n int, peak *byte, squares *byte", u.weigh)
	each("round", "dst *byte, line *byte, n int, factor *byte, squares *byte", u.roundToBytes)
	each("dot", "a *byte, b *byte, n int, sum *byte", u.dot)
}

func (p piece) chain(t dtype) int { return p.skip / t.lanes() }

func (u *unit) fma(t dtype, a operand.Op, b, sum vec) {
	pick(t, u.VFMADD231PS, u.VFMADD231PD)(a, b, sum)
}

// fold combines all lanes of the registers, and stores the result where a parameter points.
func (u *unit) fold(t dtype, vs []vec, combine func(...operand.Op), param string) {
	for _, v := range vs[1:] {
		combine(v, vs[0], vs[0])
	}
	all, half := vs[0].AsX(), vs[1].AsX()
	u.VEXTRACTF128(operand.U8(1), vs[0], half)
	combine(half, all, all)
	u.VUNPCKHPD(all, all, half)
	combine(half, all, all)
	if t == f32 {
		u.VMOVSHDUP(all, half)
		combine(half, all, all)
	}
	u.store(vs[0], operand.Mem{Base: u.param(param)}, t.size)
}

// weigh finds the largest magnitude and the sum of the squares.
func (u *unit) weigh(t dtype) {
	line, sign, peaks, squares := u.param("line"), u.signBits(t), u.zeros(chains, 32), u.zeros(chains, 32)
	u.cover(u.param("n"), t.lanes(), chains, func(p piece) {
		v := u.load(p.in(line, t.size), p.n*t.size)
		u.fma(t, v, v, squares[p.chain(t)])
		u.VANDNPS(v, sign, v)
		u.raise(t, v, peaks[p.chain(t)], peaks[p.chain(t)])
	})
	u.fold(t, peaks, pick(t, u.VMAXPS, u.VMAXPD), "peak")
	u.fold(t, squares, pick(t, u.VADDPS, u.VADDPD), "squares")
}

// roundToBytes scales and rounds, and sums the squares of what rounding takes off.
func (u *unit) roundToBytes(t dtype) {
	dst, line, factor, squares := u.param("dst"), u.param("line"), u.ymm(), u.zeros(chains, 32)
	u.broadcast(t, operand.Mem{Base: u.param("factor")}, factor)
	u.cover(u.param("n"), t.lanes(), chains, func(p piece) {
		v, whole, other := u.load(p.in(line, t.size), p.n*t.size), u.ymm(), u.ymm()
		pick(t, u.VMULPS, u.VMULPD)(factor, v, v)
		if t == f32 {
			u.VCVTPS2DQ(v, whole)
			u.VCVTDQ2PS(whole, other)
		} else {
			u.VCVTPD2DQY(v, whole.AsX())
			u.VCVTDQ2PD(whole.AsX(), other)
		}
		pick(t, u.VSUBPS, u.VSUBPD)(other, v, v)
		u.fma(t, v, v, squares[p.chain(t)])
		u.VEXTRACTI128(operand.U8(1), whole, other.AsX())
		u.VPACKSSDW(other.AsX(), whole.AsX(), whole.AsX())
		u.VPACKSSWB(whole.AsX(), whole.AsX(), whole.AsX())
		u.store(whole, p.in(dst, 1), p.n)
	})
	u.fold(t, squares, pick(t, u.VADDPS, u.VADDPD), "squares")
}

func (u *unit) dot(t dtype) {
	a, b, sums := u.param("a"), u.param("b"), u.zeros(chains, 32)
	u.cover(u.param("n"), t.lanes(), chains, func(p piece) {
		u.fma(t, u.load(p.in(a, t.size), p.n*t.size), u.load(p.in(b, t.size), p.n*t.size), sums[p.chain(t)])
	})
	u.fold(t, sums, pick(t, u.VADDPS, u.VADDPD), "sum")
}
