package fold

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// Norm is the Euclidean length, with no overflow or underflow on the way.
type Norm struct{ additive[length, *length] }

// Add implements Fold.
func (Norm) Add(state []byte, tile matrix.View, _ int) {
	var m moments
	for first, block := range blocks(tile) {
		m.measure(plainSquares, block)
		m.addLengths(records[length](state)[first:][:block.Cols], block)
	}
}

// Result implements Fold.
func (Norm) Result(dst matrix.View, state []byte) { writeRow(dst, state, length.norm) }

// length is the state of a norm: three sums of squares. Tiny elements are multiplied by rescale
// before they are squared, and huge ones divided by it, so that no square leaves float64's range.
type length struct{ small, medium, large float64 }

const (
	rescale = 0x1p600
	// Sums of squares between 1/safeSquares and safeSquares have lost nothing.
	safeSquares = 0x1p900
)

func (l *length) merge(other length) {
	l.small += other.small
	l.medium += other.medium
	l.large += other.large
}

func (l length) norm() float64 {
	medium := math.Sqrt(l.medium)
	if l.small == 0 && l.large == 0 || math.IsNaN(medium) {
		return medium
	}
	return math.Hypot(math.Sqrt(l.large)*rescale, math.Hypot(medium, math.Sqrt(l.small)/rescale))
}

// addLengths reads again, scaled, the columns whose squares may have left float64's range.
func (m *moments) addLengths(columns []length, block matrix.View) {
	for c := range columns {
		switch square := m[squares][c]; {
		case square > safeSquares && block.DType == matrix.Float64:
			columns[c].large += scaledSquares(block, c, 1/rescale)
		case square < 1/safeSquares && block.DType == matrix.Float64:
			columns[c].small += scaledSquares(block, c, rescale)
		default:
			columns[c].medium += square
		}
	}
}

func scaledSquares(block matrix.View, c int, scale float64) (sum float64) {
	data := matrix.Elements[float64](block.Data)
	down, across := block.Steps()
	for row := range block.Rows {
		x := data[row*down+c*across] * scale
		sum += x * x
	}
	return sum
}
