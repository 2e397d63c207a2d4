package op

import (
	"math"
	"math/bits"

	"github.com/gemmbatch/gemmbatch/compute/lane"
)

// sinTail is (sin(r) - r) / r³, and cosTail is (cos(r) - 1) / r², as functions of r², for |r| <= 0.83.
var (
	sinTail = series{
		[]float64{-0.1666665, 0.008331841, -0.00019473866},
		[]float64{
			-0.16666666666666596, 0.008333333333313746, -0.00019841269823039838,
			2.7557311405312006e-06, -2.5050409908902226e-08, 1.5877185219601833e-10,
		},
	}
	cosTail = series{
		[]float64{-0.5, 0.041666638, -0.0013886951, 2.4392235e-05},
		[]float64{
			-0.5, 0.04166666666666652, -0.0013888888888860668, 2.4801587281399694e-05,
			-2.755731210547284e-07, 2.0875429248195606e-09, -1.1344985466368394e-11,
		},
	}
)

// π/2 is the sum of three float32 or of three float64.
const (
	quarterTurn      = math.Pi / 2
	single1, single2 = 0x1.921fb6p0, -0x1.777a5cp-25
	double1, double2 = 0x1.921fb54442d18p0, 0x1.1a62633145c07p-54
	single3, double3 = quarterTurn - single1 - single2, quarterTurn - double1 - double2
)

func sin(v lane.Operands) lane.Value { return sine(v.X.Abs(), 0).Xor(v.X.SignBit()) }
func cos(v lane.Operands) lane.Value { return sine(v.X.Abs(), 1) }

// sine is sin(x + ahead*π/2) for x >= 0, or NaN where x is too large for three parts of π/2.
func sine(x lane.Value, ahead float64) lane.Value {
	k, top := x.Constant, 8*x.Size-1
	x = x.Less(k(lane.Pick(x, 0x1p20, 0x1p45))).Select(x, x.NaN())
	shifter := k(x.Shifter() + ahead)
	quadrant := shifter.PlusProduct(x, k(1/quarterTurn)) // in the low bits
	n := quadrant.Sub(shifter)
	for _, part := range lane.Pick(x, [3]float64{single1, single2, single3}, [3]float64{double1, double2, double3}) {
		x = x.MinusProduct(n, k(part))
	}
	square := x.Mul(x)
	even := x.PlusProduct(x.Mul(square), sinTail.at(square))
	odd := k(1).PlusProduct(square, cosTail.at(square))
	isOdd := quadrant.ShiftLeft(top).Or(k(1)).Less(k(0))
	return isOdd.Select(odd, even).Xor(quadrant.ShiftLeft(top - 1).SignBit())
}

// scalarSine is sin(x + ahead*π/2). Beyond π/4, Go's Sin and Cos lose digits near their zeros.
func scalarSine(x float64, ahead uint64) float64 {
	quadrant, r := uint64(0), x
	if size := math.Abs(x); size > math.Pi/4 && size <= math.MaxFloat64 {
		if quadrant, r = quarterTurns(size); x < 0 {
			quadrant, r = -quadrant, -r
		}
	}
	switch (quadrant + ahead) % 4 {
	case 0:
		return math.Sin(r)
	case 1:
		return math.Cos(r)
	case 2:
		return -math.Sin(r)
	}
	return -math.Cos(r)
}

// twoOverPi is the bits of 2/π, from 64 places before the point.
var twoOverPi = [...]uint64{
	0, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
	0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41,
	0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7,
	0x4f463f669e5fea2d, 0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
}

// quarterTurns returns n, modulo 4, and r such that a finite x > π/4 is n*π/2 + r. This is
// Payne and Hanek's method: bits of 2/π that would add only whole turns are left out.
func quarterTurns(x float64) (n uint64, r float64) {
	fraction, exponent := math.Frexp(x)
	mantissa, first := uint64(fraction*0x1p53), exponent-53+62 // the bit that makes the product's top bit worth 2
	word := func(i int) uint64 {
		i += first / 64
		return twoOverPi[i]<<(first%64) | twoOverPi[i+1]>>(64-first%64)
	}
	lowCarry, low := bits.Mul64(mantissa, word(2))
	middleCarry, middle := bits.Mul64(mantissa, word(1))
	middle, carry := bits.Add64(middle, lowCarry, 0)
	high := mantissa*word(0) + middleCarry + carry

	n, high, low = high>>62, high<<2|middle>>62, middle<<2|low>>62
	sign := 1.0
	if high>>63 != 0 { // the next quarter turn is nearer
		n, high, low, sign = n+1, ^high, ^low, -1
	}
	const dropped = 1<<11 - 1 // so that float64 holds the rest
	most, rest := float64(high&^dropped), float64(high&dropped)+float64(low)*0x1p-64
	return n, sign * 0x1p-64 * math.FMA(most, double1, rest*double1+most*double2)
}
