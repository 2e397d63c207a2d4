package gemm

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cpu/kernel"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// source is where kernels read a factor from.
type source uint8

const (
	fromWorkspace source = iota // packed block by block
	fromOperand                 // where it lies
	fromPack                    // as Pack left it
	fromB                       // a triangle's a is its packed b
)

const (
	// fewUses is how many tiles may read a word before packing it pays.
	fewUses = 3
	// leastDepth keeps a sum of compute.MaxRun terms to compute.MaxBlock blocks.
	leastDepth = compute.MaxRun / compute.MaxBlock
	// stridedBytes is how far apart the terms in a block of an unpacked factor may
	// lie before they evict each other and defeat the prefetcher.
	stridedBytes = 256 << 10
	// biasCols is the most columns in a block of a byte product.
	biasCols = 16384
)

// blocking is how a product is cut. A block is depth terms of rows×cols of c.
type blocking struct {
	paired             *kernel.Form // of b, or nil for plain kernels
	inRows             bool         // that form is Rows
	aFrom, bFrom       source
	tileRows, tileCols int
	aLayout, bLayout   panels // in the workspace
	rows, cols, depth  int
	aBytes, bBytes     int // packed size of a block
	biasBytes          int
}

// newBlocking fits a block of a for each thread, and one of b, into room bytes.
func newBlocking(p *product, threads, room int) blocking {
	m, n := p.c.rows, p.c.cols
	b := blocking{tileRows: tileHeight(p.Family, m)}
	if p.a.packed.data != nil {
		b.tileRows = p.a.packed.height
	}
	b.tileCols = len(p.Tiles[b.tileRows/p.Lanes-1])
	b.chooseSources(p)
	steps := b.chooseDepth(p)
	rowBytes := steps * p.Word

	// While all of both factors stay in the cache, a large block of a gains nothing.
	aRoom := p.Cache
	if max(m, n)*rowBytes <= p.Cache && steps >= 2*leastDepth {
		aRoom = 0
	}
	b.rows = evenly(m, aRoom/rowBytes, b.tileRows)
	if b.aFrom == fromWorkspace {
		b.aLayout = packedPanels(p.Family, b.tileRows, steps)
		b.aBytes = b.aLayout.bytes(b.rows)
	}

	b.cols = n
	if p.ofBytes() {
		b.cols = evenly(n, biasCols, b.tileCols)
		b.biasBytes = biasCols * p.Word
	}
	switch b.bFrom {
	case fromOperand:
		b.tileCols = evenly(n, b.tileCols, 1)
	case fromPack:
		b.bLayout = p.b.packed
	default:
		b.fitPackedB(p, steps, room-threads*b.aBytes-b.biasBytes, threads)
	}
	return b
}

