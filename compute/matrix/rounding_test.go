package matrix

import (
	"errors"
	"math"
	"strconv"
	"testing"
)

func TestCheckRoundingFindsTheIntegerInAnyLayout(t *testing.T) {
	for _, c := range []struct {
		dtype   DType
		value   int64
		refused bool
	}{
		{Int64, MaxWhole, false}, {Int64, -MaxWhole, false}, {Int64, -1, false}, {Uint64, MaxWhole, false}, {Float64, math.MaxInt64, false},
		{Int64, MaxWhole + 1, true}, {Int64, -MaxWhole - 1, true}, {Int64, 1 << 60, true}, {Int64, math.MinInt64, true}, {Int64, math.MaxInt64, true},
		{Uint64, MaxWhole + 1, true}, {Uint64, -1, true},
	} {
		text := strconv.FormatInt(c.value, 10)
		if c.dtype == Uint64 {
			text = strconv.FormatUint(uint64(c.value), 10)
		}
		for i := range 4 * 11 * 19 {
			order, gap, row, col := Order(i%2), i/2%2, i/4%11, i/44
			whole := New(c.dtype, 11+gap, 19+gap, order)
			Fill(whole, 1e18) // in the gaps
			v := whole.Sub(Rect{Rows: 11, Cols: 19})
			Fill(v, 7)
			Elements[int64](v.Sub(Rect{Row: row, Col: col, Rows: 1, Cols: 1}).Data)[0] = c.value
			got, refused := errors.AsType[*RoundingError](CheckRounding(v))
			if refused != c.refused || refused && *got != (RoundingError{Row: row, Col: col, Value: text}) {
				t.Fatalf("%v %s at (%d, %d) of %+v gave %+v", c.dtype, text, row, col, v.Layout, got)
			}
		}
	}
}
