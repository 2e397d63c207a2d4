package tile

import (
	"github.com/gemmbatch/gemmbatch/compute/gen/isa"
	"github.com/gemmbatch/gemmbatch/compute/lane"
)

// These kernels work on columns of float64 whose length is a multiple of 32. The
// small matrix w has a line of four values for each column of v.
const reflectParams = "w, v, c *float64, stride, length, count int"

// depth is how many vectors a kernel keeps for each of the four columns: half the registers.
func (k *kernel) depth() int {
	if k.Bytes() == 32 {
		return 2
	}
	return 4
}

// dots add to w the products of count columns of v, a multiple of four, with four of c.
var dots = family{name: "dots", params: reflectParams, kernels: only(func(k *kernel) {
	w, stride, length, depth := k.param("w"), k.param("stride"), k.param("length"), k.depth()
	v, c := lines{k.param("v"), stride}, k.param("c")
	k.consume(k.param("count"), depth, func() {
		sums, i := k.zeros(8, 4*depth), k.integer(isa.N(0))
		k.while(i, length, k.lanes(8), func(string) {
			next := k.walker(piece{index: i}.in(v.data, 8), stride)
			var left []lane.Value
			for range depth {
				left = append(left, k.Load(8, next(), k.Bytes()))
			}
			next = k.walker(piece{index: i}.in(c, 8), stride)
			for col := range 4 {
				right := k.Load(8, next(), k.Bytes())
				for row, x := range left {
					k.Set(sums[4*row+col], sums[4*row+col].PlusProduct(x, right))
				}
			}
		})
		for row := range depth {
			k.addTotals(sums[4*row:][:4], isa.At(w).Plus(32*row))
		}
		k.Change(w, isa.Add, isa.N(32*depth))
		k.advance(v, depth)
	})
})}

// addTotals adds the sum of each of four vectors' lanes to four values in memory. Each
// step adds neighbours, and packs what is left of two vectors into one.
func (k *kernel) addTotals(vectors []lane.Value, to isa.Address) {
	for block := 8; block < k.Bytes(); block *= 2 {
		var packed []lane.Value
		for i := 0; i < len(vectors); i += 2 {
			packed = append(packed, lane.Value.Add(k.Unzip(vectors[i], vectors[min(i+1, len(vectors)-1)], min(block, 16))))
		}
		vectors = packed
	}
	bytes := 32 / len(vectors)
	for i, v := range vectors {
		k.Store(v.Add(k.Load(8, to.Plus(i*bytes), bytes)), to.Plus(i*bytes), bytes)
	}
}

// updates subtract from four columns of c the product of count columns of v with w.
var updates = family{name: "update", params: reflectParams, kernels: only(func(k *kernel) {
	w, v, c, stride, count, depth := k.param("w"), k.param("v"), k.param("c"), k.param("stride"), k.param("count"), k.depth()
	k.consume(k.param("length"), depth*k.lanes(8), func() {
		block := make([]lane.Value, 4*depth)
		eachVector := func(visit func(i int, at isa.Address)) {
			next := k.walker(isa.At(c), stride)
			for col := range 4 {
				at := next()
				for row := range depth {
					visit(col*depth+row, at.Plus(row*k.Bytes()))
				}
			}
		}
		eachVector(func(i int, at isa.Address) { block[i] = k.Variable(k.Load(8, at, k.Bytes())) })
		column, weights := k.integer(isa.R(v)), k.integer(isa.R(w))
		k.consume(k.integer(isa.R(count)), 1, func() {
			var left []lane.Value
			for row := range depth {
				left = append(left, k.Load(8, isa.At(column).Plus(row*k.Bytes()), k.Bytes()))
			}
			for col := range 4 {
				weight := k.Broadcast(8, isa.At(weights).Plus(8*col))
				for row, x := range left {
					k.Set(block[col*depth+row], block[col*depth+row].MinusProduct(x, weight))
				}
			}
			k.Change(column, isa.Add, isa.R(stride))
			k.Change(weights, isa.Add, isa.N(32))
		})
		eachVector(func(i int, at isa.Address) { k.Store(block[i], at, k.Bytes()) })
		k.Change(v, isa.Add, isa.N(depth*k.Bytes()))
		k.Change(c, isa.Add, isa.N(depth*k.Bytes()))
	})
})}
