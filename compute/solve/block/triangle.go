package block

import (
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/compute/solve/vector"
)

// Shape says which part of a square matrix is a triangular one. The rest is not read.
type Shape uint8

// The shapes.
const (
	Lower Shape = iota
	Upper
	UnitLower // whose diagonal is taken to be -1
)

const (
	leafRows  = 16  // that are substituted one by one
	stripCols = 192 // of those rows, which stay in the first-level cache
	// RangeCols is the most columns of a right-hand side that one task takes.
	RangeCols = 768
)

// Half is where to cut n rows or columns, more than leaf, so that the pieces end up as whole leaves.
func Half(n, leaf int) int { return round.Up(n/2, leaf) }

// Substitute replaces b with -t⁻¹·b, which takes only additions.
func (w *Worker) Substitute(t Matrix, shape Shape, b Matrix) {
	n := t.Rows
	if w.Stopped() {
		return
	}
	if n <= leafRows {
		for col := 0; col < b.Cols; col += stripCols {
			strip := b.ColRange(col, min(col+stripCols, b.Cols))
			if b.Order == matrix.RowMajor {
				substituteRows(t, shape, strip)
				continue
			}
			rows := w.strip.Sub(0, 0, n, strip.Cols)
			rows.Set(strip)
			substituteRows(t, shape, rows)
			strip.Set(rows)
		}
		return
	}
	half := Half(n, leafRows)
	first, second := matrix.Rect{Rows: half}, matrix.Rect{Row: half, Rows: n - half}
	if shape == Upper {
		first, second = second, first
	}
	known, rest := b.Sub(first.Row, 0, first.Rows, b.Cols), b.Sub(second.Row, 0, second.Rows, b.Cols)
	w.Substitute(t.Sub(first.Row, first.Row, first.Rows, first.Rows), shape, known)
	w.Multiply(rest, Add, t.Sub(second.Row, first.Row, second.Rows, first.Rows), known)
	w.Substitute(t.Sub(second.Row, second.Row, second.Rows, second.Rows), shape, rest)
}

func substituteRows(t Matrix, shape Shape, b Matrix) {
	for done := range t.Rows {
		i, from := done, 0
		if shape == Upper {
			i, from = t.Rows-1-done, t.Rows-done
		}
		row := b.Line(i)
		if done > 0 {
			vector.Combine(row, b.Vectors(from, 0), t.Along(i, from), done)
		}
		if shape != UnitLower {
			vector.Divide(row, -*t.At(i, i))
		}
	}
}

// Substitute replaces b with -m⁻¹·b.
func (t *Team) Substitute(m Matrix, shape Shape, b Matrix) {
	t.Ranges(b.Cols, RangeCols, m.Rows*m.Rows, func(w *Worker, first, end int) { w.Substitute(m, shape, b.ColRange(first, end)) })
}

// Invert sets dst to -m⁻¹, for a Lower or UnitLower m.
func (t *Team) Invert(dst, m Matrix, shape Shape) {
	const rangeCols = 192 // narrow, to skip most of the zeros
	t.Ranges(m.Cols, rangeCols, m.Rows*m.Rows/3, func(w *Worker, first, end int) {
		part := dst.ColRange(first, end)
		part.Clear()
		for i := first; i < end; i++ {
			*dst.At(i, i) = 1
		}
		w.Substitute(m.From(first, first), shape, part.From(first, 0))
	})
}
