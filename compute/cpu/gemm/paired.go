package gemm

import (
	"sync/atomic"

	"github.com/gemmbatch/gemmbatch/compute"
)

const (
	// leastPairedSteps is the shortest block in which normal data nearly always
	// reaches leastSpread.
	leastPairedSteps = 120
	// leastPairedUses is how many multiplications each packed word must take part in,
	// on average, to repay the dearer packing.
	leastPairedUses = 72
)

// paired is the packing for kernel.Pairing, which is as accurate as plain sums only on some data.
type paired struct {
	*blocked
	seats []pairedSeat

	bDigits atomic.Int32 // of the current block of b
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

func (j *paired) tries() bool { return j.p.suitsPairs() }

func (j *paired) chooseBlocking(threads, room int) blocking {
	return newPairedBlocking(&j.p, threads, room)
}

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

func (j *paired) firstOfASuits() bool {
	p, panel := &j.p, j.aLayout
	panel.data = start(j.room)
	return j.seats[0].packBalanced(p.Family, panel, p.a.grid.sub(0, 0, p.Lanes, j.depth)).pairWith(precision(p.Family), p.Family)
}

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

func (j *paired) accepts(seat int) bool {
	return j.aFrom != fromWorkspace || j.seats[seat].aDigits.pairWith(digits(j.bDigits.Load()), j.p.Family)
}
