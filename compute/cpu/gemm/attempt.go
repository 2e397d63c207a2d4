package gemm

import (
	"sync/atomic"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// Some kernels are faster than the plain ones, but suit only some data, and packing a block
// is what shows whether it is such data. So a product with them is an attempt: it goes block
// by block for as long as the data allows, and leaves the rest to others.

// choosy is the packing of such kernels.
type choosy interface {
	packing
	// tries reports whether the job's product is worth an attempt, and chooseBlocking is newBlocking for it.
	tries() bool
	chooseBlocking(threads, room int) blocking
	// firstOfASuits tries a little of a, before a whole block of b is packed in vain.
	firstOfASuits() bool
	// prepareAndJudgeB readies the current block of b, and reports whether any block of a
	// could be multiplied by it.
	prepareAndJudgeB() bool
}

// attempt drives a blocked with choosy kernels.
type attempt struct {
	job *blocked
	// kinds has the fastest first. Data that one gives up on would not suit the next.
	kinds  [2]choosy
	undone []product
}

func newAttempt(b *blocked) *attempt {
	return &attempt{job: b, kinds: [...]choosy{newHalved(b), newPaired(b)}}
}

// multiply returns the products that complete p, for the plain kernels to do in order.
func (a *attempt) multiply(p *product, threads int) []product {
	a.job.p, a.undone = *p, a.undone[:0]
	for _, kind := range a.kinds {
		if kind.tries() {
			return a.multiplyWith(kind, threads)
		}
	}
	a.undone = append(a.undone, *p)
	return a.undone
}

// multiplyWith goes on until it meets a block that does not suit.
func (a *attempt) multiplyWith(kind choosy, threads int) []product {
	j, p := a.job, &a.job.p
	j.begin(p, threads, kind.chooseBlocking(threads, len(j.space.large)), kind)
	j.refused = append(j.refused[:0], make([]atomic.Bool, round.DivUp(p.c.rows, j.rows))...)
	if j.summand = 0; j.aFrom == fromWorkspace && !kind.firstOfASuits() {
		return a.giveUpFrom(0)
	}
	for ; j.summand < p.summands(); j.summand += j.depth {
		for j.col = 0; j.col < p.c.cols; j.col += j.cols {
			if !kind.prepareAndJudgeB() {
				return a.giveUpFrom(j.col)
			}
			// The threads skip each block of a that turns out not to suit.
			if j.run(multiplying); a.leaveRefused() {
				return a.giveUpFrom(j.col + j.cols)
			}
		}
	}
	return nil
}

// leaveRefused leaves undone each stretch of refused blocks, and reports whether there was one.
func (a *attempt) leaveRefused() (some bool) {
	j := a.job
	for first := 0; first < len(j.refused); first++ {
		end := first
		for end < len(j.refused) && j.refused[end].Load() {
			end++
		}
		if end > first {
			a.leave(first*j.rows, j.col, (end-first)*j.rows, j.cols)
			first, some = end, true
		}
	}
	return some
}

// leave notes that a rectangle of c still lacks the current summands.
func (a *attempt) leave(row, col, rows, cols int) {
	j := a.job
	summands := j.p.over(j.summand, j.depth)
	part := summands.sub(row, col, rows, cols)
	part.triangle, part.accumulate = compute.Full, j.current.accumulate
	a.undone = append(a.undone, part)
}

// giveUpFrom leaves undone the current summands from that column on, and all later summands.
func (a *attempt) giveUpFrom(col int) []product {
	p, summand := &a.job.p, a.job.summand
	if col > 0 {
		if summand += a.job.depth; col < p.c.cols {
			a.leave(0, col, p.c.rows, p.c.cols)
		}
	}
	if summand < p.summands() {
		rest := p.over(summand, p.summands())
		rest.accumulate = p.accumulate || summand > 0
		a.undone = append(a.undone, rest)
	}
	return a.undone
}
