package matrix_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/simd/simdtest"
)

func TestCopyExact(t *testing.T) {
	f32 := func(x float32) matrix.View { return vector(matrix.Float32, x) }
	f64 := func(x float64) matrix.View { return vector(matrix.Float64, x) }
	i64 := func(x int64) matrix.View { return vector(matrix.Int64, x) }
	cases := []struct {
		value   matrix.View
		to      matrix.DType
		refused string
	}{
		{f32(65519.996), matrix.Float16, ""},
		{f32(-65520), matrix.Float16, "-65520"},
		{f64(65519.99999999), matrix.Float16, ""},
		{f64(65520), matrix.Float16, "65520"},
		{i64(70000), matrix.Float16, "70000"},
		{vector[uint16](matrix.BFloat16, 0x4780), matrix.Float16, "65536"},
		{f32(float32(math.Inf(-1))), matrix.Float16, ""},
		{f64(math.NaN()), matrix.Float16, ""},
		{f32(3.39e38), matrix.BFloat16, ""},
		{f32(3.4e38), matrix.BFloat16, "3.4e+38"},
		{f64(0x1p128 - 0x1p103 - 0x1p75), matrix.Float32, ""},
		{f64(0x1p128 - 0x1p103), matrix.Float32, "3.4028235677973366e+38"},
		{f64(1e-300), matrix.Float32, ""},
		{f64(math.MaxFloat64), matrix.Float64, ""},
		{f32(0.1), matrix.Int32, "0.1"},
		{f32(float32(math.NaN())), matrix.Int64, "NaN"},
		{f64(math.Inf(1)), matrix.Int64, "+Inf"},
		{f64(-0x1p31), matrix.Int32, ""},
		{f64(0x1p31), matrix.Int32, "2147483648"},
		{f64(-0x1p63), matrix.Int64, ""},
		{f64(0x1p63), matrix.Int64, "9.223372036854776e+18"},
		{i64(1<<31 - 1), matrix.Int32, ""},
		{i64(math.MaxInt64), matrix.Int32, "9223372036854775807"},
		{i64(-1), matrix.Uint64, "-1"},
		{i64(2), matrix.Bool, "2"},
		{vector[uint64](matrix.Uint64, 1<<63-1), matrix.Int64, ""},
		{vector[uint64](matrix.Uint64, 1<<63), matrix.Int64, "9223372036854775808"},
	}
	simdtest.EachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for range 10 {
			for _, c := range cases {
				rows, cols := 1+simdtest.Size(rng), 1+simdtest.Size(rng)
				row, col := rng.IntN(rows), rng.IntN(cols)
				dst, src := simdtest.View(rng, c.to, rows, cols), simdtest.View(rng, c.value.DType, rows, cols)
				matrix.Fill(src, 1)
				matrix.Copy(element(src, row, col), c.value)
				err := matrix.CopyExact(dst, src)
				if c.refused == "" {
					if err != nil || !simdtest.Same(dst.At(row, col), converted(c.to, c.value).At(0, 0)) {
						t.Fatalf("%v as %v: got %v, %v", c.value.At(0, 0), c.to, dst.At(row, col), err)
					}
					continue
				}
				want := matrix.RangeError{Row: row, Col: col, Value: c.refused, DType: c.to}
				if got, ok := errors.AsType[*matrix.RangeError](err); !ok || *got != want {
					t.Fatalf("got %#v, want %#v", err, want)
				}
			}
		}
	})
}

func TestRangeErrorGivesTheCause(t *testing.T) {
	for _, c := range []struct {
		value float64
		to    matrix.DType
		want  string
	}{
		{2.5, matrix.Int32, "the value 2.5 has a fraction, and int32 holds only whole numbers"},
		{1e-30, matrix.Uint8, "the value 1e-30 has a fraction, and uint8 holds only whole numbers"},
		{math.NaN(), matrix.Int8, "the value is NaN, which int8 cannot hold"},
		{math.Inf(-1), matrix.Int64, "the value is -Inf, and int64 cannot hold an infinity"},
		{128, matrix.Int8, "the value 128 is outside the range of int8, -128 to 127"},
		{-1, matrix.Uint64, "the value -1 is outside the range of uint64, 0 to 18446744073709551615"},
		{1e19, matrix.Int64, "the value 1e+19 is outside the range of int64, -9223372036854775808 to 9223372036854775807"},
		{70000.5, matrix.Float16, "the value 70000.5 is too large for float16"},
		{0.5, matrix.Bool, "the value 0.5 is neither 0 nor 1, which is all that bool holds"},
		{math.NaN(), matrix.Bool, "the value NaN is neither 0 nor 1, which is all that bool holds"},
	} {
		err := matrix.CopyExact(matrix.New(c.to, 1, 1, matrix.RowMajor), vector(matrix.Float64, c.value))
		if err == nil || err.Error() != c.want {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

// Random bits are seldom near the limits of an integer type, or near a tie.
func TestFloatsAtTheLimitsOfIntegers(t *testing.T) {
	values := []float64{math.NaN()}
	for _, limit := range []float64{0, 1, 2, 0x1p7, 0x1p8, 0x1p15, 0x1p16, 0x1p31, 0x1p32, 0x1p52, 0x1p63, 0x1p64, math.Inf(1)} {
		for _, x := range []float64{limit - 1.5, limit - 1, limit - 0.5, limit * (1 - 0x1p-24), limit * (1 - 0x1p-53), limit, limit + 0.5, limit + 1} {
			values = append(values, x, -x)
		}
	}
	simdtest.EachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for _, from := range []matrix.DType{matrix.Float32, matrix.Float64} {
			src := converted(from, vector(matrix.Float64, values...))
			for to := matrix.Bool; to <= matrix.Uint64; to++ {
				checkCopy(t, simdtest.View(rng, to, 1, src.Cols), src)
				for col := range src.Cols {
					one, x := matrix.New(to, 1, 1, matrix.RowMajor), src.At(0, col)
					// The largest 64-bit integers read back as the powers of two that are just too large.
					beyond := to == matrix.Int64 && x == 0x1p63 || to == matrix.Uint64 && x == 0x1p64
					fits := converted(to, element(src, 0, col)).At(0, 0) == x && !beyond
					if err := matrix.CopyExact(one, element(src, 0, col)); (err == nil) != fits {
						t.Fatalf("%v %v as %v: got %v", from, x, to, err)
					}
				}
			}
		}
	})
}
