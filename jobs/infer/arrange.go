package infer

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/jobs/expr"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// banded has the elements of inside from low to high above the main diagonal, and elsewhere those of outside.
func (s *Scope) banded(low, high, rows, cols int, inside, outside Value) Value {
	c := common(inside, outside).under(op.Picking)
	return s.apply(op.Where, c, s.generate(element.Band{Low: low, High: high}, s.dtype(c), rows, cols), inside, outside)
}

// zero is of the lowest class, so that it leaves that of a matrix as it is.
var zero = truth(false)

func (s *Scope) triangle(c call) (Value, *expr.Error) {
	a := c.values[0]
	k, err := s.offset(c)
	switch {
	case a.rank < 2:
		return a, c.needsMatrix()
	case c.Name == "triu":
		return s.banded(k, a.node.Cols, a.node.Rows, a.node.Cols, a, zero), err
	}
	return s.banded(-a.node.Rows, k, a.node.Rows, a.node.Cols, a, zero), err
}

func (s *Scope) fillDiagonal(c call) (Value, *expr.Error) {
	a, value := c.values[0], c.values[1]
	if a.rank < 2 {
		return a, c.needsMatrix()
	}
	length := min(a.node.Rows, a.node.Cols)
	if min(value.node.Rows, value.node.Cols) > 1 || !slices.Contains([]int{1, length}, value.node.Rows*value.node.Cols) {
		return a, c.Errorf("the diagonal of %s has %d elements, but %s is %s", c.Args[0], length, c.Args[1], value.shape())
	}
	// It lies along the shorter side, and broadcasts along the other.
	if (value.node.Cols == length) != (a.node.Cols == length) {
		value = s.transpose(value)
	}
	value.rowNames, value.colNames = nil, nil
	return s.banded(0, 0, a.node.Rows, a.node.Cols, value, a), nil
}

// diag makes a matrix of a vector, and a vector of a matrix.
func (s *Scope) diag(c call) (Value, *expr.Error) {
	a := c.values[0]
	k, err := s.offset(c)
	rows, cols := a.node.Rows, a.node.Cols
	switch {
	case err != nil:
		return a, err
	case a.rank == 0:
		return a, c.needsMatrix()
	case a.rank == 1:
		if k != 0 {
			padding := s.fill(0, max(k, -k), 1)
			padding.class = a.class
			parts := []Value{s.transpose(a), padding}
			if k > 0 {
				slices.Reverse(parts)
			}
			a = s.transpose(s.stack(parts))
		}
		return s.banded(k, k, a.node.Cols, a.node.Cols, a, zero), nil
	case min(rows, cols) == 1 && max(rows, cols) > 1:
		// Reductions keep their dimensions, so this is more likely meant as a vector.
		return a, c.Errorf("%s is %s, so its diagonal is one element", c.Args[0], a.shape()).
			Suggest("for a diagonal matrix, write diag(%s%s)", c.Args[0].Operand(), map[bool]string{true: "[:, 0]", false: "[0]"}[cols == 1])
	}
	r := matrix.Rect{Row: min(max(-k, 0), rows), Col: min(max(k, 0), cols)}
	r.Rows = min(rows-r.Row, cols-r.Col)
	r.Cols = r.Rows
	v := s.transpose(Value{node: s.node(graph.Diagonal, a.node.DType, r.Rows, 1, s.slice(a, r)), class: a.class})
	v.rank = 1
	return v, nil
}

// list is NumPy's array of scalars, or of vectors.
func (s *Scope) list(e *expr.Node) (Value, *expr.Error) {
	if len(e.Args) > 0 {
		if v, ok := s.texts(e); ok {
			return v, nil
		}
	}
	parts, err := s.parts(e, e)
	if err != nil {
		return Value{}, err
	}
	if i := slices.IndexFunc(parts, func(v Value) bool { return v.rank != parts[0].rank || v.rank == 2 }); i >= 0 {
		return Value{}, e.Args[i].Errorf("a list must hold scalars, or else vectors, but %s is %s", e.Args[i], parts[i].shape()).
			Suggest("join matrices with hstack(%s) or vstack(%[1]s)", e)
	}
	return s.join(e, parts, parts[0].rank == 0)
}

