package fold

import (
	"iter"
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/simd"
)

// A tile is totalled by blocks, and each block is merged into the state. Their
// height bounds how many summands are added one after another.
const (
	blockRows = 1024
	blockCols = 512
)

// moments are the totals of a block's columns, as four lines.
type moments [4][blockCols + 8]float64 // padded, to fall in different cache sets

const (
	sums = iota
	squares
	counts  // of elements that are not NaN
	centres // given: what is subtracted from each element
)

// measurement says which of the moments are wanted.
type measurement uint8

const (
	plainSums      measurement = iota // sums
	presentSums                       // sums and counts, of the elements that are not NaN
	centredSquares                    // sums and squares, of the differences from the centres
	presentSquares                    // the same with counts, of the elements that are not NaN
	plainSquares                      // squares
)

// skipping is k or, if nan is set, the measurement that also leaves out NaN.
func (k measurement) skipping(nan bool) measurement {
	switch {
	case nan && k == plainSums:
		return presentSums
	case nan && k == centredSquares:
		return presentSquares
	}
	return k
}

func (k measurement) skipsNaN() bool { return k == presentSums || k == presentSquares }

// blocks yields the blocks of a tile, each with its first column.
func blocks(tile matrix.View) iter.Seq2[int, matrix.View] {
	return func(yield func(int, matrix.View) bool) {
		tile := longLines(tile)
		for r := range tile.Blocks(blockRows, blockCols) {
			if !yield(r.Col, tile.Sub(r)) {
				return
			}
		}
	}
}

func (m *moments) measure(kind measurement, block matrix.View) {
	for line := range centres {
		clear(m[line][:block.Cols])
	}
	totals := simd.Lines{Data: &matrix.Bytes(m[0][:])[0], Stride: 8 * len(m[0])}
	switch {
	case block.Order == matrix.RowMajor && acrossVector(kind, block.DType, totals, block.Operand(), block.Rows, block.Cols):
	case block.Order == matrix.ColMajor && alongVector(kind, block.DType, totals, block.Operand(), block.Cols, block.Rows):
	case block.DType == matrix.Float32:
		measurePortable[float32](m, kind, block)
	default:
		measurePortable[float64](m, kind, block)
	}
	if !kind.skipsNaN() {
		for c := range block.Cols {
			m[counts][c] = float64(block.Rows)
		}
	}
}

func measurePortable[F matrix.Float](m *moments, kind measurement, block matrix.View) {
	data, skipNaN := matrix.Elements[F](block.Data), kind.skipsNaN()
	down, across := block.Steps()
	height := block.Rows
	if block.Order == matrix.RowMajor {
		height = 8 // few enough rows to stay in L1 from one column to the next
	}
	for r := range block.Blocks(height, block.Cols) {
		for c := range r.Cols {
			centre, sum, square, count := m[centres][c], 0.0, 0.0, 0
			for row := r.Row; row < r.Row+r.Rows; row++ {
				if x := float64(data[row*down+c*across]); !skipNaN || !math.IsNaN(x) {
					x -= centre
					sum, square, count = sum+x, square+x*x, count+1
				}
			}
			m[sums][c] += sum
			m[squares][c] += square
			m[counts][c] += float64(count)
		}
	}
}
