package verify

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// sum is a sum of summands, and the sum of their magnitudes, which bounds its
// rounding error.
type sum struct{ value, size float64 }

func single(value float64) sum { return sum{value, math.Abs(value)} }

func (s sum) plus(factor float64, x sum) sum {
	return sum{s.value + factor*x.value, s.size + math.Abs(factor)*x.size}
}

func finite(value float64) bool { return math.Abs(value) <= math.MaxFloat64 }

// zeros returns n zeros, in the memory of old if they fit.
func zeros[T sum | float64 | int32](old []T, n int) []T {
	if cap(old) < n {
		return make([]T, n)
	}
	clear(old[:n])
	return old[:n]
}

// project adds piece·x to y. It takes four lines at a time, which hides the
// latency of the additions and saves loads.
func project(y []sum, piece matrix.View, x []sum) {
	y, x = y[:piece.Rows], x[:piece.Cols]
	data := matrix.Elements[float64](piece.Data)
	if piece.Order == matrix.RowMajor {
		projectRows(y, data, piece.Stride, x)
	} else {
		projectColumns(y, data, piece.Stride, x)
	}
}

func projectRows(y []sum, data []float64, stride int, x []sum) {
	i := 0
	for ; i+4 <= len(y); i += 4 {
		a, b, c, d := data[i*stride:][:len(x)], data[(i+1)*stride:][:len(x)], data[(i+2)*stride:][:len(x)], data[(i+3)*stride:][:len(x)]
		p, q, r, s := y[i], y[i+1], y[i+2], y[i+3]
		for j, xj := range x {
			p, q, r, s = p.plus(a[j], xj), q.plus(b[j], xj), r.plus(c[j], xj), s.plus(d[j], xj)
		}
		y[i], y[i+1], y[i+2], y[i+3] = p, q, r, s
	}
	for ; i < len(y); i++ {
		a, p := data[i*stride:][:len(x)], y[i]
		for j, xj := range x {
			p = p.plus(a[j], xj)
		}
		y[i] = p
	}
}

func projectColumns(y []sum, data []float64, stride int, x []sum) {
	j := 0
	for ; j+4 <= len(x); j += 4 {
		a, b, c, d := data[j*stride:][:len(y)], data[(j+1)*stride:][:len(y)], data[(j+2)*stride:][:len(y)], data[(j+3)*stride:][:len(y)]
		p, q, r, s := x[j], x[j+1], x[j+2], x[j+3]
		for i, yi := range y {
			y[i] = yi.plus(a[i], p).plus(b[i], q).plus(c[i], r).plus(d[i], s)
		}
	}
	for ; j < len(x); j++ {
		a, p := data[j*stride:][:len(y)], x[j]
		for i, yi := range y {
			y[i] = yi.plus(a[i], p)
		}
	}
}

// tally adds up the magnitudes of each row's finite elements, and counts the others.
func tally(sizes []float64, others []int32, piece matrix.View) {
	for i := range piece.Lines() {
		line := matrix.Elements[float64](piece.Line(i))
		if piece.Order == matrix.ColMajor {
			sizes, others := sizes[:len(line)], others[:len(line)]
			for row, value := range line {
				if finite(value) {
					sizes[row] += math.Abs(value)
				} else {
					others[row]++
				}
			}
		} else if size := floats.Norm(line, 1); finite(size) {
			sizes[i] += size
		} else {
			for _, value := range line {
				if finite(value) {
					sizes[i] += math.Abs(value)
				} else {
					others[i]++
				}
			}
		}
	}
}

// blank zeroes the columns that x leaves out, as 0×NaN would not.
func blank(piece matrix.View, x []sum) {
	for col, xj := range x[:piece.Cols] {
		if xj.size == 0 {
			matrix.Fill(piece.Sub(matrix.Rect{Col: col, Rows: piece.Rows, Cols: 1}), 0)
		}
	}
}
