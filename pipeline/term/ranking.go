package term

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/op"
)

// prepareRankings gives the rankings of one value the same fold, with the largest k, so that
// they share its state. It also makes Uniform the products whose elements are ranked by
// place, so that equal rows tie.
func prepareRankings(terms []*Term) {
	deepest, located := map[Ref]int{}, make([]bool, len(terms))
	for _, t := range slices.Backward(terms) {
		if top, ok := t.Fold.(fold.Top); ok {
			deepest[t.A()] = max(deepest[t.A()], top.K)
		}
		switch {
		case t.Kind == Reduce && t.Reduction.Type == op.Locating, t.Kind.Pointwise() && located[t.ID]:
			for _, used := range t.Uses {
				located[used.ID] = true
			}
		case t.Kind == Product:
			t.Uniform = located[t.ID]
		}
	}
	for _, t := range terms {
		if _, ok := t.Fold.(fold.Top); ok {
			t.Fold = fold.Top{K: deepest[t.A()]}
		}
	}
}
