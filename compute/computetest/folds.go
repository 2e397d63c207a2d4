package computetest

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/kernels"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
)

// columns gives each column one of the kinds of data that some fold has to take care over.
func (r rig) columns(dtype matrix.DType, rows, cols int, order matrix.Order) block {
	first, huge := r.rand.IntN(100), 1e30
	if dtype == matrix.Float64 {
		huge = 1e200
	}
	rarely := func(special float64) float64 {
		if r.rand.IntN(rows) < 2 {
			return special
		}
		return 1 + r.rand.Float64()
	}
	return r.given(dtype, rows, cols, order, func(row, col int) float64 {
		switch (first + col) % 12 {
		case 0:
			return 1e6 + r.rand.Float64()
		case 1:
			return 0.1
		case 2:
			return float64(r.rand.IntN(3))
		case 3:
			return rarely(math.NaN())
		case 4:
			return rarely(math.Inf(1))
		case 5:
			return pick(r, math.NaN(), math.Inf(-1))
		case 6:
			return math.NaN()
		case 7:
			return huge * (1 + r.rand.Float64())
		case 8:
			return (1 + r.rand.Float64()) / huge
		case 9:
			return float64(row)
		case 10:
			return pick(r, 0, math.Copysign(0, -1))
		}
		return -r.rand.Float64()
	})
}

func checkFolds(r rig) {
	for _, shape := range some(r, 3, [2]int{0, 2}, [2]int{37, 12}, [2]int{1100, 2}, [2]int{1, 300}, [2]int{20000, 1}, [2]int{2500, 12}, [2]int{100, 333}) {
		for _, order := range []matrix.Order{matrix.RowMajor, matrix.ColMajor} {
			tile := r.columns(pick(r, floatTypes...), shape[0], shape[1], order)
			queues := []kernels.Queue{r.queue(0), r.queue(1 << 18)}
			for _, reduction := range op.Reductions {
				if !reduction.Ranks && (!r.brief || r.rand.IntN(5) == 0) {
					r.compareFold(pick(r, queues...), reduction.Fold(op.Parameters{DDof: 1}), tile, 1)
				}
			}
		}
	}
}

func checkTops(r rig) {
	for _, c := range some(r, 2, [][3]int{{5, 3, 7}, {700, 1, 3}, {0, 2, 1}, {1, 30, 1}, {3000, 12, 10}, {1500, 12, 512}, {13000, 12, 40}, {30000, 1, 1}}...) {
		tile := r.columns(pick(r, floatTypes...), c[0], c[1], r.anyOrder())
		r.compareFold(r.queue(1<<18), fold.Top{K: c[2]}, tile, c[2])
	}
	if kernels.HasFold(fold.Top{K: 513}) {
		r.Error("more ranks are offered than are tested")
	}
}

// compareFold takes the bottom of a tile on the device and the middle on the host, carries on with
// the top on the device, and drains that into a state that has the first rows from the host. Then
// both give their results from that state.
func (r rig) compareFold(q kernels.Queue, f fold.Fold, tile block, resultRows int) {
	r.Helper()
	if !kernels.HasFold(f) {
		r.Fatalf("%#v is not offered", f)
	}
	const firstRow = 1 << 33
	rows, cols := tile.view.Rows, tile.view.Cols
	band := func(from, to int) (matrix.Rect, int) {
		return matrix.Rect{Row: from, Rows: to - from, Cols: cols}, firstRow + from
	}
	newState := func() block {
		return r.placeBlock(matrix.Dense(matrix.Uint8, cols, f.ColumnBytes(), matrix.RowMajor), 8, false)
	}
	onHost := func(state block, from, to int) {
		at, first := band(from, to)
		f.Add(state.view.Data, tile.view.Sub(at), first)
		r.send(state)
	}
	onDevice := func(state block, from, to int, fresh bool) {
		at, first := band(from, to)
		r.must(q.Fold(f, state.tile, tile.tile.Sub(at), first, fresh))
	}
	state, part := newState(), newState()
	r.send(part)
	onDevice(part, rows*13/16, rows, true)
	r.fetch(part)
	onHost(part, rows*3/4, rows*13/16)
	onDevice(part, rows/16, rows*3/4, false)
	f.Reset(state.view.Data)
	onHost(state, 0, rows/16)
	r.must(q.Drain(f, state.tile, part.tile))

	wanted, drained := like(state.view).Data, like(state.view).Data
	f.Reset(wanted)
	f.Add(wanted, tile.view, firstRow)
	f.Reset(drained)
	f.Drain(drained, r.fetch(state).Data)
	compare := func(dtype matrix.DType, write func(matrix.View, []byte), tolerance float64) {
		r.Helper()
		dst := r.blank(dtype, resultRows, cols, r.anyOrder())
		want, merged := like(dst.view), like(dst.view)
		r.must(q.Results(f, dst.tile, state.tile, dtype == matrix.Int64))
		write(want, wanted)
		write(merged, drained)
		r.expect(merged, want, tolerance, "merged on the host", f, tile.view.Layout)
		r.expect(r.fetch(dst), want, tolerance, f, tile.view.Layout)
	}
	if locator, ok := f.(fold.Locator); ok {
		compare(tile.view.DType, f.Result, 0)
		compare(matrix.Int64, locator.Rows, 0)
	} else {
		compare(matrix.Float64, f.Result, 1e-12)
	}
}
