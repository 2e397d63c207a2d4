package tile

import (
	"fmt"

	"github.com/gemmbatch/gemmbatch/compute/gen/isa"
	"github.com/gemmbatch/gemmbatch/compute/lane"
	"github.com/gemmbatch/gemmbatch/compute/simd"
)

// transposes move a column-major src into a row-major dst, by tiles of
// min(16/size, 8) rows and width bytes. Both dimensions are whole tiles.
var transposes = family{
	name: "transpose", keys: "size, width int", params: copyParams, narrow: true,
	kernels: func(add adder, level simd.Level) {
		for _, size := range []int{1, 2, 4, 8} {
			for width := 16; width <= level.Bytes(); width *= 2 {
				add(fmt.Sprint(size, "By", width), func(k *kernel) { k.transpose(size, width) }, fmt.Sprint(size), fmt.Sprint(width))
			}
		}
	},
}

func (k *kernel) transpose(size, width int) {
	height := min(16/size, 8)
	dst, src, cols := k.lines("dst"), k.lines("src"), k.param("cols")
	k.consume(k.param("rows"), height, func() {
		from, col := lines{k.integer(isa.R(src.data)), src.stride}, k.integer(isa.N(0))
		k.while(col, cols, width/size, func(string) {
			squares := k.loadSquares(from, size, width)
			next := k.walker(piece{index: col}.in(dst.data, size), dst.stride)
			for _, v := range k.turnSquares(squares) {
				k.Store(v, next(), width)
			}
		})
		k.advance(dst, height)
		k.Change(src.data, isa.Add, isa.N(height*size))
	})
}

// loadSquares reads a square into each 16 bytes of some vectors, and moves from past
// them. Bytes of two lines are paired, to make a square of 16-bit elements.
func (k *kernel) loadSquares(from lines, size, width int) []lane.Value {
	vectors := make([]lane.Value, min(16/size, 8))
	two := [2]isa.Address{isa.At(from.data), {Base: from.data, Index: from.stride, Scale: 1}}
	paired := func() lane.Value { return k.Zip(k.Load(1, two[0], 8), k.Load(1, two[1], 8), 1, 0) }
	for square := range width / 16 {
		for i, low := range vectors {
			switch {
			case square == 0 && size == 1:
				vectors[i] = paired()
			case square == 0:
				vectors[i] = k.Load(size, two[i%2], 16)
			case size == 1:
				vectors[i] = k.Machine.(isa.Joiner).Join(low, paired())
			default:
				vectors[i] = k.Machine.(isa.Joiner).JoinLoad(low, two[i%2])
			}
			if size == 1 || i%2 == 1 {
				k.advance(from, 2)
			}
		}
	}
	return vectors
}

// turnSquares transposes the squares by log2(n) perfect shuffles.
func (k *kernel) turnSquares(vectors []lane.Value) []lane.Value {
	n := len(vectors)
	for done := 1; done < n; done *= 2 {
		var next []lane.Value
		for i := range n {
			next = append(next, k.Zip(vectors[i/2], vectors[i/2+n/2], 16/n, i%2))
		}
		vectors = next
	}
	return vectors
}
