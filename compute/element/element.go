// Package element does element-by-element work on tiles in host memory.
//
// Unless a function says otherwise, dst is Float32 or Float64 and the arguments
// have its type and dimensions. Orders may differ, though equal ones are fastest.
// An argument may be dst itself but must not otherwise overlap it. Nothing allocates.
package element

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
)

// Apply sets dst to m of the operands. A dimension of size 1 in an operand broadcasts.
func Apply(m *op.Map, dst matrix.View, operands ...matrix.View) {
	a := application{Map: m, dst: dst, count: len(operands)}
	copy(a.room[:], operands)
	a.run()
}

// Accumulate adds a Float32, Float64 or Int32 part to a Float64 sum.
func Accumulate(sum, part matrix.View) { Apply(op.Add, sum, sum, part) }

// CountNonFinite counts the elements of a view of any type that are NaN, and those that are infinite.
func CountNonFinite(v matrix.View) (nan, inf int64) {
	if !v.DType.IsFloat() || v.Empty() {
		return 0, 0
	}
	var room [1024]float64
	v = v.Flat()
	for r := range v.Blocks(v.Strip(len(room))) {
		matrix.Copy(matrix.View{Layout: matrix.Dense(matrix.Float64, r.Rows, r.Cols, matrix.RowMajor), Data: matrix.Bytes(room[:])}, v.Sub(r))
		for _, x := range room[:r.Rows*r.Cols] {
			if math.IsNaN(x) {
				nan++
			} else if math.IsInf(x, 0) {
				inf++
			}
		}
	}
	return nan, inf
}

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
