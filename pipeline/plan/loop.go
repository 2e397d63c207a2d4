package plan

import (
	"cmp"
	"slices"

	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/draft"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// Loop is passes that run once in each of its rounds. A visit is one run of a pass. Visits are
// numbered from 0 in the order that they are made, so without loops they have their passes' numbers.
type Loop struct {
	Name   string `json:"name"`
	Rounds int    `json:"rounds"`
	// Its passes are Count from the one with the number First.
	First int `json:"first_step"`
	Count int `json:"steps"`
	// Carries are made at the end of each round. Frees has what no pass reads after the last.
	Carries []Carry          `json:"-"`
	Frees   []*program.Value `json:"-"`

	source     *graph.Loop
	firstVisit int
	// seconds is the estimate for one round.
	seconds float64
}

// Carry gives a recurrence its value for the next round, and frees what held that.
type Carry struct {
	State *program.Value
	Next  program.Access
}

// Visit is one run of a pass.
type Visit struct {
	*Pass
	// Number is the pass's, and Round counts from 0.
	Number, Round int
}

// EndsRound reports whether the pass is the last of a loop.
func (v Visit) EndsRound() bool { return v.Loop != nil && v.Number == v.Loop.First+v.Loop.Count-1 }

// EndsLoop reports whether the visit is the last of a loop.
func (v Visit) EndsLoop() bool { return v.EndsRound() && v.Round == v.Rounds-1 }

// After is the estimated seconds of the visits before it.
func (v Visit) After() float64 {
	if v.Loop == nil {
		return v.after
	}
	return v.after + float64(v.Round)*v.Loop.seconds
}

// Visits counts them.
func (p *Plan) Visits() int {
	if len(p.Loops) == 0 {
		return len(p.Passes)
	}
	last := p.Loops[len(p.Loops)-1]
	return last.firstVisit + last.Count*(last.Rounds-1) + len(p.Passes) - last.First
}

// Visit is the one with that number. It has no Pass if the number is Visits.
func (p *Plan) Visit(number int) Visit {
	v := Visit{Number: number}
	if begun, _ := slices.BinarySearchFunc(p.Loops, number+1, func(l *Loop, visit int) int { return cmp.Compare(l.firstVisit, visit) }); begun > 0 {
		l := p.Loops[begun-1]
		round := min((number-l.firstVisit)/l.Count, l.Rounds-1)
		if v.Number = l.First + number - l.firstVisit - round*l.Count; v.Number < l.First+l.Count {
			v.Round = round
		}
	}
	if v.Number < len(p.Passes) {
		v.Pass = p.Passes[v.Number]
	}
	return v
}

// Generation counts the rounds that are over, by that visit, of the loop in which a value varies.
func (p *Plan) Generation(v *program.Value, visit int) int {
	l := p.loops[v.Term.Varies()]
	if l == nil {
		return 0
	}
	return min(max(0, visit-l.firstVisit)/l.Count, l.Rounds)
}

// Live lists the values that the visits before that one have made, and later ones will read.
func (p *Plan) Live(visit int) (live []*program.Value) {
	for number, pass := range p.Passes[:p.Visit(visit).Number] {
		frees := p.frees(number)
		live = slices.DeleteFunc(append(live, pass.Makes...), func(v *program.Value) bool { return slices.Contains(frees, v) })
	}
	return live
}

// frees lists all that is freed by the last visit to a pass.
func (p *Plan) frees(number int) []*program.Value {
	pass := p.Passes[number]
	if !(Visit{Pass: pass, Number: number}).EndsRound() {
		return pass.Frees
	}
	all := slices.Concat(pass.Frees, pass.Loop.Frees)
	for _, c := range pass.Loop.Carries {
		all = append(all, c.Next.Value)
	}
	return all
}

// nextSeed is the term to plan a pass for, or nil at the end. A loop begins when nothing else is due,
// so that all that it needs from outside is there.
func (p *planner) nextSeed(plan *Plan) *term.Term {
	for {
		switch seed := p.agenda.Next(); {
		case seed == nil:
			source := p.agenda.Begin()
			if source == nil {
				return nil
			}
			p.loop = &Loop{Name: source.Name, Rounds: source.Rounds, First: len(plan.Passes), source: source, firstVisit: plan.Visits()}
			p.setting.Machine.Rounds = source.Rounds
		case seed.Kind == term.End:
			p.endLoop(plan, seed)
		default:
			return seed
		}
	}
}

func (p *planner) endLoop(plan *Plan, end *term.Term) {
	l := p.loop
	for pair := range slices.Chunk(end.Operands, 2) {
		l.Carries = append(l.Carries, Carry{p.store.Value(pair[0].Term), program.Access{Value: p.store.Value(pair[1].Term), Flip: pair[1].Flip}})
	}
	p.agenda.Finish(&draft.Draft{Members: []draft.Member{{Ref: end.Ref()}}}, func(t *term.Term) { p.free(t) })
	for _, t := range p.held {
		l.Frees = append(l.Frees, p.store.Free(t))
	}
	for _, pass := range plan.Passes[l.First:] {
		pass.Loop, pass.Rounds, l.seconds, l.Count = l, l.Rounds, l.seconds+pass.Seconds, l.Count+1
	}
	plan.Loops, plan.loops[l.source], p.loop, p.held = append(plan.Loops, l), l, nil, nil
	p.setting.Machine.Rounds = 1
}

// free gives up a term's value and returns it, unless it has none or later rounds need it.
func (p *planner) free(t *term.Term) *program.Value {
	if p.loop != nil && t.Within == nil && p.store.Value(t) != nil {
		p.held = append(p.held, t)
		return nil
	}
	return p.store.Free(t)
}
