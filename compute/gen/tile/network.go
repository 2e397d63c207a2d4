package tile

import (
	"fmt"

	"github.com/gemmbatch/gemmbatch/compute/gen/isa"
	"github.com/gemmbatch/gemmbatch/compute/lane"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/simd"
)

// These kernels are the steps of a bitonic network, which sorts floats that are not NaN. In a step,
// element i meets element i^partner, and the lower place takes the smaller. Two sorted runs
// of n are merged by the steps 2n-1, which mirrors one onto the other, and then n/2, n/4 ... 1.

// blockVectors is the most vectors that a kernel keeps in registers.
const blockVectors = 8

// blockSorts sort each block of that many vectors, among n elements.
var blockSorts = family{
	name: "sortBlocks", keys: "t matrix.DType, vectors int", params: "data *byte, n int",
	kernels: func(add adder, level simd.Level) {
		for _, t := range floats {
			for vectors := 1; vectors <= blockVectors; vectors *= 2 {
				var steps []int
				for run := 1; run < vectors*level.Bytes()/t.Size(); run *= 2 {
					steps = append(append(steps, 2*run-1), halvings(run)...)
				}
				add(fmt.Sprint(title(t.String()), "By", vectors), func(k *kernel) { k.network(t.Size(), vectors, steps) }, typeKey(t), fmt.Sprint(vectors))
			}
		}
	},
}

// blockMerges take the last steps of a merge, those within each block of blockVectors.
var blockMerges = family{
	name: "mergeBlocks", keys: "t matrix.DType", params: "data *byte, n int",
	kernels: forTypes(func(k *kernel, t matrix.DType) {
		k.network(t.Size(), blockVectors, halvings(blockVectors*k.lanes(t.Size())))
	}, floats...),
}

// exchanges take a step between blocks: n elements from high on meet those from low on or, if
// mirrored, those before low, last first.
var exchanges = family{
	name: "exchange", keys: "t matrix.DType, mirrored bool", params: "low, high *byte, n int",
	kernels: func(add adder, _ simd.Level) {
		for _, t := range floats {
			add(title(t.String()), func(k *kernel) { k.exchange(t.Size(), false) }, typeKey(t), "false")
			add("Mirrored"+title(t.String()), func(k *kernel) { k.exchange(t.Size(), true) }, typeKey(t), "true")
		}
	},
}

// halvings is n/2, n/4 ... 1.
func halvings(n int) (steps []int) {
	for n /= 2; n > 0; n /= 2 {
		steps = append(steps, n)
	}
	return steps
}

func (k *kernel) network(size, vectors int, steps []int) {
	data, lanes := k.param("data"), k.lanes(size)
	upper := map[int]lane.Mask{} // by partner, the lanes that take the larger
	for bit := 1; bit < lanes; bit *= 2 {
		counting := isa.Counting(k, size)
		mask := k.IntLess(counting.Bits(0), counting.And(counting.Bits(uint64(bit))))
		upper[bit], upper[2*bit-1] = mask, mask
	}
	k.consume(k.param("n"), vectors*lanes, func() {
		block := make([]lane.Value, vectors)
		for i := range block {
			block[i] = k.Load(size, isa.At(data).Plus(i*k.Bytes()), k.Bytes())
		}
		for _, partner := range steps {
			for i, v := range block {
				switch j, within := i^partner/lanes, partner%lanes*size; {
				case j == i:
					other := k.Swap(v, within)
					block[i] = upper[partner].Select(v.Max(other), v.Min(other))
				case j > i:
					other := k.Swap(block[j], within)
					block[i], block[j] = v.Min(other), k.Swap(v.Max(other), within)
				}
			}
		}
		for i, v := range block {
			k.Store(v, isa.At(data).Plus(i*k.Bytes()), k.Bytes())
		}
		k.Change(data, isa.Add, isa.N(vectors*k.Bytes()))
	})
}

func (k *kernel) exchange(size int, mirrored bool) {
	low, high, step, within := k.param("low"), k.param("high"), k.Bytes(), 0
	if mirrored {
		step, within = -step, k.Bytes()-size
		k.Change(low, isa.Add, isa.N(step))
	}
	k.consume(k.param("n"), k.lanes(size), func() {
		a, b := k.Load(size, isa.At(low), k.Bytes()), k.Swap(k.Load(size, isa.At(high), k.Bytes()), within)
		k.Store(a.Min(b), isa.At(low), k.Bytes())
		k.Store(k.Swap(a.Max(b), within), isa.At(high), k.Bytes())
		k.Change(low, isa.Add, isa.N(step))
		k.Change(high, isa.Add, isa.N(k.Bytes()))
	})
}
