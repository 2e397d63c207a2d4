package growth

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// view is a node that is no Transpose, or the transpose of one.
type view struct {
	node *graph.Node
	flip bool
}

func look(n *graph.Node, flip bool) view {
	for n.Kind == graph.Transpose {
		n, flip = n.Args[0], !flip
	}
	return view{n, flip}
}

func (v view) size() matrix.Rect {
	if r := whole(v.node).rect; !v.flip {
		return r
	}
	return whole(v.node).rect.T()
}

func (v view) arg(i int) view { return look(v.node.Args[i], v.flip) }

// top is the view's first rows.
func (v view) top(rows int) piece {
	r := matrix.Rect{Rows: rows, Cols: v.size().Cols}
	if v.flip {
		r = r.T()
	}
	return piece{v.node, r}
}

// operand is a matrix whose rows are reduced. It is (core − centre) / (spread × constant), where the centre
// and the spread are the core's own mean and deviation. All three change as rows are added, so the
// partial notes them, and is brought up to date with them. Only the core's old rows must stay as they were.
type operand struct {
	written, core  view
	centre, spread view // absent unless they have a node
	constant       float64
}

func plain(v view) operand { return operand{written: v, core: v, constant: 1} }

// peeled finds the parts of an operand.
func peeled(v view, d *digests) operand {
	o := plain(v)
	for {
		switch m := o.core.node.Map; {
		case m == op.Multiply && isScale(o.core.arg(0)):
			o.core, o.constant = o.core.arg(1), o.constant/o.core.arg(0).node.Value
		case m == op.Multiply && isScale(o.core.arg(1)):
			o.core, o.constant = o.core.arg(0), o.constant/o.core.arg(1).node.Value
		case m == op.Divide && isScale(o.core.arg(1)):
			o.core, o.constant = o.core.arg(0), o.constant*o.core.arg(1).node.Value
		case m == op.Divide && o.spread.node == nil && o.core.arg(0).size() == v.size() && isStatistic(o.core.arg(1), op.Std, v.size()):
			o.core, o.spread = o.core.arg(0), o.core.arg(1)
		case m == op.Subtract && isStatistic(o.core.arg(1), op.Mean, v.size()) && same(o.core.arg(0), look(o.core.arg(1).node.Args[0], false), d):
			o.core, o.centre = o.core.arg(0), o.core.arg(1)
			return o
		default:
			return o
		}
	}
}

// isScale reports whether v is a number that nothing is lost by.
func isScale(v view) bool {
	size := math.Abs(v.node.Value)
	return v.node.Kind == graph.Fill && v.node.Rows*v.node.Cols == 1 && size > 0x1p-60 && size < 0x1p60
}

// isStatistic reports whether v is that reduction of the columns of a matrix of that size.
func isStatistic(v view, r *op.Reduction, size matrix.Rect) bool {
	return v.node.Reduction == r && v.size() == matrix.Rect{Rows: 1, Cols: size.Cols} && whole(v.node.Args[0]).rect == size
}

func same(a, b view, d *digests) bool {
	digest := d.of(whole(a.node))
	return a.flip == b.flip && digest != "" && digest == d.of(whole(b.node))
}

func (o operand) moves() bool   { return o.written != o.core }
func (o operand) centred() bool { return o.centre.node != nil }

// waits reports whether the operand is known only after a pass over all its rows.
func (o operand) waits() bool { return o.centred() || o.spread.node != nil }

// frame is what a partial notes of an operand: two rows, the centre and the divisor.
func (o operand) frame(b *builder) *graph.Node {
	cols := o.written.size().Cols
	centre, divisor := b.fill(0, 1, cols), b.fill(o.constant, 1, cols)
	if o.centred() {
		centre = b.wide(b.view(o.centre))
	}
	if o.spread.node != nil {
		divisor = b.apply(op.Multiply, b.view(o.spread), b.number(o.constant))
	}
	return b.stack(centre, divisor)
}

// inFrame is rows of a core, as their operand would have them in that frame.
func inFrame(b *builder, rows, frame *graph.Node) *graph.Node {
	return b.apply(op.Divide, b.apply(op.Subtract, rows, b.row(frame, 0)), b.row(frame, 1))
}

// reframing takes a row of an operand from one frame to another: it is multiplied by the
// ratio, and the shift is added.
type reframing struct{ ratio, shift *graph.Node }

func reframings(b *builder, from, to []*graph.Node) (all []reframing) {
	for i, old := range from {
		gap, divisor := b.apply(op.Subtract, b.row(old, 0), b.row(to[i], 0)), b.row(to[i], 1)
		all = append(all, reframing{b.apply(op.Divide, b.row(old, 1), divisor), b.apply(op.Divide, gap, divisor)})
	}
	return all
}
