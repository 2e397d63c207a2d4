package infer

import (
	"math"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/jobs/expr"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// checkedMap applies m to the values of e's arguments, if their shapes and types allow it.
func (s *Scope) checkedMap(e *expr.Node, m *op.Map, args ...Value) (Value, *expr.Error) {
	operands := make([]operand, len(args))
	for i, a := range args {
		if operands[i] = (operand{e.Args[i], a}); m.Type == op.Logical && a.class != boolean {
			return a, e.Errorf("%s needs bools, but %s holds numbers", m.Symbol, e.Args[i]).
				Suggest("put each comparison in parentheses, as in (A > 0) & (B != 0); bools from CSV or with nulls are numbers, so write A == 1")
		}
	}
	if err := checkBroadcast(e, operands...); err != nil {
		return Value{}, err
	}
	if m.Level == op.Comparison || m == op.Subtract {
		args = []Value{s.exactDiagonal(args[0], args[1]), s.exactDiagonal(args[1], args[0])}
	}
	return s.mapped(m, args...), nil
}

func checkBroadcast(e *expr.Node, operands ...operand) *expr.Error {
	for j, b := range operands {
		for _, a := range operands[:j] {
			x, y := a, b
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
	c := common(args...).under(m.Type)
	switch last := args[len(args)-1]; {
	case m.Type == op.Choosing:
		if args[0].class != boolean {
			args[0] = s.mapped(op.NotEqual, args[0], zero)
		}
		c = common(args[1:]...).under(m.Type)
	case m == op.Divide && (args[0].class == number || last.class == number):
		c = common(args...).under(op.Whole) // numbers do not widen a matrix
	case m == op.Power && last.known && last.node.Value == 2: // NumPy takes these short cuts too
		m, args = op.Multiply, []Value{args[0], args[0]}
	case m == op.Power && last.known && last.node.Value == 0.5:
		m, args = op.Sqrt, args[:1]
	case m == op.Power && last.known && last.node.Value == -1:
		m, args = op.Divide, []Value{constant(1), args[0]}
	}
	return s.apply(m, c, args...)
}

// testType is the type in which values are compared. That is float32 wherever it holds them.
func (s *Scope) testType(args []Value) matrix.DType {
	for _, a := range args {
		if x := a.node.Value; a.known && float64(float32(x)) != x || !a.known && a.node.DType.Float() != matrix.Float32 {
			return s.dtype(max(common(args...), number))
		}
	}
	return matrix.Float32
}

func (s *Scope) round(c call) (Value, *expr.Error) {
	decimals, err := s.whole(c.argument("decimals"), "decimals", -308, 308, 0)
	a := c.values[0]
	if decimals == 0 {
		return s.mapped(op.Rint, a), err
	}
	scale, there, back := constant(math.Pow10(max(decimals, -decimals))), op.Multiply, op.Divide
	if decimals < 0 {
		there, back = back, there
	}
	return s.mapped(back, s.mapped(op.Rint, s.mapped(there, a, scale)), scale), err
}

func (s *Scope) clip(c call) (Value, *expr.Error) {
	a := c.values[0]
	operands := []operand{{c.Args[0], a}}
	for i, m := range [...]*op.Map{op.Maximum, op.Minimum} {
		if c.Args[i+1] == nil {
			continue
		}
		bound, err := s.numbers(c.Args[i+1])
		if operands = append(operands, operand{c.Args[i+1], bound}); err == nil {
			err = checkBroadcast(c.Node, operands...)
		}
		if err != nil {
			return a, err
		}
		a = s.mapped(m, a, bound)
	}
	return a, nil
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
	t := s.dtype(c)
	if c == boolean {
		t = s.testType(args)
	}
	v.node, v.rowNames, v.colNames = s.node(graph.Map, t, rows, cols, args...), commonNames(rows, rowNames), commonNames(cols, colNames)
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
