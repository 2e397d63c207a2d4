package program

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/kernels"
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
		if in.Space == Device && (in.Opcode == FoldDown || in.Opcode == FoldAcross || in.Opcode == AddRows || in.Opcode == Rank) {
			p.searched = append(p.searched, in.Sources...)
		} else if in.Space == Device && in.Opcode == Append {
			p.searched, p.matchFields = append(p.searched, in.Sources...), max(p.matchFields, len(in.Table.Fields))
		}
	}
	private := func(g *Register) bool { return g.Use != Passing || g == p.External }
	settled := make([]bool, len(p.Registers))
	for _, g := range p.Registers {
		if settled[g.ID] = private(g); private(g) && g.Use != Borrowed {
			p.buffers = append(p.buffers, []*Register{g})
		}
	}
	for i, in := range p.Instructions {
		g := in.Dst
		if g == nil || settled[g.ID] {
			continue
		}
		settled[g.ID] = true
		free := slices.IndexFunc(p.buffers, func(users []*Register) bool {
			last := users[len(users)-1]
			inPlace := in.Opcode == Map && last.Layout == g.Layout && last.Position == g.Position && lastUse[last.ID] == i
			sameSize := last.Rows == g.Rows && last.Cols == g.Cols && last.DType.Size() == g.DType.Size() && last.Block == g.Block && last.AllCols == g.AllCols
			samePadding := last.Aligned == g.Aligned && (!g.Aligned || last.Order == g.Order)
			return !private(last) && last.Space == g.Space && sameSize && samePadding && (inPlace || lastUse[last.ID] < i)
		})
		if free < 0 {
			free, p.buffers = len(p.buffers), append(p.buffers, nil)
		}
		p.buffers[free] = append(p.buffers[free], g)
	}
}

// Measure is the memory that a worker needs to run the program on such pieces.
func (p *Program) Measure(piece Piece) Shelves {
	worker, _ := p.layOut(piece, func(*Register, int) {})
	return worker
}

// Place puts the registers in the memory that Measure sizes.
func (p *Program) Place(piece Piece) {
	p.Piece = piece
	_, p.Work = p.layOut(piece, func(g *Register, offset int) { g.Offset = offset })
}

func (p *Program) layOut(piece Piece, place func(*Register, int)) (worker Shelves, work Work) {
	for _, users := range p.buffers {
		offset := worker[users[0].Space].Take(users[0].room(piece).Span()).Start
		for _, g := range users {
			place(g, offset)
		}
	}
	elements := 0
	for _, g := range p.searched {
		room := g.room(piece)
		elements = max(elements, room.Rows*room.Cols)
	}
	if elements > 0 {
		work.Kernels = worker[Device].Take(kernels.WorkBytes(elements))
	}
	if p.matchFields > 0 {
		const least, most = 16, 1 << 16
		work.Batch = min(max(elements/64, least), most)
		for space := range Spaces {
			work.Matches[space] = worker[space].Take(8 + work.Batch*8*(2+p.matchFields)).Start
		}
	}
	return worker, work
}

// Work is the room, within a worker's memory, that a GPU's instructions need besides registers.
type Work struct {
	Kernels Span
	// Matches is where, in each space, a count starts. Room follows for the rows and columns of
	// a Batch of matches, and then for each of their fields. All take 8 bytes.
	Matches [Spaces]int
	Batch   int
}

// room is the layout of the most that the register holds.
func (g *Register) room(piece Piece) matrix.Layout {
	most := matrix.Rect{Rows: piece.Rows, Cols: piece.Cols}
	if g.Windowed() {
		most.Rows = piece.Window
	}
	if most = g.cover(most); g.Use == Gathers && g.Order == matrix.ColMajor {
		most.Rows += WindowPad
	}
	return g.Holding(most)
}

// Holding is the register's layout when it holds that piece.
func (g *Register) Holding(piece matrix.Rect) matrix.Layout {
	if g.Aligned {
		return Aligned(g.DType, piece.Rows, piece.Cols, g.Order, compute.TileAlign)
	}
	return matrix.Dense(g.DType, piece.Rows, piece.Cols, g.Order)
}

// Uses reports whether any instruction runs in that space.
func (p *Program) Uses(space Space) bool {
	return slices.ContainsFunc(p.Instructions, func(in Instruction) bool { return in.Space == space })
}

// Grows reports whether the program has, in that space, a register that grows with the area of a piece.
func (p *Program) Grows(space Space) bool {
	return slices.ContainsFunc(p.Registers, func(g *Register) bool {
		return g.Space == space && !g.AllRows && !g.AllCols && (g.Rows > 1 || p.Rows == 1) && (g.Cols > 1 || p.Cols == 1)
	})
}
