package element

import (
	"math"
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/compute/simd"
)

// Accumulate adds a Float32, Float64 or Int32 part to a Float64 sum.
func Accumulate(sum, part matrix.View) {
	if part.DType != sum.DType && part.Rows == sum.Rows && part.Cols == sum.Cols && part.Order == sum.Order && !sum.Empty() {
		to, from, offset := sum, part, 0
		if to.Contiguous() && from.Contiguous() {
			to, from = to.Flat(), from.Flat()
		}
		if addRowsVector(from.DType, to.Operand(), offsetLines(&offset, 0), from.Operand(), to.Lines(), to.LineLen()) {
			return
		}
	}
	Apply(op.Add, sum, sum, part)
}

func offsetLines(first *int, stride int) simd.Lines {
	return simd.Lines{Data: (*byte)(unsafe.Pointer(first)), Stride: stride}
}

// AddRows adds each row i of the Float32 or Float64 rows to row labels[i] of the row-major
// Float64 sums. Labels is one Float64 column, and one that names no row of sums is skipped.
func AddRows(sums, rows, labels matrix.View) {
	if sums.Empty() || rows.Empty() {
		return
	}
	var (
		offsets [256]int // in bytes, or -1
		room    block
	)
	rows, inOrder := rows.InOrder(matrix.RowMajor)
	height, width := len(offsets), rows.Cols
	if !inOrder {
		width = min(width, 64)
		height = min(height, room.capacity(rows.DType)/width)
	}
	numbers := matrix.Elements[float64](labels.Data)
	down, _ := labels.Steps()
	for r := range rows.Blocks(height, width) {
		if r.Col == 0 {
			locate(offsets[:r.Rows], numbers[r.Row*down:], down, sums.Rows, 8*sums.Stride)
		}
		part := rows.Sub(r)
		if !inOrder {
			part = denseIn(room[:], rows.DType, r.Rows, r.Cols)
			matrix.Copy(part, rows.Sub(r))
		}
		addAt(sums.Sub(matrix.Rect{Col: r.Col, Rows: sums.Rows, Cols: r.Cols}), part, offsets[:r.Rows])
	}
}

// locate turns labels, which are step apart, into the offsets of that many rows of that stride.
func locate(offsets []int, labels []float64, step, rows, stride int) {
	for i := range offsets {
		label := labels[i*step]
		if row := int(label); float64(row) == label && uint(row) < uint(rows) {
			offsets[i] = row * stride
		} else {
			offsets[i] = -1
		}
	}
}

func addAt(sums, rows matrix.View, offsets []int) {
	switch first := (simd.Lines{Data: sums.Operand().Data}); {
	case addRowsVector(rows.DType, first, offsetLines(&offsets[0], 8), rows.Operand(), rows.Rows, rows.Cols):
	case rows.DType == matrix.Float32:
		addAtAs[float32](sums, rows, offsets)
	default:
		addAtAs[float64](sums, rows, offsets)
	}
}

func addAtAs[F matrix.Float](sums, rows matrix.View, offsets []int) {
	for i, offset := range offsets {
		if offset < 0 {
			continue
		}
		line := matrix.Elements[float64](sums.Data[offset:])
		for col, x := range matrix.Elements[F](rows.Line(i)) {
			line[col] += float64(x)
		}
	}
}

// SpreadNonFinite makes AddRows the product of a one-hot matrix: 0 times NaN or Inf is NaN,
// so such an element spoils its column of the sums for every label but its own.
func SpreadNonFinite(sums, rows, labels matrix.View) {
	if nan, inf := CountNonFinite(rows); nan+inf == 0 {
		return
	}
	const width = 256
	for r := range rows.Blocks(rows.Rows, width) {
		// A spoilt column spares one label, or none if that is NaN.
		var spoilt [width]bool
		var spared, values [width]float64
		var room [width]int
		columns, hopeless := room[:0], 0
		line := matrix.View{Layout: matrix.Dense(matrix.Float64, 1, r.Cols, matrix.RowMajor), Data: matrix.Bytes(values[:])}
		for row := 0; row < rows.Rows && hopeless < r.Cols; row++ {
			if matrix.Copy(line, rows.Sub(matrix.Rect{Row: row, Col: r.Col, Rows: 1, Cols: r.Cols})); allFinite(line) {
				continue
			}
			label := labels.At(row, 0)
			for col, x := range values[:r.Cols] {
				switch {
				case math.Abs(x) <= math.MaxFloat64:
				case !spoilt[col]:
					spoilt[col], spared[col], columns = true, label, append(columns, col)
				case label != spared[col] && !math.IsNaN(spared[col]):
					spared[col] = math.NaN()
					hopeless++
				}
			}
		}
		for label := 0; len(columns) > 0 && label < sums.Rows; label++ {
			line := matrix.Elements[float64](sums.Line(label))[r.Col:]
			for _, col := range columns {
				if float64(label) != spared[col] {
					line[col] = math.NaN()
				}
			}
		}
	}
}
