package op

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/lane"
)

// series has a polynomial's coefficients, lowest first, for float32 and for float64. They
// minimise the largest relative error of the function that the polynomial is part of.
type series struct{ single, double []float64 }

func (s *series) at(x lane.Value) lane.Value { return x.Polynomial(lane.Pick(x, s.single, s.double)) }

// expTail is (exp(r) - 1 - r) / r², for |r| <= ln(2)/2.
var expTail = series{
	[]float64{0.49999997, 0.16666546, 0.041667435, 0.008366259, 0.001387065},
	[]float64{
		0.5000000000000006, 0.16666666666666646, 0.04166666666657619, 0.008333333333362059, 0.001388888893142517,
		0.00019841269766154352, 2.4801505563789026e-05, 2.755737302916321e-06, 2.7625908063640064e-07, 2.506295426807418e-08,
	},
}

// ln2 is the sum of two parts. The first is short enough that any exponent times it is exact.
func ln2(like lane.Value) (high, low float64) {
	const single, double = 0x1.62e4p-1, 0x1.62e42fefa38p-1
	return lane.Pick(like, single, double), lane.Pick(like, math.Ln2-single, math.Ln2-double)
}

// expLimit is a size of x beyond which exp(x) is 0 or Inf.
func expLimit(like lane.Value) float64 { return lane.Pick(like, 110., 750.) }

// doublings is the whole number nearest to x / ln(2).
func doublings(x lane.Value) lane.Value {
	shifter := x.Constant(x.Shifter())
	return shifter.PlusProduct(x, x.Constant(math.Log2E)).Sub(shifter)
}

// reduceByLn2 returns a whole n and a small r such that exp(x) is 2^n * exp(r).
func reduceByLn2(x lane.Value) (n, r lane.Value) {
	high, low := ln2(x)
	n = doublings(x)
	return n, x.MinusProduct(n, x.Constant(high)).MinusProduct(n, x.Constant(low))
}

func exp(v lane.Operands) lane.Value {
	one := v.X.Constant(1)
	n, r := reduceByLn2(v.X.Clamp(-expLimit(v.X), expLimit(v.X)))
	return one.PlusProduct(one.PlusProduct(expTail.at(r), r), r).Scale(n)
}

// scalarExp mends Go's Exp, which overflows too soon on amd64.
func scalarExp(e Elements) float64 {
	if e.X > 709 {
		return math.Exp(e.X-1) * math.E
	}
	return math.Exp(e.X)
}

// tanh is t / (t+2), where t is exp(2|x|) - 1, found without cancellation.
func tanh(v lane.Operands) lane.Value {
	const flat = 20 // from here on the result rounds to 1
	k := v.X.Constant
	size := k(flat).Min(v.X.Abs())
	n, r := reduceByLn2(size.Add(size))
	small, scale := r.PlusProduct(expTail.at(r), r.Mul(r)), n.Exp2()
	t := scale.Sub(k(1)).PlusProduct(small, scale)
	return t.Div(t.Add(k(2))).Or(v.X.SignBit())
}
