package tile

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/gen/isa"
	"github.com/gemmbatch/gemmbatch/compute/lane"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// skips count the elements before the first that is above a bar, which is not NaN. They
// stop early where less than a vector remains.
var skips = family{
	name: "skip", keys: "t matrix.DType", params: "line *byte, n int, bar *byte, skipped *int",
	kernels: forTypes(func(k *kernel, t matrix.DType) {
		line, n, i, lanes := k.param("line"), k.param("n"), k.integer(isa.N(0)), k.lanes(t.Size())
		bar := k.Broadcast(t.Size(), isa.At(k.param("bar")))
		above := func(vector int) lane.Mask { return bar.Less(k.load(piece{i, vector * lanes, lanes}, line, t.Size())) }
		vectors := min(8, 256/k.Bytes())
		k.while(i, n, vectors*lanes, func(done string) {
			found := above(0)
			for vector := 1; vector < vectors; vector++ {
				found = found.Or(above(vector))
			}
			k.JumpIf(k.Bits(found), isa.NotEqual, isa.N(0), done)
		})
		k.while(i, n, lanes, func(done string) {
			bits := k.Bits(above(0))
			k.unless(bits, isa.Equal, isa.N(0), func() {
				k.Change(bits, isa.TrailingZeros, isa.R(bits))
				k.Change(i, isa.Add, isa.R(bits))
				k.Goto(done)
			})
		})
		k.StoreInt(i, isa.At(k.param("skipped")), 8)
	}, floats...),
}

// sifts look through bands of eight lines, step bytes apart, for the first that has an element
// above its column's bar. NaN is above no bar, and everything is above a bar of NaN.
//
// They set found to the number of bands not yet passed, and to the number of hits. A hit is
// a column<<16, with a bit for that column and for each after it that has such an element. There
// is at most one for every 64 bytes of a line, and four more.
var sifts = family{
	name: "sift", keys: "t matrix.DType", params: "src simd.Lines, step, bands, cols int, bars *byte, hits *uint32, found *[2]int",
	kernels: forTypes((*kernel).sift, floats...),
}

func (k *kernel) sift(t matrix.DType) {
	size, lanes := t.Size(), k.lanes(t.Size())
	line, src, bands, bars := k.ragged(size, k.param("cols")), k.lines("src"), k.param("bands"), k.param("bars")
	count := k.integer(isa.N(0))
	test := func(col isa.Int, vectors int, read reader) {
		peaks := k.peaks(k.walker(piece{index: col}.in(src.data, size), src.stride), vectors, read)
		var hit isa.Int
		for i, peak := range peaks {
			if bits := k.above(t, peak, read(piece{index: col, skip: i * lanes}.in(bars, size))); i == 0 {
				hit = bits
			} else {
				k.Change(bits, isa.ShiftLeft, isa.N(i*lanes))
				k.Change(hit, isa.Or, isa.R(bits))
			}
		}
		k.unless(hit, isa.Equal, isa.N(0), func() {
			high := k.integer(isa.R(col))
			k.Change(high, isa.ShiftLeft, isa.N(16))
			k.Change(hit, isa.Or, isa.R(high))
			k.StoreInt(hit, piece{index: count}.in(k.param("hits"), 4), 4)
			k.Change(count, isa.Add, isa.N(1))
		})
	}
	stop := k.label("stop")
	k.consume(bands, 1, func() {
		col := k.integer(isa.N(0))
		if vectors := 64 / k.Bytes(); vectors > 1 {
			k.while(col, line.length, vectors*lanes, func(string) { test(col, vectors, line.readWhole) })
		}
		line.finish(col, func(read reader) { test(col, 1, read) })
		k.JumpIf(count, isa.NotEqual, isa.N(0), stop)
		k.Change(src.data, isa.Add, isa.R(k.param("step")))
	})
	k.Label(stop)
	found := isa.At(k.param("found"))
	k.StoreInt(bands, found, 8)
	k.StoreInt(count, found.Plus(8), 8)
}

// peaks is the largest elements of eight lines, NaN aside, for some neighbouring vectors.
func (k *kernel) peaks(next func() isa.Address, vectors int, read reader) []lane.Value {
	peaks := make([]lane.Value, vectors)
	for line := range 8 {
		at := next()
		for i, peak := range peaks {
			x := read(at.Plus(i * k.Bytes()))
			if line == 0 {
				peak = x.Constant(math.Inf(-1))
			}
			peaks[i] = x.Max(peak)
		}
	}
	return peaks
}

// above has a bit for each lane in which peak is above bar, or bar is NaN.
func (k *kernel) above(t matrix.DType, peak, bar lane.Value) isa.Int {
	bits := k.Bits(peak.LessEqual(bar))
	k.Change(bits, isa.Xor, isa.N(1<<k.lanes(t.Size())-1))
	return bits
}
