package infer

import (
	"math"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/jobs/expr"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// checkedMap applies m to the values of e's first arguments, if their shapes and types allow it.
func (s *Scope) checkedMap(e *expr.Node, m *op.Map, args ...Value) (Value, *expr.Error) {
	if err := checkBroadcast(e, args...); err != nil {
		return Value{}, err
	}
	return s.mapped(m, args...), nil
}

// checkBroadcast checks that the values of e's first arguments fit together.
func checkBroadcast(e *expr.Node, args ...Value) *expr.Error {
	for j, b := range args {
		for i, a := range args[:j] {
			x, y := operand{e.Args[i], a}, operand{e.Args[j], b}
			if !fit(a.node.Rows, b.node.Rows) || !fit(a.node.Cols, b.node.Cols) {
				return mismatch(e, x, y, "cannot broadcast").Suggest("%s", broadcastFix(e, x, y))
			}
			if a.rank == 1 {
				x, y = y, x
			}
			if n := y.node.Cols; y.rank == 1 && n > 1 && x.node.Rows == n && x.node.Cols == 1 {
				return mismatch(e, x, y, "a column and a vector would broadcast to a square matrix").
					Suggest("write %s[:, 0] to pair their elements, or %s[None] if you mean the %d×%[3]d matrix", x.text.Operand(), y.text.Operand(), n)
			}
		}
	}
	return nil
}

func fit(m, n int) bool {
	_, ok := matrix.BroadcastSize(m, n)
	return ok
}

func broadcastFix(e *expr.Node, a, b operand) string {
	x, y := a.node, b.node
	switch {
	case e.Map == op.Multiply && x.Cols == y.Rows && b.rank == 2:
		return "* multiplies element by element: did you mean @?"
	case !fit(x.Rows, y.Cols) || !fit(x.Cols, y.Rows) || a.rank == 1 && b.rank == 1:
		return "along each dimension the sizes must be equal, or one of them 1"
	case a.rank == 1:
		return "a vector broadcasts as a row: did you mean " + a.text.Operand() + "[:, None]?"
	case b.rank == 1:
		return "a vector broadcasts as a row: did you mean " + b.text.Operand() + "[:, None]?"
	}
	return "did you mean " + turned(b.text) + "?"
}

// mapped applies m to values that broadcast, by its rule for types.
func (s *Scope) mapped(m *op.Map, args ...Value) Value {
	rule := m.Type
	if m == op.Divide && (args[0].class == number || args[1].class == number) {
		rule = op.Whole // numbers do not widen a matrix
	}
	return s.apply(m, common(args...).under(rule), args...)
}

// apply gives m of values that broadcast, in class c. Of constants it gives a constant.
func (s *Scope) apply(m *op.Map, c class, args ...Value) Value {
	if !slices.ContainsFunc(args, func(a Value) bool { return !a.known }) {
		var x [op.MostOperands]float64
		for i, a := range args {
			x[i] = a.node.Value
		}
		v := constant(m.Scalar(op.Elements{X: x[0], Y: x[1], Z: x[2], Largest: math.MaxFloat64}))
		v.class = min(c, number)
		return v
	}
	v, rows, cols := Value{class: c}, 1, 1
	var rowNames, colNames [][]string
	for _, a := range args {
		rows, _ = matrix.BroadcastSize(rows, a.node.Rows)
		cols, _ = matrix.BroadcastSize(cols, a.node.Cols)
		v.rank, rowNames, colNames = max(v.rank, a.rank), append(rowNames, a.rowNames), append(colNames, a.colNames)
	}
	v.node, v.rowNames, v.colNames = s.node(graph.Map, s.dtype(c), rows, cols, args...), commonNames(rows, rowNames), commonNames(cols, colNames)
	v.node.Map = m
	return v
}

// commonNames is the n names that the candidates do not dispute.
func commonNames(n int, candidates [][]string) (names []string) {
	for _, c := range candidates {
		switch {
		case len(c) != n:
		case names != nil && !slices.Equal(names, c):
			return nil
		default:
			names = c
		}
	}
	return names
}
