package fold

import (
	"math"
	"math/bits"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/simd"
)

// blockVectors is the most vectors that a kernel sorts in registers.
const blockVectors = 8

// sortFloats sorts floats of type t that are not NaN, by a bitonic network: its time does not
// depend on the order that they are in. It pads them with Inf, so x needs the capacity for
// a multiple of 128 elements.
func sortFloats[F matrix.Float](t matrix.DType, x []F) {
	if len(x) < 2 || simd.Best == simd.Portable {
		slices.Sort(x)
		return
	}
	lanes := simd.Best.Bytes() / sizeOf[F]()
	block := max(lanes, min(blockVectors*lanes, 1<<bits.Len(uint(len(x)-1))))
	count, n := len(x), (len(x)+block-1)&-block
	x = x[:n]
	for i := count; i < n; i++ {
		x[i] = F(math.Inf(1))
	}
	at := func(i int) *byte { return &matrix.Bytes(x[i:])[0] }
	sortBlocksVector(t, block>>bits.TrailingZeros(uint(lanes)), at(0), n)
	// Elements past the end would be Inf too, and would not move.
	for run := block; run < n; run *= 2 {
		for high := run; high < n; high += 2 * run {
			exchangeVector(t, true, at(high), at(high), min(run, n-high))
		}
		for step := run / 2; step >= block; step /= 2 {
			for high := step; high < n; high += 2 * step {
				exchangeVector(t, false, at(high-step), at(high), min(step, n-high))
			}
		}
		mergeBlocksVector(t, at(0), n)
	}
}
