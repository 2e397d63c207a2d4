package tile

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/gen/isa"
	"github.com/gemmbatch/gemmbatch/compute/lane"
	"github.com/gemmbatch/gemmbatch/compute/simd"
)

// extremes find the first row with the largest element of each column, once the elements
// are multiplied by a sign. They write it, as a float of the type, to the first line of found,
// which has room for whole vectors. The second line is theirs to use: for a row-major tile it ends as
// NaN just where NaN has had its way. Rows counts the tile's lines.
//
// The row is -1 if no element is above -Inf. Options has two floats, the sign and what to make
// of NaN: if 0 it is passed over, and if 1 a column that has any gets the row -1 too.
var extremes = family{
	name: "extreme", keys: "t matrix.DType, order matrix.Order", params: "found, src simd.Lines, rows, cols int, options *byte",
	kernels: func(add adder, _ simd.Level) {
		for _, t := range floats {
			add("Across"+title(t.String()), func(k *kernel) { k.newContest(t.Size()).across() }, typeKey(t), "matrix.RowMajor")
			add("Along"+title(t.String()), func(k *kernel) { k.newContest(t.Size()).along() }, typeKey(t), "matrix.ColMajor")
		}
	},
}

// contest writes one kernel.
type contest struct {
	ragged
	found, src   lines
	flip         lane.Value // the sign bit
	mindsNaN     lane.Mask
	lowest, none lane.Value
}

func (k *kernel) newContest(size int) contest {
	options := isa.At(k.param("options"))
	return contest{
		k.ragged(size, k.param("cols")), k.lines("found"), k.lines("src"),
		k.Broadcast(size, options).SignBit(), k.Broadcast(size, options.Plus(size)).NonZero(),
		k.constant(size, math.Inf(-1)), k.constant(size, -1),
	}
}

// enter takes x, from that row, into the variables. A sum of squares is NaN only if one of
// them is, which is the cheapest way to keep watch.
func (k contest) enter(x, row, best, bestRow, squares lane.Value) {
	k.Set(bestRow, best.Less(x).Select(row, bestRow))
	k.Set(best, x.Max(best))
	k.Set(squares, squares.PlusProduct(x, x))
}

// newSquares starts at 1, so that the sum is never subnormal, which is slow.
func (k contest) newSquares() lane.Value { return k.Variable(k.constant(k.size, 1)) }

// across takes eight rows at a time, so it reads in storage order.
func (k contest) across() {
	bestLine := k.pointer(isa.Address{Base: k.found.data, Index: k.found.stride, Scale: 1})
	eachVector := func(body func(p piece, read reader)) {
		i := k.integer(isa.N(0))
		k.finish(i, func(read reader) { body(piece{index: i, n: k.lanes(k.size)}, read) })
	}
	eachVector(func(p piece, _ reader) {
		k.store(k.none, p, k.found.data)
		k.store(k.lowest, p, bestLine)
	})
	rows, first := k.param("rows"), k.zeros(k.size, 1)[0]
	for _, height := range []int{8, 1} {
		k.consume(rows, height, func() {
			eachVector(func(p piece, read reader) {
				best, bestRow, squares := k.Variable(k.load(p, bestLine, k.size)), k.Variable(k.load(p, k.found.data, k.size)), k.newSquares()
				next := k.walker(p.in(k.src.data, k.size), k.src.stride)
				for row := range height {
					k.enter(read(next()).Xor(k.flip), first.Add(first.Constant(float64(row))), best, bestRow, squares)
				}
				spoilt := squares.IsNaN().And(k.mindsNaN)
				k.store(spoilt.Select(k.none, bestRow), p, k.found.data)
				k.store(spoilt.Select(squares, best), p, bestLine) // nothing beats NaN
			})
			k.advance(k.src, height)
			k.Set(first, first.Add(first.Constant(float64(height))))
		})
	}
}

// along finds the best of each lane, and then the first of the best lanes.
func (k contest) along() {
	lanes, counting := k.lanes(k.size), isa.Counting(k, k.size)
	inTail, shifter := k.IntLess(counting, k.Splat(k.size, k.rest)), k.constant(k.size, counting.Shifter())
	firstRows := counting.Or(shifter).Sub(shifter)
	k.eachLine(func() {
		best, bestRow, row := k.Variable(k.lowest), k.Variable(k.none), k.Variable(firstRows)
		squares, i := []lane.Value{k.newSquares(), k.newSquares()}, k.integer(isa.N(0))
		for count := len(squares); count > 0; count-- {
			k.while(i, k.length, count*lanes, func(string) {
				for j := range count {
					k.enter(k.load(piece{i, j * lanes, lanes}, k.src.data, k.size).Xor(k.flip), row, best, bestRow, squares[j])
					k.Set(row, row.Add(row.Constant(float64(lanes))))
				}
			})
		}
		k.unless(k.rest, isa.Equal, isa.N(0), func() {
			x := k.readTail(piece{index: i}.in(k.src.data, k.size)).Xor(k.flip)
			k.enter(inTail.Select(x, k.lowest), row, best, bestRow, squares[1])
		})
		candidates := best.Equal(k.total(best, lane.Value.Max)).Select(bestRow, row.Constant(math.Inf(1)))
		spoilt := squares[0].Add(squares[1]).IsNaN().And(k.mindsNaN)
		k.Store(k.total(spoilt.Select(k.none, candidates), lane.Value.Min), isa.At(k.found.data), k.size)
		k.Change(k.found.data, isa.Add, isa.N(k.size))
	}, k.src)
}
