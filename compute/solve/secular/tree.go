// Package secular finds the eigenvalues of a symmetric tridiagonal matrix, or the singular values
// of an upper bidiagonal one, and any of their vectors, by divide and conquer.
//
// Once the two halves of such a matrix are decomposed, what is left is a diagonal matrix of their
// values, the poles, changed by one vector of weights. Its values are the roots of the secular equation
//
//	1 + Σ weight² / (pole - root) = 0
//
// with poles and roots squared for singular values, and its vectors have the elements weight / (pole - root).
// This is Cuppen's method, with Gu and Eisenstat's way of keeping the vectors orthogonal.
//
// The weights need only the first and last rows of the halves' vectors. So the way up the tree carries
// those two rows, and keeps a few numbers for each row of each merge. The way down multiplies the wanted
// vectors by each merge's matrix, which it makes a tile at a time. So k vectors take O(n²k) operations
// and no other memory of their size.
package secular

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/solve/block"
	"github.com/gemmbatch/gemmbatch/compute/solve/vector"
)

// Form is the kind of matrix.
type Form = vector.Squared

// The forms.
const (
	Tridiagonal Form = false
	Bidiagonal  Form = true
)

// leafRows is the most rows of a node that one thread merges, and whose vectors are stored.
const leafRows = 96

// Tree is the decomposition of a matrix whose largest element is not far from 1.
type Tree struct {
	// Diagonal and Beside are the matrix, for the caller to fill. Beside's last element is not part of it.
	Diagonal, Beside []float64

	form        Form
	values      []float64 // of the nodes merged so far, each in its own rows and in no order
	first, last []float64 // rows of those nodes' right vectors
	ranks       []int32   // the rows in ascending order of value
	spare       [3][]float64
	levels      []level
	leaves      []node
	expansion
}

// New takes the memory for a matrix of n rows, and up to that many vectors at a time.
func New(arena *block.Arena, form Form, n, vectors int) *Tree {
	t := &Tree{
		Diagonal: arena.Floats(n), Beside: arena.Floats(n), form: form,
		values: arena.Floats(n), first: arena.Floats(n + 1), last: arena.Floats(n + 1), ranks: arena.Indices(n),
		spare:     [...][]float64{arena.Floats(n + 1), arena.Floats(n), arena.Floats(n)},
		expansion: newExpansion(arena, n, vectors),
	}
	for range bits.Len(uint(n)) {
		t.levels = append(t.levels, newLevel(arena, n))
	}
	return t
}

// node is the rows from start up to end. In a bidiagonal matrix it has one more column than rows,
// and so one more right vector, which it maps to 0 and which has the number end. The whole matrix
// gets that column as zeros.
type node struct{ start, end, depth int }

func (n node) rows() int   { return n.end - n.start }
func (n node) middle() int { return (n.start + n.end) / 2 }

func (t *Tree) root() node { return node{end: len(t.values)} }

// halves of a bidiagonal matrix leave out the middle row, which joins them.
func (t *Tree) halves(n node) [2]node {
	halves := [2]node{{n.start, n.middle(), n.depth + 1}, {n.middle(), n.end, n.depth + 1}}
	if t.form == Bidiagonal {
		halves[1].start++
	}
	return halves
}

// trivial reports whether the node's vectors are just [1].
func (t *Tree) trivial(n node) bool { return n.rows() == 0 || n.rows() == 1 && t.form == Tridiagonal }

// Decompose finds the values, and reports whether it found them all.
func (t *Tree) Decompose(team *block.Team) bool {
	t.Beside[len(t.Beside)-1] = 0
	t.findLeaves(t.root())
	team.Each(len(t.leaves), func(_ *block.Worker, i int) { t.mergeAlone(t.leaves[i]) })
	t.mergeTogether(team, t.root())
	t.rank(t.root())
	return !slices.ContainsFunc(t.values, math.IsNaN)
}

// Value is the one of that rank, counting from the smallest or from the largest.
func (t *Tree) Value(rank int, descending bool) float64 { return t.values[t.ranked(rank, descending)] }

func (t *Tree) ranked(rank int, descending bool) int {
	if descending {
		rank = len(t.ranks) - 1 - rank
	}
	return int(t.ranks[rank])
}

func (t *Tree) findLeaves(n node) {
	if n.rows() <= leafRows {
		t.leaves = append(t.leaves, n)
		return
	}
	for _, half := range t.halves(n) {
		t.findLeaves(half)
	}
}

func (t *Tree) mergeAlone(n node) {
	if i := n.start; t.trivial(n) {
		t.first[i], t.last[i] = 1, 1
		if t.form == Tridiagonal { // less what the merges on either side will add
			if t.values[i] = t.Diagonal[i] - math.Abs(t.Beside[i]); i > 0 {
				t.values[i] -= math.Abs(t.Beside[i-1])
			}
		}
		return
	}
	for _, half := range t.halves(n) {
		t.mergeAlone(half)
	}
	m := t.deflate(n)
	m.findRoots(0, m.kept)
	m.fitWeights(0, m.kept)
	t.finish(&m, 0, m.kept)
}

func (t *Tree) mergeTogether(team *block.Team, n node) {
	if n.rows() <= leafRows {
		return
	}
	for _, half := range t.halves(n) {
		t.mergeTogether(team, half)
	}
	m := t.deflate(n)
	const rangeRoots, dividing = 256, 30 // operations that take as long as a division
	team.Ranges(m.kept, rangeRoots, 5*dividing*m.kept, func(_ *block.Worker, first, end int) { m.findRoots(first, end) })
	team.Ranges(m.kept, rangeRoots, dividing*m.kept, func(_ *block.Worker, first, end int) { m.fitWeights(first, end) })
	team.Ranges(m.kept, rangeRoots, 2*dividing*m.kept, func(_ *block.Worker, first, end int) { t.finish(&m, first, end) })
}

// rank returns the node's rows in ascending order of value.
func (t *Tree) rank(n node) []int32 {
	ranks := t.ranks[n.start:n.end]
	for i := range ranks {
		ranks[i] = int32(n.start + i)
	}
	slices.SortFunc(ranks, func(a, b int32) int { return cmp.Or(cmp.Compare(t.values[a], t.values[b]), int(a-b)) })
	return ranks
}
