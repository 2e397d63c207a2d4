package op

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/lane"
)

// power is exp(y * log|x|). The exponential multiplies the error of its argument by as
// much as 745, so everything up to it has twice the digits. A result that the type holds
// exactly, such as that of whole numbers, comes out exact.
func power(v lane.Operands) lane.Value {
	x, y, k := v.X, v.Y, v.X.Constant
	rough, half := halfLog(x.Abs())
	twice := y.Add(y)
	t := exactProduct(twice, half.high)
	size := expOfSum(sum{t.high, t.low.PlusProduct(twice, half.low)})

	// Out of range the low parts are NaN, and only the sign of the argument matters.
	rough = rough.Mul(twice)
	size = rough.Abs().Less(k(expLimit(x))).Select(size, k(0).Max(rough.Mul(k(math.Inf(1)))))
	size = y.Equal(k(0)).Or(x.Abs().Equal(k(1))).Select(k(1), size)

	whole, halved := y.Rint(), y.Mul(k(0.5))
	odd := whole.Equal(y).And(halved.Rint().NotEqual(halved))
	complexResult := whole.NotEqual(y).And(x.Less(k(0))).And(k(math.Inf(-1)).Less(x))
	return complexResult.Select(x.NaN(), size.Or(odd.Keep(x.SignBit())))
}

// sum is a number held in two parts, of which low is far the smaller.
type sum struct{ high, low lane.Value }

func exactProduct(a, b lane.Value) sum {
	high := a.Mul(b)
	return sum{high, high.Neg().PlusProduct(a, b)}
}

// exactSum needs a to be 0, or to have an exponent at least as large as b's.
func exactSum(a, b lane.Value) sum {
	high := a.Add(b)
	return sum{high, a.Sub(high).Add(b)}
}

// atanhTail is (atanh(s) - s - s³/3) / s⁵ as a function of s², for |s| <= 0.2.
var atanhTail = series{
	[]float64{0.20000196, 0.1426283, 0.11935861},
	[]float64{
		0.19999999999999862, 0.1428571428578864, 0.11111111095629717, 0.0909091076237562,
		0.07692203359274496, 0.06670571266854361, 0.057961931647728816, 0.06285635163408712,
	},
}

// halfLog is log(x)/2: precisely for a positive finite x, and roughly for 0 and Inf too.
// With x = m * 2^e and s = (m-1)/(m+1), it is e*ln(2)/2 + atanh(s).
func halfLog(x lane.Value) (rough lane.Value, precise sum) {
	k := x.Constant
	m, e := x.Split()
	above, below := m.Sub(k(1)), exactSum(k(1), m)
	inverse := k(1).Div(below.high)
	s := above.Mul(inverse)
	lost := above.MinusProduct(s, below.high).MinusProduct(s, below.low).Mul(inverse)

	square := exactProduct(s, s)
	low := lost.PlusProduct(lost, square.high.PlusProduct(square.high, square.high)) // times the slope of atanh
	cube := exactProduct(square.high, s)
	const single, double = 0x1.555556p-2, 0x1.5555555555555p-2
	third, restOfThird := k(lane.Pick(x, single, double)), k(lane.Pick(x, 1./3-single, 1./3-double))
	low = low.PlusProduct(cube.low.PlusProduct(square.low, s), third)
	low = low.PlusProduct(cube.high, restOfThird.PlusProduct(square.high, atanhTail.at(square.high)))
	summand := exactProduct(cube.high, third)
	atanh := exactSum(s, summand.high)
	low = low.Add(summand.low.Add(atanh.low))

	high, rest := ln2(x)
	total := exactSum(e.Mul(k(high/2)), atanh.high)
	return total.high, exactSum(total.high, low.Add(total.low.PlusProduct(e, k(rest/2))))
}

// expOfSum is exp(t), with little more error than its last rounding.
func expOfSum(t sum) lane.Value {
	k := t.high.Constant
	high, low := ln2(t.high)
	n := doublings(t.high)
	r := exactSum(t.high.MinusProduct(n, k(high)), t.low.MinusProduct(n, k(low)))
	first := exactSum(k(1), r.high)
	return first.high.Add(first.low.Add(r.low).PlusProduct(r.high.Mul(r.high), expTail.at(r.high))).Scale(n)
}
