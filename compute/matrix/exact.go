package matrix

import (
	"fmt"
	"math"
	"strconv"
)

// RangeError is a value that CopyExact refused.
type RangeError struct {
	Row, Col int    // its place in the views that were given
	Value    string // in decimal, or NaN, +Inf or -Inf
	DType    DType  // the type that cannot hold it
}

// Error says why the type cannot hold the value.
func (e *RangeError) Error() string {
	switch x, _ := strconv.ParseFloat(e.Value, 64); {
	case e.DType == Bool:
		return fmt.Sprintf("the value %s is neither 0 nor 1, which is all that bool holds", e.Value)
	case math.IsNaN(x):
		return fmt.Sprintf("the value is NaN, which %s cannot hold", e.DType)
	case math.IsInf(x, 0):
		return fmt.Sprintf("the value is %s, and %s cannot hold an infinity", e.Value, e.DType)
	case e.DType.IsFloat():
		return fmt.Sprintf("the value %s is too large for %s", e.Value, e.DType)
	case x != math.Trunc(x):
		return fmt.Sprintf("the value %s has a fraction, and %s holds only whole numbers", e.Value, e.DType)
	}
	lowest := int64(e.DType.lowest())
	highest := uint64(math.MaxUint64)>>(64-8*e.DType.Size()) + uint64(lowest)
	return fmt.Sprintf("the value %s is outside the range of %s, %d to %d", e.Value, e.DType, lowest, highest)
}

// CopyExact is Copy, unless a finite value is outside the range of dst's type,
// or a fraction, Inf or NaN is bound for an integer type. Then it copies nothing
// and returns a *RangeError.
func CopyExact(dst, src View) error {
	if mayRefuse(dst.DType, src.DType) && !src.Empty() {
		if at := firstMisfit(dst.DType, src.Flat()); at >= 0 {
			row, col := at/src.LineLen(), at%src.LineLen()
			if src.Order == ColMajor {
				row, col = col, row
			}
			return &RangeError{Row: row, Col: col, Value: src.text(row, col), DType: dst.DType}
		}
	}
	Copy(dst, src)
	return nil
}

func mayRefuse(to, from DType) bool {
	if to.IsFloat() {
		return dtypes[to].beyond < dtypes[from].beyond
	}
	return from.IsFloat() || dtypes[to].beyond < dtypes[from].beyond || to.lowest() > from.lowest()
}

// lowest is the least value of an integer type.
func (t DType) lowest() float64 {
	if t == Int8 || t == Int16 || t == Int32 || t == Int64 {
		return -dtypes[t].beyond
	}
	return 0
}

// firstMisfit counts the elements of a row-major src before the first that t
// cannot hold. It is -1 if t holds them all.
func firstMisfit(t DType, src View) int {
	bits := math.Float64bits
	if src.DType == Float32 {
		bits = func(x float64) uint64 { return uint64(math.Float32bits(float32(x))) }
	}
	var found int
	if misfitVector(src.DType, !t.IsFloat(), src.Operand(), src.Rows, src.Cols, bits(t.lowest()), bits(dtypes[t].beyond), &found) && found == 0 {
		return -1
	}
	var wide [chunk]float64
	for row := range src.Rows {
		line := src.Line(row)
		for col := 0; col < src.Cols; col += chunk {
			values, part := wide[:min(chunk, src.Cols-col)], line[col*src.DType.Size():]
			switch src.DType {
			case Int64:
				decodeLong(values, Elements[int64](part))
			case Uint64:
				decodeLong(values, Elements[uint64](part))
			default:
				decode(values, src.DType, part)
			}
			if at := misfitAmong(t, values); at >= 0 {
				return row*src.Cols + col + at
			}
		}
	}
	return -1
}

// decodeLong never rounds a value across the limit of a type.
func decodeLong[T int64 | uint64](dst []float64, src []T) {
	for i := range dst {
		dst[i] = integerToOdd(src[i])
	}
}

func misfitAmong(t DType, values []float64) int {
	lowest, beyond := t.lowest(), dtypes[t].beyond
	for i, x := range values {
		if t.IsFloat() {
			if size := math.Abs(x); size >= beyond && size <= math.MaxFloat64 {
				return i
			}
		} else if x < lowest || x >= beyond || x != math.Trunc(x) {
			return i
		}
	}
	return -1
}

// text is an element in decimal, with no digit lost.
func (v View) text(row, col int) string {
	element := v.Sub(Rect{Row: row, Col: col, Rows: 1, Cols: 1}).Data
	switch x := v.At(row, col); {
	case v.DType == Uint64:
		return strconv.FormatUint(Elements[uint64](element)[0], 10)
	case v.DType == Int64:
		return strconv.FormatInt(Elements[int64](element)[0], 10)
	case x == math.Trunc(x) && math.Abs(x) < 1e15:
		return strconv.FormatInt(int64(x), 10)
	default:
		return strconv.FormatFloat(x, 'g', -1, 8*v.DType.Float().Size())
	}
}
