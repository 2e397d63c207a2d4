package element

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// CountNonFinite counts the elements of a view of any type that are NaN, and those that are infinite.
func CountNonFinite(v matrix.View) (nan, inf int64) {
	if !v.DType.IsFloat() || v.Empty() {
		return 0, 0
	}
	v = v.Flat()
	for r := range v.Blocks(v.Strip(1 << 15)) { // so that a second look finds it in the cache
		part := v.Sub(r)
		if allFinite(part) {
			continue
		}
		var counts [2]float64
		if !countVector(part.DType, part.Operand(), part.Rows, part.Cols, &counts) {
			counts = countPortable(part)
		}
		nan, inf = nan+int64(counts[0]), inf+int64(counts[1])
	}
	return nan, inf
}

// exponentBits has, for each float type, the exponent bits of the elements in a 64-bit word.
var exponentBits = [...]uint64{
	matrix.Float16:  0x7c007c007c007c00,
	matrix.BFloat16: 0x7f807f807f807f80,
	matrix.Float32:  0x7f8000007f800000,
	matrix.Float64:  0x7ff0000000000000,
}

// allFinite is a quick test of a row-major view of floats. Without a kernel it is false.
func allFinite(v matrix.View) bool {
	exponents, found := exponentBits[v.DType], 0
	return nonFiniteVector(v.Operand(), v.Rows, v.Cols*v.DType.Size(), exponents, exponents&^(exponents<<1), &found) && found == 0
}

func countPortable(v matrix.View) (counts [2]float64) {
	var room [1024]uint64
	for r := range v.Blocks(v.Strip(len(room))) {
		wide := denseIn(room[:], matrix.Float64, r.Rows, r.Cols)
		matrix.Copy(wide, v.Sub(r))
		for _, x := range matrix.Elements[float64](wide.Data)[:r.Rows*r.Cols] {
			if math.IsNaN(x) {
				counts[0]++
			} else if math.IsInf(x, 0) {
				counts[1]++
			}
		}
	}
	return counts
}
