package term

import (
	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/op"
)

// Everywhere is the band that has every element.
var Everywhere = element.Band{Low: -1 << 61, High: 1 << 61}

// Banded is the band on which r chooses its second operand rather than its third, if it is such a choice.
func (r Ref) Banded() (band element.Band, ok bool) {
	if r.Term.Map != op.Where {
		return band, false
	}
	condition := r.Operands()[0]
	t := condition.Term
	if band, ok = t.Generator.(element.Band); !ok || condition.Elements() != r.Elements() {
		return band, false
	}
	if band = (element.Band{Low: band.Low + t.Row - t.Col, High: band.High + t.Row - t.Col}); condition.Flip {
		band = element.Band{Low: -band.High, High: -band.Low}
	}
	return band, true
}

// Reach is a band outside which the mask r is false, as triu(S, 1) > 0.9 is below the diagonal.
func (r Ref) Reach() element.Band {
	if band, value, ok := r.outside(deepestMove); ok && value == 0 {
		return band
	}
	return Everywhere
}

// outside finds a band outside which r has one value.
func (r Ref) outside(depth int) (band element.Band, value float64, ok bool) {
	t, operands := r.Term, r.Operands()
	if band, ok = r.Banded(); ok && operands[2].Term.Kind == Fill {
		return band, t.DType.Round(operands[2].Term.Value()), true
	}
	if t.Kind != Map || depth == 0 {
		return band, 0, false
	}
	var x [op.MostOperands]float64
	varying := 0
	for i, operand := range operands {
		if x[i] = t.DType.Round(operand.Term.Value()); operand.Term.Kind == Fill {
			continue
		}
		if varying++; operand.Elements() == r.Elements() && (varying == 1 || t.Map == op.And) {
			if band, x[i], ok = operand.outside(depth - 1); ok && x[i] == 0 && t.Map == op.And {
				return band, 0, true
			}
		}
	}
	return band, t.Map.Apply(t.DType, x[0], x[1], x[2]), ok && varying == 1
}
