package growth

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/solve"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// mostReductions bounds the work of finding them.
const mostReductions = 64

// findReductions lists those that the outputs need whole, and that suit the caller.
func findReductions(g graph.Graph, inputs []Input, suits func(*reduction) bool) (all []*reduction) {
	var roots []piece
	for _, out := range g.Outputs {
		for _, n := range out.Nodes() {
			roots = append(roots, whole(n))
		}
	}
	var wanted []*graph.Node
	needed, varies := map[*graph.Node]bool{}, map[*graph.Node]bool{}
	if !walk(roots, func(p piece) {
		n := p.node
		needed[n], varies[n] = true, n.Kind == graph.State || n.Kind != graph.Last && slices.ContainsFunc(n.Args, func(a *graph.Node) bool { return varies[a] })
		inFull := p == whole(n) || n.Kind == graph.Solve || n.Kind == graph.Reduce && p.rect.Cols == n.Cols
		if reduces := n.Kind == graph.Reduce || n.Kind == graph.Product || n.Kind == graph.Solve; reduces && inFull && !varies[n] && !slices.Contains(wanted, n) {
			wanted = append(wanted, n)
		}
	}) {
		return nil
	}
	now := newDigests(inputs, false)
	for _, n := range wanted[:min(len(wanted), 4*mostReductions)] {
		r := describe(n, needed, now)
		if r == nil || !suits(r) {
			continue
		}
		r.key = r.digest(now, r.length)
		if i := slices.IndexFunc(all, func(other *reduction) bool { return other.key == r.key && r.framedAs(other, now) }); i >= 0 {
			all[i].nodes = append(all[i].nodes, n)
		} else if r.key != "" && len(all) < mostReductions {
			all = append(all, r)
		}
	}
	return all
}

// describe is nil if n has no partial.
func describe(n *graph.Node, needed map[*graph.Node]bool, d *digests) *reduction {
	r, first := &reduction{nodes: []*graph.Node{n}}, look(n.Args[0], n.Kind == graph.Product)
	switch r.length = first.size().Rows; {
	case r.length < 2 || n.Distance || slices.ContainsFunc(n.Args, func(a *graph.Node) bool { return whole(a).rect.Empty() }):
		return nil
	case n.Kind == graph.Reduce:
		if r.form, r.operands = formOf(n), []operand{plain(first)}; r.form == nil {
			return nil
		}
		return r
	}
	r.operands = []operand{peeled(first, d)}
	if len(n.Args) > 1 {
		r.operands = append(r.operands, peeled(look(n.Args[1], false), d))
	}
	centred := slices.ContainsFunc(r.operands, operand.centred)
	switch s := n.Solution; {
	case n.Kind == graph.Product:
		r.form = product{centred, n.DType}
	case s.Rows > s.Cols && (s.Kind == solve.Lstsq || s.Kind == solve.SVD && !needed[s.Results[0]]):
		r.form = triangle{centred, s.Cols}
	default:
		return nil
	}
	return r
}

// formOf is nil for a fold that has none.
func formOf(n *graph.Node) form {
	switch f := n.Fold.(type) {
	case fold.Sum, fold.Norm:
		return nested{n.Reduction.Name}
	case fold.Mean:
		return mean{f}
	case fold.Spread:
		return moments{fold.Moments{SkipNaN: f.SkipNaN}}
	case fold.Top:
		return ranking{f.K}
	case fold.Extreme:
		if n.DType == matrix.Int64 {
			return extreme{f}
		}
		return nested{n.Reduction.Name}
	}
	return nil
}

// streams reports whether the operands' rows go with those of growing inputs, so that all but
// the last row need none of those in full. It sets dataBytes.
func (r *reduction) streams(inputs []Input) bool {
	var from []piece
	for _, o := range r.operands {
		from = append(from, o.core.top(r.length-1))
	}
	// Inputs of one length are taken to grow together.
	full, followed := map[int]bool{}, map[*graph.Node]int{}
	finished := walk(from, func(p piece) {
		if p.node.Kind != graph.Input || !inputs[p.node.Input].Grows {
			return
		}
		switch in := inputs[p.node.Input]; in.Now.Length - in.extent(p.rect) {
		case 0:
			full[in.Now.Length] = true
		case 1:
			followed[p.node] = in.Now.Length
		}
	})
	for n, length := range followed {
		if r.dataBytes += float64(n.Rows) * float64(n.Cols) * float64(n.DType.Size()); full[length] {
			return false
		}
	}
	return finished && len(followed) > 0
}
