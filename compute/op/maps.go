package op

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/lane"
)

var (
	one = []string{"A"}
	two = []string{"A", "B"}
)

type trends = [MostOperands]Trend

// Arithmetic.
var (
	Add = define(&Maps, Map{
		Name: "add", Symbol: "+", Level: Additive, Operands: two, Type: Whole,
		Trends:  trends{Rises, Rises},
		Inverse: func(r, other float64, _ int) float64 { return r - other },
		Scalar:  func(e Elements) float64 { return e.X + e.Y },
		Lanes:   func(v lane.Operands) lane.Value { return v.X.Add(v.Y) },
	})
	Subtract = define(&Maps, Map{
		Name: "subtract", Symbol: "-", Level: Additive, Operands: two, Type: Whole,
		Trends:  trends{Rises, Falls},
		Inverse: func(r, other float64, operand int) float64 { return choose(operand == 0, other+r, other-r) },
		Scalar:  func(e Elements) float64 { return e.X - e.Y },
		Lanes:   func(v lane.Operands) lane.Value { return v.X.Sub(v.Y) },
	})
	Multiply = define(&Maps, Map{
		Name: "multiply", Symbol: "*", Level: Multiplicative, Operands: two, Type: Whole,
		Trends:  trends{WithOther, WithOther},
		Inverse: func(r, other float64, _ int) float64 { return r / other },
		Scalar:  func(e Elements) float64 { return e.X * e.Y },
		Lanes:   func(v lane.Operands) lane.Value { return v.X.Mul(v.Y) },
	})
	Divide = define(&Maps, Map{
		Name: "divide", Symbol: "/", Level: Multiplicative, Operands: two, Type: Fractional, Cost: 1.3,
		Trends:  trends{WithOther},
		Inverse: func(r, other float64, _ int) float64 { return r * other },
		Scalar:  func(e Elements) float64 { return e.X / e.Y },
		Lanes:   func(v lane.Operands) lane.Value { return v.X.Div(v.Y) },
	})
	Negative = define(&Maps, Map{
		Name: "negative", Symbol: "-", Level: Prefix, Operands: one, Type: Whole,
		Trends:  trends{Falls},
		Inverse: func(r, _ float64, _ int) float64 { return -r },
		Scalar:  func(e Elements) float64 { return -e.X },
		Lanes:   func(v lane.Operands) lane.Value { return v.X.Neg() },
	})
	Sqrt = define(&Maps, Map{
		Name: "sqrt", Operands: one, Type: Fractional, Cost: 1.5,
		Trends:  trends{Rises},
		Inverse: func(r, _ float64, _ int) float64 { return r * math.Abs(r) },
		Scalar:  func(e Elements) float64 { return math.Sqrt(e.X) },
		Lanes:   func(v lane.Operands) lane.Value { return v.X.Sqrt() },
	})
	Power = define(&Maps, Map{
		Name: "power", Symbol: "**", Level: Exponent, Operands: two, Type: Whole, Cost: 12, Inexact: true,
		Scalar: func(e Elements) float64 { return lane.Evaluate(power, e.X, e.Y, 0) }, // math.Pow loses digits
		Lanes:  power,
	})
)

