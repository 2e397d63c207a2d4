package plan

import (
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// largestVirtual is the most operations in an expression that is computed again
// wherever it is used, rather than stored. It is largestStepwise as a last resort.
const largestVirtual, largestStepwise = 48, 2

// planner is a plan in the making. Its slices go by term ID.
type planner struct {
	job
	budget
	terms []*term.Term
	// A heavy term is computed by exactly one pass, and is then done. Any other is
	// computed by each program that uses it. A ready term needs no further pass.
	// A term is due when its arguments are ready.
	heavy, done, ready, due []bool
	stored                  []*Value
	knownWays               [][]member
	inputValues             []*Value
	// live has the intermediates that are still needed, and resident those in memory.
	live, resident []*Value
	peak           need
}

func (j job) planWith(b budget) (*Plan, error) {
	dag := term.Lower(j.graph, j.inputs, term.Options{
		Reorder: b.Reorder, Memory: int64(max(b.arena, 1)), FlopRate: b.rate, DiskRate: writeRate,
	})
	n := len(dag.Terms)
	b.fitTo(dag.Terms)
	p := &planner{
		job: j, budget: b, terms: dag.Terms,
		heavy: make([]bool, n), done: make([]bool, n), ready: make([]bool, n), due: make([]bool, n),
		stored: make([]*Value, n), knownWays: make([][]member, n),
	}
	for i, h := range j.inputs {
		p.inputValues = append(p.inputValues, &Value{Place: InInput, ID: i, Room: Room{Layout: matrix.Dense(h.DType, h.Rows, h.Cols, h.Order)}})
	}
	if err := p.classify(); err != nil {
		return nil, err
	}
	plan := &Plan{Regrouped: append([]term.Regrouping{}, dag.Regrouped...), Passes: []*Pass{}}
	for seed := p.nextSeed(); seed != nil; seed = p.nextSeed() {
		pass := p.bestPass(seed)
		if pass == nil {
			return nil, &noRoom{what: term.Ref{Term: seed}.String()}
		}
		p.commit(pass)
		plan.Passes = append(plan.Passes, pass)
	}
	if !b.holds(p.peak) {
		return nil, &noRoom{what: "the job"}
	}
	p.keepOnDevice(plan.Passes)
	p.finish(plan)
	return plan, nil
}

func (p *planner) classify() error {
	operations, most := make([]int, len(p.terms)), largestVirtual
	if p.shares.stepwise {
		most = largestStepwise
	}
	for _, t := range p.terms {
		if t.Kind == term.Product && p.Device.Rates[p.operandType(t)] == 0 {
			return fmt.Errorf("%s is a %s product, which %s:%d (%s) cannot compute: use --device cpu",
				term.Ref{Term: t}, t.DType, p.Device.Backend, p.Device.Index, p.Device.Model)
		}
		windowed := slices.ContainsFunc(t.Users, func(u *term.Term) bool { return u.Kind == term.Window })
		switch {
		case t.Kind.Pointwise() || t.Kind == term.Generate:
			count := 1
			for _, arg := range t.Operands {
				count += operations[arg.Term.ID]
			}
			if p.heavy[t.ID] = windowed || count > most; !p.heavy[t.ID] {
				operations[t.ID] = count
			}
		default:
			p.heavy[t.ID] = t.Kind != term.Input && t.Kind != term.Fill && t.Kind != term.Window
		}
	}
	return nil
}

func (p *planner) ways(t *term.Term) []member {
	if p.knownWays[t.ID] == nil {
		p.knownWays[t.ID] = ways(t)
	}
	return p.knownWays[t.ID]
}

// nextSeed is the smallest term that could be computed now. Small ones go first
// because large ones tend to need them before they can share a pass.
func (p *planner) nextSeed() (seed *term.Term) {
	for _, t := range p.terms {
		if p.ready[t.ID] {
			continue
		}
		p.due[t.ID] = !slices.ContainsFunc(t.Uses, func(arg *term.Term) bool { return !p.ready[arg.ID] })
		p.ready[t.ID] = p.done[t.ID] || !p.heavy[t.ID] && p.due[t.ID]
		if !p.ready[t.ID] && p.due[t.ID] && (seed == nil || term.Ref{Term: t}.Elements() < term.Ref{Term: seed}.Elements()) {
			seed = t
		}
	}
	return seed
}

// pendingUsers yields the heavy terms, not yet done, that use t directly or
// through light ones.
func (p *planner) pendingUsers(t *term.Term) iter.Seq[*term.Term] {
	return func(yield func(*term.Term) bool) {
		var seen map[*term.Term]bool
		var climb func(t *term.Term) bool
		climb = func(t *term.Term) bool {
			for _, user := range t.Users {
				if p.heavy[user.ID] {
					if !p.done[user.ID] && !yield(user) {
						return false
					}
				} else if !seen[user] {
					if seen == nil {
						seen = map[*term.Term]bool{}
					}
					if seen[user] = true; !climb(user) {
						return false
					}
				}
			}
			return true
		}
		climb(t)
	}
}

// bestPass is the pass with this seed that leaves the least to do, or nil if none fits.
func (p *planner) bestPass(seed *term.Term) (best *Pass) {
	least := math.Inf(1)
	for _, m := range p.ways(seed) {
		var tried []*draft
		try := func(d *draft) (fits bool) {
			if slices.ContainsFunc(tried, d.same) {
				return true
			}
			pass := d.build(p.values)
			if pass == nil && p.values > 0 {
				pass = d.build(0)
			}
			if pass == nil {
				return false
			}
			tried = append(tried, d)
			if score := pass.Seconds - d.saving(); score < least {
				best, least = pass, score
			}
			return true
		}
		for scope := range lightConsumer + 1 {
			d := p.newDraft(m, scope, mostMembers)
			alone := len(d.members) == 1
			for most := len(d.members) / 2; !try(d) && most > 0; most /= 2 {
				d = p.newDraft(m, scope, most)
			}
			if alone && scope == anySharing {
				break
			}
		}
	}
	return best
}

func (d *draft) same(e *draft) bool {
	return slices.EqualFunc(d.members, e.members, func(a, b member) bool { return a.role == b.role && a.ref == b.ref })
}

// build lays the draft out, with that much room for intermediates in memory. It
// is nil if the pass does not fit.
func (d *draft) build(valueRoom int) *Pass {
	const largestFile = 1 << 60
	for _, m := range d.members {
		if d.seed().role != tiling && m.heldBytes() > float64(max(d.arena, d.device)) || m.ref.Bytes() > largestFile && d.outlasts(m) {
			return nil
		}
	}
	k := d.newKeeper(valueRoom)
	pass := &Pass{draft: d}
	build := d.buildSweep
	if d.seed().role == tiling {
		build = d.buildTiled
	}
	if !build(pass, k) {
		return nil
	}
	pass.Makes = k.made
	return pass
}

func (p *planner) commit(pass *Pass) {
	p.peak = p.peak.union(pass.need)
	for _, m := range pass.draft.members {
		p.done[m.ref.Term.ID] = true
	}
	for _, v := range pass.Makes {
		if v.Place != InOutput {
			p.stored[v.term.ID], p.live = v, append(p.live, v)
		}
	}
	p.resident = nil
	p.live = slices.DeleteFunc(p.live, func(v *Value) bool {
		for range p.pendingUsers(v.term) {
			if v.Place == InMemory {
				p.resident = append(p.resident, v)
			}
			return false
		}
		pass.Frees = append(pass.Frees, v)
		return true
	})
}

// finish adds up the passes.
func (p *planner) finish(plan *Plan) {
	read := make([]float64, len(p.inputs))
	var scratch int64
	for _, pass := range plan.Passes {
		pass.count(read)
		pass.summarise()
		plan.add(pass.Cost)
		scratch += scratchBytes(pass.Makes)
		plan.ScratchBytes = max(plan.ScratchBytes, scratch)
		scratch -= scratchBytes(pass.Frees)
		pass.draft = nil
	}
	for _, t := range p.terms {
		if t.Kind == term.Product && !slices.Contains(plan.Operands, p.operandType(t)) {
			plan.Operands = append(plan.Operands, p.operandType(t))
		}
	}
	for i, h := range p.inputs {
		passes := read[i] / max(1, float64(h.Rows)*float64(h.Cols))
		plan.Inputs = append(plan.Inputs, InputUse{Name: p.graph.Inputs[i], Passes: math.Round(passes*100) / 100})
	}
	plan.Direct, plan.ArenaBytes, plan.DeviceBytes = p.direct, p.peak.arena, p.peak.device
	plan.HeapBytes, plan.MemoryBytes = p.heapBytes(p.peak)+untouchedBytes, p.memoryBytes(p.peak)
	plan.cutStages(p.Shards)
}

func scratchBytes(values []*Value) (bytes int64) {
	for _, v := range values {
		if v.Place == InScratch {
			bytes += int64(v.Span())
		}
	}
	return bytes
}
