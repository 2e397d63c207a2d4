// Package screen finds the largest elements in each column of a product without
// computing most of them.
//
// Both factors are rounded to bytes, which multiply several times faster. By the
// Cauchy-Schwarz inequality, the norms of two rows and of their rounding errors bound
// how far their rough product is from the true one. Only an element that could then
// be among the best so far is computed in full, as one dot product. So the result is
// that of computing every element this way, and equal rows give equal values.
package screen

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// probeRows is how many rows are tried with bytes before a whole group is trusted to them.
const probeRows = 4

// bytesPay weighs the cycles that estimating in bytes saved against those spent on dot
// products for elements that then did not rank. Where scores lie closer together than
// bytes can tell, estimating with a product of the floats does better.
func bytesPay(elements, wasted, rowBytes int) bool {
	return elements*rowBytes/180 >= wasted*(150+rowBytes/4)
}

// WorkBytes is the room that a Search of that many columns needs.
func WorkBytes(cols int, t matrix.DType) int { return GroupRows * cols * t.Size() }

// Search takes products into the state of a fold.Top.
type Search struct {
	Fold  fold.Top
	State []byte
	// Right has a row for each column of the state, each with a step of its own.
	Right  Factor
	Stream compute.Stream
	// FloatsOnly is for a stream that cannot multiply bytes.
	FloatsOnly bool
	// Work is the offset of the search's room in the factors' buffer.
	Work int
}

// Add takes in left·Rightᵀ, whose rows are numbered from firstRow.
func (s *Search) Add(left Factor, firstRow int) error {
	if left.exact.DType == matrix.Float32 {
		return add[float32](s, left, firstRow)
	}
	return add[float64](s, left, firstRow)
}

func add[F matrix.Float](s *Search, left Factor, firstRow int) error {
	newPiece[F](s, left, firstRow).offerUnbounded()
	// Whenever bytes do not pay, floats take over for some groups: four times as many as
	// the time before, so that data which never suits bytes is seldom tried.
	rest, resting, trusted := 1, 0, false
	for first := 0; first < len(left.rows); first += GroupRows {
		group, done := left.Sub(first, GroupRows), 0
		for resting == 0 && !s.FloatsOnly && done < len(group.rows) {
			rows := group.Sub(done, GroupRows)
			if !trusted {
				rows = rows.Sub(0, probeRows)
			}
			wasted, err := newPiece[F](s, rows, firstRow+first+done).withBytes()
			if err != nil {
				return err
			}
			done += len(rows.rows)
			if trusted = bytesPay(len(rows.rows)*len(s.Right.rows), wasted, left.exact.Cols*left.exact.DType.Size()); !trusted {
				resting, rest = rest, 4*rest
			}
		}
		if done < len(group.rows) {
			if err := newPiece[F](s, group.Sub(done, GroupRows), firstRow+first+done).withFloats(); err != nil {
				return err
			}
			resting = max(0, resting-1)
		}
	}
	return nil
}

// piece is the product of some rows of the left factor with all of the right one.
type piece[F matrix.Float] struct {
	*Search
	left     Factor
	firstRow int
	a, b     []F
	// rounding, times the lengths of two rows, bounds how far the device's product of
	// their floats can be from their dot product as computed here.
	rounding float64
}

func newPiece[F matrix.Float](s *Search, left Factor, firstRow int) piece[F] {
	p := piece[F]{Search: s, left: left, firstRow: firstRow}
	p.a, p.b = matrix.Elements[F](left.exact.View().Data), matrix.Elements[F](s.Right.exact.View().Data)
	p.rounding = float64(compute.MaxExtraError+2*left.exact.Cols) * 0x1p-24
	if left.exact.DType == matrix.Float64 {
		p.rounding *= 0x1p-29
	}
	return p
}

// withBytes estimates in bytes. An element can beat a column's bar only if its estimate
// is above the bar less the most that rounding to bytes can have lost.
func (p piece[F]) withBytes() (wasted int, err error) {
	x := p.left.widest()
	return sift(&p, p.left.rough, p.Right.rough, func(c int, bar float64) int32 {
		q := &p.Right.rows[c]
		margin := (q.length+q.loss)*x.loss + (q.loss+p.rounding*q.length)*x.length
		switch steps := math.Floor((bar - margin) / (q.step * x.step)); {
		case q.unbounded() || steps > math.MaxInt32:
			return math.MaxInt32
		case steps > math.MinInt32:
			return int32(steps)
		}
		return math.MinInt32
	})
}

// withFloats estimates with the device's own product, which differs only by rounding.
func (p piece[F]) withFloats() error {
	x := p.left.widest()
	_, err := sift(&p, p.left.exact, p.Right.exact, func(c int, bar float64) F {
		if q := &p.Right.rows[c]; !q.unbounded() {
			return F(bar - p.rounding*q.length*x.length)
		}
		return F(math.Inf(1))
	})
	return err
}

// sift estimates the piece as a·bᵀ, and computes and offers the elements that might rank.
// A column's bar is the value to beat for a place in it, and lower turns that into the
// threshold for estimates. It returns how many elements were computed in vain.
func sift[F matrix.Float, T fold.Estimate](p *piece[F], a, b compute.Tile, lower func(c int, bar float64) T) (wasted int, err error) {
	c := compute.Tile{Layout: matrix.Dense(compute.SumType(a.DType), a.Rows, b.Rows, matrix.RowMajor), Buffer: a.Buffer, Offset: p.Work}
	if err := p.Stream.Gemm(compute.Redirect(compute.Gemm{A: compute.Operand{Tile: a}, B: compute.Operand{Tile: b.T()}, C: c})); err != nil {
		return 0, err
	}
	return fold.AddEstimated(p.Fold, p.State, c.View(), p.firstRow, lower, func(row, col int) (float64, bool) {
		if p.left.rows[row].unbounded() {
			return 0, false
		}
		return p.element(row, col), true
	}), nil
}

// offerUnbounded offers the elements of unbounded rows and columns, which have no
// estimates. Of those that must be NaN, only the first K in a column can rank, so the
// rest are skipped.
func (p piece[F]) offerUnbounded() {
	offer := func(row, col int) { p.Fold.Offer(p.State, col, p.firstRow+row, p.element(row, col)) }
	nans := 0
	for row, x := range p.left.rows {
		if math.IsNaN(x.length) {
			nans++
		}
		for col := 0; x.unbounded() && (nans <= p.Fold.K || !math.IsNaN(x.length)) && col < len(p.Right.rows); col++ {
			offer(row, col)
		}
	}
	for col, q := range p.Right.rows {
		rows := p.left.rows
		if math.IsNaN(q.length) {
			rows = rows[:min(len(rows), p.Fold.K)]
		}
		for row := 0; q.unbounded() && row < len(rows); row++ {
			if !rows[row].unbounded() {
				offer(row, col)
			}
		}
	}
}

func (p *piece[F]) element(row, col int) float64 {
	summands := p.left.exact.Cols
	return float64(dot(p.a[row*p.left.exact.Stride:][:summands], p.b[col*p.Right.exact.Stride:][:summands]))
}
