package gemm

import (
	"maps"

	"github.com/gemmbatch/gemmbatch/compute/cpu/kernel"
)

const (
	// leanCache is the most for a block of a in a lean Engine. Paired blocks are a little deeper.
	leanCache, leanPairedCache = 192 << 10, 204 << 10
	// leanBytes is each thread's workspace.
	leanBytes = 576 << 10
	// LeanThreadBytes takes the place of ThreadBytes.
	LeanThreadBytes = leanBytes + mirrorBytes
)

// NewLean starts an Engine that works in smaller blocks, so that many threads fit in little memory.
func NewLean(kernels kernel.Set, threads int, reserve Reserve) (*Engine, error) {
	return newEngine(inSmallBlocks(kernels), threads, reserve, 0, leanBytes)
}

func inSmallBlocks(kernels kernel.Set) kernel.Set {
	kernels.Families = maps.Clone(kernels.Families)
	for dtype, usual := range kernels.Families {
		family := *usual
		if family.Cache = min(family.Cache, leanCache); family.Pairing != nil {
			family.Pairing = new(*family.Pairing)
			family.Pairing.Cache = min(family.Pairing.Cache, leanPairedCache)
		}
		kernels.Families[dtype] = &family
	}
	return kernels
}
