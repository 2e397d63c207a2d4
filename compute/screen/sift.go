package screen

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// candidate is an element that might matter. Candidates wait in a short queue and are
// computed together, so that their rows come from memory at the same time.
type candidate[F matrix.Float] struct {
	row, col       int
	bound, element F
	// inOrder is set if no earlier row of its column in this piece is still to come.
	inOrder bool
}

const queueLength = 32

// passes reports whether a bound is above its bar. NaN is above no bar, and any number is above a bar of NaN.
func passes[F matrix.Float](bound, bar F) bool {
	return bound > bar || math.IsNaN(float64(bar)) && !math.IsNaN(float64(bound))
}

func (p *piece[F]) hits(bounds matrix.View, b *strip[F]) []hit {
	bars := p.right.bars
	if p.turned {
		bars = bars[b.Row:]
	}
	return listHits(&p.search.hits, bounds, bars, p.turned)
}

// sift computes and offers the elements of a strip that might matter.
func (p *piece[F]) sift(bounds matrix.View, b *strip[F], hits []hit) {
	s, data, line := p.search, matrix.Elements[F](bounds.Data), -1
	for i := range hits {
		h := &hits[i]
		values := data[int(h.line)*bounds.Stride:][:bounds.Cols]
		if p.turned && int(h.line) != line {
			line = int(h.line)
			p.seedLine(values, b.Row+line, hits[i:])
		}
		for lanes := h.lanes; lanes != 0; lanes &= lanes - 1 {
			row, col := b.Row+int(h.line), int(h.first)+bits.TrailingZeros32(lanes)
			bound := values[col]
			if p.turned {
				row, col = col, row
			}
			if above := p.above(row, col); passes(bound, p.right.bars[col]) && above >= s.Reach.Low && above <= s.Reach.High && !p.isSeed(row, col) {
				p.enqueue(row, col, bound, true)
			}
		}
	}
	p.settle()
}

func (p *piece[F]) enqueue(row, col int, bound F, inOrder bool) {
	s := p.search
	p.prefetch(row, col)
	s.queue = s.queue[:len(s.queue)+1]
	c := &s.queue[len(s.queue)-1]
	if c.row, c.col, c.bound, c.inOrder = row, col, bound, inOrder; len(s.queue) == queueLength {
		p.settle()
	}
}

// prefetch asks for the start of what a candidate needs. The processor follows on by itself.
func (p *piece[F]) prefetch(row, col int) {
	const mostElements, rankingBytes = 512, 256
	left := p.left.line(row)
	var ranking []byte
	if size := p.search.columnBytes; size > 0 {
		ranking = p.state[col*size:]
	}
	prefetchVector(typeOf[F](), address(&left[0]), address(&p.right.line(col)[0]), min(len(left), mostElements),
		unsafe.SliceData(ranking), min(len(ranking), rankingBytes))
}

// settle empties the queue.
func (p *piece[F]) settle() {
	s := p.search
	for i := range s.queue {
		c := &s.queue[i]
		if c.element = p.left.rows[c.row].length + p.right.rows[c.col].length; !math.IsNaN(float64(c.element)) {
			c.element = sum(p.left.line(c.row), p.right.line(c.col), s.Distance)
		}
	}
	for i := range s.queue {
		p.judge(&s.queue[i])
	}
	s.queue = s.queue[:0]
}

// judge offers a candidate, and raises its column's bar by what that shows.
func (p *piece[F]) judge(c *candidate[F]) {
	s, bar := p.search, &p.right.bars[c.col]
	if !passes(c.bound, *bar) {
		return
	}
	// An element is its own best bound.
	if s.inBytes && p.plain() && F(p.sense)*c.element <= *bar && p.estimated(c.row, c.col) {
		p.wasted++
		return
	}
	switch result, mattered := p.offer(c); {
	case s.nanWins && math.IsNaN(result) && c.inOrder: // no later row can take its place
		p.raise(c, F(math.Inf(1)))
	case mattered && s.Ranker != nil:
		*bar, p.ranked = p.bar(c.col), p.ranked+1
	case mattered || !p.estimated(c.row, c.col):
	case c.inOrder && !s.inBytes && p.plain() && s.Ranker != nil && result == s.Ranker.Floor(p.state, c.col):
		// These estimates differ from the elements only by rounding. Later ones must be
		// higher than this one was, or data full of ties would have every element computed.
		p.raise(c, c.bound)
		p.tied = true
	default:
		p.wasted++
	}
}

// offer works out a candidate's result, and reports whether it ranks or is true.
func (p *piece[F]) offer(c *candidate[F]) (result float64, mattered bool) {
	s, f := p.search, &p.search.Formula
	if p.onDiagonal(c.row, c.col) {
		f = &s.Diagonal
	}
	s.values[0] = float64(c.element)
	f.evaluate(s.values, p.operands, c.row, c.col)
	if result = s.values[f.Results[0]]; s.Ranker != nil {
		return result, s.Ranker.Offer(p.state, c.col, p.row+c.row, result)
	}
	if result != 0 {
		for i, node := range f.Results[1:] {
			s.results[i] = s.values[node]
		}
		s.found(p.row+c.row, p.col+c.col, s.results)
	}
	return result, result != 0
}
