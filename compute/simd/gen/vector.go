package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// dtype is an element type, named as in package matrix.
type dtype struct {
	name string
	size int
}

var (
	boolean = dtype{"Bool", 1}
	i8      = dtype{"Int8", 1}
	u8      = dtype{"Uint8", 1}
	i16     = dtype{"Int16", 2}
	u16     = dtype{"Uint16", 2}
	i32     = dtype{"Int32", 4}
	f16     = dtype{"Float16", 2}
	bf16    = dtype{"BFloat16", 2}
	f32     = dtype{"Float32", 4}
	f64     = dtype{"Float64", 8}

	floats = []dtype{f32, f64}
)

// lanes is the number of elements in an AVX2 register.
func (t dtype) lanes() int { return 32 / t.size }

// pick chooses between the 4-byte and the 8-byte form of something.
func pick[T any](t dtype, single, double T) T {
	if t.size == 4 {
		return single
	}
	return double
}

// Predicates of VCMPPS and VCMPPD.
const (
	equal          = operand.U8(0x00)
	unordered      = operand.U8(0x03)
	ordered        = operand.U8(0x07)
	less           = operand.U8(0x11)
	notLessOrEqual = operand.U8(0x16)
	greaterOrEqual = operand.U8(0x1d)
)

type vec = reg.VecPhysical

// register takes a vector register of that many bytes. They are handed out here
// because avo would use the upper sixteen in AVX2 code too.
func (u *unit) register(bytes int) vec {
	spec, count := reg.S256, 16
	if bytes == 64 {
		spec, count = reg.S512, 32
	}
	if u.vectors == count {
		panic("out of vector registers")
	}
	u.vectors++
	return reg.Vector.Lookup(reg.Index(u.vectors-1), spec).(vec)
}

func (u *unit) ymm() vec { return u.register(32) }

// zeros takes n cleared registers.
func (u *unit) zeros(n, bytes int) []vec {
	vs := make([]vec, n)
	for i := range vs {
		vs[i] = u.register(bytes)
		if bytes == 64 {
			u.VPXORQ(vs[i], vs[i], vs[i])
		} else {
			u.VPXOR(vs[i], vs[i], vs[i])
		}
	}
	return vs
}

// scope frees the registers that body takes.
func (u *unit) scope(body func()) {
	taken := u.vectors
	body()
	u.vectors = taken
}

// splat takes a register with that pattern in each lane of size bytes.
func (u *unit) splat(pattern uint64, size int) vec {
	for ; size < 8; size *= 2 {
		pattern |= pattern << (8 * size)
	}
	r, v := u.GP64(), u.ymm()
	u.MOVQ(operand.U64(pattern), r)
	u.VMOVQ(r, v.AsX())
	u.VPBROADCASTQ(v.AsX(), v)
	return v
}

func (u *unit) constant(t dtype, x float64) vec {
	return u.splat(pick(t, uint64(math.Float32bits(float32(x))), math.Float64bits(x)), t.size)
}

func (u *unit) signBits(t dtype) vec { return u.splat(1<<(8*t.size-1), t.size) }

func (u *unit) broadcast(t dtype, from operand.Op, v vec) {
	pick(t, u.VBROADCASTSS, u.VBROADCASTSD)(from, v)
}

func (u *unit) compare(t dtype, a vec, predicate operand.U8, b operand.Op, result vec) {
	pick(t, u.VCMPPS, u.VCMPPD)(predicate, b, a, result)
}

// load takes a register and reads exactly that many bytes into it, clearing the rest.
func (u *unit) load(m operand.Mem, bytes int) vec {
	v := u.ymm()
	switch bytes {
	case 1, 2:
		r := u.GP32()
		if bytes == 1 {
			u.MOVBLZX(m, r)
		} else {
			u.MOVWLZX(m, r)
		}
		u.VMOVD(r, v.AsX())
	case 4:
		u.VMOVD(m, v.AsX())
	case 8:
		u.VMOVQ(m, v.AsX())
	case 16:
		u.VMOVUPS(m, v.AsX())
	default:
		u.VMOVUPS(m, v)
	}
	return v
}

// store writes exactly that many bytes of v.
func (u *unit) store(v vec, m operand.Mem, bytes int) {
	switch bytes {
	case 1:
		u.VPEXTRB(operand.U8(0), v.AsX(), m)
	case 2:
		u.VPEXTRW(operand.U8(0), v.AsX(), m)
	case 4:
		u.VMOVD(v.AsX(), m)
	case 8:
		u.VMOVQ(v.AsX(), m)
	case 16:
		u.VMOVUPS(v.AsX(), m)
	default:
		u.VMOVUPS(v, m)
	}
}

// loadAs takes a register and reads n elements into it, as float32 or float64.
func (u *unit) loadAs(to, from dtype, m operand.Mem, n int) vec {
	if from == f32 && to == f64 && n == f64.lanes() {
		v := u.ymm()
		u.VCVTPS2PD(m, v) // from memory it needs no shuffle
		return v
	}
	v := u.load(m, n*from.size)
	switch from {
	case boolean:
		u.VPMOVZXBD(v.AsX(), v)
		u.scope(func() { u.VPCMPGTD(u.zeros(1, 32)[0], v, v) })
		u.VPSRLD(operand.U8(31), v, v)
	case i8:
		u.VPMOVSXBD(v.AsX(), v)
	case u8:
		u.VPMOVZXBD(v.AsX(), v)
	case i16:
		u.VPMOVSXWD(v.AsX(), v)
	case u16:
		u.VPMOVZXWD(v.AsX(), v)
	case f16:
		u.VCVTPH2PS(v.AsX(), v)
	case bf16:
		u.VPMOVZXWD(v.AsX(), v)
		u.VPSLLD(operand.U8(16), v, v)
	}
	switch from {
	case f64:
		if to == f32 {
			u.VCVTPD2PSY(v, v.AsX())
		}
	case f16, bf16, f32:
		if to == f64 {
			u.VCVTPS2PD(v.AsX(), v)
		}
	default:
		if to == f32 {
			u.VCVTDQ2PS(v, v)
		} else {
			u.VCVTDQ2PD(v.AsX(), v)
		}
	}
	return v
}
