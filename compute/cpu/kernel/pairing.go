package kernel

import "unsafe"

// Pairing is kernels that take two terms with one multiplication, by Winograd's identity
//
//	a₀b₀ + a₁b₁ = (a₀ + b₁)(a₁ + b₀) − a₀a₁ − b₀b₁
//
// The last two products belong to a row or a column alone, so they are summed once,
// as its correction. Of the steps of a turn, 0 and 1 are paired like this, 3 and 4 with
// the signs turned, so that a mean cancels, and 2 and 5 are multiplied plainly. That
// keeps as many adders as multipliers busy.
//
// The factors are padded with zeros to whole turns. Two more steps follow: the
// corrections, which the sums start from, and the scales, which they are multiplied by
// in the end. A tile always computes all its columns, and stores Args.Cols of them.
//
// Bytes pair exactly if all are below PairedByte, so that the sum of two is a byte with or
// without a sign. They come only in Panels, and have no turned signs and no scales.
type Pairing struct {
	// A is in Panels, and B in either form.
	Panels, Rows Form
	// Spin is Family.Spin with two terms in three paired.
	Spin func(rounds int)
	// Depth is the most steps in a block, and Cache as in Blocks.
	Depth, Cache int
}

// Form is a layout of a paired factor. Panels are one vector high, without gaps, and
// are balanced where they lie. Rows are PairedRow words apart, and are copied from Src.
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
	// PairedRow leaves room for MaxDepth steps and the extra ones.
	PairedRow = 544
	// PairedByte is a power of two.
	PairedByte = 64
	// RowTurn is the vectors of a row that are balanced at a time.
	RowTurn = 3
)

// Balance describes up to a vector's worth of rows. Each Vector has a word for each.
type Balance struct {
	// Sizes and Squares are the sums of the magnitudes and of the squares.
	Sizes, Squares Vector
	Corrections    Vector
	// Bits is the union of the bits of some of the words.
	Bits    Vector
	Factors Vector

	Dst, Src      unsafe.Pointer
	Rows, SrcStep int
	// A row has one more turn than Turns, in which Last has a bit for every four bytes.
	Turns int
	Last  uint64
}

// Vector holds the longest vector.
type Vector [MaxVector / 8]uint64
