package gemm

import (
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cpu/kernel"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

const cacheLine = 64

// panels is a factor as kernels read it: cut into panels of height rows, each with
// its words in a grid. Packed panels are column-major and have no gaps.
//
//	factor    packed with height 2
//	a b c
//	d e f     a d b e c f  g 0 h 0 i 0
//	g h i
type panels struct {
	data      unsafe.Pointer
	height    int
	panelStep int
	rowStep   int
	step      int // from one word of a row to the next
}

func (p panels) at(row, step int) unsafe.Pointer {
	return unsafe.Add(p.data, row/p.height*p.panelStep+row%p.height*p.rowStep+step*p.step)
}

func (p panels) bytes(rows int) int { return round.DivUp(rows, p.height) * p.panelStep }

// inPlace presents a factor as panels without moving it.
func inPlace(k *kernel.Family, g grid, height int) panels {
	return panels{g.data, height, height * g.rowStep, g.rowStep, g.colStep * k.Summands}
}

// packedPanels leaves a cache line between panels. Otherwise their starts could be a
// power of two apart, and evict each other.
func packedPanels(k *kernel.Family, height, steps int) panels {
	step := height * k.Word
	return panels{height: height, panelStep: round.Up(steps*step, cacheLine) + cacheLine, rowStep: k.Word, step: step}
}

// wholePanels is the layout that Pack gives a factor.
func wholePanels(k *kernel.Family, g grid) panels {
	return packedPanels(k, tileHeight(k, vectorRows(k, g)), g.cols)
}

// tileHeight is the family's usual one, unless a single tile can cover all the rows.
func tileHeight(k *kernel.Family, rows int) int {
	if rows <= len(k.Tiles)*k.Lanes {
		return round.Up(rows, k.Lanes)
	}
	return k.Vectors * k.Lanes
}

// Pack implements compute.Packer for floats. The balanced form follows the plain one,
// which is still needed if the other operand turns out not to pair.
func Pack(kernels kernel.Set, g compute.Gemm, side compute.Side, room []byte) []byte {
	tile := g.A.Tile
	if side == compute.SideB {
		tile = g.B.T()
	}
	k := kernels.Families[tile.DType]
	src, err := newGrid(tile)
	if k == nil || k.Summands > 1 || err != nil {
		return nil
	}
	dst := wholePanels(k, src)
	bytes := dst.bytes(src.rows)
	if bytes > len(room) {
		return nil
	}
	dst.data = start(room)
	new(packer).pack(k, dst, src)
	return room[:bytes+packWholeBalanced(k, room[bytes:], src)]
}

// packer rearranges operands.
type packer struct{ move kernel.Move }

// pack fills packed panels from a factor, and the rest of the last vector with zeros.
func (p *packer) pack(k *kernel.Family, dst panels, src grid) {
	steps := src.cols / k.Summands
	switch {
	case steps == 0:
	case src.rowStep*k.Summands == k.Word:
		const linesAhead = 4
		p.move = kernel.Move{
			Dst: dst.data, DstStep: dst.step, PanelStep: dst.panelStep, Lines: steps, Len: src.rows * k.Word,
			Src: src.data, SrcStep: src.colStep, Ahead: linesAhead * k.Summands * src.colStep,
		}
		k.Deal(&p.move)
	default:
		for row := 0; row < src.rows; row += dst.height {
			rows, panel := min(dst.height, src.rows-row), dst.at(row, 0)
			if rows%k.Lanes != 0 {
				clear(unsafe.Slice((*byte)(panel), steps*dst.step))
			}
			p.transpose(k, panel, dst.step, grid{src.at(row, 0), rows, steps, src.rowStep, k.Word})
		}
	}
	if rest := src.cols % k.Summands; rest != 0 {
		packLastWord(dst, src.sub(0, src.cols-rest, src.rows, rest), steps)
	}
}

// packLastWord fills one step of dst from the bytes that do not make a whole word.
func packLastWord(dst panels, src grid, step int) {
	for first := 0; first < src.rows; first += dst.height {
		words, from := unsafe.Slice((*uint32)(dst.at(first, step)), dst.height), src.at(first, 0)
		clear(words)
		words = words[:min(dst.height, src.rows-first)]
		for summand := range src.cols {
			line, shift := unsafe.Add(from, summand*src.colStep), 8*summand&31
			for row := range words {
				words[row] |= uint32(*(*byte)(unsafe.Add(line, row*src.rowStep))) << shift
			}
		}
	}
}

// transpose copies a row-major grid of words to column-major dst, in squares one vector
// wide. Where a side is not whole vectors, the last square overlaps the one before it.
func (p *packer) transpose(k *kernel.Family, dst unsafe.Pointer, dstStep int, src grid) {
	to := grid{dst, src.rows, src.cols, k.Word, dstStep}
	if min(src.rows, src.cols) < k.Lanes {
		if src.rows > src.cols {
			to, src = to.transposed(), src.transposed()
		}
		if k.Word == 8 {
			copyWords[[8]byte](to, src)
		} else {
			copyWords[[4]byte](to, src)
		}
		return
	}
	p.move = kernel.Move{DstStep: dstStep, SrcStep: src.rowStep, Ahead: k.Lanes * src.rowStep}
	squares := func(row, col, cols int) {
		p.move.Dst, p.move.Src, p.move.Len = to.at(row, col), src.at(row, col), cols*k.Word
		k.Transpose(&p.move)
	}
	for next := 0; next < src.rows; next += k.Lanes {
		row := min(next, src.rows-k.Lanes)
		squares(row, 0, round.Down(src.cols, k.Lanes))
		if src.cols%k.Lanes != 0 {
			squares(row, src.cols-k.Lanes, k.Lanes)
		}
	}
}

// copyWords goes along rows, in pieces that stay in the first-level cache.
func copyWords[W [4]byte | [8]byte](dst, src grid) {
	const piece = 64
	for col := 0; col < src.cols; col += piece {
		n := min(piece, src.cols-col)
		for row := range src.rows {
			to, from := dst.at(row, col), src.at(row, col)
			for i := range n {
				*(*W)(unsafe.Add(to, i*dst.colStep)) = *(*W)(unsafe.Add(from, i*src.colStep))
			}
		}
	}
}
