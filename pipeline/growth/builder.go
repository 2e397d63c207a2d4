package growth

import (
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// builder makes the nodes of one step. They are float64, unless they only move elements.
type builder struct {
	step string
	// nodes counts them.
	nodes *int
}

// upkeep makes nodes that plans need not spell out.
func (b *builder) upkeep() *builder { return &builder{graph.PartialName, b.nodes} }

func (b *builder) node(kind graph.Kind, rows, cols int, args ...*graph.Node) *graph.Node {
	*b.nodes++
	return &graph.Node{Kind: kind, Args: args, Rows: rows, Cols: cols, DType: matrix.Float64, Step: b.step}
}

func (b *builder) fill(value float64, rows, cols int) *graph.Node {
	n := b.node(graph.Fill, rows, cols)
	n.Value = value
	return n
}

func (b *builder) number(value float64) *graph.Node { return b.fill(value, 1, 1) }

func (b *builder) wide(a *graph.Node) *graph.Node { return b.node(graph.Cast, a.Rows, a.Cols, a) }

func (b *builder) transpose(a *graph.Node) *graph.Node {
	n := b.node(graph.Transpose, a.Cols, a.Rows, a)
	n.DType = a.DType
	return n
}

func (b *builder) view(v view) *graph.Node {
	if v.flip {
		return b.transpose(v.node)
	}
	return v.node
}

func (b *builder) slice(a *graph.Node, r matrix.Rect) *graph.Node {
	if r == whole(a).rect {
		return a
	}
	n := b.node(graph.Slice, r.Rows, r.Cols, a)
	n.DType, n.Rect = a.DType, r
	return n
}

func (b *builder) row(a *graph.Node, i int) *graph.Node {
	return b.slice(a, matrix.Rect{Row: i, Rows: 1, Cols: a.Cols})
}

func (b *builder) columns(a *graph.Node, first, count int) *graph.Node {
	return b.slice(a, matrix.Rect{Col: first, Rows: a.Rows, Cols: count})
}

func (b *builder) stack(parts ...*graph.Node) *graph.Node {
	n := b.node(graph.Stack, 0, parts[0].Cols, parts...)
	for _, part := range parts {
		n.Rows += part.Rows
	}
	return n
}

func (b *builder) apply(m *op.Map, args ...*graph.Node) *graph.Node {
	n := b.node(graph.Map, 1, 1, args...)
	for _, arg := range args {
		n.Rows, n.Cols = max(n.Rows, arg.Rows), max(n.Cols, arg.Cols)
	}
	n.Map = m
	return n
}

func (b *builder) add(x, y *graph.Node) *graph.Node   { return b.apply(op.Add, x, y) }
func (b *builder) times(x, y *graph.Node) *graph.Node { return b.apply(op.Multiply, x, y) }

// ifEqual is same where x equals y, and otherwise other.
func (b *builder) ifEqual(x, y, same, other *graph.Node) *graph.Node {
	return b.apply(op.Where, b.apply(op.Equal, x, y), same, other)
}

func (b *builder) reduce(r *op.Reduction, f fold.Fold, rows int, a *graph.Node) *graph.Node {
	n := b.node(graph.Reduce, rows, a.Cols, a)
	if n.Reduction, n.Fold = r, f; r.Type == op.Locating {
		n.DType = matrix.Int64
	}
	return n
}

func (b *builder) sum(a *graph.Node) *graph.Node { return b.reduce(op.Sum, fold.Sum{}, 1, a) }
