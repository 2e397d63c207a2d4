package fold

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/simd"
)

const (
	// A block is what a kernel sorts in registers: up to blockVectors, and so up to mostBlock keys.
	blockVectors = 8
	mostBlock    = blockVectors * simd.MostBytes / 4
	// nearKeys stay in the first cache, where the order of the steps does not matter.
	nearKeys = 4096
)

// floatOf is the type that keys are compared in. A uint64 has the bits of a positive float.
func floatOf[K sortKey]() matrix.DType {
	if sizeOf[K]() == 4 {
		return matrix.Float32
	}
	return matrix.Float64
}

func lanesOf[K sortKey]() int { return max(1, simd.Best.Bytes()/sizeOf[K]()) }

// blockOf is the block that suits n keys.
func blockOf[K sortKey](n int) int {
	return max(lanesOf[K](), min(blockVectors*lanesOf[K](), 1<<bits.Len(uint(n-1))))
}

func address[K sortKey](x []K, i int) *byte { return (*byte)(unsafe.Pointer(&x[i])) }

// pad fills x with Inf, which sorts last.
func pad[K sortKey](x []K) {
	inf := K(math.Inf(1))
	if hasPlace[K]() {
		inf = K(math.Float64bits(math.Inf(1)))
	}
	for i := range x {
		x[i] = inf
	}
}

func sortBlocks[K sortKey](x []K, block int) {
	if !sortBlocksVector(floatOf[K](), block>>bits.TrailingZeros(uint(lanesOf[K]())), address(x, 0), len(x)) {
		for ; len(x) > 0; x = x[block:] {
			slices.Sort(x[:block])
		}
	}
}

// sortFloats sorts keys that are not NaN, by a bitonic network: its time does not depend on the
// order that they are in. It pads them, so x needs the capacity for a multiple of mostBlock.
func sortFloats[K sortKey](x []K) {
	if len(x) < 2 || simd.Best == simd.Portable {
		slices.Sort(x)
		return
	}
	block := blockOf[K](len(x))
	whole := x[:(len(x)+block-1)&-block]
	pad(whole[len(x):])
	sortPadded(whole, block)
}

// sortPadded sorts whole blocks. Keys past the end would be Inf, and would not move.
func sortPadded[K sortKey](x []K, block int) {
	run := block
	if len(x) <= nearKeys {
		sortBlocks(x, block)
	} else {
		run = 1 << (bits.Len(uint(len(x)-1)) - 1)
		sortPadded(x[:run], block)
		sortPadded(x[run:], block)
	}
	for ; run < len(x); run *= 2 {
		for high := run; high < len(x); high += 2 * run {
			exchangeVector(floatOf[K](), true, address(x, high), address(x, high), min(run, len(x)-high))
		}
		finishMerge(x, run/2, block)
	}
}

// finishMerge takes the steps of a merge from that one down. It ends those of one part before it
// starts on the next, so that most are taken in the cache.
func finishMerge[K sortKey](x []K, step, block int) {
	for ; step >= block; step /= 2 {
		if part := max(2*step, nearKeys); len(x) > part {
			for first := 0; first < len(x); first += part {
				finishMerge(x[first:min(first+part, len(x))], step, block)
			}
			return
		}
		for high := step; high < len(x); high += 2 * step {
			exchangeVector(floatOf[K](), false, address(x, high-step), address(x, high), min(step, len(x)-high))
		}
	}
	mergeBlocksVector(floatOf[K](), address(x, 0), len(x))
}
