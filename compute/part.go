package compute

import (
	"iter"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// Parts cuts g into products of at most edge×edge elements and depth summands. Done in
// order, they add up to g. Those that lie outside g's Triangle are left out.
func (g Gemm) Parts(edge, depth int) iter.Seq[Gemm] {
	return func(yield func(Gemm) bool) {
		m, n, k := g.Dims()
		for col := 0; col < n; col += edge {
			for row := 0; row < m; row += edge {
				if g.Triangle == Lower && row < col || g.Triangle == Upper && row > col {
					continue
				}
				r := matrix.Rect{Row: row, Col: col, Rows: min(edge, m-row), Cols: min(edge, n-col)}
				for summand := 0; summand < k; summand += depth {
					if !yield(g.Part(r, summand, min(depth, k-summand))) {
						return
					}
				}
			}
		}
	}
}

// Part is the product of some of g's summands for the rectangle r of C. Unless they are
// the first summands, it adds to what is there.
func (g Gemm) Part(r matrix.Rect, firstTerm, summands int) Gemm {
	g.A = g.A.part(matrix.Rect{Row: r.Row, Rows: r.Rows, Col: firstTerm, Cols: summands})
	g.B = g.B.part(matrix.Rect{Row: firstTerm, Rows: summands, Col: r.Col, Cols: r.Cols})
	g.C = g.C.Sub(r)
	g.Accumulate = g.Accumulate || firstTerm > 0
	if r != r.T() { // only a square on the diagonal is symmetric
		g.Triangle = Full
	}
	return g
}

// part keeps the packed form only of an operand that stays whole.
func (o Operand) part(r matrix.Rect) Operand {
	if r.Rows == o.Rows && r.Cols == o.Cols {
		return o
	}
	return Operand{Tile: o.Sub(r)}
}
