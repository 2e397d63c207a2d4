package gemm

import (
	"sync/atomic"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

const (
	// leastPairedSteps is the shortest block in which normal data is nearly always
	// evenly spread.
	leastPairedSteps = 192
	// leastPairedUses is how often, on average, a word must be used for balancing it to pay.
	leastPairedUses = 72
)

// pairs is what a blocked product adds in order to use paired kernels.
type pairs struct {
	bDigits atomic.Int32
	// refused marks the blocks of a that could not be paired with the current block of b.
	refused []atomic.Bool
	left    []product
}

func (p *product) suitsPairs() bool {
	if p.Pairing == nil || p.steps() < leastPairedSteps {
		return false
	}
	toBalance := 0
	for _, f := range [...]*factor{&p.a, &p.b} {
		if f.balanced.data == nil {
			toBalance += f.rows
		} else if f.balanced.digits == unfit {
			return false
		}
	}
	return min(p.c.rows, p.c.cols) >= 2*p.Lanes && p.c.rows*p.c.cols >= leastPairedUses*toBalance
}

// inPairs multiplies with paired kernels until it meets a block that does not suit
// them. It returns the products that are left to do, in order.
func (j *blocked) inPairs(p *product, threads int) []product {
	j.begin(p, threads, newPairedBlocking(p, threads, len(j.space.large)))
	blocks := round.DivUp(p.c.rows, j.rows)
	j.refused, j.left = append(j.refused[:0], make([]atomic.Bool, blocks)...), j.left[:0]
	if j.term = 0; j.aFrom == fromWorkspace && !j.firstOfAPairs() {
		return j.leaveFrom(0)
	}
	for ; j.term < p.terms(); j.term += j.depth {
		for j.col = 0; j.col < p.c.cols; j.col += j.cols {
			j.beginB()
			if j.bFrom == fromPack {
				j.bDigits.Store(int32(p.b.balanced.digits))
			} else {
				j.bDigits.Store(int32(-unfit))
				j.run(true)
			}
			if !digits(j.bDigits.Load()).pairWith(j.mostADigits(), p.Family) {
				return j.leaveFrom(j.col)
			}
			if j.run(false); j.leaveRefused() {
				return j.leaveFrom(j.col + j.cols)
			}
		}
	}
	return nil
}

// firstOfAPairs tries one panel of a, before a whole block of b is packed in vain.
func (j *blocked) firstOfAPairs() bool {
	p, panel := &j.p, j.aLayout
	panel.data = start(j.room)
	return j.team.workers[0].packBalanced(p.Family, panel, p.a.grid.sub(0, 0, p.Lanes, j.depth)).pairWith(precision(p.Family), p.Family)
}

// mostADigits is all that is known of a before its blocks are packed.
func (j *blocked) mostADigits() digits {
	switch {
	case j.p.triangle != compute.Full:
		return digits(j.bDigits.Load())
	case j.aFrom == fromPack:
		return j.p.a.balanced.digits
	}
	return precision(j.p.Family)
}

// noteB takes in the digits of a piece of the current block of b.
func (j *blocked) noteB(d digits) {
	for old := j.bDigits.Load(); int32(d) < old && !j.bDigits.CompareAndSwap(old, int32(d)); {
		old = j.bDigits.Load()
	}
}

// accepts reports whether the block of a at that row pairs with b, and marks it if not.
func (j *blocked) accepts(row int, d digits) bool {
	ok := j.aFrom != fromWorkspace || d.pairWith(digits(j.bDigits.Load()), j.p.Family)
	if !ok {
		j.refused[row/j.rows].Store(true)
	}
	return ok
}

func (j *blocked) leaveRefused() (some bool) {
	for first := 0; first < len(j.refused); first++ {
		end := first
		for end < len(j.refused) && j.refused[end].Load() {
			end++
		}
		if end > first {
			j.leave(first*j.rows, j.col, (end-first)*j.rows, j.cols)
			first, some = end, true
		}
	}
	return some
}

// leave hands back a rectangle of c, for the current terms.
func (j *blocked) leave(row, col, rows, cols int) {
	terms := j.p.over(j.term, j.depth)
	part := terms.sub(row, col, rows, cols)
	part.triangle, part.accumulate = compute.Full, j.current.accumulate
	j.left = append(j.left, part)
}

// leaveFrom hands back the current terms from that column on, and all later terms.
func (j *blocked) leaveFrom(col int) []product {
	p, term := &j.p, j.term
	if col > 0 {
		if term += j.depth; col < p.c.cols {
			j.leave(0, col, p.c.rows, p.c.cols)
		}
	}
	if term < p.terms() {
		rest := p.over(term, p.terms())
		rest.accumulate = p.accumulate || term > 0
		j.left = append(j.left, rest)
	}
	return j.left
}
