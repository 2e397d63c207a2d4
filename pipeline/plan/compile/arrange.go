package compile

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// placed compiles r in type t for another position in the frame.
func (c *compiler) placed(position program.Position, r term.Ref, t matrix.DType) *register {
	defer func(before program.Position) { c.position = before }(c.position)
	if c.position = position; c.program.Cols == math.MaxInt {
		c.position.Col, c.position.AllCols = 0, false // a panel has all columns anyway
	}
	return c.as(r, t)
}

// stack copies each part into place as soon as it is made, so that parts can share memory.
func (c *compiler) stack(r term.Ref) (whole *register) {
	var corner program.Access
	for _, part := range r.Operands() {
		position := c.position
		position.Row, position.Col = position.Row+corner.Row, position.Col+corner.Col
		g := c.placed(position, part, part.Term.DType)
		if whole == nil {
			order := g.Order
			if min(g.Rows, g.Cols) == 1 {
				order = c.order
			}
			whole = c.register(r.Term.DType, r.Rows(), r.Cols(), order)
			whole.Use = program.Passing // all its instructions must run, or none
		}
		if c.emit(instruction{Opcode: program.Insert, Dst: whole, Access: corner}, g); r.Flip {
			corner.Col += part.Cols()
		} else {
			corner.Row += part.Rows()
		}
	}
	return whole
}

// arrange compiles a Take or a Diagonal.
func (c *compiler) arrange(r term.Ref) *register {
	t, order := r.Term, matrix.RowMajor
	in := instruction{Opcode: program.Diagonal, Term: t, Flip: r.Flip, Access: generated(t.A())}
	if table, stored := c.store.access(t.A()); stored {
		in.Access, order = table, table.Order()
	}
	order = order.Turned(r.Flip)
	var sources []*register
	if t.Kind == term.Take {
		index := c.value(r.Operands()[1])
		if index.DType != matrix.Int64 {
			index = c.as(r.Operands()[1], matrix.Float64)
		}
		rows := c.emit(instruction{Opcode: program.Resolve, Term: t, Dst: c.register(matrix.Int64, index.Rows, index.Cols, index.Order)}, index)
		if in.Opcode, sources = program.Take, []*register{rows}; t.Operands[1].Cols() > 1 {
			order = index.Order
		}
		if v := in.Access.Value; v == nil || v.Place.InFile() {
			buffer := c.buffer(t.DType, int(min(float64(c.store.budget.Strip()), t.A().Elements())))
			if sources = append(sources, buffer); v != nil && t.Operands[1].Term.Kind != term.Generate && t.A().Rows() > term.LongTable {
				moves := c.register(matrix.Int64, index.Rows, index.Cols, index.Order)
				moves.Use, sources = program.Lasting, append(sources, moves)
			}
		}
	}
	in.Dst = c.register(t.DType, r.Rows(), r.Cols(), order)
	return c.emit(in, sources...)
}

// takenOrder is the order in which a Take needs a long table's rows, if one does.
func takenOrder(t *term.Term, otherwise matrix.Order) matrix.Order {
	for _, window := range t.Users {
		for _, take := range window.Users {
			if window.Kind == term.Window && take.Kind == term.Take && take.A().Term == window && take.A().Rows() > term.LongTable {
				return matrix.RowMajor.Turned(take.A().Flip)
			}
		}
	}
	return otherwise
}
