package fold

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// Extreme is NumPy's max and argmax or, with Least, its min and argmin. The first NaN
// wins, unless SkipNaN is set, and else the first of equal values. A column that has no
// element to give has the value NaN and the row -1.
type Extreme struct{ Least, SkipNaN bool }

// vacant is the state of a column that has had no element to give.
var vacant = entry{math.NaN(), -1}

// ColumnBytes implements Fold.
func (Extreme) ColumnBytes() int { return sizeOf[entry]() }

// Reset implements Fold.
func (Extreme) Reset(state []byte) {
	for c := range records[entry](state) {
		records[entry](state)[c] = vacant
	}
}

// Add implements Fold.
func (f Extreme) Add(state []byte, tile matrix.View, firstRow int) {
	down, across := tile.Steps()
	for c := range tile.Cols {
		for row := range tile.Rows {
			f.offer(&records[entry](state)[c], entry{floatAt(&tile, row*down+c*across), int64(firstRow + row)})
		}
	}
}

// Drain implements Fold.
func (f Extreme) Drain(whole, part []byte) {
	for c, e := range records[entry](part) {
		if e.row >= 0 {
			f.offer(&records[entry](whole)[c], e)
		}
	}
	f.Reset(part)
}

// offer makes e the best so far, if it is better.
func (f Extreme) offer(best *entry, e entry) {
	var better bool
	switch nan, bestNaN := math.IsNaN(e.value), math.IsNaN(best.value); {
	case nan && f.SkipNaN:
	case best.row < 0:
		better = true
	case nan != bestNaN:
		better = nan
	case nan || e.value == best.value:
		better = e.row < best.row
	default:
		better = e.value < best.value == f.Least
	}
	if better {
		*best = e
	}
}

// Result implements Fold.
func (Extreme) Result(dst matrix.View, state []byte) {
	writeRow(dst, state, func(e entry) float64 { return e.value })
}

// Rows implements Locator.
func (Extreme) Rows(dst matrix.View, state []byte) {
	_, step := dst.Steps()
	for c, e := range records[entry](state)[:dst.Cols] {
		matrix.Elements[int64](dst.Data)[c*step] = e.row
	}
}
