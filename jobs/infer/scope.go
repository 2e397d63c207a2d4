package infer

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/jobs/expr"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// Scope holds the values of a job's inputs and of its steps so far.
type Scope struct {
	Values        map[string]Value
	Columns       map[ColumnKey]Value
	Carried       []graph.Carried
	HighPrecision bool
	// Nodes counts the nodes that the steps have made.
	Nodes int

	step string // being defined
}

// Define adds a step to Values, which must hold every name that e reads. Every
// error is an *expr.Error.
func (s *Scope) Define(step string, e *expr.Node) error {
	s.step = step
	v, err := s.evaluate(e)
	if err != nil {
		return err
	}
	if v.node.Step == step {
		v.node.Name = step
	}
	s.Values[step] = v
	return nil
}

// Output is the named value, written in its default type.
func (s *Scope) Output(name string) graph.Output {
	v := s.Values[name]
	out := graph.Output{Name: name, Node: v.node, Rank: v.rank, DType: s.dtype(v.class.under(op.Whole))}
	switch t := v.node.DType; {
	case t.IsLong(): // it has only been moved, and a float could not hold it
		out.DType = t
	case v.class == boolean && t.IsFloat(): // it has been computed, where a stored bool is a number
		out.DType = matrix.Bool
	}
	return out
}

func (s *Scope) evaluate(e *expr.Node) (Value, *expr.Error) {
	switch e.Kind {
	case expr.Name:
		v, defined := s.Values[e.Name]
		if !defined {
			v, _ = builtIn(e.Name)
		}
		return v, nil
	case expr.Column:
		return s.Columns[ColumnKey{e.Name, e.Label}], nil
	case expr.List:
		return s.list(e)
	case expr.Text:
		return s.word(e), nil
	case expr.Names:
		return s.columnNames(e)
	case expr.Number:
		return constant(e.Value), nil
	case expr.Call:
		return s.call(e)
	case expr.Subscript:
		return s.subscript(e)
	case expr.Transpose:
		a, err := s.evaluate(e.Args[0])
		if err != nil || a.rank < 2 {
			return a, err
		}
		return move([]Value{a}, true, func(a []Value) Value { return s.transpose(a[0]) }), nil
	case expr.Operator, expr.Product:
		return s.operator(e)
	case expr.Range, expr.NewAxis:
	}
	panic("infer: " + e.Text + " is not a value")
}

func (s *Scope) operator(e *expr.Node) (Value, *expr.Error) {
	switch args, err := evaluateAll(e.Args, s.numbers); {
	case err != nil:
		return Value{}, err
	case e.Kind == expr.Operator:
		return s.checkedMap(e, e.Map, args...)
	default:
		return s.product(e, args[0], args[1])
	}
}

func evaluateAll(expressions []*expr.Node, evaluate func(*expr.Node) (Value, *expr.Error)) (values []Value, err *expr.Error) {
	values = make([]Value, len(expressions))
	for i := 0; i < len(values) && err == nil; i++ {
		values[i], err = evaluate(expressions[i])
	}
	return values, err
}

// number evaluates an argument that must be known before any element is read.
// If e is nil, it is the fallback.
func (s *Scope) number(e *expr.Node, what string, fallback float64) (float64, *expr.Error) {
	if e == nil {
		return fallback, nil
	}
	v, err := s.evaluate(e)
	if err != nil {
		return 0, err
	}
	if !v.known {
		return 0, e.Errorf("%s must be a number, but %s depends on a matrix's elements", what, e).
			Suggest("use numbers, variables, rows() and cols()")
	}
	return v.node.Value, nil
}

// maxWhole is the largest whole number that cannot have been rounded.
const maxWhole = 1<<53 - 1

// whole is number, for an integer from low to high.
func (s *Scope) whole(e *expr.Node, what string, low, high, fallback int) (int, *expr.Error) {
	x, err := s.number(e, what, float64(fallback))
	switch {
	case err != nil:
		return 0, err
	case x != math.Trunc(x):
		return 0, e.Errorf("%s must be a whole number, not %v", what, x)
	case x < float64(low):
		return 0, e.Errorf("%s must be at least %d, not %.16g", what, low, x)
	case x > float64(high):
		return 0, e.Errorf("%s must be at most %d, not %.16g", what, high, x)
	}
	return int(x), nil
}

// node makes an operation of the current step.
func (s *Scope) node(kind graph.Kind, t matrix.DType, rows, cols int, args ...Value) *graph.Node {
	n := &graph.Node{Kind: kind, DType: t, Rows: rows, Cols: cols, Step: s.step}
	s.Nodes++
	for _, arg := range args {
		if arg.known {
			s.Nodes++
			arg.node = &graph.Node{Kind: graph.Fill, DType: t.Float(), Rows: 1, Cols: 1, Value: arg.node.Value, Step: s.step}
		}
		n.Args = append(n.Args, arg.node)
	}
	return n
}

// transpose turns the node, whatever the rank.
func (s *Scope) transpose(a Value) Value {
	switch n := a.node; {
	case n.Kind == graph.Transpose:
		a.node = n.Args[0]
	case n.Rows != 1 || n.Cols != 1:
		a.node = s.node(graph.Transpose, n.DType, n.Cols, n.Rows, a)
	}
	a.rowNames, a.colNames = a.colNames, a.rowNames
	return a
}
