package secular

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/solve/block"
)

// Side says which vectors are meant. Eigenvectors are right ones.
type Side uint8

// The sides.
const (
	Right Side = iota
	Left
)

// level keeps the merges of one depth, each in the elements of its own rows.
type level struct {
	// sources has the row of each pole in the halves: first the kept ones, in ascending order, and
	// then the deflated ones, whose values and vectors the merge leaves as they are.
	sources          []int32
	poles, weights   []float64
	origins, offsets []float64    // of the roots
	scales           [2][]float64 // that give each root's vector, on each Side, the length 1

	// Before that, rotations move the weight of a giver to a taker.
	givers, takers []int32
	cosines, sines []float64

	keptCounts, rotationCounts []int32 // in a merge's first row
}

func newLevel(arena *block.Arena, n int) level {
	floats, indices := func() []float64 { return arena.Floats(n) }, func() []int32 { return arena.Indices(n) }
	return level{
		indices(), floats(), floats(), floats(), floats(), [2][]float64{floats(), floats()},
		indices(), indices(), floats(), floats(), indices(), indices(),
	}
}

// merge is a node's part of its level. The value and vectors of root i take the place of the node's row i.
type merge struct {
	node
	level
	form            Form
	kept, rotations int
	// On the way up, the kept poles' weights as the halves give them, and their elements of Tree.first and last.
	given, first, last []float64
}

func (t *Tree) merge(n node) merge {
	l, a, b := &t.levels[n.depth], n.start, n.end
	return merge{
		node: n, form: t.form, kept: int(l.keptCounts[a]), rotations: int(l.rotationCounts[a]),
		level: level{
			l.sources[a:b], l.poles[a:b], l.weights[a:b], l.origins[a:b], l.offsets[a:b], [2][]float64{l.scales[Right][a:b], l.scales[Left][a:b]},
			l.givers[a:b], l.takers[a:b], l.cosines[a:b], l.sines[a:b], l.keptCounts[a:b], l.rotationCounts[a:b],
		},
		given: t.spare[0][a:b], first: t.spare[1][a:b], last: t.spare[2][a:b],
	}
}

// fitWeights finds the weights for which the computed roots are exact, by Löwner's formula. Vectors made
// of those are orthogonal, however close the roots are.
func (m *merge) fitWeights(first, end int) {
	last := m.kept - 1
	for p := first; p < end; p++ {
		pole := m.poles[p]
		square := -m.form.Gap(pole, m.origins[last], m.offsets[last]) *
			m.form.Product(m.origins, m.offsets, m.poles[:p], pole) *
			m.form.Product(m.origins[p:], m.offsets[p:], m.poles[p+1:m.kept], pole)
		m.weights[p] = math.Copysign(math.Sqrt(square), m.given[p])
	}
}

// finish finds what the next merge needs of some roots, and the lengths of their vectors.
func (t *Tree) finish(m *merge, first, end int) {
	poles := m.poles[:m.kept]
	for i := first; i < end; i++ {
		origin, offset, row := m.origins[i], m.offsets[i], m.start+i
		top, squares := m.form.Sums(poles, m.weights, m.first, origin, offset)
		bottom, _ := m.form.Sums(poles, m.weights, m.last, origin, offset)
		scale := 1 / math.Sqrt(squares)
		m.scales[Right][i], t.first[row], t.last[row] = scale, top*scale, bottom*scale
		if m.form == Tridiagonal {
			t.values[row] = origin + offset
			continue
		}
		// The matrix takes the right vector to the value times the left one.
		value := math.Sqrt(origin*origin + offset)
		if m.scales[Left][i] = scale / value; m.kept > 1 {
			t.values[row] = value
		}
	}
}
