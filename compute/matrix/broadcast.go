package matrix

// NumPy's rule for broadcasting: a dimension of size 1 stands for any size.

// BroadcastSize is the size of a result along a dimension where its operands have
// sizes m and n. They fit together only if ok is set.
func BroadcastSize(m, n int) (size int, ok bool) {
	if m == 1 {
		return n, true
	}
	return m, n == m || n == 1
}

// Broadcasts reports whether the matrix can be an operand of a rows×cols result.
func (l Layout) Broadcasts(rows, cols int) bool {
	return (l.Rows == rows || l.Rows == 1) && (l.Cols == cols || l.Cols == 1)
}

// Broadcast is the part of a rows×cols operand that goes with the rectangle r of a result.
func (r Rect) Broadcast(rows, cols int) Rect {
	if rows == 1 {
		r.Row, r.Rows = 0, 1
	}
	if cols == 1 {
		r.Col, r.Cols = 0, 1
	}
	return r
}

// BroadcastSteps is Steps, with 0 along a dimension of size 1.
func (l Layout) BroadcastSteps() (down, across int) {
	down, across = l.Steps()
	return down * min(l.Rows-1, 1), across * min(l.Cols-1, 1)
}
