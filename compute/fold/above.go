package fold

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// A row-major tile is searched in strips of columns, a band of rows at a time.
const (
	stripCols = 1024
	bandRows  = 8
)

// Above visits, down each column, the elements of a tile that are above the column's bar.
// NaN is above no bar, and everything is above a bar of NaN. Visit may raise its column's bar.
func Above[F matrix.Float](tile matrix.View, bars []F, visit func(row, col int, x F)) {
	if tile.Order == matrix.ColMajor {
		for c := range tile.Cols {
			column := matrix.Elements[F](tile.Line(c))
			for i := 0; i < len(column); i++ {
				if i += Skip(tile.DType, column[i:], bars[c]); i < len(column) {
					visit(i, c, column[i])
				}
			}
		}
		return
	}
	data := matrix.Elements[F](tile.Data)
	for first := 0; first < tile.Cols; first += stripCols {
		strip := tile.Sub(matrix.Rect{Col: first, Rows: tile.Rows, Cols: min(stripCols, tile.Cols-first)})
		sift(strip, bars[first:][:strip.Cols], func(row, height, c int) {
			for c += first; height > 0; row, height = row+1, height-1 {
				if x := data[row*tile.Stride+c]; x > bars[c] || math.IsNaN(float64(bars[c])) {
					visit(row, c, x)
				}
			}
		})
	}
}

// Skip counts the elements of a line of type t before the first that is above the bar.
func Skip[F matrix.Float](t matrix.DType, line []F, bar F) (skipped int) {
	if math.IsNaN(float64(bar)) {
		return 0
	}
	skipVector(t, &matrix.Bytes(line)[0], len(line), (*byte)(unsafe.Pointer(&bar)), &skipped)
	if more := slices.IndexFunc(line[skipped:], func(x F) bool { return x > bar }); more >= 0 {
		return skipped + more
	}
	return len(line)
}

// sift calls visit for each band of rows in which column c has an element above its bar.
// Without a kernel it does so for every band.
func sift[F matrix.Float](strip matrix.View, bars []F, visit func(row, height, c int)) {
	var hits [stripCols/8 + 4]uint32 // each a column<<16, with a bit for it and for each column after it
	for row := 0; row < strip.Rows; {
		src, height := strip.Sub(matrix.Rect{Row: row, Rows: strip.Rows - row, Cols: strip.Cols}).Operand(), bandRows
		step := bandRows * src.Stride
		if strip.Rows-row < bandRows { // with a stride of 0, the kernel takes a single row for a band
			height, step, src.Stride = 1, src.Stride, 0
		}
		bands := (strip.Rows - row) / height
		var found [2]int
		if siftVector(strip.DType, src, step, bands, strip.Cols, &matrix.Bytes(bars)[0], &hits[0], &found) {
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
