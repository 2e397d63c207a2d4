package compile

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/compute/screen"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/cost"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/draft"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// screenable reports whether the device could screen a product. One of bytes is quick as it is.
func (s *Store) screenable(product *term.Term) bool {
	return s.budget.Limits.Device.Shared && s.FactorType(product).IsFloat() && product.A().Cols() <= compute.MaxSubtotal
}

func (s *scoring) search() *program.Search {
	return &program.Search{Score: s.Score, DType: s.product.Term.DType}
}

// screens reports whether a sweep does best to search a product in place of making it, and
// if so leaves that to the fold that ranks its rows.
func (a *assembler) screens(product draft.Member) bool {
	c, t := a.code, product.Ref.Term
	user, only := a.pass.onlyUser(product)
	if !only || user.Role != draft.FoldingAcross || !c.store.screenable(t) {
		return false
	}
	f, rows, summands := user.Ref.Term.Fold, product.Ref.Cols(), t.A().Cols()
	s := a.pass.score(product.Ref.T(), f, user.Panels[0].T())
	if s == nil {
		return false
	}
	search, machine := s.search(), cost.Of(c.store.budget)
	search.Cols = screen.ColsFor(rows)
	made := cost.Work{cost.Multiply: machine.Multiplying(t.Flops(), t.DType), cost.Cache: product.Ref.Bytes() * float64(1+len(s.Nodes))}
	if !c.store.budget.Limits.Device.QuickBytes() || machine.Seconds(machine.Searching(search, rows, product.Length, summands), cost.Alone) > machine.Seconds(made, cost.Alone) {
		return false
	}
	a.screened[foldOf{f, user.Panels[0]}] = func(states *register) *register {
		resident := &program.Resident{Program: a.pass.RowMajorFactor(product.Whole.T(), t.DType), Search: search}
		panel := c.convert(c.value(product.Panels[0]), t.DType, matrix.RowMajor)
		sources := []*register{panel, c.room(screen.FactorBytes(search.Cols, summands, t.DType)), c.room(s.WorkBytes(rows, search.Cols, t.DType))}
		for _, operand := range s.operands {
			search.Operands = append(search.Operands, c.as(operand.T(), operand.dtype))
		}
		a.Residents = append(a.Residents, resident)
		return c.emit(instruction{Opcode: program.Screen, Term: t, Dst: states, Resident: resident, Search: search}, append(sources, search.Operands...)...)
	}
	return true
}

// room is a register of that many bytes, which an instruction uses as it likes.
func (c *compiler) room(bytes int) *register { return c.buffer(matrix.Uint8, round.Up(bytes, 8)) }

// Screening is a search of a tiled product, with the program that makes its operands for each piece.
type Screening struct {
	*program.Search
	Program *program.Program
	// Fields has, for a table of matches, the register of each field that the search does not work out itself.
	Fields []*program.Register
}

// Screening compiles a search of the seed, for one triangle if that is asked for. It is nil
// unless the draft only ranks the seed's columns, or only collects its matches.
func (p *Pass) Screening(triangle bool) *Screening {
	seed := p.Draft.Seed()
	user, only := p.onlyUser(seed)
	if !only || !p.store.screenable(seed.Ref.Term) || user.Role != draft.FoldingDown && (user.Role != draft.Collecting || triangle) ||
		slices.ContainsFunc(p.Draft.Members[1:], func(m draft.Member) bool { return m.Role != user.Role && m.Role != draft.Delivering }) {
		return nil
	}
	fields, results := user.Panels[:len(user.Panels)-1], slices.Clone(user.Panels[len(user.Panels)-1:])
	for _, field := range fields {
		if p.dependsOn(field, seed.Ref.Term) {
			results = append(results, field)
		}
	}
	s := p.score(seed.Ref, user.Ref.Term.Fold, results...)
	if s == nil {
		return nil
	}
	c := p.store.newCompiler(seed.Ref.Rows(), seed.Ref.Cols(), matrix.RowMajor)
	code := &Screening{Search: s.search(), Program: c.program, Fields: make([]*register, len(fields))}
	for _, operand := range s.operands {
		if code.Operands = append(code.Operands, c.as(operand.Ref, operand.dtype)); triangle {
			code.Twins = append(code.Twins, c.as(operand.T(), operand.dtype))
		}
	}
	for i, field := range fields {
		if !slices.Contains(results[1:], field) {
			code.Fields[i] = c.value(field)
		}
	}
	for _, g := range slices.Concat(code.Operands, code.Twins, code.Fields) {
		if g != nil && g.Use == program.Passing {
			g.Use = program.Lasting
		}
	}
	c.program.ShareMemory()
	return code
}
