package gemm

import (
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cpu/kernel"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// block is a product whose factors are ready for tile kernels.
type block struct {
	*kernel.Family
	a, b               panels
	c                  grid
	bias               unsafe.Pointer // byte products only
	steps              int
	kernels            [][]func(*kernel.Args) // as Family.Tiles
	tileRows, tileCols int
	accumulate         bool
	triangle           compute.Triangle
	diagonal           int // the row of c at which its first column meets the diagonal
}

// multiply covers the columns from first up to end with tiles.
func (b *block) multiply(args *kernel.Args, first, end int) {
	*args = kernel.Args{
		Steps: b.steps, AStep: b.a.step, AVector: b.a.panelStep, BStep: b.b.step, BCol: b.b.rowStep, CCol: b.c.colStep, Accumulate: b.accumulate,
	}
	for col := first; col < end; {
		inPanel := min(end-col, b.b.height-col%b.b.height)
		cols := min(b.tileCols, inPanel)
		args.B = b.b.at(col, 0)
		if b.bias != nil {
			args.Bias = unsafe.Add(b.bias, col*b.Word)
		}
		b.aim(args, col, cols)
		if whole := b.wholeColumns(col, inPanel); b.c.rows <= b.tileRows && whole >= cols {
			// One tile covers the rows, so the kernel can run along them.
			args.Count = whole / cols
			args.ANext, args.BNext, args.CNext, args.BiasNext = 0, cols*b.b.rowStep, cols*b.c.colStep, cols*b.Word
			b.call(args, 0, col, b.c.rows, cols)
			col += args.Count * cols
			continue
		}
		b.strip(args, col, cols)
		col += cols
	}
}

// wholeColumns is how many of the cols columns from col on are wanted in every vector of
// rows. Only a triangle has columns that are not.
func (b *block) wholeColumns(col, cols int) int {
	switch {
	case b.triangle == compute.Lower:
		return min(cols, b.Lanes-b.diagonal-col)
	case b.triangle == compute.Upper && b.diagonal+col < round.Down(b.c.rows-1, b.Lanes):
		return 0
	}
	return cols
}

// strip covers a few columns of c with tiles from top to bottom, skipping the vectors that
// lie outside a triangle.
func (b *block) strip(args *kernel.Args, col, cols int) {
	row, end := 0, b.c.rows
	switch b.triangle {
	case compute.Full:
	case compute.Lower:
		row = round.Down(max(0, b.diagonal+col), b.Lanes)
	case compute.Upper:
		end = min(end, round.Up(max(0, b.diagonal+col+cols), b.Lanes))
	}
	height := b.tileRows
	args.ANext, args.BNext, args.CNext, args.BiasNext = height/b.a.height*b.a.panelStep, 0, height*b.Word, 0
	for row < end {
		rows := min(end-row, height-row%b.a.height)
		args.Count = 1
		if rows == height {
			args.Count = (end - row) / height
		}
		b.call(args, row, col, rows, cols)
		row += args.Count * rows
	}
}

// call runs the kernel for tiles of that size. Its last vector may be only partly used.
func (b *block) call(args *kernel.Args, row, col, rows, cols int) {
	whole := (rows - 1) / b.Lanes
	args.A, args.C, args.Last = b.a.at(row, 0), b.c.at(row, col), (rows-whole*b.Lanes)*b.Word
	args.Cols = cols
	b.kernels[whole][cols-1](args)
}

// aim points the kernel's prefetching at the part of b that comes next.
func (b *block) aim(args *kernel.Args, col, cols int) {
	switch b.b.step {
	case b.Word: // b is in rows: fetch the next few columns
		args.Ahead, args.AheadCol = cols*b.b.rowStep, b.b.rowStep
	case b.b.height * b.Word: // b is in panels: each strip fetches its share of the next one
		args.AheadCol = b.steps * b.Word
		args.Ahead = b.b.panelStep + col%b.b.height*(args.AheadCol-b.Word)
	}
}
