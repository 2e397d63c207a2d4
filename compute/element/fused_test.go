package element

import (
	"math/rand/v2"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/compute/simd/simdtest"
)

func TestFusionsGiveTheBitsOfTheirParts(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for i := range 20 * len(op.Fusions) {
			f, dst := op.Fusions[i%len(op.Fusions)], randomView(rng, simdtest.Float(rng), simdtest.Size(rng), simdtest.Size(rng))
			var operands []matrix.View
			for range f.Operands {
				operands = append(operands, operand(rng, dst))
			}
			want := matrix.New(dst.DType, dst.Rows, dst.Cols, matrix.RowMajor)
			Apply(f.Inner, want, operands[:2]...)
			Apply(f.Outer, want, append([]matrix.View{want}, operands[2:]...)...)
			check(t, f.Name, dst, want.At, func() { Apply(f.Map, dst, operands...) })
		}
	})
}
