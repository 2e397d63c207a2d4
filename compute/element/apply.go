package element

import (
	"fmt"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/compute/simd"
)

// application is a map with its result and operands. It is a value, so that it stays on the stack.
//
// Kernels take row-major operands of the result's type, and are at their best on long rows.
// The methods in this file bring every application into that form.
type application struct {
	*op.Map
	dst   matrix.View
	views [op.MostOperands]matrix.View
}

func (a *application) operands() []matrix.View { return a.views[:len(a.Operands)] }

// part is the application for a rectangle of dst.
func (a *application) part(r matrix.Rect) application {
	part := application{Map: a.Map, dst: a.dst.Sub(r)}
	for i, v := range a.operands() {
		part.views[i], _ = v.Sub(r.Broadcast(v.Rows, v.Cols)).InOrder(matrix.RowMajor)
	}
	return part
}

// Gapless rows of up to shortRow elements are joined, at least repeats at a time.
const (
	shortRow = 31
	repeats  = 32
)

func (a *application) joins() bool {
	return a.dst.Contiguous() && a.dst.Cols <= shortRow && a.dst.Rows >= 2*repeats
}

func (a *application) run() {
	for _, v := range a.operands() {
		if !v.Broadcasts(a.dst.Rows, a.dst.Cols) {
			panic(fmt.Sprintf("element: the operand %+v does not suit %+v", v.Layout, a.dst.Layout))
		}
	}
	if a.dst.Empty() {
		return
	}
	if a.dst.LineLen() == 1 {
		a.dst, _ = a.dst.InOrder(a.dst.Order.T())
	}
	turn, ready := a.dst.Order == matrix.ColMajor, true
	if turn {
		a.dst = a.dst.T()
	}
	for i, v := range a.operands() {
		if turn {
			v = v.T()
		}
		a.views[i], _ = v.InOrder(matrix.RowMajor)
		ready = ready && !a.needsCopy(a.views[i])
	}
	if ready {
		a.joined()
	} else {
		a.copied()
	}
}

// needsCopy reports whether an operand has the wrong order or type, or would keep apart
// rows that are shorter than a vector.
func (a *application) needsCopy(v matrix.View) bool {
	return v.Order != matrix.RowMajor || v.DType != a.dst.DType ||
		a.joins() && a.dst.Cols*v.DType.Size() < simd.Best.Bytes() && v.Rows > 1 && !a.gapless(v)
}

// gapless reports whether an operand has all of dst's elements, one after another.
func (a *application) gapless(v matrix.View) bool {
	return v.Rows == a.dst.Rows && v.Cols == a.dst.Cols && v.Contiguous()
}

// block is room for a part of an operand that stays in L1.
type block [2048 + vectorWords]uint64

func (b *block) capacity(t matrix.DType) int { return (len(b) - vectorWords) * 8 / t.Size() }

func denseIn(room []uint64, t matrix.DType, rows, cols int) matrix.View {
	return matrix.View{Layout: matrix.Dense(t, rows, cols, matrix.RowMajor), Data: matrix.Bytes(room)}
}

// copied works block by block, on copies of the operands that need them.
func (a *application) copied() {
	const edge = 32 // rows, so that a transposition reads whole cache lines
	var rooms [op.MostOperands]block
	capacity := rooms[0].capacity(a.dst.DType)
	cols := min(a.dst.Cols, capacity/min(a.dst.Rows, edge))
	for r := range a.dst.Blocks(capacity/cols, cols) {
		part := a.part(r)
		for i, v := range part.operands() {
			if !part.needsCopy(v) {
				continue
			}
			if full := denseIn(rooms[i][:], a.dst.DType, r.Rows, r.Cols); v.Cols < r.Cols && spread(full, v) {
				part.views[i] = full
			} else {
				part.views[i] = denseIn(rooms[i][:], a.dst.DType, v.Rows, v.Cols)
				matrix.Copy(part.views[i], v)
			}
		}
		part.joined()
	}
}

// joined makes the rows as long as it can.
func (a *application) joined() {
	flat, repeating := a.dst.Contiguous(), a.joins()
	for _, v := range a.operands() {
		if v.Rows*v.Cols > 1 && !a.gapless(v) {
			flat, repeating = false, repeating && v.Rows == 1
		}
	}
	switch {
	case flat:
		long := application{Map: a.Map, dst: a.dst.Flat()}
		for i, v := range a.operands() {
			long.views[i] = v.Flat()
		}
		long.rows()
	case repeating:
		a.repeated()
	default:
		a.rows()
	}
}

// repeated combines gapless matrices of short rows with single rows, by laying
// copies of those rows end to end.
func (a *application) repeated() {
	var rooms [op.MostOperands][shortRow * repeats]uint64
	layout := matrix.Dense(a.dst.DType, a.dst.Rows/repeats, a.dst.Cols*repeats, matrix.RowMajor)
	long := application{Map: a.Map, dst: matrix.View{Layout: layout, Data: a.dst.Data}}
	for i, v := range a.operands() {
		switch {
		case v.Rows > 1:
			long.views[i] = matrix.View{Layout: layout, Data: v.Data}
		case v.Cols == 1:
			long.views[i] = v
		default:
			copies := denseIn(rooms[i][:], v.DType, repeats, v.Cols)
			v.Rows, v.Stride = repeats, 0
			matrix.Copy(copies, v)
			long.views[i] = copies.Flat()
		}
	}
	long.rows()
	if done := layout.Rows * repeats; done < a.dst.Rows {
		rest := a.part(matrix.Rect{Row: done, Rows: a.dst.Rows - done, Cols: a.dst.Cols})
		rest.rows()
	}
}
