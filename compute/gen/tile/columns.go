package tile

import (
	"github.com/gemmbatch/gemmbatch/compute/gen/isa"
	"github.com/gemmbatch/gemmbatch/compute/lane"
	"github.com/gemmbatch/gemmbatch/compute/simd"
)

// The solvers' kernels work on n elements of float64, a multiple of solverGroup, and
// package solve/vector says what they compute. Strides are in bytes.
const solverGroup = 8

func (k *kernel) scalar(name string) lane.Value { return k.Splat(8, k.param(name)) }

func (k *kernel) doubles(at isa.Address) lane.Value { return k.Load(8, at, k.Bytes()) }

// coverDoubles calls body for each vector, with the chain of sums that it belongs to.
func (k *kernel) coverDoubles(n isa.Int, unroll int, body func(p piece, chain int)) {
	i, lanes := k.integer(isa.N(0)), k.lanes(8)
	for _, vectors := range []int{unroll, 1}[:min(unroll, 2)] {
		k.while(i, n, vectors*lanes, func(string) {
			for chain := range vectors {
				body(piece{i, chain * lanes, lanes}, chain)
			}
		})
	}
}

// abreastColumns is how many columns have both a sum and a weight in registers at once.
func (k *kernel) abreastColumns() int { return 2 * k.depth() }

// addSums adds the total of each vector to successive values in memory.
func (k *kernel) addSums(sums []lane.Value, to isa.Address) {
	for i := 0; i < len(sums); i += 4 {
		k.addTotals(sums[i:][:4], to.Plus(8*i))
	}
}

func (k *kernel) broadcasts(from isa.Address, n int) (weights []lane.Value) {
	for i := range n {
		weights = append(weights, k.Broadcast(8, from.Plus(8*i)))
	}
	return weights
}

// addProducts adds to each sum the product of x with a piece of the next column.
func (k *kernel) addProducts(sums []lane.Value, x lane.Value, p piece, a lines) {
	next := k.walker(p.in(a.data, 8), a.stride)
	for _, sum := range sums {
		k.Set(sum, sum.PlusProduct(k.doubles(next()), x))
	}
}

var columnDots = family{name: "dots", params: "sums, a *float64, stride int, x *float64, n, count int", kernels: only(func(k *kernel) {
	out, a, x, n, count := k.param("sums"), lines{k.param("a"), k.param("stride")}, k.param("x"), k.param("n"), k.param("count")
	for _, columns := range []int{8, 4} {
		k.consume(count, columns, func() {
			sums := k.zeros(8, columns)
			k.coverDoubles(n, 1, func(p piece, _ int) { k.addProducts(sums, k.load(p, x, 8), p, a) })
			k.addSums(sums, isa.At(out))
			k.Change(out, isa.Add, isa.N(8*columns))
			k.advance(a, columns)
		})
	}
	k.consume(count, 1, func() {
		sums := k.zeros(8, chains)
		k.coverDoubles(n, chains, func(p piece, chain int) { k.addProducts(sums[chain:][:1], k.load(p, x, 8), p, a) })
		total := k.total(sums[0].Add(sums[1]).Add(sums[2].Add(sums[3])), lane.Value.Add)
		k.Store(total.Add(k.Load(8, isa.At(out), 8)), isa.At(out), 8)
		k.Change(out, isa.Add, isa.N(8))
		k.advance(a, 1)
	})
})}

var combinations = family{name: "combine", params: "y, a *float64, stride int, w *float64, step, n, count int", kernels: only(func(k *kernel) {
	y, a, stride, w, step, n, count := k.param("y"), k.param("a"), k.param("stride"), k.param("w"), k.param("step"), k.param("n"), k.param("count")
	for vectors := 8; vectors*k.lanes(8) >= solverGroup; vectors /= 2 {
		k.consume(n, vectors*k.lanes(8), func() {
			sums := make([]lane.Value, vectors)
			for i := range sums {
				sums[i] = k.Variable(k.doubles(isa.At(y).Plus(i * k.Bytes())))
			}
			column, weights := k.integer(isa.R(a)), k.integer(isa.R(w))
			k.consume(k.integer(isa.R(count)), 1, func() {
				weight := k.Broadcast(8, isa.At(weights))
				for i, sum := range sums {
					k.Set(sum, sum.PlusProduct(k.doubles(isa.At(column).Plus(i*k.Bytes())), weight))
				}
				k.Change(column, isa.Add, isa.R(stride))
				k.Change(weights, isa.Add, isa.R(step))
			})
			for i, sum := range sums {
				k.Store(sum, isa.At(y).Plus(i*k.Bytes()), k.Bytes())
			}
			k.Change(y, isa.Add, isa.N(vectors*k.Bytes()))
			k.Change(a, isa.Add, isa.N(vectors*k.Bytes()))
		})
	}
})}

