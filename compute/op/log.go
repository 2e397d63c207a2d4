package op

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/lane"
)

// logTail is (2 atanh(s) - 2s) / s³ as a function of s², for |s| <= 0.2.
var logTail = series{
	[]float64{0.6666695, 0.3995772, 0.3036235},
	[]float64{
		0.6666666666667271, 0.3999999999616062, 0.2857142939540165, 0.22222138496828575,
		0.18186356142797405, 0.15250188720797095, 0.15368181471163853,
	},
}

// logNearOne is log(1+f), for f in [-0.25, 0.5). That is 2 atanh(s) with s = f / (2+f).
// Writing the first summand, 2s, as f - s*f leaves the rounding of s to a smaller one.
func logNearOne(f lane.Value) lane.Value {
	s := f.Div(f.Add(f.Constant(2)))
	square := s.Mul(s)
	return f.MinusProduct(s, f.MinusProduct(square, logTail.at(square)))
}

// plusDoublings is x + e*ln(2). Both parts of ln(2) are positive, so e may be infinite.
func plusDoublings(x, e lane.Value) lane.Value {
	high, low := ln2(x)
	return x.PlusProduct(e, x.Constant(low)).PlusProduct(e, x.Constant(high))
}

func log(v lane.Operands) lane.Value {
	m, e := v.X.Split()
	return plusDoublings(logNearOne(m.Sub(m.Constant(1))), e)
}

// log1p takes x as it is where 1+x is near 1. Elsewhere the result is large enough to
// bear the rounding of that sum.
func log1p(v lane.Operands) lane.Value {
	k := v.X.Constant
	m, e := v.X.Add(k(1)).Split()
	near := k(-0.25).LessEqual(v.X).And(v.X.Less(k(0.5)))
	fraction := logNearOne(near.Select(v.X, m.Sub(k(1))))
	return near.Select(fraction, plusDoublings(fraction, e))
}

// scalarLog mends Go's Log, which is wrong on amd64 for subnormal numbers.
func scalarLog(e Elements) float64 {
	if e.X < 0x1p-1022 {
		return math.Log(e.X*0x1p60) - 60*math.Ln2
	}
	return math.Log(e.X)
}
