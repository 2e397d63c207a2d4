package compute

import (
	"iter"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// Parts cuts g into products of at most edge×edge elements and depth terms. Done in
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
				for term := 0; term < k; term += depth {
					if !yield(g.Part(r, term, min(depth, k-term))) {
						return
					}
				}
			}
		}
	}
}

// Part is the product of some of g's terms for the rectangle r of C. Unless they are
// the first terms, it adds to what is there.
func (g Gemm) Part(r matrix.Rect, firstTerm, terms int) Gemm {
	g.A = g.A.part(matrix.Rect{Row: r.Row, Rows: r.Rows, Col: firstTerm, Cols: terms})
	g.B = g.B.part(matrix.Rect{Row: firstTerm, Rows: terms, Col: r.Col, Cols: r.Cols})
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
