// Package program is what the planner writes and the pipeline runs: short lists of
// instructions that compute one rectangle of a matrix at a time, in registers.
package program

import (
	"github.com/gemmbatch/gemmbatch/compute/kernels"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// Opcode is what an instruction does. A is its first source, and B its second.
type Opcode uint8

// The opcodes.
const (
	Load       Opcode = iota + 1 // Dst from Access
	Store                        // A to Access, after gathering a window of it in Dst if there is one
	Append                       // the sources' rows to Table at Access, after gathering a window of them in Dst; or their matches, by way of Total if there is one
	Generate                     // Dst is the Fill or Generate Term, seen through Access
	Convert                      // Dst is A
	CheckWhole                   // fails unless float64 holds A, which is Term seen through Access
	Map                          // Dst is Term's map of the sources
	AddUp                        // Dst, which is float64, gains A, or becomes A if Span starts at 0
	Insert                       // the part of Dst that starts at Access's row and column is A
	Resolve                      // Dst is the rows that the index A means to the Take Term
	Take                         // Dst is the rows A of the table at Access, or else of Term's generator. B is a buffer, and any next source is room to sort A
	Diagonal                     // Dst is the diagonal of such a table
	Upload                       // Dst, on the device, is A
	Download                     // Dst, on the host, is A
	Project                      // Dst is columns Span of A times those rows of Resident
	Cross                        // Total gains Bᵀ·A, by way of Dst, its Subtotal
	AddRows                      // Total gains each row of B, in the column that A labels it with
	FoldDown                     // Total takes in the columns of A
	FoldAcross                   // Dst is the state of Term's fold of each row of A
	Screen                       // Dst is the same for a product of the panel A and Resident, by Search. B and the next source are room for that
	FoldResult                   // Dst is Term, from the states in A
	Best                         // Dst is Term, a ranking, of each row of A. Any B is room for that
	Rank                         // Total takes in what Chain makes of the product that A has room for, and of the other sources
	PanelR                       // Dst is the R of A
	PanelQ                       // Dst is the Q of A, times B if there is one
	Absorb                       // Total, whose Form is a qr.Running, takes in the sources side by side
)

// RequestBytes are copied from the page cache in the time of one request.
const RequestBytes = 16 << 10

// Span is a range of rows, columns, bytes or units.
type Span struct{ Start, Len int }

// End is the first number after the span.
func (s Span) End() int { return s.Start + s.Len }

// Instruction is one step of a program.
type Instruction struct {
	Opcode Opcode
	// Space is where it runs, and has all its registers. An Upload or a Download runs on the Device.
	Space Space
	// Flip says that the registers of a Take or a Diagonal hold the transposes.
	Flip     bool
	Dst      *Register
	Sources  []*Register
	Term     *term.Term
	Access   Access
	Span     Span
	Resident *Resident
	Total    *Total
	Table    *Table
	Chain    []kernels.Link
	Search   *Search
}

// A is the first source.
func (in *Instruction) A() *Register { return in.Sources[0] }

// Register holds a piece of a matrix, of which Layout describes the whole.
type Register struct {
	ID int
	matrix.Layout
	Use Use
	// Offset is from the start of the worker's memory in that Space.
	Space  Space
	Offset int
	// Aligned is set if a GPU's products work on it, and so its lines start at multiples of compute.TileAlign.
	Aligned bool
	// Block, if not 0, says that each Block rows of the frame give Cols rows here.
	Block int
	Position
}

// Position is where a register's matrix lies in the frame.
type Position struct {
	// Row and Col are not 0 for the later parts of a stack.
	Row, Col int
	// AllRows and AllCols are set for a dimension that is not the frame's, so that every piece has all of it.
	AllRows, AllCols bool
}

// Use is how a register has its memory.
type Use uint8

// The uses.
const (
	Passing    Use = iota // other registers have it in turn
	Borrowed              // it is a view of memory that is someone else's
	Kept                  // it is its own, and the same piece is not computed again
	Lasting               // it is its own, and holds a subtotal or a buffer
	ReadsAhead            // it is its own, and a whole window of rows is loaded at once
	Gathers               // it is its own, and a whole window of rows is stored at once
)

// Windowed reports whether the register holds a window of rows.
func (g *Register) Windowed() bool { return g.Use == ReadsAhead || g.Use == Gathers }

// Piece is the part of the register's matrix that goes with the rectangle r of the frame. It may be empty.
func (g *Register) Piece(r matrix.Rect) matrix.Rect { return g.cover(r.Shift(-g.Row, -g.Col)) }

func (g *Register) cover(r matrix.Rect) matrix.Rect {
	switch {
	case g.Block > 0:
		r.Row, r.Rows = r.Row/g.Block*g.Cols, min(r.Rows, g.Cols)
	case g.AllRows:
		r.Row, r.Rows = 0, g.Rows
	}
	if g.AllCols {
		r.Col, r.Cols = 0, g.Cols
	}
	return r.Broadcast(g.Rows, g.Cols).Within(matrix.Rect{Rows: g.Rows, Cols: g.Cols})
}

// Elements is the size of the whole matrix, which may be past what an int holds.
func (g *Register) Elements() float64 { return float64(g.Rows) * float64(g.Cols) }

// Bytes is the same in bytes.
func (g *Register) Bytes() float64 { return g.Elements() * float64(g.DType.Size()) }

// Program computes one rectangle at a time of a Rows×Cols frame.
type Program struct {
	Rows, Cols   int
	Instructions []Instruction
	Registers    []*Register
	// External, if set, is the register that the caller fills or takes.
	External *Register
	// Piece bounds the rectangles.
	Piece Piece
	// Bands is how many times a register with AllCols is computed over.
	Bands float64

	Work Work

	// buffers has, for each piece of memory, the registers that use it in turn.
	buffers [][]*Register
	// searched has the operands of the kernels that need Work, and matchFields the most fields of a table among them.
	searched    []*Register
	matchFields int
}

// Appends has the instructions that write tables.
func (p *Program) Appends() (all []*Instruction) {
	for i := range p.Instructions {
		if in := &p.Instructions[i]; in.Opcode == Append {
			all = append(all, in)
		}
	}
	return all
}

// Resident is the small factor of a sweep's product, loaded whole beforehand.
type Resident struct {
	// Program makes it, in its External register.
	Program *Program
	Room
	// Packed is room for the device's own form of it, if Packed.Len is not 0.
	Packed Span
	// Sample is the product that will use it.
	Sample Instruction
	// Search is set if it is screened. It then has a row for each column of the product, and
	// Packed is the room for its screen.Centres and its screen.Factor.
	Search *Search
}
