package plan

import (
	"fmt"
	"slices"

	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/budget"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/compile"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/cost"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/draft"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/method"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/sweep"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/tiles"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/whole"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// planner is a plan in the making.
type planner struct {
	budget  *budget.Budget
	machine cost.Machine
	agenda  *draft.Agenda
	store   *compile.Store
	setting method.Setting
	repeats bool
	// loop is the one being planned, and held has the terms from before it that are done with after it.
	loop *Loop
	held []*term.Term
}

// option is a draft that fits.
type option struct {
	code     *compile.Pass
	proposal *method.Proposal
	// score is its time, less that which it spares later passes.
	score float64
	// hoards is set if it spills a product that is never to be stored.
	hoards bool
}

func (o option) beats(other option) bool {
	if o.hoards != other.hoards {
		return other.hoards
	}
	return o.score < other.score
}

func (j job) planWith(limits Limits, a attempt) (*Plan, error) {
	a.division.Crowd = j.crowd
	b := budget.New(limits, a.division, j.inputs, j.graph)
	if !b.Rewrites() {
		return nil, &noRoom{}
	}
	p := &planner{repeats: a.repeats, budget: b, machine: cost.Of(b), store: compile.NewStore(b, &j.graph, j.inputs, j.outputs)}
	p.setting = method.Setting{Budget: b, Machine: p.machine, Inputs: j.inputs, FactorType: p.store.FactorType, Earlier: map[*term.Term]method.Method{}}
	p.store.Settle(j.residence)
	dag := term.Lower(j.graph, j.inputs, term.Options{Reorder: limits.Reorder, Memory: max(1, int(b.Arenas[program.Host])), Costs: p.machine, Redoes: p.redoes})
	if b.FitTo(dag.Terms); !b.Fits(budget.Need{}) {
		return nil, &noRoom{}
	}
	plan := &Plan{Regrouped: append([]term.Regrouping{}, dag.Regrouped...), Passes: []*Pass{}, Loops: []*Loop{}, loops: map[*graph.Loop]*Loop{}}
	if limits.Continues {
		p.keepNewRows(dag.Terms)
	}
	if a.keeps {
		p.keepForLoops(dag.Terms)
	}
	for _, t := range dag.Terms {
		if t.Kind != term.Product || slices.Contains(plan.Operands, p.store.FactorType(t)) {
			continue
		}
		if plan.Operands = append(plan.Operands, p.store.FactorType(t)); !p.machine.Multiplies(p.store.FactorType(t)) {
			return nil, fmt.Errorf("%s is a %s product, which %s:%d (%s) cannot compute: use --device cpu",
				t.Ref(), t.DType, limits.Device.Backend, limits.Device.Index, limits.Device.Model)
		}
	}
	p.agenda = draft.NewAgenda(dag.Terms, a.longestLight)
	for seed := p.nextSeed(plan); seed != nil; seed = p.nextSeed(plan) {
		best := p.bestOption(seed)
		if best.proposal == nil {
			return nil, &noRoom{what: seed.Ref().String()}
		}
		instructions := 0
		for code := range best.proposal.Method.Programs() {
			instructions += len(code.Instructions)
		}
		writers := b.Writers(best.proposal.Totals, &best.proposal.Need)
		if fits := b.Keep(best.proposal.Need, instructions); !fits || !b.Fits(budget.Need{}) {
			return nil, &noRoom{bulky: !fits}
		}
		pass := p.commit(best)
		pass.Writers, plan.Passes = writers, append(plan.Passes, pass)
		rounds := float64(p.setting.Machine.Rounds)
		for _, m := range best.code.Draft.Members {
			plan.ComputeSeconds += rounds * p.machine.Seconds(p.multiplying(m.Ref.Term), p.machine.Full())
		}
		for code, times := range best.proposal.Method.Programs() {
			plan.ComputeSeconds += rounds * times * p.machine.ByElement(code)
		}
	}
	plan.addUp(j, b)
	return plan, nil
}

// bestOption is the pass with this seed that leaves the least to do, if any fits.
func (p *planner) bestOption(seed *term.Term) (best option) {
	for _, m := range p.agenda.Ways(seed) {
		if m.FollowsTiles() {
			continue
		}
		var tried []*draft.Draft
		try := func(d *draft.Draft) (fits bool) {
			if slices.ContainsFunc(tried, d.Same) {
				return true
			}
			for _, variant := range p.variants(d) {
				if o := p.weigh(variant); o.proposal != nil {
					if fits = true; best.proposal == nil || o.beats(best) {
						best = o
					}
				}
			}
			if fits {
				tried = append(tried, d)
			}
			return fits
		}
		for scope := range draft.LightConsumer + 1 {
			d := p.agenda.Gather(m, scope, draft.MostMembers, p.budget.Values)
			alone := len(d.Members) == 1
			for most := len(d.Members) / 2; !try(d) && most > 0; most /= 2 {
				d = p.agenda.Gather(m, scope, most, p.budget.Values)
			}
			if alone && scope == draft.AnySharing {
				break
			}
		}
	}
	return best
}

func (p *planner) weigh(d *draft.Draft) option {
	o := p.layOut(d, p.budget.Values)
	if o.proposal == nil && p.budget.Values > 0 {
		o = p.layOut(d, 0)
	}
	if o.proposal != nil {
		o.score, o.hoards = o.proposal.Seconds-p.saving(d)+p.repeating(d), slices.ContainsFunc(o.code.Made, p.hoarded)
		o.score += p.spilling(o)
		if p.loop != nil && d.SparesReading(float64(p.budget.Values)) {
			o.score -= readingOnce * o.proposal.Seconds
		}
	}
	return o
}

// layOut fits a draft to the budget, with that much room for intermediates in memory.
func (p *planner) layOut(d *draft.Draft, room int) option {
	const largestFile = 1 << 60
	if slices.ContainsFunc(d.Members, func(m draft.Member) bool { return m.Ref.Bytes() > largestFile && d.Outlasts(m) }) {
		return option{}
	}
	if d.Seed().Role == draft.Tiling {
		return p.tile(d, room)
	}
	code, propose := p.store.Begin(d, room), sweep.Propose
	if d.Seed().Role == draft.Solving {
		propose = whole.Propose
	}
	return option{code: code, proposal: propose(code, p.setting)}
}

// tile also tries smaller crews, for as long as their readers and writers crowd out the tiles.
func (p *planner) tile(d *draft.Draft, room int) (best option) {
	setting, lean := p.setting, *p.budget
	for setting.Budget = &lean; lean.Crew > 0; lean.Crew /= 2 {
		code := p.store.Begin(d, room)
		proposal := tiles.Propose(code, setting)
		if proposal != nil && (best.proposal == nil || proposal.Seconds < best.proposal.Seconds) {
			best = option{code: code, proposal: proposal}
		}
		if proposal != nil && proposal.Need.Heap < int(lean.Arenas[program.Host])/2 {
			break
		}
	}
	return best
}

func (p *planner) multiplying(t *term.Term) (w cost.Work) {
	if t.Kind == term.Product {
		w[cost.Multiply] = p.machine.Multiplying(t.Flops(), p.store.FactorType(t))
	}
	return w
}

// saving is roughly what the members other than the seed would take in passes of their own.
func (p *planner) saving(d *draft.Draft) float64 {
	var w cost.Work
	shares := float64(p.machine.Shares)
	for _, m := range d.Members[1:] {
		t, product := m.Ref.Term, p.multiplying(m.Ref.Term)
		w.Add(1.1, &product)
		loading := p.loading(d, m)
		w.Add(1, &loading)
		if t.Block > 0 {
			w[cost.Factor] += cost.Factoring(t.A().Elements(), t.Cols)
		}
		if t.Kind == term.Triangle {
			w[cost.Factor] += 1.1 * cost.Absorbing(m.Length, t.Rows, t.Cols)
		}
		if t.Kind == term.Append {
			table := p.store.Table(t)
			values, chunks := p.machine.Appending(table), cost.Chunking(table, table.UsualRows(), p.budget.Lanes)
			w.Add(1.1, &values)
			w.Add(4, &chunks) // it may have to make do with shorter ones
		} else if t.Kind == term.Output || d.Outlasts(m) {
			w[cost.Write] += m.Ref.Bytes() * shares
		}
	}
	return p.machine.Seconds(w, p.machine.Full())
}

// loading is roughly the work of bringing a member its operands in a pass of its own.
func (p *planner) loading(d *draft.Draft, m draft.Member) cost.Work {
	shares := float64(p.machine.Shares)
	if p.budget.Kernels() { // which make the operands from whatever is stored
		bytes := d.SourceBytes(m.Ref.Term)
		return cost.Work{cost.Wake: 4, cost.Trip: 4, cost.Read: bytes * shares, cost.Link: bytes}
	}
	w := cost.Work{cost.Wake: 4, cost.Read: m.StandingBytes(), cost.Touch: m.StandingBytes()}
	for _, panel := range m.Panels {
		w.Add(panel.Bytes(), &cost.Work{cost.Read: shares, cost.Cache: 3})
	}
	return w
}

func (p *planner) commit(o option) *Pass {
	pass := &Pass{Method: o.proposal.Method, Totals: o.proposal.Totals, State: o.proposal.State.Start, Streams: o.proposal.Need.Streams, Makes: o.code.Made, Rounds: 1}
	pass.Flops, pass.Seconds, pass.Scratch = bounded(o.proposal.Flops), o.proposal.Seconds, o.proposal.Scratch
	pass.summarise(o.code.Draft)
	p.store.Commit(o.code)
	p.noteRepeat(o.code.Draft, pass.Method)
	p.agenda.Finish(o.code.Draft, func(t *term.Term) {
		if v := p.free(t); v != nil {
			pass.Frees = append(pass.Frees, v)
		}
	})
	return pass
}
