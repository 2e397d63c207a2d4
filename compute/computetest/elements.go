package computetest

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/kernels"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
)

// edges are the special values, then the limits of the types, and numbers that rounding twice gets wrong.
var edges = []float64{
	0, 1, math.Inf(1), math.NaN(), 2.5, 0x1p-149, 1e30, 0.5, 1.5, 2, 3, 127.5, 128.5, 255.5, 32767.5, 65504, 65519.99, 65520, 65535.5,
	0x1p23 + 1, 0x1p31 - 0.5, 0x1p32, 0x1p52 + 1, 0x1p63, 0x1p64, 0x1p-14, 0x1p-24, 0x1p-25, 0x1p-25 + 0x1p-60, 0x1p-126, 0x1p-134 + 0x1p-170,
	1 + 0x1p-11, 1 + 0x1p-11 + 0x1p-40, 1 + 0x1p-8, 1 + 0x1p-8 + 0x1p-40, math.MaxFloat32, 0x1p-1074, 0x1p-1022, math.MaxFloat64, 88.8, 709.9,
	6381956970095103 * 0x1p797, 16367173 * 0x1p72, // nearest of their types to a multiple of π/2
}

// edge gives each with both signs.
func edge(i int) float64 { return edges[i/2%len(edges)] * float64(1-i%2*2) }

func checkConversions(r rig) {
	q, cols := r.queue(0), 2*len(edges)
	if r.brief {
		cols = 4
	}
	for from := matrix.Bool; from <= matrix.Float64; from++ {
		src := r.given(from, 4, cols, r.anyOrder(), func(_, col int) float64 { return edge(col) })
		// The other rows have any bits at all.
		bits := matrix.New(from, 3, cols, matrix.RowMajor)
		for i := range bits.Data {
			bits.Data[i] = byte(r.rand.Uint32())
		}
		if from.IsLong() { // just past a tie of bfloat16 and of float32, by less than float64 holds
			copy(matrix.Elements[int64](bits.Data), []int64{1<<60 + 1<<52 + 1, -(1<<60 + 1<<52 + 1), 1<<60 + 1<<36 + 1})
		}
		for i := range 3 * cols {
			copy(src.view.Sub(matrix.Rect{Row: 1 + i/cols, Col: i % cols, Rows: 1, Cols: 1}).Data, bits.Data[i*from.Size():])
		}
		r.send(src)
		for to := matrix.Bool; to <= matrix.Float64; to++ {
			if r.brief && (from+to)%4 != 0 {
				continue
			}
			dst, want := r.blank(to, 4, cols, r.anyOrder()), matrix.New(to, 4, cols, matrix.RowMajor)
			r.must(q.Convert(dst.tile, src.tile))
			matrix.Copy(want, src.view)
			r.expect(r.fetch(dst), want, 0, from)
		}
	}
}

// checkPatches covers every way in which a result is divided among threads.
func checkPatches(r rig) {
	q := r.queue(0)
	numbered := func(row, col int) float64 { return float64(row*5000 + col) }
	for _, shape := range some(r, 3, [2]int{1, 1}, [2]int{3, 350}, [2]int{17, 130}, [2]int{0, 5}, [2]int{1, 2100}, [2]int{15, 2049}, [2]int{129, 129}, [2]int{600, 17}) {
		rows, cols := shape[0], shape[1]
		for _, order := range []matrix.Order{matrix.RowMajor, matrix.ColMajor} {
			x := r.given(matrix.Int32, rows, cols, r.anyOrder(), numbered)
			dst, want := r.blank(matrix.Float64, rows, cols, order), matrix.New(matrix.Float64, rows, cols, order)
			r.must(q.AddUp(dst.tile, x.tile, true))
			r.must(q.AddUp(dst.tile, x.tile, false))
			matrix.Copy(want, x.view)
			element.Accumulate(want, x.view)
			for _, size := range [][2]int{{1, cols}, {rows, 1}, {1, 1}} {
				operand := r.given(pick(r, matrix.Int8, matrix.Float16, matrix.Float64), size[0], size[1], r.anyOrder(), numbered)
				r.must(q.Map(op.Minimum, dst.tile, dst.tile, operand.tile))
				element.Apply(op.Minimum, want, want, operand.view)
				r.must(q.Map(op.Add, dst.tile, x.tile, dst.tile))
				element.Apply(op.Add, want, x.view, want)
			}
			r.expect(r.fetch(dst), want, 0)
		}
	}
	for _, n := range some(r, 2, 1, 19, 64, 131) {
		square := r.given(pick(r, floatTypes...), n, n, r.anyOrder(), numbered)
		want := like(square.view)
		r.must(q.Mirror(square.tile))
		element.Mirror(want, matrix.Rect{Rows: n, Cols: n})
		r.expect(r.fetch(square), want, 0, "mirror")
	}
}

