package plan

import (
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// compiler writes a program. It computes each term once in each type.
type compiler struct {
	*planner
	program *Program
	// order suits the results, and is used where the operands suggest none.
	order     matrix.Order
	registers map[typedRef]*Register
}

type typedRef struct {
	term.Ref
	dtype matrix.DType // 0 for the register that the term was computed in
}

func (p *planner) newCompiler(rows, cols int, order matrix.Order) *compiler {
	return &compiler{planner: p, program: &Program{Rows: rows, Cols: cols}, order: order, registers: map[typedRef]*Register{}}
}

func (c *compiler) register(t matrix.DType, rows, cols int, order matrix.Order) *Register {
	g := &Register{ID: len(c.program.Registers), Layout: matrix.Dense(t, rows, cols, order), onHost: true}
	g.Kept = rows == 1 && c.program.Rows > 1
	c.program.Registers = append(c.program.Registers, g)
	return g
}

// emit adds an instruction, after the copies that bring its operands to where it runs.
func (c *compiler) emit(in Instruction) *Register {
	onDevice := !c.Device.Shared && (in.Op == Project || in.Op == Cross)
	for _, g := range [...]*Register{in.A, in.B} {
		switch {
		case g == nil:
		case onDevice && !g.onDevice:
			g.onDevice = true
			c.program.Instructions = append(c.program.Instructions, Instruction{Op: Upload, A: g})
		case !onDevice && !g.onHost:
			g.onHost = true
			c.program.Instructions = append(c.program.Instructions, Instruction{Op: Download, Dst: g})
		}
	}
	if onDevice && in.Dst != nil {
		in.Dst.onHost, in.Dst.onDevice = false, true
	}
	c.program.Instructions = append(c.program.Instructions, in)
	return in.Dst
}

// define records that g holds r, perhaps in another type than r's.
func (c *compiler) define(r term.Ref, g *Register) { c.registers[typedRef{Ref: r}] = g }

// value is the register of r in its own type.
func (c *compiler) value(r term.Ref) *Register { return c.as(r, r.Term.DType) }

// as is the register of r in type t.
func (c *compiler) as(r term.Ref, t matrix.DType) *Register {
	g := c.registers[typedRef{r, t}]
	if g != nil {
		return g
	}
	if t != r.Term.DType {
		g = c.value(r)
	} else if g = c.registers[typedRef{Ref: r}]; g == nil {
		g = c.compute(r)
	}
	g = c.convert(g, t)
	c.registers[typedRef{r, t}] = g
	return g
}

func (c *compiler) convert(g *Register, t matrix.DType) *Register {
	if g.DType == t {
		return g
	}
	return c.emit(Instruction{Op: Convert, Dst: c.register(t, g.Rows, g.Cols, g.Order), A: g})
}

func (c *compiler) compute(r term.Ref) *Register {
	t := r.Term
	if a, ok := c.access(r); ok {
		g := c.register(t.DType, r.Rows(), r.Cols(), a.order())
		g.Borrowed = a.Value.Place == InMemory
		return c.emit(Instruction{Op: Load, Dst: g, Access: a})
	}
	operands := r.Operands()
	switch t.Kind {
	case term.Fill, term.Generate:
		order := c.order
		if t.Kind == term.Generate {
			order = orient(matrix.RowMajor, r.Flip)
		}
		g := c.register(t.DType, r.Rows(), r.Cols(), order)
		return c.emit(Instruction{Op: Generate, Dst: g, Term: t, Access: Access{Flip: r.Flip, Row: t.Row, Col: t.Col}})
	case term.Cast:
		return c.as(operands[0], t.DType)
	case term.Widen:
		c.emit(Instruction{Op: CheckWhole, Term: t, A: c.value(operands[0]), Access: Access{Flip: r.Flip}})
		return c.as(operands[0], t.DType)
	case term.Unpack:
		g := c.value(term.Ref{Term: t.A().Term, Flip: r.Flip})
		g.readsAhead = !r.Flip && g.Order == matrix.ColMajor && g.Cols > 1 && !g.Kept
		return g
	}
	in := Instruction{Op: Pointwise, Term: t, A: c.as(operands[0], t.DType)}
	if len(operands) > 1 {
		in.B = c.as(operands[1], t.DType)
	}
	order := c.order
	for _, g := range [...]*Register{in.B, in.A} {
		if g != nil && g.Rows == r.Rows() && g.Cols == r.Cols() {
			order = g.Order
		}
	}
	in.Dst = c.register(t.DType, r.Rows(), r.Cols(), order)
	return c.emit(in)
}

// operand compiles the program that makes r in type t for the device.
func (p *planner) operand(r term.Ref, t matrix.DType) Operand {
	c := p.newCompiler(r.Rows(), r.Cols(), matrix.RowMajor)
	return c.finish(c.as(r, t))
}

// rowMajorOperand is operand for a user that needs each row in one piece.
func (p *planner) rowMajorOperand(r term.Ref, t matrix.DType) Operand {
	c := p.newCompiler(r.Rows(), r.Cols(), matrix.RowMajor)
	if g := c.value(r); g.Order != matrix.RowMajor {
		return c.finish(c.emit(Instruction{Op: Convert, Dst: c.register(t, g.Rows, g.Cols, matrix.RowMajor), A: g}))
	}
	return c.finish(c.as(r, t))
}

// finish ends a program whose result is g.
func (c *compiler) finish(g *Register) Operand {
	g.Borrowed = c.Device.Shared
	c.program.External = g
	c.program.assignSlots()
	return Operand{Program: c.program}
}

// operandType is the type in which the device takes the factors of a product.
// Narrow factors stay narrow where that gives the same sums.
func (p *planner) operandType(product *term.Term) matrix.DType {
	a, b := product.A().Term.DType, product.Operands[1].Term.DType
	if a == matrix.Bool {
		a, b = b, a
	}
	if a == matrix.Bool {
		a = matrix.Int8
	}
	if b == matrix.Bool && a.Size() == 1 {
		b = a
	}
	if a == b && p.Device.Rates[a] > 0 && (a.Size() == 1 || a.Size() == 2 && product.DType == matrix.Float32) {
		return a
	}
	return product.DType
}
