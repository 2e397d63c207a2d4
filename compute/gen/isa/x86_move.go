package isa

import (
	"fmt"

	"github.com/gemmbatch/gemmbatch/compute/gen/asm"
	"github.com/gemmbatch/gemmbatch/compute/lane"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

func (m *x86) Splat(size int, r Int) lane.Value {
	low, v := m.vector(size), m.vector(size)
	m.Emit("VMOVQ %s, %s", r, m.part(low, 16))
	m.Emit("VPBROADCAST%s %s, %s", sizeLetter(size), m.part(low, 16), m.whole(v))
	return v
}

func (m *x86) Broadcast(size int, at Address) lane.Value {
	v := m.vector(size)
	m.Emit("VPBROADCAST%s %s, %s", sizeLetter(size), m.memory(at), m.whole(v))
	return v
}

func x86Move(bytes int) string {
	if bytes <= 8 {
		return "VMOV" + sizeLetter(bytes)
	}
	return "VMOVUPS"
}

func (m *x86) Load(size int, at Address, bytes int) lane.Value {
	v := m.vector(size)
	if bytes < 4 {
		r := m.NewInt()
		m.Emit("MOV%sLZX %s, %s", sizeLetter(bytes), m.memory(at), r)
		m.Emit("VMOVQ %s, %s", r, m.part(v, 16))
	} else {
		m.Emit("%s %s, %s", x86Move(bytes), m.memory(at), m.part(v, bytes))
	}
	return v
}

func (m *x86) Store(v lane.Value, at Address, bytes int) {
	if bytes < 4 {
		m.Emit("VPEXTR%s $0, %s, %s", sizeLetter(bytes), m.part(v, 16), m.memory(at))
	} else {
		m.Emit("%s %s, %s", x86Move(bytes), m.part(v, bytes), m.memory(at))
	}
}

func (m *x86) Tail(size int, count Int) Tail {
	return Tail{mask: m.reg(lane.Value(m.IntLess(Counting(m, size), m.Splat(size, count))))}
}

func (m *x86) LoadTail(size int, at Address, t Tail) lane.Value {
	v := m.vector(size)
	m.Emit(byWidth(m, "VMASKMOV%s %s, Y%s, %s", "VMOVU%s.Z %s, %s, %s"), floatLetters(size), m.memory(at), t.mask, m.whole(v))
	return v
}

func (m *x86) StoreTail(v lane.Value, at Address, t Tail) {
	m.Emit(byWidth(m, "VMASKMOV%s %s, Y%s, %s", "VMOVU%s %s, %s, %s"), floatLetters(v.Size), m.whole(v), t.mask, m.memory(at))
}

// Widen converts straight from memory if it can, which saves a shuffle.
func (m *x86) Widen(to, from matrix.DType, at Address, n int) lane.Value {
	if n*to.Size() < m.bytes {
		return m.Convert(to, from, m.Load(from.Size(), at, n*from.Size()))
	}
	return m.convert(to, from, m.memory(at))
}

func (m *x86) Convert(to, from matrix.DType, v lane.Value) lane.Value {
	return m.convert(to, from, m.part(v, m.bytes*from.Size()/max(to.Size(), from.Size())))
}

func (m *x86) convert(to, from matrix.DType, source asm.Operand) lane.Value {
	letters := map[matrix.DType]string{matrix.Int32: "DQ", matrix.Float16: "PH", matrix.Float32: "PS", matrix.Float64: "PD"}
	mnemonic := "VCVT" + letters[from] + "2" + letters[to]
	switch {
	case !to.IsFloat() && !from.IsFloat():
		mnemonic = map[bool]string{false: "VPMOVZX", true: "VPMOVSX"}[signed(from)] + sizeLetter(from.Size()) + sizeLetter(to.Size())
	case to == matrix.Float16:
		mnemonic += " $0,"
	case from == matrix.Float64:
		mnemonic += byWidth(m, "Y", "")
	}
	v := m.vector(to.Size())
	m.Emit("%s %s, %s", mnemonic, source, m.part(v, m.bytes*to.Size()/max(to.Size(), from.Size())))
	return v
}

func signed(t matrix.DType) bool { return t == matrix.Int8 || t == matrix.Int16 || t == matrix.Int32 }

func (m *x86) Truncate(v lane.Value, size int) lane.Value {
	result := m.vector(size)
	if m.wide() {
		m.Emit("VPMOV%s%s %s, %s", sizeLetter(v.Size), sizeLetter(size), m.whole(v), m.part(result, m.bytes*size/v.Size))
		return result
	}
	halves, high := m.Shuffle(v, lowBytes(v.Size, size)), m.vector(size)
	m.Emit("VEXTRACTI128 $1, %s, %s", m.whole(halves), m.part(high, 16))
	m.Emit("VPUNPCKL%s %s, %s, %s", zipLetters[16*size/v.Size], m.part(high, 16), m.part(halves, 16), m.part(result, 16))
	return result
}

// lowBytes is the order for Shuffle that packs the low bytes of each lane.
func lowBytes(laneSize, size int) (order [16]byte) {
	for i := range 16 / laneSize * size {
		order[i] = byte(i/size*laneSize + i%size)
	}
	return order
}

func (m *x86) Shuffle(v lane.Value, order [16]byte) lane.Value {
	return m.compute("VPSHUFB", m.Pattern(v.Size, order), v)
}

func (m *x86) Swap(v lane.Value, distance int) lane.Value {
	if v = swapWithin16(m, v, distance); distance < 16 {
		return v
	}
	const straight, eachField = 0b11_10_01_00, 0b01_01_01_01 // two bits name the source of each 16 bytes
	return m.compute(byWidth(m, "VPERM2F128 $1,", fmt.Sprintf("VSHUFF64X2 $%#x,", straight^(distance/16*eachField))), v, v)
}

// swapWithin16 is the part of Swap that stays within each 16 bytes.
func swapWithin16(m Machine, v lane.Value, distance int) lane.Value {
	if distance%16 == 0 {
		return v
	}
	var order [16]byte
	for i := range order {
		order[i] = byte(i ^ (distance % 16))
	}
	return m.Shuffle(v, order)
}

var zipLetters = map[int]string{1: "BW", 2: "WD", 4: "DQ", 8: "QDQ"}

func (m *x86) Zip(a, b lane.Value, block, half int) lane.Value {
	return m.compute("VPUNPCK"+"LH"[half:][:1]+zipLetters[block], b, a)
}

func (m *x86) Unzip(a, b lane.Value, block int) (even, odd lane.Value) {
	mnemonic, evens, odds := "VSHUFPS", 0x88, 0xdd
	switch {
	case block == 8:
		return m.Zip(a, b, 8, 0), m.Zip(a, b, 8, 1)
	case block == 16 && m.wide():
		mnemonic = "VSHUFF64X2"
	case block == 16:
		mnemonic, evens, odds = "VPERM2F128", 0x20, 0x31
	}
	return m.compute(fmt.Sprintf("%s $%#x,", mnemonic, evens), b, a), m.compute(fmt.Sprintf("%s $%#x,", mnemonic, odds), b, a)
}

func (m *x86) Join(low, high lane.Value) lane.Value { return m.join(low, m.part(high, 16)) }

func (m *x86) JoinLoad(low lane.Value, high Address) lane.Value { return m.join(low, m.memory(high)) }

func (m *x86) join(low lane.Value, high asm.Operand) lane.Value {
	v := m.vector(low.Size)
	m.Emit("VINSERTI128 $1, %s, %s, %s", high, m.whole(low), m.whole(v))
	return v
}

func (m *x86) Bits(mask lane.Mask) Int {
	r := m.NewInt()
	m.Emit("%s %s, %s", byWidth(m, "VMOVMSK"+floatLetters(mask.Size), "KMOVW"), m.whole(lane.Value(mask)), r)
	return r
}
