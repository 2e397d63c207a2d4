package fold

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/simd/simdtest"
)

var nan, inf = math.NaN(), math.Inf(1)

func newState(f Fold, cols int) []byte {
	state := slices.Repeat([]byte{0xff}, cols*f.ColumnBytes())
	f.Reset(state)
	return state
}

// reduce takes x in random tiles and a random order, through two parts that drain now and then.
func reduce(rng *rand.Rand, f Fold, x matrix.View) []byte {
	whole, parts := newState(f, x.Cols), [][]byte{newState(f, x.Cols), newState(f, x.Cols)}
	tiles := slices.Collect(x.Blocks(1+rng.IntN(2*x.Rows+1), 1+rng.IntN(2*x.Cols+1)))
	for _, i := range rng.Perm(len(tiles)) {
		r, part := tiles[i], parts[rng.IntN(2)]
		from, to := r.Col*f.ColumnBytes(), (r.Col+r.Cols)*f.ColumnBytes()
		f.Add(part[from:], x.Sub(r), r.Row)
		if rng.IntN(3) == 0 {
			f.Drain(whole[from:to], part[from:to])
		}
	}
	for _, part := range parts {
		f.Drain(whole, part)
	}
	return whole
}

func column(x matrix.View, c int) []float64 {
	values := make([]float64, x.Rows)
	for i := range values {
		values[i] = x.At(i, c)
	}
	return values
}

// twoPass is the textbook formula, on differences from the first value.
func twoPass(f Fold, values []float64) float64 {
	if skipsNaN(f) {
		values = slices.DeleteFunc(values, math.IsNaN)
	}
	n := float64(len(values))
	sum := func(summand func(float64) float64) (sum float64) {
		for _, x := range values {
			sum += summand(x)
		}
		return sum
	}
	switch f.(type) {
	case Sum:
		return sum(func(x float64) float64 { return x })
	case Mean:
		return sum(func(x float64) float64 { return x }) / n
	case Norm:
		return math.Sqrt(sum(func(x float64) float64 { return x * x }))
	}
	s := f.(Spread)
	if s.SkipNaN && n <= s.DDof {
		return nan
	}
	mean := sum(func(x float64) float64 { return x - values[0] }) / n
	variance := sum(func(x float64) float64 { return (x - values[0] - mean) * (x - values[0] - mean) }) / max(n-s.DDof, 0)
	if s.Root {
		return math.Sqrt(variance)
	}
	return variance
}

func skipsNaN(f Fold) bool {
	spread, _ := f.(Spread)
	return f == Sum{SkipNaN: true} || f == Mean{SkipNaN: true} || spread.SkipNaN
}

func statistics(ddof float64) []Fold {
	return []Fold{
		Sum{}, Sum{SkipNaN: true}, Mean{}, Mean{SkipNaN: true}, Norm{},
		Spread{DDof: ddof}, Spread{DDof: ddof, Root: true}, Spread{DDof: ddof, Root: true, SkipNaN: true},
	}
}

func near(got, want float64) bool {
	return got == want || simdtest.Same(got, want) || math.Abs(got/want-1) < 1e-12
}

func TestStatisticsAgreeWithTwoPasses(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for i := range 600 {
			rows, cols := simdtest.Size(rng), simdtest.Size(rng)
			switch i % 11 {
			case 0:
				rows, cols = 2*blockRows+3, cols%7
			case 1:
				rows, cols = rows%11, 2*blockCols+3
			}
			f, offset, gaps := statistics(float64(rng.IntN(3)))[i%8], []float64{5, 1e6, -1e12}[rng.IntN(3)], rng.IntN(2) == 0
			x := simdtest.Set(simdtest.View(rng, simdtest.Float(rng), rows, cols), func(_, col int) float64 {
				if gaps && col%3 != 1 && rng.IntN(3) == 0 {
					return nan
				}
				return offset + rng.NormFloat64()
			})
			got := simdtest.View(rng, matrix.Float64, 1, cols)
			f.Result(got, reduce(rng, f, x))
			for c := range cols {
				if want := twoPass(f, column(x, c)); !near(got.At(0, c), want) {
					t.Fatalf("%+v of %+v, column %d: got %v, want %v", f, x.Layout, c, got.At(0, c), want)
				}
			}
		}
	})
}

