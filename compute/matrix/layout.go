package matrix

import "iter"

// Order says which elements are neighbours in storage. A line is a stretch of
// neighbours: a row in RowMajor order, a column in ColMajor order.
//
//	matrix    RowMajor, Stride 4    ColMajor, Stride 2
//	a b c     a b c . d e f         a d b e c f
//	d e f
//
// The transpose of a matrix is the same storage read in the other order.
type Order uint8

// The storage orders, NumPy's C and F.
const (
	RowMajor Order = iota
	ColMajor
)

// T is the order in which the same storage holds the transpose.
func (o Order) T() Order { return o ^ 1 }

// Turned is T if flip is set, and otherwise o.
func (o Order) Turned(flip bool) Order {
	if flip {
		return o.T()
	}
	return o
}

// String is the order's NumPy name.
func (o Order) String() string { return [...]string{"C", "F"}[o] }

// MarshalText makes the order appear by name in JSON.
func (o Order) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// Rect is a rectangle of elements, given by its top left corner and its size.
type Rect struct{ Row, Col, Rows, Cols int }

// T is the same rectangle in the transposed matrix.
func (r Rect) T() Rect { return Rect{Row: r.Col, Col: r.Row, Rows: r.Cols, Cols: r.Rows} }

// Shift moves the rectangle down and to the right.
func (r Rect) Shift(rows, cols int) Rect {
	return Rect{Row: r.Row + rows, Col: r.Col + cols, Rows: r.Rows, Cols: r.Cols}
}

// Empty reports whether the rectangle has no elements.
func (r Rect) Empty() bool { return r.Rows == 0 || r.Cols == 0 }

// Within is the part of the rectangle that lies in bounds, which may be empty.
func (r Rect) Within(bounds Rect) Rect {
	row, col := max(r.Row, bounds.Row), max(r.Col, bounds.Col)
	bottom, right := min(r.Row+r.Rows, bounds.Row+bounds.Rows), min(r.Col+r.Cols, bounds.Col+bounds.Cols)
	return Rect{Row: row, Col: col, Rows: max(0, bottom-row), Cols: max(0, right-col)}
}

// Layout places the elements of a matrix in linear storage: host memory,
// device memory or a file.
type Layout struct {
	DType      DType
	Rows, Cols int
	Order      Order
	Stride     int // elements from the start of one line to the start of the next
}

// Dense is the layout with no gaps between lines.
func Dense(t DType, rows, cols int, order Order) Layout {
	l := Layout{DType: t, Rows: rows, Cols: cols, Order: order}
	l.Stride = l.LineLen()
	return l
}

// Lines is the number of lines.
func (l Layout) Lines() int {
	if l.Order == RowMajor {
		return l.Rows
	}
	return l.Cols
}

// LineLen is the number of elements in a line.
func (l Layout) LineLen() int {
	if l.Order == RowMajor {
		return l.Cols
	}
	return l.Rows
}

// Empty reports whether there are no elements.
func (l Layout) Empty() bool { return l.Rows == 0 || l.Cols == 0 }

// Contiguous reports whether the elements fill their span with no gaps.
func (l Layout) Contiguous() bool { return l.Lines() <= 1 || l.Stride == l.LineLen() }

// Span is the number of bytes from the first element to the end of the last.
func (l Layout) Span() int {
	if l.Empty() {
		return 0
	}
	return ((l.Lines()-1)*l.Stride + l.LineLen()) * l.DType.Size()
}

// T is the layout of the transpose in the same storage.
func (l Layout) T() Layout {
	l.Rows, l.Cols, l.Order = l.Cols, l.Rows, l.Order.T()
	return l
}

// Window is the layout of the rectangle r and the byte offset at which it starts.
func (l Layout) Window(r Rect) (window Layout, offset int) {
	l.Rows, l.Cols = r.Rows, r.Cols
	if l.Empty() {
		return l, 0
	}
	if l.Order == ColMajor {
		r = r.T()
	}
	return l, (r.Row*l.Stride + r.Col) * l.DType.Size()
}

// Steps is the distance, in elements, to the next row and to the next column.
func (l Layout) Steps() (down, across int) {
	if l.Order == RowMajor {
		return l.Stride, 1
	}
	return 1, l.Stride
}

// Strip is the size of the largest block of at most that many elements that is
// whole lines, or else part of one. The layout is not empty.
func (l Layout) Strip(elements int) (rows, cols int) {
	length := min(l.LineLen(), elements)
	lines := min(l.Lines(), elements/length)
	if l.Order == ColMajor {
		return length, lines
	}
	return lines, length
}

// Blocks cuts the matrix into rectangles of at most that size, left to right and
// then downwards.
func (l Layout) Blocks(rows, cols int) iter.Seq[Rect] {
	return func(yield func(Rect) bool) {
		for row := 0; row < l.Rows; row += rows {
			for col := 0; col < l.Cols; col += cols {
				if !yield(Rect{Row: row, Col: col, Rows: min(rows, l.Rows-row), Cols: min(cols, l.Cols-col)}) {
					return
				}
			}
		}
	}
}
