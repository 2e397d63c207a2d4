// Package compile turns the members of a draft into programs, and finds places for their results.
package compile

import (
	"math"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/budget"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/draft"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// Store knows where the inputs and the results of the passes so far are.
type Store struct {
	budget  *budget.Budget
	graph   *graph.Graph
	inputs  []*program.Value
	outputs []matrix.Order
	values  map[*term.Term]*program.Value
	// free is the room for values on the host, and deviceFree that on a GPU.
	free, deviceFree gaps
	residence        Residence
}

// NewStore is the store of a job that has yet to start.
func NewStore(b *budget.Budget, g *graph.Graph, inputs []matio.Header, outputs []matrix.Order) *Store {
	s := &Store{budget: b, graph: g, outputs: outputs, values: map[*term.Term]*program.Value{}, free: gaps{{Len: math.MaxInt}}}
	s.deviceFree = slices.Clone(s.free)
	for i, h := range inputs {
		s.inputs = append(s.inputs, &program.Value{Place: program.InInput, ID: i, Room: program.Room{Layout: matrix.Dense(h.DType, h.Rows, h.Cols, h.Order)}})
	}
	return s
}

// access finds a term that is an input, is stored, or is a window on one of those.
func (s *Store) access(r term.Ref) (program.Access, bool) {
	a := program.Access{Flip: r.Flip}
	for t := r.Term; ; t = t.A().Term {
		if a.Value = s.values[t]; a.Value != nil {
			return a, true
		}
		if t.Kind != term.Input && t.Kind != term.Window && t.Kind != term.Last {
			return a, false
		}
		a.Row, a.Col = a.Row+t.Row, a.Col+t.Col
		if t.Kind == term.Input {
			a.Value = s.inputs[t.Index]
			return a, true
		}
	}
}

// Table is what an Append term writes.
func (s *Store) Table(t *term.Term) *program.Table {
	table := &program.Table{Table: s.graph.Outputs[t.Index].Table, Graph: s.graph}
	if table.Matches() {
		const mostRows, shareOfArena = 64 << 10, 64
		rowBytes := max(table.MatchBytes(), s.graph.DataBytes(table.Table))
		table.Window = min(mostRows, round.Up(1+int(s.budget.Arenas[program.Host])/shareOfArena/s.budget.Lanes/rowBytes, 8))
	}
	return table
}

// Commit takes in what a pass has made.
func (s *Store) Commit(p *Pass) {
	s.free, s.deviceFree = p.free, p.deviceFree
	for _, v := range p.Made {
		if v.Place != program.InOutput {
			s.values[v.Term] = v
		}
	}
}

// Value is where a term is stored, or nil.
func (s *Store) Value(t *term.Term) *program.Value { return s.values[t] }

// Free gives up a term's value, and returns it if it had one.
func (s *Store) Free(t *term.Term) *program.Value {
	v := s.values[t]
	s.vacate(v)
	if delete(s.values, t); v != nil && v.Place == program.InMemory {
		s.free.give(program.Span{Start: v.Offset, Len: round.Up(v.Span(), program.Align)})
	}
	return v
}

// Pass is a draft being compiled. It changes nothing in the store until it is committed.
type Pass struct {
	Draft *draft.Draft
	// Made has the values that its programs write.
	Made []*program.Value

	store            *Store
	room             int
	free, deviceFree gaps
}

// Begin starts on a draft, with that much room for intermediates in memory.
func (s *Store) Begin(d *draft.Draft, room int) *Pass {
	return &Pass{Draft: d, store: s, room: room, free: slices.Clone(s.free), deviceFree: slices.Clone(s.deviceFree)}
}

// Shelves starts above the values in each memory.
func (p *Pass) Shelves() program.Shelves {
	return program.Shelves{program.Shelf(p.free[len(p.free)-1].Start), program.Shelf(p.deviceFree[len(p.deviceFree)-1].Start)}
}

// keep finds a place for r, which arrives in that order.
func (p *Pass) keep(r term.Ref, order matrix.Order) program.Access {
	t := r.Term
	v := &program.Value{Place: program.InScratch, ID: t.ID, Term: t}
	v.Layout = matrix.Dense(t.DType, t.Rows, t.Cols, takenOrder(t, order.Turned(r.Flip)))
	a := program.Access{Value: v, Flip: r.Flip}
	switch state := p.store.values[t.Becomes.Term]; {
	case state != nil && state.Place == program.InScratch: // its file is to be the state's
		v.Becomes, v.Layout = state, matrix.Dense(t.DType, t.Rows, t.Cols, state.Order.Turned(t.Becomes.Flip))
	case t.Kind == term.Append: // its file is one row of bytes
		bytes := p.store.graph.FileBytes(p.store.graph.Outputs[t.Index].Table)
		v.Place, v.ID, v.Layout = program.InOutput, t.Index, matrix.Dense(matrix.Uint8, 1, int(bytes), matrix.RowMajor)
	case t.Kind == term.Output:
		v.Place, v.ID, v.Layout = program.InOutput, t.Index, matrix.Dense(t.DType, t.Rows, t.Cols, p.store.outputs[t.Index])
		a.Row, a.Col = t.Row, t.Col
	case r.Bytes() <= float64(p.room):
		if offset, ok := p.free.take(v.Span(), p.room); ok {
			v.Place, v.Offset = program.InMemory, offset
		}
	}
	p.copyToDevice(v)
	p.Made = append(p.Made, v)
	return a
}

// Order is the order, in the pass's frame, of its first output.
func (p *Pass) Order(otherwise matrix.Order) matrix.Order {
	for _, m := range p.Draft.Members {
		if m.Role == draft.Writing && m.Ref.Rows() > 1 && m.Ref.Cols() > 1 {
			return p.store.outputs[m.Ref.Term.Index].Turned(m.Ref.Flip)
		}
	}
	return otherwise
}

// gaps is the free parts of the arena, in order. The last has no end.
type gaps []program.Span

// take finds the lowest place for that many bytes that ends within room.
func (g *gaps) take(bytes, room int) (offset int, ok bool) {
	i := slices.IndexFunc(*g, func(s program.Span) bool { return s.Len >= bytes })
	gap := &(*g)[i]
	if offset = gap.Start; offset+bytes > room {
		return 0, false
	}
	bytes = round.Up(bytes, program.Align)
	if gap.Start, gap.Len = offset+bytes, gap.Len-bytes; gap.Len == 0 {
		*g = slices.Delete(*g, i, i+1)
	}
	return offset, true
}

func (g *gaps) give(s program.Span) {
	from := slices.IndexFunc(*g, func(gap program.Span) bool { return gap.End() >= s.Start })
	to := from
	for ; to < len(*g) && (*g)[to].Start <= s.End(); to++ {
		s = program.Span{Start: min(s.Start, (*g)[to].Start), Len: s.Len + (*g)[to].Len}
	}
	*g = slices.Replace(*g, from, to, s)
}