// parts evaluates the items of a list for the expression e.
func (s *Scope) parts(e, list *expr.Node) ([]Value, *expr.Error) {
	switch {
	case list.Kind != expr.List:
		return nil, list.Errorf("%s needs a list", e.Name).Suggest("write %s([A, B])", e.Name)
	case len(list.Args) == 0:
		return nil, list.Errorf("the list is empty")
	}
	return evaluateAll(list.Args, s.evaluate)
}

func (s *Scope) stackFunction(c call) (Value, *expr.Error) {
	parts, err := s.parts(c.Node, c.Args[0])
	if err != nil {
		return Value{}, err
	}
	return s.join(c.Args[0], parts, c.Name == "hstack")
}

// join is hstack or vstack of the values of a list.
func (s *Scope) join(list *expr.Node, parts []Value, sideways bool) (Value, *expr.Error) {
	first := operand{list.Args[0], parts[0]}
	for i, part := range parts {
		switch other := (operand{list.Args[i], part}); {
		case sideways && (part.rank == 2) != (first.rank == 2):
			vector := map[bool]operand{true: first, false: other}[part.rank == 2]
			return part, mismatch(other.text, first, other, "cannot join side by side").Suggest("make a column of a vector with %s[:, None]", vector.text.Operand())
		case sideways && part.node.Rows != first.node.Rows:
			return part, mismatch(other.text, first, other, "cannot join side by side").Suggest("each needs the same number of rows")
		case !sideways && part.node.Cols != first.node.Cols:
			return part, mismatch(other.text, first, other, "cannot join one below the other").Suggest("each needs the same number of columns")
		}
	}
	v := move(parts, sideways && first.rank == 2, func(parts []Value) Value {
		if !sideways {
			return s.stack(parts)
		}
		turned := make([]Value, len(parts))
		for i, part := range parts {
			turned[i] = s.transpose(part)
		}
		v := s.transpose(s.stack(turned))
		v.rank = max(first.rank, 1)
		return v
	})
	for i := 0; i < len(parts) && v.cargo == nil; i++ {
		err := checkNumbers(list.Args[i], parts[i])
		if other := (i + 1) % len(parts); err != nil && parts[other].cargo != nil && alike(parts[i].cargo.kind, parts[other].cargo.kind) == nil {
			return v, list.Errorf("cannot join %s, which is %s, with %s, which is %s", list.Args[i], parts[i].cargo.kind, list.Args[other], parts[other].cargo.kind)
		} else if err != nil {
			return v, err
		}
	}
	return v, nil
}

// stack puts values of one width below each other. They keep their type where they have one in common.
func (s *Scope) stack(parts []Value) Value {
	v, rows := Value{rank: 2, class: common(parts...).under(op.Picking), stored: true}, 0
	var types []matrix.DType
	var colNames [][]string
	for _, part := range parts {
		if !slices.Contains(types, part.node.DType) {
			types = append(types, part.node.DType)
		}
		rows, v.gaps, v.stored = min(rows+part.node.Rows, 1<<62), v.gaps || part.gaps, v.stored && part.stored
		v.rowNames, colNames = append(v.rowNames, part.rowNames...), append(colNames, part.colNames)
	}
	t := matio.CommonType(types)
	if len(types) > 1 && t.IsFloat() {
		t = s.dtype(v.class)
	}
	v.node = s.node(graph.Stack, t, rows, parts[0].node.Cols, parts...)
	if v.colNames = commonNames(v.node.Cols, colNames); len(v.rowNames) != rows {
		v.rowNames = nil
	}
	return v
}
