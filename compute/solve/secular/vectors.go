package secular

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/compute/solve/block"
	"github.com/gemmbatch/gemmbatch/compute/solve/vector"
)

const (
	rangeCols          = 384      // vectors that a thread takes down the tree at once
	tileRows, tileCols = 192, 384 // of a merge's matrix
)

// expansion is the memory for the way down. All its matrices are row-major.
type expansion struct {
	stored block.Matrix // the vectors of each leaf, in its rows
	width  int          // the most vectors in a task
	desks  []desk
}

// desk is one thread's memory.
type desk struct {
	product, tile            block.Matrix
	origins, offsets, scales []float64 // of the wanted roots
}

func newExpansion(arena *block.Arena, n, vectors int) (e expansion) {
	if vectors == 0 {
		return e
	}
	leaf := min(n, leafRows) + 1
	e.stored, e.width = arena.Matrix(n+1, leaf, matrix.RowMajor), min(rangeCols, round.Up(round.DivUp(vectors, arena.Threads), vector.Group))
	for range arena.Threads {
		// The product is a half of the matrix for a range of vectors, or a leaf for all of its own.
		cols := max(e.width, leaf)
		e.desks = append(e.desks, desk{
			arena.Matrix(1, max((n/2+2)*(e.width+vector.Group), leaf*(leaf+2*vector.Group)), matrix.RowMajor),
			arena.Matrix(min(n, tileRows), min(n, tileCols), matrix.RowMajor),
			arena.Floats(cols), arena.Floats(cols), arena.Floats(cols),
		})
	}
	return e
}

// Vectors sets the columns of a row-major x to the vectors of the values of some ranks: from the
// smallest up, or from the largest down. The right vectors of a bidiagonal matrix need a spare row below x.
func (t *Tree) Vectors(team *block.Team, side Side, x block.Matrix, descending bool) {
	n := len(t.values)
	team.Each(len(t.leaves), func(w *block.Worker, i int) {
		if leaf := t.leaves[i]; leaf.depth > 0 {
			d := descent{t, w, &t.desks[w.Seat], side, t.stored, true}
			d.x = d.x.ColRange(0, d.height(leaf))
			d.start(leaf, func(col int) int { return col })
		}
	})
	team.Ranges(x.Cols, t.width, 2*n*n, func(w *block.Worker, first, end int) {
		d := descent{t, w, &t.desks[w.Seat], side, x.ColRange(first, end), n <= leafRows}
		d.start(t.root(), func(col int) int { return t.ranked(first+col, descending) })
	})
}

// descent takes vectors down the tree. A node's rows of x hold their coordinates in its vectors before,
// and in its halves' after.
type descent struct {
	tree   *Tree
	worker *block.Worker
	*desk
	side   Side
	x      block.Matrix
	inLeaf bool
}

// height is the length of a node's vectors.
func (d *descent) height(n node) int {
	if d.tree.form == Bidiagonal && d.side == Right {
		return n.rows() + 1
	}
	return n.rows()
}

// start sets each column of x to the node's vector with the number that wanted gives.
func (d *descent) start(n node, wanted func(col int) int) {
	d.x.RowRange(n.start, n.start+d.height(n)).Clear()
	if d.tree.trivial(n) {
		*d.x.At(n.start, 0) = 1
		return
	}
	m := d.tree.merge(n)
	for col := range d.x.Cols {
		d.origins[col], d.offsets[col], d.scales[col] = 0, math.Inf(1), 0 // which gives zeros
		if i := wanted(col); i < m.kept {
			d.origins[col], d.offsets[col], d.scales[col] = m.origins[i], m.offsets[i], m.scales[d.side][i]
		}
	}
	for p, row := range m.sources[:m.kept] {
		d.fill(d.x.Line(int(row)), &m, p, d.origins, d.offsets, d.scales)
	}
	for col := range d.x.Cols {
		if i := wanted(col); i == n.rows() {
			*d.x.At(n.end, col) = 1
		} else if i >= m.kept {
			*d.x.At(int(m.sources[i]), col) = 1
		}
	}
	d.leave(&m)
}

// fill sets row to element p of the vectors of some roots.
func (d *descent) fill(row []float64, m *merge, p int, origins, offsets, scales []float64) {
	switch {
	case d.side == Right:
		m.form.Row(row, origins, offsets, scales, m.poles[p], m.weights[p])
	case p > 0:
		m.form.Row(row, origins, offsets, scales, m.poles[p], m.poles[p]*m.weights[p])
	default: // the middle row, where the secular equation gives the sum
		copy(row, scales)
		vector.Scale(row, -1)
	}
}

// leave undoes a merge's rotations, and goes on to its halves.
func (d *descent) leave(m *merge) {
	for i := m.rotations - 1; i >= 0; i-- {
		if d.side == Left && int(m.takers[i]) == m.middle() { // the pole 0 takes only columns
			continue
		}
		giver, taker, cosine, sine := d.x.Line(int(m.givers[i])), d.x.Line(int(m.takers[i])), m.cosines[i], m.sines[i]
		for j, g := range giver {
			giver[j], taker[j] = cosine*g+sine*taker[j], cosine*taker[j]-sine*g
		}
	}
	for _, half := range d.tree.halves(m.node) {
		d.descend(half)
	}
}

func (d *descent) descend(n node) {
	if d.tree.trivial(n) || d.worker.Stopped() {
		return
	}
	x := d.x.RowRange(n.start, n.start+d.height(n))
	product := d.product.Reshaped(x.Rows, x.Cols)
	if n.rows() <= leafRows && !d.inLeaf {
		product.Set(x)
		d.worker.Multiply(x, block.Replace, d.tree.stored.Sub(n.start, 0, x.Rows, x.Rows), product)
		return
	}
	m := d.tree.merge(n)
	for r := range matrix.Dense(matrix.Float64, m.kept, m.kept, matrix.RowMajor).Blocks(tileRows, tileCols) {
		tile := d.tile.Sub(0, 0, r.Rows, r.Cols)
		for i := range r.Rows {
			d.fill(tile.Line(i), &m, r.Row+i, m.origins[r.Col:], m.offsets[r.Col:], m.scales[d.side][r.Col:])
		}
		d.worker.Multiply(product.RowRange(r.Row, r.Row+r.Rows), r.Col > 0, tile, x.RowRange(r.Col, r.Col+r.Cols))
	}
	product.RowRange(m.kept, n.rows()).Set(x.RowRange(m.kept, n.rows()))
	for p, row := range m.sources {
		copy(d.x.Line(int(row)), product.Line(p))
	}
	d.leave(&m)
}
