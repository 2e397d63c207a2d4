package isa

import (
	"fmt"

	"github.com/gemmbatch/gemmbatch/compute/gen/asm"
	"github.com/gemmbatch/gemmbatch/compute/lane"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

func (m *neon) Splat(size int, r Int) lane.Value {
	v := m.vector(size)
	m.Emit("VDUP %s, %s", r, m.as(v, size))
	return v
}

// pointer is a register with the address, for the instructions that take no offset.
func (m *neon) pointer(at Address) Int {
	if at.Index == nil && at.Offset == 0 {
		return at.Base
	}
	r := m.NewInt()
	m.Locate(r, at)
	return r
}

func (m *neon) Broadcast(size int, at Address) lane.Value {
	v := m.vector(size)
	m.Emit("VLD1R (%s), [%s]", m.pointer(at), m.as(v, size))
	return v
}

func (m *neon) Load(size int, at Address, bytes int) lane.Value {
	v := m.vector(size)
	if bytes < 4 {
		r := m.NewInt()
		m.Emit("MOV%sU %s, %s", laneLetter(bytes), m.memory(at), r)
		m.Emit("FMOVS %s, F%s", r, m.reg(v))
	} else {
		m.Emit("FMOV%s %s, F%s", laneLetter(bytes), m.memory(at), m.reg(v))
	}
	return v
}

func (m *neon) Store(v lane.Value, at Address, bytes int) {
	if bytes < 4 {
		m.StoreInt(m.firstLane(v), at, bytes)
	} else {
		m.Emit("FMOV%s F%s, %s", laneLetter(bytes), m.reg(v), m.memory(at))
	}
}

func (m *neon) firstLane(v lane.Value) Int {
	r := m.NewInt()
	m.Emit("FMOVS F%s, %s", m.reg(v), r)
	return r
}

func (m *neon) Tail(_ int, count Int) Tail { return Tail{count: count} }

// laterLanes visits the lanes of a tail after the first, one by one, as there are no masked moves.
func (m *neon) laterLanes(v lane.Value, at Address, t Tail, visit func(element asm.Operand, pointer Int)) {
	if v.Size == 8 {
		return
	}
	m.tails++
	end := fmt.Sprint("tail", m.tails)
	for i := 1; i < 3; i++ {
		m.JumpIf(t.count, Equal, N(i), end)
		visit(asm.Format("V%s.S[%d]", m.reg(v), i), m.pointer(at.Plus(4*i)))
	}
	m.Label(end)
}

func (m *neon) LoadTail(size int, at Address, t Tail) lane.Value {
	v := m.Load(size, at, size)
	m.laterLanes(v, at, t, func(element asm.Operand, pointer Int) { m.Emit("VLD1 (%s), %s", pointer, element) })
	return v
}

func (m *neon) StoreTail(v lane.Value, at Address, t Tail) {
	m.Store(v, at, v.Size)
	m.laterLanes(v, at, t, func(element asm.Operand, pointer Int) { m.Emit("VST1 %s, (%s)", element, pointer) })
}

func (m *neon) Widen(to, from matrix.DType, at Address, n int) lane.Value {
	return m.Convert(to, from, m.Load(from.Size(), at, n*from.Size()))
}

func (m *neon) Convert(to, from matrix.DType, v lane.Value) lane.Value {
	switch {
	case !from.IsFloat():
		for size := from.Size(); size < to.Size(); size *= 2 {
			v = m.encode(asm.Extend(size, signed(from)), 4, v)
		}
		if to.IsFloat() {
			v = m.encode(asm.SCVTF, to.Size(), v)
		}
	case !to.IsFloat():
		v = m.encode(asm.FCVTNS, from.Size(), v)
	case to.Size() > from.Size():
		v = m.encode(asm.FCVTL, to.Size(), v)
	default:
		v = m.encode(asm.FCVTN, from.Size(), v)
	}
	v.Size = to.Size()
	return v
}

func (m *neon) Truncate(v lane.Value, size int) lane.Value {
	v = m.Shuffle(v, lowBytes(v.Size, size))
	v.Size = size
	return v
}

func (m *neon) Shuffle(v lane.Value, order [16]byte) lane.Value {
	result := m.vector(v.Size)
	m.Emit("VTBL %s, [%s], %s", m.as(m.Pattern(1, order), 1), m.as(v, 1), m.as(result, 1))
	return result
}

func (m *neon) Swap(v lane.Value, distance int) lane.Value { return swapWithin16(m, v, distance) }

func (m *neon) Zip(a, b lane.Value, block, half int) lane.Value {
	return m.compute(fmt.Sprint("VZIP", half+1), block, a, b)
}

func (m *neon) Unzip(a, b lane.Value, block int) (even, odd lane.Value) {
	return m.compute("VUZP1", block, a, b), m.compute("VUZP2", block, a, b)
}

// Bits gives each lane its own bit, and adds them up.
func (m *neon) Bits(mask lane.Mask) Int {
	var weights [16]byte
	for i := range 16 / mask.Size {
		weights[i*mask.Size] = 1 << i
	}
	sum := m.vector(4)
	m.Emit("VADDV %s, V%s", m.as(mask.Keep(m.Pattern(mask.Size, weights)), 4), m.reg(sum))
	return m.firstLane(sum)
}
