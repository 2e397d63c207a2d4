package plan

import (
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// role is how a pass computes a term.
type role uint8

const (
	mapping    role = iota // panel by panel, with no other data
	writing                // an output
	projecting             // a panel times a resident factor
	crossing               // a sum over panels of one's transpose times another
	foldingDown
	foldingAcross
	factoring // PanelR
	expanding // PanelQ
	tiling
	delivering // an output that is a total
)

// member is one way to compute a term in a pass that cuts length rows into panels.
type member struct {
	role role
	// ref is the term, turned so that its rows are the pass's if it comes in panels.
	ref    term.Ref
	length int
	// panels arrive piece by piece. The term whole must be ready beforehand.
	panels []term.Ref
	whole  term.Ref
}

// inPanels reports whether later members of the pass can use the result.
func (m member) inPanels() bool {
	return !m.total() && m.role != writing && m.role != delivering && m.role != factoring
}

// total reports whether the result is built up over the whole pass.
func (m member) total() bool { return m.role == crossing || m.role == foldingDown }

// heldBytes is the memory that the member holds throughout the pass.
func (m member) heldBytes() float64 {
	switch m.role {
	case projecting:
		return m.whole.Bytes()
	case crossing:
		return m.ref.Elements() * 8
	case foldingDown:
		return float64(m.ref.Cols()) * float64(m.ref.Term.Fold.ColumnBytes())
	}
	return 0
}

// ways lists how t could be computed, leaving aside what is ready.
func ways(t *term.Term) []member {
	self := term.Ref{Term: t}
	along := func(role role, ref term.Ref, panels ...term.Ref) member {
		return member{role: role, ref: ref, length: panels[0].Rows(), panels: panels}
	}
	switch t.Kind {
	case term.Output:
		return []member{along(writing, self, t.A()), along(writing, term.Ref{Term: t, Flip: true}, t.A().T())}
	case term.Reduce:
		return []member{along(foldingDown, self, t.A()), along(foldingAcross, self.T(), t.A().T())}
	case term.PanelR:
		return []member{along(factoring, self, t.A())}
	case term.PanelQ:
		m := along(expanding, self, t.A())
		if len(t.Operands) > 1 {
			m.whole = t.Operands[1]
		}
		return []member{m}
	case term.Unpack:
		return []member{along(mapping, self, t.A()), along(mapping, self.T(), t.A().T())}
	}
	var all []member
	turns := []term.Ref{self, self.T()}
	if self == self.T() {
		turns = turns[:1]
	}
	for _, r := range turns {
		m := member{ref: r, length: r.Rows()}
		switch {
		case t.Kind != term.Product:
			m.panels = r.Operands()
		case t.Gram():
			continue
		default:
			m.role, m.panels, m.whole = projecting, r.Operands()[:1], r.Operands()[1]
		}
		all = append(all, m)
	}
	if t.Kind == term.Product {
		all = append(all, along(crossing, self, t.A().T(), t.Operands[1]))
		for _, r := range turns {
			all = append(all, member{role: tiling, ref: r, length: r.Rows()})
		}
	}
	return all
}
