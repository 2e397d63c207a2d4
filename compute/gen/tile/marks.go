package tile

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/gen/isa"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// markings set a bit for each element that is above a bar, in a word for every 64 elements.
var markings = family{
	name: "mark", keys: "t matrix.DType", params: "line *byte, words int, bar *byte, marks *uint64",
	kernels: forTypes(func(k *kernel, t matrix.DType) {
		line, marks, size := k.param("line"), k.param("marks"), t.Size()
		bar := k.Broadcast(size, isa.At(k.param("bar")))
		k.consume(k.param("words"), 1, func() {
			word := k.integer(isa.N(0))
			for first := 0; first < 64; first += k.lanes(size) {
				bits := k.Bits(bar.Less(k.Load(size, isa.At(line).Plus(first*size), k.Bytes())))
				k.Change(bits, isa.ShiftLeft, isa.N(first))
				k.Change(word, isa.Or, isa.R(bits))
			}
			k.StoreInt(word, isa.At(marks), 8)
			k.Change(marks, isa.Add, isa.N(8))
			k.Change(line, isa.Add, isa.N(64*size))
		})
	}, floats...),
}

// columnPeaks find the largest element of each column, NaN aside. The columns are whole vectors.
var columnPeaks = family{
	name: "columnPeaks", keys: "t matrix.DType", params: "peaks *byte, src simd.Lines, rows, cols int",
	kernels: forTypes(func(k *kernel, t matrix.DType) {
		peaks, src, size := k.param("peaks"), k.lines("src"), t.Size()
		k.consume(k.param("cols"), k.lanes(size), func() {
			peak, line := k.Variable(k.constant(size, math.Inf(-1))), lines{k.integer(isa.R(src.data)), src.stride}
			k.eachLine(func() { k.Set(peak, k.Load(size, isa.At(line.data), k.Bytes()).Max(peak)) }, line)
			k.Store(peak, isa.At(peaks), k.Bytes())
			k.Change(peaks, isa.Add, isa.N(k.Bytes()))
			k.Change(src.data, isa.Add, isa.N(k.Bytes()))
		})
	}, floats...),
}
