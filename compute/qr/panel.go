package qr

import (
	"math"
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

const (
	group     = 4  // columns that the kernels take at a time
	rowGroup  = 32 // and rows
	blockCols = 16 // reflections that are applied together
	lineBytes = 64
)

// panel is a column-major copy of the matrix, padded with zeros to whole groups so
// that the kernels meet no edges. Factoring replaces column j with the vector v of
// the reflection I - τvvᵀ, stored in full with its j leading zeros.
type panel struct {
	cols, rank     int // n and min(m, n)
	length, stride int // of the padded columns
	columns        []float64
	product        []float64 // one block of ApplyQ's result
	// couplings has a line for each v: its products with the earlier vectors of
	// its block, and then τ.
	couplings []float64
	signs     []float64 // by which R's rows and Q's columns are multiplied
	scales    []float64 // by which R's columns are multiplied
}

// paddedSize gives columns an odd number of cache lines, to spread them over the sets.
func paddedSize(m, n int) (stride, cols int) {
	return round.Up(m, rowGroup) + lineBytes/8, round.Up(n, group)
}

func load(a matrix.View, work []byte) panel {
	stride, cols := paddedSize(a.Rows, a.Cols)
	free := matrix.Elements[float64](work[-uintptr(unsafe.Pointer(&work[0]))%lineBytes:])
	take := func(n int) (taken []float64) {
		taken, free = free[:n:n], free[n:]
		return taken
	}
	p := panel{
		cols: a.Cols, rank: min(a.Rows, a.Cols), length: round.Up(a.Rows, rowGroup), stride: stride,
		columns: take(stride * cols), product: take(stride * min(cols, blockCols)),
		couplings: take(cols * blockCols), signs: take(cols), scales: take(cols),
	}
	matrix.Copy(p.view(p.columns, a.Rows, a.Cols), a)
	for j := range a.Cols {
		clear(p.column(j)[a.Rows:])
	}
	clear(p.columns[a.Cols*stride:])
	return p
}

func (p *panel) column(j int) []float64 { return p.columns[j*p.stride:][:p.length] }

func (p *panel) view(data []float64, rows, cols int) matrix.View {
	l := matrix.Layout{DType: matrix.Float64, Rows: rows, Cols: cols, Order: matrix.ColMajor, Stride: p.stride}
	return matrix.View{Layout: l, Data: matrix.Bytes(data)}
}

// Columns are scaled until their sums of squares are between 1/safeSquares and
// safeSquares. One whose sum the reflections bring below negligible counts as zero.
const (
	safeSquares = 0x1p200
	negligible  = 0x1p-500
)

// balance scales extreme columns of a group by powers of two, which leaves Q as it is.
func (p *panel) balance(first int) {
	var w weights
	columns := p.columns[first*p.stride:]
	dots(w[:group], columns, columns, p.stride, p.length)
	for k := range group {
		p.scales[first+k] = 1
		if square := w[k][k]; first+k < p.cols && (square < 1/safeSquares || square > safeSquares) {
			p.scales[first+k] = shrink(p.column(first+k), 0)
		}
	}
}

// shrink divides a column by the power of two, which it returns, that is near its largest
// magnitude or that one.
func shrink(column []float64, largest float64) (scale float64) {
	for _, x := range column {
		largest = max(largest, math.Abs(x))
	}
	_, exponent := math.Frexp(largest)
	scale = math.Ldexp(1, min(max(exponent, -1000), 1000))
	for i := range column {
		column[i] *= 1 / scale
	}
	return scale
}
