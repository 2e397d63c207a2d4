package fold

import (
	"math"
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// Top keeps the K largest values of each column, and their rows. Ties go to the lower
// row, and NaN ranks after -Inf.
type Top struct{ K int }

// ColumnBytes implements Fold.
func (f Top) ColumnBytes() int { return sizeOf[standing]() + f.K*sizeOf[entry]() }

// Reset implements Fold.
func (f Top) Reset(state []byte) {
	clear(state)
	for c := range len(state) / f.ColumnBytes() {
		f.ranking(state, c).floor = worst
	}
}

// Add implements Fold.
func (f Top) Add(state []byte, tile matrix.View, firstRow int) {
	switch {
	case tile.Empty() || f.K == 0:
	case tile.DType == matrix.Float32:
		addTop[float32](f, state, longLines(tile), firstRow)
	default:
		addTop[float64](f, state, longLines(tile), firstRow)
	}
}

// Drain implements Fold.
func (f Top) Drain(whole, part []byte) {
	for c := range len(part) / f.ColumnBytes() {
		f.ranking(whole, c).drain(f.ranking(part, c))
	}
}

// Result writes K rows, in descending order. Past the end of a short column they are NaN.
func (f Top) Result(dst matrix.View, state []byte) {
	if dst.DType == matrix.Float32 {
		writeTop(f, dst, state, func(e entry) float32 { return float32(e.value) })
	} else {
		writeTop(f, dst, state, func(e entry) float64 { return e.value })
	}
}

// Rows gives -1 where the value is NaN: a row without a score is nobody's neighbour.
func (f Top) Rows(dst matrix.View, state []byte) {
	writeTop(f, dst, state, func(e entry) int64 {
		if math.IsNaN(e.value) {
			return -1
		}
		return e.row
	})
}

// A column's floor is the worst of the K entries that it keeps. Nearly every element ranks below
// that, so most of the work is to pass over elements, and it is done by comparing them with a
// single number, the bar. Only those above the bar are offered to the column's heap.

// barOf is the bar for elements from that row on. An element equal to floor wins the tie if its
// row is lower, and then the bar is the next number down. It is NaN if every element must be offered.
func barOf[F matrix.Float](floor entry, row int) F {
	bar := F(floor.value)
	switch {
	case float64(bar) < floor.value || float64(bar) == floor.value && floor.row < int64(row):
		return bar
	case !(floor.value > math.Inf(-1)):
		return F(math.NaN())
	case unsafe.Sizeof(bar) == 4:
		return F(math.Nextafter32(float32(bar), float32(math.Inf(-1))))
	}
	return F(math.Nextafter(float64(bar), math.Inf(-1)))
}

func addTop[F matrix.Float](f Top, state []byte, tile matrix.View, firstRow int) {
	if tile.Order == matrix.ColMajor {
		for c := range tile.Cols {
			offerColumn(f.ranking(state, c), tile.DType, matrix.Elements[F](tile.Line(c)), firstRow)
		}
		return
	}
	var room [stripCols]F
	for first := 0; first < tile.Cols; first += stripCols {
		strip := tile.Sub(matrix.Rect{Col: first, Rows: tile.Rows, Cols: min(stripCols, tile.Cols-first)})
		bars := room[:strip.Cols]
		for c := range bars {
			bars[c] = barOf[F](f.ranking(state, first+c).floor, firstRow)
		}
		Above(strip, bars, func(row, c int, x F) {
			if r := f.ranking(state, first+c); r.offer(entry{float64(x), int64(firstRow + row)}) {
				bars[c] = barOf[F](r.floor, firstRow+row+1)
			}
		})
	}
}

// Floor implements Ranker.
func (f Top) Floor(state []byte, c int) float64 { return f.ranking(state, c).floor.value }

// Offer implements Ranker.
func (f Top) Offer(state []byte, c, row int, value float64) bool {
	return f.ranking(state, c).offer(entry{value, int64(row)})
}
