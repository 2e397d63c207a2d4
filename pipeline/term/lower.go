package term

import (
	"maps"

	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// Options is what the rewriting knows about the machine.
type Options struct {
	Reorder bool
	Memory  int // bytes for tiles and intermediates
	Costs   Costs
	// Redoes reports whether a loop should compute a heavy term in each round, though it does not vary.
	Redoes func(t *Term, rounds int) bool
}

// Costs estimates seconds, for choosing the order of a chain.
type Costs interface {
	Multiplies(t matrix.DType) bool
	Product(rows, cols, inner int, t matrix.DType, triangle bool) float64
	Spill(bytes float64) float64
}

// Lower rewrites a graph whose inputs have these headers.
func Lower(g graph.Graph, inputs []matio.Header, options Options) DAG {
	l := lowering{builder: newBuilder(), inputs: inputs, memory: options.Memory, parts: map[part]Ref{}, moves: map[moved]Ref{}, divisible: divisible(g)}
	l.solutions = newSolutions(maps.Keys(l.divisible))
	var outputs []*Term
	for i, out := range g.Outputs {
		switch {
		case out.Bytes() == 0:
		case out.Table != nil:
			outputs = append(outputs, l.append(i, out))
		default:
			outputs = l.output(outputs, Spec{Kind: Output, Index: i, DType: out.DType}, l.written(out.Node, out.DType), out.Name)
		}
	}
	dag := DAG{Terms: link(outputs)}
	if options.Reorder {
		dag = regroup(outputs, options.Costs)
	}
	dag.Terms = settleLoops(dag.Terms, options.Redoes)
	return dag
}

// written is the whole of a node that is bound for a file, as type t.
func (l *lowering) written(n *graph.Node, t matrix.DType) Ref {
	r := l.value(n, whole(n))
	if t.IsFloat() && r.Term.Strict {
		return l.float(r, Cast)
	}
	return r
}

func (l *lowering) append(index int, out graph.Output) *Term {
	var operands []Ref
	for _, f := range out.Table.Fields {
		operands = append(operands, l.written(f.Node, f.DType))
	}
	if where := out.Table.Where; where != nil {
		operands = append(operands, l.value(where, whole(where)))
	}
	s := Spec{Kind: Append, Index: index, DType: matrix.Uint8, Rows: out.Table.Rows, Cols: out.Table.RowBytes()}
	if out.Table.Matches() {
		s.Matched = out.Table.Where.Cols
	}
	r := l.term(s, operands...)
	label(r, out.Name, out.Name)
	return r.Term
}

// output adds the terms that write r. The parts of a stack that have whole rows are written
// on their own, so that none has to wait for another.
func (l *lowering) output(outputs []*Term, s Spec, r Ref, name string) []*Term {
	if r.Term.Kind != Stack || r.Flip && r.Rows() > 1 {
		s.Rows, s.Cols = r.Rows(), r.Cols()
		written := l.term(s, r)
		label(written, name, name)
		return append(outputs, written.Term)
	}
	for _, part := range r.Operands() {
		if outputs = l.output(outputs, s, part, name); r.Flip {
			s.Col += part.Cols()
		} else {
			s.Row += part.Rows()
		}
	}
	return outputs
}

type lowering struct {
	*builder
	inputs []matio.Header
	memory int
	parts  map[part]Ref
	moves  map[moved]Ref
	// divisible has an entry for each node that an output needs.
	divisible map[*graph.Node]bool
	solutions solutions
}

type part struct {
	node *graph.Node
	rect matrix.Rect
}

func whole(n *graph.Node) matrix.Rect { return matrix.Rect{Rows: n.Rows, Cols: n.Cols} }

// value is the rectangle r of node n. r is not empty.
func (l *lowering) value(n *graph.Node, r matrix.Rect) Ref {
	ref, known := l.parts[part{n, r}]
	if known {
		return ref
	}
	switch {
	case r == whole(n):
		ref = l.operation(n, r)
		label(ref, n.Name, n.Step)
	case l.divisible[n]:
		ref = l.operation(n, r)
		if n.Kind == graph.Input && n.Name != "" {
			label(ref, n.Name+sliceText(r, n.Rows, n.Cols), "")
		}
		label(ref, "", n.Step)
	default:
		ref = l.window(l.value(n, whole(n)), r)
	}
	l.parts[part{n, r}] = ref
	return ref
}

// operation computes the rectangle r of n from the parts of its arguments that it needs.
func (l *lowering) operation(n *graph.Node, r matrix.Rect) Ref {
	s := Spec{Rows: r.Rows, Cols: r.Cols, DType: n.DType, Map: n.Map, Reduction: n.Reduction, Fold: n.Fold, Generator: n.Generator}
	switch n.Kind {
	case graph.Input:
		s.Kind, s.Index, s.Row, s.Col = Input, n.Input, r.Row, r.Col
		if !l.inputs[n.Input].Compressed {
			return l.term(s)
		}
		return l.term(Spec{Kind: Unpack, Rows: r.Rows, Cols: r.Cols, DType: n.DType}, l.term(s))
	case graph.Fill:
		return l.fill(n.Value, r.Rows, r.Cols, n.DType)
	case graph.Generate:
		s.Kind, s.Row, s.Col = Generate, r.Row, r.Col
		return l.term(s)
	case graph.Transpose:
		return l.arg(n, r).T()
	case graph.Slice:
		return l.arg(n, r)
	case graph.Stack:
		return l.stack(n, r)
	case graph.Take:
		return l.takeNode(n, r)
	case graph.Diagonal:
		return l.diagonal(l.arg(n, r), deepestMove)
	case graph.Cast:
		return l.convert(Cast, l.arg(n, r), n.DType)
	case graph.Map:
		s.Kind = Map
		return l.term(s, l.numbers(n, r)...)
	case graph.Product:
		if n.Args[0].Cols == 0 {
			return l.fill(0, r.Rows, r.Cols, n.DType)
		}
		factors := l.numbers(n, r)
		if s.Kind, s.Distance = Product, n.Distance; n.Distance {
			return l.term(s, factors...)
		} else if sums, ok := l.grouped(factors[0].T(), factors[1], n.DType); ok {
			return sums
		} else if sums, ok := l.grouped(factors[1], factors[0].T(), n.DType); ok {
			return sums.T()
		}
		return l.product(factors[0], factors[1], n.DType)
	case graph.Reduce:
		if s.Kind = Reduce; n.Args[0].Rows == 0 {
			return l.fill(fold.OfNothing(n.Fold), r.Rows, r.Cols, n.DType)
		}
		operand := l.numbers(n, r)[0]
		if counts, ok := l.grouped(operand, l.fill(1, operand.Rows(), 1, matrix.Float32), n.DType); ok && n.Reduction == op.Sum {
			return counts.T()
		}
		return l.term(s, operand)
	case graph.Orth:
		return l.tsqr(l.numbers(n, r)[0], n.DType, n.Step, nil)
	case graph.Triangle:
		s.Kind = Triangle
		return l.term(s, l.numbers(n, r)...)
	case graph.Solve:
		return l.solve(n)
	case graph.State:
		return l.state(n)
	case graph.End:
		return l.end(n)
	case graph.Last:
		s.Kind = Last
		return l.term(s, l.arg(n, r), l.value(n.Args[1], whole(n.Args[1])))
	}
	panic("term: unknown kind of node")
}

// arg is what the rectangle r of n needs of its one argument.
func (l *lowering) arg(n *graph.Node, r matrix.Rect) Ref {
	return l.value(n.Args[0], ArgRects(n, r)[0])
}

// numbers is the same for each argument of a node that does arithmetic.
func (l *lowering) numbers(n *graph.Node, r matrix.Rect) []Ref {
	operands := make([]Ref, len(n.Args))
	for i, rect := range ArgRects(n, r) {
		operands[i] = l.float(l.value(n.Args[i], rect), Widen)
	}
	return operands
}
