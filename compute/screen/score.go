package screen

import (
	"math"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
)

// Score is what a search looks for: the best results in each column or, with no Ranker,
// all those that are true.
type Score struct {
	Distance bool
	Ranker   fold.Ranker
	Formula
	// Diagonal, if it has nodes, takes the Formula's place where col-row is Offset.
	Diagonal Formula
	Offset   int
	// Reach is where a mask can be true.
	Reach element.Band

	// chain leads from the result to the element, by maps that each move one way. So a bound
	// on the element gives one on the result.
	chain []link
	// inverted is how many links, from the result on, can be undone once for a whole column.
	inverted int
	// sense is 1 if higher results are wanted, and -1 if lower ones are.
	sense float64
	// nanWins is set if NaN is the best result, and nanLoses if an element of NaN can be left out.
	nanWins, nanLoses bool
}

// link is a map, and the number of its argument that depends on the element.
type link struct {
	*Node
	arg int
	// other is the argument besides that one, if there is just one.
	other *Node
}

// Prepare works out how to bound the result from the element, which has that type.
// It is false if there is no way.
func (s *Score) Prepare(t matrix.DType) bool {
	extreme, isExtreme := s.Ranker.(fold.Extreme)
	if s.sense, s.nanWins = 1, isExtreme && !extreme.SkipNaN; extreme.Least {
		s.sense = -1
	}
	s.nanLoses = !s.nanWins
	ok := false
	if s.Ranker != nil {
		s.chain, ok = s.descend(nil, s.Results[0], t)
	} else {
		s.chain, ok = s.threshold(s.Results[0], t)
	}
	s.inverted = slices.IndexFunc(append(slices.Clip(s.chain), link{}), func(l link) bool {
		return l.Node == nil || l.Map.Inverse == nil || l.other != nil && l.other.Down
	})
	return ok
}

// Ranks is how many elements each column keeps, or 0 for a mask.
func (s *Score) Ranks() int {
	if top, ok := s.Ranker.(fold.Top); ok {
		return top.K
	} else if s.Ranker != nil {
		return 1
	}
	return 0
}

// Applied is how many maps are applied to every bound, at best.
func (s *Score) Applied() int { return len(s.chain) - s.inverted }

// threshold finds a comparison that must hold for a mask to be true. Of several, it prefers one
// that asks for high products or for low distances, since few elements are likely to be such.
func (s *Score) threshold(mask int, t matrix.DType) (chain []link, ok bool) {
	switch n := &s.Nodes[mask]; {
	case !n.Depends || n.Map == nil:
	case n.Map == op.And:
		chain, ok = s.threshold(n.Args[0], t)
		if other, found := s.threshold(n.Args[1], t); found && (!ok || falls(other) == s.Distance) {
			return other, true
		}
	case n.Map.Type == op.Testing:
		if l, found := s.link(n, t); found {
			return s.descend([]link{l}, n.Args[l.arg], t)
		}
	}
	return chain, ok
}

// falls reports whether a chain falls as the element rises, if its multipliers are positive.
func falls(chain []link) (falling bool) {
	for _, l := range chain {
		falling = falling != (l.Map.Trends[l.arg] == op.Falls)
	}
	return falling
}

func (s *Score) descend(chain []link, node int, t matrix.DType) ([]link, bool) {
	for node != 0 {
		n := &s.Nodes[node]
		l, ok := s.link(n, t)
		if !ok || n.Map.Type == op.Testing {
			return nil, false
		}
		// A root of a negative number would win, at the end of the range that is not bounded.
		if node = n.Args[l.arg]; n.Map == op.Sqrt && s.nanWins && !s.neverNegative(node) {
			return nil, false
		}
		chain, s.nanLoses = append(chain, l), s.nanLoses && n.Map != op.Where
	}
	return chain, true
}

func (s *Score) link(n *Node, t matrix.DType) (l link, ok bool) {
	if n.Map == nil || n.DType != t {
		return l, false
	}
	depending := 0
	for i, arg := range n.Args[:len(n.Map.Operands)] {
		if s.Nodes[arg].Depends {
			l.Node, l.arg, depending = n, i, depending+1
		} else if len(n.Map.Operands) == 2 {
			l.other = &s.Nodes[arg]
		}
	}
	return l, depending == 1 && n.Map.Trends[l.arg] != 0
}

func (s *Score) neverNegative(node int) bool {
	n := &s.Nodes[node]
	if n.Map == op.Maximum {
		return s.neverNegative(n.Args[0]) || s.neverNegative(n.Args[1])
	}
	return node == 0 && s.Distance || n.Constant && n.Value >= 0
}

// trend is 1 if a link rises throughout a piece, -1 if it falls, and 0 if it may do either.
func (l link) trend(operands []operand) float64 {
	switch l.Map.Trends[l.arg] {
	case op.Rises:
		return 1
	case op.Falls:
		return -1
	case op.WithOther:
	}
	rows, cols := 1, 1
	if !l.other.Constant {
		rows, cols = operands[l.other.Operand].Rows, operands[l.other.Operand].Cols
	}
	if min(rows, cols) > 1 { // to look at a whole matrix would cost more than it saves
		return 0
	}
	sign := math.Copysign(1, l.other.at(operands, 0, 0))
	for i := range rows * cols {
		if x := sign * l.other.at(operands, i, i); !(x > 0 && x <= math.MaxFloat64) {
			return 0
		}
	}
	return sign
}

func trendOf(chain []link, operands []operand) float64 {
	trend := 1.0
	for _, l := range chain {
		trend *= l.trend(operands)
	}
	return trend
}
