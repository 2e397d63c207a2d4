package block

import (
	"math"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/solve/vector"
)

// Exchanges is a reordering of rows: each in turn changes places with the one given for it.
type Exchanges []int32

// Choose makes row i change places with the one from there on that has the largest magnitude in
// sizes, and returns that magnitude.
func (e Exchanges) Choose(i int, sizes []float64) float64 {
	peak := vector.Peak(sizes[i:])
	e[i] = int32(i + max(0, slices.IndexFunc(sizes[i:], func(x float64) bool { return math.Abs(x) == peak })))
	return peak
}

// Apply makes in m the exchanges of the rows from first up to end.
func (e Exchanges) Apply(m Matrix, first, end int) { e.walk(m, first, end, 1) }

// Undo reverses all the exchanges.
func (e Exchanges) Undo(m Matrix) { e.walk(m, len(e)-1, -1, -1) }

func (e Exchanges) walk(m Matrix, first, end, step int) {
	if m.Order == matrix.RowMajor {
		for i := first; i != end; i += step {
			x, y := m.Line(i), m.Line(int(e[i]))
			for j := range x {
				x[j], y[j] = y[j], x[j]
			}
		}
		return
	}
	for j := range m.Cols {
		column := m.Line(j)
		for i := first; i != end; i += step {
			column[i], column[e[i]] = column[e[i]], column[i]
		}
	}
}
