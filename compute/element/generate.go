package element

import (
	"fmt"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// Generator is a matrix without end, whose elements follow from their places. Equal
// generators have equal elements.
type Generator interface {
	// Fill sets dst to the rectangle whose top left corner is (row, col).
	Fill(dst matrix.View, row, col int)
	// Text is the call that makes a rows×cols matrix of it.
	Text(rows, cols int) string
}

// Band is 1 where Low <= col-row <= High, and 0 elsewhere.
type Band struct{ Low, High int }

// Text implements Generator.
func (g Band) Text(rows, cols int) string {
	switch {
	case g == Band{} && rows == cols:
		return fmt.Sprintf("eye(%d)", rows)
	case g.High >= cols-1:
		return fmt.Sprintf("triu(ones(%d, %d), %d)", rows, cols, g.Low)
	case g.Low <= 1-rows:
		return fmt.Sprintf("tril(ones(%d, %d), %d)", rows, cols, g.High)
	}
	return fmt.Sprintf("tril(triu(ones(%d, %d), %d), %d)", rows, cols, g.Low, g.High)
}

// Fill implements Generator, for a Float32 or Float64 dst.
func (g Band) Fill(dst matrix.View, row, col int) {
	switch {
	case dst.Empty():
	case dst.Order == matrix.ColMajor:
		Band{-g.High, -g.Low}.Fill(dst.T(), col, row)
	case dst.DType == matrix.Float32:
		fillBand[float32](dst, g.Low+row-col, g.High+row-col)
	default:
		fillBand[float64](dst, g.Low+row-col, g.High+row-col)
	}
}

// fillBand gives row i of a row-major dst ones from column low+i to column high+i.
func fillBand[F matrix.Float](dst matrix.View, low, high int) {
	var ones [256]F
	for i := range min(len(ones), dst.Cols) {
		ones[i] = 1
	}
	for i := range dst.Rows {
		line := matrix.Elements[F](dst.Line(i))
		start := min(max(low+i, 0), len(line))
		end := min(max(high+i+1, start), len(line))
		clear(line[:start])
		for start < end {
			start += copy(line[start:end], ones[:])
		}
		clear(line[end:])
	}
}

// Ramp is Start + Step*(row+col).
type Ramp struct{ Start, Step int }

// Text implements Generator, for a single row or column.
func (g Ramp) Text(rows, cols int) string {
	if g == (Ramp{Step: 1}) {
		return fmt.Sprintf("arange(%d)", rows*cols)
	}
	return fmt.Sprintf("arange(%d, %d, %d)", g.Start, g.Start+g.Step*rows*cols, g.Step)
}

// Fill implements Generator, for an Int64 or Float64 dst.
func (g Ramp) Fill(dst matrix.View, row, col int) {
	switch first := g.Start + g.Step*(row+col); {
	case dst.Empty():
	case dst.DType == matrix.Int64:
		fillRamp[int64](dst, first, g.Step)
	default:
		fillRamp[float64](dst, first, g.Step)
	}
}

func fillRamp[T int64 | float64](dst matrix.View, first, step int) {
	if dst.LineLen() == 1 {
		dst, _ = dst.InOrder(dst.Order.T())
	}
	for i := range dst.Lines() {
		line := matrix.Elements[T](dst.Line(i))
		for j := range line {
			line[j] = T(first + step*(i+j))
		}
	}
}
