package number

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// powersOfFive has those that fit in 64 bits.
var powersOfFive = [...]uint64{
	1, 5, 25, 125, 625, 3125, 15625, 78125, 390625, 1953125, 9765625, 48828125, 244140625, 1220703125, 6103515625,
	30517578125, 152587890625, 762939453125, 3814697265625, 19073486328125, 95367431640625, 476837158203125,
	2384185791015625, 11920928955078125, 59604644775390625, 298023223876953125, 1490116119384765625, 7450580596923828125,
}

// float is the float64 nearest to one fixed-point number, and whether the number
// is above 2^53 in size, given that it is whole.
func (t Type) float(stored []byte) (x float64, above bool) {
	high, low, negative, ok := t.magnitude(stored)
	if !ok || t.scale < 0 || int(t.scale) >= len(powersOfFive) {
		exact := t.exact(stored)
		x, _ = exact.Float64()
		return x, exact.Num().CmpAbs(big.NewInt(matrix.MaxWhole)) > 0
	}
	if x = quotient(high, low, int(t.scale)); negative {
		x = -x
	}
	return x, high != 0 || low > matrix.MaxWhole
}

// magnitude splits a stored integer into its size and sign, if 128 bits hold it.
func (t Type) magnitude(stored []byte) (high, low uint64, negative, ok bool) {
	le := binary.LittleEndian
	var fill uint64
	if negative = t.signed() && stored[len(stored)-1] >= 0x80; negative {
		fill = math.MaxUint64
	}
	switch ok = true; len(stored) {
	case 4:
		high, low = fill, fill<<32|uint64(le.Uint32(stored))
	case 8:
		high, low = fill, le.Uint64(stored)
	case maxSize:
		ok = le.Uint64(stored[16:]) == fill && le.Uint64(stored[24:]) == fill && (stored[15] >= 0x80) == negative
		fallthrough
	default:
		high, low = le.Uint64(stored[8:]), le.Uint64(stored)
	}
	low, borrow := bits.Sub64(low^fill, fill, 0)
	high, _ = bits.Sub64(high^fill, fill, borrow)
	return high, low, negative, ok
}

// quotient is a 128-bit integer over 10^scale, rounded once. So the decimal 0.1 is
// the same float64 as the text, which multiplying by a rounded power would not give.
func quotient(high, low uint64, scale int) float64 {
	const exactPowers = 22 // of ten, in float64
	if high == 0 && low <= matrix.MaxWhole && (scale <= exactPowers || low == 0) {
		return float64(int64(low)) / math.Pow10(scale)
	}
	// 10^scale is 5^scale shifted. With the top bits of both sides set, and the
	// dividend then halved, the quotient has 63 or 64 bits.
	exponent := 1 - scale
	if high == 0 {
		high, low, exponent = low, 0, exponent-64
	}
	up, divisorUp := bits.LeadingZeros64(high), bits.LeadingZeros64(powersOfFive[scale])
	high, low = high<<up|low>>(64-up), low<<up
	q, remainder := bits.Div64(high>>1, high<<63|low>>1, powersOfFive[scale]<<divisorUp)
	if remainder|low&1 != 0 {
		q |= 1 // far below the bits that are kept, so it only breaks ties
	}
	return math.Ldexp(float64(q), exponent-up+divisorUp)
}

// exact is the value of one stored integer or fixed-point number.
func (t Type) exact(stored []byte) *big.Rat {
	return new(big.Rat).Mul(new(big.Rat).SetInt(t.integer(stored)), powerOfTen(-int(t.scale)))
}

func (t Type) integer(stored []byte) *big.Int {
	bigEndian := slices.Clone(stored)
	slices.Reverse(bigEndian)
	n := new(big.Int).SetBytes(bigEndian)
	if t.signed() && bigEndian[0] >= 0x80 {
		n.Sub(n, rangeOf(t))
	}
	return n
}

// rangeOf is how many integers a type can store.
func rangeOf(t Type) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(8*t.Size())) }

func powerOfTen(exponent int) *big.Rat {
	power := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(exponent, -exponent))), nil))
	if exponent < 0 {
		power.Inv(power)
	}
	return power
}
