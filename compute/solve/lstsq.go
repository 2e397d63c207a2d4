package solve

import (
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/solve/block"
	"github.com/gemmbatch/gemmbatch/compute/solve/reduce"
	"github.com/gemmbatch/gemmbatch/compute/solve/secular"
	"github.com/gemmbatch/gemmbatch/compute/solve/vector"
)

// fit is a least-squares problem. Unless A is wide it is first made triangular. If that surely has full
// rank, substitution solves it, and the scales of the columns cost no accuracy. Otherwise the SVD does.
type fit struct {
	a, b, x   block.Matrix
	cutoff    float64 // the ratio to the largest singular value up to which one counts as 0
	reflector *reduce.Reflector
	diagonal  []float64

	svd                  *singular
	vectors, coordinates block.Matrix // singular vectors, and x in terms of them
}

func fitting(p Problem, arena *block.Arena) method {
	m, n, rank := p.Rows, p.Cols, min(p.Rows, p.Cols)
	f := &fit{
		b: arena.Matrix(m, p.Sides, matrix.ColMajor), x: arena.Matrix(n, p.Sides, matrix.RowMajor),
		cutoff: 0x1p-52 * float64(max(p.Length, m, n)),
	}
	if m < n {
		f.a = upright(arena, m, n)
	} else {
		f.a, f.reflector, f.diagonal = arena.Padded(m, n), reduce.NewReflector(arena, n, m, max(n, p.Sides)), arena.Floats(n)
	}
	f.vectors, f.coordinates = singularVectors(arena, n, rank), arena.Matrix(rank, p.Sides, matrix.RowMajor)
	f.svd = newSingular(arena, f.a.RowRange(0, rank), rank)
	return method{[]block.Matrix{f.a, f.b}, []block.Matrix{f.x}, f.run}
}

func (f *fit) run(t *block.Team) error {
	scale, n := f.a.Normalize(), f.a.Cols
	if f.a.Rows >= n {
		if !triangular(f.a) {
			f.reflector.QR(t, f.a, f.diagonal)
			f.reflector.Undo(t, f.a, f.b)
			makeTriangular(f.a.RowRange(0, n), f.diagonal)
		}
		if f.a, f.b = f.a.RowRange(0, n), f.b.RowRange(0, n); f.hasFullRank(t) {
			f.x.Set(f.b)
			t.Substitute(f.a, block.Upper, f.x)
			f.x.Scale(-scale)
			return nil
		}
	}
	if err := f.svd.decompose(t); err != nil {
		return err
	}
	rank := 0
	for rank < f.a.Rows && f.svd.value(rank) > f.cutoff*f.svd.value(0) {
		rank++
	}
	u, v, coordinates := f.vectors.Sub(0, 0, f.a.Rows, rank), f.vectors.ColRange(0, rank), f.coordinates.RowRange(0, rank)
	f.svd.vectors(t, secular.Left, u)
	t.Multiply(coordinates, block.Replace, u.T(), f.b)
	for i := range rank {
		vector.Divide(coordinates.Line(i), f.svd.value(i))
	}
	f.svd.vectors(t, secular.Right, v)
	t.Multiply(f.x, block.Replace, v, coordinates)
	f.x.Scale(scale)
	return nil
}

func triangular(a block.Matrix) bool {
	for j := range a.Cols {
		if vector.Peak(a.Line(j)[j+1:]) > 0 {
			return false
		}
	}
	return true
}

// hasFullRank bounds the condition number of the triangle by Frobenius norms.
func (f *fit) hasFullRank(t *block.Team) bool {
	t.Invert(f.vectors, f.a.T(), block.Lower)
	return sumOfSquares(f.a)*sumOfSquares(f.vectors)*f.cutoff*f.cutoff < 1
}

func sumOfSquares(m block.Matrix) (sum float64) {
	for i := range m.Lines() {
		sum += vector.Dot(m.Line(i), m.Line(i))
	}
	return sum
}
