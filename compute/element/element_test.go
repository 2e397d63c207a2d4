package element

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/compute/simd/simdtest"
)

func randomView(rng *rand.Rand, t matrix.DType, rows, cols int) matrix.View {
	special := []float64{0, math.Copysign(0, -1), 0.1, math.NaN(), math.Inf(1), math.Inf(-1), 1e-40, 3e38}
	return simdtest.Set(simdtest.View(rng, t, rows, cols), func(int, int) float64 {
		if rng.IntN(4) == 0 {
			return special[rng.IntN(len(special))]
		}
		return 100 * rng.NormFloat64()
	})
}

// check compares what run leaves in dst with want, which is evaluated beforehand.
func check(t *testing.T, name string, dst matrix.View, want func(row, col int) float64, run func()) {
	t.Helper()
	expected := simdtest.Set(matrix.New(dst.DType, dst.Rows, dst.Cols, matrix.RowMajor), want)
	run()
	for r := range dst.Blocks(1, 1) {
		if got, want := dst.At(r.Row, r.Col), expected.At(r.Row, r.Col); !simdtest.Same(got, want) {
			t.Fatalf("%s into %+v at %+v: got %v, want %v", name, dst.Layout, r, got, want)
		}
	}
	if !simdtest.Intact(dst) {
		t.Fatalf("%s into %+v: wrote outside", name, dst.Layout)
	}
}

// operand is dst itself, or another matrix that may need broadcasting.
func operand(rng *rand.Rand, dst matrix.View) matrix.View {
	if rng.IntN(4) == 0 {
		return dst
	}
	return randomView(rng, dst.DType, []int{1, dst.Rows, dst.Rows}[rng.IntN(3)], []int{1, dst.Cols, dst.Cols}[rng.IntN(3)])
}

func TestMapsBroadcastInAnyOrder(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for range 1200 {
			dst := randomView(rng, simdtest.Float(rng), simdtest.Size(rng), simdtest.Size(rng))
			m, operands := op.Maps[rng.IntN(len(op.Maps))], []matrix.View{}
			for range m.Operands {
				operands = append(operands, operand(rng, dst))
			}
			checkMap(t, m, dst, operands)
		}
	})
}

// checkMap compares an exact map with Scalar, and an inexact one with itself on single elements.
func checkMap(t *testing.T, m *op.Map, dst matrix.View, operands []matrix.View) {
	t.Helper()
	largest := map[matrix.DType]float64{matrix.Float32: math.MaxFloat32, matrix.Float64: math.MaxFloat64}[dst.DType]
	result := matrix.New(dst.DType, 1, 1, matrix.RowMajor)
	check(t, m.Name, dst, func(row, col int) float64 {
		var (
			x       [op.MostOperands]float64
			singles [op.MostOperands]matrix.View
		)
		for i, v := range operands {
			singles[i] = v.Sub(matrix.Rect{Row: row % v.Rows, Col: col % v.Cols, Rows: 1, Cols: 1})
			x[i] = singles[i].At(0, 0)
		}
		if !m.Inexact {
			return m.Scalar(op.Elements{X: x[0], Y: x[1], Z: x[2], Largest: largest})
		}
		Apply(m, result, singles[:len(operands)]...)
		return result.At(0, 0)
	}, func() { Apply(m, dst, operands...) })
}

// gapless is a row-major view without gaps.
func gapless(rng *rand.Rand, t matrix.DType, rows, cols int) matrix.View {
	for {
		if v := randomView(rng, t, 1, rows*cols); v.Contiguous() {
			v.Layout = matrix.Dense(t, rows, cols, matrix.RowMajor)
			return v
		}
	}
}

func TestManyShortRows(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for i := range 4 * (shortRow + 1) {
			cols := 1 + i/4
			dst := gapless(rng, simdtest.Float(rng), []int{100, 5000 / cols}[i%2], cols)
			checkMap(t, op.Where, dst, []matrix.View{operand(rng, dst), operand(rng, dst), operand(rng, dst)})
		}
	})
}

