// Package lane describes arithmetic on one lane of a vector, in a few primitives that
// every processor has. A description is ordinary Go that calls the methods of Value, and
// each call goes to a Renderer, which writes the instruction or does the arithmetic.
// A description cannot branch on a lane: it computes both sides and selects.
package lane

// Op is a primitive. Its operands a, b and c are lanes of one size, 4 or 8 bytes, whose
// bits it reads as floats or as integers.
type Op uint8

// The primitives.
const (
	// IEEE 754 arithmetic, rounded once.
	Add Op = iota
	Sub
	Mul
	Div
	PlusProduct  // a + b*c
	MinusProduct // a - b*c
	Sqrt
	Floor
	Ceil
	Rint // to the nearest whole number, and ties to even
	Max  // a if a > b, else b
	Min  // a if a < b, else b

	// Comparisons give a Mask. NaN is unequal to everything.
	Less
	LessEqual
	Equal
	NotEqual
	Both   // of two masks
	Either // of two masks
	Select // b where the mask a is set, else c
	Keep   // b where the mask a is set, else 0

	// Bits and integers. The b of a shift is the count itself, and zeros come in.
	And
	Or
	Xor
	IntAdd
	IntSub
	ShiftLeft
	ShiftRight

	// Shortcuts, which are built from the rest for a Renderer that lacks them.
	Scale    // a * 2^b
	Exponent // floor(log2 |a|)
	Mantissa // a over the power of two that brings it into [0.75, 1.5)
)

// Ref is a Renderer's name for a result.
type Ref uint64

// Renderer turns primitives into code or into numbers.
type Renderer interface {
	Constant(size int, bits uint64) Ref
	Render(op Op, size int, a, b, c Ref) Ref
	// HasShortcuts reports whether Render takes Scale, Exponent and Mantissa.
	HasShortcuts() bool
}

// Value is the bits of a lane.
type Value struct {
	Renderer Renderer
	Size     int // bytes
	Ref      Ref
}

// Mask is true or false for a lane.
type Mask Value

// Operands is one lane of each operand of a function.
type Operands struct{ X, Y, Z Value }

func (a Value) apply(op Op, b, c Ref) Value {
	a.Ref = a.Renderer.Render(op, a.Size, a.Ref, b, c)
	return a
}

// Add is a + b.
func (a Value) Add(b Value) Value { return a.apply(Add, b.Ref, 0) }

// Sub is a - b.
func (a Value) Sub(b Value) Value { return a.apply(Sub, b.Ref, 0) }

// Mul is a * b.
func (a Value) Mul(b Value) Value { return a.apply(Mul, b.Ref, 0) }

// Div is a / b.
func (a Value) Div(b Value) Value { return a.apply(Div, b.Ref, 0) }

// PlusProduct is a + b*c, rounded once.
func (a Value) PlusProduct(b, c Value) Value { return a.apply(PlusProduct, b.Ref, c.Ref) }

// MinusProduct is a - b*c, rounded once.
func (a Value) MinusProduct(b, c Value) Value { return a.apply(MinusProduct, b.Ref, c.Ref) }

// Sqrt is the square root.
func (a Value) Sqrt() Value { return a.apply(Sqrt, 0, 0) }

// Floor rounds down.
func (a Value) Floor() Value { return a.apply(Floor, 0, 0) }

// Ceil rounds up.
func (a Value) Ceil() Value { return a.apply(Ceil, 0, 0) }

// Rint rounds to the nearest whole number, and ties to even.
func (a Value) Rint() Value { return a.apply(Rint, 0, 0) }

// Max is the larger, or b if either is NaN.
func (a Value) Max(b Value) Value { return a.apply(Max, b.Ref, 0) }

// Min is the smaller, or b if either is NaN.
func (a Value) Min(b Value) Value { return a.apply(Min, b.Ref, 0) }

// Less is a < b.
func (a Value) Less(b Value) Mask { return Mask(a.apply(Less, b.Ref, 0)) }

// LessEqual is a <= b.
func (a Value) LessEqual(b Value) Mask { return Mask(a.apply(LessEqual, b.Ref, 0)) }

// Equal is a == b.
func (a Value) Equal(b Value) Mask { return Mask(a.apply(Equal, b.Ref, 0)) }

// NotEqual is a != b.
func (a Value) NotEqual(b Value) Mask { return Mask(a.apply(NotEqual, b.Ref, 0)) }

// And is set where both are.
func (m Mask) And(n Mask) Mask { return Mask(Value(m).apply(Both, n.Ref, 0)) }

// Or is set where either is.
func (m Mask) Or(n Mask) Mask { return Mask(Value(m).apply(Either, n.Ref, 0)) }

// Select is yes where m is set, and no elsewhere.
func (m Mask) Select(yes, no Value) Value { return Value(m).apply(Select, yes.Ref, no.Ref) }

// Keep is v where m is set, and 0 elsewhere.
func (m Mask) Keep(v Value) Value { return Value(m).apply(Keep, v.Ref, 0) }

// And is the bits that both have.
func (a Value) And(b Value) Value { return a.apply(And, b.Ref, 0) }

// Or is the bits that either has.
func (a Value) Or(b Value) Value { return a.apply(Or, b.Ref, 0) }

// Xor is the bits in which they differ.
func (a Value) Xor(b Value) Value { return a.apply(Xor, b.Ref, 0) }

// IntAdd adds the bits as integers.
func (a Value) IntAdd(b Value) Value { return a.apply(IntAdd, b.Ref, 0) }

// IntSub subtracts the bits as integers.
func (a Value) IntSub(b Value) Value { return a.apply(IntSub, b.Ref, 0) }

// ShiftLeft moves the bits up.
func (a Value) ShiftLeft(count int) Value { return a.apply(ShiftLeft, Ref(count), 0) }

// ShiftRight moves the bits down, and zeros come in.
func (a Value) ShiftRight(count int) Value { return a.apply(ShiftRight, Ref(count), 0) }
