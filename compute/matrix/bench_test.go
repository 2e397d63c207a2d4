package matrix_test

import (
	"fmt"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// The rates count the bytes of the wider side.
func BenchmarkCopyExact(b *testing.B) {
	const elements = 1 << 16
	for _, types := range [][2]matrix.DType{
		{matrix.Float32, matrix.Float32}, {matrix.Float64, matrix.Float64}, {matrix.Int8, matrix.Int8},
		{matrix.Float32, matrix.Float16}, {matrix.Float32, matrix.Int8}, {matrix.Float64, matrix.Float32},
		{matrix.Float32, matrix.Float64}, {matrix.Float16, matrix.Float32}, {matrix.BFloat16, matrix.Float32},
		{matrix.Bool, matrix.Float32}, {matrix.Int8, matrix.Float32}, {matrix.Int32, matrix.Float64}, {matrix.Float64, matrix.Int64},
	} {
		for _, cols := range []int{3, 16, 250, 1024} {
			rows := elements / cols
			dst := matrix.New(types[0], rows, cols, matrix.RowMajor)
			for _, order := range []matrix.Order{matrix.RowMajor, matrix.ColMajor} {
				src := matrix.New(types[1], rows, cols+1, order).Sub(matrix.Rect{Rows: rows, Cols: cols})
				matrix.Fill(src, 1)
				b.Run(fmt.Sprintf("%v_to_%v/%d%v", src.DType, dst.DType, cols, order), func(b *testing.B) {
					b.SetBytes(int64(rows * cols * max(src.DType.Size(), dst.DType.Size())))
					for b.Loop() {
						if err := matrix.CopyExact(dst, src); err != nil {
							b.Fatal(err)
						}
					}
				})
			}
		}
	}
}
