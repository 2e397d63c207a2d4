// Package fold reduces the columns of a matrix that arrives tile by tile.
//
// A fold's state is plain bytes that the caller owns, so it can be saved and
// restored. Column c has state[c*ColumnBytes():][:ColumnBytes()], and any range of
// columns is a state too. Sums are kept in float64, and nothing allocates.
package fold

import (
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// Fold is a reduction with its parameters. Equal folds have equal results.
type Fold interface {
	// ColumnBytes is the size of one column's state, a multiple of 8.
	ColumnBytes() int
	// Reset empties a state.
	Reset(state []byte)
	// Add takes a Float32 or Float64 tile into the first tile.Cols columns of state.
	// The tile starts at firstRow of the whole matrix. Tiles may come in any order.
	Add(state []byte, tile matrix.View, firstRow int)
	// Drain merges part into whole and empties part. Part may remember what whole already
	// beats, and skip such elements, so until it is Reset it must drain into that same whole.
	Drain(whole, part []byte)
	// Result writes each column's result to a Float32 or Float64 dst.
	Result(dst matrix.View, state []byte)
}

// Locator is a Fold whose results are elements.
type Locator interface {
	Fold
	// Rows writes the row numbers that go with Result to an Int64 dst.
	Rows(dst matrix.View, state []byte)
}

// Ranker is a Locator that can take elements one at a time, and so be spared most of them.
type Ranker interface {
	Locator
	// Floor is the value that an element must at least equal to enter column c, unless
	// it is NaN itself. Floor is NaN if any element might enter.
	Floor(state []byte, c int) float64
	// Offer takes in one element, and reports whether it has entered.
	Offer(state []byte, c, row int, value float64) bool
}

// OfNothing is the result for a column with no rows.
func OfNothing(f Fold) float64 {
	state, result := matrix.New(matrix.Uint8, 1, f.ColumnBytes(), matrix.RowMajor), matrix.New(matrix.Float64, 1, 1, matrix.RowMajor)
	f.Reset(state.Data)
	f.Result(result, state.Data)
	return result.At(0, 0)
}

// records reads a state as the structures it holds, without copying. They hold no pointers.
func records[T any](state []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(state))), len(state)/sizeOf[T]())
}

func sizeOf[T any]() int {
	var zero T
	return int(unsafe.Sizeof(zero))
}

// longLines turns a single row or column so that it is one line.
func longLines(tile matrix.View) matrix.View {
	if tile.LineLen() == 1 {
		tile, _ = tile.InOrder(tile.Order.T())
	}
	return tile
}

// writeRow sets the one row of a Float32 or Float64 dst from the columns' records.
func writeRow[T any](dst matrix.View, state []byte, value func(T) float64) {
	_, step := dst.Steps()
	singles, doubles := matrix.Elements[float32](dst.Data), matrix.Elements[float64](dst.Data)
	for c, record := range records[T](state)[:dst.Cols] {
		if dst.DType == matrix.Float32 {
			singles[c*step] = float32(value(record))
		} else {
			doubles[c*step] = value(record)
		}
	}
}
