// Package reduce brings a matrix to triangular, tridiagonal or bidiagonal form with Householder
// reflections, and applies those to other matrices. The matrix must be column-major and normalized.
//
// A reflection I - 2vvᵀ/vᵀv is stored as v, in the place of the elements that it removed. A v of
// zeros stands for the identity.
package reduce

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/compute/solve/block"
	"github.com/gemmbatch/gemmbatch/compute/solve/vector"
)

// negligible is a sum of squares that counts as 0, well before underflow could spoil it.
const negligible = 0x1p-800

// reflection replaces x with the v, whose first element is 1, of the reflection I - τvvᵀ that leaves
// only that element of x. It also returns what that becomes. If there is nothing to do, τ and v are 0.
func reflection(x []float64) (head, tau float64) {
	head, tail := x[0], x[1:]
	squares := vector.Dot(tail, tail)
	if squares < negligible {
		clear(x)
		return head, 0
	}
	norm := math.Copysign(math.Sqrt(head*head+squares), head)
	vector.Scale(tail, 1/(head+norm))
	x[0] = 1
	return -norm, (head + norm) / norm
}

// blockSize is the number of reflections that are applied together.
const blockSize = 96

// Reflector applies reflections a block at a time. The product of those in the columns of V is
// I - V·S⁻¹·Vᵀ, where S is the upper triangle of VᵀV with half its diagonal.
type Reflector struct{ v, gram, weights block.Matrix }

// NewReflector takes the memory to apply up to count reflections to a matrix of up to that size.
func NewReflector(arena *block.Arena, count, rows, cols int) *Reflector {
	size := min(count, blockSize)
	return &Reflector{
		v: arena.Matrix(rows, size, matrix.ColMajor), gram: arena.Matrix(size, size, matrix.ColMajor),
		weights: arena.Matrix(size, cols, matrix.RowMajor),
	}
}

// Apply multiplies x by Q, the product of the reflections on and below the diagonal of vectors.
func (r *Reflector) Apply(t *block.Team, vectors, x block.Matrix) {
	for end := vectors.Cols; end > 0; {
		first := round.Down(end-1, blockSize)
		r.applyBlock(t, vectors.ColRange(0, end).From(first, first), x.From(first, 0), block.Upper)
		end = first
	}
}

// Undo multiplies x by Qᵀ.
func (r *Reflector) Undo(t *block.Team, vectors, x block.Matrix) {
	for first := 0; first < vectors.Cols; first += blockSize {
		r.applyBlock(t, vectors.ColRange(0, min(first+blockSize, vectors.Cols)).From(first, first), x.From(first, 0), block.Lower)
	}
}

func (r *Reflector) applyBlock(t *block.Team, vectors, x block.Matrix, shape block.Shape) {
	size := vectors.Cols
	v, s := r.v.Sub(0, 0, vectors.Rows, size), r.gram.Sub(0, 0, size, size)
	v.Set(vectors)
	v.ClearAbove()
	t.MultiplyLower(s, block.Replace, v.T(), v.T())
	for i := range size {
		*s.At(i, i) = max(*s.At(i, i), 1) / 2 // any number will do for a v of zeros
	}
	triangle := s
	if shape == block.Upper {
		triangle = s.T()
	}
	t.Ranges(x.Cols, block.RangeCols, 4*size*x.Rows, func(w *block.Worker, first, end int) {
		part, weights := x.ColRange(first, end), r.weights.Sub(0, first, size, end-first)
		w.Multiply(weights, block.Replace, v.T(), part)
		w.Substitute(triangle, shape, weights)
		w.Multiply(part, block.Add, v, weights)
	})
}

// QR replaces a, which is not wide, with reflections and the part of R above the diagonal.
func (r *Reflector) QR(t *block.Team, a block.Matrix, diagonal []float64) {
	const leaf = vector.Group
	if a.Cols > leaf {
		half := block.Half(a.Cols, leaf)
		r.QR(t, a.ColRange(0, half), diagonal)
		r.Undo(t, a.ColRange(0, half), a.From(0, half))
		r.QR(t, a.From(half, half), diagonal[half:])
		return
	}
	for j := range a.Cols {
		v, tau := a.Line(j)[j:], 0.0
		diagonal[j], tau = reflection(v)
		for k := j + 1; k < a.Cols; k++ {
			column := a.Line(k)[j:]
			vector.Add(column, v, -tau*vector.Dot(v, column))
		}
	}
}
