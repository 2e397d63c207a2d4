//go:build !purego

package kernel

import (
	"slices"
	"sync"

	"golang.org/x/sys/cpu"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

func native() []Set {
	var sets []Set
	x86 := &cpu.X86
	if x86.HasAVX512F && x86.HasAVX512DQ && x86.HasAVX512BW && x86.HasAVX512VL && x86.HasBMI2 {
		families := map[matrix.DType]*Family{
			matrix.Float32: avx512Float32(Blocks{Vectors: 3, Depth: 512, Cache: 512 << 10, Rate: 170e9}),
			matrix.Float64: avx512Float64(Blocks{Vectors: 3, Depth: 384, Cache: 512 << 10, Rate: 85e9}),
		}
		if x86.HasAVX512VNNI {
			blocks := Blocks{Vectors: 3, Depth: 512, Cache: 512 << 10, Rate: 680e9}
			families[matrix.Int8], families[matrix.Uint8] = avx512Int8(blocks), avx512Uint8(blocks)
		}
		if sets = []Set{{"avx512", families}, {"avx512-paired", paired(families)}}; addsBesideMultiplying() {
			slices.Reverse(sets)
		}
	}
	if x86.HasAVX2 && x86.HasFMA {
		bytes := Blocks{Vectors: 2, Depth: 256, Cache: 192 << 10, Rate: 95e9}
		sets = append(sets, Set{"avx2", map[matrix.DType]*Family{
			matrix.Float32: avx2Float32(Blocks{Vectors: 2, Depth: 256, Cache: 192 << 10, Rate: 85e9}),
			matrix.Float64: avx2Float64(Blocks{Vectors: 2, Depth: 256, Cache: 192 << 10, Rate: 42e9}),
			matrix.Int8:    avx2Int8(bytes),
			matrix.Uint8:   avx2Uint8(bytes),
		}})
	}
	return sets
}

// paired gives each AVX-512 family its Pairing, and float32 its Halving.
func paired(plain map[matrix.DType]*Family) map[matrix.DType]*Family {
	const depth, cache = MaxDepth, 544 << 10
	pairings := map[matrix.DType]func(depth, cache int) *Pairing{
		matrix.Float32: avx512Float32Pairing, matrix.Float64: avx512Float64Pairing,
		matrix.Int8: avx512Uint8Pairing, matrix.Uint8: avx512Uint8Pairing,
	}
	families := map[matrix.DType]*Family{}
	for dtype, family := range plain {
		families[dtype] = new(*family)
		p := pairings[dtype](depth, cache)
		for _, form := range [...]*Form{&p.Panels, &p.Rows} {
			form.ByWidth = make([][]func(*Args), len(form.Tiles))
			for v := range form.Tiles {
				form.ByWidth[v] = slices.Repeat(form.Tiles[v:v+1], form.Cols[v])
			}
		}
		families[dtype].Pairing = p
	}
	if cpu.X86.HasAVX512BF16 {
		families[matrix.Float32].Halving = avx512Halving()
	}
	return families
}

// addsBesideMultiplying reports whether the processor has adders apart from its
// multiply-add units, and can keep both busy. That is AMD from Zen 5 on. No other maker
// has CPUID family numbers this high, so the maker need not be asked.
var addsBesideMultiplying = sync.OnceValue(func() bool {
	const zen5 = 0x1a
	s := signature()
	return s>>8&0xf+s>>20&0xff >= zen5
})

// signature is EAX from CPUID leaf 1. Libraries ask for dozens of leaves as they
// start, and in a virtual machine each costs a trap.
func signature() uint32
