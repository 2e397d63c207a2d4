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
		for _, n := range out.Nodes() {
			visit(n).add(whole(n))
		}
	}
	separate := map[*graph.Node]bool{}
	for _, n := range slices.Backward(nodes) {
		d := demands[n]
		if separate[n] = d.divisible(n); !separate[n] && len(d.rects) > 0 {
			d.rects = []matrix.Rect{whole(n)}
		}
		for _, r := range d.rects {
			for i, rect := range ArgRects(n, r) {
				demands[n.Args[i]].add(rect)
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

func pointwise(n *graph.Node) bool { return n.Kind == graph.Map || n.Kind == graph.Cast }
func rearranges(n *graph.Node) bool {
	return n.Kind == graph.Transpose || n.Kind == graph.Slice || n.Kind == graph.Stack
}

func (d *demand) divisible(n *graph.Node) bool {
	if len(n.Args) == 0 || rearranges(n) {
		return true
	}
	if n.Kind == graph.Orth || n.Kind == graph.Triangle || n.Kind == graph.Solve || n.Kind == graph.State || n.Kind == graph.Last || len(d.rects) > mostSlices {
		return false
	}
	for _, r := range d.rects {
		if n.Kind == graph.Reduce && r.Rows < n.Rows {
			return false
		}
	}
	return d.elements <= float64(n.Rows)*float64(n.Cols) || pointwise(n) && d.depth <= shallow
}

// ArgRects is the part of each of n's arguments that its rectangle r is computed from.
func ArgRects(n *graph.Node, r matrix.Rect) []matrix.Rect {
	rects, row := make([]matrix.Rect, len(n.Args)), 0
	for i, arg := range n.Args {
		columns := matrix.Rect{Col: r.Col, Rows: arg.Rows, Cols: r.Cols}
		switch n.Kind {
		case graph.Transpose:
			rects[i] = r.T()
		case graph.Slice:
			rects[i] = r.Shift(n.Rect.Row, n.Rect.Col)
		case graph.Stack:
			rects[i], row = r.Shift(-row, 0).Within(whole(arg)), row+arg.Rows
		case graph.Take:
			rects[i] = [...]matrix.Rect{columns, r}[i].Broadcast(arg.Rows, arg.Cols)
		case graph.Diagonal:
			rects[i] = matrix.Rect{Row: r.Row, Col: r.Row, Rows: r.Rows, Cols: r.Rows}
		case graph.Map, graph.Cast:
			rects[i] = r.Broadcast(arg.Rows, arg.Cols)
		case graph.Product:
			rects[i] = [...]matrix.Rect{{Row: r.Row, Rows: r.Rows, Cols: arg.Cols}, columns}[i]
		case graph.Reduce, graph.Orth:
			rects[i] = columns
		case graph.Triangle, graph.Solve, graph.State, graph.End, graph.Last:
			rects[i] = whole(arg)
		case graph.Input, graph.Fill, graph.Generate: // they have no arguments
		}
	}
	return rects
}
