package computetest

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

func checkPlaces(r rig) {
	for _, c := range some(r, 2, []struct {
		rows, cols, room, skip int
		share                  float64
	}{
		{3, 5, 20, 0, 0.5}, {11, 100, 9, 3, 0.02}, {0, 4, 1, 0, 1}, {40, 40, 5, 0, 0}, {5000, 1, 1500, 2000, 1}, {1, 5000, 5000, 0, 0.5}, {450, 333, 300, 100, 0.002},
	}...) {
		var wanted []int64
		mask := r.given(pick(r, floatTypes...), c.rows, c.cols, r.anyOrder(), func(row, col int) float64 {
			if r.rand.Float64() >= c.share {
				return 0
			}
			wanted = append(wanted, int64(row), int64(col))
			return 1
		})
		q, places, count := r.queue(0), r.blank(matrix.Int64, c.room, 2, r.anyOrder()), r.blank(matrix.Int64, 1, 1, matrix.RowMajor)
		want := like(places.view)
		r.must(q.Find(places.tile, count.tile, mask.tile, c.skip))
		if got := r.fetch(count).At(0, 0); got != float64(len(wanted)/2) {
			r.Fatalf("%+v: counted %v of %d", c, got, len(wanted)/2)
		}
		n := copy(matrix.Elements[int64](want.Data), wanted[2*c.skip:]) / 2
		r.expect(r.fetch(places), want, 0, c)

		for _, size := range [][2]int{{c.rows, c.cols}, {1, c.cols}, {c.rows, 1}} {
			src := r.given(matrix.Float32, size[0], size[1], r.anyOrder(), func(row, col int) float64 { return float64(row*1000 + col) })
			dst, picked := r.blank(matrix.Float64, n, 1, r.anyOrder()), matrix.New(matrix.Float64, n, 1, matrix.RowMajor)
			r.must(q.Pick(dst.tile, src.tile, places.tile.Sub(matrix.Rect{Rows: n, Cols: 2})))
			for i := range n {
				set(picked, i, 0, src.view.At(min(int(want.At(i, 0)), size[0]-1), min(int(want.At(i, 1)), size[1]-1)))
			}
			r.expect(r.fetch(dst), picked, 0, c, size)
		}
	}
}

// checkGroupedSums adds whole numbers, so that their order does not matter.
func checkGroupedSums(r rig) {
	for _, c := range some(r, 2, []struct{ rows, cols, labels, room int }{
		{70, 5, 2, 1 << 14}, {9, 6, 5, 0}, {0, 2, 3, 0}, {1, 1, 1, 0}, {9000, 1, 2, 1 << 20}, {2500, 7, 30, 1 << 20}, {2100, 3, 3000, 1 << 20}, {150, 70, 4, 0},
	}...) {
		labels := r.given(matrix.Float64, c.rows, 1, r.anyOrder(), func(int, int) float64 {
			if r.rand.IntN(10) == 0 {
				return pick(r, -1, 0.5, float64(c.labels), math.NaN(), math.Inf(1), math.Copysign(0, -1))
			}
			return float64(r.rand.IntN(c.labels))
		})
		whole := func(int, int) float64 { return float64(r.rand.IntN(1 << 24)) }
		rows := r.given(pick(r, floatTypes...), c.rows, c.cols, r.anyOrder(), whole)
		// The later columns have one element that is not finite, or two.
		for col := 2; col < c.cols && c.rows > 0; col++ {
			for range 1 + col%2 {
				set(rows.view, r.rand.IntN(c.rows), col, pick(r, math.NaN(), math.Inf(1), math.Inf(-1)))
			}
		}
		r.send(rows)
		sums := r.given(matrix.Float64, c.labels, c.cols, r.anyOrder(), whole)
		want := like(sums.view)
		r.must(r.queue(c.room).AddRows(sums.tile, rows.tile, labels.tile))
		element.AddRows(want, rows.view, labels.view)
		element.SpreadNonFinite(want, rows.view, labels.view)
		r.expect(r.fetch(sums), want, 0, c)
	}
}
