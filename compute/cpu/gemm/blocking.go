package gemm

import (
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
	fromB                       // for a triangle, where a is b: b's packed block serves for both
)

const (
	// fewUses is the most tiles that may read a word where it lies. For more, packing pays.
	fewUses = 3
	// leastDepth bounds rounding: the sums of the blocks are added to c one after another,
	// and even compute.MaxSubtotal summands must make no more than compute.MaxBlock of those.
	leastDepth = compute.MaxSubtotal / compute.MaxBlock
	// stridedBytes is how far apart the summands in a block of an unpacked factor may
	// lie before they evict each other and defeat the prefetcher.
	stridedBytes = 256 << 10
	// biasCols is the most columns in a block of a byte product.
	biasCols = 16384
)

// blocking is how a product is cut. A block is depth summands of rows×cols of c.
type blocking struct {
	kernels            [][]func(*kernel.Args) // as Family.Tiles
	aFrom, bFrom       source
	tileRows, tileCols int
	aLayout, bLayout   panels // in the workspace
	rows, cols, depth  int
	colUnit            int // threads share out the columns of b in multiples of this
	aBytes, bBytes     int // packed size of a block
	biasBytes          int
}

// newBlocking fits a block of a for each thread, and one of b, into room bytes.
func newBlocking(p *product, threads, room int) blocking {
	m, n := p.c.rows, p.c.cols
	b := blocking{kernels: p.Tiles, tileRows: tileHeight(p.Family, m)}
	if p.distance {
		b.kernels = p.Distances
	}
	if p.a.packed.data != nil {
		b.tileRows = p.a.packed.height
	}
	b.tileCols = len(p.Tiles[b.tileRows/p.Lanes-1])
	b.chooseSources(p)
	steps := b.chooseDepth(p)
	rowBytes := steps * p.Word
	if b.aFrom == fromB && packedPanels(p.Family, b.tileRows, steps).bytes(n) > room {
		b.aFrom = fromWorkspace
	}

	// While all of both factors stay in the cache, a large block of a gains nothing.
	aRoom := p.Cache
	if max(m, n)*rowBytes <= p.Cache && steps >= 2*leastDepth {
		aRoom = 0
	}
	b.rows = evenly(m, aRoom/rowBytes, b.tileRows)
	if b.aFrom == fromWorkspace {
		b.aLayout = packedPanels(p.Family, b.tileRows, steps)
		// Shallow panels are mostly padding, which must leave room for b.
		b.rows = evenly(m, min(b.rows, room/threads*2/3/b.aLayout.panelStep*b.tileRows), b.tileRows)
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
	if b.colUnit = b.bLayout.height; b.bFrom == fromOperand {
		b.colUnit = b.tileCols
	}
	return b
}

// chooseSources leaves a factor unpacked if kernels can read it at speed where it lies,
// or if too few tiles read it to repay the copy.
func (b *blocking) chooseSources(p *product) {
	m, n, size := p.c.rows, p.c.cols, p.size()
	switch {
	case p.b.rowMajor(size) && p.summands()%p.Summands == 0 && (p.b.colStep == size || !p.ofBytes()):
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
	case p.triangle != compute.Full && b.bFrom == fromWorkspace && n*min(p.summands(), p.Depth)*p.Word <= 3*p.Cache:
		b.aFrom = fromB
	}
}

// scattered reports whether columns are pages apart and too many for the cache, so
// that reading a few words of each would wait for memory every time.
func (g grid) scattered() bool { return g.colStep > 4<<10 && g.colStep*g.cols > 2<<20 }

// readsAInPlace reports whether a is best left unpacked. Kernels load whole vectors of
// its rows, so the caller must see that the last one stays inside a.
func readsAInPlace(p *product) bool {
	return !p.ofBytes() && p.a.packed.data == nil && p.a.rowStep == p.Word && p.c.cols <= fewUses*len(p.Tiles[p.Vectors-1])
}

// chooseDepth returns the steps in a block.
func (b *blocking) chooseDepth(p *product) int {
	limit := p.Depth
	if b.aFrom == fromOperand && !p.uniform {
		limit = min(limit, stridedBytes/p.a.colStep)
	}
	if b.bFrom == fromOperand && !p.uniform {
		limit = min(limit, stridedBytes/p.b.colStep)
	}
	steps := min(p.steps(), evenly(p.steps(), max(limit, leastDepth), p.Lanes))
	b.depth = steps * p.Summands
	return steps
}

// fitPackedB sizes the panels and the blocks of b. A panel holds whole vectors and whole tiles.
func (b *blocking) fitPackedB(p *product, steps, room, threads int) {
	height := p.Lanes
	for height%b.tileCols != 0 {
		height += p.Lanes
	}
	if b.aFrom == fromB {
		height = b.tileRows
	} else if threads == 1 && b.rows >= p.c.rows {
		// With one block of a, each block of b is read once, just after it is packed.
		// So it should still be in the cache then.
		room = min(room, p.Cache/2)
	}
	b.bLayout = packedPanels(p.Family, height, steps)
	b.cols = evenly(b.cols, room/b.bLayout.panelStep*height, height)
	if p.ofBytes() {
		b.cols = min(b.cols, round.Down(biasCols, height))
	}
	b.bBytes = b.bLayout.bytes(b.cols)
}
