package block

import (
	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/compute/solve/vector"
)

// Into says what a product does with what its result holds. There is no subtracting: the solvers
// keep one factor negated instead.
type Into bool

// The choices.
const (
	Replace Into = false
	Add     Into = true
)

// A part of a product is long enough to run at full speed, and short enough to wait for when stopping.
const partEdge, partDepth = 2304, 1536

// Multiply puts a·b into c.
func (w *Worker) Multiply(c Matrix, into Into, a, b Matrix) {
	if a.Cols == 0 && into == Replace {
		c.Clear()
	}
	w.multiply(c, into, a, b, compute.Full)
}

func (w *Worker) multiply(c Matrix, into Into, a, b Matrix, part compute.Triangle) {
	tile := func(m Matrix) compute.Tile {
		return compute.Tile{Layout: m.Layout, Buffer: w.team.memory, Offset: 8 * m.Offset}
	}
	g := compute.Gemm{A: compute.Operand{Tile: tile(a)}, B: compute.Operand{Tile: tile(b)}, C: tile(c), Accumulate: bool(into), Triangle: part}
	for g := range g.Parts(partEdge, partDepth) {
		if w.Stopped() {
			return
		}
		if err := w.stream.Gemm(compute.Redirect(g)); err != nil {
			w.team.stop(err)
		}
	}
}

// Multiply puts a·b into c.
func (t *Team) Multiply(c Matrix, into Into, a, b Matrix) {
	shares := t.Shares(2 * c.Rows * c.Cols * a.Cols)
	if shares == 1 {
		t.workers[0].Multiply(c, into, a, b)
		t.Check()
		return
	}
	// Tiles that are nearly square need the least packing.
	down, across := 1, 1
	for rest, factor := shares, 2; rest > 1; {
		switch {
		case rest%factor != 0:
			factor++
		case c.Rows/down >= c.Cols/across:
			down, rest = down*factor, rest/factor
		default:
			across, rest = across*factor, rest/factor
		}
	}
	height, width := edge(c.Rows, down), edge(c.Cols, across)
	t.Each(shares, func(w *Worker, i int) {
		if row, col := i%down*height, i/down*width; row < c.Rows && col < c.Cols {
			bottom, right := min(row+height, c.Rows), min(col+width, c.Cols)
			w.Multiply(c.Sub(row, col, bottom-row, right-col), into, a.RowRange(row, bottom), b.ColRange(col, right))
		}
	})
}

// edge is the size of that many pieces of n, in whole groups.
func edge(n, pieces int) int { return round.Up(round.DivUp(n, pieces), vector.Group) }

// MultiplyLower puts a·bᵀ into the lower triangle of c, and spoils the rest. Unless b is a, it also
// puts it into the whole of each square of vector.Group rows on the diagonal.
func (t *Team) MultiplyLower(c Matrix, into Into, a, b Matrix) {
	n := c.Rows
	if n == 0 {
		return
	}
	// A triangle on the diagonal is half a tile. The tiles are a whole number for each thread, or
	// else many, and the triangles come last to even the threads out.
	sides := 1
	if shares := t.Shares(n * n * a.Cols); shares > 1 {
		for sides = 2; sides*sides%(2*shares) != 0 && sides*sides < 8*shares; {
			sides++
		}
	}
	size := edge(n, sides)
	sides = round.DivUp(n, size)
	t.Each(sides*(sides+1)/2, func(w *Worker, i int) {
		below := sides - 1
		for ; i >= sides-below; below-- {
			i -= sides - below
		}
		row, col := (i+below)*size, i*size
		bottom, right := min(row+size, n), min(col+size, n)
		tile, left, top := c.Sub(row, col, bottom-row, right-col), a.RowRange(row, bottom), b.RowRange(col, right)
		if below > 0 {
			w.Multiply(tile, into, left, top.T())
		} else {
			w.multiplyLower(tile, into, left, top)
		}
	})
}

func (w *Worker) multiplyLower(c Matrix, into Into, a, b Matrix) {
	const smallest = 48
	switch n := c.Rows; {
	case a.Offset == b.Offset:
		w.multiply(c, into, a, a.T(), compute.Lower)
	case n <= smallest:
		w.Multiply(c, into, a, b.T())
	default:
		half := round.Up(n/2, smallest/2)
		w.multiplyLower(c.Sub(0, 0, half, half), into, a.RowRange(0, half), b.RowRange(0, half))
		w.Multiply(c.Sub(half, 0, n-half, half), into, a.RowRange(half, n), b.RowRange(0, half).T())
		w.multiplyLower(c.From(half, half), into, a.RowRange(half, n), b.RowRange(half, n))
	}
}
