package plan

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// WindowPad is the rows between the columns of a window that is gathered. Without
// them all would fall in the same cache sets.
const WindowPad = 16

// slot is memory that registers of one size use in turn.
type slot []*Register

// assignSlots lets registers share memory, so that a panel stays in the cache.
func (p *Program) assignSlots() {
	lastUse := make([]int, len(p.Registers))
	for i, in := range p.Instructions {
		for _, g := range [...]*Register{in.Dst, in.A, in.B} {
			if g != nil {
				lastUse[g.ID] = i
			}
		}
	}
	assigned := make([]bool, len(p.Registers))
	private := func(g *Register) bool { return g.Kept || g.readsAhead || g.gathers || g == p.External }
	for _, g := range p.Registers {
		switch {
		case g.Borrowed || !g.onHost: // it needs no slot
			assigned[g.ID] = true
		case private(g):
			assigned[g.ID], p.slots = true, append(p.slots, slot{g})
		}
	}
	for i, in := range p.Instructions {
		g := in.Dst
		if g == nil || assigned[g.ID] || g.onDevice && in.Op == Project {
			continue
		}
		assigned[g.ID] = true
		free := slices.IndexFunc(p.slots, func(s slot) bool {
			last := s[len(s)-1]
			inPlace := in.Op == Pointwise && last.Layout == g.Layout && lastUse[last.ID] == i
			sameSize := last.Rows == g.Rows && last.Cols == g.Cols && last.DType.Size() == g.DType.Size()
			return !private(last) && sameSize && last.Block == g.Block && (inPlace || lastUse[last.ID] < i)
		})
		if free < 0 {
			free, p.slots = len(p.slots), append(p.slots, nil)
		}
		p.slots[free] = append(p.slots[free], g)
	}
}

// layOut sizes the program for rectangles of up to rows×cols, and places its
// registers in a worker's memory.
func (p *Program) layOut(rows, cols int, worker *shelves) {
	p.PieceRows, p.PieceCols = rows, cols
	for _, s := range p.slots {
		piece := s[0].Piece(matrix.Rect{Rows: max(rows, s[0].Ahead), Cols: cols})
		if s[0].gathers {
			piece.Rows += WindowPad
		}
		offset := worker.host.take(piece.Rows * piece.Cols * s[0].DType.Size())
		for _, g := range s {
			g.Offset = offset
		}
	}
	for _, g := range p.Registers {
		if g.onDevice {
			piece := g.Piece(matrix.Rect{Rows: rows, Cols: cols})
			g.Device.Layout = aligned(g.DType, piece.Rows, piece.Cols, g.Order, compute.TileAlign)
			g.Device.Offset = worker.device.take(g.Device.Span())
		}
	}
}

// layOutStrips sizes the program to go over a tile in strips of whole lines, if
// those have no more than that many elements. It returns a worker's bytes.
func (p *Program) layOutStrips(tile matrix.Layout, elements int) int {
	rows, cols := tile.Strip(elements)
	var worker shelves
	p.layOut(rows, cols, &worker)
	return int(worker.host)
}

// stripElements is the size of a strip: enough for long requests, little enough
// for a core's cache.
func (b *budget) stripElements() int {
	elements := 128 << 10
	if !b.Device.Shared {
		elements = 1 << 20
	}
	return max(16, min(elements, b.arena/(128*b.crew)))
}
