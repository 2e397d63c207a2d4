package qr

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// factor turns the columns into reflections, and writes R to r unless it is the
// zero View. Each block first meets all earlier blocks, and each group in it the
// earlier groups, so nearly all the work is in products of blocks.
func (p *panel) factor(r matrix.View) {
	for first := 0; first < p.cols; first += blockCols {
		width := min(blockCols, round.Up(p.cols, group)-first)
		for k := 0; k < width; k += group {
			p.balance(first + k)
		}
		for earlier := 0; earlier < min(first, p.rank); earlier += blockCols {
			p.reflect(earlier, blockCols, p.columns[first*p.stride:], width, forward)
		}
		for k := 0; k < width; k += group {
			if k > 0 && first < p.rank {
				p.reflect(first, k, p.columns[(first+k)*p.stride:], group, forward)
			}
			p.factorGroup(first+k, r)
			if k > 0 && first+k < p.rank {
				p.couple(first, k)
			}
		}
	}
}

// below is the padded columns from the start of the row group that holds row.
func (p *panel) below(columns []float64, row int) (_ []float64, length int) {
	row -= row % rowGroup
	return columns[row:], p.length - row
}

func (p *panel) coupling(j int) *[blockCols]float64 {
	return (*[blockCols]float64)(p.couplings[j*blockCols:])
}

// factorGroup makes the reflections of four columns, one after another.
func (p *panel) factorGroup(first int, r matrix.View) {
	for k := range group {
		j := first + k
		x, coupling := p.column(j), p.coupling(j)
		*coupling = [blockCols]float64{}
		p.retire(j, r)
		if j >= p.rank {
			continue
		}
		var w weights
		columns, length := p.below(p.columns[first*p.stride:], j)
		dots(w[:group], columns, columns, p.stride, length)
		products, square := &w[k], w[k][k]
		p.signs[j] = 1
		if square < negligible {
			continue // τ is 0, and so is R's diagonal
		}
		// v is x with its norm added to its head, away from zero.
		norm := math.Sqrt(square)
		shift := math.Copysign(norm, x[j])
		x[j] += shift
		tau := 1 / (shift * x[j])
		for other := range group {
			product := products[other] + shift*p.column(first + other)[j]
			products[other] = 0
			if other < k {
				coupling[(first+other)%blockCols] = product
			} else if other > k {
				products[other] = tau * product
			}
		}
		coupling[j%blockCols] = tau
		if k+1 < group && j+1 < p.cols {
			update(w[k:k+1], columns[k*p.stride:], columns, p.stride, length)
		}
		p.signs[j] = math.Copysign(1, -shift)
		if !r.Empty() {
			down, across := r.Steps()
			matrix.Elements[float64](r.Data)[j*(down+across)] = norm * p.scales[j]
		}
	}
}

// retire moves what is above the diagonal in column j to r, leaving zeros.
func (p *panel) retire(j int, r matrix.View) {
	above := p.column(j)[:min(j, p.rank)]
	if j < r.Cols {
		out := matrix.Elements[float64](r.Data)
		down, across := r.Steps()
		for i, x := range above {
			out[i*down+j*across] = x * p.signs[i] * p.scales[j]
		}
	}
	clear(above)
}

// couple records the products of the group at first+k with the k vectors before it.
func (p *panel) couple(first, k int) {
	var w weights
	v, length := p.below(p.columns[first*p.stride:], first+k)
	dots(w[:k], v, v[k*p.stride:], p.stride, length)
	for i, products := range w[:k] {
		for j, product := range products {
			p.coupling(first + k + j)[i] = product
		}
	}
}

// direction is the order in which reflections are applied.
type direction bool

const (
	forward  direction = false // multiplies by Qᵀ
	backward direction = true  // multiplies by Q
)

// chunkRows of a block's vectors and a group of columns fit in L1 together.
const chunkRows = 256

// reflect applies count reflections, from the start of a block, to width columns c.
func (p *panel) reflect(first, count int, c []float64, width int, d direction) {
	var w [blockCols / group]weights
	v, length := p.below(p.columns[first*p.stride:], first)
	c, _ = p.below(c, first)
	for row := 0; row < length; row += chunkRows {
		for g := range width / group {
			dots(w[g][:count], v[row:], c[g*group*p.stride+row:], p.stride, min(chunkRows, length-row))
		}
	}
	for g := range width / group {
		p.solve(first, w[g][:count], d)
	}
	for row := (length - 1) / chunkRows * chunkRows; row >= 0; row -= chunkRows { // backwards, since the last rows are still in the cache
		for g := range width / group {
			update(w[g][:count], v[row:], c[g*group*p.stride+row:], p.stride, min(chunkRows, length-row))
		}
	}
}

// solve turns the products of the vectors with four columns into the multiples of
// each vector that the reflections, taken in turn, subtract from them.
func (p *panel) solve(first int, w [][group]float64, d direction) {
	for step := range w {
		i, from, to := step, 0, step
		if d == backward {
			i = len(w) - 1 - step
			from, to = i+1, len(w)
		}
		a, b, c, e := w[i][0], w[i][1], w[i][2], w[i][3]
		for k := from; k < to; k++ {
			product, done := p.couplings[(first+max(i, k))*blockCols+min(i, k)], &w[k]
			a, b, c, e = a-product*done[0], b-product*done[1], c-product*done[2], e-product*done[3]
		}
		tau := p.coupling(first + i)[i]
		w[i] = [group]float64{tau * a, tau * b, tau * c, tau * e}
	}
}
