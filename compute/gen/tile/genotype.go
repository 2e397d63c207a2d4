package tile

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/gen/isa"
	"github.com/gemmbatch/gemmbatch/compute/lane"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// genotypes widen calls of two bits, as matrix.WidenGenotypes does. Each of the rows lines has
// that many words of 16 calls. Lane i of the vector at lowBits has bit 2i set.
var genotypes = family{
	name: "genotypes", keys: "t matrix.DType", params: "dst, src simd.Lines, rows, words int, lowBits *byte",
	kernels: forTypes(func(k *kernel, t matrix.DType) {
		const wordCalls = 16
		size, lanes := t.Size(), k.lanes(t.Size())
		dst, src, words := k.lines("dst"), k.lines("src"), k.param("words")
		low := k.Load(size, isa.At(k.param("lowBits")), k.Bytes())
		k.eachLine(func() {
			i, to := k.integer(isa.N(0)), k.pointer(isa.At(dst.data))
			k.while(i, words, 1, func(string) {
				word := k.Broadcast(4, piece{index: i}.in(src.data, 4))
				word.Size = size
				for first := 0; first < wordCalls; first += lanes {
					if first > 0 {
						word = word.ShiftRight(2 * lanes)
					}
					isOdd := func(calls lane.Value) lane.Mask { return k.IntLess(word.Bits(0), calls.And(low)) }
					odd := isOdd(word)
					count := isOdd(word.ShiftRight(1)).Select(odd.Select(word.Constant(0), word.Constant(1)), odd.Select(word.Constant(math.NaN()), word.Constant(2)))
					k.Store(count, isa.At(to).Plus(first*size), k.Bytes())
				}
				k.Change(to, isa.Add, isa.N(wordCalls*size))
			})
		}, dst, src)
	}, floats...),
}
