package fold

import (
	"math"
	"math/bits"
	"slices"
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
	offerRows(f, state, tile, firstRow,
		func(_ int, floor entry, row int) F { return barOf[F](floor, row) },
		func(_, _ int, x F) (float64, bool) { return float64(x), true })
}

// Estimate is the types in which elements can be estimated.
type Estimate interface{ float32 | float64 | int32 }

// AddEstimated is Add for a row-major tile that holds only estimates of the elements. Lower
// turns column c's bar into one that the estimate of any element above it will exceed, or into
// NaN to let everything pass. For each estimate that passes, exact gives the element, or false to
// leave it out. AddEstimated returns how many elements were computed and then did not rank.
//
// An estimate that is a float is taken to differ from its element only by rounding. Once an
// element has tied with the floor, the tile's later estimates must be higher than its own was,
// or data full of ties would have every element computed.
func AddEstimated[T Estimate](f Top, state []byte, tile matrix.View, firstRow int,
	lower func(c int, bar float64) T, exact func(row, c int) (float64, bool),
) (wasted int) {
	return offerRows(f, state, tile, firstRow,
		func(c int, floor entry, row int) T { return lower(c, barOf[float64](floor, row)) },
		func(row, c int, _ T) (float64, bool) { return exact(row, c) })
}

// Offer takes one element into column c of a Top's state.
func (f Top) Offer(state []byte, c, row int, value float64) {
	f.ranking(state, c).offer(entry{value, int64(row)})
}

func offerColumn[F matrix.Float](r ranking, t matrix.DType, column []F, firstRow int) {
	for i := 0; i < len(column); i++ {
		if bar := barOf[F](r.floor, firstRow+i); !math.IsNaN(float64(bar)) {
			var skipped int
			skipVector(t, &matrix.Bytes(column[i:])[0], len(column)-i, (*byte)(unsafe.Pointer(&bar)), &skipped)
			above := slices.IndexFunc(column[i+skipped:], func(x F) bool { return x > bar })
			if above < 0 {
				return
			}
			i += skipped + above
		}
		r.offer(entry{float64(column[i]), int64(firstRow + i)})
	}
}

// A row-major tile is searched in strips of columns, a band of rows at a time.
const (
	stripCols = 1024
	bandRows  = 8
)

func offerRows[T Estimate](f Top, state []byte, tile matrix.View, firstRow int,
	bar func(c int, floor entry, row int) T, element func(row, c int, x T) (float64, bool),
) (refused int) {
	var bars [stripCols]T
	data := matrix.Elements[T](tile.Data)
	for first := 0; first < tile.Cols; first += stripCols {
		strip := tile.Sub(matrix.Rect{Col: first, Rows: tile.Rows, Cols: min(stripCols, tile.Cols-first)})
		for c := range strip.Cols {
			bars[c] = bar(first+c, f.ranking(state, first+c).floor, firstRow)
		}
		sift(strip, &bars, func(row, height, c int) {
			for i := row; i < row+height; i++ {
				x := data[i*tile.Stride+first+c]
				if !(x > bars[c] || math.IsNaN(float64(bars[c]))) {
					continue
				}
				r := f.ranking(state, first+c)
				switch value, ok := element(i, first+c, x); {
				case !ok:
				case r.offer(entry{value, int64(firstRow + i)}):
					bars[c] = bar(first+c, r.floor, firstRow+i+1)
				case value == r.floor.value && tile.DType.IsFloat() && x > bars[c]:
					bars[c] = x
				default:
					refused++
				}
			}
		})
	}
	return refused
}

// sift calls visit for each band of rows in which column c has an element above its bar.
// Without a kernel it does so for every band.
func sift[T Estimate](strip matrix.View, bars *[stripCols]T, visit func(row, height, c int)) {
	var hits [stripCols/8 + 4]uint32 // each a column<<16, with a bit for it and for each column after it
	for row := 0; row < strip.Rows; {
		src, height := strip.Sub(matrix.Rect{Row: row, Rows: strip.Rows - row, Cols: strip.Cols}).Operand(), bandRows
		step := bandRows * src.Stride
		if strip.Rows-row < bandRows { // with a stride of 0, the kernel takes a single row for a band
			height, step, src.Stride = 1, src.Stride, 0
		}
		bands := (strip.Rows - row) / height
		var found [2]int
		if siftVector(strip.DType, src, step, bands, strip.Cols, &matrix.Bytes(bars[:])[0], &hits[0], &found) {
			row += min(bands-found[0], bands-1) * height
			for _, hit := range hits[:found[1]] {
				for lanes := uint16(hit); lanes != 0; lanes &= lanes - 1 {
					visit(row, height, int(hit>>16)+bits.TrailingZeros16(lanes))
				}
			}
		} else {
			for c := range strip.Cols {
				visit(row, height, c)
			}
		}
		row += height
	}
}
