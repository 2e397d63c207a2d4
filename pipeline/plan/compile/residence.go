package compile

import (
	"maps"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// Residence is the values that are to be on the GPU between passes, as far as Room allows.
type Residence struct {
	// Inputs has, by number, the type in which each is read. Terms has the IDs of intermediates,
	// of which those that are true are nowhere else.
	Inputs map[int]matrix.DType
	Terms  map[int]bool
	Room   int
}

// Settle follows a residence in a store that has no passes yet.
func (s *Store) Settle(r Residence) {
	if s.residence = r; r.Room > 0 {
		s.budget.KeepBringing(slices.Collect(maps.Keys(r.Inputs)))
	}
	for number, v := range s.inputs {
		if t, wanted := r.Inputs[number]; wanted {
			v.Copy = s.deviceFree.room(matrix.Dense(t, v.Rows, v.Cols, v.Order), r.Room)
		}
	}
}

// OnDevice reports whether the input with that number has a room on the GPU.
func (s *Store) OnDevice(input int) bool { return !s.inputs[input].Copy.Empty() }

// room is empty if there is none for that matrix within that many bytes.
func (g *gaps) room(l matrix.Layout, within int) program.Room {
	if offset, ok := g.take(l.Span(), within); ok {
		return program.Room{Layout: l, Offset: offset}
	}
	return program.Room{}
}

// copyToDevice gives an intermediate a room on the GPU, if it is to have one.
func (p *Pass) copyToDevice(v *program.Value) {
	if _, wanted := p.store.residence.Terms[v.ID]; wanted && v.Place != program.InOutput {
		v.Copy = p.deviceFree.room(v.Layout, p.store.residence.Room)
	}
}

// keepPieces is keep for what a program stores piece by piece, and so can leave on the GPU.
func (p *Pass) keepPieces(r term.Ref, order matrix.Order) program.Access {
	t := r.Term
	if !p.store.residence.Terms[t.ID] || t.Kind.Writes() {
		return p.keep(r, order)
	}
	v := &program.Value{Place: program.OnDevice, ID: t.ID, Term: t}
	v.Layout = matrix.Dense(t.DType, t.Rows, t.Cols, order.Turned(r.Flip))
	if p.copyToDevice(v); v.Copy.Empty() {
		return p.keep(r, order)
	}
	p.Made = append(p.Made, v)
	return program.Access{Value: v, Flip: r.Flip}
}

// vacate gives up a value's room on the GPU.
func (s *Store) vacate(v *program.Value) {
	if v != nil && !v.Copy.Empty() {
		s.deviceFree.give(program.Span{Start: v.Copy.Offset, Len: round.Up(v.Copy.Span(), program.Align)})
	}
}
