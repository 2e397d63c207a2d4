package screen

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
)

// piece is a rectangle of the product, with the columns that its elements are offered to.
// Its rows and columns count from its own corner.
type piece[F matrix.Float] struct {
	search      *Search[F]
	left, right part[F]
	// row and col are the corner's place in the whole product.
	row, col int
	state    []byte
	operands []operand
	// turned is set for the transpose of what is estimated.
	turned bool

	// inverted is how many links the bars have undone. Of what those take, higher values are the
	// better if sense is 1. That rises with the element if trend is 1, and may not if trend is 0.
	inverted     int
	sense, trend float64
	// margin is what the bars allow for the error of the bounds, and raised is set if they
	// hold only for the present estimates.
	margin float64
	raised bool
	// seeded is the row from which the search's seeds have been offered, or -1.
	seeded int
}

// part is the rows of a factor that a piece has. Some are needed in full if that is set.
type part[F matrix.Float] struct {
	Factor[F]
	needed bool
}

func newPart[F matrix.Float](f Factor[F], s *Score) (p part[F]) {
	for i := 0; i < len(f.rows) && !p.needed; i++ {
		p.needed = f.rows[i].needed(s)
	}
	p.Factor = f
	return p
}

// needed reports whether all of a row's elements must be computed.
func (r *row[F]) needed(s *Score) bool {
	return r.unbounded() && (!s.nanLoses || !math.IsNaN(float64(r.length)))
}

// begin takes the piece's operands from those at hand, and chooses how to bound the results.
func (p *piece[F]) begin(operands []matrix.View, at matrix.Rect) {
	s := p.search
	p.operands, p.seeded = p.operands[:0], -1
	for _, v := range operands {
		if v = v.Sub(at.Broadcast(v.Rows, v.Cols)); p.turned {
			v = v.T()
		}
		p.operands = append(p.operands, newOperand(v))
	}
	if p.inverted, p.sense = s.inverted, s.sense*trendOf(s.chain[:s.inverted], p.operands); p.sense == 0 {
		p.inverted, p.sense = 0, s.sense
	}
	p.trend = trendOf(s.chain[p.inverted:], p.operands)
}

func (p *piece[F]) setBars() {
	for col := range p.right.bars {
		p.right.bars[col] = p.bar(col)
	}
}

// plain reports whether the bars are compared with bounds on the elements themselves.
func (p *piece[F]) plain() bool { return p.inverted == len(p.search.chain) }

// bounds has, for a strip of the estimates, numbers that exceed their bars wherever an element matters.
func (p *piece[F]) bounds(b *strip[F]) matrix.View {
	s, at := p.search, b.Rect
	turn := func(v matrix.View) matrix.View { return v }
	if p.turned {
		at, turn = at.T(), matrix.View.T
	}
	bounds := s.room(0, b.Rect)
	if p.plain() {
		if e := (end{p.sense, p.sense}); b.holds != e {
			b.holds = e
			s.bound(bounds, b.estimates, b.rows, e, 0)
		}
		return turn(bounds)
	}
	b.holds = end{}
	s.bound(bounds, b.estimates, b.rows, end{math.Copysign(1, p.sense*p.trend), 1}, s.margin)
	if p.apply(turn(bounds), at); p.trend == 0 {
		other := s.room(1, b.Rect)
		s.bound(other, b.estimates, b.rows, end{-math.Copysign(1, p.sense*p.trend), 1}, s.margin)
		p.apply(turn(other), at)
		element.Apply(op.Maximum, bounds, bounds, other)
	}
	return turn(bounds)
}

// sift computes and offers the elements of a strip that might matter. It returns how many
// have ranked, and how many did not matter.
func (p *piece[F]) sift(bounds matrix.View, at matrix.Rect) (ranked, wasted int) {
	s := p.search
	if p.turned {
		at = at.T()
	}
	p.mark(bounds, at)
	fold.Above(bounds, p.right.bars[at.Col:][:at.Cols], func(row, col int, bound F) {
		row, col = row+at.Row, col+at.Col
		if above := p.above(row, col); above < s.Reach.Low || above > s.Reach.High || p.isSeed(row, col) {
			return
		}
		switch result, mattered := p.look(row, col); {
		case s.nanWins && math.IsNaN(result): // no later row can take its place
			p.right.bars[col] = F(math.Inf(1))
		case mattered && s.Ranker != nil:
			p.right.bars[col], ranked = p.bar(col), ranked+1
		case mattered || !p.estimated(row, col):
		case !s.inBytes && p.plain() && s.Ranker != nil && result == s.Ranker.Floor(p.state, col):
			// These estimates differ from the elements only by rounding. Later ones must be
			// higher than this one was, or data full of ties would have every element computed.
			p.right.bars[col], p.raised = bound, true
		default:
			wasted++
		}
	})
	return ranked, wasted
}

