package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// searches find the elements that exceed a bar. NaN elements never do, unless
// the bar is NaN too.
func searches(u *unit) {
	u.family("skipVector", "t matrix.DType", "line *byte, n int, bar *byte, skipped *int")
	for _, t := range floats {
		u.kernel("skip"+t.name, "t == matrix."+t.name, func() { u.skip(t) })
	}
	u.family("siftVector", "t matrix.DType", "src simd.Lines, step, bands, cols int, bars *byte, hits *uint32, found *[2]int")
	for _, t := range []dtype{f32, f64, i32} {
		u.kernel("sift"+t.name, "t == matrix."+t.name, func() { u.sift(t) })
	}
}

// raise sets peak to the larger of floor and x, or to floor if x is NaN.
func (u *unit) raise(t dtype, x, floor, peak vec) {
	if t == i32 {
		u.VPMAXSD(floor, x, peak)
	} else {
		pick(t, u.VMAXPS, u.VMAXPD)(floor, x, peak)
	}
}

func (u *unit) laneBits(t dtype, v vec) reg.GPVirtual {
	r := u.GP64()
	pick(t, u.VMOVMSKPS, u.VMOVMSKPD)(v, r.As32())
	return r
}

// skip counts the elements before the first above a bar that is not NaN. It
// stops early where less than a vector remains.
func (u *unit) skip(t dtype) {
	line, n, i, bar := u.param("line"), u.param("n"), u.counter(), u.ymm()
	u.broadcast(t, operand.Mem{Base: u.param("bar")}, bar)
	above := func(k int) vec {
		v := u.ymm()
		u.compare(t, bar, less, piece{index: i, skip: k * t.lanes()}.in(line, t.size), v)
		return v
	}
	u.while(i, n, 8*t.lanes(), func(done operand.LabelRef) {
		found := above(0)
		for k := 1; k < 8; k++ {
			u.VORPS(above(k), found, found)
		}
		u.VTESTPS(found, found)
		u.JNZ(done)
	})
	u.while(i, n, t.lanes(), func(done operand.LabelRef) {
		none := u.label("none")
		bits := u.laneBits(t, above(0))
		u.TESTQ(bits, bits)
		u.JZ(none)
		u.BSFQ(bits, bits)
		u.ADDQ(bits, i)
		u.JMP(done)
		u.place(none)
	})
	u.MOVQ(i, operand.Mem{Base: u.param("skipped")})
}

// sift looks through bands of eight lines, step bytes apart, for the first with an
// element above its column's bar. It sets found to the number of bands not yet
// passed and the number of hits, each a column<<16 with a bit for it and for each
// following column that has such an element. Bars are padded to 64 bytes with values above 0.
func (u *unit) sift(t dtype) {
	width := 2 * t.lanes()
	src, bands, cols, bars, hits := u.lines("src"), u.param("bands"), u.param("cols"), u.param("bars"), u.param("hits")
	count, inside := u.counter(), u.tailMasks(t, cols)
	var lowest vec
	if t == i32 {
		lowest = u.signBits(t)
	} else {
		lowest = u.constant(t, math.Inf(-1))
	}
	test := func(col reg.Register, read func(at operand.Mem, half int) vec) {
		peaks := [2]vec{u.ymm(), u.ymm()}
		next := u.walker(piece{index: col}.in(src.data, t.size), src.stride)
		for line := range 8 {
			at := next()
			for half, peak := range peaks {
				floor := peak
				if line == 0 {
					floor = lowest
				}
				u.scope(func() { u.raise(t, read(at.Offset(32*half), half), floor, peak) })
			}
		}
		for half, peak := range peaks {
			if bar := (piece{index: col}).in(bars, t.size).Offset(32 * half); t == i32 {
				u.VPCMPGTD(bar, peak, peak)
			} else {
				u.compare(t, peak, notLessOrEqual, bar, peak)
			}
		}
		none := u.label("none")
		hit, high := u.laneBits(t, peaks[0]), u.laneBits(t, peaks[1])
		u.SHLQ(operand.U8(t.lanes()), high)
		u.ORQ(high, hit)
		u.JZ(none)
		u.IMUL3Q(operand.U32(1<<16), col, high)
		u.ORQ(high, hit)
		u.MOVL(hit.As32(), piece{index: count}.in(hits, 4))
		u.INCQ(count)
		u.place(none)
	}
	stop := u.label("stop")
	u.consume(bands, 1, func() {
		col, whole := u.counter(), u.label("whole")
		u.while(col, cols, width, func(operand.LabelRef) {
			test(col, func(at operand.Mem, _ int) vec { return u.load(at, 32) })
		})
		u.CMPQ(col, cols)
		u.JEQ(whole)
		test(col, func(at operand.Mem, half int) vec {
			v := u.ymm()
			u.VMASKMOVPS(at, inside[half], v)
			return v
		})
		u.place(whole)
		u.TESTQ(count, count)
		u.JNZ(stop)
		u.ADDQ(u.address("step"), src.data)
	})
	u.place(stop)
	found := u.param("found")
	u.MOVQ(bands, operand.Mem{Base: found})
	u.MOVQ(count, operand.Mem{Base: found, Disp: 8})
}

// tailMasks select what is left of a line after its last whole 64 bytes.
func (u *unit) tailMasks(t dtype, cols reg.Register) [2]vec {
	masks := [2]vec{u.splat(0x0706050403020100, 8), u.splat(0x0f0e0d0c0b0a0908, 8)}
	u.scope(func() {
		words, limit := u.GP64(), u.ymm()
		u.IMUL3Q(operand.U32(t.size/4), cols, words)
		u.ANDQ(operand.U32(15), words)
		u.VMOVQ(words, limit.AsX())
		u.VPBROADCASTD(limit.AsX(), limit)
		for _, m := range masks {
			u.VPMOVZXBD(m.AsX(), m)
			u.VPCMPGTD(m, limit, m)
		}
	})
	return masks
}
