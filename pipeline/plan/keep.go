package plan

import (
	"cmp"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/cost"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// What a loop uses and does not change is either kept for all its rounds or made again in each. A
// heavy term is kept unless redoes says otherwise. An input or a light term is made again, unless
// keepForLoops has found room for it.

// redoes reports whether a heavy term that would have to be spilt is better computed in each round.
func (p *planner) redoes(t *term.Term, rounds int) bool {
	bytes := t.Ref().Bytes()
	if bytes <= float64(p.budget.Values) || swelling(t) < worthWeighing && !p.rereadable(t) {
		return false
	}
	again, kept := p.multiplying(t), cost.Work{cost.Write: bytes / float64(rounds), cost.Read: bytes}
	if t.Kind == term.Unpack {
		again[cost.Decode] = bytes
	}
	return swelling(t) >= neverStored || p.machine.Seconds(again, p.machine.Full()) < p.machine.Seconds(kept, p.machine.Full())
}

// keeper chooses the inputs and the light terms to hold in memory.
type keeper struct {
	*planner
	// room is what is left for them.
	room float64
	// remaking has the seconds that it takes to get each term if none is kept.
	remaking map[*term.Term]float64
	seen     map[*term.Term]bool
}

// keepForLoops marks them as Stored.
func (p *planner) keepForLoops(terms []*term.Term) {
	// Loops share the room, since whatever can be is made before the first of them.
	k := keeper{planner: p, room: float64(p.budget.Values)}
	for _, t := range terms {
		if bytes := t.Ref().Bytes(); bytes <= k.room && (t.Kind == term.State || t.Stored || t.Kind == term.Unpack && t.Within == nil) {
			k.room -= bytes
		}
	}
	for _, end := range terms {
		if end.Kind != term.End {
			continue
		}
		k.remaking, k.seen = map[*term.Term]float64{}, map[*term.Term]bool{}
		fixed := slices.DeleteFunc(body(end), func(t *term.Term) bool { return t.Within != nil })
		// What costs most for its size goes first.
		slices.SortStableFunc(fixed, func(s, t *term.Term) int {
			return cmp.Compare(k.seconds(t)/t.Ref().Bytes(), k.seconds(s)/s.Ref().Bytes())
		})
		for _, t := range fixed {
			k.choose(t, float64(end.Loop.Rounds))
		}
	}
}

// isNewRows reports whether an Input is a short slice, in a run that continues an earlier one, and could be kept in memory.
func (p *planner) isNewRows(t *term.Term) bool {
	h := p.setting.Inputs[t.Index]
	short := t.Row+t.Col > 0 && 4*t.Ref().Elements() <= float64(h.Rows)*float64(h.Cols)
	return p.budget.Limits.Continues && short && t.Step != graph.PartialName && 2*t.Ref().Bytes() <= float64(p.budget.Values)
}

// keepNewRows marks them as Stored. Compressed ones are that already, once they are unpacked.
func (p *planner) keepNewRows(terms []*term.Term) {
	for _, t := range terms {
		if t.Kind == term.Input && p.isNewRows(t) && !p.setting.Inputs[t.Index].Compressed {
			t.Stored = true
		}
	}
}

// body lists the terms within a loop, and those from outside that they use.
func body(end *term.Term) []*term.Term {
	terms, seen := []*term.Term{end}, map[*term.Term]bool{}
	for i := 0; i < len(terms); i++ {
		for _, used := range terms[i].Uses {
			if (i == 0 || terms[i].Within != nil) && !seen[used] {
				terms, seen[used] = append(terms, used), true
			}
		}
	}
	return terms[1:]
}

// remade reports whether a term is worked out, or read from its file, by each program that uses it.
func remade(t *term.Term) bool {
	return !t.Stored && (t.Kind.Local() || t.Kind == term.Input || t.Kind == term.Generate || t.Kind == term.Fill)
}

// choose keeps t if that pays, or else what it is made from.
func (k *keeper) choose(t *term.Term, rounds float64) {
	table := t.Kind == term.Window && t.A().Term.Kind == term.Input
	if k.seen[t] || !remade(t) && !table {
		return
	}
	k.seen[t] = true
	// A GPU makes a light term from its operands, which are no larger, and may hold an input itself.
	futile := k.budget.Kernels() && (t.Kind != term.Input || k.store.OnDevice(t.Index))
	if bytes := t.Ref().Bytes(); !table && !futile && t.Kind != term.Fill && bytes <= k.room && (rounds-1)*k.seconds(t) > rounds*k.recalling(t)+k.machine.Keeping(bytes) {
		t.Stored, k.room = true, k.room-bytes
		return
	}
	for _, used := range t.Uses {
		k.choose(used, rounds)
	}
}

// recalling is the time to get a value from memory.
func (k *keeper) recalling(t *term.Term) float64 {
	return k.machine.Seconds(cost.Work{cost.Cache: t.Ref().Bytes()}, k.machine.Full())
}

func (k *keeper) seconds(t *term.Term) float64 {
	seconds, known := k.remaking[t]
	if known {
		return seconds
	} else if !remade(t) {
		return k.recalling(t)
	}
	bytes := t.Ref().Bytes()
	w := cost.Work{cost.Cache: bytes}
	switch t.Generator.(type) {
	case element.Normal, element.Uniform:
		w[cost.Random] = bytes
	}
	if t.Kind == term.Map {
		w[cost.Cache] *= max(1, t.Map.Cost)
	}
	if t.Kind == term.Input {
		w[cost.Copy], w[cost.Wake] = bytes, 1
		if h := k.setting.Inputs[t.Index]; len(h.ColumnsUsed) > 1 || h.Nullable || len(h.Converted) > 1 { // its elements must be gathered or converted
			w[cost.Memory] = bytes
		}
		if k.setting.Inputs[t.Index].Inflates {
			w[cost.Decode] = bytes
		}
	}
	seconds = k.machine.Seconds(w, k.machine.Full())
	for _, used := range t.Uses {
		seconds += k.seconds(used)
	}
	k.remaking[t] = seconds
	return seconds
}

func (p *Plan) loopSeconds() (seconds float64) {
	for _, l := range p.Loops {
		seconds += float64(l.Rounds) * l.seconds
	}
	return seconds
}

// keeping is a plan that holds more in memory for its loops, unless that makes it worse than plain.
func (j job) keeping(limits Limits, plain *Plan) *Plan {
	// The estimates hardly see what keeping gains, so they only guard against starving the tiles.
	const slack = 1.25
	if len(plain.Stages) > 0 { // each share would have to load all that is kept
		return plain
	}
	if !plain.LeavesRoomToPlan(j.graph, limits) {
		return plain
	}
	limits.Shares = 0
	for _, values := range [...]float64{roomyValues, attempts[0].division.Values} {
		a := attempts[0]
		a.keeps, a.division.Values = true, values
		p, err := j.planWith(limits, a)
		if err == nil && p.ScratchBytes <= plain.ScratchBytes && (len(j.residence.Terms) == 0 || p.sound()) && p.loopSeconds() <= slack*plain.loopSeconds() {
			return p
		}
	}
	return plain
}
