package gemm

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cpu/kernel"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// newPairedBlocking is newBlocking for paired kernels, which read nothing in place.
func newPairedBlocking(p *product, threads, room int) blocking {
	m, n, k := p.c.rows, p.c.cols, p.Pairing
	b, form := blocking{depth: pairedDepth(p.Family, p.summands()), colUnit: p.Lanes}, &k.Panels
	if p.triangle != compute.Full {
		// If all of b fits in the room, it serves as a too. That is worth blocks of as
		// little as half the depth. Two turns allow for padding and the extra steps.
		if steps := room/(round.Up(n, p.Lanes)*p.Word) - 2*kernel.PairedTurn; steps >= k.Depth/2 {
			b.depth = min(b.depth, evenly(p.summands(), steps*p.Summands, p.Lanes*p.Summands))
		}
	}
	b.aLayout = pairedPanels(p.Family, b.depth)
	b.bLayout = b.aLayout
	switch {
	case p.triangle != compute.Full && b.bLayout.bytes(n) <= room:
		b.aFrom = fromB
	case p.b.balanced.data != nil && p.triangle == compute.Full:
		b.bFrom = fromPack
	case p.b.colStep == p.Word && !p.ofBytes():
		form = &k.Rows
	}
	if p.a.balanced.data != nil && p.triangle == compute.Full {
		b.aFrom = fromPack
	}
	// A short tile of a can stay in the first-level cache while it meets all of b, if c stays in the second.
	const firstLevel, streamedSteps = 36 << 10, 448
	rowBytes, aRoom, tallest := b.depth*p.size(), k.Cache, len(form.Cols)
	if tallest*p.Lanes*rowBytes <= firstLevel && m*n*p.Word <= k.Cache && threads == 1 {
		aRoom = 0
	} else if b.depth < streamedSteps*p.Summands { // the processor is slow to start prefetching four panels
		tallest = min(tallest, 3)
	}
	vectors := pairedVectors(form, round.DivUp(m, p.Lanes), tallest)
	b.kernels, b.tileRows, b.tileCols = form.ByWidth, vectors*p.Lanes, form.Cols[vectors-1]
	b.rows, b.cols = evenly(m, aRoom/rowBytes, b.tileRows), n
	if b.aFrom == fromWorkspace {
		b.aBytes = b.aLayout.bytes(b.rows)
	}
	if room -= threads * b.aBytes; b.aFrom != fromB && threads == 1 && b.rows >= m {
		// As in fitPackedB.
		room = k.Cache / 4
	}
	switch {
	case b.bFrom == fromPack:
		return b
	case form == &k.Rows:
		b.cols = evenly(n, room/(kernel.PairedRow*p.Word)-kernel.MaxCols, b.tileCols)
		b.bLayout, b.colUnit = pairedRows(p.Family, b.cols), b.tileCols // rows have no panels to keep whole
	default:
		b.cols = evenly(n, room/b.bLayout.panelStep*p.Lanes, p.Lanes)
	}
	b.bBytes = b.bLayout.bytes(b.cols)
	return b
}

// pairedVectors chooses the height of a tile, up to the tallest, that covers a c of that many
// vectors in the fewest instructions for each column. Those are what limits speed when
// two threads share a core.
func pairedVectors(form *kernel.Form, vectors, tallest int) (best int) {
	// For each column and for each vector, a tile has loads as well as arithmetic. Loads
	// of a count for more, as they come from a further cache.
	instructions := func(v int) int { return (4*v+3)*form.Cols[v-1] + 5*v }
	least := math.Inf(1)
	for v := 1; v <= min(vectors, tallest); v++ {
		sum := vectors / v * instructions(v)
		if vectors%v != 0 {
			sum += instructions(vectors % v)
		}
		if each := float64(sum) / float64(form.Cols[v-1]); each < least {
			best, least = v, each
		}
	}
	return best
}