// mark makes the bounds infinite for the elements that have no estimates and yet may matter.
func (p *piece[F]) mark(bounds matrix.View, at matrix.Rect) {
	s, inf := p.search, math.Inf(1)
	if first := p.above(at.Row, at.Col) - s.Offset; s.Diagonal.Nodes != nil {
		down, across := bounds.Steps()
		for col := max(0, -first); col < min(at.Cols, at.Rows-first); col++ {
			matrix.Elements[F](bounds.Data)[(first+col)*down+col*across] = F(inf)
		}
	}
	for i := 0; p.left.needed && i < at.Rows; i++ {
		if p.left.rows[at.Row+i].needed(s.Score) {
			matrix.Fill(bounds.Sub(matrix.Rect{Row: i, Rows: 1, Cols: at.Cols}), inf)
		}
	}
	for j := 0; p.right.needed && j < at.Cols; j++ {
		if p.right.rows[at.Col+j].needed(s.Score) {
			matrix.Fill(bounds.Sub(matrix.Rect{Col: j, Rows: at.Rows, Cols: 1}), inf)
		}
	}
}

// seed offers the most promising elements of each column first, from that row on, which then
// leaves few others to compute. Every ranks-th row competes for one seed.
func (p *piece[F]) seed(bounds matrix.View, first int) {
	s, highest := p.search, fold.Extreme{SkipNaN: true}
	stride, ranks := bounds.Stride, s.Ranks()
	folded := matrix.View{Layout: matrix.Dense(bounds.DType, bounds.Rows/ranks, ranks*stride, matrix.RowMajor), Data: bounds.Data}
	folded.Cols -= stride - bounds.Cols
	state, seeds := s.seedState[:folded.Cols*highest.ColumnBytes()], s.seeds[:folded.Cols]
	highest.Reset(state)
	highest.Add(state, folded, 0)
	highest.Rows(matrix.View{Layout: matrix.Dense(matrix.Int64, 1, len(seeds), matrix.RowMajor), Data: matrix.Bytes(seeds)}, state)
	data := matrix.Elements[F](bounds.Data)
	for col := range bounds.Cols {
		raised := false
		for rank := range ranks {
			seed := &seeds[rank*stride+col]
			row := int(*seed)*ranks + rank
			if *seed = -1; row < 0 || data[row*stride+col] <= p.right.bars[col] {
				continue
			}
			_, mattered := p.look(first+row, col)
			*seed, raised = int64(first+row), raised || mattered
		}
		if raised {
			p.right.bars[col] = p.bar(col)
		}
	}
	p.seeded = first
}

// isSeed reports whether an element has been offered already.
func (p *piece[F]) isSeed(row, col int) bool {
	s := p.search
	return p.seeded >= 0 && s.seeds[(row-p.seeded)%s.Ranks()*padded(p.right.Rows())+col] == int64(row)
}

// above is how far above the main diagonal of the product an element lies.
func (p *piece[F]) above(row, col int) int { return p.col + col - p.row - row }

func (p *piece[F]) onDiagonal(row, col int) bool {
	return p.search.Diagonal.Nodes != nil && p.above(row, col) == p.search.Offset
}

// estimated reports whether an element's bound says anything about its result.
func (p *piece[F]) estimated(row, col int) bool {
	return !p.onDiagonal(row, col) && !p.left.rows[row].unbounded() && !p.right.rows[col].unbounded()
}

// look computes an element's result in full, and reports whether it ranks or is true.
func (p *piece[F]) look(row, col int) (result float64, mattered bool) {
	s, f := p.search, &p.search.Formula
	if p.onDiagonal(row, col) {
		f = &s.Diagonal
	}
	if s.values[0] = float64(p.left.rows[row].length + p.right.rows[col].length); !math.IsNaN(s.values[0]) {
		s.values[0] = float64(sum(p.left.line(row), p.right.line(col), s.Distance))
	}
	f.evaluate(s.values, p.operands, row, col)
	if result = s.values[f.Results[0]]; s.Ranker != nil {
		return result, s.Ranker.Offer(p.state, col, p.row+row, result)
	}
	if result != 0 {
		for i, node := range f.Results[1:] {
			s.results[i] = s.values[node]
		}
		s.found(p.row+row, p.col+col, s.results)
	}
	return result, result != 0
}
