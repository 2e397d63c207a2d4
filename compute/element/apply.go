package element

import (
	"fmt"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
)

// application is a map with its result and operands. It is a value, so that it stays on the stack.
type application struct {
	*op.Map
	dst   matrix.View
	room  [op.MostOperands]matrix.View
	count int
}

func (a *application) operands() []matrix.View { return a.room[:a.count] }

// run brings the operands into dst's order and their lines to a useful length.
func (a *application) run() {
	for _, v := range a.operands() {
		if a.room[0].DType != a.dst.DType || !v.Broadcasts(a.dst.Rows, a.dst.Cols) {
			panic(fmt.Sprintf("element: the operand %+v does not suit %+v", v.Layout, a.dst.Layout))
		}
	}
	if a.dst.Empty() {
		return
	}
	if a.dst.LineLen() == 1 {
		a.dst, _ = a.dst.InOrder(a.dst.Order.T())
	}
	turn := a.dst.Order == matrix.ColMajor
	if turn {
		a.dst = a.dst.T()
	}
	ordered, flat, repeating := true, a.dst.Contiguous(), a.dst.Contiguous() && a.dst.Cols <= shortLine && a.dst.Rows >= 2*repeats
	for i, v := range a.operands() {
		if turn {
			v = v.T()
		}
		v, ok := byRows(v)
		a.room[i], ordered = v, ordered && ok
		if v.Rows*v.Cols > 1 && !(v.Rows == a.dst.Rows && v.Cols == a.dst.Cols && v.Contiguous()) {
			flat, repeating = false, repeating && v.Rows == 1
		}
	}
	switch {
	case !ordered:
		a.reordered()
	case flat:
		a.dst = a.dst.Flat()
		for i, v := range a.operands() {
			a.room[i] = v.Flat()
		}
		a.rows()
	case repeating:
		a.repeated()
	default:
		a.rows()
	}
}

// byRows labels v as row-major, if it can be. A single row gets stride 0, to broadcast.
func byRows(v matrix.View) (matrix.View, bool) {
	v, ok := v.InOrder(matrix.RowMajor)
	if ok && v.Rows == 1 {
		v.Stride = 0
	}
	return v, ok
}

// reordered transposes column-major operands through blocks that stay in L1.
func (a *application) reordered() {
	const edge = 32
	var rooms [op.MostOperands][2 * edge * edge]uint64
	capacity := len(rooms[0]) * 8 / a.dst.DType.Size()
	cols := min(a.dst.Cols, capacity/min(a.dst.Rows, edge))
	for r := range a.dst.Blocks(capacity/cols, cols) {
		part := application{Map: a.Map, dst: a.dst.Sub(r), count: a.count}
		for i, v := range a.operands() {
			part.room[i] = block(v, r, rooms[i][:])
		}
		part.rows()
	}
}

// block is the row-major part of an operand that goes with the rectangle r of dst.
func block(v matrix.View, r matrix.Rect, room []uint64) matrix.View {
	r = r.Broadcast(v.Rows, v.Cols)
	part, ok := byRows(v.Sub(r))
	if ok {
		return part
	}
	moved, _ := byRows(matrix.View{Layout: matrix.Dense(v.DType, r.Rows, r.Cols, matrix.RowMajor), Data: matrix.Bytes(room)})
	matrix.Copy(moved, part)
	return moved
}

// Rows of up to shortLine elements are joined, repeats at a time.
const (
	shortLine = 31
	repeats   = 32
)

// repeated combines gapless matrices of short rows with single rows, by laying
// copies of those rows end to end.
func (a *application) repeated() {
	var rooms [op.MostOperands][shortLine * repeats]uint64
	long := matrix.Dense(a.dst.DType, a.dst.Rows/repeats, a.dst.Cols*repeats, matrix.RowMajor)
	rest := matrix.Rect{Row: long.Rows * repeats, Rows: a.dst.Rows % repeats, Cols: a.dst.Cols}
	joined := application{Map: a.Map, dst: matrix.View{Layout: long, Data: a.dst.Data}, count: a.count}
	for i, v := range a.operands() {
		switch {
		case v.Rows > 1:
			joined.room[i] = matrix.View{Layout: long, Data: v.Data}
			joined.room[i].DType = v.DType
		case v.Cols == 1:
			joined.room[i] = v
		default:
			copies := matrix.View{Layout: matrix.Dense(v.DType, repeats, v.Cols, matrix.RowMajor), Data: matrix.Bytes(rooms[i][:])}
			v.Rows = repeats
			matrix.Copy(copies, v)
			joined.room[i], _ = byRows(copies.Flat())
		}
	}
	if joined.rows(); rest.Rows == 0 {
		return
	}
	a.dst = a.dst.Sub(rest)
	for i, v := range a.operands() {
		a.room[i] = block(v, rest, nil)
	}
	a.rows()
}
