package compute_test

import (
	"testing"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

func wanted(t compute.Triangle, row, col int) bool {
	return t == compute.Full || t == compute.Lower && row >= col || t == compute.Upper && row <= col
}

func multiply(g compute.Gemm) {
	a, b, c := g.A.View(), g.B.View(), g.C.View()
	for row := range c.Rows {
		for col := range c.Cols {
			sum := 0.0
			if g.Accumulate {
				sum = c.At(row, col)
			}
			for summand := range a.Cols {
				sum += a.At(row, summand) * b.At(summand, col)
			}
			if wanted(g.Triangle, row, col) {
				matrix.Fill(c.Sub(matrix.Rect{Row: row, Col: col, Rows: 1, Cols: 1}), sum)
			}
		}
	}
}

func counting(rows, cols int) compute.Tile {
	v := matrix.New(matrix.Float64, rows, cols, matrix.ColMajor)
	for i := range rows * cols {
		matrix.Elements[float64](v.Data)[i] = float64(i)
	}
	return compute.HostTile(v)
}

func TestPartsAddUpToTheWhole(t *testing.T) {
	const side, summands = 7, 5
	a := counting(side, summands)
	for i := range 3 * 2 * 8 * 6 {
		edge, depth := 1+i/6%8, 1+i/48
		whole := compute.Gemm{
			A: compute.Operand{Tile: a, Packed: []byte{1}}, B: compute.Operand{Tile: a.T()}, C: counting(side, side),
			Triangle: compute.Triangle(i % 3), Accumulate: i/3%2 == 1,
		}
		cut := whole
		cut.C = counting(side, side)
		multiply(whole)
		for part := range cut.Parts(edge, depth) {
			if m, n, k := part.Dims(); max(m, n) > edge || k > depth || (part.A.Packed != nil) != (m == side && k == summands) {
				t.Fatalf("cut to %d×%d×%d, a part is %+v", edge, edge, depth, part)
			}
			multiply(part)
		}
		for at := range side * side {
			row, col := at/side, at%side
			if got, want := cut.C.View().At(row, col), whole.C.View().At(row, col); wanted(whole.Triangle, row, col) && got != want {
				t.Fatalf("case %d: element %d, %d is %v, want %v", i, row, col, got, want)
			}
		}
	}
}
