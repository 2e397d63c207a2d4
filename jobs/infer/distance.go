package infer

import (
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/jobs/expr"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

var metric = expr.Parameter{Name: "metric", Example: `"euclidean"`, Form: expr.Choice, Choices: []string{"euclidean", "sqeuclidean", "cosine"}}

func (s *Scope) cdist(c call) (Value, *expr.Error) {
	a, b := operand{c.Args[0], c.values[0]}, operand{c.Args[1], c.values[1]}
	for _, points := range [...]operand{a, b} {
		if points.rank == 2 {
			continue
		}
		err := c.Errorf("cdist needs a row for each point, but %s is %s", points.text, points.shape())
		if points.rank == 1 {
			err = err.Suggest("write %s[None] for one point, or %[1]s[:, None] for points on a line", points.text.Operand())
		}
		return a.Value, err
	}
	if a.node.Cols != b.node.Cols {
		err := mismatch(c.Node, a, b, "cannot measure distances").Suggest("both need the same number of columns")
		if a.node.Cols == b.node.Rows {
			err.Fix = "did you mean " + turned(b.text) + "?"
		}
		return a.Value, err
	}
	chosen, class := "euclidean", common(a.Value, b.Value).under(op.Fractional)
	if e := c.argument(metric.Name); e != nil {
		chosen = metric.Choices[int(e.Value)]
	}
	switch chosen {
	case "cosine": // 1 - cos is half the squared distance between rows of length 1
		x, y := s.directions(a, b, class)
		return s.apply(op.Multiply, class, s.squaredDistances(x, y, class), constant(0.5)), nil
	case "sqeuclidean":
		return s.squaredDistances(a.Value, b.Value, class), nil
	}
	return s.apply(op.Sqrt, class, s.squaredDistances(a.Value, b.Value, class)), nil
}

func (s *Scope) squaredDistances(a, b Value, c class) Value {
	n := s.node(graph.Product, s.dtype(c), a.node.Rows, b.node.Rows, a, s.transpose(b))
	n.Distance = true
	return Value{node: n, rank: 2, class: c, rowNames: a.rowNames, colNames: b.rowNames}
}

// directions has points that lie as far apart as the rows of a and b would, scaled to
// length 1. A row of zeros points along an axis of its own, at right angles to every other row.
func (s *Scope) directions(a, b operand, c class) (x, y Value) {
	var units, zeros [2]Value
	for i, v := range [...]Value{a.Value, b.Value} {
		length := s.transpose(s.down(reduction{Reduction: op.Norm, class: double}, s.transpose(v)))
		zeros[i] = s.apply(op.Equal, double, length, zero)
		units[i] = s.apply(op.Divide, double, v, s.apply(op.Add, double, length, zeros[i]))
	}
	// Rows far from the origin all point nearly the same way. Rounded to float32 they would
	// lose their differences, unless one of them is taken off first.
	if fewer := units[map[bool]int{false: 1}[a.node.Rows < b.node.Rows]]; s.dtype(c) == matrix.Float32 && fewer.node.Rows > 0 {
		first := s.mapped(op.NanToNum, s.slice(fewer, matrix.Rect{Rows: 1, Cols: a.node.Cols}))
		for i, unit := range units {
			units[i] = s.apply(op.Subtract, double, unit, first)
		}
	}
	joined := func(i int, of operand) Value {
		v := s.transpose(s.stack([]Value{s.transpose(s.rounded(units[i], c)), s.transpose(s.rounded(zeros[i], c))}))
		v.rowNames, v.node.Name = of.rowNames, "directions("+of.text.String()+")"
		return v
	}
	return joined(0, a), joined(1, b)
}

func (s *Scope) rounded(v Value, c class) Value {
	return Value{node: s.node(graph.Cast, s.dtype(c), v.node.Rows, v.node.Cols, v), rank: 2, class: c}
}
