// Package dense reads and writes rectangles of a matrix that lies in a file as
// plain elements. NPY, Arrow and scratch files all keep their elements this way.
package dense

import (
	"fmt"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// BufferBytes is the size of the buffer that a read or a write passes through
// when it converts or gathers elements. It stays in a core's cache.
const BufferBytes = 256 << 10

// TurnedLineBytes is the longest line of a file that passes through the buffer whole
// when it is transposed on the way.
const TurnedLineBytes = BufferBytes / turnedLines

const turnedLines = 16

// Matrix places a matrix in a file.
type Matrix struct {
	matrix.Layout
	Offset    int64 // of element (0, 0)
	BigEndian bool
}

// T is the transpose, in the same bytes.
func (m Matrix) T() Matrix {
	m.Layout = m.Layout.T()
	return m
}

// Sub is the rectangle r, in the same bytes. It must lie within m.
func (m Matrix) Sub(r matrix.Rect) Matrix {
	if min(r.Row, r.Col, r.Rows, r.Cols) < 0 || r.Row+r.Rows > m.Rows || r.Col+r.Cols > m.Cols {
		panic(fmt.Sprintf("dense: rectangle %v outside %d×%d", r, m.Rows, m.Cols))
	}
	window, offset := m.Window(r)
	return Matrix{Layout: window, Offset: m.Offset + int64(offset), BigEndian: m.BigEndian}
}

func (m Matrix) lineBytes() int   { return m.LineLen() * m.DType.Size() }
func (m Matrix) strideBytes() int { return m.Stride * m.DType.Size() }

func (m Matrix) lineOffset(i int) int64 { return m.Offset + int64(i*m.strideBytes()) }

// facing pairs v with the rectangle of m at (row, col), both turned so that the
// file's lines are rows.
func (m Matrix) facing(v matrix.View, row, col int) (Matrix, matrix.View) {
	m = m.Sub(matrix.Rect{Row: row, Col: col, Rows: v.Rows, Cols: v.Cols})
	if m.Order == matrix.ColMajor {
		m, v = m.T(), v.T()
	}
	v, _ = v.InOrder(matrix.RowMajor)
	return m, v
}

// blockFor sizes the pieces in which a row-major m passes through the buffer to
// or from v. Lines take pitch elements each there. Pieces that go forward never
// return to an earlier part of the file.
func (m Matrix) blockFor(v matrix.View, pitch int, forward bool) (rows, cols int) {
	capacity := BufferBytes / m.DType.Size()
	fewest := 1
	if v.Order != m.Order && !forward {
		// A transposing copy should use whole cache lines of v.
		fewest = min(m.Rows, max(turnedLines, 64/v.DType.Size()))
	}
	if pitch*fewest <= capacity {
		return capacity / pitch, m.Cols
	}
	cols = min(m.Cols, capacity/fewest)
	return fewest, cols
}
