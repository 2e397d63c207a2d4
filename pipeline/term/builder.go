package term

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
)

// builder makes terms, giving the one it already has for a value or its transpose.
type builder struct{ terms map[identity]*Term }

type identity struct {
	Spec
	operands string
}

func newBuilder() *builder { return &builder{terms: map[identity]*Term{}} }

func identify(s Spec, operands []Ref) identity {
	var text []byte
	for _, r := range operands {
		serial := int64(r.Term.serial)
		if r.Flip {
			serial = ^serial
		}
		text = binary.AppendVarint(text, serial)
	}
	return identity{s, string(text)}
}

func (b *builder) term(s Spec, operands ...Ref) Ref {
	self := identify(s, operands)
	if t := b.terms[self]; t != nil {
		return t.Ref()
	}
	t := &Term{Spec: s, Operands: operands, Within: within(s, operands), serial: len(b.terms)}
	for _, r := range operands {
		if t.turned = append(t.turned, r.T()); !slices.Contains(t.Uses, r.Term) {
			t.Uses = append(t.Uses, r.Term)
		}
	}
	if s.Kind == Product {
		slices.Reverse(t.turned)
	}
	// These kinds give the transpose if they are given the transposes.
	if s.Kind == Product || s.Kind == Fill || s.Kind.Pointwise() {
		s.Rows, s.Cols = s.Cols, s.Rows
		twin := identify(s, t.turned)
		if other := b.terms[twin]; other != nil {
			return other.Ref().T()
		}
		t.symmetric = twin == self
	}
	b.terms[self] = t
	return t.Ref()
}

func (b *builder) fill(value float64, rows, cols int, t matrix.DType) Ref {
	return b.term(Spec{Kind: Fill, Rows: rows, Cols: cols, DType: t, bits: math.Float64bits(value)})
}

func (b *builder) apply(m *op.Map, t matrix.DType, operands ...Ref) Ref {
	s := Spec{Kind: Map, Map: m, Rows: 1, Cols: 1, DType: t}
	for _, r := range operands {
		s.Rows, _ = matrix.BroadcastSize(s.Rows, r.Rows())
		s.Cols, _ = matrix.BroadcastSize(s.Cols, r.Cols())
	}
	return b.term(s, operands...)
}

// convert is a Cast or a Widen of r.
func (b *builder) convert(kind Kind, r Ref, t matrix.DType) Ref {
	if r.Term.DType == t {
		return r
	}
	return b.term(Spec{Kind: kind, Rows: r.Rows(), Cols: r.Cols(), DType: t}, r)
}

func (b *builder) product(left, right Ref, t matrix.DType) Ref {
	return b.term(Spec{Kind: Product, Rows: left.Rows(), Cols: right.Cols(), DType: t}, left, right)
}

func (b *builder) window(of Ref, r matrix.Rect) Ref {
	if of.Flip {
		return b.window(of.T(), r.T()).T()
	}
	if of.Term.Kind == Fill {
		return b.fill(of.Term.Value(), r.Rows, r.Cols, of.Term.DType)
	}
	return b.term(Spec{Kind: Window, Row: r.Row, Col: r.Col, Rows: r.Rows, Cols: r.Cols, DType: of.Term.DType}, of)
}

// label names r and the step it belongs to, unless it has them already.
func label(r Ref, name, step string) {
	if r.Term.name == "" {
		r.Term.name, r.Term.nameFlip = name, r.Flip
	}
	if r.Term.Step == "" {
		r.Term.Step = step
	}
}

// link numbers the terms that the outputs need and tells each its users.
func link(outputs []*Term) []*Term {
	var terms []*Term
	seen := map[*Term]bool{}
	var visit func(t *Term)
	visit = func(t *Term) {
		if seen[t] {
			return
		}
		seen[t] = true
		for _, arg := range t.Uses {
			visit(arg)
			arg.Users = append(arg.Users, t)
		}
		t.ID = len(terms)
		terms = append(terms, t)
	}
	for _, t := range outputs {
		visit(t)
	}
	prepareRankings(terms)
	return terms
}
