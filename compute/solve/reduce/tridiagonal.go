package reduce

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/compute/solve/block"
	"github.com/gemmbatch/gemmbatch/compute/solve/vector"
)

// Tridiagonal reduces a symmetric matrix. Half of the work is a product of the matrix with a vector
// at each step. That reads the lower triangle once, and is as quick as the memory that holds it.
type Tridiagonal struct {
	a           block.Matrix
	left, right block.Matrix // right is left with each pair of columns exchanged
	sums        block.Matrix

	start, step, shares int // the panel's first step, the current one, and the threads that share it
}

// NewTridiagonal takes the memory to reduce a, which is from Arena.Padded.
func NewTridiagonal(arena *block.Arena, a block.Matrix) *Tridiagonal {
	n := round.Up(a.Rows, group)
	panel := func() block.Matrix { return arena.Matrix(n, 2*min(n, panelSteps), matrix.ColMajor) }
	return &Tridiagonal{a: a, left: panel(), right: panel(), sums: newSums(arena, n)}
}

// Reflections turn an eigenvector of the tridiagonal matrix, less its first element, into one of a.
func (r *Tridiagonal) Reflections() block.Matrix { return r.a.Sub(1, 0, r.a.Rows-1, r.a.Cols-1) }

// Reduce finds the diagonal and the elements beside it.
func (r *Tridiagonal) Reduce(t *block.Team, diagonal, beside []float64) {
	n, a, multiply := r.a.Rows, r.a.Grown(), r.multiply
	for j := range n {
		if r.step = j; j%panelSteps == 0 {
			r.flush(t, a)
		}
		// Vectors start at a whole group, with zeros, which keeps the kernels aligned.
		top, done := round.Down(j, group), 2*(j-r.start)
		v, w := r.left.Line(done), r.left.Line(done+1)
		var weights [2 * panelSteps]float64
		for k := range done {
			weights[k^1] = *r.left.At(j, k)
		}
		copy(v[top:], a.Line(j)[top:])
		vector.Combine(v[top:], r.left.Vectors(top, 0), vector.Weights(weights[:]), done)
		if diagonal[j] = v[j]; j == n-1 {
			return
		}
		clear(v[top : j+1])
		var tau float64
		beside[j], tau = reflection(v[j+1:])
		copy(a.Line(j)[j+1:], v[j+1:])
		if clear(w[top:]); tau == 0 {
			continue
		}
		r.shares = countShares(t, (n-j)*(n-j)/2)
		t.Each(r.shares, multiply)
		for share := range r.shares {
			vector.Add(w[top:], r.sums.Line(share)[top:], -tau)
		}
		clear(w[top : j+1])
		vector.Add(w[top:], v[top:], -tau/2*vector.Dot(v[top:], w[top:]))
	}
}

// flush makes the changes that were put off, and starts a panel.
func (r *Tridiagonal) flush(t *block.Team, a block.Matrix) {
	if r.start = r.step; r.start == 0 {
		return
	}
	left, right := r.left.From(r.start, 0), r.right.From(r.start, 0)
	for k := range left.Cols {
		copy(right.Line(k^1), left.Line(k))
	}
	t.MultiplyLower(a.From(r.start, r.start), block.Add, left, right)
}

// multiply finds one share of the product of the matrix with the step's v.
func (r *Tridiagonal) multiply(_ *block.Worker, share int) {
	top, done := round.Down(r.step, group), 2*(r.step-r.start)
	v, sum := r.left.Line(done), r.sums.Line(share)
	clear(sum[top:])
	if share == 0 {
		var weights [2 * panelSteps]float64
		vector.Dots(weights[:done], r.left.Vectors(top, 0), v[top:])
		for k := 0; k < done; k += 2 {
			weights[k], weights[k+1] = weights[k+1], weights[k]
		}
		vector.Combine(sum[top:], r.left.Vectors(top, 0), vector.Weights(weights[:]), done)
	}
	// Every other step goes backwards, so that it starts with what is still in the cache.
	first, end := r.boundary(share), r.boundary(share+1)
	for j := first; j < end; j += group {
		col := j
		if r.step%2 == 1 {
			col = first + end - group - j
		}
		vector.Symmetric(sum[col:], r.a.Vectors(col, col), v[col:])
	}
}

// boundary is the first column of a share. Shares have equal areas, where the first includes the panel twice.
func (r *Tridiagonal) boundary(share int) int {
	n := r.left.Rows
	size := n - round.Down(r.step, group)
	area := float64(size*(size+4*panelSteps)) * float64(r.shares-share) / float64(r.shares)
	return n - min(size, round.Down(int(math.Sqrt(area)), group))
}
