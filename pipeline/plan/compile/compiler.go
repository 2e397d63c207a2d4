package compile

import (
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

type (
	register    = program.Register
	instruction = program.Instruction
)

// compiler writes a program. It computes each term once in each type.
type compiler struct {
	store   *Store
	program *program.Program
	// order suits the results, and is used where the operands suggest none.
	order     matrix.Order
	registers map[typedRef]*register
	// position is that of what is being compiled.
	position program.Position
}

type typedRef struct {
	term.Ref
	position program.Position
	dtype    matrix.DType // 0 for the register that the term was computed in
}

func (s *Store) newCompiler(rows, cols int, order matrix.Order) *compiler {
	return &compiler{store: s, program: &program.Program{Rows: rows, Cols: cols}, order: order, registers: map[typedRef]*register{}}
}

func (c *compiler) register(t matrix.DType, rows, cols int, order matrix.Order) *register {
	g := &register{ID: len(c.program.Registers), Layout: matrix.Dense(t, rows, cols, order), Position: c.position}
	if rows == 1 && c.program.Rows > 1 || g.AllCols {
		g.Use = program.Kept
	}
	c.program.Registers = append(c.program.Registers, g)
	return g
}

// buffer is a register of that many elements, whatever the piece, for an instruction to work in.
func (c *compiler) buffer(t matrix.DType, elements int) *register {
	g := c.register(t, 1, elements, matrix.RowMajor)
	g.Use, g.AllCols = program.Lasting, true
	return g
}

// emit adds an instruction.
func (c *compiler) emit(in instruction, sources ...*register) *register {
	in.Sources = sources
	c.program.Instructions = append(c.program.Instructions, in)
	return in.Dst
}

// define records that g holds r, perhaps in another type than r's.
func (c *compiler) define(r term.Ref, g *register) { c.registers[typedRef{Ref: r}] = g }

// value is the register of r in its own type.
func (c *compiler) value(r term.Ref) *register { return c.as(r, r.Term.DType) }

// as is the register of r in type t.
func (c *compiler) as(r term.Ref, t matrix.DType) *register {
	g := c.registers[typedRef{r, c.position, t}]
	if g != nil {
		return g
	}
	if t != r.Term.DType {
		g = c.value(r)
	} else if g = c.registers[typedRef{Ref: r, position: c.position}]; g == nil {
		g = c.compute(r)
	}
	g = c.convert(g, t, g.Order)
	c.registers[typedRef{r, c.position, t}] = g
	return g
}

func (c *compiler) convert(g *register, t matrix.DType, order matrix.Order) *register {
	if g.DType == t && g.Order == order {
		return g
	}
	return c.emit(instruction{Opcode: program.Convert, Dst: c.register(t, g.Rows, g.Cols, order)}, g)
}

func (c *compiler) compute(r term.Ref) *register {
	t := r.Term
	result := func(order matrix.Order) *register { return c.register(t.DType, r.Rows(), r.Cols(), order) }
	if a, ok := c.store.access(r); ok {
		g := result(a.Order())
		if a.Value.Place == program.InMemory {
			g.Use = program.Borrowed
		}
		return c.emit(instruction{Opcode: program.Load, Dst: g, Access: a})
	}
	switch operands := r.Operands(); t.Kind {
	case term.Fill, term.Generate:
		return c.emit(instruction{Opcode: program.Generate, Dst: result(c.order), Term: t, Access: generated(r)})
	case term.Stack:
		return c.stack(r)
	case term.Take, term.Diagonal:
		return c.arrange(r)
	case term.Widen:
		c.emit(instruction{Opcode: program.CheckWhole, Term: operands[0].Term, Access: program.Access{Flip: operands[0].Flip}}, c.value(operands[0]))
		return c.as(operands[0], t.DType)
	case term.Cast, term.State:
		return c.as(operands[0], t.DType)
	case term.Unpack:
		g := c.value(operands[0])
		if !r.Flip && g.Order == matrix.ColMajor && g.Cols > 1 && g.Use == program.Passing {
			g.Use = program.ReadsAhead
		}
		return g
	case term.Map:
		return c.apply(r)
	case term.Input, term.Window, term.Product, term.GroupSum, term.Reduce, term.PanelR, term.PanelQ, term.Triangle, term.Solve, term.End, term.Last, term.Output, term.Append:
	}
	panic("compile: " + r.String() + " is neither stored nor computed by this pass")
}

// generated is how a program sees a Generate term.
func generated(r term.Ref) program.Access {
	return program.Access{Flip: r.Flip, Row: r.Term.Row, Col: r.Term.Col}
}

// apply compiles a Map. Its first full operand sets the order, and so what can be made in
// either order is made last.
func (c *compiler) apply(r term.Ref) *register {
	defer func(before matrix.Order) { c.order = before }(c.order)
	sources, ordered := make([]*register, len(r.Operands())), false
	for _, generators := range [...]bool{false, true} {
		for i, operand := range r.Operands() {
			if (operand.Term.Kind == term.Generate) != generators {
				continue
			}
			g := c.as(operand, r.Term.DType)
			if sources[i] = g; !ordered && g.Rows == r.Rows() && g.Cols == r.Cols() {
				c.order, ordered = g.Order, true
			}
		}
	}
	return c.emit(instruction{Opcode: program.Map, Dst: c.register(r.Term.DType, r.Rows(), r.Cols(), c.order), Term: r.Term}, sources...)
}

// Factor compiles the program that makes r in type t for the device.
func (p *Pass) Factor(r term.Ref, t matrix.DType) *program.Program {
	c := p.store.newCompiler(r.Rows(), r.Cols(), matrix.RowMajor.Turned(r.Flip))
	return c.finish(c.as(r, t))
}

// RowMajorFactor is Factor for a user that needs each row in one piece.
func (p *Pass) RowMajorFactor(r term.Ref, t matrix.DType) *program.Program {
	c := p.store.newCompiler(r.Rows(), r.Cols(), matrix.RowMajor)
	return c.finish(c.convert(c.value(r), t, matrix.RowMajor))
}

// finish ends a program whose result is g.
func (c *compiler) finish(g *register) *program.Program {
	c.place(g)
	return c.program
}

// FactorType is the type in which the device takes the factors of a product.
// Narrow factors stay narrow where that gives the same sums.
func (s *Store) FactorType(product *term.Term) matrix.DType {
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
	if a == b && !product.Distance && s.budget.Limits.Device.Rates[a] > 0 && (a.Size() == 1 || a.Size() == 2 && product.DType == matrix.Float32) {
		return a
	}
	return product.DType
}
