// Package draft decides which terms are computed together in one pass.
package draft

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// Scope is how far a draft reaches for more members.
type Scope uint8

// The scopes, widest first.
const (
	AnySharing    Scope = iota // whatever uses the same data
	Consumers                  // whatever uses a member's result
	LightSharing               // as AnySharing, but no more products
	LightConsumer              // only what writes or maps a member's result
)

// MostMembers bounds a pass, so that planning stays quick.
const MostMembers = 64

// Draft is the members of a pass. The first is its seed.
type Draft struct {
	Members []Member
	// Block is the height of panels, if a member dictates it.
	Block int
	// Repeats is set if the seed is not kept for the users that remain, but computed again for them.
	// If it Turns, they may have its transpose computed instead.
	Repeats, Turns bool

	agenda *Agenda
	scope  Scope
	// flowing has the values whose panels the pass has: results of members, and
	// what they load.
	flowing map[term.Ref]bool
	joined  map[*term.Term]bool
}

// Seed is the member that the others were gathered around.
func (d *Draft) Seed() Member { return d.Members[0] }

// Same reports whether two drafts have the same members.
func (d *Draft) Same(e *Draft) bool {
	return slices.EqualFunc(d.Members, e.Members, func(a, b Member) bool { return a.Role == b.Role && a.Ref == b.Ref })
}

// Gather drafts a pass of up to most members. Intermediates have that much room in memory.
func (a *Agenda) Gather(seed Member, scope Scope, most, room int) *Draft {
	d := &Draft{agenda: a, scope: scope, flowing: map[term.Ref]bool{}, joined: map[*term.Term]bool{}}
	if seed.Role == Solving {
		for _, result := range seed.Ref.Term.Siblings() {
			d.add(a.Ways(result)[0])
		}
		return d
	}
	for queue := d.add(seed); len(queue) > 0 && len(d.Members) < most; queue = queue[1:] {
		// A user that is not due is tried when what it waits for joins.
		users := a.dueUsers
		if d.joined[queue[0]] {
			users = a.PendingUsers
		}
		for user := range users(queue[0]) {
			if len(d.Members) >= most {
				break
			}
			if m, ok := d.bestWay(user); ok {
				queue = append(queue, d.add(m)...)
			}
		}
	}
	d.prune(room)
	return d
}

// add returns the terms whose users may now be able to join.
func (d *Draft) add(m Member) (fresh []*term.Term) {
	d.Members = append(d.Members, m)
	d.joined[m.Ref.Term] = true
	d.Block = max(d.Block, m.Ref.Term.Block)
	if m.InPanels() {
		d.flowing[m.Ref], fresh = true, append(fresh, m.Ref.Term)
	}
	for _, user := range m.Ref.Term.Users {
		if m.Total() && user.Kind == term.Output {
			d.add(Member{Role: Delivering, Ref: term.Ref{Term: user, Flip: user.A().Flip != m.Ref.Flip}})
		}
	}
	if d.Seed().Role == Tiling || d.scope == Consumers || d.scope == LightConsumer {
		return fresh
	}
	d.sources(m, func(r term.Ref) {
		if !d.flowing[r] && r.Rows() == m.Length && r.Term.Kind != term.Fill {
			d.flowing[r], fresh = true, append(fresh, r.Term)
		}
	})
	return fresh
}

// sources visits the values that a member's panels are made from.
func (d *Draft) sources(m Member, visit func(term.Ref)) {
	for _, panel := range m.Panels {
		d.agenda.sources(panel, visit)
	}
}

// SourceBytes is the size of the values that a term's operands are made from.
func (d *Draft) SourceBytes(t *term.Term) (bytes float64) {
	seen := map[*term.Term]bool{}
	for _, operand := range t.Operands {
		d.agenda.sources(operand, func(r term.Ref) {
			if !seen[r.Term] {
				seen[r.Term], bytes = true, bytes+r.Bytes()
			}
		})
	}
	return bytes
}