// Comparisons and logic.
var (
	Less = define(&Maps, Map{
		Name: "less", Symbol: "<", Level: Comparison, Operands: two, Type: Testing,
		Trends: trends{Falls, Rises}, Inverse: theOther,
		Scalar: func(e Elements) float64 { return truth(e.X < e.Y) },
		Lanes:  func(v lane.Operands) lane.Value { return v.X.Less(v.Y).Truth() },
	})
	LessEqual = define(&Maps, Map{
		Name: "less_equal", Symbol: "<=", Level: Comparison, Operands: two, Type: Testing,
		Trends: trends{Falls, Rises}, Inverse: theOther,
		Scalar: func(e Elements) float64 { return truth(e.X <= e.Y) },
		Lanes:  func(v lane.Operands) lane.Value { return v.X.LessEqual(v.Y).Truth() },
	})
	Greater = define(&Maps, Map{
		Name: "greater", Symbol: ">", Level: Comparison, Operands: two, Type: Testing,
		Trends: trends{Rises, Falls}, Inverse: theOther,
		Scalar: func(e Elements) float64 { return truth(e.X > e.Y) },
		Lanes:  func(v lane.Operands) lane.Value { return v.Y.Less(v.X).Truth() },
	})
	GreaterEqual = define(&Maps, Map{
		Name: "greater_equal", Symbol: ">=", Level: Comparison, Operands: two, Type: Testing,
		Trends: trends{Rises, Falls}, Inverse: theOther,
		Scalar: func(e Elements) float64 { return truth(e.X >= e.Y) },
		Lanes:  func(v lane.Operands) lane.Value { return v.Y.LessEqual(v.X).Truth() },
	})
	Equal = define(&Maps, Map{
		Name: "equal", Symbol: "==", Level: Comparison, Operands: two, Type: Testing,
		Scalar: func(e Elements) float64 { return truth(e.X == e.Y) },
		Lanes:  func(v lane.Operands) lane.Value { return v.X.Equal(v.Y).Truth() },
	})
	NotEqual = define(&Maps, Map{
		Name: "not_equal", Symbol: "!=", Level: Comparison, Operands: two, Type: Testing,
		Scalar: func(e Elements) float64 { return truth(e.X != e.Y) },
		Lanes:  func(v lane.Operands) lane.Value { return v.X.NotEqual(v.Y).Truth() },
	})
	And = define(&Maps, Map{
		Name: "logical_and", Symbol: "&", Level: Conjunction, Operands: two, Type: Logical,
		Scalar: func(e Elements) float64 { return truth(e.X != 0 && e.Y != 0) },
		Lanes:  func(v lane.Operands) lane.Value { return v.X.NonZero().And(v.Y.NonZero()).Truth() },
	})
	Or = define(&Maps, Map{
		Name: "logical_or", Symbol: "|", Level: Disjunction, Operands: two, Type: Logical,
		Scalar: func(e Elements) float64 { return truth(e.X != 0 || e.Y != 0) },
		Lanes:  func(v lane.Operands) lane.Value { return v.X.NonZero().Or(v.Y.NonZero()).Truth() },
	})
	Not = define(&Maps, Map{
		Name: "logical_not", Symbol: "~", Level: Prefix, Operands: one, Type: Logical,
		Scalar: func(e Elements) float64 { return truth(e.X == 0) },
		Lanes:  func(v lane.Operands) lane.Value { return v.X.Equal(v.X.Constant(0)).Truth() },
	})
	_ = define(&Maps, Map{
		Name: "isnan", Operands: one, Type: Testing,
		Scalar: func(e Elements) float64 { return truth(math.IsNaN(e.X)) },
		Lanes:  func(v lane.Operands) lane.Value { return v.X.IsNaN().Truth() },
	})
	_ = define(&Maps, Map{
		Name: "isfinite", Operands: one, Type: Testing,
		Scalar: func(e Elements) float64 { return truth(math.Abs(e.X) <= e.Largest) },
		Lanes:  func(v lane.Operands) lane.Value { return v.X.Abs().LessEqual(v.X.Constant(v.X.Largest())).Truth() },
	})
)

// Choices.
var (
	Maximum = define(&Maps, Map{
		Name: "maximum", Operands: two, Type: Picking,
		Trends: trends{Rises, Rises},
		Scalar: func(e Elements) float64 { return choose(e.X > e.Y || math.IsNaN(e.X), e.X, e.Y) },
		Lanes:  func(v lane.Operands) lane.Value { return v.X.IsNaN().Select(v.X, v.X.Max(v.Y)) },
	})
	Minimum = define(&Maps, Map{
		Name: "minimum", Operands: two, Type: Picking,
		Trends: trends{Rises, Rises},
		Scalar: func(e Elements) float64 { return choose(e.X < e.Y || math.IsNaN(e.X), e.X, e.Y) },
		Lanes:  func(v lane.Operands) lane.Value { return v.X.IsNaN().Select(v.X, v.X.Min(v.Y)) },
	})
	Where = define(&Maps, Map{
		Name: "where", Operands: []string{"condition", "A", "B"}, Type: Choosing, Cost: 1.3,
		Trends: trends{1: Rises, 2: Rises},
		Scalar: func(e Elements) float64 { return choose(e.X != 0, e.Y, e.Z) },
		Lanes:  func(v lane.Operands) lane.Value { return v.X.NonZero().Select(v.Y, v.Z) },
	})
)

