package program

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// WindowPad is the rows between the columns of a window that is gathered. Without
// them all would fall in the same cache sets.
const WindowPad = 16

// Piece is the largest rectangle that a program runs on, and the rows of its windows.
type Piece struct{ Rows, Cols, Window int }

// Strips is the piece for going over a tile in whole lines, if those have no more than
// that many elements.
func Strips(tile matrix.Layout, elements int) Piece {
	rows, cols := tile.Strip(elements)
	return Piece{Rows: rows, Cols: cols}
}

// ShareMemory lets registers use the same memory in turn, so that a panel stays in
// the cache. It ends the writing of a program.
func (p *Program) ShareMemory() {
	lastUse := make([]int, len(p.Registers))
	for i, in := range p.Instructions {
		for _, g := range append([]*Register{in.Dst}, in.Sources...) {
			if g != nil {
				lastUse[g.ID] = i
			}
		}
	}
	private := func(g *Register) bool { return g.Use != Passing || g == p.External }
	settled := make([]bool, len(p.Registers))
	for _, g := range p.Registers {
		if settled[g.ID] = private(g) || !g.In[Host]; private(g) && g.In[Host] && g.Use != Borrowed {
			p.buffers = append(p.buffers, []*Register{g})
		}
	}
	for i, in := range p.Instructions {
		g := in.Dst
		if g == nil || settled[g.ID] || g.In[Device] && in.Opcode == Project {
			continue
		}
		settled[g.ID] = true
		free := slices.IndexFunc(p.buffers, func(users []*Register) bool {
			last := users[len(users)-1]
			inPlace := in.Opcode == Map && last.Layout == g.Layout && last.Position == g.Position && lastUse[last.ID] == i
			sameSize := last.Rows == g.Rows && last.Cols == g.Cols && last.DType.Size() == g.DType.Size() && last.Block == g.Block && last.AllCols == g.AllCols
			return !private(last) && sameSize && (inPlace || lastUse[last.ID] < i)
		})
		if free < 0 {
			free, p.buffers = len(p.buffers), append(p.buffers, nil)
		}
		p.buffers[free] = append(p.buffers[free], g)
	}
}

// Measure is the memory that a worker needs to run the program on such pieces.
func (p *Program) Measure(piece Piece) Shelves {
	return p.layOut(piece, func(*Register, int) {}, func(*Register, Room) {})
}

// Place puts the registers in the memory that Measure sizes.
func (p *Program) Place(piece Piece) {
	p.Piece = piece
	p.layOut(piece, func(g *Register, offset int) { g.Offset = offset }, func(g *Register, room Room) { g.Device = room })
}

func (p *Program) layOut(piece Piece, onHost func(*Register, int), onDevice func(*Register, Room)) (worker Shelves) {
	for _, users := range p.buffers {
		offset := worker[Host].Take(users[0].Room(piece, 1).Span()).Start
		for _, g := range users {
			onHost(g, offset)
		}
	}
	for _, g := range p.Registers {
		if g.In[Device] {
			onDevice(g, worker[Device].Room(g.Room(Piece{piece.Rows, piece.Cols, piece.Rows}, compute.TileAlign)))
		}
	}
	return worker
}

// Room is the layout of the most that the register holds, with lines of a multiple of align bytes.
func (g *Register) Room(piece Piece, align int) matrix.Layout {
	most := matrix.Rect{Rows: piece.Rows, Cols: piece.Cols}
	if g.Windowed() {
		most.Rows = piece.Window
	}
	if most = g.cover(most); g.Use == Gathers && g.Order == matrix.ColMajor {
		most.Rows += WindowPad
	}
	return Aligned(g.DType, most.Rows, most.Cols, g.Order, align)
}
