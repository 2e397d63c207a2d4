package solve

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/solve/block"
)

// grading puts the largest columns first. Reflections then never mix a large column into a small
// one, so the small values of data in very different units keep nearly all their digits.
type grading struct {
	sizes     []float64
	exchanges block.Exchanges // none if the sizes are alike
}

func newGrading(arena *block.Arena, cols int) *grading {
	return &grading{arena.Floats(cols), arena.Indices(cols)}
}

// choose sorts the columns by a size that is not negative.
func (g *grading) choose(size func(col int) float64) {
	for j := range g.sizes {
		g.sizes[j] = size(j)
	}
	const alike = 16
	if slices.Max(g.sizes) <= alike*slices.Min(g.sizes) {
		g.exchanges = nil
	}
	for j := range g.exchanges {
		g.exchanges.Choose(j, g.sizes)
		g.sizes[g.exchanges[j]] = g.sizes[j]
	}
}

// apply puts the rows of m in that order, and undo puts them back.
func (g *grading) apply(m block.Matrix) { g.exchanges.Apply(m, 0, len(g.exchanges)) }
func (g *grading) undo(m block.Matrix)  { g.exchanges.Undo(m) }