func TestLongRowsOfAPartialMap(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for _, m := range op.Maps {
			if m.Partial {
				dst := randomView(rng, simdtest.Float(rng), 2, 5000)
				checkMap(t, m, dst, slices.Repeat([]matrix.View{dst}, len(m.Operands)))
			}
		}
	})
}

func TestAddRows(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for i := range 100 {
			rows := randomView(rng, simdtest.Float(rng), simdtest.Size(rng)+i%10/9*600, simdtest.Size(rng))
			sums := randomView(rng, matrix.Float64, rng.IntN(40), rows.Cols)
			for sums.Order != matrix.RowMajor {
				sums = randomView(rng, matrix.Float64, sums.Rows, sums.Cols)
			}
			labels := simdtest.Set(simdtest.View(rng, matrix.Float64, rows.Rows, 1), func(int, int) float64 {
				return float64(rng.IntN(sums.Rows+2)-1) + []float64{0, 0, 0, 0, 0, 0.5, math.NaN(), math.Inf(1), 0x1p64}[rng.IntN(9)]
			})
			members := map[float64][]int{}
			for row := range rows.Rows {
				members[labels.At(row, 0)] = append(members[labels.At(row, 0)], row)
			}
			check(t, "AddRows", sums, func(label, col int) float64 {
				sum := sums.At(label, col)
				for _, row := range members[float64(label)] {
					sum += rows.At(row, col)
				}
				return sum
			}, func() { AddRows(sums, rows, labels) })
		}
	})
}

func TestCountNonFinite(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for i := range 400 {
			dtype := matrix.Float16 + matrix.DType(i%4)
			v := simdtest.View(rng, dtype, 1+simdtest.Size(rng), 1+simdtest.Size(rng)+i/396*4000)
			matrix.Fill(v, -[]float64{65504, 3e38, math.MaxFloat32, math.MaxFloat64}[i%4])
			var want [2]int64
			for range rng.IntN(4) * rng.IntN(4) {
				if one, kind := v.Sub(matrix.Rect{Row: rng.IntN(v.Rows), Col: rng.IntN(v.Cols), Rows: 1, Cols: 1}), rng.IntN(3); one.At(0, 0)*0 == 0 {
					matrix.Fill(one, []float64{math.NaN(), math.Inf(1), math.Inf(-1)}[kind])
					want[min(kind, 1)]++
				}
			}
			if nan, inf := CountNonFinite(v); [2]int64{nan, inf} != want {
				t.Fatalf("%+v: got %d and %d, want %v", v.Layout, nan, inf, want)
			}
		}
	})
}

func TestBandAndRamp(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for i := range 100 {
			rows, cols, row, col := simdtest.Size(rng), simdtest.Size(rng)+i/99*600, rng.IntN(20), rng.IntN(20)
			band := Band{[]int{-1 << 60, rng.IntN(40) - 20}[i%2], []int{rng.IntN(40) - 20, 1 << 60}[i/2%2]}
			dst := simdtest.View(rng, simdtest.Float(rng), rows, cols)
			check(t, "Band", dst, func(i, j int) float64 {
				if diagonal := col + j - row - i; band.Low <= diagonal && diagonal <= band.High {
					return 1
				}
				return 0
			}, func() { band.Fill(dst, row, col) })
			dst = simdtest.View(rng, []matrix.DType{matrix.Int64, matrix.Float64}[i%2], rows, cols)
			check(t, "Ramp", dst, func(i, j int) float64 { return float64(7 - 3*(row+i+col+j)) }, func() { Ramp{7, -3}.Fill(dst, row, col) })
		}
	})
}

func TestAccumulate(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for i := range 200 {
			sum := randomView(rng, matrix.Float64, simdtest.Size(rng), simdtest.Size(rng))
			part := randomView(rng, []matrix.DType{matrix.Float32, matrix.Float64, matrix.Int32}[i%3], sum.Rows, sum.Cols)
			check(t, part.DType.String(), sum, func(i, j int) float64 { return sum.At(i, j) + part.At(i, j) }, func() { Accumulate(sum, part) })
		}
	})
}

