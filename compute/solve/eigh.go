package solve

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/solve/block"
	"github.com/gemmbatch/gemmbatch/compute/solve/reduce"
	"github.com/gemmbatch/gemmbatch/compute/solve/secular"
)

func eigh(p Problem, arena *block.Arena) method {
	n, k, descending := p.Rows, p.vectors(), p.K > 0
	a, w, v := arena.Padded(n, n), arena.Matrix(1, p.count(), matrix.RowMajor), arena.Matrix(n, k, matrix.RowMajor)
	reduction, tree := reduce.NewTridiagonal(arena, a), secular.New(arena, secular.Tridiagonal, n, k)
	reflector, grading, signs := reduce.NewReflector(arena, n*min(k, 1), n, k), newGrading(arena, n), newSigns(arena, k)
	return method{[]block.Matrix{a}, []block.Matrix{w, v}, func(t *block.Team) error {
		a.Mirror()
		scale := a.Normalize()
		grading.choose(func(j int) float64 { return math.Abs(*a.At(j, j)) })
		grading.apply(a)
		grading.apply(a.T())
		reduction.Reduce(t, tree.Diagonal, tree.Beside)
		if !tree.Decompose(t) {
			return ErrNoConvergence
		}
		for i := range w.Cols {
			*w.At(0, i) = tree.Value(i, descending) / scale
		}
		if k > 0 {
			tree.Vectors(t, secular.Right, v, descending)
			reflector.Apply(t, reduction.Reflections(), v.From(1, 0))
			grading.undo(v)
			signs.fix(t, v, block.Matrix{})
		}
		return nil
	}}
}
