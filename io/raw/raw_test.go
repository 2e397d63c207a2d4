package raw

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/formattest"
)

func TestElementsLieAsDescribed(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for dtype := matrix.Bool; dtype <= matrix.Float64; dtype++ {
		described := matio.Raw{DType: dtype, BigEndian: dtype%3 == 0 && dtype.Size() > 1, Offset: int64(rng.IntN(9)), Order: matrix.Order(dtype % 2)}
		want, stored := formattest.Random(rng, dtype, 6, 5), matrix.New(dtype, 6, 5, described.Order)
		if matrix.Copy(stored, want); described.BigEndian {
			matrix.SwapBytes(stored.Data, dtype.Size())
		}
		for _, shape := range []matio.Dimensions{{6, 5}, {-1, 5}, {6, -1}} {
			source, err := Format{}.Open(formattest.Input("a.bin", slices.Concat(make([]byte, described.Offset), stored.Data)), matio.Selection{Raw: described, Shape: shape})
			expect.NoError(t, err)
			formattest.Agrees(t, source, want)
		}
	}
}

func TestElementsMustFillTheFile(t *testing.T) {
	for words, c := range map[string]struct {
		offset int64
		shape  matio.Dimensions
	}{
		"only 24 bytes": {25, matio.Dimensions{-1}}, "not whole elements": {1, matio.Dimensions{-1}}, "multiple of 4": {0, matio.Dimensions{-1, 4}},
		"has 6 elements, and the shape (2, 2) takes 4": {0, matio.Dimensions{2, 2}}, "too large": {0, matio.Dimensions{1 << 40, 1 << 40}},
	} {
		sel := matio.Selection{Raw: matio.Raw{DType: matrix.Float32, Offset: c.offset}, Shape: c.shape}
		expect.Error(t, formattest.Survives(t, Format{}, formattest.Input("a.bin", make([]byte, 24)), sel), words)
	}
}
