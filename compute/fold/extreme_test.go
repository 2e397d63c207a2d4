package fold

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/simd/simdtest"
)

// firstExtreme is the row that f should find, or -1.
func firstExtreme(f Extreme, values []float64) int {
	numbers := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	switch {
	case len(numbers) < len(values) && !f.SkipNaN:
		return slices.IndexFunc(values, math.IsNaN)
	case len(numbers) == 0:
		return -1
	case f.Least:
		return slices.Index(values, slices.Min(numbers))
	}
	return slices.Index(values, slices.Max(numbers))
}

func TestExtremesInAnyOrderOfTiles(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for i := range 400 {
			f, rows, cols := Extreme{Least: i%2 == 0, SkipNaN: i/2%2 == 0}, simdtest.Size(rng), simdtest.Size(rng)
			switch {
			case i < 4:
				rows, cols = 70000, 2
			case i%11 == 0:
				rows, cols = rows%19, 2*blockCols+3
			}
			special := []float64{nan, inf, -inf, 0, math.Copysign(0, -1)}
			x := simdtest.Set(simdtest.View(rng, simdtest.Float(rng), rows, cols), func(row, col int) float64 {
				switch {
				case i < 4:
					return float64(row * (1 - 2*col))
				case col%3 == 0 && rng.IntN(rows) == 0:
					return special[rng.IntN(len(special))]
				case col%3 == 1 && i%3 == 0:
					return special[(col+rng.IntN(2))%len(special)]
				}
				return math.Round(3*rng.NormFloat64()) + float64(col%3-1)*20
			})
			values, places, state := simdtest.View(rng, x.DType, 1, cols), simdtest.View(rng, matrix.Int64, 1, cols), reduce(rng, f, x)
			f.Result(values, state)
			f.Rows(places, state)
			for c := range cols {
				want, row := nan, firstExtreme(f, column(x, c))
				if row >= 0 {
					want = x.At(row, c)
				}
				if !simdtest.Same(values.At(0, c), want) || places.At(0, c) != float64(row) {
					t.Fatalf("%+v of %+v, column %d: got %v in row %v, want %v in row %d", f, x.Layout, c, values.At(0, c), places.At(0, c), want, row)
				}
			}
		}
	})
}
