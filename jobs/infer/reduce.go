package infer

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/jobs/expr"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// reduction is an entry of the table with the parameters of a call, and the class of its result.
type reduction struct {
	*op.Reduction
	op.Parameters
	class class
}

func reductionFunction(r *op.Reduction) function {
	if r.Ranks {
		signature := takes(r.Name, []string{"S", "k"})
		signature.Parameters = append(signature.Parameters, expr.Parameter{Name: "largest", Example: "True", Form: expr.Truth})
		return function{signature, 1, func(s *Scope, c call) (Value, *expr.Error) { return s.rank(c, r) }}
	}
	signature := alongAxis(r.Name)
	if r.Centred {
		signature.Parameters = append(signature.Parameters, optional("ddof", "0"))
	}
	if r.NamedAxis {
		signature.Positional = 1
	}
	return function{signature, 1, func(s *Scope, c call) (Value, *expr.Error) { return s.reduce(c, r, c.values[0]) }}
}

func alongAxis(name string) expr.Signature {
	s := takes(name, []string{"A"}, nullable("axis", "0"))
	s.Parameters = append(s.Parameters, expr.Parameter{Name: "keepdims", Example: "False", Form: expr.Truth})
	return s
}

// rank keeps k elements of each row.
func (s *Scope) rank(c call, entry *op.Reduction) (Value, *expr.Error) {
	a := c.values[0]
	if a.rank == 0 {
		return a, c.needsMatrix()
	}
	k, err := s.whole(c.Args[1], "k", 1, maxWhole, 0)
	if err != nil {
		return a, err
	}
	if k > a.node.Cols {
		err = c.Args[1].Errorf("k is %d, more than a row holds: %s is %s", k, c.Args[0], a.shape())
		if k <= a.node.Rows {
			err.Fix = "did you mean " + turned(c.Args[0]) + "?"
		}
		return a, err
	}
	smallest := !c.is("largest", true)
	if smallest {
		a = s.mapped(op.Negative, a)
	}
	v := s.transpose(s.down(reduction{entry, op.Parameters{K: k}, a.class.under(entry.Type)}, s.transpose(a)))
	if v.rank, v.gaps = a.rank, entry.Type == op.Locating; smallest && !v.gaps {
		v = s.mapped(op.Negative, v)
	}
	return v, nil
}

// quantify is any or all, by counting.
func (s *Scope) quantify(c call) (Value, *expr.Error) {
	test := map[string]*op.Map{"any": op.NotEqual, "all": op.Equal}[c.Name]
	count, err := s.reduce(c, op.Sum, s.mapped(test, c.values[0], zero))
	if err != nil {
		return count, err
	}
	return s.mapped(test, count, zero), nil
}

func (s *Scope) reduce(c call, entry *op.Reduction, a Value) (Value, *expr.Error) {
	r := reduction{Reduction: entry, class: a.class.under(entry.Type)}
	if r.Type == op.Whole && r.class == shortInteger && !a.onehot {
		r.class = longInteger // as in NumPy, a sum of integers is an int64
	}
	var err *expr.Error
	if r.DDof, err = s.number(c.argument("ddof"), "ddof", 0); err != nil {
		return a, err
	}
	if math.IsNaN(r.DDof) || math.IsInf(r.DDof, 0) {
		return a, c.argument("ddof").Errorf("ddof must be finite")
	}
	everything := c.argument("axis") == nil
	axis, err := s.whole(c.argument("axis"), "axis", -maxWhole, maxWhole, 0)
	if err != nil {
		return a, err
	}
	if !everything && (axis < -a.rank || axis >= a.rank) {
		return a, c.argument("axis").Errorf("there is no axis %d: %s is %s", axis, c.Args[0], a.shape())
	}
	if everything && (a.node.Rows == 0 || a.node.Cols == 0) {
		// However many lines there are, they are empty, and one stands for all.
		a.node, a.rowNames, a.colNames = s.node(graph.Fill, a.node.DType, 1, 0), nil, nil
	}
	alongRows := a.rank < 2 || axis == 1 || axis == -1 || everything && a.node.Rows == 1
	var v Value
	switch {
	case r.NeedsRows && (alongRows && a.node.Cols == 0 || !alongRows && a.node.Rows == 0):
		return a, c.Errorf("%s needs at least one element, but %s is %s", c.Name, c.Args[0], c.values[0].shape())
	case alongRows:
		v = s.transpose(s.down(r, s.transpose(a)))
	case !everything || a.node.Cols == 1:
		v = s.down(r, a)
	case r.Nests:
		v = s.nested(r, a)
	case entry == op.Std || entry == op.Var:
		v = s.overallSpread(r, a)
	case entry == op.Argmax:
		v = s.overallPlace(r, op.Max, a)
	case entry == op.Argmin:
		v = s.overallPlace(r, op.Min, a)
	default:
		return a, c.Errorf("%s of a matrix needs an axis", c.Name).Suggest("add axis=0 for each column, or axis=1 for each row")
	}
	v.rank = a.rank
	if !c.is("keepdims", true) {
		if alongRows {
			v = s.transpose(v)
		}
		if v.rank--; everything {
			v.rank = 0
		}
	}
	return v, nil
}

// down reduces each column.
func (s *Scope) down(r reduction, a Value) Value {
	n := s.node(graph.Reduce, s.dtype(r.class), max(r.K, 1), a.node.Cols, a)
	n.Reduction, n.Fold = r.Reduction, r.Fold(r.Parameters)
	if r.Type == op.Locating {
		n.DType = matrix.Int64
	}
	return Value{node: n, class: r.class, colNames: a.colNames}
}

// nested reduces every element of a to one, in float64 until the last operation.
func (s *Scope) nested(r reduction, a Value) Value {
	return s.down(r, s.transpose(s.down(reduction{Reduction: r.Reduction, class: double}, a)))
}

func (s *Scope) overallSpread(r reduction, a Value) Value {
	centred := s.apply(op.Subtract, double, a, s.nested(reduction{Reduction: op.Mean, class: double}, a))
	freedom := max(0, float64(a.node.Rows)*float64(a.node.Cols)-r.DDof)
	if r.Reduction == op.Var {
		squares := s.apply(op.Multiply, double, centred, centred)
		return s.apply(op.Divide, r.class, s.nested(reduction{Reduction: op.Sum, class: double}, squares), constant(freedom))
	}
	return s.apply(op.Divide, r.class, s.nested(reduction{Reduction: op.Norm, class: double}, centred), constant(math.Sqrt(freedom)))
}

// overallPlace counts the elements, row by row, before the one that the extreme picks.
func (s *Scope) overallPlace(r reduction, extreme *op.Reduction, a Value) Value {
	ofRows := func(r reduction) Value { return s.transpose(s.down(r, s.transpose(a))) }
	row := s.down(r, ofRows(reduction{Reduction: extreme, class: a.class.under(op.Picking)}))
	place := s.mapped(op.Add, s.mapped(op.Multiply, row, constant(float64(a.node.Cols))), s.take(ofRows(r), row))
	return Value{node: s.node(graph.Cast, matrix.Int64, 1, 1, place), class: longInteger}
}