// SparesReading reports whether a member besides the seed takes its panels from an input of more than that many bytes.
func (d *Draft) SparesReading(bytes float64) (spares bool) {
	for _, m := range d.Members[1:] {
		d.sources(m, func(r term.Ref) {
			spares = spares || (r.Term.Kind == term.Input || r.Term.Kind == term.Unpack) && r.Bytes() > bytes
		})
	}
	return spares
}

func (d *Draft) ready(r term.Ref) bool { return d.agenda.items[r.Term.ID].ready }

// bestWay is the way of joining that shares the most data with the pass.
func (d *Draft) bestWay(t *term.Term) (best Member, ok bool) {
	if d.joined[t] || d.agenda.items[t.ID].done || t.Within != d.Seed().Ref.Term.Within {
		return best, false
	}
	most := 0.0
	for _, m := range d.agenda.Ways(t) {
		if !d.admits(m) {
			continue
		}
		shared, available := 0.0, true
		d.sources(m, func(r term.Ref) {
			if d.flowing[r] {
				shared += r.Bytes()
			} else if !d.ready(r) {
				available = false
			}
		})
		// Taking more memory than it shares data, a member is better off in another pass.
		if available && shared > most && m.StandingBytes() <= max(shared, 1<<20) {
			best, most, ok = m, shared, true
		}
	}
	return best, ok
}

func (d *Draft) admits(m Member) bool {
	t, seed := m.Ref.Term, d.Seed()
	switch {
	case m.Length != seed.Length || m.Role == Tiling || m.Whole.Term != nil && !d.ready(m.Whole):
		return false
	case d.scope >= LightSharing && t.Kind == term.Product, d.scope == LightConsumer && !t.Kind.Writes() && m.Role != Mapping:
		return false
	case m.Role == Weighting:
		return seed.Role == Tiling && m.Ref.Rows() == seed.Ref.Cols()
	case m.Role == Collecting:
		return seed.Role == Tiling && m.Ref.Cols() == seed.Ref.Cols()
	case seed.Role == Tiling:
		needsOnlyTheTile := m.Role == Mapping || m.Role == Writing || m.Role == FoldingDown
		return needsOnlyTheTile && m.Ref.Cols() == seed.Ref.Cols()
	}
	return t.Block == 0 || d.Block == 0 || t.Block == d.Block
}

// prune drops the members whose results cost more to keep than to make later.
func (d *Draft) prune(room int) {
	for i := len(d.Members) - 1; i > 0; i-- {
		m := d.Members[i]
		if !m.InPanels() || m.Ref.Bytes() < float64(room)/8 {
			continue
		}
		used, reread := false, 0.0
		for user := range d.agenda.PendingUsers(m.Ref.Term) {
			used = used || d.joined[user]
		}
		d.sources(m, func(r term.Ref) {
			// Dropping a member that uses another's result would only have that one kept instead.
			used, reread = used || d.joined[r.Term] && r.Bytes() >= m.Ref.Bytes(), reread+r.Bytes()
		})
		if !used && 4*m.Ref.Bytes() > reread {
			delete(d.joined, m.Ref.Term)
			d.Members = slices.Delete(d.Members, i, i+1)
		}
	}
}

// Outlasts reports whether the member's result must be kept for a later pass.
func (d *Draft) Outlasts(m Member) bool {
	return d.LaterUsers(m, 1) > 0 && (!d.Repeats || m.Ref != d.Seed().Ref)
}

// LaterUsers counts, up to most, the terms outside the draft that need the member's result.
func (d *Draft) LaterUsers(m Member, most int) int {
	seen := map[*term.Term]bool{}
	for user := range d.agenda.PendingUsers(m.Ref.Term) {
		if !d.joined[user] {
			if seen[user] = true; len(seen) == most {
				break
			}
		}
	}
	return len(seen)
}
