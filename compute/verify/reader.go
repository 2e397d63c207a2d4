package verify

import (
	"sync"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

const (
	// A slab is downloaded at once.
	slabEdge  = 512
	slabBytes = slabEdge * slabEdge * 8

	// A piece is widened to float64 at once, and stays in the cache.
	pieceLine     = 1024
	pieceElements = 8 * pieceLine
	roomBytes     = 2 * pieceElements * 8

	// A thread is worth starting for this many elements.
	threadElements = 1 << 16
)

// source is a matrix on the device. With a triangle, it is the symmetric matrix
// that the triangle stands for.
type source struct {
	compute.Tile
	triangle compute.Triangle
}

func (s source) transpose() source { return source{s.T(), s.triangle.T()} }

// holds reports whether all of r lies in the stored triangle, with none to be read from
// its mirror image.
func holds(t compute.Triangle, r matrix.Rect) bool {
	return t == compute.Full || t == compute.Lower && r.Row >= r.Col+r.Cols-1 || t == compute.Upper && r.Col >= r.Row+r.Rows-1
}

// visitor gets a float64 copy of the piece at a row and column of a source.
type visitor func(piece matrix.View, row, col int)

// reader brings matrices to the host in bounded pieces, after the work queued
// on its stream.
type reader struct {
	device compute.Device
	stream compute.Stream
	shared bool
	rooms  []room // one for each thread
	slab   []byte
	event  compute.Event
	err    error // the device's first failure, after which nothing is read
}

// scan visits all of s. Pieces visited at the same time share no row.
func (r *reader) scan(s source, visit visitor) {
	if r.shared {
		r.share(s.View(), s.triangle, 0, 0, visit)
		return
	}
	// The slabs of a large square matrix are square, so those on the diagonal
	// hold their own mirror image.
	rows, cols := pieceShape(s.Layout, slabEdge, slabEdge*slabEdge)
	for row := 0; row < s.Rows; row += rows {
		for col := 0; col < s.Cols; col += cols {
			rect := matrix.Rect{Row: row, Col: col, Rows: min(rows, s.Rows-row), Cols: min(cols, s.Cols-col)}
			tile, triangle := s.Tile, compute.Full
			if row == col {
				triangle = s.triangle
			} else if !holds(s.triangle, rect) {
				tile = tile.T()
			}
			view := r.fetch(tile.Sub(rect))
			if r.err != nil {
				return
			}
			r.share(view, triangle, row, col, visit)
		}
	}
}

// pieceShape is the size of a piece of l with about that many elements. Its lines have the
// given length, or are longer if l has too few lines to make up the number.
func pieceShape(l matrix.Layout, line, elements int) (rows, cols int) {
	line = min(l.LineLen(), max(line, elements/l.Lines()))
	if l.Order == matrix.RowMajor {
		return elements / line, line
	}
	return line, elements / line
}

// row copies one row of s.
func (r *reader) row(dst []float64, s source, row int) {
	before, after := s.Tile, s.Tile
	switch s.triangle {
	case compute.Full:
	case compute.Lower:
		after = s.T()
	case compute.Upper:
		before = s.T()
	}
	split := min(row, s.Cols)
	r.copyRow(dst[:split], before, row, 0)
	r.copyRow(dst[split:], after, row, split)
}

func (r *reader) copyRow(dst []float64, t compute.Tile, row, col int) {
	if len(dst) == 0 {
		return
	}
	if view := r.fetch(t.Sub(matrix.Rect{Row: row, Col: col, Rows: 1, Cols: len(dst)})); r.err == nil {
		matrix.Copy(wide(dst, view.Layout), view)
	}
}

// fetch shows a tile of at most a slab's size, until the next call.
func (r *reader) fetch(t compute.Tile) matrix.View {
	if r.shared {
		return t.View()
	}
	if r.err == nil && r.slab == nil {
		if r.event, r.err = r.device.NewEvent(); r.err == nil {
			r.slab, r.err = r.device.AllocHost(slabBytes)
		}
	}
	view := matrix.View{Layout: matrix.Dense(t.DType, t.Rows, t.Cols, t.Order), Data: r.slab}
	if r.err == nil {
		r.err = r.stream.Download(view, t)
	}
	if r.err == nil {
		r.err = r.stream.Record(r.event)
	}
	if r.err == nil {
		r.err = r.event.Sync()
	}
	return view
}

// share gives each thread a band of the rows of v, which is at top and left in its source.
func (r *reader) share(v matrix.View, triangle compute.Triangle, top, left int, visit visitor) {
	threads := max(1, min(len(r.rooms), v.Rows/8, v.Rows*v.Cols/threadElements))
	band := func(thread int) {
		first, end := v.Rows*thread/threads, v.Rows*(thread+1)/threads
		layout, _ := v.Window(matrix.Rect{Rows: end - first, Cols: v.Cols})
		rows, cols := pieceShape(layout, pieceLine, pieceElements)
		for row := first; row < end; row += rows {
			for col := 0; col < v.Cols; col += cols {
				rect := matrix.Rect{Row: row, Col: col, Rows: min(rows, end-row), Cols: min(cols, v.Cols-col)}
				visit(r.rooms[thread].widen(v, triangle, rect), top+row, left+col)
			}
		}
	}
	var group sync.WaitGroup
	for thread := 1; thread < threads; thread++ {
		group.Go(func() { band(thread) })
	}
	band(0)
	group.Wait()
}

// room is where a thread keeps its piece.
type room struct{ piece, mirror []float64 }

// widen copies a rectangle of v to float64, taking from the mirror image whatever lies
// outside the stored triangle.
func (r *room) widen(v matrix.View, triangle compute.Triangle, rect matrix.Rect) matrix.View {
	if r.piece == nil {
		r.piece, r.mirror = make([]float64, pieceElements), make([]float64, pieceElements)
	}
	if !holds(triangle, rect) && holds(triangle, rect.T()) {
		v, triangle = v.T(), triangle.T()
	}
	stored := v.Sub(rect)
	piece := wide(r.piece, stored.Layout)
	matrix.Copy(piece, stored)
	if holds(triangle, rect) {
		return piece
	}
	mirror := wide(r.mirror, stored.Layout)
	matrix.Copy(mirror, v.T().Sub(rect))
	if piece.Order == matrix.ColMajor {
		rect, triangle = rect.T(), triangle.T()
	}
	for i := range piece.Lines() {
		diagonal := 8 * min(max(rect.Row+i-rect.Col, 0), rect.Cols)
		if triangle == compute.Lower {
			copy(piece.Line(i)[diagonal:], mirror.Line(i)[diagonal:])
		} else {
			copy(piece.Line(i)[:diagonal], mirror.Line(i))
		}
	}
	return piece
}

// wide lays out values densely, with the dimensions and order of like.
func wide(values []float64, like matrix.Layout) matrix.View {
	return matrix.View{Layout: matrix.Dense(matrix.Float64, like.Rows, like.Cols, like.Order), Data: matrix.Bytes(values)}
}
