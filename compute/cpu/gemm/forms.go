package gemm

import (
	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cpu/kernel"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// thin is the longest side of c for which the choice of form matters.
const thin = 128

// multiply does p on this thread alone, in its cheapest form.
func (w *worker) multiply(p *product) {
	if whole := p.wholeRows(); whole < p.c.rows {
		top, rest := p.sub(0, 0, whole, p.c.cols), p.sub(whole, 0, p.c.rows, p.c.cols)
		w.plainly(&rest)
		p = &top
	}
	for _, rest := range w.attempt.multiply(p, 1) {
		w.plainly(&rest)
	}
}

// vectorRows is the rows of a factor that are worth putting in vectors. In a short factor,
// a last vector that is at most half full may cost more than dot products for its rows.
func vectorRows(k *kernel.Family, g grid) int {
	if rest := g.rows % k.Lanes; rest < g.rows && rest <= k.Lanes/2 && g.rows <= 2*thin && g.cols >= thin {
		return g.rows - rest
	}
	return g.rows
}

// wholeRows is the rows of c that are not left to dot products.
func (p *product) wholeRows() int {
	m := p.c.rows
	whole := vectorRows(p.Family, p.a.grid)
	if whole == m || m > p.c.cols || p.triangle != compute.Full {
		return m
	}
	rest := p.sub(whole, 0, m, p.c.cols)
	if rest = rest.transposed(); !rest.suitsDots() {
		return m
	}
	return whole
}

// plainly chooses among the forms that the plain kernels offer.
func (w *worker) plainly(p *product) {
	if min(p.c.rows, p.c.cols) > thin {
		w.blocks(p)
		return
	}
	t := p.transposed()
	switch {
	case p.c.rows >= p.c.cols && p.suitsDots():
		w.dots(p)
	case p.c.rows <= p.c.cols && t.suitsDots():
		w.dots(&t)
	case p.triangle != compute.Full || p.blockCost() <= t.blockCost():
		w.blocks(p)
	case t.c.colMajor(t.Word):
		w.blocks(&t)
	default:
		w.mirrored(&t)
	}
}

// blockCost estimates, in multiply-adds of vectors, what blocks would cost.
func (p *product) blockCost() int {
	const (
		copying     = 2 // per vector
		transposing = 8 // per vector
		scalar      = 2 // per word
		latency     = 8 // a step of a tile takes this long however few sums it has
	)
	m, n, k := p.c.rows, p.c.cols, p.steps()
	vectors := round.DivUp(m, p.Lanes)
	transpose := func(rows, cols int) int {
		if min(rows, cols) < p.Lanes {
			return rows * cols * scalar
		}
		return round.Up(rows, p.Lanes) * round.DivUp(cols, p.Lanes) * transposing
	}
	cost := k * max(vectors*n, latency*round.DivUp(vectors, p.Vectors))
	switch {
	case p.a.packed.data != nil || readsAInPlace(p):
	case p.a.rowStep == p.size():
		cost += vectors * k * copying
	default:
		cost += transpose(m, k)
	}
	if !p.b.rowMajor(p.size()) && p.b.packed.data == nil {
		cost += round.DivUp(n, p.Lanes) * k * copying
	}
	cost += vectors * n * copying
	if !p.c.colMajor(p.Word) {
		cost += transpose(m, n)
		if p.accumulate {
			cost += transpose(m, n)
		}
	}
	return cost
}

// blocks does p block by block. If a could be read in place but its rows are not whole
// vectors, a last vector would reach past the end of a. So the last few summands, or else the
// last few rows, become a small product of their own, which is packed.
func (w *worker) blocks(p *product) {
	m, n, k := p.c.rows, p.c.cols, p.summands()
	var first product
	last := *p
	switch whole := round.Down(m-1, tileHeight(p.Family, m)); {
	case m%p.Lanes == 0 || !readsAInPlace(p):
	case p.a.colStep == m*p.Word && k > thin && !p.uniform:
		first, last = p.over(0, k-p.Lanes), p.over(k-p.Lanes, k)
		first.overrun, last.accumulate = true, true
		w.alone.multiply(&first, 1)
	case whole > 0 && p.triangle == compute.Full:
		first, last = p.sub(0, 0, whole, n), p.sub(whole, 0, m, n)
		w.alone.multiply(&first, 1)
	}
	w.alone.multiply(&last, 1)
}

// mirrored does a product whose c is row-major, a piece at a time, in a
// column-major copy.
func (w *worker) mirrored(p *product) {
	rows, cols := p.c.rows, p.c.cols
	words := len(w.mirror) / p.Word
	if rows > cols {
		rows = evenly(rows, words/cols, p.a.unit(p.Family))
	} else {
		cols = evenly(cols, words/rows, p.b.unit(p.Family))
	}
	for row := 0; row < p.c.rows; row += rows {
		for col := 0; col < p.c.cols; col += cols {
			piece := p.sub(row, col, rows, cols)
			c := piece.c
			piece.c = denseGrid(w.mirror, c.rows, c.cols, p.Word)
			if p.accumulate {
				w.transpose(p.Family, piece.c.data, piece.c.colStep, c)
			}
			w.blocks(&piece)
			w.transpose(p.Family, c.data, c.rowStep, piece.c.transposed())
		}
	}
}

// suitsDots reports whether a's rows are long enough, and b's few enough, that
// vectors are better filled with summands than with rows.
func (p *product) suitsDots() bool {
	const reduction = 8 // adding up a vector, in multiply-adds
	return !p.ofBytes() && !p.uniform && p.a.colStep == p.Word && p.c.cols*(round.DivUp(p.summands(), p.Lanes)+reduction) < p.summands()
}

// dots computes each element of c as a dot product.
func (w *worker) dots(p *product) {
	const (
		laneTerms = 256      // added one after another
		rowsBytes = 32 << 10 // of a, read again for each few columns
	)
	m, n, args := p.c.rows, p.c.cols, &w.args
	depth := evenly(p.summands(), laneTerms*p.Lanes, p.Lanes)
	cols := evenly(n, len(p.Dots[0]), 1)
	height := m
	if cols < n {
		height = round.Up(round.DivUp(rowsBytes, depth*p.Word), kernel.DotRows)
	}
	for summand := 0; summand < p.summands(); summand += depth {
		a, b := p.a.grid.sub(0, summand, m, depth), p.b.grid.sub(0, summand, n, depth)
		if b.colStep != p.Word {
			packed := denseGrid(w.alone.space.take(n*depth*p.Word), depth, n, p.Word)
			w.transpose(p.Family, packed.data, packed.colStep, b.transposed())
			b = packed.transposed()
		}
		*args = kernel.Args{
			Steps: a.cols / p.Lanes, Last: a.cols % p.Lanes * p.Word, Accumulate: p.accumulate || summand > 0,
			AStep: a.rowStep, BCol: b.rowStep, CRow: p.c.rowStep, CCol: p.c.colStep,
		}
		for row := 0; row < m; row += height {
			for col := 0; col < n; col += cols {
				args.B = b.at(col, 0)
				dotStrip(p.Family, args, a.sub(row, 0, height, depth), p.c.sub(row, col, height, cols))
			}
		}
	}
}

func dotStrip(k *kernel.Family, args *kernel.Args, a, c grid) {
	whole := round.Down(c.rows, kernel.DotRows)
	if whole > 0 {
		args.A, args.C, args.Count = a.data, c.data, whole/kernel.DotRows
		args.ANext, args.CNext = kernel.DotRows*a.rowStep, kernel.DotRows*c.rowStep
		k.Dots[1][c.cols-1](args)
	}
	if whole < c.rows {
		args.A, args.C, args.Count = a.at(whole, 0), c.at(whole, 0), c.rows-whole
		args.ANext, args.CNext = a.rowStep, c.rowStep
		k.Dots[0][c.cols-1](args)
	}
}
