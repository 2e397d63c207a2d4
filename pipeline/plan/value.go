package plan

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// Place is where a value is kept.
type Place string

// The places.
const (
	InInput   Place = "input"
	InOutput  Place = "output"
	InMemory  Place = "memory"
	InScratch Place = "scratch"
	OnDevice  Place = "device"
)

// InFile reports whether reaching the place counts as traffic.
func (p Place) InFile() bool { return p != InMemory && p != OnDevice }

// Room is a matrix in an arena.
type Room struct {
	matrix.Layout
	Offset int
}

// Value is a matrix that outlasts a pass.
type Value struct {
	Place Place
	// ID is the number of an input or an output, and otherwise that of the term.
	ID int
	// Room has an Offset only in memory or on the device.
	Room

	term *term.Term
}

// Access is a value, or part of one, as a program sees it.
type Access struct {
	Value *Value
	// Flip transposes a program's rectangle, and Row and Col then move it.
	Flip     bool
	Row, Col int
}

// order is the value's order as the program sees it.
func (a Access) order() matrix.Order { return orient(a.Value.Order, a.Flip) }

func orient(o matrix.Order, flip bool) matrix.Order {
	if flip {
		return o.T()
	}
	return o
}

// access finds a term that is an input, is stored, or is a window on one of those.
func (p *planner) access(r term.Ref) (Access, bool) {
	a := Access{Flip: r.Flip}
	for t := r.Term; ; t = t.A().Term {
		if a.Value = p.stored[t.ID]; a.Value != nil {
			return a, true
		}
		if t.Kind != term.Input && t.Kind != term.Window {
			return a, false
		}
		a.Row, a.Col = a.Row+t.Row, a.Col+t.Col
		if t.Kind == term.Input {
			a.Value = p.inputValues[t.Index]
			return a, true
		}
	}
}

// aligned is the layout whose lines take a multiple of that many bytes.
func aligned(t matrix.DType, rows, cols int, order matrix.Order, align int) matrix.Layout {
	l := matrix.Dense(t, rows, cols, order)
	l.Stride = round.Up(l.Stride, max(1, align/t.Size()))
	return l
}

// firstFit is the lowest offset from floor at which bytes overlap none of the values.
func firstFit(values []*Value, floor, bytes int) int {
	values = slices.SortedFunc(slices.Values(values), func(a, b *Value) int { return a.Offset - b.Offset })
	for _, v := range values {
		if floor+bytes <= v.Offset {
			break
		}
		floor = max(floor, v.end())
	}
	return floor
}

func (v *Value) end() int { return round.Up(v.Offset+v.Span(), deviceAlign) }

// keeper places the values that a pass makes.
type keeper struct {
	*planner
	room     int // for intermediates in memory
	inMemory []*Value
	made     []*Value
}

func (p *planner) newKeeper(room int) *keeper {
	return &keeper{planner: p, room: room, inMemory: slices.Clip(p.resident)}
}

// keep finds a place for r, which arrives in that order.
func (k *keeper) keep(r term.Ref, order matrix.Order) Access {
	t := r.Term
	v := &Value{Place: InScratch, ID: t.ID, term: t}
	v.Layout = matrix.Dense(t.DType, t.Rows, t.Cols, orient(order, r.Flip))
	if t.Kind == term.Output {
		v.Place, v.ID, v.Layout = InOutput, t.Index, matrix.Dense(t.DType, t.Rows, t.Cols, k.outputs[t.Index])
	} else if r.Bytes() <= float64(k.room) {
		if offset := firstFit(k.inMemory, 0, v.Span()); offset+v.Span() <= k.room {
			v.Place, v.Offset = InMemory, offset
			k.inMemory = append(k.inMemory, v)
		}
	}
	k.made = append(k.made, v)
	return Access{Value: v, Flip: r.Flip}
}

// top is the end of the values in memory.
func (k *keeper) top() int {
	top := 0
	for _, v := range k.inMemory {
		top = max(top, v.end())
	}
	return top
}
