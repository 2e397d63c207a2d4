package plan

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/pipeline/plan/cost"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/draft"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/method"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/tiles"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// A product can be far larger than its factors, as the scores of all pairs of rows are.
// Computing it again for each pass that needs it may then beat keeping it. So may
// decoding an input again.

const (
	// Repeating is weighed for a product of leastRepeated elements, and worthWeighing times its factors'.
	leastRepeated, worthWeighing = 1 << 12, 2
	// From neverStored times, one that is on its way to another product, a reduction or matches is
	// repeated rather than spilt, whatever that costs: no disk need be so much larger than the job's files.
	neverStored = 16
	// mostRepeats bounds the counting of the passes that may follow.
	mostRepeats = 1000
)

// swelling is how many times larger than its factors a product is, and 0 for any other term.
func swelling(t *term.Term) float64 {
	if t.Kind != term.Product {
		return 0
	}
	return t.Ref().Elements() / (t.A().Elements() + t.Operands[1].Elements())
}

// variants is the draft and, if that is an option, the same with its seed to be repeated.
func (p *planner) variants(d *draft.Draft) []*draft.Draft {
	seed := d.Seed()
	t := seed.Ref.Term
	swollen := seed.Role == draft.Tiling && swelling(t) >= worthWeighing
	if !p.repeats || !swollen && !p.rereadable(t) || len(d.Members) == 1 || seed.Ref.Elements() < leastRepeated || !d.Outlasts(seed) {
		return []*draft.Draft{d}
	}
	// Repeats are not computed as a triangle, and so would not be written symmetric to the bit.
	if t.Gram() && (p.feeds(t, term.Output) || p.feeds(t, term.Append) && !p.matched(t)) {
		return []*draft.Draft{d}
	}
	for user := range p.agenda.PendingUsers(t) {
		if user.Within != t.Within || user.Kind == term.End { // it will have to be kept anyway
			return []*draft.Draft{d}
		}
	}
	repeating := *d
	repeating.Repeats, repeating.Turns = true, swollen && !t.Gram() && p.budget.Limits.Device.Shared
	return []*draft.Draft{d, &repeating}
}

// noteRepeat keeps the method of a product that later passes repeat. One that is turned must be
// summed in one order, in all its passes, to have the same bits. Only the processor promises that.
func (p *planner) noteRepeat(d *draft.Draft, m method.Method) {
	product := d.Seed().Ref
	if earlier, ok := p.setting.Earlier[product.Term].(*tiles.Tiled); ok && earlier.Product != product {
		product.Term.Uniform = true
	}
	if d.Repeats {
		p.setting.Earlier[product.Term] = m
	}
}

func (p *planner) rereadable(t *term.Term) bool {
	return t.Kind == term.Unpack && p.setting.Inputs[t.A().Term.Index].Rereadable && !p.isNewRows(t.A().Term)
}

func (p *planner) feeds(t *term.Term, kind term.Kind) bool {
	for user := range p.agenda.PendingUsers(t) {
		if user.Kind == kind {
			return true
		}
	}
	return false
}

// matched reports whether t is on its way to a table of matches.
func (p *planner) matched(t *term.Term) bool {
	for user := range p.agenda.PendingUsers(t) {
		if user.Matched > 0 {
			return true
		}
	}
	return false
}

// repeating bounds the time that computing the draft's seed again adds to later passes.
func (p *planner) repeating(d *draft.Draft) float64 {
	if !d.Repeats {
		return 0
	}
	t := d.Seed().Ref.Term
	once := p.machine.Seconds(p.multiplying(t), p.machine.Full())
	if t.Gram() {
		once *= 2
	} else if t.Kind == term.Unpack { // a copy that was kept would have to be read too
		once = p.machine.Seconds(cost.Work{cost.Decode: t.Ref().Bytes(), cost.Copy: -t.Ref().Bytes()}, p.machine.Full())
	}
	return once * float64(d.LaterUsers(d.Seed(), mostRepeats))
}

func (p *planner) hoarded(v *program.Value) bool {
	return v.Place == program.InScratch && swelling(v.Term) >= neverStored && (p.feeds(v.Term, term.Product) || p.feeds(v.Term, term.Reduce) || p.matched(v.Term))
}

// spilling is what it is worth to spare the disk a product that is larger than its factors. A GPU's
// arithmetic hides that from the estimates.
func (p *planner) spilling(o option) float64 {
	const share = 0.25
	swollen := func(v *program.Value) bool { return v.Place == program.InScratch && swelling(v.Term) >= worthWeighing }
	if p.budget.Limits.Device.Shared || !slices.ContainsFunc(o.code.Made, swollen) {
		return 0
	}
	return share * o.proposal.Seconds
}
