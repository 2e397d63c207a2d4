package matio

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// CommonType is the narrowest type that holds the values of all the given ones.
// As in NumPy, float64 stands in where none does.
func CommonType(types []matrix.DType) matrix.DType {
	if slices.Min(types) == slices.Max(types) {
		return types[0]
	}
	var (
		hasFloat         bool
		float            = matrix.Float32
		signed, unsigned int // the most bytes of each kind
	)
	for _, t := range types {
		hasFloat, float = hasFloat || t.IsFloat(), max(float, t.Float())
		switch t {
		case matrix.Int8, matrix.Int16, matrix.Int32, matrix.Int64:
			signed = max(signed, t.Size())
		case matrix.Uint8, matrix.Uint16, matrix.Uint32, matrix.Uint64:
			unsigned = max(unsigned, t.Size())
		default:
		}
	}
	switch {
	case hasFloat:
		return float
	case signed == 0:
		return [...]matrix.DType{1: matrix.Uint8, 2: matrix.Uint16, 4: matrix.Uint32, 8: matrix.Uint64}[unsigned]
	default:
		return [...]matrix.DType{1: matrix.Int8, 2: matrix.Int16, 4: matrix.Int32, 8: matrix.Int64, 16: matrix.Float64}[max(signed, 2*unsigned)]
	}
}
