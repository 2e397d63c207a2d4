package matrix_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/simd/simdtest"
)

func TestGenotypesAreWidenedFromAnyCall(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for range 120 {
			dst, skip := simdtest.View(rng, simdtest.Float(rng), rng.IntN(100), rng.IntN(100)), rng.IntN(9)
			packed := matrix.New(matrix.Uint8, dst.Lines(), (skip+dst.LineLen()+3)/4, matrix.RowMajor)
			for i := range packed.Data {
				packed.Data[i] = byte(rng.Uint32())
			}
			lines := dst
			if dst.Order == matrix.ColMajor {
				lines = dst.T()
				matrix.WidenGenotypes(dst, packed.T(), skip)
			} else {
				matrix.WidenGenotypes(dst, packed, skip)
			}
			for i := range lines.Rows * lines.Cols {
				line, call := i/lines.Cols, skip+i%lines.Cols
				want := map[byte]float64{0b00: 2, 0b01: math.NaN(), 0b10: 1, 0b11: 0}[packed.Line(line)[call/4]>>(call%4*2)&3]
				if got := lines.At(line, call-skip); !simdtest.Same(got, want) {
					t.Fatalf("%+v after %d calls: call %d of line %d is %v, want %v", dst.Layout, skip, call, line, got, want)
				}
			}
			if !simdtest.Intact(dst) {
				t.Fatalf("%+v was written beyond its edges", dst.Layout)
			}
		}
	})
}

func BenchmarkWidenGenotypes(b *testing.B) {
	dst, packed := matrix.New(matrix.Float32, 2048, 64, matrix.ColMajor), matrix.New(matrix.Uint8, 512, 64, matrix.ColMajor)
	b.SetBytes(int64(dst.Span()))
	for b.Loop() {
		matrix.WidenGenotypes(dst, packed, 0)
	}
}
