package plan

import (
	"iter"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// Tiled is the pass for one product, C = Left·Rightᵀ. It goes over C in bands of
// columns, and keeps each tile on the device while it sums over K. A unit is one
// run of at most compute.MaxRun terms of one tile.
type Tiled struct {
	M, N, K int
	// Depth is the number of terms in a step.
	Depth int
	// Left is M×K and Right is N×K.
	Left, Right Operand
	// Triangle is set if the factors are the same, and only the tiles on and below
	// the diagonal are computed. Left then has slots only if Right's are too few.
	Triangle bool
	// C has the rooms that tiles are summed in. Its Direct, if set, is the value
	// on the device that takes their place, and then there is no epilogue.
	C Operand
	// Sums, if not empty, is where the host adds up the runs of a tile in float64.
	Sums Room
	// Epilogue takes a finished tile in its External register.
	Epilogue *Program
	// State is the offset of the totals, which cover one band.
	State int
	// Screening is set if most of the product is only estimated.
	Screening *Screening
	// Threads multiply. Storers workers store or search, and then Crew more load; Worker
	// is the first one's memory.
	Threads, Storers, Crew int
	Worker                 Span
}

// TileStep is one product of two slots.
type TileStep struct {
	Unit  int
	Tile  matrix.Rect
	Terms Span
	// Left and Right say where the factors are. On the diagonal of a Triangle they are the same.
	Left, Right SlotUse
	// Each of these is set if the step is the first or the last of its run, tile or band.
	OpensRun, ClosesRun, ClosesTile, ClosesBand bool
	// FirstRun is set for all the steps of a tile's first run.
	FirstRun bool
}

// SlotUse is a piece of an operand in one of its slots.
type SlotUse struct {
	Operand *Operand
	Slot    int
	Piece   matrix.Rect
	// Load is set if the slot does not hold the piece yet.
	Load bool
}

// Diagonal reports whether only the lower triangle of the step's tile is computed.
func (t *Tiled) Diagonal(s TileStep) bool { return t.Triangle && s.Tile.Row == s.Tile.Col }

// StepFlops is the arithmetic of a step.
func (t *Tiled) StepFlops(s TileStep) float64 {
	return term.ProductFlops(s.Tile.Rows, s.Tile.Cols, s.Terms.Len, t.Diagonal(s))
}

func (t *Tiled) flops() float64 { return term.ProductFlops(t.M, t.N, t.K, t.Triangle) }

// grid is the number of tiles down and across, and of steps in each.
func (t *Tiled) grid() (down, across, steps int) {
	return round.DivUp(t.M, t.C.Rows), round.DivUp(t.N, t.C.Cols), round.DivUp(t.K, t.Depth)
}

func (t *Tiled) tiles() int {
	down, across, _ := t.grid()
	if t.Triangle {
		return down * (down + 1) / 2
	}
	return down * across
}

// runTerms is the number of terms in a full run.
func (t *Tiled) runTerms() int {
	if t.K <= compute.MaxRun {
		return t.K
	}
	return compute.MaxRun / t.Depth * t.Depth
}

func (t *Tiled) runs() int  { return round.DivUp(t.K, t.runTerms()) }
func (t *Tiled) units() int { return t.tiles() * t.runs() }

// InsideTile reports whether Sums holds earlier runs of the unit's tile.
func (t *Tiled) InsideTile(unit int) bool { return unit%t.runs() != 0 }

// walk yields the tiles in order, and whether each ends its band. Every other
// band goes upwards, so that the slots still hold its first pieces.
func (t *Tiled) walk(yield func(tile matrix.Rect, closesBand bool) bool) {
	down, across, _ := t.grid()
	for j := range across {
		first := 0
		if t.Triangle {
			first = j
		}
		for n := first; n < down; n++ {
			i := n
			if j%2 == 1 {
				i = down - 1 - (n - first)
			}
			row, col := i*t.C.Rows, j*t.C.Cols
			if !yield(matrix.Rect{Row: row, Col: col, Rows: min(t.C.Rows, t.M-row), Cols: min(t.C.Cols, t.N-col)}, n == down-1) {
				return
			}
		}
	}
}

// Schedule yields the steps of a range of units. It is the one account of the
// order of work, for running, resuming, sharding and predicting traffic.
func (t *Tiled) Schedule(units Span) iter.Seq[TileStep] {
	return func(yield func(TileStep) bool) {
		left, right := newSlotCache(&t.Left), newSlotCache(&t.Right)
		if t.Triangle && t.Left.Slots == 0 {
			left = right
		}
		unit, runs, run := 0, t.runs(), t.runTerms()
		for tile, closesBand := range t.walk {
			if unit+runs <= units.Start {
				unit += runs
				continue
			}
			for start := 0; start < t.K; start, unit = start+run, unit+1 {
				if unit >= units.End() {
					return
				}
				end := min(start+run, t.K)
				for k := start; k < end && unit >= units.Start; k += t.Depth {
					s := TileStep{Unit: unit, Tile: tile, Terms: Span{k, min(t.Depth, end-k)}, OpensRun: k == start, FirstRun: start == 0}
					s.ClosesRun, s.ClosesTile = s.Terms.End() == end, s.Terms.End() == t.K
					s.ClosesBand = s.ClosesTile && closesBand
					s.Right = right.use(matrix.Rect{Row: tile.Col, Col: k, Rows: tile.Cols, Cols: s.Terms.Len})
					if s.Left = s.Right; t.Diagonal(s) {
						s.Left.Load = false
					} else {
						s.Left = left.use(matrix.Rect{Row: tile.Row, Col: k, Rows: tile.Rows, Cols: s.Terms.Len})
					}
					if !yield(s) {
						return
					}
				}
			}
		}
	}
}

// slotCache follows what an operand's slots hold. The oldest piece goes first.
type slotCache struct {
	operand *Operand
	slots   map[matrix.Rect]int
	pieces  []matrix.Rect
	next    int
}

func newSlotCache(o *Operand) *slotCache {
	return &slotCache{operand: o, slots: map[matrix.Rect]int{}, pieces: make([]matrix.Rect, o.Slots)}
}

func (c *slotCache) use(piece matrix.Rect) SlotUse {
	slot, held := c.slots[piece]
	if c.operand.Direct != nil {
		held = true
	}
	if !held {
		slot, c.next = c.next, (c.next+1)%len(c.pieces)
		delete(c.slots, c.pieces[slot])
		c.slots[piece], c.pieces[slot] = slot, piece
	}
	return SlotUse{Operand: c.operand, Slot: slot, Piece: piece, Load: !held}
}

// loads is about how many times each operand is loaded.
func (t *Tiled) loads() (left, right float64) {
	down, across, steps := t.grid()
	left, right = float64(across), float64(down)
	if t.Triangle {
		left, right = float64(down-1)/2, float64(down+1)/2
	}
	if t.Right.Slots >= steps {
		right = 1
	}
	if t.Left.Slots >= down*steps {
		left = 1
	} else if t.Left.Slots == 0 {
		left = 0
	}
	return left, right
}

// countLoads is loads made exact by following the schedule, unless that is long.
func (t *Tiled) countLoads() (left, right float64) {
	if _, _, steps := t.grid(); t.tiles()*steps > 1<<16 {
		return t.loads()
	}
	for s := range t.Schedule(Span{Len: t.units()}) {
		if s.Left.Load {
			left += float64(s.Left.Piece.Rows) * float64(s.Terms.Len)
		}
		if s.Right.Load {
			right += float64(s.Right.Piece.Rows) * float64(s.Terms.Len)
		}
	}
	return left / float64(t.M) / float64(t.K), right / float64(t.N) / float64(t.K)
}
