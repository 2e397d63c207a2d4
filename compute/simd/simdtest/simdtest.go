// Package simdtest exercises tile routines at every instruction level, on views
// with awkward shapes, strides and alignments.
package simdtest

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/simd"
)

// EachLevel runs test at each level that the processor has, portable Go first.
// The random numbers are the same each time. The test must not be parallel.
func EachLevel(t *testing.T, test func(*testing.T, *rand.Rand)) {
	best := simd.Best
	defer func() { simd.Best = best }()
	for level := range best + 1 {
		if level == simd.NEON && best != simd.NEON {
			continue
		}
		simd.Best = level
		t.Run(level.String(), func(t *testing.T) { test(t, rand.New(rand.NewPCG(1, 2))) })
	}
}

// Size is a dimension, often next to a multiple of a vector's length.
func Size(rng *rand.Rand) int {
	if rng.IntN(2) == 0 {
		return rng.IntN(20)
	}
	if simd.Best == simd.NEON { // short vectors, in a slow emulator
		return 1<<rng.IntN(6) + rng.IntN(3) - 1
	}
	return 1<<rng.IntN(8) + rng.IntN(3) - 1
}

const (
	margin = 64
	filler = 0x5b // as a float of any width, large enough to spoil a result
)

// View is a matrix of random order, stride and alignment, surrounded by filler
// that Intact checks.
func View(rng *rand.Rand, t matrix.DType, rows, cols int) matrix.View {
	l := matrix.Dense(t, rows, cols, matrix.Order(rng.IntN(2)))
	l.Stride += rng.IntN(2) * rng.IntN(9)
	offset := rng.IntN(margin)
	return matrix.View{Layout: l, Data: bytes.Repeat([]byte{filler}, offset+l.Span()+margin)[offset:][:l.Span()]}
}

// Intact reports whether the gaps in a View, and the bytes after it, are unwritten.
func Intact(v matrix.View) bool {
	all := bytes.Clone(v.Data[:v.Span()+margin])
	if !v.Empty() {
		for i := range v.Lines() {
			line := matrix.View{Layout: v.Layout, Data: all}.Line(i)
			copy(line, bytes.Repeat([]byte{filler}, len(line)))
		}
	}
	return bytes.Count(all, []byte{filler}) == len(all)
}

// Set gives each element of v a value, and returns v.
func Set(v matrix.View, value func(row, col int) float64) matrix.View {
	values := make([]float64, v.Rows*v.Cols)
	for i := range values {
		values[i] = value(i/v.Cols, i%v.Cols)
	}
	matrix.Copy(v, matrix.View{Layout: matrix.Dense(matrix.Float64, v.Rows, v.Cols, matrix.RowMajor), Data: matrix.Bytes(values)})
	return v
}

// Float is Float32 or Float64.
func Float(rng *rand.Rand) matrix.DType { return matrix.Float32 + matrix.DType(rng.IntN(2)) }

// Same reports whether a and b have the same bits or are both NaN.
func Same(a, b float64) bool {
	return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
}
