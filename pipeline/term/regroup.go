package term

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
)

// regrouping copies linked terms, putting each chain of products in its best order.
type regrouping struct {
	*builder
	costs   Costs
	copies  map[*Term]Ref
	changed []Regrouping
}

func regroup(outputs []*Term, costs Costs) DAG {
	g := regrouping{builder: newBuilder(), costs: costs, copies: map[*Term]Ref{}}
	for i, t := range outputs {
		outputs[i] = g.copy(t.Ref()).Term
	}
	return DAG{Terms: link(outputs), Regrouped: g.changed}
}

func (g *regrouping) copy(r Ref) Ref {
	t := r.Term
	c, known := g.copies[t]
	if !known {
		switch {
		case t.Kind == Product && !t.Gram() && !t.Distance:
			c = g.chain(t)
		case t.Kind == Window:
			c = g.window(g.copy(t.A()), matrix.Rect{Row: t.Row, Col: t.Col, Rows: t.Rows, Cols: t.Cols})
		default:
			c = g.asWritten(t)
		}
		if t.nameFlip {
			label(c.T(), t.name, t.Step)
		} else {
			label(c, t.name, t.Step)
		}
		g.copies[t] = c
	}
	if r.Flip {
		return c.T()
	}
	return c
}

func (g *regrouping) asWritten(t *Term) Ref {
	operands := make([]Ref, len(t.Operands))
	for i, r := range t.Operands {
		operands[i] = g.copy(r)
	}
	return g.term(t.Spec, operands...)
}

// flattened is a chain without its constant factors.
type flattened struct {
	chain
	scales []*Term // the factors taken out, to be applied to the result
	scale  float64 // their product
}

func (g *regrouping) chain(t *Term) Ref {
	f := flattened{chain: chain{written: map[stretch]int{}, starts: map[int][]int{}, ends: map[int][]int{}}, scale: 1}
	g.flatten(&f, t.Ref())
	order := f.bestOrder(t.DType, g.costs)
	result, flops := order.build(g.builder, t.Step, stretch{0, len(f.factors) - 1})
	if len(f.factors) == 2 && flops == f.flops {
		// Moving a scale gains nothing here, and could make the product overflow.
		return g.asWritten(t)
	}
	if flops != f.flops {
		g.changed = append(g.changed, Regrouping{t.Step, result.Formula(), flops, f.flops, order.dtype != t.DType})
	}
	for _, scale := range f.scales {
		operands := []Ref{result}
		if _, number, _ := scaling(scale.Ref()); number.Term != nil {
			operands = append(operands, g.copy(number))
		}
		result = g.apply(scale.Map, order.dtype, operands...)
	}
	if f.scale < 0 {
		// A sum that comes to nothing is 0. The scale has made it -0, and this undoes that.
		result = g.apply(op.Add, order.dtype, result, g.fill(0, 1, 1, order.dtype))
	}
	return g.convert(Cast, result, t.DType)
}

func (g *regrouping) flatten(f *flattened, product Ref) {
	a, b := product.Factors()
	first := len(f.factors)
	g.flattenFactor(f, a, a.Term != b.Term)
	at := len(f.factors) - 1
	g.flattenFactor(f, b, a.Term != b.Term)
	f.wrote(first, at, product.Term.flopsInAll())
}

// flattenFactor adds r to the chain: in parts if it can be opened and is a product.
func (g *regrouping) flattenFactor(f *flattened, r Ref, open bool) {
	for open && len(r.Term.Users) == 1 {
		inner, _, scale := scaling(r)
		// A larger scale may be what keeps the product from overflowing.
		if total := math.Abs(f.scale * scale); !(total >= 0x1p-24 && total <= 0x1p24) {
			break
		}
		f.scales, f.scale, r = append(f.scales, r.Term), f.scale*scale, inner
	}
	switch {
	case !open || !dissolves(r.Term):
		f.factors = append(f.factors, g.copy(r))
	case len(r.Term.Users) == 1:
		g.flatten(f, r)
	default:
		// Going further would repeat the work behind its factors for every user, and so on down.
		left, right := r.Factors()
		f.factors = append(f.factors, g.copy(left), g.copy(right))
		f.wrote(len(f.factors)-2, len(f.factors)-2, r.Term.flopsInAll())
	}
}

// scaling takes r apart as a matrix scaled by a constant. The scale is 0 if it is none.
func scaling(r Ref) (inner, number Ref, scale float64) {
	constant := func(r Ref) bool { return r.Term.Kind == Fill && r.Elements() == 1 }
	switch m, operands := r.Term.Map, r.Operands(); {
	case m == op.Negative:
		return operands[0], Ref{}, -1
	case m == op.Multiply && constant(operands[0]):
		return operands[1], operands[0], operands[0].Term.Value()
	case m == op.Multiply && constant(operands[1]):
		return operands[0], operands[1], operands[1].Term.Value()
	case m == op.Divide && constant(operands[1]):
		return operands[0], operands[1], 1 / operands[1].Term.Value()
	}
	return Ref{}, Ref{}, 0
}

// dissolves reports whether a product's factors should join the chain that uses
// it. A shared one does only if it is larger than they are and every user can
// do without it.
func dissolves(t *Term) bool {
	if t.Kind != Product || t.Distance {
		return false
	}
	if len(t.Users) == 1 {
		return true
	}
	for _, user := range t.Users {
		if user.Kind != Product || user.Distance || len(user.Uses) == 1 {
			return false
		}
	}
	return t.Ref().Elements() > t.A().Elements()+t.Operands[1].Elements()
}
