package gemm

import (
	"sync/atomic"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// claimCycles is about the work in one chunk of columns: enough to outweigh claiming it.
const claimCycles = 60_000

// blocked multiplies block by block. The threads pack a block of b together. The work
// on it is then cut into bands: a block of a times the block of b, or times a share of
// its columns if there are more threads than blocks of a. A thread takes the next band,
// packs that block of a into its own second-level cache, and claims the band's columns a
// chunk at a time. With no band left to start, it helps with another thread's.
type blocked struct {
	team  *team
	space workspace

	p product
	blocking
	packing packing
	threads int
	shares  int    // bands for each block of a
	room    []byte // each thread's block of a, then the block of b, then its bias

	summand, col int   // where the current block of b starts
	current      block // the product with that block of b; each band adds its own a
	phase        phase
	chunk        int // columns in a claim
	tickets      tickets
	refused      []atomic.Bool // in an attempt, marks the blocks of a that did not suit the current block of b
}

// packing is how one kind of kernel wants its factors. Threads call packA, packB and
// accepts at the same time, each with its own seat in the team.
type packing interface {
	// steps is the kernel's steps for a block of that many summands.
	steps(summands int) int
	// prepacked is what Pack made of the current summands of a factor, from a row on.
	prepacked(f *factor, row int) panels
	packA(seat int, dst panels, src grid)
	packB(seat int, dst panels, src grid)
	// accepts reports whether to multiply the thread's block of a by the current block of b.
	accepts(seat int) bool
}

// phase is what the threads do to a block of b.
type phase bool

const preparingB, multiplying phase = true, false

// blockOfA names a block by where it starts.
type blockOfA struct{ row, summand int }

func (j *blocked) begin(p *product, threads int, b blocking, kind packing) {
	j.p, j.threads, j.blocking, j.packing = *p, threads, b, kind
	j.shares = round.DivUp(threads, round.DivUp(p.c.rows, j.rows))
	j.room = j.space.take(threads*j.aBytes + j.bBytes + j.biasBytes)
	for _, w := range j.team.workers[:threads] {
		w.lastA = blockOfA{row: -1}
	}
}

// beginB moves on to the block of b at j.summand and j.col. It packs nothing.
func (j *blocked) beginB() {
	p := &j.p
	b := p.b.grid.sub(j.col, j.summand, j.cols, j.depth)
	j.current = block{
		Family: p.Family, c: p.c.sub(0, j.col, p.c.rows, j.cols), steps: j.packing.steps(b.cols),
		kernels: j.kernels, tileRows: j.tileRows, tileCols: j.tileCols,
		accumulate: p.accumulate || j.summand > 0, triangle: p.triangle, diagonal: j.col,
	}
	shared := j.room[j.threads*j.aBytes:]
	switch j.bFrom {
	case fromOperand:
		j.current.b = inPlace(p.Family, b, p.c.cols)
	case fromPack:
		j.current.b = j.packing.prepacked(&p.b, j.col)
	default:
		j.current.b = j.bLayout
		j.current.b.data = start(shared)
	}
	if j.biasBytes > 0 {
		j.current.bias = start(shared[j.bBytes:])
	}
}

// run has the threads go through one phase of the current block of b.
func (j *blocked) run(phase phase) {
	j.phase = phase
	j.tickets.reset()
	unit, cols := j.colUnit, j.current.c.cols
	switch {
	case phase == preparingB:
		const runBytes = 2048 // long enough for the processor to prefetch
		j.chunk = evenly(cols, min(runBytes/j.p.size(), cols/j.threads), unit)
	case j.threads == 1:
		j.chunk = cols
	default:
		j.chunk = round.Up(1+claimCycles*2*j.p.Lanes/(j.rows*j.current.steps), unit)
	}
	j.team.run(j, j.threads)
}

func (j *blocked) work(w *worker, seat int) {
	if j.phase == preparingB {
		j.prepareB(w, seat)
		return
	}
	for index := j.tickets.next(); j.row(index) < j.p.c.rows; index = j.tickets.next() {
		if first, end := j.columns(index); first < end {
			w.claim.Store(claim{index, first}.encode())
			j.multiplyBand(w, seat, &w.claim, index)
		}
	}
	for other, index := j.slowest(seat); other != nil; other, index = j.slowest(seat) {
		j.multiplyBand(w, seat, &other.claim, index)
	}
	w.claim.Store(0)
}

func (j *blocked) prepareB(w *worker, seat int) {
	cols := j.current.c.cols
	for col := j.tickets.next() * j.chunk; col < cols; col = j.tickets.next() * j.chunk {
		end := min(col+j.chunk, cols)
		if j.bFrom == fromWorkspace {
			dst := j.current.b
			dst.data = dst.at(col, 0)
			j.packing.packB(seat, dst, j.p.b.grid.sub(j.col+col, j.summand, end-col, j.depth))
		}
		if j.biasBytes > 0 {
			w.findBias(&j.current, col, end)
		}
	}
}

// row is where a band's block of a starts.
func (j *blocked) row(index int) int { return index / j.shares * j.rows }

// columns is the range of the current block of b that a band covers. In a triangle,
// that leaves out the columns wholly on the other side of the diagonal.
func (j *blocked) columns(index int) (first, end int) {
	end = j.current.c.cols
	switch diagonal := j.row(index) - j.col; j.p.triangle {
	case compute.Full:
	case compute.Lower:
		end = min(end, diagonal+j.rows)
	case compute.Upper:
		first = max(0, diagonal)
	}
	share := round.Up(round.DivUp(max(0, end-first), j.shares), j.tileCols)
	first += index % j.shares * share
	return first, min(end, first+share)
}

// claim is the progress of a band: its number and the first column not taken.
type claim struct{ index, col int }

const claimColBits = 36

// encode packs a claim into one word, for threads to advance atomically. It never gives
// zero, which stands for no band.
func (c claim) encode() uint64 { return uint64(c.index+1)<<claimColBits | uint64(c.col) }

func decodeClaim(bits uint64) claim {
	return claim{int(bits>>claimColBits) - 1, int(bits & (1<<claimColBits - 1))}
}

// slowest finds the band with the most left to do, if helping it is worth
// packing its block of a again.
func (j *blocked) slowest(seat int) (slowest *worker, index int) {
	// If a hundred threads looked at all, they would slow those at work, and then all help the same one.
	const neighbours = 8
	most := j.chunk
	for i := range min(j.threads, neighbours) {
		w := j.team.workers[(seat+i)%j.threads]
		if c := decodeClaim(w.claim.Load()); c.index >= 0 {
			if _, end := j.columns(c.index); end-c.col > most {
				slowest, index, most = w, c.index, end-c.col
			}
		}
	}
	return slowest, index
}

// multiplyBand claims chunks from progress, which may be another thread's, until the band
// has none left. Those of a refused band are claimed too, so that nobody comes to help.
func (j *blocked) multiplyBand(w *worker, seat int, progress *atomic.Uint64, index int) {
	row := j.row(index)
	b := j.current
	b.c, b.diagonal = b.c.sub(row, 0, j.rows, b.c.cols), b.diagonal-row
	b.a = j.prepareA(w, seat, row)
	_, end := j.columns(index)
	refused := !j.packing.accepts(seat)
	if refused {
		j.refused[row/j.rows].Store(true)
	}
	for {
		bits := progress.Load()
		c := decodeClaim(bits)
		if c.index != index || c.col >= end {
			return
		}
		if progress.CompareAndSwap(bits, bits+uint64(j.chunk)) && !refused {
			b.multiply(&w.args, c.col, min(c.col+j.chunk, end))
		}
	}
}

// prepareA returns the block of a at that row, and packs it unless this thread just has.
func (j *blocked) prepareA(w *worker, seat, row int) panels {
	p := &j.p
	src := p.a.grid.sub(row, j.summand, j.rows, j.depth)
	switch j.aFrom {
	case fromOperand:
		return inPlace(p.Family, src, j.tileRows)
	case fromPack:
		return j.packing.prepacked(&p.a, row)
	case fromB:
		a := j.current.b
		a.data = a.at(row, 0)
		return a
	case fromWorkspace:
	}
	a := j.aLayout
	a.data = start(j.room[seat*j.aBytes:])
	if wanted := (blockOfA{row, j.summand}); w.lastA != wanted {
		w.lastA = wanted
		j.packing.packA(seat, a, src)
	}
	return a
}
