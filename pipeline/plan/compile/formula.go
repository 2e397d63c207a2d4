package compile

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/compute/screen"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/draft"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// dependsOn reports whether r is the product, or is made of it by work that is never stored.
func (p *Pass) dependsOn(r term.Ref, product *term.Term) bool {
	if r.Term == product {
		return true
	}
	_, stored := p.store.access(r)
	return !stored && r.Term.Kind.Local() && slices.ContainsFunc(r.Term.Operands, func(r term.Ref) bool { return p.dependsOn(r, product) })
}

// onlyUser is the member that needs a product, if no others do but for its twins: such as
// topk and argtopk, which share a fold.
func (p *Pass) onlyUser(product draft.Member) (user draft.Member, ok bool) {
	d := p.Draft
	for _, m := range d.Members {
		switch {
		case !slices.ContainsFunc(m.Panels, func(r term.Ref) bool { return p.dependsOn(r, product.Ref.Term) }):
		case user.Role == 0:
			user = m
		case m.Role != user.Role || m.Ref.Term.Fold == nil || m.Ref.Term.Fold != user.Ref.Term.Fold || m.Panels[0] != user.Panels[0]:
			return user, false
		}
	}
	return user, user.Role != 0 && d.LaterUsers(product, 1) == 0
}

// scoring turns what is done with a product into a screen.Score.
type scoring struct {
	screen.Score
	pass    *Pass
	product term.Ref
	// operands has the matrices that the Score takes, each in the type of its node.
	operands []typedRef
	// diagonal is set once a choice between the diagonal and the rest has been met.
	diagonal, failed bool
}

// score describes results that are made of a product. The first is ranked by the fold down
// each column or, without a fold, is a mask. It is nil unless bounds on the product can judge that.
func (p *Pass) score(product term.Ref, f fold.Fold, results ...term.Ref) *scoring {
	s := &scoring{pass: p, product: product, Score: screen.Score{Distance: product.Term.Distance, Reach: term.Everywhere}}
	if ranker, ranks := f.(fold.Ranker); ranks {
		s.Ranker = ranker
	} else if s.Reach = results[0].Reach(); f != nil {
		return nil
	}
	if s.Formula = s.formula(results, false); s.diagonal {
		s.Diagonal = s.formula(results, true)
	}
	if s.failed || !s.Prepare(product.Term.DType) {
		return nil
	}
	return s
}

func (s *scoring) formula(results []term.Ref, onDiagonal bool) screen.Formula {
	f := screen.Formula{Nodes: []screen.Node{{DType: s.product.Term.DType, Depends: true}}}
	numbers := map[typedRef]int{}
	var add func(r typedRef) int
	add = func(r typedRef) int {
		if number, known := numbers[r]; known {
			return number
		}
		t, n := r.Term, screen.Node{DType: r.dtype}
		switch chosen, depends := s.choice(r.Ref, onDiagonal), s.pass.dependsOn(r.Ref, s.product.Term); {
		case r.Ref == s.product:
			s.failed = s.failed || r.dtype.Size() < t.DType.Size()
			return 0
		case t.Kind == term.Fill:
			n.Constant, n.Value = true, r.dtype.Round(t.DType.Round(t.Value()))
		case !depends:
			if !slices.Contains(s.operands, r) {
				s.operands = append(s.operands, r)
			}
			n.Operand, n.Down = slices.Index(s.operands, r), r.Rows() > 1
		case t.Kind != term.Map || r.Rows() != s.product.Rows() || r.Cols() != s.product.Cols() || r.dtype.Size() < t.DType.Size() && t.Map.Type != op.Testing:
			s.failed = true
		case chosen.Term != nil:
			return add(typedRef{Ref: chosen, dtype: t.DType})
		default:
			n.Map, n.DType = t.Map, t.DType
			for i, operand := range r.Operands() {
				n.Args[i] = add(typedRef{Ref: operand, dtype: t.DType})
				n.Depends = n.Depends || f.Nodes[n.Args[i]].Depends
			}
		}
		numbers[r], f.Nodes = len(f.Nodes), append(f.Nodes, n)
		return numbers[r]
	}
	for _, r := range results {
		f.Results = append(f.Results, add(typedRef{Ref: r, dtype: r.Term.DType}))
	}
	return f
}

// choice is the operand that r stands for, if it chooses by a band and the search knows which side of that it is on.
func (s *scoring) choice(r term.Ref, onDiagonal bool) term.Ref {
	switch band, ok := r.Banded(); {
	case !ok || !s.pass.dependsOn(r, s.product.Term):
	case band.Low <= s.Reach.Low && band.High >= s.Reach.High:
		return r.Operands()[1]
	case band.Low == band.High && (!s.diagonal || band == element.Band{Low: s.Offset, High: s.Offset}):
		if s.diagonal, s.Offset = true, band.Low; onDiagonal {
			return r.Operands()[1]
		}
		return r.Operands()[2]
	}
	return term.Ref{}
}