// newPairedBlocking is newBlocking for paired kernels, which read nothing in place.
func newPairedBlocking(p *product, threads, room int) blocking {
	m, n, k := p.c.rows, p.c.cols, p.Pairing
	b := blocking{paired: &k.Panels, depth: pairedDepth(p.Family, p.terms())}
	if p.triangle != compute.Full {
		// Packing once for both factors is worth somewhat shorter blocks.
		if steps := room/(round.Up(n, p.Lanes)*p.Word) - 2*kernel.PairedTurn; steps >= k.Depth/2 {
			b.depth = min(b.depth, evenly(p.terms(), steps*p.Terms, p.Lanes*p.Terms))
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
		b.paired, b.inRows = &k.Rows, true
	}
	if p.a.balanced.data != nil && p.triangle == compute.Full {
		b.aFrom = fromPack
	}
	vectors := pairedVectors(b.paired, round.DivUp(m, p.Lanes))
	b.tileRows, b.tileCols = vectors*p.Lanes, b.paired.Cols[vectors-1]
	b.rows, b.cols = evenly(m, k.Cache/(b.depth*p.size()), b.tileRows), n
	if b.aFrom == fromWorkspace {
		b.aBytes = b.aLayout.bytes(b.rows)
	}
	if room -= threads * b.aBytes; b.aFrom != fromB && threads == 1 && b.rows >= m {
		// With one block of a, each block of b is read only while it is fresh.
		room = k.Cache / 4
	}
	switch {
	case b.bFrom == fromPack:
		return b
	case b.inRows:
		b.cols = evenly(n, room/(kernel.PairedRow*p.Word)-kernel.MaxCols, b.tileCols)
		b.bLayout = pairedRows(p.Family, b.cols)
	default:
		b.cols = evenly(n, room/b.bLayout.panelStep*p.Lanes, p.Lanes)
	}
	b.bBytes = b.bLayout.bytes(b.cols)
	return b
}

// pairedVectors is the height of tile that covers so many vectors in the fewest cycles.
func pairedVectors(form *kernel.Form, vectors int) (best int) {
	cycles := func(v int) int { return max(v*form.Cols[v-1], 3*(v+form.Cols[v-1])*6/10) } // for arithmetic, or loads
	least := math.Inf(1)
	for v := 1; v <= min(vectors, len(form.Cols)); v++ {
		sum := vectors / v * cycles(v)
		if vectors%v != 0 {
			sum += cycles(vectors % v)
		}
		// Squarer tiles take fewer instructions, which counts on a shared core.
		if each := float64(sum) / float64(form.Cols[v-1]) * (1 + 0.5/float64(v) + 0.5/float64(form.Cols[v-1])); each < least {
			best, least = v, each
		}
	}
	return best
}

func (b *blocking) chooseSources(p *product) {
	m, n, size := p.c.rows, p.c.cols, p.size()
	switch {
	case p.b.rowMajor(size) && p.terms()%p.Terms == 0 && (p.b.colStep == size || !p.ofBytes()):
		b.bFrom = fromOperand
	case p.b.packed.data != nil:
		b.bFrom = fromPack
	case !p.ofBytes() && (m <= fewUses*b.tileRows && !p.b.scattered() || p.b.colStep <= 4*cacheLine):
		b.bFrom = fromOperand
	}
	switch {
	case p.ofBytes():
	case p.a.packed.data != nil:
		b.aFrom = fromPack
	case readsAInPlace(p) && (m%p.Lanes == 0 || p.overrun):
		b.aFrom = fromOperand
	case p.triangle != compute.Full && b.bFrom == fromWorkspace && n*min(p.terms(), p.Depth)*p.Word <= 3*p.Cache:
		b.aFrom = fromB
	}
}

// scattered reports whether columns are pages apart and too many for the cache, so
// that reading a few words of each would wait for memory every time.
func (g grid) scattered() bool { return g.colStep > 4<<10 && g.colStep*g.cols > 2<<20 }

// readsAInPlace reports whether a is best left unpacked. Only whole vectors can be.
func readsAInPlace(p *product) bool {
	return !p.ofBytes() && p.a.packed.data == nil && p.a.rowStep == p.Word && p.c.cols <= fewUses*len(p.Tiles[p.Vectors-1])
}

// chooseDepth returns the steps in a block.
func (b *blocking) chooseDepth(p *product) int {
	limit := p.Depth
	if b.aFrom == fromOperand {
		limit = min(limit, stridedBytes/p.a.colStep)
	}
	if b.bFrom == fromOperand {
		limit = min(limit, stridedBytes/p.b.colStep)
	}
	steps := min(p.steps(), evenly(p.steps(), max(limit, leastDepth), p.Lanes))
	b.depth = steps * p.Terms
	return steps
}

func (b *blocking) fitPackedB(p *product, steps, room, threads int) {
	height := p.Lanes
	for height%b.tileCols != 0 {
		height += p.Lanes
	}
	if b.aFrom == fromB {
		height = b.tileRows
	} else if threads == 1 && b.rows >= p.c.rows {
		// With one block of a, each block of b is read only while it is fresh.
		room = min(room, p.Cache/2)
	}
	b.bLayout = packedPanels(p.Family, height, steps)
	b.cols = evenly(b.cols, room/b.bLayout.panelStep*height, height)
	if p.ofBytes() {
		b.cols = min(b.cols, round.Down(biasCols, height))
	}
	b.bBytes = b.bLayout.bytes(b.cols)
}
