package growth

import (
	"crypto/sha256"
	"fmt"
	"math"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// piece is a rectangle of a node.
type piece struct {
	node *graph.Node
	rect matrix.Rect
}

func whole(n *graph.Node) piece { return piece{n, matrix.Rect{Rows: n.Rows, Cols: n.Cols}} }

// sources lists the piece of each argument that p is computed from. Some may be empty.
func (p piece) sources() []piece {
	sources := make([]piece, len(p.node.Args))
	for i, rect := range term.ArgRects(p.node, p.rect) {
		if sources[i] = (piece{p.node.Args[i], rect}); p.node.Kind == graph.Orth {
			sources[i] = whole(p.node.Args[i])
		}
	}
	return sources
}

// extent is how far a piece of an input reaches in the direction that it grows.
func (in Input) extent(r matrix.Rect) int {
	if in.Turned {
		r = r.T()
	}
	return r.Row + r.Rows
}

// mostPieces bounds a walk over the graph. Slices of slices can make their number grow exponentially.
const mostPieces = 1 << 13

// walk visits the pieces that those are computed from, each once and after its sources. It is false if they are too many.
func walk(from []piece, visit func(piece)) bool {
	seen := map[piece]bool{}
	var descend func(p piece) bool
	descend = func(p piece) bool {
		if seen[p] || p.rect.Empty() {
			return true
		}
		if seen[p] = true; len(seen) > mostPieces || slices.ContainsFunc(p.sources(), func(s piece) bool { return !descend(s) }) {
			return false
		}
		visit(p)
		return true
	}
	return !slices.ContainsFunc(from, func(p piece) bool { return !descend(p) })
}

// digests gives two pieces the same digest only if they have the same elements, in one run of a job or in two.
type digests struct {
	inputs []Input
	// before names what lies in an input's old files as the run that saved the partials did.
	before bool
	known  map[piece]string
}

func newDigests(inputs []Input, before bool) *digests {
	return &digests{inputs, before, map[piece]string{}}
}

// of is empty if the piece is too intricate.
func (d *digests) of(p piece) string {
	if d.known[p] == "" && !walk([]piece{p}, d.add) {
		return ""
	}
	return d.known[p]
}

func (d *digests) add(p piece) {
	if d.known[p] != "" {
		return
	}
	// Whatever is not set aside here is printed, and so counts. Sizes do not, since the rectangles say all that matters of them.
	n, h := *p.node, sha256.New()
	fmt.Fprintln(h, p.rect, math.Float64bits(n.Value))
	switch {
	case n.Kind == graph.Input:
		in := d.inputs[n.Input]
		files := in.Now
		if d.before && in.Before.Identity != "" && in.extent(p.rect) <= in.Before.Length {
			files = in.Before
		}
		fmt.Fprintf(h, "%q %q", in.Form, files.Identity)
	case n.Map != nil:
		fmt.Fprintln(h, n.Map.Name)
	case n.Reduction != nil:
		fmt.Fprintln(h, n.Reduction.Name)
	case n.Solution != nil:
		fmt.Fprintln(h, n.Solution.Problem, slices.Index(n.Solution.Results, p.node))
	case n.Kind == graph.State: // its argument is only its start, which others may share
		fmt.Fprintln(h, n.Step)
	case n.Kind == graph.End:
		fmt.Fprintln(h, n.Loop.Rounds)
	}
	n.Args, n.Rows, n.Cols, n.Rect, n.Map, n.Reduction, n.Solution, n.Loop, n.Name, n.Step = nil, 0, 0, matrix.Rect{}, nil, nil, nil, nil, "", ""
	fmt.Fprintf(h, "%#v", n)
	for _, source := range p.sources() {
		fmt.Fprintf(h, "%q", d.known[source])
	}
	d.known[p] = string(h.Sum(nil))
}
