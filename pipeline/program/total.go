package program

import (
	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/qr"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// Total is a reduction that a pass builds up: a fold of columns, the sums of a product, or a triangular factor.
type Total struct {
	// Form is that of the state, which has Cols columns.
	Form Form
	Cols int
	// State is the total's bytes within the state of the pass.
	State Span
	// Space is where it is built up. On the Device its bytes are DeviceState, within the
	// state there, and they are downloaded when a sweep or a band ends.
	Space       Space
	DeviceState Span
	// Subtotal, for a product, is where a worker adds panels up before it moves them to
	// the sums. Like them, it has a column for each row of the product.
	Subtotal *Register
	// Landing is room to download the Subtotal into, if only that is on the device.
	Landing  *Register
	Triangle bool
	Results  []Result
}

// Form is how a total's state is sized, emptied and merged. Every fold.Fold is one.
type Form interface {
	ColumnBytes() int
	Reset(state []byte)
	Drain(whole, part []byte)
}

// Sums is the Form of a product: that many float64 sums in each column.
type Sums int

// ColumnBytes implements Form.
func (s Sums) ColumnBytes() int { return 8 * int(s) }

// Reset implements Form.
func (Sums) Reset(state []byte) { clear(state) }

// Drain implements Form.
func (s Sums) Drain(whole, part []byte) {
	element.Accumulate(s.view(whole), s.view(part))
	clear(part)
}

func (s Sums) view(state []byte) matrix.View {
	return matrix.View{Layout: matrix.Dense(matrix.Float64, int(s), len(state)/s.ColumnBytes(), matrix.ColMajor), Data: state}
}

// Result is a value that a total gives when it is complete.
type Result struct {
	Term   *term.Term
	Access Access
}

// Ranks is how many elements of each column the total ranks, if it does.
func (t *Total) Ranks() int {
	top, _ := t.Form.(fold.Top)
	return top.K
}

// In is the total's part of a state, from that column on.
func (t *Total) In(state []byte, col int) []byte {
	return state[t.State.Start+col*t.Form.ColumnBytes() : t.State.End()]
}

// Sums is the part of a state that is a matrix: a product's, or a triangular factor's.
func (t *Total) Sums(state []byte) matrix.View {
	if running, ok := t.Form.(qr.Running); ok {
		return running.View(t.In(state, 0))
	}
	return t.Form.(Sums).view(t.In(state, 0))
}

// Totals is the reductions of a pass.
type Totals []*Total

// Bytes is the size of their state, once it is placed.
func (ts Totals) Bytes() (end int) {
	for _, t := range ts {
		end = max(end, t.State.End())
	}
	return end
}

// BySpace sorts them by where they are built up.
func (ts Totals) BySpace() (sorted [Spaces]Totals) {
	for _, t := range ts {
		sorted[t.Space] = append(sorted[t.Space], t)
	}
	return sorted
}

// Reset empties a state.
func (ts Totals) Reset(state []byte) {
	for _, t := range ts {
		t.Form.Reset(t.In(state, 0))
	}
}

// Drain adds part to whole, and empties it.
func (ts Totals) Drain(whole, part []byte) {
	for _, t := range ts {
		t.Form.Drain(t.In(whole, 0), t.In(part, 0))
	}
}

// Measure is the size of their state in each space, when each has at most cols columns at a time.
func (ts Totals) Measure(cols int) [Spaces]int { return ts.layOut(cols, func(*Total, [Spaces]Span) {}) }

// Place gives each its part of the states that Measure sizes.
func (ts Totals) Place(cols int) {
	ts.layOut(cols, func(t *Total, state [Spaces]Span) { t.State, t.DeviceState = state[Host], state[Device] })
}

// layOut puts the host's totals first, so that they can have a state to themselves.
func (ts Totals) layOut(cols int, place func(*Total, [Spaces]Span)) (sizes [Spaces]int) {
	var shelves Shelves
	for home := range Spaces {
		for _, t := range ts {
			if t.Space != home {
				continue
			}
			var state [Spaces]Span
			for space := range home + 1 {
				state[space] = shelves[space].Take(min(cols, t.Cols) * t.Form.ColumnBytes())
				sizes[space] = state[space].End()
			}
			place(t, state)
		}
	}
	return sizes
}
