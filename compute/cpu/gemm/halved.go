package gemm

import (
	"math"
	"sync/atomic"
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cpu/kernel"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// A product is worth halving from that many summands, and that many uses of each packed word.
const leastHalvedSummands, leastHalvedUses = 32, 40

// halved is the packing for kernel.Halving.
type halved struct {
	job      *blocked
	aMisfits []bool // for each seat, in the block of a that it packed last
	bMisfits atomic.Bool
}

func newHalved(b *blocked) *halved {
	return &halved{job: b, aMisfits: make([]bool, len(b.team.workers))}
}

func (h *halved) tries() bool {
	p := &h.job.p
	m, n := p.c.rows, p.c.cols
	return p.Halving != nil && !p.uniform && p.summands() >= leastHalvedSummands && m*n >= leastHalvedUses*(m+n) &&
		p.b.mayHalve() && p.a.mayHalve()
}

// mayHalve looks at a few elements, which is enough to turn away most data.
func (g grid) mayHalve() bool {
	const looks = 16
	var low uint16
	for i := range looks {
		low |= *(*uint16)(g.at(i*g.rows/looks, i*g.cols/looks))
	}
	return low == 0
}

func (*halved) steps(summands int) int { return round.DivUp(summands, 2) }

func (h *halved) chooseBlocking(threads, room int) blocking {
	p := &h.job.p
	m, n, tiles := p.c.rows, p.c.cols, p.Halving.Tiles
	b := blocking{kernels: tiles, tileRows: min(len(tiles)*p.Lanes, round.Up(m, p.Lanes)), tileCols: len(tiles[0])}
	b.depth = min(p.summands(), evenly(p.summands(), 2*p.Depth, 2*p.Lanes))
	steps := h.steps(b.depth)
	b.aLayout = packedPanels(p.Family, b.tileRows, steps)
	b.rows = evenly(m, min(p.Cache, room/threads/2)/b.aLayout.panelStep*b.tileRows, b.tileRows)
	if p.triangle != compute.Full && b.aLayout.bytes(n) <= room {
		b.aFrom, b.bLayout, b.cols, b.colUnit, b.bBytes = fromB, b.aLayout, n, b.tileRows, b.aLayout.bytes(n)
		return b
	}
	b.aBytes = b.aLayout.bytes(b.rows)
	if room -= threads * b.aBytes; threads == 1 && b.rows >= m { // as in fitPackedB
		room = min(room, p.Cache/4)
	}
	if p.b.colStep == p.Word {
		rowStep := packedPanels(p.Family, 1, steps).panelStep
		b.cols, b.colUnit = evenly(n, room/rowStep, b.tileCols), b.tileCols
		b.bLayout = panels{height: b.cols, panelStep: b.cols * rowStep, rowStep: rowStep, step: p.Word}
	} else {
		b.bLayout = packedPanels(p.Family, p.Lanes, steps)
		b.cols, b.colUnit = evenly(n, room/b.bLayout.panelStep*p.Lanes, p.Lanes), p.Lanes
	}
	b.bBytes = b.bLayout.bytes(b.cols)
	return b
}

func (*halved) firstOfASuits() bool { return true } // tries has looked

func (h *halved) prepareAndJudgeB() bool {
	h.job.beginB()
	h.bMisfits.Store(false)
	h.job.run(preparingB)
	return !h.bMisfits.Load()
}

func (*halved) prepacked(*factor, int) panels { panic("gemm: halved factors are never packed ahead") }

func (h *halved) packA(seat int, dst panels, src grid) { h.aMisfits[seat] = !h.pack(seat, dst, src) }

func (h *halved) packB(seat int, dst panels, src grid) {
	if !h.bMisfits.Load() && !h.pack(seat, dst, src) {
		h.bMisfits.Store(true)
	}
}

func (h *halved) accepts(seat int) bool { return h.job.aFrom == fromB || !h.aMisfits[seat] }

// pack fills panels or rows, and reports whether all the numbers fit.
func (h *halved) pack(seat int, dst panels, src grid) bool {
	w, k, steps := h.job.team.workers[seat], h.job.p.Family, h.steps(src.cols)
	move := &w.halving
	move.Misfits = 0
	narrow := func(to unsafe.Pointer, rowStep int, rows grid) {
		move.Dst, move.DstStep, move.Lines, move.Len = to, rowStep, rows.rows, rows.cols*k.Word/2
		move.Src, move.SrcStep, move.Ahead = rows.data, rows.rowStep, 2*rows.rowStep
		k.Halving.Narrow(move)
	}
	switch {
	case dst.step == k.Word:
		narrow(dst.data, dst.rowStep, src)
	case src.rowStep == k.Word:
		const linesAhead = 8
		*move = kernel.Move{
			Dst: dst.data, DstStep: dst.step, PanelStep: dst.panelStep, Lines: src.cols / 2, Len: src.rows * k.Word,
			Src: src.data, SrcStep: src.colStep, Ahead: linesAhead * src.colStep,
		}
		if k.Halving.Deal(move); src.cols%2 != 0 {
			return dealLastHalf(dst, src) && move.Misfits == 0
		}
	default:
		rowStep := packedPanels(k, 1, steps).panelStep
		for row := 0; row < src.rows; row += k.Lanes {
			rows := src.sub(row, 0, k.Lanes, src.cols)
			narrow(start(w.mirror), rowStep, rows)
			clear(w.mirror[rows.rows*rowStep : k.Lanes*rowStep])
			w.transpose(k, dst.at(row, 0), dst.step, grid{start(w.mirror), k.Lanes, steps, rowStep, k.Word})
		}
	}
	return move.Misfits == 0
}

// dealLastHalf fills the last step of dst from a summand that has no other beside it.
func dealLastHalf(dst panels, src grid) (fits bool) {
	fits = true
	for row := range round.Up(src.rows, kernel.MaxVector/4) {
		var bits uint32
		if row < src.rows {
			bits = *(*uint32)(src.at(row, src.cols-1))
		}
		size := math.Float32frombits(bits << 1 >> 1)
		fits = fits && bits<<16 == 0 && !(size > 0 && size < kernel.LeastHalved)
		*(*uint32)(dst.at(row, src.cols/2)) = bits >> 16
	}
	return fits
}
