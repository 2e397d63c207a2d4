package op

import "math"

var (
	one = []string{"A"}
	two = []string{"A", "B"}
)

// Arithmetic.
var (
	Add = define(&Maps, Map{
		Name: "add", Symbol: "+", Level: Additive, Operands: two, Type: Whole,
		Scalar: func(e Elements) float64 { return e.X + e.Y },
	})
	Subtract = define(&Maps, Map{
		Name: "subtract", Symbol: "-", Level: Additive, Operands: two, Type: Whole,
		Scalar: func(e Elements) float64 { return e.X - e.Y },
	})
	Multiply = define(&Maps, Map{
		Name: "multiply", Symbol: "*", Level: Multiplicative, Operands: two, Type: Whole,
		Scalar: func(e Elements) float64 { return e.X * e.Y },
	})
	Divide = define(&Maps, Map{
		Name: "divide", Symbol: "/", Level: Multiplicative, Operands: two, Type: Fractional,
		Scalar: func(e Elements) float64 { return e.X / e.Y },
	})
	Negative = define(&Maps, Map{
		Name: "negative", Symbol: "-", Level: Prefix, Operands: one, Type: Whole,
		Scalar: func(e Elements) float64 { return -e.X },
	})
	Sqrt = define(&Maps, Map{
		Name: "sqrt", Operands: one, Type: Fractional,
		Scalar: func(e Elements) float64 { return math.Sqrt(e.X) },
	})
)

// Missing values.
var (
	_ = define(&Maps, Map{
		Name: "nan_to_num", Operands: one, Type: Whole,
		Scalar: func(e Elements) float64 {
			if math.IsNaN(e.X) {
				return 0
			}
			return max(-e.Largest, min(e.X, e.Largest))
		},
	})
	// Missing is NaN where A equals B, and A elsewhere.
	Missing = define(&Maps, Map{
		Name: "missing", Hidden: true, Operands: two, Type: Whole,
		Scalar: func(e Elements) float64 {
			if e.X == e.Y {
				return math.NaN()
			}
			return e.X
		},
	})
)
