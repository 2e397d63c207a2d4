package element

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
)

// rows works on row-major views, where an operand of one row has stride 0.
func (a *application) rows() {
	dst, x, y := a.dst, a.room[0], a.room[a.count-1]
	if applyVector(a.Name, dst.DType, y.DType, x.Cols < dst.Cols, y.Cols < dst.Cols, dst.Operand(), x.Operand(), y.Operand(), dst.Rows, dst.Cols) {
		return
	}
	const chunk = 128
	var wide [op.MostOperands + 1][chunk]float64
	line := func(i, n int) matrix.View {
		return matrix.View{Layout: matrix.Dense(matrix.Float64, 1, n, matrix.RowMajor), Data: matrix.Bytes(wide[i][:])}
	}
	largest := math.MaxFloat64
	if dst.DType == matrix.Float32 {
		largest = math.MaxFloat32
	}
	for r := range dst.Blocks(1, chunk) {
		for i, v := range a.operands() {
			if v.Cols == 1 {
				matrix.Fill(line(i, r.Cols), v.At(r.Row, 0))
			} else {
				matrix.Copy(line(i, r.Cols), v.Sub(r))
			}
		}
		for i := range r.Cols {
			wide[op.MostOperands][i] = a.Scalar(op.Elements{X: wide[0][i], Y: wide[1][i], Z: wide[2][i], Largest: largest})
		}
		matrix.Copy(dst.Sub(r), line(op.MostOperands, r.Cols))
	}
}
