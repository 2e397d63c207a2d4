// Package qr factors one panel of a tall matrix, the step that TSQR repeats.
//
// It uses Householder reflections in float64, so Q is orthonormal whatever the
// panel's condition or rank. R's diagonal is never negative. The same panel
// always gives the same Q, so Q need not be kept between R and ApplyQ. Nothing allocates.
package qr

import (
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// WorkBytes is the size of the work space for a panel of up to m×n.
func WorkBytes(m, n int) int {
	stride, cols := paddedSize(m, n)
	return 8*(stride*(cols+min(cols, blockCols))+cols*(blockCols+2)) + lineBytes
}

// R sets r, which is Float64 and min(m, n)×n, to the triangular factor of an m×n
// panel a of any type. It may overlap a, which is otherwise unchanged.
func R(r, a matrix.View, work []byte) {
	if a.Empty() {
		return
	}
	p := load(a, work)
	matrix.Fill(r, 0)
	p.factor(r)
}

// ApplyQ sets the m×n dst to Q·c, where Q is the m×min(m, n) factor of a and c is
// min(m, n)×n. The zero View stands for the identity. An upper triangular c takes
// half the work of a full one. Dst may overlap a, but not c.
func ApplyQ(dst, a, c matrix.View, work []byte) {
	if a.Empty() {
		return
	}
	p := load(a, work)
	p.factor(matrix.View{})
	for r := range dst.Blocks(dst.Rows, blockCols) {
		depth := p.seed(c, r)
		for first := (depth - 1) &^ (blockCols - 1); first >= 0; first -= blockCols {
			p.reflect(first, min(blockCols, round.Up(depth, group)-first), p.product, round.Up(r.Cols, group), backward)
		}
		matrix.Copy(dst.Sub(r), p.view(p.product, r.Rows, r.Cols))
	}
}

// seed sets p.product to the columns of c that r names, with zeros below them. It returns the
// number of rows down to the last that is not zero. Reflections from that one on touch only
// the zeros, and can be left out.
func (p *panel) seed(c matrix.View, r matrix.Rect) (depth int) {
	clear(p.product)
	if c.DType == 0 {
		for j := range r.Cols {
			p.product[j*p.stride+r.Col+j] = 1
		}
	} else {
		matrix.Copy(p.view(p.product, p.rank, r.Cols), c.Sub(matrix.Rect{Col: r.Col, Rows: p.rank, Cols: r.Cols}))
	}
	for j := range r.Cols {
		column := p.product[j*p.stride:][:p.rank]
		for i, x := range column {
			if x != 0 {
				column[i], depth = x*p.signs[i], max(depth, i+1)
			}
		}
	}
	return depth
}
