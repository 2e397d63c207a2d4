package term

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

const (
	// shallow is the longest run of pointwise operations worth repeating for each slice.
	shallow = 8
	// mostSlices bounds the parts of one node that are computed separately.
	mostSlices = 256
)

// demand is what a node's users read of it.
type demand struct {
	rects    []matrix.Rect // up to one more than mostSlices
	elements float64       // of all the rectangles, counting overlaps again
	depth    int           // pointwise operations in a row that end here
}

// divisible finds the nodes whose slices are best computed on their own, rather
// than cut from the whole.
func divisible(g graph.Graph) map[*graph.Node]bool {
	demands := map[*graph.Node]*demand{}
	var nodes []*graph.Node // arguments first
	var visit func(n *graph.Node) *demand
	visit = func(n *graph.Node) *demand {
		if d := demands[n]; d != nil {
			return d
		}
		d := new(demand)
		for _, arg := range n.Args {
			d.depth = max(d.depth, visit(arg).depth)
		}
		if pointwise(n) {
			d.depth++
		} else if !rearranges(n) {
			d.depth = 0
		}
		demands[n], nodes = d, append(nodes, n)
		return d
	}
	for _, out := range g.Outputs {
		visit(out.Node).add(whole(out.Node))
	}
	separate := map[*graph.Node]bool{}
	for _, n := range slices.Backward(nodes) {
		d := demands[n]
		if separate[n] = d.divisible(n); !separate[n] && len(d.rects) > 0 {
			d.rects = []matrix.Rect{whole(n)}
		}
		for _, r := range d.rects {
			for i, arg := range n.Args {
				demands[arg].add(argRect(n, i, r))
			}
		}
	}
	return separate
}

func (d *demand) add(r matrix.Rect) {
	if !r.Empty() && len(d.rects) <= mostSlices && !slices.Contains(d.rects, r) {
		d.rects = append(d.rects, r)
		d.elements += float64(r.Rows) * float64(r.Cols)
	}
}

func pointwise(n *graph.Node) bool  { return n.Kind == graph.Map || n.Kind == graph.Cast }
func rearranges(n *graph.Node) bool { return n.Kind == graph.Transpose || n.Kind == graph.Slice }

func (d *demand) divisible(n *graph.Node) bool {
	if len(n.Args) == 0 || rearranges(n) {
		return true
	}
	if n.Kind == graph.Orth || len(d.rects) > mostSlices {
		return false
	}
	for _, r := range d.rects {
		if n.Kind == graph.Reduce && r.Rows < n.Rows {
			return false
		}
	}
	return d.elements <= float64(n.Rows)*float64(n.Cols) || pointwise(n) && d.depth <= shallow
}

// argRect is the part of n's argument i that its rectangle r is computed from.
func argRect(n *graph.Node, i int, r matrix.Rect) matrix.Rect {
	arg := n.Args[i]
	switch n.Kind {
	case graph.Transpose:
		return r.T()
	case graph.Slice:
		return r.Shift(n.Rect.Row, n.Rect.Col)
	case graph.Map, graph.Cast:
		return r.Broadcast(arg.Rows, arg.Cols)
	case graph.Product, graph.Reduce, graph.Orth:
		if n.Kind == graph.Product && i == 0 {
			return matrix.Rect{Row: r.Row, Rows: r.Rows, Cols: arg.Cols}
		}
		return matrix.Rect{Col: r.Col, Rows: arg.Rows, Cols: r.Cols}
	case graph.Input, graph.Fill, graph.Generate:
	}
	panic("term: a node of this kind has no arguments")
}
