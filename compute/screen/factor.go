package screen

import (
	"math"
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// GroupRows is the number of rows of the left factor that are rounded with one step, so
// that their estimates in a column can all be compared with one threshold.
const GroupRows = 240

// Factor is a row-major matrix of floats on a shared device, and its rows rounded to bytes.
type Factor struct {
	exact, rough compute.Tile // the floats and the bytes
	rows         []row
}

// row bounds what rounding did to a row.
type row struct {
	// step is what a byte of 1 stands for: an element is about its byte times step.
	step float64
	// length and loss are at least the norms of the row and of its rounding error.
	// The length is NaN if an element is, and infinite if the row is out of range.
	// Such a row is unbounded: its bytes are zeros, and all its products are computed in full.
	length, loss float64
}

func (r row) unbounded() bool { return !(r.length <= math.MaxFloat64) }

func roughLayout(rows, summands int) matrix.Layout {
	// Kernels take four bytes at a time, and need not pack rows that are padded to that.
	return matrix.Layout{DType: matrix.Int8, Rows: rows, Cols: round.Up(summands, 4), Stride: round.Up(summands, 64)}
}

// FactorBytes is the room that NewFactor needs.
func FactorBytes(rows, summands int) int {
	return rows * (roughLayout(rows, summands).Stride + int(unsafe.Sizeof(row{})))
}

// NewFactor lays a factor over the room at that offset of the same buffer. It is
// ready once Round has been over all of its rows.
func NewFactor(exact compute.Tile, offset int) Factor {
	rough := compute.Tile{Layout: roughLayout(exact.Rows, exact.Cols), Buffer: exact.Buffer, Offset: offset}
	bounds := rough.View().Data[:FactorBytes(exact.Rows, exact.Cols)][rough.Rows*rough.Stride:]
	return Factor{exact, rough, unsafe.Slice((*row)(unsafe.Pointer(&bounds[0])), exact.Rows)}
}

// Sub is count rows, or as many as there are, from first on.
func (f Factor) Sub(first, count int) Factor {
	count = min(count, len(f.rows)-first)
	of := func(t compute.Tile) compute.Tile { return t.Sub(matrix.Rect{Row: first, Rows: count, Cols: t.Cols}) }
	return Factor{of(f.exact), of(f.rough), f.rows[first:][:count]}
}

// Round makes the bytes, with one step for each group of that many rows.
func (f Factor) Round(group int) {
	for first := 0; first < len(f.rows); first += group {
		if f.exact.DType == matrix.Float32 {
			roundGroup[float32](f.Sub(first, group), 0x1p50)
		} else {
			roundGroup[float64](f.Sub(first, group), 0x1p400)
		}
	}
}

// roundGroup rounds rows with one step, which makes their largest element 127. A row whose
// own largest is above limit, or below 1/limit, is left unbounded, since its squares and
// products might overflow or underflow.
func roundGroup[F matrix.Float](f Factor, limit F) {
	const (
		largestByte = 127
		// slack covers the rounding of the bounds themselves, and of scaling.
		slack, elementSlack = 1.01, 1e-4
	)
	exact, rough := f.exact.View(), f.rough.View()
	highest := 1 / limit
	for i := range f.rows {
		peak, squares := weigh(matrix.Elements[F](exact.Line(i)))
		switch f.rows[i].length = slack * math.Sqrt(float64(squares)); {
		case math.IsNaN(f.rows[i].length) || peak == 0:
		case peak > limit || peak < 1/limit:
			f.rows[i].length = math.Inf(1)
		default:
			highest = max(highest, peak)
		}
	}
	factor := largestByte / highest
	step, least := 1/float64(factor), elementSlack*math.Sqrt(float64(exact.Cols))
	for i := range f.rows {
		r, bytes := &f.rows[i], rough.Line(i)
		if r.step, r.loss = step, 0; r.unbounded() || r.length == 0 {
			clear(bytes)
			continue
		}
		clear(bytes[exact.Cols:])
		r.loss = step * (least + slack*math.Sqrt(float64(roundToBytes(bytes, matrix.Elements[F](exact.Line(i)), factor))))
	}
}

// widest has the largest length and loss among the rows that are bounded.
func (f Factor) widest() row {
	w := row{step: f.rows[0].step}
	for _, r := range f.rows {
		if !r.unbounded() {
			w.length, w.loss = max(w.length, r.length), max(w.loss, r.loss)
		}
	}
	return w
}
