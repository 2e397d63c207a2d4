package infer

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/jobs/expr"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// Tested describes a check, for the message if it is false.
type Tested struct {
	// Elements counts the bools that must be true.
	Elements float64
	// Side, unless nil, is the single number that the check compares with something.
	Side *expr.Node
	// Known is set if the shapes decide the check. False and Value are then its verdict.
	Known        bool
	False, Value float64

	single bool // Side is a float32
}

// Format writes a value of Side.
func (t Tested) Format(value float64) string {
	format, bits := byte('g'), 64
	if value == math.Trunc(value) && math.Abs(value) <= maxWhole {
		format = 'f'
	} else if t.single {
		bits = 32
	}
	return strings.TrimPrefix(strconv.FormatFloat(value, format, -1, bits), "+")
}

// Defines reports whether every name that e reads has a value.
func (s *Scope) Defines(e *expr.Node) bool {
	for use := range e.Names() {
		if _, defined := s.Values[use.Name]; use.Kind == expr.Name && !defined && !IsBuiltIn(use.Name) {
			return false
		}
	}
	return true
}

// Check makes the verdict of a bool expression: a row with the number of its elements that
// are false, and the value of Tested.Side. It is empty if the verdict is known. Every error
// is an *expr.Error.
func (s *Scope) Check(step string, e *expr.Node) (graph.Output, Tested, error) {
	s.step = step
	v, err := s.numbers(e)
	if err != nil {
		return graph.Output{}, Tested{}, err
	} else if v.class != boolean {
		return graph.Output{}, Tested{}, e.Errorf("a check needs bools, but %s holds numbers", e).Suggest("compare it with something, as in %s > 0", e.Operand())
	}
	for e.Kind == expr.Call && e.Name == "all" { // its own elements say more
		e = e.Args[0]
		v, _ = s.evaluate(e) // it has been evaluated above
	}
	t := Tested{Elements: float64(v.node.Rows) * float64(v.node.Cols)}
	side := zero
	if e.Kind == expr.Operator && e.Map.Type == op.Testing && t.Elements == 1 {
		if i := slices.IndexFunc(e.Args, readsNames); i >= 0 {
			t.Side = e.Args[i]
			side, _ = s.evaluate(t.Side)
			t.single = side.node.DType == matrix.Float32
		}
	}
	untrue := s.mapped(op.Equal, v, zero)
	verdict := graph.Output{Name: step, Rank: 2, DType: matrix.Float64, Node: s.node(graph.Fill, matrix.Float64, 1, 0)}
	switch {
	case t.Elements == 0:
		t.Known = true
	case untrue.known:
		t.Known, t.False, t.Value = true, untrue.node.Value, side.node.Value
	default:
		if t.Elements > 1 {
			untrue = s.total(untrue)
		}
		// A map makes the two in one piece, where a stack would be written part by part.
		first := s.generate(element.Band{}, matrix.Float32, 1, 2)
		verdict.Node = s.apply(op.Where, double, first, untrue, side).node
		verdict.Node.Name = step
	}
	return verdict, t, nil
}

func readsNames(e *expr.Node) bool {
	for use := range e.Names() {
		if !IsBuiltIn(use.Name) {
			return true
		}
	}
	return false
}

// total adds up all the elements.
func (s *Scope) total(a Value) Value {
	sum := reduction{Reduction: op.Sum, class: double}
	switch {
	case a.node.Rows == 1:
		return s.down(sum, s.transpose(a))
	case a.node.Cols == 1:
		return s.down(sum, a)
	}
	return s.nested(sum, a)
}
