package compile

import (
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/qr"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/draft"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// absorb takes each panel into a running triangular factor.
func (a *assembler) absorb(m draft.Member) {
	total := &program.Total{Form: qr.Running{Rows: m.Ref.Rows(), Cols: m.Ref.Cols()}, Cols: m.Ref.Cols()}
	a.deliver(total, m, false)
	var parts []*register
	for _, panel := range m.Panels {
		parts = append(parts, a.code.value(panel))
	}
	a.Totals = append(a.Totals, total)
	a.code.emit(instruction{Opcode: program.Absorb, Total: total}, parts...)
}

// HostMatrix compiles the program that makes r in place, in a matrix on the host that has that layout.
func (p *Pass) HostMatrix(r term.Ref, l matrix.Layout) *program.Program {
	c := p.store.newCompiler(r.Rows(), r.Cols(), l.Order)
	g := c.convert(c.value(r), l.DType, l.Order)
	g.Use, c.program.External = program.Borrowed, g
	c.program.ShareMemory()
	return c.program
}

// Results finds places for what the members of a solver's draft give.
func (p *Pass) Results() []program.Result {
	var all program.Total
	for _, m := range p.Draft.Members {
		if m.Role == draft.Solving {
			(&assembler{pass: p}).deliver(&all, m, false)
		}
	}
	return all.Results
}
