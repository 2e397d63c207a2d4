package pipeline_test

import (
	"math/rand/v2"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/compute/simd/simdtest"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// generator makes random jobs. Its few dimensions and its reuse of nodes give
// shared subexpressions, twins and symmetric products.
type generator struct {
	*rand.Rand
	naive
	dims  []int
	nodes []*graph.Node
	// lasts has the values of the recurrences so far.
	lasts []*graph.Node
}

func newGenerator(seed uint64) *generator {
	return &generator{Rand: rand.New(rand.NewPCG(seed, 0)), naive: naive{job: new(testJob), values: map[*graph.Node]expected{}}}
}

func pick[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

func randomJob(seed uint64) *generator {
	g := newGenerator(seed)
	for range 3 {
		g.dims = append(g.dims, pick(g, 1, 2, 3, 7, 16, 17, 31, 47, 49, 65, 97, 130))
	}
	for range 1 + g.IntN(3) {
		n := g.node(pick(g, g.dims...), pick(g, g.dims...), 1+g.IntN(4))
		if g.IntN(6) == 0 && g.eval(n).slack == 0 {
			k := 1 + g.IntN(min(n.Rows, 5))
			g.job.output(ranked("argtopk", k, n), g.order())
			n = ranked("topk", k, n)
		}
		g.job.output(n, g.order())
	}
	for g.IntN(3) == 0 {
		g.table(pick(g, g.dims...))
	}
	if seed%4 == 0 {
		if scores := g.node(pick(g, g.dims...), pick(g, g.dims...), g.IntN(3)); scores.Cols > 1 && g.eval(scores).slack == 0 {
			g.matches(scores, mapped("less", number(0), scores))
		}
	}
	return g
}

func (g *generator) order() matrix.Order { return pick(g, matrix.RowMajor, matrix.ColMajor) }

// data is an input of small whole numbers.
func (g *generator) data(t matrix.DType, rows, cols int, order matrix.Order) *graph.Node {
	values := matrix.New(matrix.Int8, rows, cols, order)
	for i := range values.Data {
		if values.Data[i] = byte(g.IntN(7) - 3); t == matrix.Bool || t == matrix.Uint8 {
			values.Data[i] &= 1
		}
	}
	stored := matrix.New(t, rows, cols, order)
	matrix.Copy(stored, values)
	return g.job.input(stored)
}

func (g *generator) input(rows, cols int) *graph.Node {
	t := pick(g, matrix.Float32, matrix.Float32, matrix.Float64, matrix.Float16, matrix.BFloat16, matrix.Int8, matrix.Int8, matrix.Uint8, matrix.Bool, matrix.Int32)
	n := g.data(t, rows, cols, g.order())
	if h := &g.job.headers[n.Input]; g.IntN(5) == 0 {
		h.Compressed, h.Rereadable = true, rows%3 > 0
		for row, step := 0, 1+g.IntN(2*rows); row < rows; row += step {
			h.ChunkStarts = append(h.ChunkStarts, row)
		}
	}
	if g.IntN(8) == 0 {
		n = mapped("nan_to_num", mapped("missing", n, number(1)))
	}
	return n
}

// apply makes a node of the type that a job would give it.
func apply(kind graph.Kind, rows, cols int, args ...*graph.Node) *graph.Node {
	n := &graph.Node{Kind: kind, Args: args, Rows: rows, Cols: cols, DType: matrix.Float32}
	if slices.ContainsFunc(args, func(a *graph.Node) bool { return a.DType.Float() == matrix.Float64 }) ||
		!slices.ContainsFunc(args, func(a *graph.Node) bool { return a.DType.IsFloat() }) {
		n.DType = matrix.Float64
	}
	return n
}

func mapped(name string, args ...*graph.Node) *graph.Node {
	n := apply(graph.Map, 1, 1, args...)
	n.Map = op.Maps[slices.IndexFunc(op.Maps, func(m *op.Map) bool { return m.Name == name })]
	for _, arg := range args {
		n.Rows, n.Cols = max(n.Rows, arg.Rows), max(n.Cols, arg.Cols)
	}
	return n
}

func folded(name string, p op.Parameters, a *graph.Node) *graph.Node {
	n := apply(graph.Reduce, max(p.K, 1), a.Cols, a)
	n.Reduction = op.Reductions[slices.IndexFunc(op.Reductions, func(r *op.Reduction) bool { return r.Name == name })]
	if n.Fold = n.Reduction.Fold(p); n.Reduction.Type == op.Locating {
		n.DType = matrix.Int64
	}
	return n
}

func reduced(name string, ddof int, a *graph.Node) *graph.Node {
	return folded(name, op.Parameters{DDof: float64(ddof)}, a)
}

func ranked(name string, k int, a *graph.Node) *graph.Node {
	return folded(name, op.Parameters{K: k}, a)
}

func normals(rows, cols int, seed uint64) *graph.Node {
	return generated(element.Normal{Seed: seed}, matrix.Float32, rows, cols)
}

func transpose(a *graph.Node) *graph.Node {
	return &graph.Node{Kind: graph.Transpose, Args: []*graph.Node{a}, Rows: a.Cols, Cols: a.Rows, DType: a.DType}
}

func times(a, b *graph.Node) *graph.Node { return apply(graph.Product, a.Rows, b.Cols, a, b) }

func distances(a, b *graph.Node) *graph.Node {
	n := times(a, b)
	n.Distance = true
	return n
}

func number(value float64) *graph.Node {
	return &graph.Node{Kind: graph.Fill, Rows: 1, Cols: 1, DType: matrix.Float32, Value: value}
}

func (g *generator) node(rows, cols, depth int) *graph.Node {
	for _, i := range g.Perm(len(g.nodes)) {
		if n := g.nodes[i]; n.Rows == rows && n.Cols == cols && g.IntN(3) == 0 {
			return n
		} else if n.Rows == cols && n.Cols == rows && g.IntN(4) == 0 {
			return transpose(n)
		}
	}
	n := g.fresh(rows, cols, depth)
	g.nodes = append(g.nodes, n)
	return n
}

func (g *generator) fresh(rows, cols, depth int) *graph.Node {
	if depth == 0 {
		return g.input(rows, cols)
	}
	arg := func(rows, cols int) *graph.Node { return g.node(rows, cols, depth-1) }
	broadcast := func() *graph.Node { return arg(pick(g, rows, rows, 1), pick(g, cols, cols, 1)) }
	atLeastOne := func(x *graph.Node) *graph.Node {
		return mapped("add", mapped("multiply", x, x), number(1))
	}
	k := pick(g, g.dims...)
	switch choice := g.IntN(25); {
	case choice > 22:
		return g.recurrence(rows, cols)
	case choice == 22 && max(rows, cols) < 50:
		return g.solver(rows, cols, k, arg)
	case choice >= 16:
		return g.arranged(rows, cols, k, arg)
	case choice < 3 && rows == 1:
		if g.IntN(3) == 0 { // gaps, for the reductions that skip them
			return mapped("nan_to_num", reduced(pick(g, "nanmean", "nanstd"), g.IntN(2), mapped("missing", g.input(k, cols), number(1))))
		}
		return reduced(pick(g, "sum", "mean", "std", "norm"), g.IntN(min(k, 2)), arg(k, cols))
	case choice < 3 && rows == cols:
		z := arg(rows, k)
		return times(z, transpose(z))
	case choice < 2 && rows < k:
		return ranked("topk", rows, arg(k, cols))
	case choice == 2 && rows > 2*cols+10:
		return apply(graph.Orth, rows, cols, g.data(pick(g, matrix.Float32, matrix.Float64), rows, cols, g.order()))
	case choice == 6:
		return distances(arg(rows, k), arg(k, cols))
	case choice < 7:
		return times(arg(rows, k), arg(k, cols))
	case choice < 9:
		return transpose(arg(cols, rows))
	case choice < 11:
		operands := []*graph.Node{arg(rows, cols), broadcast()}
		g.Shuffle(2, func(i, j int) { operands[i], operands[j] = operands[j], operands[i] })
		return mapped(pick(g, "add", "subtract", "multiply"), operands...)
	case choice == 11:
		return mapped("divide", arg(rows, cols), atLeastOne(broadcast()))
	case choice == 12:
		return mapped("multiply", number(pick(g, -2.0, 3)), arg(rows, cols))
	case choice == 13:
		x := arg(max(rows, k), max(cols, pick(g, g.dims...)))
		r := matrix.Rect{Row: g.IntN(x.Rows - rows + 1), Col: g.IntN(x.Cols - cols + 1), Rows: rows, Cols: cols}
		return &graph.Node{Kind: graph.Slice, Args: []*graph.Node{x}, Rows: rows, Cols: cols, DType: x.DType, Rect: r}
	case choice == 14:
		return pick(g, normals(rows, cols, g.Uint64N(2)), mapped("negative", arg(rows, cols)))
	}
	return mapped("sqrt", atLeastOne(arg(rows, cols)))
}

// arranged is a node that moves elements about, or a product that is never stored.
func (g *generator) arranged(rows, cols, k int, arg func(rows, cols int) *graph.Node) *graph.Node {
	switch choice := g.IntN(8); {
	case choice < 2 && rows > 1:
		top := 1 + g.IntN(rows-1)
		return apply(graph.Stack, rows, cols, arg(top, cols), arg(rows-top, cols))
	case choice == 2:
		return take(arg(k, cols), g.places(rows, 1, k))
	case choice == 3:
		return take(arg(k, 1), g.places(rows, cols, k))
	case choice == 4:
		return take(arg(rows, cols), generated(element.Ramp{Start: rows - 1, Step: -1}, matrix.Int64, rows, 1))
	case choice == 5 && cols == 1:
		square := arg(rows, rows)
		return &graph.Node{Kind: graph.Diagonal, Args: []*graph.Node{square}, Rows: rows, Cols: 1, DType: square.DType}
	case choice == 5:
		onehot := mapped("equal", g.places(k, 1, rows), generated(element.Ramp{Step: 1}, matrix.Int64, 1, rows))
		return times(transpose(onehot), arg(k, cols))
	case choice == 6:
		return mapped("multiply", generated(element.Band{Low: g.IntN(5) - 2, High: cols}, matrix.Float32, rows, cols), arg(rows, cols))
	}
	scores := times(g.input(rows, 3), g.input(3, k))
	return times(mapped("subtract", scores, transpose(reduced("max", 0, transpose(scores)))), arg(k, cols))
}

// places is an input of indices of that many rows.
func (g *generator) places(rows, cols, count int) *graph.Node {
	return g.job.input(simdtest.Set(matrix.New(pick(g, matrix.Int32, matrix.Int64), rows, cols, g.order()), func(int, int) float64 {
		return float64(g.IntN(2*count) - count)
	}))
}

func take(table, index *graph.Node) *graph.Node {
	return &graph.Node{Kind: graph.Take, Args: []*graph.Node{table, index}, Rows: index.Rows, Cols: max(table.Cols, index.Cols), DType: table.DType}
}

func generated(g element.Generator, t matrix.DType, rows, cols int) *graph.Node {
	return &graph.Node{Kind: graph.Generate, Rows: rows, Cols: cols, DType: t, Generator: g}
}
