package growth

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// reduction is a partial, and the nodes that are results of it.
type reduction struct {
	key      string
	form     form
	operands []operand
	nodes    []*graph.Node
	// length is the operands' rows, and dataBytes the size of the growing inputs that they come from.
	length    int
	dataBytes float64
}

// version is raised when a partial comes to hold something else.
const version = 2

// digest is that of the partial of the first rows, or empty.
func (r *reduction) digest(d *digests, rows int) string {
	h := sha256.New()
	fmt.Fprintf(h, "%d %#v", version, r.form)
	for _, o := range r.operands {
		core := d.of(o.core.top(rows))
		if core == "" {
			return ""
		}
		fmt.Fprintf(h, "%q %t %t %t %t %v", core, o.core.flip, o.moves(), o.centred(), o.spread.node != nil, o.written.node.DType)
	}
	return fmt.Sprintf("%x", h.Sum(nil))
}

// framedAs reports whether two reductions with one key also have the same operands as written.
func (r *reduction) framedAs(other *reduction, d *digests) bool {
	return slices.EqualFunc(r.operands, other.operands, func(a, b operand) bool { return same(a.written, b.written, d) })
}

// continues reports whether the saved partial is that of the reduction's first rows. One with
// a frame cannot be brought up to date from NaN or Inf, such as a deviation of 0 leaves.
func (r *reduction) continues(saved Partial, before *digests) bool {
	return saved.Length > 0 && saved.Length <= r.length && (saved.Finite || !slices.ContainsFunc(r.operands, operand.moves)) &&
		saved.Key != "" && saved.Key == r.digest(before, saved.Length)
}

// frames has one for each operand, unless none moves. They follow the form's matrices in a partial.
func (r *reduction) frames(b *builder) (frames []*graph.Node) {
	for i := 0; i < len(r.operands) && slices.ContainsFunc(r.operands, operand.moves); i++ {
		frames = append(frames, r.operands[i].frame(b.upkeep()))
	}
	return frames
}

// from reduces the rows from the first on: as written, or else in those frames.
func (r *reduction) from(b *builder, first int, frames []*graph.Node) part {
	var rows []*graph.Node
	for i, o := range r.operands {
		some := func(v view) *graph.Node {
			return b.slice(b.view(v), matrix.Rect{Row: first, Rows: r.length - first, Cols: v.size().Cols})
		}
		if frames == nil {
			rows = append(rows, some(o.written))
			continue
		}
		rows = append(rows, inFrame(b, some(o.core), frames[i]))
		if o.written.node.Name != "" && !o.written.flip {
			rows[i].Name = fmt.Sprintf("%s[%d:]", o.written.node.Name, first)
		}
	}
	return part{r.form.partial(b, rows), r.length - first}
}

// afresh is the partial, computed from all the rows.
func (r *reduction) afresh(b *builder) []*graph.Node {
	return append(r.from(b, 0, nil).of, r.frames(b)...)
}

// carryOn is the partial, computed from that of the first rows and from the others.
func (r *reduction) carryOn(b *builder, saved part) []*graph.Node {
	frames, upkeep := r.frames(b), b.upkeep()
	matrices := len(saved.of) - len(frames)
	old, oldFrames := part{saved.of[:matrices], saved.rows}, saved.of[matrices:]
	withNewRows := func(old part, frames []*graph.Node) part {
		if old.rows == r.length {
			return old
		}
		return part{r.form.merge(upkeep, old, r.from(b, old.rows, frames)), r.length}
	}
	if frames == nil {
		return withNewRows(old, nil).of
	}
	// Frames may change without new rows, since a divisor may come from any input.
	moved := func(p part) part {
		return part{r.form.(movable).move(upkeep, p, reframings(upkeep, oldFrames, frames)), p.rows}
	}
	if r.suitsOldFrames(old.rows) {
		return append(moved(withNewRows(old, oldFrames)).of, frames...)
	}
	return append(withNewRows(moved(old), nil).of, frames...)
}

// suitsOldFrames reports whether the rows from the first on had better be reduced in the frames of
// those before, and so in the same pass that finds the new frames.
func (r *reduction) suitsOldFrames(first int) bool {
	// Up to one new row in this many, the centre cannot move so far that the old one costs digits.
	const few = 4
	// An operand without a centre may hold Inf, whose product with one that has a centre could not be moved.
	mixed := r.operands[0].centred() != r.operands[len(r.operands)-1].centred()
	return !mixed && slices.ContainsFunc(r.operands, operand.waits) && few*(r.length-first) <= r.length
}

func (r *reduction) bytes() (bytes float64) {
	for _, n := range r.afresh(&builder{nodes: new(int)}) {
		bytes += 8 * float64(n.Rows) * float64(n.Cols)
	}
	return bytes
}
