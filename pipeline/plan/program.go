package plan

import (
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// Op is what an instruction does.
type Op uint8

// The instructions.
const (
	Load       Op = iota // Dst from Access
	Store                // A to Access, after gathering a window of it in Dst if there is one
	Generate             // Dst is the Randn or Fill Term, seen through Access
	Convert              // Dst is A
	Pointwise            // Dst is Term's operation on A and B
	CheckWhole           // fails unless float64 holds the integers of A, for the Widen Term
	AddUp                // Dst, which is float64, gains A
	Upload               // A goes to the device
	Download             // Dst comes from the device
	Project              // Dst is columns Span of A times those rows of Resident
	Cross                // Total gains Aᵀ·B
	FoldDown             // Total takes in the columns of A
	FoldAcross           // Dst is the state of Term's fold of each row of A
	FoldResult           // Dst is Term, from the states in A
	PanelR               // Dst is the R of A
	PanelQ               // Dst is the Q of A, times B if there is one
)

// Span is a range of rows, columns or units.
type Span struct{ Start, Len int }

// End is the first number after the span.
func (s Span) End() int { return s.Start + s.Len }

// Instruction is one step of a program.
type Instruction struct {
	Op        Op
	Dst, A, B *Register
	Term      *term.Term
	Access    Access
	Span      Span
	Resident  *Resident
	Total     *Total
}

// Register holds a piece of a matrix, of which Layout describes the whole.
type Register struct {
	ID int
	matrix.Layout
	// Offset is from the start of the worker's memory, unless Borrowed is set:
	// the register is then a view of memory that is someone else's.
	Offset   int
	Borrowed bool
	// Kept is set if the register's memory is its own, so that it need not be
	// computed again for the same piece.
	Kept bool
	// Ahead, if not 0, is the number of rows that are loaded, or stored, at once.
	Ahead int
	// Block, if not 0, says that each Block rows of the frame give Cols rows here.
	Block int
	// Device is the register's copy in the worker's device memory, if it has one.
	Device Room

	onHost, onDevice, readsAhead, gathers bool
}

// Piece is the part of the register's matrix that goes with r. A dimension of
// size 1 broadcasts, and r may be wider than the matrix.
func (g *Register) Piece(r matrix.Rect) matrix.Rect {
	switch {
	case g.Block > 0:
		r.Row, r.Rows = r.Row/g.Block*g.Cols, min(r.Rows, g.Cols)
	case g.Rows == 1:
		r.Row, r.Rows = 0, 1
	}
	if g.Cols == 1 {
		r.Col = 0
	}
	r.Cols = min(r.Cols, g.Cols)
	return r
}

func (g *Register) elements() float64 { return float64(g.Rows) * float64(g.Cols) }
func (g *Register) bytes() float64    { return g.elements() * float64(g.DType.Size()) }

// Program computes one rectangle at a time of a Rows×Cols frame.
type Program struct {
	Rows, Cols   int
	Instructions []Instruction
	Registers    []*Register
	// External, if set, is the register that the caller fills or takes.
	External *Register
	// PieceRows and PieceCols bound the rectangles.
	PieceRows, PieceCols int

	slots []slot
}

// Operand is a factor of a product, made by a program in the device's memory.
type Operand struct {
	// Program leaves its result in its External register.
	Program *Program
	// Room is the first of Slots rooms, which are SlotBytes apart.
	Room
	Slots, SlotBytes int
	// Direct is set if the factor is on the device already.
	Direct *Access
}

// Resident is the small factor of a sweep's product, loaded whole beforehand.
type Resident struct {
	Operand
	// Packed is room for the device's own form of it, if Packed.Len is not 0.
	Packed Span
	// Sample is the product that will use it.
	Sample Instruction
}

// Total is a reduction that a pass builds up.
type Total struct {
	// State is the total's bytes within the state of the pass.
	State Span
	// Fold is set for a fold, of Cols columns.
	Fold fold.Fold
	Cols int
	// Sums is the float64 state of a product. Each worker adds panels up in
	// Partial, or on a GPU in DevicePartial, before it moves them there.
	Sums                   matrix.Layout
	Partial, DevicePartial Room
	Triangle               bool
	Results                []Result
}

// Ranks is how many elements of each column the total ranks, if it does.
func (t *Total) Ranks() int {
	top, _ := t.Fold.(fold.Top)
	return top.K
}

// Result is a value that a total gives when it is complete.
type Result struct {
	Term   *term.Term
	Access Access
}

// Totals is the reductions of a pass.
type Totals []*Total

// Bytes is the size of their state.
func (ts Totals) Bytes() int {
	if len(ts) == 0 {
		return 0
	}
	return ts[len(ts)-1].State.End()
}

// layOut gives each total its part of the state. A fold holds at most cols columns at a time.
func (ts Totals) layOut(cols int) {
	var state shelf
	for _, t := range ts {
		t.State.Len = t.Sums.Rows * t.Sums.Cols * 8
		if t.Fold != nil {
			t.State.Len = min(cols, t.Cols) * t.Fold.ColumnBytes()
		}
		t.State.Start = state.take(t.State.Len)
	}
}
