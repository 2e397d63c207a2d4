package growth

import (
	"slices"
	"strconv"

	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// A centre is guessed from one row in sampled. Whatever the other rows are, the mean of those is
// within √sampled deviations of the true one, which bounds the digits that moving costs.
const sampled = 32

// stretches is the number of places that those rows come from, if the inputs can be read anywhere.
const stretches = 8

// leastGuessed is the elements of an operand from which a pass over it is worth saving.
const leastGuessed = 1 << 18

// Guess rewrites the products of centred operands so that they need not wait for the means. Each is
// computed about guessed centres, in the pass that finds the true ones, and then moved to those.
// It is nil if the graph has no such product. Unless it seeks, it samples only the first rows.
func Guess(g graph.Graph, seeks bool) *Rewrite {
	inputs := make([]Input, len(g.Inputs))
	for i := range inputs {
		inputs[i].Form = strconv.Itoa(i)
	}
	guessed := findReductions(g, inputs, (*reduction).suitsGuess)
	if guessed == nil {
		return nil
	}
	var sums []*graph.Node
	for _, r := range findReductions(g, inputs, func(r *reduction) bool { return r.form == nested{op.Sum.Name} }) {
		sums = append(sums, r.nodes...)
	}
	w, names := &Rewrite{Graph: g, replacements: map[*graph.Node]graph.Node{}}, newDigests(inputs, false)
	for _, r := range guessed {
		partial := r.guessed(&builder{r.nodes[0].Step, &w.Graph.Nodes}, seeks)
		for _, n := range r.nodes {
			w.replace(n, partial[0], "the centred product")
		}
		// A run that saves this partial also wants the operands' sums, which would wait for the means.
		for _, n := range sums {
			if i := slices.IndexFunc(r.operands, func(o operand) bool { return same(o.written, look(n.Args[0], false), names) }); i >= 0 {
				w.replace(n, partial[1+i], "")
			}
		}
	}
	return w
}

func (r *reduction) suitsGuess() bool {
	_, multiplies := r.form.(product)
	return multiplies && r.length >= sampled*stretches && float64(r.length)*float64(r.nodes[0].Rows) >= leastGuessed &&
		!slices.ContainsFunc(r.operands, func(o operand) bool {
			// Dividing by the deviation may be what keeps a float32 product from overflowing.
			return !o.centred() || o.spread.node != nil && o.written.node.DType != matrix.Float64
		})
}

// guessed is the partial in the operands' own frames, by way of guessed ones.
func (r *reduction) guessed(b *builder, seeks bool) []*graph.Node {
	var rows, guesses []*graph.Node
	upkeep := b.upkeep()
	for _, o := range r.operands {
		centre, dtype := o.sampleMean(b, seeks), o.written.node.DType
		about := b.apply(op.Subtract, b.view(o.core), centre)
		if about.DType = dtype; o.constant != 1 {
			about = b.apply(op.Divide, about, b.number(o.constant))
			about.DType = dtype
		}
		rows, guesses = append(rows, about), append(guesses, upkeep.stack(upkeep.wide(centre), upkeep.fill(o.constant, 1, centre.Cols)))
	}
	return r.form.(movable).move(upkeep, part{r.form.partial(b, rows), r.length}, reframings(upkeep, guesses, r.frames(b)))
}

func (o operand) sampleMean(b *builder, seeks bool) *graph.Node {
	core := b.view(o.core)
	sample := b.slice(core, matrix.Rect{Rows: core.Rows/sampled + 1, Cols: core.Cols})
	if seeks {
		parts, rows, apart := make([]*graph.Node, stretches), sample.Rows/stretches+1, core.Rows/stretches
		for i := range parts { // from the middle of equal parts, so that a drift cancels
			parts[i] = b.slice(core, matrix.Rect{Row: i*apart + (apart-rows)/2, Rows: rows, Cols: core.Cols})
		}
		sample = b.stack(parts...)
		sample.DType, sample.Name = o.centre.node.DType, "sample"
	}
	mean := b.reduce(op.Mean, fold.Mean{}, 1, sample)
	mean.DType = o.centre.node.DType
	return mean
}
