package verify

import (
	"math"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// centre subtracts point from each row of a piece.
func centre(piece matrix.View, point []float64) {
	for i := range piece.Lines() {
		line := matrix.Elements[float64](piece.Line(i))
		for j := range line {
			if piece.Order == matrix.RowMajor {
				line[j] -= point[j]
			} else {
				line[j] -= point[i]
			}
		}
	}
}

// distances returns the squared distance from each row of s to p.summands, in the memory of old.
func (p *probe) distances(old []sum, s source) []sum {
	y := zeros(old, s.Rows)
	p.scan(s, func(piece matrix.View, row, col int) {
		centre(piece, p.summands[col:])
		for i := range piece.Lines() {
			for j, x := range matrix.Elements[float64](piece.Line(i)) {
				if piece.Order == matrix.RowMajor {
					j = i
				}
				y[row+j] = y[row+j].plus(x, single(x))
			}
		}
	})
	return y
}

// weighDistances sets p.expected to C·x for a product of distances, by the expansion
// ‖a‖² + ‖b‖² − 2a·b. It is taken about one of the points, so that little cancels.
func (p *probe) weighDistances() {
	p.summands = zeros(p.summands, p.k)
	p.row(p.summands, p.b.transpose(), max(0, slices.IndexFunc(p.x, func(x sum) bool { return x.size > 0 })))
	var weights, squares sum
	p.expected = p.distances(p.expected, p.b.transpose())
	for j, x := range p.x {
		if x.size > 0 {
			weights, squares = weights.plus(1, x), squares.plus(p.expected[j].value, x)
		}
	}
	p.inner = zeros(p.inner, p.k)
	p.scan(p.b, func(piece matrix.View, row, col int) {
		centre(piece.T(), p.summands[row:])
		blank(piece, p.x[col:])
		project(p.inner[row:], piece, p.x[col:])
	})
	for i, x := range p.inner {
		p.inner[i] = sum{}.plus(-2, x)
	}
	p.expected = p.distances(p.expected, p.a)
	for i, own := range p.expected {
		p.expected[i] = squares.plus(own.value, weights)
	}
	p.scan(p.a, func(piece matrix.View, row, col int) {
		centre(piece, p.summands[col:])
		project(p.expected[row:], piece, p.inner[col:])
	})
	for i, seen := range p.seen {
		// No summand is negative, so the elements themselves say how large their errors may be.
		if finite(seen.size) && finite(p.expected[i].size) {
			p.expected[i].size = math.Min(p.expected[i].size, seen.size)
		}
	}
}
