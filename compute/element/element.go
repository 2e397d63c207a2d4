// Package element does element-by-element work on tiles in host memory.
//
// Unless a function says otherwise, dst is Float32 or Float64 and the arguments
// have its type and dimensions. Orders may differ, though equal ones are fastest.
// An argument may be dst itself but must not otherwise overlap it. Nothing allocates.
package element

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// Op is an arithmetic operator.
type Op uint8

// The operators.
const (
	Add Op = iota
	Sub
	Mul
	Div

	// These are functions of a, with a constant for b.
	negate
	root
	bound // NaN to 0, and the rest into [-b, b]
	blank // b to NaN
)

// Binary sets dst to a op b. A dimension of size 1 in a or b broadcasts.
func Binary(op Op, dst, a, b matrix.View) { apply(op, dst, a, b) }

// Neg sets dst to -a.
func Neg(dst, a matrix.View) { applyConstant(negate, dst, a, 0) }

// Sqrt sets dst to the square roots of a.
func Sqrt(dst, a matrix.View) { applyConstant(root, dst, a, 0) }

// NanToNum sets dst to a, with 0 for NaN and the type's finite extremes for ±Inf.
func NanToNum(dst, a matrix.View) {
	largest := math.MaxFloat64
	if dst.DType == matrix.Float32 {
		largest = math.MaxFloat32
	}
	applyConstant(bound, dst, a, largest)
}

// Missing sets dst to a, with NaN wherever a equals value rounded to its type.
func Missing(dst, a matrix.View, value float64) { applyConstant(blank, dst, a, value) }

// Accumulate adds a Float32, Float64 or Int32 part to a Float64 sum.
func Accumulate(sum, part matrix.View) { apply(Add, sum, sum, part) }

// Mirror copies the lower triangle of a square matrix of any type over the upper
// one, and writes nothing outside part.
func Mirror(v matrix.View, part matrix.Rect) {
	part = part.Within(matrix.Rect{Rows: v.Rows, Cols: v.Cols})
	if part.Empty() || part.Col+part.Cols <= part.Row+1 {
		return
	}
	half := v.Rows / 2
	if half > 32 {
		half -= half % 32 // whole vectors
	}
	rest := v.Rows - half
	if above := part.Within(matrix.Rect{Col: half, Rows: half, Cols: rest}); !above.Empty() {
		matrix.Copy(v.Sub(above), v.Sub(above.T()).T())
	}
	Mirror(v.Sub(matrix.Rect{Rows: half, Cols: half}), part)
	Mirror(v.Sub(matrix.Rect{Row: half, Col: half, Rows: rest, Cols: rest}), part.Shift(-half, -half))
}

func applyConstant(op Op, dst, a matrix.View, value float64) {
	single, double := []float32{float32(value)}, []float64{value}
	b := matrix.View{Layout: matrix.Dense(dst.DType, 1, 1, matrix.RowMajor), Data: matrix.Bytes(double)}
	if dst.DType == matrix.Float32 {
		b.Data = matrix.Bytes(single)
	}
	apply(op, dst, a, b)
}
