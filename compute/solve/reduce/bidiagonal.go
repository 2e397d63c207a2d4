package reduce

import (
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/compute/solve/block"
	"github.com/gemmbatch/gemmbatch/compute/solve/vector"
)

// Bidiagonal reduces a matrix that is not wide. Each step reflects a column by v and then a row by u,
// and needs aᵀ·v and a·u. Although u comes from aᵀ·v, each of its elements is known, but for a common
// factor, as soon as that column has been read. So one trip through memory gives both products.
type Bidiagonal struct {
	a           block.Matrix
	left, right block.Matrix // a step adds v and x to left, and y and u to right
	rows        block.Matrix // the panel's rows of a, transposed, and then their reflections
	sums        block.Matrix

	start, step, shares int // as in Tridiagonal
	tau                 float64
	products            [2 * bidiagonalSteps]float64 // of left with v
}

// bidiagonalSteps is less than panelSteps because a step reads its panels more often.
const bidiagonalSteps = 16

// NewBidiagonal takes the memory to reduce a, which is from Arena.Padded.
func NewBidiagonal(arena *block.Arena, a block.Matrix) *Bidiagonal {
	m, n := round.Up(a.Rows, group), round.Up(a.Cols, group)
	steps := min(n, bidiagonalSteps)
	return &Bidiagonal{
		a: a, left: arena.Matrix(m, 2*steps, matrix.ColMajor), right: arena.Matrix(n, 2*steps, matrix.ColMajor),
		rows: arena.Matrix(n, steps, matrix.ColMajor), sums: newSums(arena, m),
	}
}

// Left is the reflections that turn a left singular vector of the bidiagonal matrix into one of a.
func (r *Bidiagonal) Left() block.Matrix { return r.a }

// Right is those that do so for a right one, less its first element.
func (r *Bidiagonal) Right() block.Matrix { return r.a.Sub(0, 1, r.a.Cols-1, r.a.Cols-1).T() }

// Reduce finds the diagonal and the elements to its right.
func (r *Bidiagonal) Reduce(t *block.Team, diagonal, beside []float64) {
	n, a, multiply := r.a.Cols, r.a.Grown(), r.multiply
	for r.start = 0; r.start < n; r.start += bidiagonalSteps {
		end := min(r.start+bidiagonalSteps, n)
		r.rows.Sub(r.start, 0, a.Cols-r.start, end-r.start).Set(a.RowRange(r.start, end).From(0, r.start).T())
		for r.step = r.start; r.step < end; r.step++ {
			j := r.step
			if diagonal[j] = r.reflectColumn(a); j == n-1 {
				break
			}
			r.shares = countShares(t, (a.Rows-j)*(n-j))
			t.Each(r.shares, multiply)
			beside[j] = r.reflectRow(a)
		}
		if end < n {
			a.RowRange(r.start, end).From(0, end).Set(r.rows.From(end, 0).T())
			t.Multiply(a.From(end, end), block.Add, r.left.From(end, 0), r.right.From(end, 0).T())
		}
	}
}

// place is the step, the start of its group, and the number of columns that left and right have so far.
func (r *Bidiagonal) place() (j, top, done int) {
	return r.step, round.Down(r.step, group), 2 * (r.step - r.start)
}

// reflectColumn finds v, and returns the element on the diagonal.
func (r *Bidiagonal) reflectColumn(a block.Matrix) (head float64) {
	j, top, done := r.place()
	v, column := r.left.Line(done), a.Line(j)
	copy(v[top:], column[top:])
	vector.Combine(v[top:], r.left.Vectors(top, 0), r.right.Along(j, 0), done)
	clear(v[top:j])
	head, r.tau = reflection(v[j:])
	copy(column[j:], v[j:])
	for i := r.start; i < j; i++ {
		column[i] = *r.rows.At(j, i-r.start)
	}
	clear(r.products[:])
	vector.Dots(r.products[:done], r.left.Vectors(top, 0), v[top:])
	return head
}

// multiply does a share of the columns. It finds their elements of y and of the reflected row, which
// it leaves in u, and the sum of the columns times the latter.
func (r *Bidiagonal) multiply(_ *block.Worker, share int) {
	j, top, done := r.place()
	v, sum, y, u := r.left.Line(done)[top:], r.sums.Line(share)[top:], r.right.Line(done), r.right.Line(done+1)
	groups := (len(y) - top) / group
	first, end := top+groups*share/r.shares*group, top+groups*(share+1)/r.shares*group
	if clear(sum); first == end {
		return
	}
	clear(y[first:end])
	vector.Combine(y[first:end], r.right.Vectors(first, 0), vector.Weights(r.products[:]), done)
	copy(u[first:end], r.rows.Line(j - r.start)[first:])
	vector.Combine(u[first:end], r.right.Vectors(first, 0), r.left.Along(j, 0), done)

	// Every other step goes backwards, so that it starts with what is still in the cache.
	col, last, stride := first, end-group, group
	if j%2 == 1 {
		col, last, stride = last, col, -group
	}
	columns := r.a.Vectors(top, 0)
	vector.Dots(y[col:][:group], columns.From(col), v)
	for ; ; col += stride {
		ys, us := (*[group]float64)(y[col:]), (*[group]float64)(u[col:])
		for k := range ys {
			ys[k] *= -r.tau
			us[k] += ys[k]
		}
		if col == top {
			clear(ys[:j+1-top])
			clear(us[:j+1-top])
		}
		if col == last {
			vector.Combine(sum, columns.From(col), vector.Weights(us[:]), group)
			return
		}
		vector.Cross((*[group]float64)(y[col+stride:]), columns.From(col+stride), v, sum, columns.From(col), us)
	}
}

// reflectRow finds u and x, and returns the element beside the diagonal.
func (r *Bidiagonal) reflectRow(a block.Matrix) float64 {
	j, top, done := r.place()
	x, u := r.left.Line(done + 1)[top:], r.right.Line(done+1)
	before := u[j+1]
	head, tau := reflection(u[j+1:])
	copy(r.rows.Line(j - r.start)[j+1:], u[j+1:])
	if clear(x); tau == 0 {
		return head
	}
	// u is the row, with head taken from its first element, over what that leaves there.
	for share := range r.shares {
		vector.Add(x, r.sums.Line(share)[top:], 1/(before-head))
	}
	vector.Add(x, a.Line(j + 1)[top:], -head/(before-head))
	var weights [2 * bidiagonalSteps]float64
	vector.Dots(weights[:done+1], r.right.Vectors(top, 0), u[top:])
	vector.Combine(x, r.left.Vectors(top, 0), vector.Weights(weights[:]), done+1)
	vector.Scale(x, -tau)
	clear(x[:j+1-top])
	return head
}
