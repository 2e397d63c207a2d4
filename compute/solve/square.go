package solve

import (
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/solve/block"
	"github.com/gemmbatch/gemmbatch/compute/solve/factor"
)

func solving(p Problem, arena *block.Arena) method {
	a, x := arena.Matrix(p.Rows, p.Rows, matrix.ColMajor), arena.Matrix(p.Rows, p.Sides, matrix.RowMajor)
	lu := factor.NewLU(arena, a, x.Cols)
	return method{[]block.Matrix{a, x}, []block.Matrix{x}, func(t *block.Team) error {
		if !lu.Factor(t) {
			return ErrSingular
		}
		lu.Solve(t, x)
		return nil
	}}
}

func inverting(p Problem, arena *block.Arena) method {
	a, x := arena.Matrix(p.Rows, p.Rows, matrix.ColMajor), arena.Matrix(p.Rows, p.Rows, matrix.RowMajor)
	lu := factor.NewLU(arena, a, x.Cols)
	return method{[]block.Matrix{a}, []block.Matrix{x}, func(t *block.Team) error {
		if !lu.Factor(t) {
			return ErrSingular
		}
		lu.Invert(t, x)
		return nil
	}}
}

func cholesky(p Problem, arena *block.Arena) method {
	a, room := arena.Matrix(p.Rows, p.Rows, matrix.ColMajor), arena.Floats(p.Rows)
	return method{[]block.Matrix{a}, []block.Matrix{a}, func(t *block.Team) error {
		if !factor.Cholesky(t, a, room) {
			return ErrNotPositiveDefinite
		}
		return nil
	}}
}
