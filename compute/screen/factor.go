package screen

import (
	"math"
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// Side is one factor of the product Left·Rightᵀ.
type Side uint8

// The sides.
const (
	Left Side = iota
	Right
)

// Factor is a row-major matrix of floats on a shared device, and its rows rounded to bytes.
type Factor[F matrix.Float] struct {
	exact, rough compute.Tile // the floats and the bytes
	data         []F
	rows         []row[F]
	// bars has, for each row that has a ranking, what a bound must exceed to be looked at.
	bars []F
}

// row bounds what rounding did to a row, once its centre was taken off. Two rows' element of
// the product is their shifts plus, or in a distance less twice, their centred dot product.
// That is within reach·loss + loss·reach of the product of their bytes and steps.
type row[F matrix.Float] struct {
	step, reach, loss F
	// The shift lies from low to high.
	low, high F
	// length is at least the norm of the row as it is. It is NaN if an element is, and infinite if
	// the row is out of range. Such a row is unbounded, and all its elements are computed in full.
	length F
}

func (r *row[F]) unbounded() bool { return !(float64(r.length) <= math.MaxFloat64) }

func roughLayout(rows, summands int) matrix.Layout {
	// Kernels take four bytes at a time, and need not pack rows that are padded to that.
	return matrix.Layout{DType: matrix.Int8, Rows: rows, Cols: round.Up(summands, 4), Stride: round.Up(summands, 64)}
}

// FactorBytes is the room that NewFactor needs.
func FactorBytes(rows, summands int, t matrix.DType) int {
	const rowFloats = int(unsafe.Sizeof(row[float32]{}))/4 + 1
	// The bars are read in whole vectors.
	return rows*(roughLayout(rows, summands).Stride+rowFloats*t.Size()) + padded(1)*t.Size()
}

// NewFactor lays a factor over the room at that offset of the same buffer. It is
// ready once Round has been over all of its rows.
func NewFactor[F matrix.Float](exact compute.Tile, offset int) Factor[F] {
	rough := compute.Tile{Layout: roughLayout(exact.Rows, exact.Cols), Buffer: exact.Buffer, Offset: offset}
	floats := matrix.Elements[F](rough.View().Data[:FactorBytes(exact.Rows, exact.Cols, exact.DType)][rough.Rows*rough.Stride:])
	rows := unsafe.Slice((*row[F])(unsafe.Pointer(&floats[exact.Rows])), exact.Rows)
	return Factor[F]{exact, rough, matrix.Elements[F](exact.View().Data), rows, floats[:exact.Rows]}
}

// Rows is the number of rows.
func (f *Factor[F]) Rows() int { return len(f.rows) }

// Sub is count rows, or as many as there are, from first on.
func (f *Factor[F]) Sub(first, count int) Factor[F] {
	count = min(count, len(f.rows)-first)
	of := func(t compute.Tile) compute.Tile { return t.Sub(matrix.Rect{Row: first, Rows: count, Cols: t.Cols}) }
	return Factor[F]{of(f.exact), of(f.rough), f.data[first*f.exact.Stride:], f.rows[first:][:count], f.bars[first:][:count]}
}

func (f *Factor[F]) line(i int) []F { return f.data[i*f.exact.Stride:][:f.exact.Cols] }

// Round makes the bytes, with a step for each row that makes its largest element 127.
func (f *Factor[F]) Round(c *Centres[F], side Side) {
	const (
		largestByte = 127
		// slack covers the rounding of the bounds themselves, and of centring and scaling.
		slack, elementSlack = 1.01, 1e-4
	)
	rough, summands := f.rough.View(), f.exact.Cols
	centre, own, other := c.points[side], c.lengths[side], c.lengths[1-side]
	relative, least := rounding[F](summands), elementSlack*math.Sqrt(float64(summands))
	for i := range f.rows {
		r, line, bytes := &f.rows[i], f.line(i), rough.Line(i)
		peak, squares, dot := weigh(line, centre, c.points[1-side])
		length, step, loss := slack*math.Sqrt(float64(squares)), 0.0, 0.0
		if math.IsNaN(length) || peak > limit[F]() || peak < 1/limit[F]() && peak > 0 {
			*r = row[F]{low: F(math.Inf(1)), high: F(math.Inf(-1)), length: F(length + math.Inf(1))}
			clear(bytes)
			continue
		}
		if clear(bytes[summands:]); peak == 0 {
			clear(bytes)
		} else {
			factor := largestByte / peak
			step = 1 / float64(factor)
			loss = step * (least + slack*math.Sqrt(float64(roundToBytes(bytes, line, centre, factor))))
		}
		// The errors allowed for are those of the shift, and of the element when it is computed in full.
		shift, spread := float64(dot)+c.dot/2, relative*(2*length+own)*other
		if c.Distance {
			shift, spread = float64(squares), 4*relative*float64(squares)
		}
		*r = row[F]{F(step), F(length + loss/2), F(loss + relative*length), F(shift - spread), F(shift + spread), F(length + slack*own)}
	}
}

// longest is the largest length among the rows that are bounded.
func (f *Factor[F]) longest() (length float64) {
	for i := range f.rows {
		if r := &f.rows[i]; !r.unbounded() {
			length = max(length, float64(r.length))
		}
	}
	return length
}
