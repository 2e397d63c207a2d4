package gemm

import (
	"sync/atomic"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// Paired kernels (see kernel.Pairing) are faster than plain ones, but as accurate only
// on some data, and packing a block is what shows whether it is such data. So a paired
// product is an attempt: it goes block by block for as long as the data allows, and
// returns what it has not done for the plain kernels to finish.

const (
	// leastPairedSteps is the shortest block in which normal data nearly always
	// reaches leastSpread.
	leastPairedSteps = 120
	// leastPairedUses is how many multiplications each packed word must take part in,
	// on average, to repay the dearer packing.
	leastPairedUses = 72
)

// paired drives a blocked with paired kernels, and is its packing meanwhile.
type paired struct {
	*blocked
	seats []pairedSeat

	bDigits atomic.Int32  // of the current block of b
	refused []atomic.Bool // marks the blocks of a that did not pair with it
	undone  []product
}

// pairedSeat is one thread's own state.
type pairedSeat struct {
	balancer
	aDigits digits    // of the block of a that it packed last
	_       [128]byte // keeps threads out of each other's cache lines
}

func newPaired(b *blocked) *paired {
	j := &paired{blocked: b, seats: make([]pairedSeat, len(b.team.workers))}
	for seat, w := range b.team.workers {
		j.seats[seat].packer = &w.packer
	}
	return j
}

// suitsPairs reports whether an attempt is worth making.
func (p *product) suitsPairs() bool {
	if p.Pairing == nil || p.uniform || p.steps() < leastPairedSteps {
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

// attempt multiplies until it meets a block that does not suit pairs. It returns the
// products that complete p, to be done in order.
func (j *paired) attempt(p *product, threads int) []product {
	j.begin(p, threads, newPairedBlocking(p, threads, len(j.space.large)), j)
	blocks := round.DivUp(p.c.rows, j.rows)
	j.refused, j.undone = append(j.refused[:0], make([]atomic.Bool, blocks)...), j.undone[:0]
	if j.summand = 0; j.aFrom == fromWorkspace && !j.firstOfAPairs() {
		return j.giveUpFrom(0)
	}
	for ; j.summand < p.summands(); j.summand += j.depth {
		for j.col = 0; j.col < p.c.cols; j.col += j.cols {
			if !j.prepareAndJudgeB() {
				return j.giveUpFrom(j.col)
			}
			// The threads skip each block of a that turns out not to pair.
			if j.run(multiplying); j.leaveRefused() {
				return j.giveUpFrom(j.col + j.cols)
			}
		}
	}
	return nil
}

// firstOfAPairs tries one panel of a, before a whole block of b is packed in vain.
func (j *paired) firstOfAPairs() bool {
	p, panel := &j.p, j.aLayout
	panel.data = start(j.room)
	return j.seats[0].packBalanced(p.Family, panel, p.a.grid.sub(0, 0, p.Lanes, j.depth)).pairWith(precision(p.Family), p.Family)
}

// prepareAndJudgeB readies the current block of b, and reports whether any block of a
// could pair with it.
func (j *paired) prepareAndJudgeB() bool {
	j.beginB()
	if j.bFrom == fromPack {
		j.bDigits.Store(int32(j.p.b.balanced.digits))
	} else {
		j.bDigits.Store(int32(exact)) // packB lowers it
		j.run(preparingB)
	}
	b := digits(j.bDigits.Load())
	switch {
	case j.p.triangle != compute.Full: // a is b
		return b.pairWith(b, j.p.Family)
	case j.aFrom == fromPack:
		return b.pairWith(j.p.a.balanced.digits, j.p.Family)
	}
	return b.pairWith(precision(j.p.Family), j.p.Family) // the best that a can turn out to be
}

func (j *paired) steps(summands int) int { return pairedSteps(j.p.Family, summands) }

func (j *paired) prepacked(f *factor, row int) panels {
	return f.balanced.block(j.p.Family, f.grid, row, j.summand)
}

func (j *paired) packA(seat int, dst panels, src grid) {
	j.seats[seat].aDigits = j.seats[seat].packBalanced(j.p.Family, dst, src)
}

// packB leaves in bDigits the fewest digits of any thread's piece.
func (j *paired) packB(seat int, dst panels, src grid) {
	if digits(j.bDigits.Load()) == unfit {
		return
	}
	d := int32(j.seats[seat].packBalanced(j.p.Family, dst, src))
	for old := j.bDigits.Load(); d < old && !j.bDigits.CompareAndSwap(old, d); {
		old = j.bDigits.Load()
	}
}

func (j *paired) accepts(seat, row int) bool {
	ok := j.aFrom != fromWorkspace || j.seats[seat].aDigits.pairWith(digits(j.bDigits.Load()), j.p.Family)
	if !ok {
		j.refused[row/j.rows].Store(true)
	}
	return ok
}

// leaveRefused leaves undone each stretch of refused blocks, and reports whether there was one.
func (j *paired) leaveRefused() (some bool) {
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

// leave notes that a rectangle of c still lacks the current summands.
func (j *paired) leave(row, col, rows, cols int) {
	summands := j.p.over(j.summand, j.depth)
	part := summands.sub(row, col, rows, cols)
	part.triangle, part.accumulate = compute.Full, j.current.accumulate
	j.undone = append(j.undone, part)
}

// giveUpFrom leaves undone the current summands from that column on, and all later summands.
func (j *paired) giveUpFrom(col int) []product {
	p, summand := &j.p, j.summand
	if col > 0 {
		if summand += j.depth; col < p.c.cols {
			j.leave(0, col, p.c.rows, p.c.cols)
		}
	}
	if summand < p.summands() {
		rest := p.over(summand, p.summands())
		rest.accumulate = p.accumulate || summand > 0
		j.undone = append(j.undone, rest)
	}
	return j.undone
}
