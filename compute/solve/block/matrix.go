// Package block is what the solvers are built of: matrices that all lie in one stretch of memory,
// and a team of threads that multiplies them and solves triangular systems.
package block

import (
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/compute/solve/vector"
)

// Arena hands out memory, which is not cleared. One without Memory only measures: its slices are
// nil, and its matrices have a layout and an offset but no elements.
type Arena struct {
	Memory  []float64
	Threads int // that will work in it
	Used    int // elements
}

func (a *Arena) take(n int) (offset int) {
	offset = a.Used
	a.Used += round.Up(n, vector.Group)
	return offset
}

// Floats takes n elements.
func (a *Arena) Floats(n int) []float64 {
	if offset := a.take(n); a.Memory != nil {
		return a.Memory[offset:][:n:n]
	}
	return nil
}

// Indices takes room for n row or column numbers.
func (a *Arena) Indices(n int) []int32 {
	if words := a.Floats(round.DivUp(n, 2)); words != nil {
		return matrix.Elements[int32](matrix.Bytes(words))[:n]
	}
	return nil
}

// Matrix takes a matrix. Unless its lines are shorter than one cache line, they have an odd
// number of those, which spreads them over the cache's sets.
func (a *Arena) Matrix(rows, cols int, order matrix.Order) Matrix {
	l := matrix.Dense(matrix.Float64, rows, cols, order)
	if l.Stride >= vector.Group {
		l.Stride = round.Up(l.Stride, vector.Group) | vector.Group
	}
	return Matrix{l, a.take(l.Lines() * l.Stride), a.Memory}
}

// Padded takes a column-major matrix that has room to grow to whole groups of rows and columns.
func (a *Arena) Padded(rows, cols int) Matrix {
	return a.Matrix(round.Up(rows, vector.Group), round.Up(cols, vector.Group), matrix.ColMajor).Sub(0, 0, rows, cols)
}

// Matrix is a float64 matrix in an Arena.
type Matrix struct {
	matrix.Layout
	Offset int // in elements
	memory []float64
}

func (m Matrix) index(row, col int) int {
	if m.Order == matrix.RowMajor {
		return m.Offset + row*m.Stride + col
	}
	return m.Offset + col*m.Stride + row
}

// At is the address of an element.
func (m Matrix) At(row, col int) *float64 { return &m.memory[m.index(row, col)] }

// Line is a row of a row-major matrix, or a column of a column-major one.
func (m Matrix) Line(i int) []float64 {
	if m.Order == matrix.RowMajor {
		return m.memory[m.Offset+i*m.Stride:][:m.Cols]
	}
	return m.memory[m.Offset+i*m.Stride:][:m.Rows]
}

// Sub is a rectangle, sharing the matrix's memory.
func (m Matrix) Sub(row, col, rows, cols int) Matrix {
	if m.Rows, m.Cols = rows, cols; rows > 0 && cols > 0 {
		m.Offset = m.index(row, col)
	}
	return m
}

// RowRange is the rows from first up to end.
func (m Matrix) RowRange(first, end int) Matrix { return m.Sub(first, 0, end-first, m.Cols) }

// ColRange is the columns from first up to end.
func (m Matrix) ColRange(first, end int) Matrix { return m.Sub(0, first, m.Rows, end-first) }

// From is everything from an element down and to the right.
func (m Matrix) From(row, col int) Matrix { return m.Sub(row, col, m.Rows-row, m.Cols-col) }

// T is the transpose, sharing the matrix's memory.
func (m Matrix) T() Matrix {
	m.Layout = m.Layout.T()
	return m
}

// Vectors presents the lines, from an element on, to package vector.
func (m Matrix) Vectors(row, col int) vector.Columns {
	return vector.Columns{Data: m.memory[m.index(row, col):], Stride: m.Stride}
}

// Along presents a row, from an element on, as weights for vector.Combine.
func (m Matrix) Along(row, col int) vector.Columns {
	_, across := m.Steps()
	return vector.Columns{Data: m.memory[m.index(row, col):], Stride: across}
}

// View is the same elements for package matrix.
func (m Matrix) View() matrix.View {
	return matrix.View{Layout: m.Layout, Data: matrix.Bytes(m.memory[m.Offset:])[:m.Span()]}
}

// Set copies src, which may have the other order.
func (m Matrix) Set(src Matrix) { matrix.Copy(m.View(), src.View()) }

// Clear sets every element to 0.
func (m Matrix) Clear() {
	for i := range m.Lines() {
		clear(m.Line(i))
	}
}

// ClearAbove sets what is above the diagonal to 0.
func (m Matrix) ClearAbove() {
	for i := range m.Lines() {
		if line := m.Line(i); m.Order == matrix.RowMajor {
			clear(line[min(i+1, len(line)):])
		} else {
			clear(line[:min(i, len(line))])
		}
	}
}

// Mirror copies the lower triangle of a square matrix over the upper one.
func (m Matrix) Mirror() {
	const strip = 32
	for first := 0; first < m.Rows; first += strip {
		end := min(first+strip, m.Rows)
		m.Sub(0, first, first, end-first).Set(m.Sub(first, 0, end-first, first).T())
		for j := first; j < end; j++ {
			for i := first; i < j; i++ {
				*m.At(i, j) = *m.At(j, i)
			}
		}
	}
}

// Scale multiplies every element by s.
func (m Matrix) Scale(s float64) {
	for i := range m.Lines() {
		vector.Scale(m.Line(i), s)
	}
}

// Normalize scales the matrix by a power of two, which it returns, so that its largest element is near 1.
// Squares then cannot overflow, and those that underflow do not matter.
func (m Matrix) Normalize() float64 {
	peak := 0.0
	for i := range m.Lines() {
		peak = max(peak, vector.Peak(m.Line(i)))
	}
	scale := vector.Inverse(peak)
	m.Scale(scale)
	return scale
}

// Grown is a matrix from Arena.Padded with its padding, which it clears.
func (m Matrix) Grown() Matrix {
	grown := m.Sub(0, 0, round.Up(m.Rows, vector.Group), round.Up(m.Cols, vector.Group))
	grown.From(m.Rows, 0).Clear()
	grown.From(0, m.Cols).Clear()
	return grown
}

// Reshaped lays a row-major matrix over a row that has room for it, with each of its rows in whole groups.
func (m Matrix) Reshaped(rows, cols int) Matrix {
	room := m.Line(0)
	m.Rows, m.Cols, m.Stride = rows, cols, round.Up(cols, vector.Group)|vector.Group
	_ = room[: m.Span()/8 : len(room)]
	return m
}
