package compile

import (
	"math"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/io/dense"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/draft"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// Assembly is the members of a draft as one program.
type Assembly struct {
	Program   *program.Program
	Totals    program.Totals
	Residents []*program.Resident
	Tables    []*program.Table
}

// Sweep compiles the program that runs on each panel of rows.
func (p *Pass) Sweep() Assembly {
	// A GPU ranks along lines.
	ranksDown := func(m draft.Member) bool { return m.Role == draft.FoldingDown && m.Ref.Term.Reduction.Ranks }
	order := matrix.RowMajor.Turned(p.store.budget.Kernels() && slices.ContainsFunc(p.Draft.Members, ranksDown))
	a := p.newAssembler(math.MaxInt, p.Order(order), matrix.RowMajor)
	a.lengthens = true
	return a.assemble(p.Draft.Members)
}

// Epilogue compiles the program that runs on each finished tile of the seed, which
// arrives as t in that order, in that space.
func (p *Pass) Epilogue(t matrix.DType, order matrix.Order, space program.Space) Assembly {
	product := p.Draft.Seed().Ref
	a := p.newAssembler(product.Cols(), order, order)
	tile := a.code.register(t, product.Rows(), product.Cols(), order)
	tile.Use, tile.Space, a.Program.External = program.Borrowed, space, tile
	a.code.define(product, tile)
	return a.assemble(p.Draft.Members)
}

type assembler struct {
	Assembly
	pass *Pass
	code *compiler
	// keptOrder is the order in which the program's pieces are best stored, and lengthens
	// is set if they are too short to be written as they come.
	keptOrder matrix.Order
	lengthens bool
	// Reductions with one fold of one value, such as topk and argtopk, share their state.
	downward map[foldOf]*program.Total
	sideways map[foldOf]*register
	// screened has what emits the search for each fold whose product is never made.
	screened map[foldOf]func(states *register) *register
}

type foldOf struct {
	fold.Fold
	operand term.Ref
}

func (p *Pass) newAssembler(cols int, order, keptOrder matrix.Order) *assembler {
	code := p.store.newCompiler(p.Draft.Seed().Length, cols, order)
	return &assembler{
		Assembly: Assembly{Program: code.program}, pass: p, code: code, keptOrder: keptOrder,
		downward: map[foldOf]*program.Total{}, sideways: map[foldOf]*register{}, screened: map[foldOf]func(*register) *register{},
	}
}

func (a *assembler) assemble(members []draft.Member) Assembly {
	for _, m := range members {
		if a.member(m); m.InPanels() && a.pass.Draft.Outlasts(m) {
			a.store(m.Ref, a.code.value(m.Ref))
		}
	}
	a.code.place(nil)
	return a.Assembly
}

// shortRowBytes is the size of a row up to which a panel makes a short write.
const shortRowBytes = 512

func (a *assembler) store(r term.Ref, g *register) {
	in := instruction{Opcode: program.Store, Access: a.pass.keepPieces(r, a.keptOrder)}
	// Short writes go through the page cache, where a file takes one at a time.
	switch order, v := in.Access.Order(), in.Access.Value; {
	case !a.lengthens || !v.Place.InFile() || g.Rows == 1 || g.Block > 0:
	case order == matrix.ColMajor && g.Cols > 1:
		in.Dst = a.code.register(g.DType, g.Rows, g.Cols, order)
		in.Dst.Use = program.Gathers
	case a.code.store.budget.Throngs() && g.Cols*v.DType.Size() <= shortRowBytes:
		in.Dst = a.code.register(g.DType, g.Rows, g.Cols, matrix.RowMajor)
		in.Dst.Use = program.Gathers
	case g.Cols == 1:
	case g.Cols*v.DType.Size() > dense.TurnedLineBytes:
		g = a.code.convert(g, g.DType, order)
	}
	a.code.emit(in, g)
}

func (a *assembler) member(m draft.Member) {
	c, t := a.code, m.Ref.Term
	switch m.Role {
	case draft.Mapping:
		c.value(m.Ref)
	case draft.Writing:
		a.store(m.Ref, c.value(m.Panels[0]))
	case draft.Appending, draft.Collecting:
		if t.Matched > 0 {
			a.match(m)
		} else {
			a.append(t)
		}
	case draft.Projecting:
		if !a.screens(m) {
			c.define(m.Ref, a.project(m))
		}
	case draft.Crossing:
		dtype := c.store.FactorType(t)
		a.cross(m, c.as(m.Panels[0], dtype), c.as(m.Panels[1], dtype))
	case draft.Weighting:
		dtype := c.store.FactorType(t)
		a.cross(m, c.as(m.Panels[0], dtype), c.placed(program.Position{AllCols: true}, m.Whole, dtype))
	case draft.Grouping:
		rows := m.Panels[1]
		c.emit(instruction{Opcode: program.AddRows, Total: a.sums(m)}, c.as(m.Panels[0], matrix.Float64), c.as(rows, rows.Term.DType.Float()))
	case draft.FoldingDown, draft.FoldingAcross:
		a.fold(m)
	case draft.Factoring:
		a.store(m.Ref, c.emit(instruction{Opcode: program.PanelR, Dst: a.stacked(t, t.Rows, matrix.RowMajor)}, c.value(t.A())))
	case draft.Expanding:
		sources := []*register{c.value(t.A())}
		if m.Whole.Term != nil {
			from, _ := c.store.access(m.Whole) // a PanelQ is always stored
			sources = append(sources, c.emit(instruction{Opcode: program.Load, Dst: a.stacked(t, m.Whole.Rows(), from.Order()), Access: from}))
		}
		c.define(m.Ref, c.emit(instruction{Opcode: program.PanelQ, Dst: c.register(t.DType, t.Rows, t.Cols, c.order)}, sources...))
	case draft.Absorbing:
		a.absorb(m)
	case draft.Tiling, draft.Delivering, draft.Solving: // the tile is given, its total delivers an output, and a solver is no program
	}
}

// append gathers a table's fields in one register of bytes. If it has a where, that also
// has the number of each row that is kept.
func (a *assembler) append(t *term.Term) {
	c, table, rowBytes := a.code, a.code.store.Table(t), t.Cols
	var sources []*register
	for i, operand := range t.Operands {
		if i < len(table.Fields) {
			sources = append(sources, c.value(operand))
		} else {
			sources, rowBytes = append(sources, c.as(operand, matrix.Float64)), rowBytes+8
		}
	}
	window := c.register(matrix.Uint8, t.Rows, rowBytes, matrix.RowMajor.Turned(table.Fields[0].Split))
	window.Use, a.Tables = program.Gathers, append(a.Tables, table)
	c.emit(instruction{Opcode: program.Append, Dst: window, Term: t, Table: table, Access: a.pass.keep(t.Ref(), matrix.RowMajor)}, sources...)
}

// stacked is a register with a square for each of t's panels.
func (a *assembler) stacked(t *term.Term, rows int, order matrix.Order) *register {
	g := a.code.register(matrix.Float64, rows, t.Cols, order)
	g.Block, g.Use = t.Block, program.Passing
	return g
}

// project multiplies in subtotals that the device can sum, and adds those up in float64.
func (a *assembler) project(m draft.Member) *register {
	c, dtype := a.code, a.code.store.FactorType(m.Ref.Term)
	panel, resident := c.as(m.Panels[0], dtype), &program.Resident{Program: a.pass.Factor(m.Whole, dtype)}
	a.Residents = append(a.Residents, resident)
	var sum *register
	for start := 0; start < panel.Cols; start += compute.MaxSubtotal {
		in := instruction{Opcode: program.Project, Term: m.Ref.Term, Resident: resident, Span: program.Span{Start: start, Len: min(compute.MaxSubtotal, panel.Cols-start)}}
		in.Dst, in.Sources = c.register(compute.SumType(dtype), m.Ref.Rows(), m.Ref.Cols(), c.order), []*register{panel}
		resident.Sample = in
		subtotal := c.emit(in, panel)
		if panel.Cols <= compute.MaxSubtotal {
			return subtotal
		}
		if sum == nil {
			sum = c.register(matrix.Float64, subtotal.Rows, subtotal.Cols, subtotal.Order)
		}
		c.emit(instruction{Opcode: program.AddUp, Dst: sum, Span: in.Span}, subtotal)
	}
	return sum
}

// sums is the total of a product or a GroupSum.
func (a *assembler) sums(m draft.Member) *program.Total {
	total := &program.Total{Form: program.Sums(m.Ref.Cols()), Cols: m.Ref.Rows(), Triangle: m.Ref.Term.Gram()}
	a.deliver(total, m, true)
	a.Totals = append(a.Totals, total)
	return total
}

func (a *assembler) cross(m draft.Member, left, right *register) {
	total, g := a.sums(m), a.code.register(compute.SumType(left.DType), m.Ref.Cols(), m.Ref.Rows(), matrix.ColMajor)
	total.Subtotal, g.Use, g.AllRows = g, program.Lasting, true
	a.code.emit(instruction{Opcode: program.Cross, Term: m.Ref.Term, Dst: g, Total: total}, left, right)
}

func (a *assembler) fold(m draft.Member) {
	c, t, operand := a.code, m.Ref.Term, m.Panels[0]
	key, source := foldOf{t.Fold, operand}, func() *register { return c.as(operand, operand.Term.DType.Float()) }
	if m.Role == draft.FoldingAcross {
		if a.screened[key] == nil && a.ranksWhole(m) {
			return
		}
		if a.sideways[key] == nil {
			states := c.register(matrix.Uint8, operand.Rows(), t.Fold.ColumnBytes(), matrix.RowMajor)
			if search := a.screened[key]; search != nil {
				a.sideways[key] = search(states)
			} else {
				a.sideways[key] = c.emit(instruction{Opcode: program.FoldAcross, Term: t, Dst: states}, source())
			}
		}
		result := c.register(t.DType, m.Ref.Rows(), m.Ref.Cols(), matrix.RowMajor)
		c.define(m.Ref, c.emit(instruction{Opcode: program.FoldResult, Term: t, Dst: result}, a.sideways[key]))
		return
	}
	if a.downward[key] == nil {
		total := &program.Total{Form: t.Fold, Cols: t.Cols}
		a.downward[key], a.Totals = total, append(a.Totals, total)
		c.emit(instruction{Opcode: program.FoldDown, Term: t, Total: total}, source())
	}
	a.deliver(a.downward[key], m, false)
}

// ranksWhole compiles a ranking of rows that needs no state, if it is one.
func (a *assembler) ranksWhole(m draft.Member) bool {
	c, t, operand := a.code, m.Ref.Term, m.Panels[0]
	float, places := operand.Term.DType.Float(), t.Reduction.Type == op.Locating
	bytes, suits := fold.SuitsBest(float, operand.Cols(), m.Ref.Cols(), places)
	// The row, a copy of it and the result may each be as large as the room.
	if b := c.store.budget; !t.Reduction.Ranks || !suits || b.Kernels() || 4*bytes > int(b.Arenas[program.Host]) {
		return false
	}
	sources := []*register{c.convert(c.as(operand, float), float, matrix.RowMajor)}
	if bytes > 0 {
		sources = append(sources, c.room(bytes))
	}
	dst := c.register(float, m.Ref.Rows(), m.Ref.Cols(), matrix.RowMajor)
	if places {
		dst.DType = matrix.Int64
	}
	c.define(m.Ref, c.emit(instruction{Opcode: program.Best, Term: t, Dst: dst}, sources...))
	return true
}

// deliver sends a total to the outputs that it is, and keeps it if more is done with it.
// It has the member's transpose if turned is set.
func (a *assembler) deliver(total *program.Total, m draft.Member, turned bool) {
	keep := func(r term.Ref) {
		r.Flip = r.Flip != turned
		total.Results = append(total.Results, program.Result{Term: m.Ref.Term, Access: a.pass.keep(r, matrix.ColMajor)})
	}
	for _, out := range a.pass.Draft.Members {
		if out.Role == draft.Delivering && out.Ref.Term.A().Term == m.Ref.Term {
			keep(out.Ref)
		}
	}
	if a.pass.Draft.Outlasts(m) {
		keep(m.Ref)
	}
}
