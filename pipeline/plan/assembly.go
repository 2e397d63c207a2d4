package plan

import (
	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/io/dense"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// assembly compiles the members of a draft into one program.
type assembly struct {
	*compiler
	draft  *draft
	keeper *keeper
	// keptOrder is the order in which the program's pieces are best stored.
	keptOrder matrix.Order
	totals    Totals
	residents []*Resident
	// topk and argtopk of one value share their state.
	downward map[foldOf]*Total
	sideways map[foldOf]*Register
}

type foldOf struct {
	fold.Fold
	arg term.Ref
}

func (d *draft) newAssembly(k *keeper, cols int, order, keptOrder matrix.Order) *assembly {
	return &assembly{
		compiler: d.newCompiler(d.length(), cols, order), draft: d, keeper: k, keptOrder: keptOrder,
		downward: map[foldOf]*Total{}, sideways: map[foldOf]*Register{},
	}
}

func (a *assembly) compile() {
	for _, m := range a.draft.members {
		a.member(m)
		if m.inPanels() && a.draft.outlasts(m) {
			a.store(m.ref, a.value(m.ref))
		}
	}
	a.program.assignSlots()
}

func (a *assembly) store(r term.Ref, g *Register) {
	in := Instruction{Op: Store, A: g, Access: a.keeper.keep(r, a.keptOrder)}
	// Short writes go through the page cache, where a file takes one at a time.
	order, v := in.Access.order(), in.Access.Value
	switch {
	case a.draft.seed().role == tiling || !v.Place.InFile() || g.Rows == 1 || g.Cols == 1 || g.Block > 0:
	case order == matrix.ColMajor:
		in.Dst = a.register(g.DType, g.Rows, g.Cols, order)
		in.Dst.gathers = true
	case g.Order != order && g.Cols*v.DType.Size() > dense.TurnedLineBytes:
		in.A = a.emit(Instruction{Op: Convert, Dst: a.register(g.DType, g.Rows, g.Cols, order), A: g})
	}
	a.emit(in)
}

func (a *assembly) member(m member) {
	t := m.ref.Term
	switch m.role {
	case mapping:
		a.value(m.ref)
	case writing:
		a.store(m.ref, a.value(m.panels[0]))
	case projecting:
		a.define(m.ref, a.project(m))
	case crossing:
		a.cross(m)
	case foldingDown, foldingAcross:
		a.fold(m)
	case factoring:
		r := a.register(matrix.Float64, t.Rows, t.Cols, matrix.RowMajor)
		r.Block, r.Kept = t.Block, false
		a.store(m.ref, a.emit(Instruction{Op: PanelR, Dst: r, A: a.value(t.A())}))
	case expanding:
		in := Instruction{Op: PanelQ, A: a.value(t.A())}
		if len(t.Operands) > 1 {
			stacked, _ := a.access(t.Operands[1]) // a PanelQ is always stored
			in.B = a.register(matrix.Float64, t.Operands[1].Rows(), t.Cols, stacked.order())
			in.B.Block, in.B.Kept = t.Block, false
			a.emit(Instruction{Op: Load, Dst: in.B, Access: stacked})
		}
		in.Dst = a.register(t.DType, t.Rows, t.Cols, a.order)
		a.define(m.ref, a.emit(in))
	}
}

// project multiplies in runs that the device can sum, and adds those up in float64.
func (a *assembly) project(m member) *Register {
	dtype := a.operandType(m.ref.Term)
	panel, resident := a.as(m.panels[0], dtype), &Resident{Operand: a.operand(m.whole, dtype)}
	a.residents = append(a.residents, resident)
	var sum *Register
	for start := 0; start < panel.Cols; start += compute.MaxRun {
		in := Instruction{Op: Project, A: panel, Resident: resident, Span: Span{start, min(compute.MaxRun, panel.Cols-start)}}
		in.Dst = a.register(compute.SumType(dtype), m.ref.Rows(), m.ref.Cols(), a.order)
		resident.Sample = in
		switch run := a.emit(in); {
		case panel.Cols <= compute.MaxRun:
			return run
		case sum == nil:
			sum = a.emit(Instruction{Op: Convert, Dst: a.register(matrix.Float64, run.Rows, run.Cols, run.Order), A: run})
		default:
			a.emit(Instruction{Op: AddUp, Dst: sum, A: run})
		}
	}
	return sum
}

func (a *assembly) cross(m member) {
	t := m.ref.Term
	dtype := a.operandType(t)
	total := &Total{Sums: matrix.Dense(matrix.Float64, t.Rows, t.Cols, matrix.RowMajor), Triangle: t.Gram()}
	total.Partial.Layout = matrix.Dense(compute.SumType(dtype), t.Rows, t.Cols, matrix.RowMajor)
	a.deliver(total, m, matrix.RowMajor)
	a.totals = append(a.totals, total)
	a.emit(Instruction{Op: Cross, A: a.as(m.panels[0], dtype), B: a.as(m.panels[1], dtype), Total: total})
}

func (a *assembly) fold(m member) {
	t, arg := m.ref.Term, m.panels[0]
	key := foldOf{t.Fold, arg}
	in := Instruction{Op: FoldDown, Term: t, A: a.as(arg, arg.Term.DType.Float())}
	if m.role == foldingAcross {
		if a.sideways[key] == nil {
			in.Op, in.Dst = FoldAcross, a.register(matrix.Uint8, arg.Rows(), t.Fold.ColumnBytes(), matrix.RowMajor)
			a.sideways[key] = a.emit(in)
		}
		result := a.register(t.DType, m.ref.Rows(), m.ref.Cols(), matrix.RowMajor)
		a.define(m.ref, a.emit(Instruction{Op: FoldResult, Term: t, Dst: result, A: a.sideways[key]}))
		return
	}
	if a.downward[key] == nil {
		in.Total = &Total{Fold: t.Fold, Cols: t.Cols}
		a.downward[key], a.totals = in.Total, append(a.totals, in.Total)
		a.emit(in)
	}
	a.deliver(a.downward[key], m, matrix.ColMajor)
}

// deliver sends a total to the outputs that it is, and keeps it if more is done with it.
func (a *assembly) deliver(total *Total, m member, order matrix.Order) {
	t := m.ref.Term
	for _, out := range a.draft.members {
		if out.role == delivering && out.ref.Term.A().Term == t {
			total.Results = append(total.Results, Result{t, a.keeper.keep(out.ref, order)})
		}
	}
	if a.draft.outlasts(m) {
		total.Results = append(total.Results, Result{t, a.keeper.keep(m.ref, order)})
	}
}
