// Package op is the table of operations on numbers. Each is described once, here,
// and parsing, type inference, constant folding, printing, planning, the vector
// code and the tests all read that description.
package op

import (
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/lane"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// Rule gives the type of a result from the types of the operands.
type Rule uint8

// The rules. Operands are first promoted to one type.
const (
	Whole      Rule = iota + 1 // whole numbers give whole numbers, and bools count as 0 and 1
	Fractional                 // whole numbers give float64
	Picking                    // the result is one of the operands, so bools give bools
	Choosing                   // as Picking, after a first operand that is a condition
	Testing                    // the result is bool
	Logical                    // the operands and the result are bool
	Locating                   // the result is a row number, as int64
)

// Level is how tightly an operator binds, as in Python.
type Level uint8

// The levels, loosest first. A function has none.
const (
	Comparison Level = iota + 1
	Disjunction
	Conjunction
	Additive
	Multiplicative
	Prefix
	Exponent
)

// Map computes each element of its result from the same element of its operands,
// which all have the result's type, float32 or float64. A bool is 0 or 1.
type Map struct {
	// Name is NumPy's name. Jobs call the map by it, unless it has a Symbol or is Hidden.
	Name   string
	Symbol string
	Level  Level
	Hidden bool
	// Operands names the operands, as a call may.
	Operands []string
	Type     Rule
	// Cost is roughly the time for an element, in additions of data in the cache, as
	// BenchmarkMaps measures it. 0 means 1.
	Cost float64
	// Scalar is the meaning, before rounding to the result's type.
	Scalar func(Elements) float64
	// Lanes is the same in primitives, from which go generate writes the vector code.
	// Until it has, or if Lanes is nil, every element goes through Scalar.
	Lanes func(lane.Operands) lane.Value
	// Partial is set if Lanes gives NaN for rare elements, which it leaves to Scalar. Such a map has
	// one operand, and gives NaN for NaN.
	Partial bool
	// Inexact is set if results are within 4 ulp of the truth, not equal to NumPy's.
	Inexact bool
	// Trends says how the result moves as each operand rises, where it always moves one way.
	Trends [MostOperands]Trend
	// Inverse, if set, is the value of such an operand at which the result crosses r, given
	// the other operand. It lets a search compare the operand rather than apply the map.
	Inverse func(r, other float64, operand int) float64
	// NumPy is Python for the result, in terms of Operands, if np.Name(...) is not.
	NumPy string
}

// Apply is the result for one element of each operand, in Float32 or Float64.
func (m *Map) Apply(t matrix.DType, x, y, z float64) float64 {
	return t.Round(m.Scalar(Elements{X: x, Y: y, Z: z, Largest: t.Largest()}))
}

// Trend is how a result moves as an operand rises. The zero Trend is either way.
type Trend uint8

// The trends. A result may also stay as it is.
const (
	Rises Trend = iota + 1
	Falls
	WithOther // it rises if the other operand is positive, and falls if that is negative
)

// Elements is one element of each operand.
type Elements struct {
	X, Y, Z float64
	// Largest is the largest finite number of their type.
	Largest float64
}

// MostOperands is the most operands that a Map has.
const MostOperands = 3

// Reduction turns each column into one number or, if it Ranks, into k.
type Reduction struct {
	// Name is the name that jobs call it by, and NumPy's if it has one.
	Name string
	Type Rule
	// Fold is the computation.
	Fold func(Parameters) fold.Fold
	// Centred is set if it measures the distances from the mean, and so takes ddof.
	Centred bool
	// Ranks is set if it takes k, and works along the last axis.
	Ranks bool
	// Nests is set if reducing the columns' results gives the result for all elements.
	Nests bool
	// NamedAxis is set if NumPy's second parameter is not the axis, which must then be named.
	NamedAxis bool
	// NeedsRows is set if NumPy refuses it for an axis of length 0.
	NeedsRows bool
	// NumPy is Python for the result, in terms of A, ddof and k, if np.Name(A, axis=0) is not.
	NumPy string
}

// Parameters is what a call of a Reduction says besides the matrix and the axis.
type Parameters struct {
	DDof float64
	K    int
}

// Maps and Reductions list the table's entries.
var (
	Maps       []*Map
	Reductions []*Reduction
)

func define[T Map | Reduction](table *[]*T, entry T) *T {
	*table = append(*table, &entry)
	return &entry
}
