package draft

import (
	"cmp"
	"iter"
	"slices"

	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// Agenda follows which terms are still to be computed.
//
// A heavy term is computed by a pass, and is then done. Any other is light: it is computed
// again by each program that uses it. A ready term needs no further pass, and a heavy one
// is due when its operands are ready.
type Agenda struct {
	items []item // by term ID
	// due is in order of size, largest first.
	due []*term.Term
	// loops has those that have yet to begin, in order, and bodies their terms, which wait for that.
	loops  []*graph.Loop
	bodies map[*graph.Loop][]*term.Term
}

type item struct {
	heavy, done, ready bool
	// unready counts the terms in Uses that are not ready, and wanting the users that
	// may still read this one.
	unready, wanting int32
	ways             []Member
	// waiting has the due terms that would read this one, in order of ID. Some may be done.
	waiting []*term.Term
}

// NewAgenda stores any expression of more than that many operations, rather than compute it again.
func NewAgenda(terms []*term.Term, longest int) *Agenda {
	a := &Agenda{items: make([]item, len(terms)), bodies: map[*graph.Loop][]*term.Term{}}
	operations := make([]int, len(terms))
	for _, t := range terms {
		it := &a.items[t.ID]
		it.unready, it.wanting = int32(len(t.Uses)), int32(len(t.Users))
		if t.Within != nil {
			it.unready, a.bodies[t.Within] = it.unready+1, append(a.bodies[t.Within], t)
		} else if t.Kind == term.End {
			a.loops = append(a.loops, t.Loop)
		}
		if t.Stored || !t.Kind.Local() && t.Kind != term.Generate {
			it.heavy = t.Stored || t.Kind != term.Input && t.Kind != term.Fill && t.Kind != term.Window && t.Kind != term.Last
			continue
		}
		count := 1
		for _, operand := range t.Operands {
			count += operations[operand.Term.ID]
		}
		windowed := slices.ContainsFunc(t.Users, func(u *term.Term) bool { return u.Kind == term.Window })
		if it.heavy = windowed || count > longest; !it.heavy {
			operations[t.ID] = count
		}
	}
	for _, t := range terms {
		if len(t.Uses) == 0 {
			a.operandsReady(t)
		}
	}
	return a
}

// bySize tells terms of one size apart by their first operands, so that a short pass comes before a long one.
func bySize(s, t *term.Term) int {
	return cmp.Or(cmp.Compare(t.Ref().Elements(), s.Ref().Elements()), cmp.Compare(firstOperandElements(t), firstOperandElements(s)), t.ID-s.ID)
}

func firstOperandElements(t *term.Term) float64 {
	if len(t.Operands) == 0 {
		return 0
	}
	return t.A().Elements()
}

func byID(s, t *term.Term) int { return s.ID - t.ID }

// insert adds t to a sorted list that lacks it.
func insert(list []*term.Term, t *term.Term, order func(s, t *term.Term) int) []*term.Term {
	if at, found := slices.BinarySearchFunc(list, t, order); !found {
		return slices.Insert(list, at, t)
	}
	return list
}

func (a *Agenda) operandsReady(t *term.Term) {
	if it := a.items[t.ID]; it.done {
		return
	} else if !it.heavy {
		a.becomeReady(t)
		return
	}
	a.due = insert(a.due, t, bySize)
	for _, operand := range t.Operands {
		a.sources(operand, func(r term.Ref) { a.items[r.Term.ID].waiting = insert(a.items[r.Term.ID].waiting, t, byID) })
	}
}

func (a *Agenda) becomeReady(t *term.Term) {
	a.items[t.ID].ready = true
	for _, user := range t.Users {
		a.waitLess(user)
	}
}

func (a *Agenda) waitLess(t *term.Term) {
	if a.items[t.ID].unready--; a.items[t.ID].unready == 0 {
		a.operandsReady(t)
	}
}

// Begin starts on the next loop, or is nil if there is none. Nothing may be due. The loop's End
// is due when its terms are done.
func (a *Agenda) Begin() *graph.Loop {
	if len(a.loops) == 0 {
		return nil
	}
	loop := a.loops[0]
	a.loops = a.loops[1:]
	for _, t := range a.bodies[loop] {
		a.waitLess(t)
	}
	return loop
}

// Next is the smallest term that is due, or nil at the end. Small ones go first because
// large ones tend to need them before they can share a pass.
func (a *Agenda) Next() *term.Term {
	for ; len(a.due) > 0; a.due = a.due[:len(a.due)-1] {
		if t := a.due[len(a.due)-1]; !a.items[t.ID].done {
			return t
		}
	}
	return nil
}

// Finish notes that the draft's members are done. It calls free for each term that is no longer needed.
func (a *Agenda) Finish(d *Draft, free func(*term.Term)) {
	members := d.Members
	if seed := d.Seed(); d.Repeats {
		it := &a.items[seed.Ref.Term.ID]
		if it.ways, members = []Member{seed}, members[1:]; d.Turns {
			it.ways = append(it.ways, Member{Role: Tiling, Ref: seed.Ref.T(), Length: seed.Ref.Cols()})
		}
	}
	for _, m := range members {
		it := &a.items[m.Ref.Term.ID]
		it.done, it.ways = true, nil
	}
	for _, m := range members {
		a.release(m.Ref.Term, free)
		a.becomeReady(m.Ref.Term)
	}
}

// release notes that t will not read its operands again.
func (a *Agenda) release(t *term.Term, free func(*term.Term)) {
	for _, used := range t.Uses {
		it := &a.items[used.ID]
		if it.wanting--; it.wanting > 0 {
			continue
		}
		if it.waiting = nil; it.heavy {
			free(used)
		} else {
			a.release(used, free)
		}
	}
}

// sources visits the values that r is made of by work that is never stored.
func (a *Agenda) sources(r term.Ref, visit func(term.Ref)) {
	if t := r.Term; a.items[t.ID].heavy || !t.Kind.Local() {
		visit(r)
		return
	}
	for _, operand := range r.Operands() {
		a.sources(operand, visit)
	}
}

// dueUsers yields the first few due terms that would read t.
func (a *Agenda) dueUsers(t *term.Term) iter.Seq[*term.Term] {
	it := &a.items[t.ID]
	for len(it.waiting) > 0 && a.items[it.waiting[0].ID].done {
		it.waiting = it.waiting[1:]
	}
	return slices.Values(it.waiting[:min(len(it.waiting), 4*MostMembers)])
}

// PendingUsers yields the heavy terms, not yet done, that use t directly or
// through light ones.
func (a *Agenda) PendingUsers(t *term.Term) iter.Seq[*term.Term] {
	return func(yield func(*term.Term) bool) {
		seen := map[*term.Term]bool{}
		var climb func(t *term.Term) bool
		climb = func(t *term.Term) bool {
			for _, user := range t.Users {
				if it := a.items[user.ID]; it.heavy {
					if !it.done && !yield(user) {
						return false
					}
				} else if !seen[user] {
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

// Ways lists how a heavy term could be computed, leaving aside what is ready.
func (a *Agenda) Ways(t *term.Term) []Member {
	it := &a.items[t.ID]
	if it.ways == nil {
		it.ways = ways(t)
	}
	return it.ways
}
