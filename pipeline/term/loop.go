package term

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// A loop's terms are there once, however many rounds it has. Those that depend on one of its
// States are Within it, and are computed in each round. Any other is computed before or after it.

// Varies is the loop in whose rounds the term has different values, or nil.
func (t *Term) Varies() *graph.Loop {
	if t.Kind == State {
		return t.Loop
	}
	return t.Within
}

// within is the loop that a new term belongs to.
func within(s Spec, operands []Ref) *graph.Loop {
	if s.Kind == State || s.Kind == End || s.Kind == Last {
		return nil
	}
	for _, r := range operands {
		if loop := r.Term.Varies(); loop != nil {
			return loop
		}
	}
	return s.Loop
}

// rounds is how often a term is computed that varies in that loop, which may be nil.
func rounds(loop *graph.Loop) float64 {
	if loop == nil {
		return 1
	}
	return float64(loop.Rounds)
}

// flopsInAll is the arithmetic of a product in all its rounds.
func (t *Term) flopsInAll() float64 { return t.Flops() * rounds(t.Within) }

// carried is the whole of a node that a State takes as its value.
func (l *lowering) carried(n, state *graph.Node) Ref {
	r := l.value(n, whole(n))
	if state.DType.IsFloat() {
		return l.float(r, Widen)
	}
	return r
}

// state is a graph.State. Its Index tells it from others that start alike.
func (l *lowering) state(n *graph.Node) Ref {
	start := l.carried(n.Args[0], n)
	return l.term(Spec{Kind: State, Loop: n.Loop, Index: len(l.terms), Rows: n.Rows, Cols: n.Cols, DType: n.DType}, start)
}

// end is a graph.End, without the recurrences that have no elements.
func (l *lowering) end(n *graph.Node) Ref {
	var operands []Ref
	for pair := range slices.Chunk(n.Args, 2) {
		if state := pair[0]; !whole(state).Empty() {
			operands = append(operands, l.value(state, whole(state)), l.carried(pair[1], state))
		}
	}
	return l.term(Spec{Kind: End, Loop: n.Loop, Rows: 1, Cols: 1, DType: n.DType}, operands...)
}

// settling copies linked terms, so that each State has a next value that is its own and is stored,
// and so that a loop makes anew what is not worth keeping for it.
type settling struct {
	*builder
	redoes func(t *Term, rounds int) bool
	copies map[placed]Ref
	redone map[placed]bool
}

// placed is a term for the use of a loop, or of none.
type placed struct {
	term *Term
	loop *graph.Loop
}

// settleLoops gives the terms of the DAG that is planned.
func settleLoops(terms []*Term, redoes func(t *Term, rounds int) bool) []*Term {
	if !slices.ContainsFunc(terms, func(t *Term) bool { return t.Kind == End }) {
		return terms
	}
	s := settling{newBuilder(), redoes, map[placed]Ref{}, map[placed]bool{}}
	var outputs []*Term
	for _, t := range terms {
		if t.Kind.Writes() {
			outputs = append(outputs, s.copy(t.Ref(), nil).Term)
		}
	}
	return link(outputs)
}

// isRedone reports whether a term from outside a loop is made in each of its rounds all the same.
func (s *settling) isRedone(p placed) bool {
	redone, known := s.redone[p]
	if known {
		return redone
	}
	if redone = s.redoes(p.term, p.loop.Rounds); p.term.Kind.Local() {
		redone = slices.ContainsFunc(p.term.Uses, func(used *Term) bool { return s.isRedone(placed{used, p.loop}) })
	}
	s.redone[p] = redone
	return redone
}

// copy is r for a user in that loop, which may be nil.
func (s *settling) copy(r Ref, loop *graph.Loop) Ref {
	t := r.Term
	if loop == nil || t.Within != nil || !s.isRedone(placed{t, loop}) {
		loop = t.Within
	}
	c, known := s.copies[placed{t, loop}]
	if known {
		return c.Turned(r.Flip)
	}
	spec, operands := t.Spec, make([]Ref, len(t.Operands))
	for i, operand := range t.Operands {
		if t.Kind == End && i%2 == 1 {
			operands[i] = s.next(operands[i-1].Term, s.copy(operand, t.Loop))
		} else {
			operands[i] = s.copy(operand, loop)
		}
	}
	if loop != t.Within {
		spec.Loop = loop
	}
	c = s.term(spec, operands...)
	label(c.Turned(t.nameFlip), t.name, t.Step)
	s.copies[placed{t, loop}] = c
	return c.Turned(r.Flip)
}

// next is r or a copy of it, as what becomes the state when a round ends.
func (s *settling) next(state *Term, r Ref) Ref {
	if t := r.Term; t.Within == nil || t.Kind == Window || t.DType != state.DType || t.Becomes.Term != nil {
		r = s.term(Spec{Kind: Cast, Loop: state.Loop, Index: state.Index, Rows: state.Rows, Cols: state.Cols, DType: state.DType}, r)
	}
	label(r, "next "+state.name, state.Step)
	r.Term.Stored, r.Term.Becomes = true, state.Ref().Turned(r.Flip)
	return r
}
