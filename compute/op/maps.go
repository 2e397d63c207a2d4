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
	Power = define(&Maps, Map{
		Name: "power", Symbol: "**", Level: Exponent, Operands: two, Type: Whole,
		Scalar: func(e Elements) float64 { return math.Pow(e.X, e.Y) },
	})
)

// Comparisons and logic.
var (
	Less = define(&Maps, Map{
		Name: "less", Symbol: "<", Level: Comparison, Operands: two, Type: Testing,
		Scalar: func(e Elements) float64 { return truth(e.X < e.Y) },
	})
	LessEqual = define(&Maps, Map{
		Name: "less_equal", Symbol: "<=", Level: Comparison, Operands: two, Type: Testing,
		Scalar: func(e Elements) float64 { return truth(e.X <= e.Y) },
	})
	Greater = define(&Maps, Map{
		Name: "greater", Symbol: ">", Level: Comparison, Operands: two, Type: Testing,
		Scalar: func(e Elements) float64 { return truth(e.X > e.Y) },
	})
	GreaterEqual = define(&Maps, Map{
		Name: "greater_equal", Symbol: ">=", Level: Comparison, Operands: two, Type: Testing,
		Scalar: func(e Elements) float64 { return truth(e.X >= e.Y) },
	})
	Equal = define(&Maps, Map{
		Name: "equal", Symbol: "==", Level: Comparison, Operands: two, Type: Testing,
		Scalar: func(e Elements) float64 { return truth(e.X == e.Y) },
	})
	NotEqual = define(&Maps, Map{
		Name: "not_equal", Symbol: "!=", Level: Comparison, Operands: two, Type: Testing,
		Scalar: func(e Elements) float64 { return truth(e.X != e.Y) },
	})
	And = define(&Maps, Map{
		Name: "logical_and", Symbol: "&", Level: Conjunction, Operands: two, Type: Logical,
		Scalar: func(e Elements) float64 { return truth(e.X != 0 && e.Y != 0) },
	})
	Or = define(&Maps, Map{
		Name: "logical_or", Symbol: "|", Level: Disjunction, Operands: two, Type: Logical,
		Scalar: func(e Elements) float64 { return truth(e.X != 0 || e.Y != 0) },
	})
	Not = define(&Maps, Map{
		Name: "logical_not", Symbol: "~", Level: Prefix, Operands: one, Type: Logical,
		Scalar: func(e Elements) float64 { return truth(e.X == 0) },
	})
	_ = define(&Maps, Map{
		Name: "isnan", Operands: one, Type: Testing,
		Scalar: func(e Elements) float64 { return truth(math.IsNaN(e.X)) },
	})
	_ = define(&Maps, Map{
		Name: "isfinite", Operands: one, Type: Testing,
		Scalar: func(e Elements) float64 { return truth(math.Abs(e.X) <= e.Largest) },
	})
)

// Choices.
var (
	Maximum = define(&Maps, Map{
		Name: "maximum", Operands: two, Type: Picking,
		Scalar: func(e Elements) float64 { return choose(e.X > e.Y || math.IsNaN(e.X), e.X, e.Y) },
	})
	Minimum = define(&Maps, Map{
		Name: "minimum", Operands: two, Type: Picking,
		Scalar: func(e Elements) float64 { return choose(e.X < e.Y || math.IsNaN(e.X), e.X, e.Y) },
	})
	Where = define(&Maps, Map{
		Name: "where", Operands: []string{"condition", "A", "B"}, Type: Choosing,
		Scalar: func(e Elements) float64 { return choose(e.X != 0, e.Y, e.Z) },
	})
)

// Signs and rounding.
var (
	_ = define(&Maps, Map{
		Name: "sign", Operands: one, Type: Whole,
		Scalar: func(e Elements) float64 { return choose(math.IsNaN(e.X), e.X, truth(e.X > 0)-truth(e.X < 0)) },
	})
	_ = define(&Maps, Map{
		Name: "abs", Operands: one, Type: Whole,
		Scalar: func(e Elements) float64 { return math.Abs(e.X) },
	})
	_ = define(&Maps, Map{
		Name: "floor", Operands: one, Type: Whole,
		Scalar: func(e Elements) float64 { return math.Floor(e.X) },
	})
	_ = define(&Maps, Map{
		Name: "ceil", Operands: one, Type: Whole,
		Scalar: func(e Elements) float64 { return math.Ceil(e.X) },
	})
	Rint = define(&Maps, Map{
		Name: "rint", Operands: one, Type: Whole,
		Scalar: func(e Elements) float64 { return math.RoundToEven(e.X) },
	})
)

// Transcendental functions.
var (
	_ = define(&Maps, Map{
		Name: "exp", Operands: one, Type: Fractional,
		Scalar: func(e Elements) float64 { return math.Exp(e.X) },
	})
	_ = define(&Maps, Map{
		Name: "log", Operands: one, Type: Fractional,
		Scalar: func(e Elements) float64 { return math.Log(e.X) },
	})
	_ = define(&Maps, Map{
		Name: "log1p", Operands: one, Type: Fractional,
		Scalar: func(e Elements) float64 { return math.Log1p(e.X) },
	})
	_ = define(&Maps, Map{
		Name: "sin", Operands: one, Type: Fractional,
		Scalar: func(e Elements) float64 { return math.Sin(e.X) },
	})
	_ = define(&Maps, Map{
		Name: "cos", Operands: one, Type: Fractional,
		Scalar: func(e Elements) float64 { return math.Cos(e.X) },
	})
	_ = define(&Maps, Map{
		Name: "tanh", Operands: one, Type: Fractional,
		Scalar: func(e Elements) float64 { return math.Tanh(e.X) },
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

func choose(condition bool, yes, no float64) float64 {
	if condition {
		return yes
	}
	return no
}

func truth(condition bool) float64 { return choose(condition, 1, 0) }
