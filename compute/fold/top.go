package fold

import (
	"math"
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// Top keeps the K largest values of each column, and their rows. Ties go to the lower
// row, and NaN ranks after -Inf.
type Top struct{ K int }

// MostHeaped is the largest K for which a column's state is a heap, as a GPU's kernels know it.
// Beyond that it is a pool.
const MostHeaped = batch / 2

// ColumnBytes implements Fold.
func (f Top) ColumnBytes() int {
	room := f.K
	if f.K > MostHeaped {
		room += f.K / 2
	}
	return sizeOf[standing]() + room*sizeOf[entry]()
}

// Reset implements Fold.
func (f Top) Reset(state []byte) {
	for c := range len(state) / f.ColumnBytes() {
		*f.ranking(state, c).standing = standing{floor: worst}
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
		writeTop(f, dst, state, float32(math.NaN()), writeValues[float32])
	} else {
		writeTop(f, dst, state, math.NaN(), writeValues[float64])
	}
}

// Rows gives -1 where the value is NaN: a row without a score is nobody's neighbour.
func (f Top) Rows(dst matrix.View, state []byte) {
	writeTop(f, dst, state, -1, writeRows)
}

// At least K of a column's elements are as good as its floor. Nearly every element ranks below
// that, so most of the work is to pass over elements, and it is done by comparing them with a
// single number, the bar. Only those above the bar are offered to the column's ranking.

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
	var d desk
	if tile.Order == matrix.ColMajor {
		data := matrix.Elements[F](tile.Data)
		for c := range tile.Cols {
			offerColumn(f.ranking(state, c), &d, tile.DType, data[c*tile.Stride:][:tile.Rows], firstRow)
		}
		return
	}
	for r := range tile.Blocks(tile.Rows, stripCols) {
		offerStrip[F](f, state[r.Col*f.ColumnBytes():], &d, tile.Sub(r), firstRow)
	}
}

// Floor implements Ranker.
func (f Top) Floor(state []byte, c int) float64 { return f.ranking(state, c).floor.value }

// Offer implements Ranker.
func (f Top) Offer(state []byte, c, row int, value float64) bool {
	return f.ranking(state, c).offer(entry{value, int64(row)})
}
