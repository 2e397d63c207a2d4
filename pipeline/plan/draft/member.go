package draft

import "github.com/gemmbatch/gemmbatch/pipeline/term"

// Role is how a pass computes a term.
type Role uint8

// The roles.
const (
	Mapping    Role = iota + 1 // panel by panel, with no other data
	Writing                    // an output
	Appending                  // a table
	Collecting                 // a table of matches, from tiles whose columns are its mask's rows
	Projecting                 // a panel times a resident factor
	Crossing                   // a sum over panels of one's transpose times another
	Weighting                  // the same, of finished tiles and a Whole factor
	Grouping                   // a GroupSum
	FoldingDown
	FoldingAcross
	Factoring // PanelR
	Expanding // PanelQ
	Absorbing // a Triangle
	Solving
	Tiling
	Delivering // an output that is a total
)

// Member is one way to compute a term in a pass that cuts Length rows into panels.
type Member struct {
	Role Role
	// Ref is the term, turned so that its rows are the pass's if it comes in panels.
	Ref    term.Ref
	Length int
	// Panels arrive piece by piece. Whole, if there is one, must be ready beforehand.
	Panels []term.Ref
	Whole  term.Ref
}

// InPanels reports whether later members of the pass can use the result.
func (m Member) InPanels() bool {
	return !m.Total() && m.Role != Writing && m.Role != Appending && m.Role != Collecting && m.Role != Delivering && m.Role != Factoring
}

// Total reports whether the result is known only when the pass ends.
func (m Member) Total() bool {
	return m.Role == Crossing || m.Role == Weighting || m.Role == Grouping || m.Role == FoldingDown || m.Role == Absorbing || m.Role == Solving
}

// FollowsTiles reports whether the member can only be in a pass whose seed is tiled.
func (m Member) FollowsTiles() bool { return m.Role == Weighting || m.Role == Collecting }

// StandingBytes is the memory that the member takes throughout a sweep.
func (m Member) StandingBytes() float64 {
	switch m.Role {
	case Projecting:
		return m.Whole.Bytes()
	case Crossing, Grouping, Absorbing:
		return m.Ref.Elements() * 8
	case FoldingDown:
		return float64(m.Ref.Cols()) * float64(m.Ref.Term.Fold.ColumnBytes())
	default:
		return 0
	}
}

func along(role Role, ref term.Ref, panels ...term.Ref) Member {
	return Member{Role: role, Ref: ref, Length: panels[0].Rows(), Panels: panels}
}

func ways(t *term.Term) (all []Member) {
	self := t.Ref()
	turns := []term.Ref{self, self.T()}
	if self == self.T() {
		turns = turns[:1]
	}
	switch t.Kind {
	case term.Output:
		return []Member{along(Writing, self, t.A()), along(Writing, self.T(), t.A().T())}
	case term.Append:
		if all = []Member{{Role: Appending, Ref: self, Length: t.Rows, Panels: t.Operands}}; t.Matched > 0 {
			all = append(all, Member{Role: Collecting, Ref: self.T(), Length: t.Matched, Panels: self.T().Operands()})
		}
		return all
	case term.Reduce:
		return []Member{along(FoldingDown, self, t.A()), along(FoldingAcross, self.T(), t.A().T())}
	case term.PanelR:
		return []Member{along(Factoring, self, t.A())}
	case term.Triangle:
		return []Member{along(Absorbing, self, t.Operands...)}
	case term.Solve:
		return []Member{{Role: Solving, Ref: self}}
	case term.PanelQ:
		m := along(Expanding, self, t.A())
		if len(t.Operands) > 1 {
			m.Whole = t.Operands[1]
		}
		return []Member{m}
	case term.Product:
		return productWays(t, turns)
	case term.GroupSum:
		return []Member{along(Grouping, self, t.Operands...)}
	case term.Unpack, term.Generate, term.Map, term.Cast, term.Widen, term.Stack, term.Take, term.Diagonal, term.State, term.Input:
		for _, r := range turns {
			all = append(all, Member{Role: Mapping, Ref: r, Length: r.Rows(), Panels: r.Operands()})
		}
		return all
	case term.End: // it takes no pass
		return nil
	case term.Fill, term.Window, term.Last:
	}
	panic("draft: no pass computes a term of this kind")
}

func productWays(t *term.Term, turns []term.Ref) (all []Member) {
	for _, r := range turns {
		if left, right := r.Factors(); !t.Gram() {
			all = append(all, Member{Role: Projecting, Ref: r, Length: r.Rows(), Panels: []term.Ref{left}, Whole: right})
		}
	}
	all = append(all, along(Crossing, t.Ref(), t.A().T(), t.Operands[1]))
	for _, r := range turns {
		all = append(all, Member{Role: Tiling, Ref: r, Length: r.Rows()})
		if left, right := r.Factors(); !t.Gram() {
			all = append(all, Member{Role: Weighting, Ref: r, Length: left.Cols(), Panels: []term.Ref{left.T()}, Whole: right})
		}
	}
	return all
}
