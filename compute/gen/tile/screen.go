package tile

import (
	"fmt"

	"github.com/gemmbatch/gemmbatch/compute/gen/isa"
	"github.com/gemmbatch/gemmbatch/compute/lane"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/simd"
)

// chains is the number of sums that a kernel keeps apart, to hide their latency.
const chains = 4

// screening is a family that works on one line of n floats. Body gets their size.
func screening(name, params string, body func(k *kernel, size int)) family {
	return family{
		name: name, keys: "t matrix.DType", params: params,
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

// weighings take a centre off a line. They find the largest magnitude, NaN aside, the sum of
// the squares, and the dot product with another line.
var weighings = screening("weigh", "line, centre, other *byte, n int, peak, squares, dot *byte", func(k *kernel, size int) {
	line, centre, other := k.param("line"), k.param("centre"), k.param("other")
	peaks, squares, dots := k.zeros(size, chains/2), k.zeros(size, chains/2), k.zeros(size, chains/2)
	k.coverChains(size, func(p piece, chain int) {
		v := k.load(p, line, size).Sub(k.load(p, centre, size))
		chain %= len(peaks)
		k.Set(squares[chain], squares[chain].PlusProduct(v, v))
		k.Set(dots[chain], dots[chain].PlusProduct(v, k.load(p, other, size)))
		k.Set(peaks[chain], v.Abs().Max(peaks[chain]))
	})
	k.deliver(peaks, lane.Value.Max, "peak")
	k.deliver(squares, lane.Value.Add, "squares")
	k.deliver(dots, lane.Value.Add, "dot")
})

// roundings take a centre off, scale into the range of int8 and round, and sum the squares of what rounding takes off.
var roundings = screening("round", "dst, line, centre *byte, n int, factor, squares *byte", func(k *kernel, size int) {
	dst, line, centre, squares := k.param("dst"), k.param("line"), k.param("centre"), k.zeros(size, chains)
	factor := k.Broadcast(size, isa.At(k.param("factor")))
	k.coverChains(size, func(p piece, chain int) {
		v, shifter := k.load(p, line, size).Sub(k.load(p, centre, size)).Mul(factor), factor.Constant(factor.Shifter())
		whole := v.Add(shifter)
		loss := v.Sub(whole.Sub(shifter))
		k.Set(squares[chain], squares[chain].PlusProduct(loss, loss))
		k.store(k.Truncate(whole, 1), p, dst)
	})
	k.deliver(squares, lane.Value.Add, "squares")
})

// lineSums add up the products of the two factors that each pair of elements gives.
func lineSums(name string, factors func(a, b lane.Value) (x, y lane.Value)) family {
	return screening(name, "a, b *byte, n int, sum *byte", func(k *kernel, size int) {
		a, b, sums := k.param("a"), k.param("b"), k.zeros(size, chains)
		k.coverChains(size, func(p piece, chain int) {
			k.Set(sums[chain], sums[chain].PlusProduct(factors(k.load(p, a, size), k.load(p, b, size))))
		})
		k.deliver(sums, lane.Value.Add, "sum")
	})
}

var (
	lineDots      = lineSums("dot", func(a, b lane.Value) (x, y lane.Value) { return a, b })
	lineDistances = lineSums("distance", func(a, b lane.Value) (x, y lane.Value) { x = a.Sub(b); return x, x })
)

// prefetchings ask for the whole cache lines of two lines that will soon be summed, and of a ranking.
var prefetchings = screening("prefetch", "a, b *byte, n int, ranking *byte, bytes int", func(k *kernel, size int) {
	const cacheLine = 64
	ask := func(count isa.Int, size int, lines ...isa.Int) {
		k.consume(count, cacheLine/size, func() {
			for _, line := range lines {
				k.Prefetch(line)
				k.Change(line, isa.Add, isa.N(cacheLine))
			}
		})
	}
	ask(k.param("n"), size, k.param("a"), k.param("b"))
	ask(k.param("bytes"), 1, k.param("ranking"))
})

// boundings are screen.bound. Lines have whole vectors, and each row has a record of
// recordFloats numbers: its step, reach and loss first, and its shift that many bytes in.
var boundings = screening("bound", "dst, src, weights simd.Lines, rows, cols int, records *byte, shift int, sign *byte", func(k *kernel, size int) {
	const recordFloats = 6
	lanes, cols, col, shift := k.lanes(size), k.param("cols"), k.integer(isa.N(0)), k.param("shift")
	sign := k.Broadcast(size, isa.At(k.param("sign")))
	strip := func(vectors int) {
		var weights [4][]lane.Value
		lines := k.lines("weights")
		for i := range weights {
			for v := range vectors {
				weights[i] = append(weights[i], k.load(piece{col, v * lanes, lanes}, lines.data, size))
			}
			k.advance(lines, 1)
		}
		dst, src, record := k.lines("dst"), k.lines("src"), k.param("records")
		k.eachLine(func() {
			field := func(i int) lane.Value { return k.Broadcast(size, isa.At(record).Plus(i*size)) }
			step, reach, loss := field(0), field(1), field(2)
			shifted := k.Broadcast(size, isa.Address{Base: record, Index: shift, Scale: 1}).Mul(sign)
			for v := range vectors {
				p := piece{col, v * lanes, lanes}
				var x lane.Value
				if size == 4 {
					x = k.Convert(f32, matrix.Int32, k.load(p, src.data, 4))
				} else {
					x = k.Widen(f64, matrix.Int32, p.in(src.data, 4), lanes)
				}
				sum := shifted.Add(weights[3][v]).PlusProduct(x.Mul(step), weights[0][v])
				k.store(sum.PlusProduct(reach, weights[1][v]).PlusProduct(loss, weights[2][v]), p, dst.data)
			}
			k.Change(record, isa.Add, isa.N(recordFloats*size))
		}, dst, src)
	}
	vectors := 4
	if k.Bytes() == 32 { // AVX2 has half the registers
		vectors = 2
	}
	k.while(col, cols, vectors*lanes, func(string) { strip(vectors) })
	k.while(col, cols, lanes, func(string) { strip(1) })
})

// hitLists are screen.listHits. Lines have a multiple of 16 elements. They do not branch on
// what they find, since hits are too common for that to be predicted.
var hitLists = family{
	name: "hits", keys: "t matrix.DType, byLine bool", params: "src simd.Lines, rows, cols int, bars *byte, hits *hit, count *int",
	kernels: func(add adder, _ simd.Level) {
		for _, t := range floats {
			for _, by := range []string{"Column", "Line"} {
				add(title(t.String())+"By"+by, func(k *kernel) { k.listHits(t.Size(), by == "Line") }, typeKey(t), fmt.Sprint(by == "Line"))
			}
		}
	},
}

func (k *kernel) listHits(size int, byLine bool) {
	src, cols, bars, hits, lanes := k.lines("src"), k.param("cols"), k.param("bars"), k.param("hits"), k.lanes(size)
	count, place := k.integer(isa.N(0)), k.integer(isa.N(0))
	k.eachLine(func() {
		var bar lane.Value
		if byLine {
			bar = k.Broadcast(size, isa.At(bars))
			k.Change(bars, isa.Add, isa.N(size))
		}
		col := k.integer(isa.N(0))
		for _, width := range []int{32, 16} {
			ones := k.integer(isa.N(1<<width - 1))
			k.while(col, cols, width, func(string) {
				var hit isa.Int
				for skip := 0; skip < width; skip += lanes {
					p := piece{col, skip, lanes}
					if !byLine {
						bar = k.load(p, bars, size)
					}
					if bits := k.Bits(k.load(p, src.data, size).LessEqual(bar)); skip == 0 {
						hit = bits
					} else {
						k.Change(bits, isa.ShiftLeft, isa.N(skip))
						k.Change(hit, isa.Or, isa.R(bits))
					}
				}
				// Every hit is stored, but an empty one is not counted, and the next takes its place.
				some := k.integer(isa.R(hit))
				k.Change(some, isa.Sub, isa.R(ones))
				k.Change(some, isa.ShiftRight, isa.N(63))
				k.Change(hit, isa.Xor, isa.R(ones))
				at := piece{index: count}.in(hits, 8)
				k.StoreInt(hit, at, 4)
				k.StoreInt(k.pointer(isa.Address{Base: place, Index: col, Scale: 1}), at.Plus(4), 4)
				k.Change(count, isa.Add, isa.R(some))
			})
		}
		k.Change(place, isa.Add, isa.N(1<<16))
	}, src)
	k.StoreInt(count, isa.At(k.param("count")), 8)
}
