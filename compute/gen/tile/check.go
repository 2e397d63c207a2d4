package tile

import (
	"fmt"
	"math"

	"github.com/gemmbatch/gemmbatch/compute/gen/isa"
	"github.com/gemmbatch/gemmbatch/compute/lane"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/simd"
)

// misfits look for an element that matrix.CopyExact refuses. The limits are the bits of two
// floats of the type. If whole is set, an element must be a whole number from lowest up to
// beyond, and otherwise it must not be a finite number of a size that reaches beyond.
var misfits = family{
	name: "misfit", keys: "t matrix.DType, whole bool", params: "src simd.Lines, rows, cols int, lowest, beyond uint64, found *int",
	kernels: func(add adder, _ simd.Level) {
		for _, t := range floats {
			for whole, name := range []string{"Size", "Whole"} {
				add(name+title(t.String()), func(k *kernel) { k.misfit(t.Size(), whole == 1) }, typeKey(t), fmt.Sprint(whole == 1))
			}
		}
	},
}

func (k *kernel) misfit(size int, whole bool) {
	lowest, beyond := k.Splat(size, k.param("lowest")), k.Splat(size, k.param("beyond"))
	src, seen := k.lines("src"), k.zeros(size, 2)
	k.coverLines(k.lanes(size), func(p piece) {
		var misfit lane.Mask
		if v := k.load(p, src.data, size); whole {
			misfit = v.Less(lowest).Or(beyond.LessEqual(v)).Or(v.Rint().NotEqual(v))
		} else {
			v = v.Abs()
			misfit = beyond.LessEqual(v).And(v.Less(v.Constant(math.Inf(1))))
		}
		flag := seen[p.skip/k.lanes(size)]
		k.Set(flag, misfit.Select(beyond, flag))
	}, src)
	k.report(seen[0].Or(seen[1]).NonZero())
}

// finites look for an element that is NaN or infinite, in floats of any size. Their cols counts
// bytes. Exponents has the exponent bits of each element in a word, and units the lowest of them.
// Adding that carries into the sign bit if all are set.
var finites = family{
	name: "nonFinite", params: "src simd.Lines, rows, cols int, exponents, units uint64, found *int",
	kernels: only(func(k *kernel) {
		exponents, units := k.Splat(8, k.param("exponents")), k.Splat(8, k.param("units"))
		src, cols, seen := k.lines("src"), k.param("cols"), k.zeros(8, 4)
		k.eachLine(func() {
			k.cover(cols, k.Bytes(), len(seen), func(p piece) {
				flag := seen[p.skip/k.Bytes()]
				k.Set(flag, k.Load(8, p.in(src.data, 1), p.n).And(exponents).IntAdd(units).Or(flag))
			})
		}, src)
		signs := seen[0].Or(seen[1]).Or(seen[2].Or(seen[3])).And(exponents.IntAdd(units))
		k.report(k.IntLess(signs.Bits(0), signs.ShiftRight(1)))
	}),
}

// censuses count the NaN and the infinite elements, of which there are fewer than 2^24, into two float64.
var censuses = family{
	name: "count", keys: "t matrix.DType", params: "src simd.Lines, rows, cols int, counts *[2]float64", narrow: true,
	kernels: forTypes(func(k *kernel, t matrix.DType) {
		size := t.Float().Size()
		src, counts := k.lines("src"), k.zeros(size, 2)
		k.coverLines(k.lanes(size), func(p piece) {
			v := k.loadAs(t.Float(), t, p.in(src.data, t.Size()), p.n)
			k.Set(counts[0], counts[0].Add(v.IsNaN().Truth()))
			k.Set(counts[1], counts[1].Add(v.Abs().Equal(v.Constant(math.Inf(1))).Truth()))
		}, src)
		for i, count := range counts {
			if count = k.total(count, lane.Value.Add); size == 4 {
				count = k.Convert(f64, f32, count)
			}
			k.Store(count, isa.At(k.param("counts")).Plus(8*i), 8)
		}
	}, matrix.Float16, matrix.BFloat16, f32, f64),
}
