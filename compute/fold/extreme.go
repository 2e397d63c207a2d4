package fold

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/simd"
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
	switch {
	case tile.Empty():
	case tile.DType == matrix.Float32:
		addExtreme[float32](f, records[entry](state), longLines(tile), firstRow)
	default:
		addExtreme[float64](f, records[entry](state), longLines(tile), firstRow)
	}
}

// addExtreme lets a kernel find the row of each column's extreme in a block. Where the
// kernel gives -1, as it does for a NaN that matters, the column is searched again.
func addExtreme[F matrix.Float](f Extreme, columns []entry, tile matrix.View, firstRow int) {
	const height = 1 << 16 // the kernel counts rows in floats
	var found [2][blockCols + simd.MostBytes/4]F
	options := [2]F{1, 1} // a sign that makes the extreme the largest, and whether NaN matters
	if f.Least {
		options[0] = -1
	}
	if f.SkipNaN {
		options[1] = 0
	}
	lines := simd.Lines{Data: &matrix.Bytes(found[0][:])[0], Stride: len(found[0]) * sizeOf[F]()}
	down, across := tile.Steps()
	for r := range tile.Blocks(height, blockCols) {
		block := tile.Sub(r)
		data := matrix.Elements[F](block.Data)
		ran := extremeVector(block.DType, block.Order, lines, block.Operand(), block.Lines(), block.LineLen(), &matrix.Bytes(options[:])[0])
		for c, place := range found[0][:r.Cols] {
			row, best := int(place), &columns[r.Col+c]
			if ran && row < 0 && block.Order == matrix.RowMajor && !f.SkipNaN && !math.IsNaN(float64(found[1][c])) {
				row = 0 // all are the worst infinity, as under a mask
			} else if !ran || row < 0 {
				if math.IsNaN(best.value) && best.row >= 0 && best.row < int64(firstRow+r.Row) {
					continue
				}
				row = search(data[c*across:], down, r.Rows, options[0], f.SkipNaN)
			}
			e := entry{float64(data[row*down+c*across]), int64(firstRow + r.Row + row)}
			if best.row < 0 && !f.SkipNaN { // the usual case of short columns, without a call
				*best = e
			} else {
				f.offer(best, e)
			}
		}
	}
}

// search is the first row of a column's extreme.
func search[F matrix.Float](column []F, down, rows int, sign F, skipNaN bool) (bestRow int) {
	best := F(math.NaN())
	for row := range rows {
		switch x := sign * column[row*down]; {
		case x <= best:
		case !math.IsNaN(float64(x)):
			best, bestRow = x, row
		case !skipNaN:
			return row
		}
	}
	return bestRow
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
func (f Extreme) offer(best *entry, e entry) (better bool) {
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
	return better
}

// Offer implements Ranker.
func (f Extreme) Offer(state []byte, c, row int, value float64) bool {
	return f.offer(&records[entry](state)[c], entry{value, int64(row)})
}

// Floor implements Ranker.
func (f Extreme) Floor(state []byte, c int) float64 {
	best := records[entry](state)[c]
	switch {
	case best.row < 0 || !math.IsNaN(best.value):
		return best.value
	case f.Least:
		return math.Inf(-1)
	}
	return math.Inf(1)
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
