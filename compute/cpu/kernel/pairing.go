package kernel

import "unsafe"

// Pairing is kernels that take two summands with one multiplication, by Winograd's identity
//
//	a₀b₀ + a₁b₁ = (a₀ + b₁)(a₁ + b₀) − a₀a₁ − b₀b₁
//
// The last two products involve only a or only b. So they are summed once for each row
// while packing, as its correction, and cost nothing in the kernel. What is left trades a
// multiplication for two additions, which pays on a processor with adders of their own.
//
// A kernel's loop goes in turns of six steps. Steps 0 and 1 are paired as above. Steps 3
// and 4 are paired with differences in place of sums, so that for data with a mean the
// two pairs' large parts cancel. Steps 2 and 5 are multiplied plainly, which keeps as
// many adders as multipliers busy.
//
// The factors are padded with zeros to whole turns. Two more steps follow: the
// corrections, which the sums start from, and the scales, which they are multiplied by
// in the end. A tile always computes all its columns, and stores Args.Cols of them.
//
// Bytes pair exactly if all are below PairedByte, so that the sum of two is a byte with or
// without a sign. They come only in Panels, and have no differences and no scales.
type Pairing struct {
	// A is in Panels, and B in either form.
	Panels, Rows Form
	// Spin is Family.Spin with two summands in three paired.
	Spin func(rounds int)
	// Depth is the most steps in a block, and Cache as in Blocks.
	Depth, Cache int
}

// Form is a layout of a paired factor, with the kernels that read it. Panels are one vector
// high, without gaps: the caller packs them, and Measure and Scale then work in place. Rows
// are PairedRow words apart, and Measure copies them from Balance.Src as it goes.
type Form struct {
	// Tiles[v-1] is the kernel of v vectors and Cols[v-1] columns.
	Tiles []func(*Args)
	Cols  []int
	// ByWidth is Tiles in the shape of Family.Tiles: each kernel serves all its widths.
	ByWidth [][]func(*Args)
	// Measure fills in the sums of a Balance, and Scale multiplies each row by its factor.
	Measure, Scale func(*Balance)
}

const (
	// PairedTurn is the steps in a turn.
	PairedTurn = 6
	// PairedExtra is the steps that follow the last turn.
	PairedExtra = 2
	// PairedRow is the words from one row to the next, with room for MaxDepth steps and the extra ones.
	PairedRow = 544
	// PairedByte is the least byte that does not pair. It must be a power of two.
	PairedByte = 64
	// RowTurn is the vectors of a row that are balanced at a time.
	RowTurn = 3
)

// Balance is the arguments and results of Measure and Scale, for as many rows as a vector
// has words. Each Vector has a word for each row.
type Balance struct {
	// Sizes and Squares are the sums of the magnitudes and of the squares.
	Sizes, Squares Vector
	Corrections    Vector
	// Bits is some of the row's words, ORed together. Low bits that stay clear show
	// short numbers, such as integers.
	Bits    Vector
	Factors Vector

	Dst, Src      unsafe.Pointer
	Rows, SrcStep int
	// Turns is the length of a panel, in turns. For Rows it counts stretches of RowTurn vectors,
	// and one more run follows, in which Last masks the row's end with a bit for every four bytes.
	Turns int
	Last  uint64
}

// Vector holds the longest vector.
type Vector [MaxVector / 8]uint64
