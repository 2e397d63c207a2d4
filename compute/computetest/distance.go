package computetest

import (
	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
)

// checkDistances moves the points far from the origin, where an expansion would lose every digit.
func checkDistances(r rig) {
	offset := matrix.New(r.dtype, 1, 1, matrix.RowMajor)
	matrix.Fill(offset, 1000)
	for i, f := range []form{
		{m: 1, n: 1, k: 1}, {m: 1, n: 70, k: 300}, {m: 70, n: 1, k: 300}, {m: 24, n: 13, k: 5}, {m: 64, n: 6, k: 33}, {m: 32, n: 25, k: 17},
		{m: 3, n: 2, k: 2100}, {m: 150, n: 131, k: 40}, {m: 70, n: 70, k: 30, triangle: compute.Lower}, {m: 37, n: 37, k: 9, triangle: compute.Upper},
	} {
		for _, f.accumulate = range []bool{false, true} {
			f.distance, f.orders, f.margin = true, (f.orders+i+3)%8, i%2 == 0
			p := r.newProduct(f)
			if element.Apply(op.Add, p.a.view, p.a.view, offset); f.triangle == compute.Full {
				element.Apply(op.Add, p.b.view, p.b.view, offset)
			}
			r.check(p)
		}
	}
}

// checkUniform repeats one row and one column, in products whose shapes would otherwise be summed in different ways.
func checkUniform(r rig) {
	const k = 700
	row, column := matrix.New(r.dtype, 1, k, matrix.RowMajor), matrix.New(r.dtype, k, 1, matrix.RowMajor)
	r.randomize(row)
	r.randomize(column)
	for _, distance := range []bool{false, true} {
		if !distance && !r.info.Shared { // cuBLAS chooses its order by the shape
			continue
		}
		var first float64
		for i, shape := range [][2]int{{1, 1}, {1, 37}, {21, 2}, {35, 3}, {130, 133}} {
			step := 3
			if shape[0] > 100 { // it is slow to check, and the others have every order
				step = 8
			}
			for orders := i % 3; orders < 8; orders += step {
				p := r.newProduct(form{m: shape[0], n: shape[1], k: k, orders: orders, distance: distance, uniform: true})
				for j := range p.m {
					matrix.Copy(p.a.view.Sub(matrix.Rect{Row: j, Rows: 1, Cols: k}), row)
				}
				for j := range p.n {
					matrix.Copy(p.b.view.Sub(matrix.Rect{Col: j, Rows: k, Cols: 1}), column)
				}
				if r.check(p); i == 0 && orders == 0 {
					first = p.c.view.At(0, 0)
				}
				for at, got := range widen(p.c.view).Data {
					if got != first {
						r.Fatalf("%+v: element %d is %v, but the same row and column gave %v before", p.form, at, got, first)
					}
				}
			}
		}
	}
}
