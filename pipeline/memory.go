package pipeline

import (
	"slices"
	"sync"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// recentChanges is how far back a rectangle looks for one to join.
const recentChanges = 256

// inMemory is an intermediate in memory. It notes what a checkpoint has yet to copy.
type inMemory struct {
	matrix.View
	// copied is set once it has a scratch file.
	copied bool

	mu sync.Mutex
	// changed covers no unfinished element, since a scratch file takes only final values.
	changed []matrix.Rect
}

func (h *inMemory) Write(src matrix.View, row, col int) error {
	matrix.Copy(h.Sub(matrix.Rect{Row: row, Col: col, Rows: src.Rows, Cols: src.Cols}), src)
	return nil
}

func (h *inMemory) Settle(r matrix.Rect) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for i := len(h.changed) - 1; i >= max(0, len(h.changed)-recentChanges); i-- {
		if both, ok := join(h.changed[i], r); ok {
			r, h.changed = both, slices.Delete(h.changed, i, i+1)
			i = len(h.changed) // the larger rectangle may join one that was passed over
		}
	}
	h.changed = append(h.changed, r)
}

// join gives the union of two rectangles that do not overlap, if that is a rectangle.
func join(a, b matrix.Rect) (both matrix.Rect, ok bool) {
	both.Row, both.Col = min(a.Row, b.Row), min(a.Col, b.Col)
	both.Rows, both.Cols = max(a.Row+a.Rows, b.Row+b.Rows)-both.Row, max(a.Col+a.Cols, b.Col+b.Cols)-both.Col
	return both, both.Rows*both.Cols == a.Rows*a.Cols+b.Rows*b.Cols
}

// takeChanges returns what has been settled since the last call.
func (h *inMemory) takeChanges() (changed []matrix.Rect) {
	h.mu.Lock()
	defer h.mu.Unlock()
	changed, h.changed = h.changed, nil
	return changed
}
