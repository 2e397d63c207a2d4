// Package factor has the triangular factorizations, Cholesky's and LU. Both halve the matrix
// recursively, which leaves nearly all the work to large products.
package factor

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/solve/block"
	"github.com/gemmbatch/gemmbatch/compute/solve/vector"
)

// Cholesky replaces a column-major a with the lower triangular L for which L·Lᵀ has a's lower
// triangle, and reports whether there is one. It needs an element of room for each row.
func Cholesky(t *block.Team, a block.Matrix, room []float64) bool {
	// A pivot this small beside the element that it came from is a rounding error of 0.
	const least = 0x1p-50
	for j := range a.Cols {
		column := a.Line(j)[j:]
		room[j] = max(0, least*column[0])
		vector.Scale(column, -1)
	}
	ok := choleskyNegated(t, a, room)
	a.ClearAbove()
	return ok
}

// choleskyNegated factors -a. Each pivot must exceed its floor.
func choleskyNegated(t *block.Team, a block.Matrix, floors []float64) bool {
	const leaf = 16
	n := a.Rows
	if n > leaf {
		half := block.Half(n, leaf)
		top, below, rest := a.Sub(0, 0, half, half), a.Sub(half, 0, n-half, half), a.From(half, half)
		if !choleskyNegated(t, top, floors) {
			return false
		}
		t.Substitute(top, block.Lower, below.T())
		t.MultiplyLower(rest, block.Add, below, below)
		return choleskyNegated(t, rest, floors[half:])
	}
	for j := range n {
		column := a.Line(j)[j:]
		vector.Combine(column, a.Vectors(j, 0), a.Along(j, 0), j)
		if pivot := -column[0]; !(pivot > floors[j]) {
			return false
		}
		column[0] = math.Sqrt(-column[0])
		vector.Divide(column[1:], -column[0])
	}
	return true
}
