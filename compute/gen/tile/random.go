package tile

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/gen/isa"
	"github.com/gemmbatch/gemmbatch/compute/lane"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/simd"
)

// These kernels follow the functions of the same names in package element, step for step.
// They work on four lines of length words, a multiple of the vector.

// philoxes fill the lines with the four words of each group of columns: from that row down or, if
// across is set, from that group along the row.
var philoxes = family{
	name: "philox", keys: "across bool", params: "dst simd.Lines, length int, row, group *uint64, keys *[10][2]uint32",
	kernels: func(add adder, _ simd.Level) {
		add("Down", func(k *kernel) { k.philox(false) }, "false")
		add("Across", func(k *kernel) { k.philox(true) }, "true")
	},
}

func (k *kernel) philox(across bool) {
	counted, fixed := "row", "group"
	if across {
		counted, fixed = fixed, counted
	}
	half := func(name string, i int) lane.Value { return k.Broadcast(4, isa.At(k.param(name)).Plus(4*i)) }
	dst, keys, i := k.lines("dst"), k.param("keys"), k.integer(isa.N(0))
	first, high, other := half(counted, 0), half(counted, 1), [2]lane.Value{half(fixed, 0), half(fixed, 1)}
	low := k.Variable(first.IntAdd(isa.Counting(k, 4)))
	k.while(i, k.param("length"), k.lanes(4), func(string) {
		carry := low.Xor(first).And(first).ShiftRight(31) // the top bit was set and no longer is
		w := [4]lane.Value{low, high.IntAdd(carry), other[0], other[1]}
		if across {
			w = [4]lane.Value{w[2], w[3], w[0], w[1]}
		}
		for round := range 10 {
			key := func(j int) lane.Value { return k.Broadcast(4, isa.At(keys).Plus(8*round+4*j)) }
			highA, lowA := k.MulWide(w[0], 0xd2511f53)
			highC, lowC := k.MulWide(w[2], 0xcd9e8d57)
			w = [4]lane.Value{w[1].Xor(key(0)).Xor(highC), lowC, w[3].Xor(key(1)).Xor(highA), lowA}
		}
		next := k.walker(piece{index: i}.in(dst.data, 4), dst.stride)
		for _, word := range w {
			k.Store(word, next(), k.Bytes())
		}
		k.Set(low, low.IntAdd(low.Bits(uint64(k.lanes(4)))))
	})
}

// eachPair calls body on the vectors of the first two lines, and on those of the other two.
func (k *kernel) eachPair(body func(first, second isa.Address)) {
	dst, i := k.lines("dst"), k.integer(isa.N(0))
	k.while(i, k.param("length"), k.lanes(4), func(string) {
		next := k.walker(piece{index: i}.in(dst.data, 4), dst.stride)
		body(next(), next())
		body(next(), next())
	})
}

// normals turn the words into standard normals.
var normals = family{
	name: "boxMuller", params: "dst simd.Lines, length int, series *[3][7]float32",
	kernels: only(func(k *kernel) {
		series, c := k.param("series"), k.constant(4, 0).Constant
		polynomial := func(which int, x lane.Value) lane.Value {
			square, sum := x.Mul(x), k.Broadcast(4, isa.At(series).Plus(28*which))
			for summand := 1; summand < 7; summand++ {
				sum = sum.Mul(square).Add(k.Broadcast(4, isa.At(series).Plus(28*which+4*summand)))
			}
			return sum
		}
		// Radii and angles take separate loops, whose short bodies the processor overlaps.
		k.eachPair(func(at, _ isa.Address) {
			uniform := k.fromInt32(k.Load(4, at, k.Bytes()).ShiftRight(1)).Add(c(0.5)).Mul(c(0x1p-31))
			exponent := uniform.IntSub(c(math.Sqrt2 / 2)).And(uniform.Bits(0x1ff << 23)) // still in its place
			mantissa := uniform.IntSub(exponent)
			s := mantissa.Sub(c(1)).Div(mantissa.Add(c(1)))
			k.Store(s.Mul(polynomial(0, s)).Add(k.fromInt32(exponent).Mul(c(-2*math.Ln2*0x1p-23))).Sqrt(), at, k.Bytes())
		})
		k.eachPair(func(first, second isa.Address) {
			radius, word := k.Load(4, first, k.Bytes()), k.Load(4, second, k.Bytes())
			angle := k.fromInt32(word).Mul(c(0x1p-31))
			sin, cos := angle.Mul(polynomial(1, angle)), polynomial(2, angle).Xor(word.ShiftLeft(31))
			k.Store(radius.Mul(sin), first, k.Bytes())
			k.Store(radius.Mul(cos), second, k.Bytes())
		})
	}),
}

// fractions turn the words into numbers in [0, 1).
var fractions = family{
	name: "fraction", params: "dst simd.Lines, length int",
	kernels: only(func(k *kernel) {
		k.eachPair(func(first, second isa.Address) {
			for _, at := range []isa.Address{first, second} {
				k.Store(k.fromInt32(k.Load(4, at, k.Bytes()).ShiftRight(8)).Mul(k.constant(4, 0x1p-24)), at, k.Bytes())
			}
		})
	}),
}

func (k *kernel) fromInt32(v lane.Value) lane.Value { return k.Convert(f32, matrix.Int32, v) }
