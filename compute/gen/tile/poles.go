package tile

import (
	"github.com/gemmbatch/gemmbatch/compute/lane"
	"github.com/gemmbatch/gemmbatch/compute/simd"
)

// difference is a - b, or a² - b².
type difference func(a, b lane.Value) lane.Value

// overPoles is a family for the secular equation, whose key says whether poles are squared.
func overPoles(name, params string, body func(*kernel, difference)) family {
	return family{name: name, keys: "squared bool", params: params, kernels: func(add adder, _ simd.Level) {
		add("Plain", func(k *kernel) { body(k, lane.Value.Sub) }, "false")
		add("Squared", func(k *kernel) { body(k, func(a, b lane.Value) lane.Value { return a.Sub(b).Mul(a.Add(b)) }) }, "true")
	}}
}

var poleSums = overPoles("sums", "poles, a, b *float64, origin, offset float64, n int, sum, squares *float64", func(k *kernel, minus difference) {
	poles, a, b, origin, offset := k.param("poles"), k.param("a"), k.param("b"), k.scalar("origin"), k.scalar("offset")
	sums, squares := k.zeros(8, 2), k.zeros(8, 2)
	k.coverDoubles(k.param("n"), 2, func(p piece, chain int) {
		q := k.load(p, a, 8).Div(minus(k.load(p, poles, 8), origin).Sub(offset))
		k.Set(sums[chain], sums[chain].PlusProduct(q, k.load(p, b, 8)))
		k.Set(squares[chain], squares[chain].PlusProduct(q, q))
	})
	k.deliver(sums, lane.Value.Add, "sum")
	k.deliver(squares, lane.Value.Add, "squares")
})

var poleRows = overPoles("row", "row, origins, offsets, scales *float64, pole, weight float64, n int", func(k *kernel, minus difference) {
	row, origins, offsets, scales := k.param("row"), k.param("origins"), k.param("offsets"), k.param("scales")
	pole, weight := k.scalar("pole"), k.scalar("weight")
	k.coverDoubles(k.param("n"), 1, func(p piece, _ int) {
		k.store(k.load(p, scales, 8).Mul(weight).Div(minus(pole, k.load(p, origins, 8)).Sub(k.load(p, offsets, 8))), p, row)
	})
})

var poleProducts = overPoles("product", "origins, offsets, others *float64, pole float64, n int, product *float64", func(k *kernel, minus difference) {
	origins, offsets, others, pole := k.param("origins"), k.param("offsets"), k.param("others"), k.scalar("pole")
	product := k.Variable(pole.Constant(1))
	k.coverDoubles(k.param("n"), 1, func(p piece, _ int) {
		k.Set(product, product.Mul(minus(pole, k.load(p, origins, 8)).Sub(k.load(p, offsets, 8)).Div(minus(pole, k.load(p, others, 8)))))
	})
	k.deliver([]lane.Value{product}, lane.Value.Mul, "product")
})