func checkMaps(r rig) {
	q, n := r.queue(0), 2*len(edges)
	if r.brief {
		n = 8
	}
	for _, dtype := range floatTypes {
		// Every pair of edges, and then numbers of every size.
		var operands [op.MostOperands]block
		for i := range operands {
			operands[i] = r.given(dtype, n, 2*n, r.anyOrder(), func(row, col int) float64 {
				if col < n {
					return edge([...]int{row, col, row + col + 1}[i])
				}
				return r.rand.NormFloat64() * math.Exp2(r.rand.NormFloat64()*float64(row)/3)
			})
		}
		dst, want := r.blank(dtype, n, 2*n, r.anyOrder()), matrix.New(dtype, n, 2*n, matrix.RowMajor)
		for _, m := range op.Maps {
			if !kernels.HasMap(m) {
				continue
			}
			var tiles []compute.Tile
			var views []matrix.View
			for _, operand := range operands[:len(m.Operands)] {
				tiles, views = append(tiles, operand.tile), append(views, operand.view)
			}
			r.must(q.Map(m, dst.tile, tiles...))
			element.Apply(m, want, views...)
			got, tolerance := r.fetch(dst), 0.0
			if m.Inexact {
				tolerance = 4 * ulp(dtype)
				// A subnormal result has a larger last place.
				for _, v := range []matrix.View{got, want} {
					flushTiny(v)
				}
			}
			r.expect(got, want, tolerance, m.Name)
		}
	}
}

// ulp is the most that the last place of a normal number is worth, relative to the number.
func ulp(t matrix.DType) float64 {
	if t == matrix.Float32 {
		return 0x1p-23
	}
	return 0x1p-52
}

func flushTiny(v matrix.View) {
	least := map[matrix.DType]float64{matrix.Float32: 0x1p-127, matrix.Float64: 0x1p-1023}[v.DType]
	for i := range v.Rows * v.Cols {
		if math.Abs(v.At(i/v.Cols, i%v.Cols)) < least {
			set(v, i/v.Cols, i%v.Cols, 0)
		}
	}
}

func checkGenerators(r rig) {
	q, rows, cols := r.queue(0), 70, 150
	if r.brief {
		rows, cols = 5, 7
	}
	for _, c := range []struct {
		generator element.Generator
		dtype     matrix.DType
		row, col  int
	}{
		{element.Band{Low: -3, High: 40}, matrix.Float32, 1 << 33, 1<<33 - 2},
		{element.Band{}, matrix.Float64, 0, 1},
		{element.Ramp{Start: 1<<60 + 1, Step: -3}, matrix.Int64, 5, 1 << 34},
		{element.Ramp{Start: -7, Step: 2}, matrix.Float64, 0, 0},
		{element.Uniform{Seed: 1<<63 + 5}, matrix.Float32, 1<<32 - 2, 3},
		{element.Normal{Seed: 7}, matrix.Float32, 0, 1<<35 + 1},
		{element.Normal{Seed: 1 << 40}, matrix.Float64, 9, 0},
	} {
		dst, want := r.blank(c.dtype, rows, cols, r.anyOrder()), matrix.New(c.dtype, rows, cols, matrix.RowMajor)
		if !kernels.HasGenerator(c.generator) {
			r.Fatalf("%T is not offered", c.generator)
		}
		r.must(q.Generate(c.generator, dst.tile, c.row, c.col))
		c.generator.Fill(want, c.row, c.col)
		r.expect(r.fetch(dst), want, 0, c)
	}
	for dtype := matrix.Bool; dtype <= matrix.Float64; dtype++ {
		dst, want := r.blank(dtype, 3, 5, r.anyOrder()), matrix.New(dtype, 3, 5, matrix.RowMajor)
		value := pick(r, -2.5, 300, math.Inf(1))
		r.must(q.Fill(dst.tile, value))
		matrix.Fill(want, value)
		r.expect(r.fetch(dst), want, 0, value)
	}
}
