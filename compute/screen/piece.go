package screen

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/element"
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
	// hold only for estimates like the present ones, in rows from raisedFrom on.
	margin     float64
	raised     bool
	raisedFrom int
	// tied is set once a tie has raised one.
	tied bool
	// seeded is the row from which the search's seeds have been offered, or -1.
	seeded int
	// Of the elements computed for the present strip, ranked have entered a ranking, and wasted did not matter.
	ranked, wasted int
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

func (p *piece[F]) resetBars(margin float64) {
	p.margin, p.raised, p.raisedFrom = margin, margin > 0, 0
	p.setBars()
}

// allowFor readies the bars for new estimates with that margin, and reports whether it had to set them again.
func (p *piece[F]) allowFor(margin float64) bool {
	// Added to the estimates, a margin that one long row has set would hide the others' differences.
	if !p.plain() {
		margin = 0
	}
	const slack = 1.25
	if !p.raised && margin == 0 || !p.search.inBytes && p.raisedFrom <= p.row && margin <= p.margin && p.margin <= slack*margin {
		return false
	}
	p.resetBars(margin)
	return true
}

// raise sets a bar that holds only below the candidate's row.
func (p *piece[F]) raise(c *candidate[F], bar F) {
	p.right.bars[c.col], p.raised, p.raisedFrom = bar, true, max(p.raisedFrom, p.row+c.row)
}

// plain reports whether the bars are compared with bounds on the elements themselves.
func (p *piece[F]) plain() bool { return p.inverted == len(p.search.chain) }

// bounds has, for a strip of the estimates and laid out as they are, numbers that exceed
// their bars wherever an element matters.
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
		p.mark(turn(bounds), at)
		return bounds
	}
	b.holds = end{}
	s.bound(bounds, b.estimates, b.rows, end{math.Copysign(1, p.sense*p.trend), 1}, s.margin)
	if p.apply(turn(bounds), at); p.trend == 0 {
		other := s.room(1, b.Rect)
		s.bound(other, b.estimates, b.rows, end{-math.Copysign(1, p.sense*p.trend), 1}, s.margin)
		p.apply(turn(other), at)
		element.Apply(op.Maximum, bounds, bounds, other)
	}
	p.mark(turn(bounds), at)
	return bounds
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

// above is how far above the main diagonal of the product an element lies.
func (p *piece[F]) above(row, col int) int { return p.col + col - p.row - row }

func (p *piece[F]) onDiagonal(row, col int) bool {
	return p.search.Diagonal.Nodes != nil && p.above(row, col) == p.search.Offset
}

// estimated reports whether an element's bound says anything about its result.
func (p *piece[F]) estimated(row, col int) bool {
	return !p.onDiagonal(row, col) && !p.left.rows[row].unbounded() && !p.right.rows[col].unbounded()
}
