package cpu_test

import (
	"math"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/cpu/kernel"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// short fills a row with numbers that bfloat16 holds.
func (r rig) short(row []float64, scale float64) {
	for i := range row {
		row[i] = float64(math.Float32frombits(math.Float32bits(float32(scale*r.rand.NormFloat64())) &^ 0xffff))
	}
}

func TestShortNumbersOfAnyShape(t *testing.T) {
	eachPairing(t, []matrix.DType{f32}, func(r, _ rig, dtype matrix.DType) {
		for _, stream := range r.streams() {
			for _, orders := range []string{"CCF", "CFF", "FCF", "FFF", "CFC"} {
				f := r.pairedForm(dtype, orders)
				f.k = pick(r, f.k, 33, 2049)
				r.checkClose(f, stream, func(_ int, row []float64) { r.short(row, 1) })
			}
		}
	})
}

// Each spoils a row so that the dot instruction would round it or take it for zero, or is special.
func TestNumbersThatDoNotHalve(t *testing.T) {
	eachPairing(t, []matrix.DType{f32}, func(r, _ rig, dtype matrix.DType) {
		streams := r.streams()
		for _, odd := range []float64{1 + 0x1p-10, 0x3p-133, 0x1p-70, -kernel.LeastHalved / 2, math.Inf(1), math.NaN()} {
			for _, orders := range []string{"CCF", "CFF", "FCF", "FFF"} {
				f := r.pairedForm(dtype, orders)
				f.k = pick(r, 65, 200, 1100)
				spoilt, at := r.rand.IntN(min(f.m, f.n)), pick(r, 0, f.k-1, r.rand.IntN(f.k))
				r.checkClose(f, pick(r, streams...), func(i int, row []float64) {
					for summand := range row {
						row[summand] = float64(1 + r.rand.IntN(3))
					}
					if i == spoilt {
						clear(row)
						row[at] = odd
					}
				})
			}
		}
	})
}

func TestHalvedErrorIsLikePlain(t *testing.T) {
	eachPairing(t, []matrix.DType{f32}, func(r, plain rig, dtype matrix.DType) {
		if set, _ := kernel.Choose("avx512-paired"); set.Families[dtype].Halving == nil {
			r.Skip("this processor has no bfloat16 dot instruction")
		}
		f, row := form{dtype: dtype, m: 200, n: 200, k: 2000, orders: "CFF"}, func(_ int, row []float64) { r.short(row, 1) }
		if errors, differ := compareBoth(r, plain, f, row, row); !differ || errors[0] > 2*errors[1] {
			r.Errorf("the errors are %v; want the first different, but not much larger", errors)
		}
	})
}
