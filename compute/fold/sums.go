package fold

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// additive implements ColumnBytes, Reset and Drain for a Fold whose state is a T for each
// column, where the zero T is empty and two can be merged.
type additive[T any, P interface {
	*T
	merge(T)
}] struct{}

func (additive[T, P]) ColumnBytes() int   { return sizeOf[T]() }
func (additive[T, P]) Reset(state []byte) { clear(state) }

func (additive[T, P]) Drain(whole, part []byte) {
	for c, record := range records[T](part) {
		P(&records[T](whole)[c]).merge(record)
	}
	clear(part)
}

// Sum is NumPy's sum, or nansum.
type Sum struct {
	additive[total, *total]
	SkipNaN bool
}

type total float64

func (t *total) merge(other total) { *t += other }

// Add implements Fold.
func (f Sum) Add(state []byte, tile matrix.View, _ int) {
	var m moments
	for first, block := range blocks(tile) {
		m.measure(plainSums.skipping(f.SkipNaN), block)
		totals := records[total](state)[first:][:block.Cols]
		for c, sum := range m[sums][:len(totals)] {
			totals[c] += total(sum)
		}
	}
}

// Result implements Fold.
func (Sum) Result(dst matrix.View, state []byte) {
	writeRow(dst, state, func(t total) float64 { return float64(t) })
}

// Mean is NumPy's mean, or nanmean, except that equal values have exactly that mean.
type Mean struct {
	additive[average, *average]
	SkipNaN bool
}

// average is the state of a mean. Common is the value of all the elements, or NaN if they
// differ. It is kept because a sum of equal values is rounded, and dividing it would not give the value back.
type average struct{ count, sum, common float64 }

func (a *average) merge(other average) {
	switch {
	case other.count == 0:
	case a.count == 0:
		a.common = other.common
	case other.common != a.common:
		a.common = math.NaN()
	}
	a.count += other.count
	a.sum += other.sum
}

// Add implements Fold.
func (f Mean) Add(state []byte, tile matrix.View, _ int) {
	var m moments
	for first, block := range blocks(tile) {
		m.measure(plainSums.skipping(f.SkipNaN), block)
		for c := range block.Cols {
			whole, part := &records[average](state)[first+c], average{m[counts][c], m[sums][c], math.NaN()}
			switch {
			case math.IsNaN(whole.common):
			case block.DType == matrix.Float32 || part.sum == 0: // if the elements are equal, this sum is exact
				part.common = part.sum / part.count
			default:
				part.common = commonValue(block, c, f.SkipNaN)
			}
			whole.merge(part)
		}
	}
}

// commonValue is the value of every element in a column of a Float64 block, or else NaN.
func commonValue(block matrix.View, c int, skipNaN bool) float64 {
	data, common := matrix.Elements[float64](block.Data), math.NaN()
	down, across := block.Steps()
	for row := range block.Rows {
		switch x := data[row*down+c*across]; {
		case x == common || skipNaN && math.IsNaN(x):
		case math.IsNaN(x) || !math.IsNaN(common):
			return math.NaN()
		default:
			common = x
		}
	}
	return common
}

// Result implements Fold.
func (Mean) Result(dst matrix.View, state []byte) {
	writeRow(dst, state, func(a average) float64 {
		if a.count > 0 && !math.IsNaN(a.common) {
			return a.common
		}
		return a.sum / a.count
	})
}