func TestMirror(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for range 100 {
			n := simdtest.Size(rng)
			part := matrix.Rect{Row: rng.IntN(n+1) / 2, Col: rng.IntN(n+1) / 2, Rows: rng.IntN(2*n + 1), Cols: rng.IntN(2*n + 1)}
			v := randomView(rng, []matrix.DType{matrix.Int8, matrix.Float16, matrix.Int32, matrix.Float64}[rng.IntN(4)], n, n)
			check(t, "Mirror", v, func(i, j int) float64 {
				if j > i && i >= part.Row && i < part.Row+part.Rows && j >= part.Col && j < part.Col+part.Cols {
					return v.At(j, i)
				}
				return v.At(i, j)
			}, func() { Mirror(v, part) })
		}
	})
}

func TestNothingAllocates(t *testing.T) {
	c, f := matrix.New(matrix.Float64, 100, 5, matrix.RowMajor), matrix.New(matrix.Float64, 100, 5, matrix.ColMajor)
	narrow := matrix.New(matrix.Float32, 100, 5, matrix.RowMajor)
	if n := testing.AllocsPerRun(2, func() {
		Normal{Seed: 1}.Fill(c, 2, 3)
		Apply(op.Add, c, c, f)
		Apply(op.Multiply, f, f, c.Sub(matrix.Rect{Rows: 1, Cols: 5}))
		Apply(op.Subtract, c, c, f.Sub(matrix.Rect{Rows: 1, Cols: 5}))
		for _, m := range op.Maps {
			Apply(m, c, []matrix.View{c, f, c}[:len(m.Operands)]...)
		}
		Uniform{Seed: 1}.Fill(c, 2, 3)
		Band{}.Fill(f, 2, 3)
		AddRows(c, f, f.Sub(matrix.Rect{Rows: 100, Cols: 1}))
		Accumulate(c, narrow)
		CountNonFinite(c)
		Mirror(c.Sub(matrix.Rect{Rows: 5, Cols: 5}), matrix.Rect{Rows: 5, Cols: 5})
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkTile(b *testing.B) {
	for _, cols := range []int{3, 16, 256} {
		rows := 1 << 16 / cols
		dense := func(t matrix.DType, rows, cols int, order matrix.Order) matrix.View {
			v := matrix.New(t, rows, cols, order)
			matrix.Fill(v, 1)
			return v
		}
		x, other := dense(matrix.Float32, rows, cols, matrix.RowMajor), dense(matrix.Float32, rows, cols, matrix.ColMajor)
		row, column := dense(matrix.Float32, 1, cols, matrix.RowMajor), dense(matrix.Float32, rows, 1, matrix.RowMajor)
		sum := dense(matrix.Float64, rows, cols, matrix.RowMajor)
		labels := simdtest.Set(dense(matrix.Float64, rows, 1, matrix.RowMajor), func(int, int) float64 { return float64(rand.IntN(10)) })
		for _, c := range []struct {
			name string
			run  func()
		}{
			{"centre", func() { Apply(op.Subtract, x, x, row) }},
			{"normalise", func() { Apply(op.Divide, x, x, column) }},
			{"mixedOrders", func() { Apply(op.Add, x, x, other) }},
			{"sqrt", func() { Apply(op.Sqrt, x, x) }},
			{"accumulate", func() { Accumulate(sum, x) }},
			{"randn", func() { Normal{Seed: 0}.Fill(x, 0, 0) }},
			{"rand", func() { Uniform{Seed: 0}.Fill(x, 0, 0) }},
			{"addRows", func() { AddRows(sum, x, labels) }},
			{"addColumnMajorRows", func() { AddRows(sum, other, labels) }},
			{"countNonFinite", func() { CountNonFinite(other) }},
		} {
			b.Run(fmt.Sprintf("%s/%d", c.name, cols), func(b *testing.B) {
				b.SetBytes(int64(x.Span()))
				for b.Loop() {
					c.run()
				}
			})
		}
	}
}
