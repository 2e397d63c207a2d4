package plan

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// scope is how far a draft reaches for more members.
type scope uint8

const (
	anySharing    scope = iota // whatever uses the same data
	consumers                  // whatever uses a member's result
	lightSharing               // as anySharing, but no more products
	lightConsumer              // only what writes or maps a member's result
)

// mostMembers bounds a pass, so that planning stays quick.
const mostMembers = 64

// draft is the members of a pass. The first is its seed.
type draft struct {
	*planner
	scope   scope
	most    int
	members []member
	// flowing has the values whose panels the pass has: results of members, and
	// what they load.
	flowing map[term.Ref]bool
	joined  map[*term.Term]bool
	// block is the height of panels, if a member dictates it.
	block int
}

func (d *draft) seed() member { return d.members[0] }
func (d *draft) length() int  { return d.members[0].length }

// newDraft gathers up to most members around a seed.
func (p *planner) newDraft(seed member, scope scope, most int) *draft {
	d := &draft{planner: p, scope: scope, most: most, flowing: map[term.Ref]bool{}, joined: map[*term.Term]bool{}}
	queue := d.add(seed)
	for len(queue) > 0 && len(d.members) < most {
		t := queue[0]
		queue = queue[1:]
		made := d.joined[t]
		for user := range p.pendingUsers(t) {
			if len(d.members) >= most {
				break
			}
			// One that is not due is tried when what it waits for joins.
			if !made && !p.due[user.ID] {
				continue
			}
			if m, ok := d.bestWay(user); ok {
				queue = append(queue, d.add(m)...)
			}
		}
	}
	d.prune()
	return d
}

// add returns the terms whose users may now be able to join.
func (d *draft) add(m member) (fresh []*term.Term) {
	d.members = append(d.members, m)
	d.joined[m.ref.Term] = true
	d.block = max(d.block, m.ref.Term.Block)
	if m.inPanels() {
		d.flowing[m.ref], fresh = true, append(fresh, m.ref.Term)
	}
	for _, user := range m.ref.Term.Users {
		if m.total() && user.Kind == term.Output {
			d.add(member{role: delivering, ref: term.Ref{Term: user, Flip: user.A().Flip}})
		}
	}
	if d.seed().role == tiling || d.scope == consumers || d.scope == lightConsumer {
		return fresh
	}
	for _, panel := range m.panels {
		d.sources(panel, func(r term.Ref) {
			if !d.flowing[r] && r.Rows() == d.length() && r.Term.Kind != term.Fill {
				d.flowing[r], fresh = true, append(fresh, r.Term)
			}
		})
	}
	return fresh
}

// sources visits the values that r is made of by work that is never stored.
func (p *planner) sources(r term.Ref, visit func(term.Ref)) {
	if t := r.Term; p.heavy[t.ID] || !t.Kind.Pointwise() {
		visit(r)
		return
	}
	for _, operand := range r.Operands() {
		p.sources(operand, visit)
	}
}

// bestWay is the way of joining that shares the most data with the pass.
func (d *draft) bestWay(t *term.Term) (best member, ok bool) {
	if d.joined[t] {
		return best, false
	}
	most := 0.0
	for _, m := range d.ways(t) {
		if !d.admits(m) {
			continue
		}
		shared, available := 0.0, true
		for _, panel := range m.panels {
			d.sources(panel, func(r term.Ref) {
				if d.flowing[r] {
					shared += r.Bytes()
				} else if !d.ready[r.Term.ID] {
					available = false
				}
			})
		}
		// Holding more than it shares, a member is better off in another pass.
		if available && shared > most && m.heldBytes() <= max(shared, 1<<20) {
			best, most, ok = m, shared, true
		}
	}
	return best, ok
}

func (d *draft) admits(m member) bool {
	t := m.ref.Term
	switch {
	case m.length != d.length() || m.role == tiling || m.whole.Term != nil && !d.ready[m.whole.Term.ID]:
		return false
	case d.scope >= lightSharing && t.Kind == term.Product, d.scope == lightConsumer && m.role != writing && m.role != mapping:
		return false
	case d.seed().role == tiling:
		cellLocal := m.role == mapping || m.role == writing || m.role == foldingDown
		return cellLocal && m.ref.Cols() == d.seed().ref.Cols()
	}
	return t.Block == 0 || d.block == 0 || t.Block == d.block
}

// prune drops the members whose results cost more to keep than to make later.
func (d *draft) prune() {
	for i := len(d.members) - 1; i > 0; i-- {
		m := d.members[i]
		if !m.inPanels() || m.ref.Bytes() < float64(d.values)/8 {
			continue
		}
		used := false
		for user := range d.pendingUsers(m.ref.Term) {
			used = used || d.joined[user]
		}
		reread := 0.0
		for _, panel := range m.panels {
			d.sources(panel, func(r term.Ref) {
				// Dropping a member that uses another's result would only have that one kept instead.
				if reread += r.Bytes(); d.joined[r.Term] && r.Bytes() >= m.ref.Bytes() {
					used = true
				}
			})
		}
		if !used && 4*m.ref.Bytes() > reread {
			delete(d.joined, m.ref.Term)
			d.members = slices.Delete(d.members, i, i+1)
		}
	}
}

// outlasts reports whether a later pass needs the member's result.
func (d *draft) outlasts(m member) bool {
	for user := range d.pendingUsers(m.ref.Term) {
		if !d.joined[user] {
			return true
		}
	}
	return false
}

// order is the order, in the pass's frame, of its first output.
func (d *draft) order(otherwise matrix.Order) matrix.Order {
	for _, m := range d.members {
		if m.role == writing && m.ref.Rows() > 1 && m.ref.Cols() > 1 {
			return orient(d.outputs[m.ref.Term.Index], m.ref.Flip)
		}
	}
	return otherwise
}
