package lane

import "math"

// Pick chooses by whether the lane is a float32 or a float64.
func Pick[T any](like Value, single, double T) T {
	if like.Size == 4 {
		return single
	}
	return double
}

// Bits is a constant of a's size with those bits.
func (a Value) Bits(bits uint64) Value {
	a.Ref = a.Renderer.Constant(a.Size, bits&Pick[uint64](a, math.MaxUint32, math.MaxUint64))
	return a
}

// Constant is x, rounded to a's size.
func (a Value) Constant(x float64) Value { return a.Bits(a.bitsOf(x)) }

func (a Value) bitsOf(x float64) uint64 {
	return Pick(a, uint64(math.Float32bits(float32(x))), math.Float64bits(x))
}

// NaN is NumPy's nan, in a's size. Go's has another bit set.
func (a Value) NaN() Value { return a.Bits(Pick[uint64](a, 0x7fc<<20, 0x7ff8<<48)) }

// Largest is the largest finite number of a's size.
func (a Value) Largest() float64 { return Pick(a, math.MaxFloat32, math.MaxFloat64) }

func (a Value) fractionBits() int { return Pick(a, 23, 52) }
func (a Value) bias() float64     { return Pick(a, 127., 1023.) }
func (a Value) signBit() uint64   { return 1 << (8*a.Size - 1) }

// Shifter is a number so large that its last bit is worth 1. Adding it to a far smaller
// one rounds that to a whole number, which the low bits of the sum hold as an integer.
func (a Value) Shifter() float64 { return Pick(a, 0x1.8p23, 0x1.8p52) }

// Neg is -a.
func (a Value) Neg() Value { return a.Xor(a.Bits(a.signBit())) }

// Abs is |a|.
func (a Value) Abs() Value { return a.And(a.Bits(^a.signBit())) }

// SignBit is -0 if a has its sign bit set, and else 0.
func (a Value) SignBit() Value { return a.And(a.Bits(a.signBit())) }

// IsNaN is set where a is NaN.
func (a Value) IsNaN() Mask { return Mask(a.apply(NotEqual, a.Ref, 0)) }

// NotNaN is set where a is not NaN.
func (a Value) NotNaN() Mask { return Mask(a.apply(Equal, a.Ref, 0)) }

// NonZero is set where a is not 0.
func (a Value) NonZero() Mask { return a.NotEqual(a.Constant(0)) }

// Clamp is the nearest number from low to high. NaN stays NaN.
func (a Value) Clamp(low, high float64) Value { return a.Constant(high).Min(a.Constant(low).Max(a)) }

// Truth is 1 where m is set, and 0 elsewhere.
func (m Mask) Truth() Value { return m.Keep(Value(m).Constant(1)) }

// Polynomial is c[0] + c[1]*a + c[2]*a² and so on.
func (a Value) Polynomial(c []float64) Value {
	sum := a.Constant(c[len(c)-1])
	for i := len(c) - 2; i >= 0; i-- {
		sum = a.Constant(c[i]).PlusProduct(sum, a)
	}
	return sum
}

// Exp2 is 2^a, for a whole a that makes it a normal number.
func (a Value) Exp2() Value {
	return a.Add(a.Constant(a.Shifter() + a.bias())).ShiftLeft(a.fractionBits())
}

// Scale is a * 2^n, for an a near 1 and a whole n of up to twice the normal exponents.
func (a Value) Scale(n Value) Value {
	if a.Renderer.HasShortcuts() {
		return a.apply(Scale, n.Ref, 0)
	}
	// Each of two factors takes half of n, so that only the last product can leave the range.
	both := n.Add(a.Constant(a.Shifter() + 2*a.bias()))
	first := both.ShiftRight(1)
	return a.Mul(first.ShiftLeft(a.fractionBits())).Mul(both.IntSub(first).ShiftLeft(a.fractionBits()))
}

// Split returns m in [0.75, 1.5) and a whole e such that a is m * 2^e. For 0 and Inf, m is 1
// and e is infinite. For NaN and negative numbers, one of them is NaN.
func (a Value) Split() (m, e Value) {
	k := a.Constant
	if a.Renderer.HasShortcuts() {
		m = a.apply(Mantissa, 0, 0)
		return m, a.apply(Exponent, 0, 0).Add(m.Less(k(1)).Truth())
	}
	fraction, lowest := a.fractionBits(), a.bitsOf(0.75)
	subnormal := a.Less(k(Pick(a, 0x1p-126, 0x1p-1022)))
	// The sum carries into the exponent just where the mantissa is 1.5 or more.
	sum := subnormal.Select(a.Abs().Mul(k(0x1p60)), a).IntAdd(a.Bits(a.bitsOf(1) - lowest))
	m = sum.And(a.Bits(1<<fraction - 1)).IntAdd(a.Bits(lowest))
	e = sum.ShiftRight(fraction).Or(k(a.Shifter())).Sub(k(a.Shifter() + a.bias())).Sub(subnormal.Keep(k(60)))
	e = a.LessEqual(k(a.Largest())).Select(e, a)
	return m, a.LessEqual(k(0)).Select(a.Equal(k(0)).Select(k(math.Inf(-1)), a.NaN()), e)
}