func TestSpecialColumns(t *testing.T) {
	constant := slices.Repeat([]float64{0.1}, 3000)
	cases := []struct {
		Fold
		values []float64
		want   float64
	}{
		{Sum{}, nil, 0},
		{Sum{}, []float64{inf, 1}, inf},
		{Sum{}, []float64{inf, -inf}, nan},
		{Mean{}, nil, nan},
		{Mean{}, []float64{1, -inf, 2}, -inf},
		{Mean{SkipNaN: true}, []float64{nan, nan}, nan},
		{Mean{SkipNaN: true}, []float64{nan, inf, 1}, inf},
		{Spread{Root: true}, nil, nan},
		{Spread{Root: true}, constant, 0},
		{Spread{Root: true}, []float64{1e308, 1e308, 1e308}, 0},
		{Spread{Root: true}, []float64{1e200, -1e200, 1e200}, inf},
		{Spread{Root: true}, []float64{inf}, nan},
		{Spread{Root: true}, []float64{1, 2, inf}, nan},
		{Spread{Root: true, DDof: 1}, []float64{1}, nan},
		{Spread{Root: true, DDof: 3}, []float64{1, 2}, inf},
		{Spread{Root: true, DDof: 1.5}, []float64{1, 3}, 2},
		{Spread{Root: true, SkipNaN: true}, append([]float64{nan}, constant...), 0},
		{Spread{Root: true, SkipNaN: true}, []float64{nan, nan}, nan},
		{Spread{Root: true, SkipNaN: true}, []float64{nan, inf, 1}, nan},
		{Spread{Root: true, SkipNaN: true, DDof: 2}, []float64{1, nan, 2}, nan},
		{Norm{}, nil, 0},
		{Norm{}, []float64{3e300, 1, -4e300}, 5e300},
		{Norm{}, []float64{3e-300, 0, 4e-300}, 5e-300},
		{Norm{}, []float64{1, -inf}, inf},
		{Norm{}, []float64{inf, nan}, nan},
	}
	simdtest.EachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for i, c := range cases {
			for range 20 {
				x := simdtest.Set(simdtest.View(rng, matrix.Float64, len(c.values), 5), func(row, _ int) float64 { return c.values[row] })
				got := matrix.New(matrix.Float64, 1, 5, matrix.RowMajor)
				if c.Result(got, reduce(rng, c.Fold, x)); !near(got.At(0, 0), c.want) || !near(got.At(0, 4), c.want) {
					t.Fatalf("case %d: got %v, want %v", i, matrix.Elements[float64](got.Data), c.want)
				}
			}
		}
	})
}

func TestAVarianceThatOverflowsInPartsIsInf(t *testing.T) {
	f, result := Spread{}, matrix.New(matrix.Float64, 1, 1, matrix.RowMajor)
	state := func(values ...float64) []byte {
		s := matrix.New(matrix.Uint8, 1, f.ColumnBytes(), matrix.RowMajor).Data
		f.Reset(s)
		f.Add(s, matrix.View{Layout: matrix.Dense(matrix.Float64, len(values), 1, matrix.ColMajor), Data: matrix.Bytes(values)}, 0)
		return s
	}
	whole := state(2e200, -1e200, 1e200)
	f.Drain(whole, state(1e200, 4e200))
	if f.Result(result, whole); !math.IsInf(result.At(0, 0), 1) {
		t.Errorf("the variance is %g", result.At(0, 0))
	}
}

func TestEqualValuesHaveExactlyThatMean(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for i := range 60 {
			f := Mean{SkipNaN: i%2 == 0}
			values := []float64{0.1, -1. / 3, 1e-310, 0, rng.NormFloat64(), 1e38, inf}
			last := 2 + rng.IntN(3*blockRows)
			x := simdtest.Set(simdtest.View(rng, simdtest.Float(rng), last+1, len(values)), func(row, col int) float64 {
				if f.SkipNaN && row != last && (i%4 == 0 && row < blockRows || rng.IntN(3) == 0) {
					return nan
				}
				return values[col]
			})
			got := matrix.New(matrix.Float64, 1, x.Cols, matrix.RowMajor)
			f.Result(got, reduce(rng, f, x))
			for c := range x.Cols {
				if got.At(0, c) != x.At(last, c) {
					t.Fatalf("%+v of %+v: got %v, want %v", f, x.Layout, got.At(0, c), x.At(last, c))
				}
			}
		}
	})
}

func TestNothingAllocates(t *testing.T) {
	x, rows := matrix.New(matrix.Float32, 50, 50, matrix.RowMajor), matrix.New(matrix.Int64, 1, 50, matrix.RowMajor)
	for _, f := range append(statistics(0), Top{K: 1}, Extreme{}) {
		whole, part := newState(f, 50), newState(f, 50)
		if n := testing.AllocsPerRun(2, func() {
			f.Reset(part)
			f.Add(part, x, 0)
			f.Add(part, x.T(), 50)
			f.Drain(whole, part)
			f.Result(x.Sub(matrix.Rect{Rows: 1, Cols: 50}), whole)
			if f, ok := f.(Locator); ok {
				f.Rows(rows, whole)
			}
		}); n != 0 {
			t.Errorf("%#v: %v allocations", f, n)
		}
	}
}

func BenchmarkStatistics(b *testing.B) {
	for _, f := range append(statistics(0), Extreme{}) {
		for _, size := range [][2]int{{21845, 3}, {4096, 16}, {128, 512}, {16, 4096}, {3, 21845}} {
			for _, order := range []matrix.Order{matrix.RowMajor, matrix.ColMajor} {
				x := matrix.New(matrix.Float32, size[0], size[1], order)
				matrix.Fill(x, 1)
				state := newState(f, x.Cols)
				b.Run(fmt.Sprintf("%T%[1]v/%dx%d%v", f, x.Rows, x.Cols, order), func(b *testing.B) {
					b.SetBytes(int64(x.Span()))
					for b.Loop() {
						f.Add(state, x, 0)
					}
				})
			}
		}
	}
}
