package tile

import (
	"slices"
	"strconv"

	"github.com/gemmbatch/gemmbatch/compute/gen/isa"
	"github.com/gemmbatch/gemmbatch/compute/lane"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/compute/simd"
)

// maps have a kernel for each of op.Maps and op.Fusions in each type. One kernel serves every way
// of broadcasting, because each operand says how far apart its vectors are: see element.stream.
var maps = family{
	name: "map", keys: "t matrix.DType, name string", params: "streams *streams, rows, cols int",
	kernels: func(add adder, level simd.Level) {
		all := slices.Clone(op.Maps)
		for _, f := range op.Fusions {
			all = append(all, f.Map)
		}
		for _, t := range floats {
			for _, m := range all {
				if m.Lanes != nil {
					add(title(m.Name)+title(t.String()), func(k *kernel) { k.apply(m, t.Size(), unrolling(m, t, level)) }, typeKey(t), strconv.Quote(m.Name))
				}
			}
		}
	},
}

// The offsets of the fields of an element.stream, and its size.
const streamData, streamStride, streamStep, streamBytes = 0, 8, 16, 24

// unrolling is how many vectors a map's main loop takes at a time. The longer its chain of
// operations, the more it takes to keep the processor busy, as far as there are registers.
func unrolling(m *op.Map, t matrix.DType, level simd.Level) int {
	trial := func(unroll int) *kernel {
		k := &kernel{Machine: isa.New(level, "", 0, new(isa.Pool))}
		k.apply(m, t.Size(), unroll)
		return k
	}
	unroll := 2
	if trial(1).Len() > 100 {
		unroll = 4
	}
	for unroll > 1 && !trial(unroll).Fits() {
		unroll--
	}
	return unroll
}

func (k *kernel) apply(m *op.Map, size, unroll int) {
	line, streams := k.ragged(size, k.param("cols")), k.param("streams")
	field := func(stream, offset int) isa.Int { return k.LoadInt(isa.At(streams).Plus(stream*streamBytes + offset)) }
	var steps []isa.Int
	for i := range m.Operands {
		steps = append(steps, field(1+i, streamStep))
	}
	row, next := k.integer(isa.N(0)), k.label("row")
	k.Label(next)
	var cursors []isa.Int
	for i := range 1 + len(m.Operands) {
		cursor := field(i, streamStride)
		k.Change(cursor, isa.Mul, isa.R(row))
		k.Change(cursor, isa.Add, isa.R(field(i, streamData)))
		cursors = append(cursors, cursor)
	}
	compute := func(count int, read reader) []lane.Value {
		group := abreast{Machine: k.Machine, size: size, count: count}
		var operands [op.MostOperands]lane.Value
		for i, cursor := range cursors[1:] {
			operands[i] = group.of(func() lane.Value {
				defer k.Change(cursor, isa.Add, isa.R(steps[i]))
				return read(isa.At(cursor))
			})
		}
		return group.values[m.Lanes(lane.Operands{X: operands[0], Y: operands[1], Z: operands[2]}).Ref]
	}
	dst, left := cursors[0], k.integer(isa.R(line.length))
	for _, count := range slices.Compact([]int{unroll, 1}) {
		k.consume(left, count*k.lanes(size), func() {
			for i, result := range compute(count, line.readWhole) {
				k.Store(result, isa.At(dst).Plus(i*k.Bytes()), k.Bytes())
			}
			k.Change(dst, isa.Add, isa.N(count*k.Bytes()))
		})
	}
	k.unless(left, isa.Equal, isa.N(0), func() { k.StoreTail(compute(1, line.readTail)[0], isa.At(dst), line.tail) })
	k.Change(row, isa.Add, isa.N(1))
	k.JumpIf(row, isa.Less, isa.R(k.param("rows")), next)
}

// spreads fill each line of dst with the first element of that line of src. They write whole
// vectors, line after line, and so up to a vector past the end.
var spreads = family{
	name: "spread", keys: "t matrix.DType", params: copyParams,
	kernels: forTypes(func(k *kernel, t matrix.DType) {
		dst, src, cols := k.lines("dst"), k.lines("src"), k.param("cols")
		k.eachLine(func() {
			v, i, loop := k.Broadcast(t.Size(), isa.At(src.data)), k.integer(isa.N(0)), k.label("loop")
			k.Label(loop)
			k.store(v, piece{index: i, n: k.lanes(t.Size())}, dst.data)
			k.Change(i, isa.Add, isa.N(k.lanes(t.Size())))
			k.JumpIf(i, isa.Less, isa.R(cols), loop)
		}, dst, src)
	}, floats...),
}

// rowSums add each line of src to the float64 that lie an offset past the same line of dst.
// Each line of offsets is an int, in bytes, and a negative one leaves its line out.
var rowSums = family{
	name: "addRows", keys: "t matrix.DType", params: "dst, offsets, src simd.Lines, rows, cols int",
	kernels: forTypes(func(k *kernel, t matrix.DType) {
		dst, offsets, src, cols := k.lines("dst"), k.lines("offsets"), k.lines("src"), k.param("cols")
		k.eachLine(func() {
			sums := k.LoadInt(isa.At(offsets.data))
			k.unless(sums, isa.Less, isa.N(0), func() {
				k.Change(sums, isa.Add, isa.R(dst.data))
				k.cover(cols, k.lanes(8), 2, func(p piece) {
					k.store(k.load(p, sums, 8).Add(k.loadAs(f64, t, p.in(src.data, t.Size()), p.n)), p, sums)
				})
			})
		}, dst, offsets, src)
	}, f32, f64, matrix.Int32),
}
