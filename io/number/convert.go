package number

import (
	"bytes"
	"math"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
)

// Rules is what an input says about turning its numbers into floats.
type Rules struct {
	// Missing, unless nil, is a stored value to read as NaN.
	Missing *Marker
	// Round lets an integer above 2^53 become the nearest float.
	Round bool
}

// InSource reports whether a source has to apply the rules itself. Its numbers have
// these stored types, which are distinct, and it presents them as common. Any other
// source gives each element as it is stored, and the pipeline can do the rest.
func (r Rules) InSource(types []Type, common matrix.DType, nullable bool) bool {
	if common.IsFloat() {
		return len(types) > 1 || slices.ContainsFunc(types, Type.FixedPoint)
	}
	return nullable || r.Missing != nil && Of(common).long()
}

// Converter applies the rules to one stored type. Goroutines may share it.
type Converter struct {
	stored  Type
	marker  []byte // as stored; nil if no number of the type is missing
	checked bool   // integers above 2^53 are refused
}

// For gives nil if matrix.Copy does all that the rules ask of the type.
func (r Rules) For(t Type) *Converter {
	c := &Converter{stored: t, checked: t.long() && !r.Round}
	if r.Missing != nil {
		if marker, err := r.Missing.as(t); err == nil {
			c.marker = marker
		}
	}
	if c.marker == nil && !c.checked && !t.FixedPoint() {
		return nil
	}
	return c
}

// Convert fills dst from as many stored numbers. If an integer is refused it goes
// on, with +Inf in its place, and returns an error whose Col is the index of the first.
// So a caller can still drop those that lie under nulls.
func (c *Converter) Convert(dst []float64, stored []byte) *matrix.RoundingError {
	var refused int
	switch {
	case c.stored.FixedPoint():
		refused = c.fixedPoint(dst, stored)
	case c.together(dst, stored):
		return nil
	case c.stored.signed():
		refused = oneByOne[int64](c, dst, stored)
	default:
		refused = oneByOne[uint64](c, dst, stored)
	}
	if refused < 0 {
		return nil
	}
	size := c.stored.Size()
	return &matrix.RoundingError{Col: refused, Value: c.stored.exact(stored[refused*size:][:size]).RatString()}
}

// together uses vector code, unless two of the numbers could become one float.
func (c *Converter) together(dst []float64, stored []byte) bool {
	from, to := row(c.stored.element, len(dst), stored), row(matrix.Float64, len(dst), matrix.Bytes(dst))
	if !matrix.FitsFloat64(from) {
		return false
	}
	matrix.Copy(to, from)
	if marker := row(c.stored.element, 1, c.marker); c.marker != nil && matrix.FitsFloat64(marker) {
		value := [...]float64{marker.At(0, 0)}
		element.Apply(op.Missing, to, to, row(matrix.Float64, 1, matrix.Bytes(value[:])))
	}
	return true
}

// oneByOne converts 64-bit integers. It gives the index of the first that is refused, or -1.
func oneByOne[T int64 | uint64](c *Converter, dst []float64, stored []byte) int {
	refused, marker := -1, matrix.Elements[T](c.marker)
	for i, x := range slices.Backward(matrix.Elements[T](stored)[:len(dst)]) {
		switch {
		case len(marker) > 0 && x == marker[0]:
			dst[i] = math.NaN()
		case c.checked && (x > matrix.MaxWhole || x < 0 && uint64(-x) > matrix.MaxWhole):
			dst[i], refused = math.Inf(1), i
		default:
			dst[i] = float64(x)
		}
	}
	return refused
}

// fixedPoint is oneByOne for fixed-point numbers.
func (c *Converter) fixedPoint(dst []float64, stored []byte) int {
	refused, size := -1, c.stored.Size()
	for i := range slices.Backward(dst) {
		number := stored[i*size:][:size]
		switch x, above := c.stored.float(number); {
		case bytes.Equal(number, c.marker):
			dst[i] = math.NaN()
		case c.checked && above:
			dst[i], refused = math.Inf(1), i
		default:
			dst[i] = x
		}
	}
	return refused
}

func row(t matrix.DType, length int, data []byte) matrix.View {
	return matrix.View{Layout: matrix.Dense(t, 1, length, matrix.RowMajor), Data: data}
}
