package gemm

import (
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

const (
	// slicesPerThread lets a thread that is not held up take over from one that is.
	slicesPerThread = 4
	// addWords is how much of the partial sums a thread takes at a time.
	addWords = 16 << 10
)

type axis uint8

const (
	alongRows axis = iota
	alongCols
	alongTerms
)

// slices cuts a thin product along its longest side into products that each
// thread does alone. Slices of the summands are summed apart, then added in order.
type slices struct {
	partials workspace

	p             product
	axis          axis
	length, count int
	room          []byte // of partials
	adding        bool
	tickets       tickets
}

// cut reports whether p is best shared out in slices, and if so prepares them.
func (s *slices) cut(p *product, threads int) bool {
	m, n, k := p.c.rows, p.c.cols, p.summands()
	count := min(slicesPerThread*threads, p.cycles()/threadCycles)
	var whole, unit int
	size := partialSize(p)
	// Slicing the summands needs a c for each slice, so it suits a small c with many summands.
	switch room := max(len(s.partials.small)/size, min(threads, len(s.partials.large)/size)); {
	case !p.uniform && (room >= 2 && min(m, n) <= thin && k >= 2*max(m, n) || room >= count && min(m, n) == 1 && k >= thin*count && p.termsApart()):
		s.axis, whole, unit, count = alongTerms, k, cacheLine, min(count, room)
		s.room = s.partials.take(count * size)
	case min(m, n) > thin || p.triangle != compute.Full:
		return false
	case m >= n:
		s.axis, whole, unit = alongRows, m, p.a.unit(p.Family)
	default:
		s.axis, whole, unit = alongCols, n, p.b.unit(p.Family)
	}
	s.p, s.length = *p, round.Up(round.DivUp(whole, count), unit)
	s.count = round.DivUp(whole, s.length)
	return true
}

// termsApart reports whether the larger factor is stored summand by summand, so that a slice of
// the summands is one stretch of memory.
func (p *product) termsApart() bool {
	if p.c.rows >= p.c.cols {
		return p.a.colStep != p.size()
	}
	return p.b.colStep != p.size()
}

// partialSize is the room for one slice's c, padded so that threads share no cache line.
func partialSize(p *product) int {
	return round.Up(p.c.rows*p.c.cols*p.Word, 2*cacheLine)
}

func (s *slices) partial(i int) grid {
	return denseGrid(s.room[i*partialSize(&s.p):], s.p.c.rows, s.p.c.cols, s.p.Word)
}

func (s *slices) multiply(t *team, threads int) {
	s.run(t, false, min(threads, s.count))
	if s.axis == alongTerms {
		s.run(t, true, min(threads, 1+s.count*s.p.c.rows*s.p.c.cols/addWords))
	}
}

func (s *slices) run(t *team, adding bool, threads int) {
	s.adding = adding
	s.tickets.reset()
	t.run(s, threads)
}

func (s *slices) work(w *worker, _ int) {
	if s.adding {
		s.addPartials()
		return
	}
	p := &s.p
	for i := s.tickets.next(); i < s.count; i = s.tickets.next() {
		var slice product
		switch first := i * s.length; s.axis {
		case alongRows:
			slice = p.sub(first, 0, s.length, p.c.cols)
		case alongCols:
			slice = p.sub(0, first, p.c.rows, s.length)
		case alongTerms:
			slice = p.over(first, s.length)
			if i > 0 {
				slice.c, slice.accumulate = s.partial(i), false
			}
		}
		w.multiply(&slice)
	}
}

// addPartials takes pieces of c, and adds to each every partial sum in turn.
func (s *slices) addPartials() {
	add := addTo[float32]
	if s.p.ofBytes() {
		add = addTo[int32]
	} else if s.p.Word == 8 {
		add = addTo[float64]
	}
	c, words := s.p.c, round.DivUp(addWords, s.count)
	rows := min(c.rows, words)
	cols, down := words/rows, round.DivUp(c.rows, rows)
	for piece := s.tickets.next(); piece/down*cols < c.cols; piece = s.tickets.next() {
		row, col := piece%down*rows, piece/down*cols
		for i := 1; i < s.count; i++ {
			add(c.sub(row, col, rows, cols), s.partial(i).sub(row, col, rows, cols))
		}
	}
}

func addTo[T matrix.Number](sum, part grid) {
	for col := range sum.cols {
		sums := unsafe.Slice((*T)(sum.at(0, col)), sum.rows)
		for row, value := range unsafe.Slice((*T)(part.at(0, col)), sum.rows) {
			sums[row] += value
		}
	}
}
