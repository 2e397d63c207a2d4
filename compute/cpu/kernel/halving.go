package kernel

// Halving is kernels for float32 numbers that bfloat16 holds exactly, such as those read
// from it and integers up to 256. A word then has two successive summands, and one instruction
// adds the products of both to a float32 sum.
//
// That instruction takes subnormal numbers for zero. None can arise if every number is 0 or
// at least LeastHalved in size. Packing sets Move.Misfits if it meets another, or one that
// bfloat16 would round.
type Halving struct {
	// Tiles is as in Family.
	Tiles [][]func(*Args)
	// Deal is Family.Deal with two lines of Src woven into each line of Dst.
	Deal func(*Move)
	// Narrow halves each line on its own. Len is that of a line of Dst, which is filled with
	// zeros to a whole number of vectors.
	Narrow func(*Move)
}

// LeastHalved is such that products, and so sums, are multiples of a normal number.
const LeastHalved = 0x1p-50