// Signs and rounding.
var (
	Sign = define(&Maps, Map{
		Name: "sign", Operands: one, Type: Whole,
		Scalar: func(e Elements) float64 { return choose(math.IsNaN(e.X), e.X, truth(e.X > 0)-truth(e.X < 0)) },
		Lanes: func(v lane.Operands) lane.Value {
			unit := v.X.SignBit().Or(v.X.Constant(1))
			return v.X.IsNaN().Select(v.X, v.X.NonZero().Keep(unit))
		},
	})
	_ = define(&Maps, Map{
		Name: "abs", Operands: one, Type: Whole,
		Scalar: func(e Elements) float64 { return math.Abs(e.X) },
		Lanes:  func(v lane.Operands) lane.Value { return v.X.Abs() },
	})
	_ = define(&Maps, Map{
		Name: "floor", Operands: one, Type: Whole,
		Trends: trends{Rises},
		Scalar: func(e Elements) float64 { return math.Floor(e.X) },
		Lanes:  func(v lane.Operands) lane.Value { return v.X.Floor() },
	})
	_ = define(&Maps, Map{
		Name: "ceil", Operands: one, Type: Whole,
		Trends: trends{Rises},
		Scalar: func(e Elements) float64 { return math.Ceil(e.X) },
		Lanes:  func(v lane.Operands) lane.Value { return v.X.Ceil() },
	})
	Rint = define(&Maps, Map{
		Name: "rint", Operands: one, Type: Whole,
		Trends: trends{Rises},
		Scalar: func(e Elements) float64 { return math.RoundToEven(e.X) },
		Lanes:  func(v lane.Operands) lane.Value { return v.X.Rint() },
	})
)

// Transcendental functions.
var (
	Exp = define(&Maps, Map{
		Name: "exp", Operands: one, Type: Fractional, Cost: 2, Inexact: true,
		Trends:  trends{Rises},
		Inverse: func(r, _ float64, _ int) float64 { return math.Log(r) },
		Scalar:  scalarExp,
		Lanes:   exp,
	})
	_ = define(&Maps, Map{
		Name: "log", Operands: one, Type: Fractional, Cost: 2, Inexact: true,
		Scalar: scalarLog,
		Lanes:  log,
	})
	_ = define(&Maps, Map{
		Name: "log1p", Operands: one, Type: Fractional, Cost: 2.5, Inexact: true,
		Scalar: func(e Elements) float64 { return math.Log1p(e.X) },
		Lanes:  log1p,
	})
	_ = define(&Maps, Map{
		Name: "sin", Operands: one, Type: Fractional, Cost: 5, Inexact: true, Partial: true,
		Scalar: func(e Elements) float64 { return scalarSine(e.X, 0) },
		Lanes:  sin,
	})
	_ = define(&Maps, Map{
		Name: "cos", Operands: one, Type: Fractional, Cost: 5, Inexact: true, Partial: true,
		Scalar: func(e Elements) float64 { return scalarSine(e.X, 1) },
		Lanes:  cos,
	})
	_ = define(&Maps, Map{
		Name: "tanh", Operands: one, Type: Fractional, Cost: 3, Inexact: true,
		Trends: trends{Rises},
		Scalar: func(e Elements) float64 { return math.Tanh(e.X) },
		Lanes:  tanh,
	})
)

// Missing values.
var (
	NanToNum = define(&Maps, Map{
		Name: "nan_to_num", Operands: one, Type: Whole,
		Scalar: func(e Elements) float64 {
			if math.IsNaN(e.X) {
				return 0
			}
			return max(-e.Largest, min(e.X, e.Largest))
		},
		Lanes: func(v lane.Operands) lane.Value { return v.X.NotNaN().Keep(v.X.Clamp(-v.X.Largest(), v.X.Largest())) },
	})
	// Missing is NaN where A equals B, and A elsewhere.
	Missing = define(&Maps, Map{
		Name: "missing", Hidden: true, Operands: two, Type: Whole,
		NumPy: "np.where(A == B, np.nan, A)",
		Scalar: func(e Elements) float64 {
			if e.X == e.Y {
				return math.NaN()
			}
			return e.X
		},
		Lanes: func(v lane.Operands) lane.Value { return v.X.Equal(v.Y).Select(v.X.NaN(), v.X) },
	})
)

func choose(condition bool, yes, no float64) float64 {
	if condition {
		return yes
	}
	return no
}

func truth(condition bool) float64 { return choose(condition, 1, 0) }

func theOther(_, other float64, _ int) float64 { return other }
