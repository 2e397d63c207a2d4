package element

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/compute/simd"
)

// rows computes an application whose views are row-major and of one type.
func (a *application) rows() {
	switch {
	case a.Partial:
		a.mended()
	case !a.vector():
		a.scalar(false)
	}
}

// stream is how a kernel reads an operand: its rows start Stride bytes apart, and within a
// row its vectors are step bytes apart. A single row broadcasts through a Stride of 0. A
// single column broadcasts through a step of 0, once each of its elements fills a vector.
type stream struct {
	simd.Lines
	step int
}

// streams is the result, and then the operands.
type streams [1 + op.MostOperands]stream

const vectorWords = simd.MostBytes / 8

// spread fills each row of dst with that row's element of a column, if there is a kernel
// for it. It may write a vector past the end of dst.
func spread(dst, column matrix.View) bool {
	return dst.DType == column.DType && spreadVector(dst.DType, dst.Operand(), column.Operand(), dst.Rows, dst.Cols)
}

// vector reports whether there was a kernel to run.
func (a *application) vector() bool {
	var (
		s       streams
		columns bool
		singles [op.MostOperands][vectorWords]uint64
	)
	s[0].Lines = a.dst.Operand()
	for i, v := range a.operands() {
		switch s[1+i] = (stream{v.Operand(), simd.Best.Bytes()}); {
		case v.Rows > 1:
			columns = columns || v.Cols < a.dst.Cols
		case v.Cols < a.dst.Cols:
			s[1+i] = stream{Lines: simd.Lines{Data: &matrix.Bytes(singles[i][:])[0]}}
			spreadVector(v.DType, s[1+i].Lines, v.Operand(), 1, 1)
		default:
			s[1+i].Stride = 0
		}
	}
	if columns {
		return a.withColumns(s)
	}
	return mapVector(a.dst.DType, a.Name, &s, a.dst.Rows, a.dst.Cols)
}

// withColumns runs the kernel on a band of rows at a time, after spreading the operands that are columns.
func (a *application) withColumns(whole streams) bool {
	const height = 32
	var vectors [op.MostOperands][height * vectorWords]uint64
	for row := 0; row < a.dst.Rows; row += height {
		s, rows := whole, min(height, a.dst.Rows-row)
		s[0].Data = &a.dst.Data[row*s[0].Stride]
		for i, v := range a.operands() {
			if v.Rows == 1 {
				continue
			}
			if s[1+i].Data = &v.Data[row*s[1+i].Stride]; v.Cols == 1 {
				spread := simd.Lines{Data: &matrix.Bytes(vectors[i][:])[0], Stride: simd.MostBytes}
				spreadVector(v.DType, spread, s[1+i].Lines, rows, 1)
				s[1+i] = stream{Lines: spread}
			}
		}
		if !mapVector(a.dst.DType, a.Name, &s, rows, a.dst.Cols) {
			return false
		}
	}
	return true
}

// mended computes a Partial map. The kernel's results wait in a block until the NaN
// among them are replaced, since dst may be an operand.
func (a *application) mended() {
	var room block
	for r := range a.dst.Blocks(a.dst.Strip(room.capacity(a.dst.DType))) {
		part := a.part(r)
		part.dst = denseIn(room[:], a.dst.DType, r.Rows, r.Cols)
		if !part.vector() {
			part.scalar(false)
		} else if !allFinite(part.dst.Flat()) {
			part.mend()
		}
		matrix.Copy(a.dst.Sub(r), part.dst)
	}
}

// mend replaces the NaN that a kernel has left, unless the operand has them too.
func (a *application) mend() {
	if a.dst.DType == matrix.Float32 && a.spoilt() {
		a.mendInFloat64()
	}
	if a.spoilt() {
		a.scalar(true)
	}
}

func (a *application) spoilt() bool {
	x := a.views[0]
	left, _ := CountNonFinite(a.dst)
	given, _ := CountNonFinite(x)
	return left*int64(x.Rows*x.Cols) > given*int64(a.dst.Rows*a.dst.Cols)
}

// mendInFloat64 uses the kernel of that type, which reaches much further.
func (a *application) mendInFloat64() {
	var rooms [3]block
	for r := range a.dst.Blocks(a.dst.Strip(rooms[0].capacity(matrix.Float64))) {
		part := a.part(r)
		x := part.views[0]
		wide := denseIn(rooms[0][:], matrix.Float64, x.Rows, x.Cols)
		narrow, gaps := denseIn(rooms[1][:], matrix.Float32, x.Rows, x.Cols), denseIn(rooms[2][:], matrix.Float32, r.Rows, r.Cols)
		matrix.Copy(wide, x)
		(&application{a.Map, wide, [...]matrix.View{wide, {}, {}}}).vector()
		matrix.Copy(narrow, wide)
		(&application{op.NotEqual, gaps, [...]matrix.View{part.dst, part.dst, {}}}).vector()
		(&application{op.Where, part.dst, [...]matrix.View{gaps, narrow, part.dst}}).vector()
	}
}

// scalar computes every element with Scalar, or only those of dst that are NaN.
func (a *application) scalar(onlyNaN bool) {
	if a.dst.DType == matrix.Float32 {
		scalarAs[float32](a, onlyNaN, math.MaxFloat32)
	} else {
		scalarAs[float64](a, onlyNaN, math.MaxFloat64)
	}
}

func scalarAs[F matrix.Float](a *application, onlyNaN bool, largest float64) {
	var zero [1]F
	for row := range a.dst.Rows {
		lines := [op.MostOperands][]F{zero[:], zero[:], zero[:]}
		for i, v := range a.operands() {
			lines[i] = matrix.Elements[F](v.Line(min(row, v.Rows-1)))
		}
		dst := matrix.Elements[F](a.dst.Line(row))
		for col, old := range dst {
			if !onlyNaN || math.IsNaN(float64(old)) {
				at := func(line []F) float64 { return float64(line[min(col, len(line)-1)]) }
				dst[col] = F(a.Scalar(op.Elements{X: at(lines[0]), Y: at(lines[1]), Z: at(lines[2]), Largest: largest}))
			}
		}
	}
}
