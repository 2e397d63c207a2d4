// Package isa hides the differences between AVX-512, AVX2 and NEON, so that a kernel is
// written once. Arithmetic is that of package lane. A Machine adds memory, loops, and
// what moves data between lanes.
package isa

import (
	"github.com/gemmbatch/gemmbatch/compute/gen/asm"
	"github.com/gemmbatch/gemmbatch/compute/lane"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/simd"
)

// Int is a general register, which holds an integer or a pointer.
type Int = *asm.Reg

// Address is Base + Index*Scale + Offset. Index may be nil.
type Address struct {
	Base, Index   Int
	Scale, Offset int
}

// At is the address in a register.
func At(base Int) Address { return Address{Base: base} }

// Plus is the address that many bytes further on.
func (a Address) Plus(bytes int) Address {
	a.Offset += bytes
	return a
}

// Source is a general register or, if Reg is nil, the number N.
type Source struct {
	Reg Int
	N   int
}

// R is a register as a Source.
func R(r Int) Source { return Source{Reg: r} }

// N is a number as a Source.
func N(n int) Source { return Source{N: n} }

func (s Source) operand() asm.Operand {
	if s.Reg != nil {
		return asm.Format("%s", s.Reg)
	}
	return asm.Format("$%d", s.N)
}

// IntOp changes a general register.
type IntOp uint8

// The changes.
const (
	Move IntOp = iota
	Add
	Sub
	Mul // by a register
	And
	Or
	Xor
	ShiftLeft     // by a number
	ShiftRight    // by a number, and without a sign
	TrailingZeros // of a register that is not 0
)

// Condition compares two signed integers.
type Condition uint8

// The conditions.
const (
	Less Condition = iota
	LessEqual
	Equal
	NotEqual
	GreaterEqual
	Greater
	Disjoint // they have no bit in common
)

// Tail is the first few lanes of a vector: at least one, and not all.
type Tail struct {
	count Int
	mask  *asm.Reg
}

// Machine writes one function for one instruction set.
type Machine interface {
	lane.Renderer
	// Bytes is the size of a vector, a multiple of 16.
	Bytes() int

	// Argument loads a word of the function's arguments, by the name that go vet expects.
	Argument(name string, offset int) Int
	// NewInt is a register that is yet to be set.
	NewInt() Int
	Change(r Int, op IntOp, by Source)
	// Locate sets r to an address.
	Locate(r Int, at Address)
	LoadInt(at Address) Int
	// StoreInt writes the low 4 or 8 bytes.
	StoreInt(r Int, at Address, bytes int)
	// Prefetch starts bringing an address to the second-level cache.
	Prefetch(base Int)
	Label(name string)
	Goto(label string)
	JumpIf(a Int, c Condition, b Source, label string)

	// Pattern has those bytes in each 16 of a vector.
	Pattern(size int, bytes [16]byte) lane.Value
	// Splat has the low bytes of r in each lane.
	Splat(size int, r Int) lane.Value
	// Broadcast has the element at an address in each lane.
	Broadcast(size int, at Address) lane.Value
	// Load reads a power of two of bytes, and the rest of the vector is 0.
	Load(size int, at Address, bytes int) lane.Value
	// Store writes a power of two of bytes.
	Store(v lane.Value, at Address, bytes int)
	Tail(size int, count Int) Tail
	// LoadTail leaves the other lanes 0.
	LoadTail(size int, at Address, t Tail) lane.Value
	StoreTail(v lane.Value, at Address, t Tail)
	// Variable is a copy of v that Set may change.
	Variable(v lane.Value) lane.Value
	// Set gives a variable the value v. Afterwards only the variable may be read.
	Set(variable, v lane.Value)

	// Widen reads n elements, a power of two, into lanes of a wider type. It turns integers
	// into Int32 or Int64, Float16 into Float32, and Int32 or Float32 into Float64.
	Widen(to, from matrix.DType, at Address, n int) lane.Value
	// Convert changes the type of the first lanes: between Int32 and Float32, or between Float32
	// and another float type; Int32 to Float64; or Uint8 to a wider integer. It rounds to nearest even.
	Convert(to, from matrix.DType, v lane.Value) lane.Value
	// Truncate packs the low size bytes of each lane at the start of a vector.
	Truncate(v lane.Value, size int) lane.Value

	// Shuffle gives byte i of each 16 the value of byte order[i].
	Shuffle(v lane.Value, order [16]byte) lane.Value
	// Swap gives byte i the value of byte i^distance.
	Swap(v lane.Value, distance int) lane.Value
	// Zip interleaves blocks of up to 8 bytes of a and b, within each 16 bytes: those of
	// their low halves if half is 0, and those of their high halves if it is 1.
	Zip(a, b lane.Value, block, half int) lane.Value
	// Unzip gathers the even and the odd blocks, first a's and then b's. Blocks of 4 or 8
	// bytes stay within their 16, and blocks of 16 move across the vector.
	Unzip(a, b lane.Value, block int) (even, odd lane.Value)
	// Bits has a bit for each lane of a mask.
	Bits(m lane.Mask) Int

	// MulWide is the two halves of the product of unsigned lanes of 4 bytes with a number.
	MulWide(a lane.Value, by uint32) (high, low lane.Value)
	// IntLess compares signed lanes.
	IntLess(a, b lane.Value) lane.Mask

	// Len is the number of instructions so far.
	Len() int
	// Fits reports whether there are enough registers for them.
	Fits() bool
	// Finish returns the function's assembly.
	Finish() string
}

// Joiner is a Machine whose vectors have 32 bytes.
type Joiner interface {
	// Join is the first 16 bytes of low, and then those of high.
	Join(low, high lane.Value) lane.Value
	// JoinLoad is Join with 16 bytes from memory.
	JoinLoad(low lane.Value, high Address) lane.Value
}

// New starts a function whose arguments take that many bytes, and whose constants go into pool.
func New(level simd.Level, name string, arguments int, pool *Pool) Machine {
	r := registers{Function: asm.NewFunction(name, arguments), pool: pool, bytes: level.Bytes(), patterns: map[[16]byte]*asm.Reg{}}
	if level == simd.NEON {
		return newNEON(r)
	}
	return newX86(r)
}
