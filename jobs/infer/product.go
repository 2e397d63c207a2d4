package infer

import (
	"strings"

	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/jobs/expr"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

func (s *Scope) product(e *expr.Node, a, b Value) (Value, *expr.Error) {
	x, y := operand{e.Args[0], a}, operand{e.Args[1], b}
	if a.rank == 0 || b.rank == 0 {
		return a, mismatch(e, x, y, "@ takes no scalars").Suggest("multiply by a scalar with *")
	}
	right := b
	if b.rank == 1 {
		right = s.transpose(b)
	}
	if a.node.Cols != right.node.Rows {
		return a, mismatch(e, x, y, "cannot multiply").Suggest("%s", productFix(e, a, right))
	}
	c := common(a, b).under(op.Whole)
	v := Value{
		node: s.node(graph.Product, s.dtype(c), a.node.Rows, right.node.Cols, a, right), rank: a.rank + b.rank - 2, class: c,
		rowNames: a.rowNames, colNames: right.colNames,
	}
	if b.rank == 1 {
		v = s.transpose(v)
	}
	return v, nil
}

// operand is a value with the expression that it came from.
type operand struct {
	text *expr.Node
	Value
}

func mismatch(e *expr.Node, a, b operand, problem string) *expr.Error {
	return e.Errorf("%s: %s is %s and %s is %s", problem, a.text, a.shape(), b.text, b.shape())
}

// turned writes the transpose of e.
func turned(e *expr.Node) string {
	if e.Kind == expr.Transpose {
		return e.Args[0].Operand() + " without .T"
	}
	return e.Operand() + ".T"
}

func productFix(e *expr.Node, a, b Value) string {
	var fixes []string
	if b.rank == 2 && a.node.Cols == b.node.Cols {
		fixes = append(fixes, turned(e.Args[1]))
	}
	if a.rank == 2 && a.node.Rows == b.node.Rows {
		fixes = append(fixes, turned(e.Args[0]))
	}
	if fixes == nil && a.rank == 2 && b.rank == 2 && a.node.Rows == b.node.Cols {
		fixes = append(fixes, e.Args[1].Operand()+" @ "+e.Args[0].Operand())
	}
	if fixes == nil {
		return "the left side needs as many columns as the right side has rows"
	}
	return "did you mean " + strings.Join(fixes, "? Or ") + "?"
}
