package growth

import (
	"math"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// form is a kind of partial. Its fields go into the partial's key, so they are plain values.
type form interface {
	// partial gives the matrices that stand for the operands' rows.
	partial(b *builder, operands []*graph.Node) []*graph.Node
	// merge is the partial of both parts' rows, the old ones first.
	merge(b *builder, old, next part) []*graph.Node
	// result is the value of the reduction n.
	result(b *builder, n *graph.Node, partial []*graph.Node) *graph.Node
	// supplants reports whether the partial shares no work with the reduction as written, so
	// that a full run had better take its result from the partial too.
	supplants() bool
}

// part is the partial of that many rows.
type part struct {
	of   []*graph.Node
	rows int
}

func reductionNamed(name string) *op.Reduction {
	return op.Reductions[slices.IndexFunc(op.Reductions, func(r *op.Reduction) bool { return r.Name == name })]
}

// nested is a reduction that, applied to the results of parts, gives that of the whole.
type nested struct{ name string }

func (f nested) partial(b *builder, operands []*graph.Node) []*graph.Node {
	r := reductionNamed(f.name)
	return []*graph.Node{b.reduce(r, r.Fold(op.Parameters{}), 1, operands[0])}
}

func (f nested) merge(b *builder, old, next part) []*graph.Node {
	if f.name == "nansum" { // a part's NaN has come from Inf less Inf, and is not to be skipped
		f.name = "sum"
	}
	return f.partial(b, []*graph.Node{b.stack(old.of[0], next.of[0])})
}

func (nested) result(_ *builder, _ *graph.Node, partial []*graph.Node) *graph.Node { return partial[0] }
func (nested) supplants() bool                                                     { return false }

// mean has the means, and if it skips NaN how many elements each is of.
type mean struct{ fold fold.Mean }

func (f mean) partial(b *builder, operands []*graph.Node) []*graph.Node {
	a := operands[0]
	if !f.fold.SkipNaN {
		return []*graph.Node{b.reduce(op.Mean, f.fold, 1, a)}
	}
	present := b.apply(op.Equal, a, a)
	present.DType = a.DType.Float()
	return []*graph.Node{b.reduce(reductionNamed("nanmean"), f.fold, 1, a), b.sum(present)}
}

func (f mean) merge(b *builder, old, next part) []*graph.Node {
	x, y, m, n, zero := old.of[0], next.of[0], b.number(float64(old.rows)), b.number(float64(next.rows)), b.number(0)
	if f.fold.SkipNaN {
		m, n = old.of[1], next.of[1]
	}
	all := b.add(m, n)
	// A step from the old mean rounds least, and not at all if the two are equal. It would take Inf from Inf.
	step := b.times(b.apply(op.Subtract, y, x), b.apply(op.Divide, n, all))
	weighted := b.add(b.times(x, b.apply(op.Divide, m, all)), b.times(y, b.apply(op.Divide, n, all)))
	merged := b.ifEqual(b.times(step, zero), zero, b.add(x, step), weighted)
	if !f.fold.SkipNaN {
		return []*graph.Node{merged}
	}
	return []*graph.Node{b.ifEqual(m, zero, y, b.ifEqual(n, zero, x, merged)), all}
}

func (mean) result(_ *builder, _ *graph.Node, partial []*graph.Node) *graph.Node { return partial[0] }
func (mean) supplants() bool                                                     { return false }

// moments is the partial of a variance or a deviation: the rows of fold.Moments.
type moments struct{ fold fold.Moments }

const counts, centres, offsets, deviations = 0, 1, 2, 3

var momentsReduction = &op.Reduction{Name: "moments", Type: op.Fractional}

func (f moments) partial(b *builder, operands []*graph.Node) []*graph.Node {
	return []*graph.Node{b.reduce(momentsReduction, f.fold, fold.MomentRows, operands[0])}
}

func (moments) merge(b *builder, old, next part) []*graph.Node {
	x, y, zero := old.of[0], next.of[0], b.number(0)
	more := func(row int) *graph.Node { return b.apply(op.Subtract, b.row(y, row), b.row(x, row)) }
	both := func(row int) *graph.Node { return b.add(b.row(x, row), b.row(y, row)) }
	// The centres are taken from each other first, so that nothing large cancels.
	gap := b.add(more(centres), more(offsets))
	step := b.times(gap, b.apply(op.Divide, b.row(y, counts), both(counts)))
	merged := b.stack(both(counts), b.row(x, centres), b.add(b.row(x, offsets), step), b.add(both(deviations), b.times(b.times(gap, step), b.row(x, counts))))
	return []*graph.Node{b.ifEqual(b.row(x, counts), zero, y, b.ifEqual(b.row(y, counts), zero, x, merged))}
}

func (moments) result(b *builder, n *graph.Node, partial []*graph.Node) *graph.Node {
	f, zero := n.Fold.(fold.Spread), b.number(0)
	freedom := b.apply(op.Maximum, b.apply(op.Subtract, b.row(partial[0], counts), b.number(f.DDof)), zero)
	result := b.apply(op.Divide, b.row(partial[0], deviations), freedom)
	if f.SkipNaN {
		result = b.ifEqual(freedom, zero, b.number(math.NaN()), result)
	}
	if f.Root {
		result = b.apply(op.Sqrt, result)
	}
	return result
}

func (moments) supplants() bool { return true }

// picking is a reduction that picks elements. Its partial has them, and their rows. Of equal
// ones the first wins, and so an old one wins over a new one.
type picking struct {
	values, places *op.Reduction
	fold           func(rows int) (f fold.Fold, picked int)
}

func (p picking) partial(b *builder, a *graph.Node) []*graph.Node {
	f, picked := p.fold(a.Rows)
	return []*graph.Node{b.reduce(p.values, f, picked, a), b.wide(b.reduce(p.places, f, picked, a))}
}

func (p picking) merge(b *builder, old, next part) []*graph.Node {
	none := b.number(-1) // is the row of a NaN that is ranked
	places := b.stack(old.of[1], b.ifEqual(next.of[1], none, none, b.add(next.of[1], b.number(float64(old.rows)))))
	best := p.partial(b, b.stack(old.of[0], next.of[0]))
	return []*graph.Node{best[0], b.ifEqual(best[1], none, none, b.node(graph.Take, best[1].Rows, places.Cols, places, best[1]))}
}

// ranking is the partial of topk and argtopk.
type ranking struct{ k int }

func (f ranking) picking() picking {
	return picking{reductionNamed("topk"), reductionNamed("argtopk"), func(rows int) (fold.Fold, int) { return fold.Top{K: min(f.k, rows)}, min(f.k, rows) }}
}

func (f ranking) partial(b *builder, operands []*graph.Node) []*graph.Node {
	return f.picking().partial(b, operands[0])
}

func (f ranking) merge(b *builder, old, next part) []*graph.Node {
	return f.picking().merge(b, old, next)
}

func (ranking) result(_ *builder, n *graph.Node, partial []*graph.Node) *graph.Node {
	if n.Reduction.Type == op.Locating {
		return partial[1]
	}
	return partial[0]
}

func (ranking) supplants() bool { return false }

// extreme is the partial of argmax or argmin.
type extreme struct{ fold fold.Extreme }

func (f extreme) picking() picking {
	p := picking{op.Max, op.Argmax, func(int) (fold.Fold, int) { return f.fold, 1 }}
	if f.fold.Least {
		p.values, p.places = op.Min, op.Argmin
	}
	return p
}

func (f extreme) partial(b *builder, operands []*graph.Node) []*graph.Node {
	return f.picking().partial(b, operands[0])
}

func (f extreme) merge(b *builder, old, next part) []*graph.Node {
	return f.picking().merge(b, old, next)
}

func (extreme) result(_ *builder, _ *graph.Node, partial []*graph.Node) *graph.Node {
	return partial[1]
}
func (extreme) supplants() bool { return false }
