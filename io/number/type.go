// Package number turns numbers into floats as they are read, for the sources that
// cannot leave that to the pipeline: those whose stored types are mixed, or are not
// types that a matrix has. It is where `missing` meets each stored type, and where
// an integer that would be rounded is caught.
package number

import (
	"fmt"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// Type is how a file stores a number: as a matrix's element, or in fixed point.
// The zero Type is that of a column that holds only nulls.
type Type struct {
	element matrix.DType
	// A fixed-point number is a little-endian integer of size bytes, over 10^scale.
	size     uint8
	scale    int8
	unsigned bool
}

// maxSize is the bytes of the widest Type.
const maxSize = 32

// Of is the Type of a matrix's elements.
func Of(t matrix.DType) Type { return Type{element: t} }

// Decimal is a signed integer of 4, 8, 16 or 32 bytes, over 10^scale.
func Decimal(size uint8, scale int8) Type { return Type{size: size, scale: scale} }

// The 128-bit integers.
var (
	Int128  = Type{size: 16}
	Uint128 = Type{size: 16, unsigned: true}
)

// FixedPoint reports whether no matrix has elements of the type.
func (t Type) FixedPoint() bool { return t.size != 0 }

// DType is the element type that the numbers are read as.
func (t Type) DType() matrix.DType {
	if t.FixedPoint() {
		return matrix.Float64
	}
	return t.element
}

// Size is the bytes of one stored number.
func (t Type) Size() int {
	if t.FixedPoint() {
		return int(t.size)
	}
	return t.element.Size()
}

// Whole reports whether the type holds only integers or bools.
func (t Type) Whole() bool {
	if t.FixedPoint() {
		return t.scale <= 0
	}
	return !t.element.IsFloat()
}

// long reports whether the type holds integers that float64 does not.
func (t Type) long() bool { return t.Whole() && (t.Size() >= 8 || t.scale < 0) }

func (t Type) signed() bool { return !t.unsigned && t.element != matrix.Uint64 }

// String is the type's name for people.
func (t Type) String() string {
	switch {
	case t == Int128:
		return "int128"
	case t == Uint128:
		return "uint128"
	case t.FixedPoint():
		return fmt.Sprintf("decimal%d with %d places", 8*int(t.size), t.scale)
	}
	return t.element.String()
}
