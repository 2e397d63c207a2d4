package infer

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/jobs/expr"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

func (s *Scope) subscript(e *expr.Node) (Value, *expr.Error) {
	a, err := s.evaluate(e.Args[0])
	if err != nil {
		return a, err
	}
	indices := e.Args[1:]
	ranges := slices.DeleteFunc(slices.Clone(indices), func(index *expr.Node) bool { return index.Kind == expr.NewAxis })
	rank := a.rank + len(indices) - len(ranges)
	switch {
	case len(ranges) > a.rank || a.known:
		return a, e.Errorf("too many indices: %s is %s", e.Args[0], a.shape())
	case rank > 2:
		return a, e.Errorf("None would add a third dimension: %s is %s", e.Args[0], a.shape()).Suggest("leave None out")
	}
	start, size := [2]int{}, [2]int{a.node.Rows, a.node.Cols}
	for i, r := range ranges {
		axis := i + 2 - a.rank
		var bounds [2]int
		for side, fallback := range [2]int{0, size[axis]} {
			bound, err := s.whole(r.Args[side], "a slice's bound", -1<<63, 1<<62, fallback)
			if err != nil {
				return a, err
			}
			if bound < 0 {
				bound += size[axis]
			}
			bounds[side] = max(0, min(bound, size[axis]))
		}
		start[axis], size[axis] = bounds[0], max(0, bounds[1]-bounds[0])
	}
	a = s.slice(a, matrix.Rect{Row: start[0], Col: start[1], Rows: size[0], Cols: size[1]})
	if len(indices) == 2 && indices[1].Kind == expr.NewAxis {
		a = s.transpose(a)
	}
	a.rank = rank
	return a, nil
}

func (s *Scope) slice(a Value, r matrix.Rect) Value {
	if r.Rows == a.node.Rows && r.Cols == a.node.Cols {
		return a
	}
	a.node = s.node(graph.Slice, a.node.DType, r.Rows, r.Cols, a)
	a.node.Rect = r
	if a.rowNames != nil {
		a.rowNames = a.rowNames[r.Row:][:r.Rows]
	}
	if a.colNames != nil {
		a.colNames = a.colNames[r.Col:][:r.Cols]
	}
	return a
}
