package growth

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/solve"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// These partials are of their operands as written, that is about the centres of the run that
// made them. So they are as accurate as that run's results, however far the data is from
// the origin, and moving them to the next run's centres is a small correction.

// movable is a form whose operands may have frames.
type movable interface {
	// move gives the partial that the same rows would have in other frames.
	move(b *builder, p part, by []reframing) []*graph.Node
}

// product is the partial of AᵀB: that, and if it is centred the sums of A's and B's columns.
type product struct {
	centred bool
	dtype   matrix.DType
}

func (f product) partial(b *builder, operands []*graph.Node) []*graph.Node {
	left, right := operands[0], operands[1]
	n := b.node(graph.Product, left.Cols, right.Cols, b.transpose(left), right)
	if left.DType != matrix.Float64 || right.DType != matrix.Float64 {
		n.DType = f.dtype
	}
	if !f.centred {
		return []*graph.Node{n}
	}
	return []*graph.Node{n, b.sum(left), b.sum(right)}
}

func (product) merge(b *builder, old, next part) (sums []*graph.Node) {
	for i := range old.of {
		sums = append(sums, b.add(old.of[i], next.of[i]))
	}
	return sums
}

func (f product) move(b *builder, p part, by []reframing) []*graph.Node {
	// Each of these is grouped so that a symmetric product stays so to the bit.
	outer := func(x, y *graph.Node) *graph.Node { return b.times(b.transpose(x), y) }
	left, right, rows := by[0], by[1], b.number(float64(p.rows))
	scaled := b.times(p.of[0], outer(left.ratio, right.ratio))
	if !f.centred {
		return []*graph.Node{scaled}
	}
	u, v := b.times(p.of[1], left.ratio), b.times(p.of[2], right.ratio)
	correction := b.add(b.add(outer(u, right.shift), outer(left.shift, v)), b.times(outer(left.shift, right.shift), rows))
	return []*graph.Node{b.add(scaled, correction), b.add(u, b.times(left.shift, rows)), b.add(v, b.times(right.shift, rows))}
}

func (product) result(_ *builder, _ *graph.Node, partial []*graph.Node) *graph.Node {
	return partial[0]
}
func (product) supplants() bool { return false }

// triangle is the partial of lstsq, or of an svd without U: the graph.Triangle of its operands, the first
// of which has that many columns. If they are centred, a column of ones follows the first. Rows of a
// Triangle stand for those of its matrix, and so may be moved, stacked and factored again.
type triangle struct {
	centred bool
	cols    int
}

func (f triangle) side() int {
	if f.centred {
		return f.cols + 1
	}
	return f.cols
}

func (f triangle) factor(b *builder, parts []*graph.Node) *graph.Node {
	n := b.node(graph.Triangle, f.side(), 0, parts...)
	for _, part := range parts {
		n.Cols += part.Cols
	}
	return n
}

func (f triangle) partial(b *builder, operands []*graph.Node) []*graph.Node {
	if f.centred {
		operands = slices.Insert(slices.Clone(operands), 1, b.fill(1, operands[0].Rows, 1))
	}
	return []*graph.Node{f.factor(b, operands)}
}

// parts cuts a partial's factor into the columns of each operand.
func (f triangle) parts(b *builder, r *graph.Node) []*graph.Node {
	parts := []*graph.Node{b.columns(r, 0, f.cols)}
	if r.Cols > f.side() {
		parts = append(parts, b.columns(r, f.side(), r.Cols-f.side()))
	}
	return parts
}

func (f triangle) merge(b *builder, old, next part) []*graph.Node {
	return []*graph.Node{f.factor(b, []*graph.Node{b.stack(old.of[0], next.of[0])})}
}

func (f triangle) move(b *builder, p part, by []reframing) []*graph.Node {
	parts := f.parts(b, p.of[0])
	for i := range parts {
		parts[i] = b.times(parts[i], by[i].ratio)
	}
	if f.centred {
		ones := b.columns(p.of[0], f.cols, 1)
		for i := range parts {
			parts[i] = b.add(parts[i], b.times(ones, by[i].shift))
		}
		parts = slices.Insert(parts, 1, ones)
	}
	return []*graph.Node{f.factor(b, parts)}
}

func (f triangle) result(b *builder, n *graph.Node, partial []*graph.Node) *graph.Node {
	square := b.slice(partial[0], matrix.Rect{Rows: f.cols, Cols: partial[0].Cols})
	s := &graph.Solution{Problem: n.Solution.Problem}
	if s.Rows = f.cols; s.Kind == solve.Lstsq {
		s.Length = n.Solution.Rows
	}
	result := b.node(graph.Solve, n.Rows, n.Cols, f.parts(b, square)...)
	s.Results = make([]*graph.Node, len(n.Solution.Results))
	result.DType, result.Solution, s.Results[slices.Index(n.Solution.Results, n)] = n.DType, s, result
	return result
}

func (triangle) supplants() bool { return true }
