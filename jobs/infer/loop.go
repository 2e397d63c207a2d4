package infer

import (
	"math"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/jobs/expr"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// mostRounds bounds a recurrence's repeat.
const mostRounds = 1000

// Loop defines recurrences that advance together. Call Start and Repeat for each. Then, for as long as
// Again says so, define the steps that lead to their next values, and call Next for each. Close ends
// it. Every error is an *expr.Error.
//
// A recurrence has one type, which holds both its start and its next value. The type of that depends
// on its own, so the round is gone through again until no type grows.
type Loop struct {
	scope   *Scope
	loop    *graph.Loop
	states  []*state
	settled bool
	// nodes is the scope's count when the first round began.
	nodes int
}

type state struct {
	name      string
	startText *expr.Node
	start     Value
	// form is what is known of its values so far, but for their node. long is set if they are all int64.
	form Value
	long bool
	// within is the node of the last round's value, and next that of the coming one's.
	within, next *graph.Node
}

// NewLoop starts on the recurrences that the name lists.
func (s *Scope) NewLoop(name string) *Loop {
	return &Loop{scope: s, loop: &graph.Loop{Name: name, Rounds: -1}}
}

// Start adds a recurrence.
func (l *Loop) Start(name string, e *expr.Node) error {
	l.scope.step = name
	v, err := l.scope.numbers(e)
	if err != nil {
		return err
	}
	form := Value{rank: v.rank, class: v.class.under(op.Picking), gaps: v.gaps, rowNames: v.rowNames, colNames: v.colNames}
	l.states, l.nodes = append(l.states, &state{name: name, startText: e, start: v, form: form, long: holdsInt64(v.node)}), l.scope.Nodes
	return nil
}

func holdsInt64(n *graph.Node) bool {
	if n.Kind == graph.Fill {
		return n.Value == math.Trunc(n.Value) && math.Abs(n.Value) <= maxWhole
	}
	return !n.DType.IsFloat() && n.DType != matrix.Uint64
}

// Repeat sets the number of rounds, or checks that it is the same.
func (l *Loop) Repeat(e *expr.Node) error {
	rounds, err := l.scope.whole(e, "repeat", 0, mostRounds, 0)
	switch {
	case err != nil:
		return err
	case l.loop.Rounds >= 0 && rounds != l.loop.Rounds:
		return e.Errorf("repeat is %d here and %d for %s, but the two depend on each other and so advance together", rounds, l.loop.Rounds, l.states[0].name).
			Suggest("give them the same repeat")
	}
	l.loop.Rounds = rounds
	return nil
}

// Again reports whether a round is to be gone through, and if so makes each name stand for the last round's value.
func (l *Loop) Again() bool {
	if l.settled {
		return false
	}
	s := l.scope
	l.settled, s.Nodes = true, l.nodes
	for _, st := range l.states {
		t := s.dtype(st.form.class)
		if st.long && st.form.class == longInteger {
			t = matrix.Int64
		}
		s.step = st.name
		st.within = s.node(graph.State, t, st.start.node.Rows, st.start.node.Cols, st.start)
		st.within.Loop, st.within.Name = l.loop, st.name
		s.Values[st.name] = st.as(st.within)
	}
	return true
}

func (st *state) as(n *graph.Node) Value {
	v := st.form
	v.node = n
	return v
}

// Next gives the recurrence with that number its value after a round.
func (l *Loop) Next(number int, e *expr.Node) error {
	st, s := l.states[number], l.scope
	s.step = st.name
	v, err := s.numbers(e)
	if err != nil {
		return err
	}
	if v.shape() != st.start.shape() {
		return e.Errorf("next must have the shape of start, but %s is %s and %s is %s", e, v.shape(), st.startText, st.start.shape()).Suggest("%s", shapeFix(e, v, st.start))
	}
	if v.known {
		v.node = s.node(graph.Cast, st.within.DType, 1, 1, v)
	}
	if st.next = v.node; v.node.Step == st.name && v.node.Name == "" {
		v.node.Name = "next " + st.name
	}
	form, before := &st.form, st.form
	form.class, form.gaps = common(*form, v), form.gaps || v.gaps
	if st.within.DType == matrix.Int64 && v.node.DType != matrix.Int64 {
		st.long, l.settled = false, false
	}
	l.settled = l.settled && form.class == before.class && form.gaps == before.gaps
	if !slices.Equal(form.rowNames, v.rowNames) {
		form.rowNames = nil
	}
	if !slices.Equal(form.colNames, v.colNames) {
		form.colNames = nil
	}
	return nil
}

func shapeFix(e *expr.Node, next, start Value) string {
	switch rows, cols := next.node.Rows, next.node.Cols; {
	case start.rank == 0 && rows*cols == 1:
		return "a reduction gives a scalar with keepdims=False"
	case start.rank == 0 && next.rank == 1:
		return "start does not broadcast: write it as zeros(n) or ones(n)"
	case start.rank == 0:
		return "start does not broadcast: write it as zeros(m, n) or ones(m, n)"
	case start.rank == 1 && next.rank == 2 && cols == 1 && rows == start.node.Cols:
		return "did you mean " + e.Operand() + "[:, 0]?"
	case start.rank == 1 && next.rank == 2 && rows == 1 && cols == start.node.Cols:
		return "did you mean " + e.Operand() + "[0]?"
	case start.rank == 2 && next.rank == 2 && rows == start.node.Cols && cols == start.node.Rows:
		return "did you mean " + turned(e) + "?"
	}
	return ""
}

// Close makes each name stand for its value after the last round.
func (l *Loop) Close() {
	s := l.scope
	var states, nexts []*graph.Node
	for _, st := range l.states {
		states, nexts = append(states, st.within), append(nexts, st.next)
	}
	s.Nodes += 1 + len(states)
	for i, last := range l.loop.Close(states, nexts) {
		if l.loop.Rounds == 0 {
			last.Kind, last.Args = graph.Cast, states[i].Args
		}
		s.Values[l.states[i].name] = l.states[i].as(last)
	}
}
