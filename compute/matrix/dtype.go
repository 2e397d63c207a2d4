// Package matrix describes matrices in memory: element types, layouts and
// strided views, and the one routine that copies and converts between them.
package matrix

import "math"

// DType is an element type. Elements in memory are little-endian.
type DType uint8

// The element types. The zero DType means "not given".
const (
	Bool DType = iota + 1
	Int8
	Uint8
	Int16
	Uint16
	Int32
	Uint32
	Int64
	Uint64
	Float16
	BFloat16
	Float32
	Float64
)

var dtypes = [...]struct {
	name   string
	size   int
	beyond float64 // the least positive value that overflows the type
}{
	Bool:     {"bool", 1, 2},
	Int8:     {"int8", 1, 0x1p7},
	Uint8:    {"uint8", 1, 0x1p8},
	Int16:    {"int16", 2, 0x1p15},
	Uint16:   {"uint16", 2, 0x1p16},
	Int32:    {"int32", 4, 0x1p31},
	Uint32:   {"uint32", 4, 0x1p32},
	Int64:    {"int64", 8, 0x1p63},
	Uint64:   {"uint64", 8, 0x1p64},
	Float16:  {"float16", 2, 0x1p16 - 0x1p4},
	BFloat16: {"bfloat16", 2, 0x1p128 - 0x1p119},
	Float32:  {"float32", 4, 0x1p128 - 0x1p103},
	Float64:  {"float64", 8, math.MaxFloat64}, // stands for a value that float64 lacks
}

// String is the type's NumPy name.
func (t DType) String() string { return dtypes[t].name }

// MarshalText makes the type appear by name in JSON.
func (t DType) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// Size is the number of bytes in one element.
func (t DType) Size() int { return dtypes[t].size }

// IsFloat reports whether the type can hold fractions and NaN.
func (t DType) IsFloat() bool { return t >= Float16 }

// IsLong reports whether the type has integers that float64 cannot hold.
func (t DType) IsLong() bool { return t == Int64 || t == Uint64 }

// Float is the narrower of Float32 and Float64 that holds the type's values
// (64-bit integers up to 2^53).
func (t DType) Float() DType {
	if t.Size() <= 2 || t == Float32 {
		return Float32
	}
	return Float64
}

// Round is x as Float32 or Float64 holds it.
func (t DType) Round(x float64) float64 {
	if t == Float32 {
		return float64(float32(x))
	}
	return x
}

// Largest is the largest finite number of Float32 or Float64.
func (t DType) Largest() float64 {
	if t == Float32 {
		return math.MaxFloat32
	}
	return math.MaxFloat64
}
