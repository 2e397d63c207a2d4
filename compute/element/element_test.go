package element

import (
	"fmt"
	"math"
	"math/rand/v2"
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
			check(t, m.Name, dst, func(row, col int) float64 {
				var x [op.MostOperands]float64
				for i, v := range operands {
					x[i] = v.At(row%v.Rows, col%v.Cols)
				}
				largest := map[matrix.DType]float64{matrix.Float32: math.MaxFloat32, matrix.Float64: math.MaxFloat64}[dst.DType]
				return m.Scalar(op.Elements{X: x[0], Y: x[1], Z: x[2], Largest: largest})
			}, func() { Apply(m, dst, operands...) })
		}
	})
}

func TestShortRowsWithOneRow(t *testing.T) {
	simdtest.EachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for cols := 1; cols <= shortLine+1; cols++ {
			x := simdtest.View(rng, simdtest.Float(rng), 1, 100*cols)
			for !x.Contiguous() {
				x = simdtest.View(rng, x.DType, 1, x.Cols)
			}
			x.Layout = matrix.Dense(x.DType, 100, cols, matrix.RowMajor)
			simdtest.Set(x, func(int, int) float64 { return rng.Float64() })
			row := randomView(rng, x.DType, 1, cols)
			check(t, "x - row", x, func(i, j int) float64 { return x.At(i, j) - row.At(0, j) }, func() { Apply(op.Subtract, x, x, row) })
			check(t, "row / x", x, func(i, j int) float64 { return row.At(0, j) / x.At(i, j) }, func() { Apply(op.Divide, x, row, x) })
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
	if n := testing.AllocsPerRun(2, func() {
		Normal{Seed: 1}.Fill(c, 2, 3)
		Apply(op.Add, c, c, f)
		Apply(op.Multiply, f, f, c.Sub(matrix.Rect{Rows: 1, Cols: 5}))
		Apply(op.Subtract, c, c, f.Sub(matrix.Rect{Rows: 1, Cols: 5}))
		Apply(op.Sqrt, c, c)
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
