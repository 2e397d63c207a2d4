package factor

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/solve/block"
	"github.com/gemmbatch/gemmbatch/compute/solve/vector"
)

const (
	refinedCols = 128 // at a time
	// An equation is met if it is off by no more than tolerance times its terms, or by what underflow explains.
	tolerance, underflow = 0x1p-46, 0x1p-1000
)

// refiner corrects a solution until it meets each equation to within the rounding of that equation's
// own terms. No scaling of rows or columns changes that test, whereas an LU factorization is only
// as good as the scales under which its pivots were chosen.
type refiner struct {
	original block.Matrix
	// For some columns of the solution: -b, |x|, A·x - b and |A|·|x|.
	negated, sizes, residuals, terms block.Matrix
	strip                            block.Matrix // some columns of |A|
}

func newRefiner(arena *block.Arena, n, sides int) refiner {
	cols := min(sides, refinedCols, 1+n/8)
	panel := func() block.Matrix { return arena.Matrix(n, cols, matrix.RowMajor) }
	return refiner{arena.Matrix(n, n, matrix.ColMajor), panel(), panel(), panel(), panel(), arena.Matrix(n, min(refinedCols, 1+n/8), matrix.ColMajor)}
}

// solve replaces a row-major b with A⁻¹·b, given a rough way to do that, and corrects it up to that many times.
func (r *refiner) solve(t *block.Team, b block.Matrix, steps int, roughly func(*block.Team, block.Matrix)) {
	for first := 0; first < b.Cols; first += r.negated.Cols {
		x := b.ColRange(first, min(first+r.negated.Cols, b.Cols))
		negated, residuals := r.negated.ColRange(0, x.Cols), r.residuals.ColRange(0, x.Cols)
		negated.Set(x)
		negated.Scale(-1)
		roughly(t, x)
		for range steps {
			residuals.Set(negated)
			if t.Multiply(residuals, block.Add, r.original, x); !r.improvable(t, x, residuals) {
				break
			}
			roughly(t, residuals)
			for i := range x.Rows {
				vector.Add(x.Line(i), residuals.Line(i), -1)
			}
		}
	}
}

// improvable reports whether some equation is not met, and nothing has overflowed. It clears the
// residuals that are mere rounding, since solving for them would swamp the smaller ones.
func (r *refiner) improvable(t *block.Team, x, residuals block.Matrix) (unmet bool) {
	sizes, terms := r.sizes.ColRange(0, x.Cols), r.terms.ColRange(0, x.Cols)
	setMagnitudes(sizes, x)
	for first := 0; first < x.Rows; first += r.strip.Cols {
		end := min(first+r.strip.Cols, x.Rows)
		strip := r.strip.ColRange(0, end-first)
		setMagnitudes(strip, r.original.ColRange(first, end))
		t.Multiply(terms, first > 0, strip, sizes.RowRange(first, end))
	}
	for i := range x.Rows {
		bounds, row := terms.Line(i), residuals.Line(i)
		for j, residual := range row {
			if !(bounds[j] <= math.MaxFloat64) {
				return false
			}
			if size, most := math.Abs(residual), tolerance*bounds[j]+underflow; size > most {
				unmet = true
			} else if size < most/4 {
				row[j] = 0
			}
		}
	}
	return unmet
}

func setMagnitudes(dst, src block.Matrix) {
	for i := range dst.Lines() {
		clear(dst.Line(i))
		vector.Raise(dst.Line(i), src.Line(i), 1)
	}
}
