package table

import (
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

var elementTypes = [...]Type{
	matrix.Bool: &arrow.BooleanType{},
	matrix.Int8: &arrow.Int8Type{}, matrix.Int16: &arrow.Int16Type{}, matrix.Int32: &arrow.Int32Type{}, matrix.Int64: &arrow.Int64Type{},
	matrix.Uint8: &arrow.Uint8Type{}, matrix.Uint16: &arrow.Uint16Type{}, matrix.Uint32: &arrow.Uint32Type{}, matrix.Uint64: &arrow.Uint64Type{},
	matrix.Float16: &arrow.Float16Type{}, matrix.Float32: &arrow.Float32Type{}, matrix.Float64: &arrow.Float64Type{},
}

// UUID is 16 bytes that a file marks as one. It is told from any other 16 by ==, so a format that
// has no such mark need not know of it.
var UUID Type = &arrow.FixedSizeBinaryType{ByteWidth: 16}

// TypeOf is the Type whose cells are a matrix's elements. It is nil for bfloat16, which has none.
func TypeOf(t matrix.DType) Type { return elementTypes[t] }

// ElementType undoes TypeOf. It is 0 for a Type that no matrix has.
func ElementType(t Type) matrix.DType {
	return matrix.DType(max(0, slices.IndexFunc(elementTypes[:], func(e Type) bool { return e != nil && e.ID() == t.ID() })))
}
