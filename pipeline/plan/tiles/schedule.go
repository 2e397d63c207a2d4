package tiles

import (
	"iter"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// Step is one product of two slots.
type Step struct {
	Unit, Part int
	Tile       matrix.Rect
	// Uses says where each factor is. On the Diagonal of a triangle they are the same,
	// and only the lower half of the tile is computed.
	Uses     [2]Use
	Diagonal bool
	// Each of these is set if the step is the first or the last of its unit, tile, band or part.
	OpensUnit, ClosesUnit, ClosesTile, ClosesBand, ClosesPart bool
}

// Use is a piece of a factor in one of a side's slots.
type Use struct {
	Side  Side
	Slot  int
	Piece matrix.Rect
	// Load is set if the slot does not hold the piece yet.
	Load bool
}

// Flops is the arithmetic of the step.
func (s Step) Flops() float64 {
	return term.ProductFlops(s.Tile.Rows, s.Tile.Cols, s.Uses[Left].Piece.Cols, s.Diagonal)
}

// Schedule yields the steps of the units from first up to end that fall to a device. It is the
// one account of the order of work, for running, resuming, sharing and predicting traffic.
func (g *Grid) Schedule(first, end, device int) iter.Seq[Step] {
	return func(yield func(Step) bool) {
		left, right := g.newSlotCache(Left), g.newSlotCache(Right)
		if g.Slots[Left] == 0 {
			left = right
		}
		unit, parts, subtotals, depth := 0, 0, g.subtotals(), g.subtotalDepth()
		for tile, closesBand := range g.walk {
			part := parts
			if closesBand || !g.Banded {
				parts++
			}
			if unit+subtotals <= first || part%g.Devices != device {
				unit += subtotals
				continue
			}
			for start := 0; start < g.K; start, unit = start+depth, unit+1 {
				if unit >= end {
					return
				}
				stop := min(start+depth, g.K)
				for k := start; k < stop && unit >= first; k += g.Depth {
					n := min(g.Depth, stop-k)
					s := Step{Unit: unit, Part: part, Tile: tile, Diagonal: g.diagonal(tile), OpensUnit: k == start, ClosesUnit: k+n == stop, ClosesTile: k+n == g.K}
					s.ClosesBand, s.ClosesPart = s.ClosesTile && closesBand, s.ClosesTile && parts > part
					s.Uses[Right] = right.use(matrix.Rect{Row: tile.Col, Col: k, Rows: tile.Cols, Cols: n})
					if s.Uses[Left] = s.Uses[Right]; s.Diagonal {
						s.Uses[Left].Load = false
					} else {
						s.Uses[Left] = left.use(matrix.Rect{Row: tile.Row, Col: k, Rows: tile.Rows, Cols: n})
					}
					if !yield(s) {
						return
					}
				}
			}
		}
	}
}

// slotCache follows what a side's slots hold. The oldest piece goes first.
type slotCache struct {
	side   Side
	slots  map[matrix.Rect]int
	pieces []matrix.Rect
	next   int
}

func (g *Grid) newSlotCache(side Side) *slotCache {
	return &slotCache{side: side, slots: map[matrix.Rect]int{}, pieces: make([]matrix.Rect, g.Slots[side])}
}

func (c *slotCache) use(piece matrix.Rect) Use {
	slot, there := c.slots[piece]
	if !there {
		slot, c.next = c.next, (c.next+1)%len(c.pieces)
		delete(c.slots, c.pieces[slot])
		c.slots[piece], c.pieces[slot] = slot, piece
	}
	return Use{Side: c.side, Slot: slot, Piece: piece, Load: !there}
}