var crossings = family{name: "cross", params: "sums, a, x, y, b, w *float64, stride, n int", kernels: only(func(k *kernel) {
	stride, x, y, n := k.param("stride"), k.param("x"), k.param("y"), k.param("n")
	a, b, columns := lines{k.param("a"), stride}, lines{k.param("b"), stride}, k.abreastColumns()
	for first := 0; first < solverGroup; first += columns {
		sums, weights := k.zeros(8, columns), k.broadcasts(isa.At(k.param("w")).Plus(8*first), columns)
		k.coverDoubles(n, 1, func(p piece, _ int) {
			k.addProducts(sums, k.load(p, x, 8), p, a)
			sum, next := k.load(p, y, 8), k.walker(p.in(b.data, 8), stride)
			for _, weight := range weights {
				sum = sum.PlusProduct(k.doubles(next()), weight)
			}
			k.store(sum, p, y)
		})
		k.addSums(sums, isa.At(k.param("sums")).Plus(8*first))
		k.advance(a, columns)
		k.advance(b, columns)
	}
})}

var symmetrics = family{name: "symmetric", params: "y, a *float64, stride int, x *float64, n int", kernels: only(func(k *kernel) {
	y, a, x, n := k.param("y"), lines{k.param("a"), k.param("stride")}, k.param("x"), k.param("n")
	columns, lanes := k.abreastColumns(), k.lanes(8)
	for first := 0; first < solverGroup; first += columns {
		sums, weights, i := k.zeros(8, columns), k.broadcasts(isa.At(x).Plus(8*first), columns), k.integer(isa.N(0))
		p := piece{i, 0, lanes}
		k.while(i, k.integer(isa.N(solverGroup)), lanes, func(string) { k.addProducts(sums, k.load(p, x, 8), p, a) })
		k.while(i, n, lanes, func(string) {
			factor, sum, next := k.load(p, x, 8), k.load(p, y, 8), k.walker(p.in(a.data, 8), a.stride)
			for j, weight := range weights {
				v := k.doubles(next())
				k.Set(sums[j], sums[j].PlusProduct(v, factor))
				sum = sum.PlusProduct(v, weight)
			}
			k.store(sum, p, y)
		})
		k.addSums(sums, isa.At(y).Plus(8*first))
		k.advance(a, columns)
	}
})}

// entrywise kernels change each element of y, given that of x and a scalar.
var entrywise = family{name: "change", keys: "how change", params: "y, x *float64, s float64, n int", kernels: func(add adder, _ simd.Level) {
	changes := []struct {
		name string
		to   func(y, x func() lane.Value, s lane.Value) lane.Value
	}{
		{"scaling", func(_, x func() lane.Value, s lane.Value) lane.Value { return x().Mul(s).Add(s.Constant(0)) }},
		{"dividing", func(_, x func() lane.Value, s lane.Value) lane.Value { return x().Div(s).Add(s.Constant(0)) }},
		{"multiplying", func(y, x func() lane.Value, s lane.Value) lane.Value { return y().Mul(x()).Mul(s).Add(s.Constant(0)) }},
		{"adding", func(y, x func() lane.Value, s lane.Value) lane.Value { return y().PlusProduct(x(), s) }},
		{"raising", func(y, x func() lane.Value, s lane.Value) lane.Value { return x().Abs().Mul(s).Max(y()) }},
		{"squaring", func(y, x func() lane.Value, s lane.Value) lane.Value { v := x(); return y().PlusProduct(v.Mul(s), v) }},
	}
	for _, c := range changes {
		add(title(c.name), func(k *kernel) {
			y, x, s := k.param("y"), k.param("x"), k.scalar("s")
			k.coverDoubles(k.param("n"), 2, func(p piece, _ int) {
				k.store(c.to(func() lane.Value { return k.load(p, y, 8) }, func() lane.Value { return k.load(p, x, 8) }, s), p, y)
			})
		}, c.name)
	}
}}

var peaks = family{name: "peak", params: "x *float64, n int, peak *float64", kernels: only(func(k *kernel) {
	x, largest := k.param("x"), k.zeros(8, chains)
	k.coverDoubles(k.param("n"), chains, func(p piece, chain int) { k.Set(largest[chain], k.load(p, x, 8).Abs().Max(largest[chain])) })
	k.deliver(largest, lane.Value.Max, "peak")
})}
