package solve

import (
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/solve/block"
	"github.com/gemmbatch/gemmbatch/compute/solve/reduce"
	"github.com/gemmbatch/gemmbatch/compute/solve/secular"
	"github.com/gemmbatch/gemmbatch/compute/solve/vector"
)

func svd(p Problem, arena *block.Arena) method {
	k, lefts := p.vectors(), p.vectors()
	if p.NoLeft {
		lefts = 0
	}
	a, s := upright(arena, p.Rows, p.Cols), arena.Matrix(1, p.count(), matrix.RowMajor)
	u, v := singularVectors(arena, p.Rows, lefts), singularVectors(arena, p.Cols, k)
	d, signs := newSingular(arena, a, k), newSigns(arena, k)
	return method{[]block.Matrix{a}, []block.Matrix{u, s, v.T()}, func(t *block.Team) error {
		scale := a.Normalize()
		if err := d.decompose(t); err != nil {
			return err
		}
		for i := range s.Cols {
			*s.At(0, i) = d.value(i) / scale
		}
		d.vectors(t, secular.Left, u)
		d.vectors(t, secular.Right, v)
		signs.fix(t, v, u)
		return nil
	}}
}

// oblong reports whether a matrix is best made triangular first, which is all products.
func oblong(long, short int) bool { return 2*long > 3*short }

// upright takes a matrix whose lines run along its longer side.
func upright(arena *block.Arena, rows, cols int) block.Matrix {
	switch {
	case rows < cols:
		return upright(arena, cols, rows).T()
	case oblong(rows, cols):
		return arena.Matrix(rows, cols, matrix.ColMajor)
	}
	return arena.Padded(rows, cols)
}

// singularVectors takes a matrix with the spare row that package secular needs.
func singularVectors(arena *block.Arena, rows, count int) block.Matrix {
	return arena.Matrix(rows+1, count, matrix.RowMajor).RowRange(0, rows)
}

// singular decomposes a normalized matrix from upright.
type singular struct {
	wide      bool
	tall      block.Matrix // the matrix or its transpose
	triangle  block.Matrix // its R, if it is oblong
	grading   *grading
	reduction *reduce.Bidiagonal
	tree      *secular.Tree
	reflector *reduce.Reflector
}

func newSingular(arena *block.Arena, a block.Matrix, vectors int) *singular {
	d := &singular{wide: a.Rows < a.Cols, tall: a}
	if d.wide {
		d.tall = a.T()
	}
	m, n, reduced := d.tall.Rows, d.tall.Cols, d.tall
	if oblong(m, n) {
		d.triangle = arena.Padded(n, n)
		reduced = d.triangle
	}
	d.reduction, d.tree = reduce.NewBidiagonal(arena, reduced), secular.New(arena, secular.Bidiagonal, n, vectors)
	d.reflector, d.grading = reduce.NewReflector(arena, n, m, n), newGrading(arena, n)
	return d
}

func (d *singular) decompose(t *block.Team) error {
	d.grading.choose(func(j int) float64 { return vector.Peak(d.tall.Line(j)) })
	d.grading.apply(d.tall.T())
	if r := d.triangle; !r.Empty() {
		d.reflector.QR(t, d.tall, d.tree.Diagonal)
		r.Set(d.tall.RowRange(0, r.Rows))
		makeTriangular(r, d.tree.Diagonal)
	}
	d.reduction.Reduce(t, d.tree.Diagonal, d.tree.Beside)
	if !d.tree.Decompose(t) {
		return ErrNoConvergence
	}
	return nil
}

// makeTriangular turns what QR leaves into R.
func makeTriangular(r block.Matrix, diagonal []float64) {
	r.T().ClearAbove()
	for i, x := range diagonal {
		*r.At(i, i) = x
	}
}

// value is the one of that rank, counting from the largest.
func (d *singular) value(rank int) float64 { return d.tree.Value(rank, true) }

// vectors sets x, from singularVectors, to those of the largest values.
func (d *singular) vectors(t *block.Team, side secular.Side, x block.Matrix) {
	if x.Cols == 0 {
		return
	}
	n := d.tall.Cols
	if (side == secular.Left) == d.wide {
		d.tree.Vectors(t, secular.Right, x, true)
		d.reflector.Apply(t, d.reduction.Right(), x.From(1, 0))
		d.grading.undo(x)
		return
	}
	d.tree.Vectors(t, secular.Left, x.RowRange(0, n), true)
	x.From(n, 0).Clear()
	d.reflector.Apply(t, d.reduction.Left(), x.RowRange(0, d.reduction.Left().Rows))
	if !d.triangle.Empty() {
		d.reflector.Apply(t, d.tall, x)
	}
}
