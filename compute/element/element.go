// Package element does element-by-element work on tiles in host memory.
//
// Unless a function says otherwise, dst is Float32 or Float64 and the arguments
// have its type and dimensions. Orders may differ, though equal ones are fastest.
// An argument may be dst itself but must not otherwise overlap it. Nothing allocates.
package element

import (
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
)

// Apply sets dst to m of the operands. A dimension of size 1 in an operand broadcasts,
// and an operand of another type is converted.
func Apply(m *op.Map, dst matrix.View, operands ...matrix.View) {
	a := application{Map: m, dst: dst}
	copy(a.views[:], operands)
	a.run()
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
