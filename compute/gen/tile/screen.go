package tile

import (
	"github.com/gemmbatch/gemmbatch/compute/gen/isa"
	"github.com/gemmbatch/gemmbatch/compute/lane"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// chains is the number of sums that a kernel keeps apart, to hide their latency.
const chains = 4

// screening is a family that works on one line of n floats. Body gets their size.
func screening(name, params string, body func(k *kernel, size int)) family {
	return family{
		name: name, keys: "t matrix.DType", params: params, narrow: true,
		kernels: forTypes(func(k *kernel, t matrix.DType) { body(k, t.Size()) }, floats...),
	}
}

// coverChains covers the line, and tells body which chain each piece belongs to.
func (k *kernel) coverChains(size int, body func(p piece, chain int)) {
	k.cover(k.param("n"), k.lanes(size), chains, func(p piece) { body(p, p.skip/k.lanes(size)) })
}

// deliver combines all lanes of the vectors, and stores the result where a parameter points.
func (k *kernel) deliver(vectors []lane.Value, combine func(a, b lane.Value) lane.Value, param string) {
	all := vectors[0]
	for _, v := range vectors[1:] {
		all = combine(all, v)
	}
	k.Store(k.total(all, combine), isa.At(k.param(param)), all.Size)
}

// weighings find the largest magnitude, NaN aside, and the sum of the squares.
var weighings = screening("weigh", "line *byte, n int, peak, squares *byte", func(k *kernel, size int) {
	line, peaks, squares := k.param("line"), k.zeros(size, chains), k.zeros(size, chains)
	k.coverChains(size, func(p piece, chain int) {
		v := k.load(p, line, size)
		k.Set(squares[chain], squares[chain].PlusProduct(v, v))
		k.Set(peaks[chain], v.Abs().Max(peaks[chain]))
	})
	k.deliver(peaks, lane.Value.Max, "peak")
	k.deliver(squares, lane.Value.Add, "squares")
})

// roundings scale into the range of int8 and round, and sum the squares of what rounding takes off.
var roundings = screening("round", "dst, line *byte, n int, factor, squares *byte", func(k *kernel, size int) {
	dst, line, squares := k.param("dst"), k.param("line"), k.zeros(size, chains)
	factor := k.Broadcast(size, isa.At(k.param("factor")))
	k.coverChains(size, func(p piece, chain int) {
		v, shifter := k.load(p, line, size).Mul(factor), factor.Constant(factor.Shifter())
		whole := v.Add(shifter)
		loss := v.Sub(whole.Sub(shifter))
		k.Set(squares[chain], squares[chain].PlusProduct(loss, loss))
		k.store(k.Truncate(whole, 1), p, dst)
	})
	k.deliver(squares, lane.Value.Add, "squares")
})

var lineDots = screening("dot", "a, b *byte, n int, sum *byte", func(k *kernel, size int) {
	a, b, sums := k.param("a"), k.param("b"), k.zeros(size, chains)
	k.coverChains(size, func(p piece, chain int) {
		k.Set(sums[chain], sums[chain].PlusProduct(k.load(p, a, size), k.load(p, b, size)))
	})
	k.deliver(sums, lane.Value.Add, "sum")
})
