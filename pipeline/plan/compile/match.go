package compile

import (
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/draft"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// match picks a table's fields wherever its mask is true. Tiles give those places out of
// order, so they wait in a total until the end of the band.
func (a *assembler) match(m draft.Member) {
	c, t := a.code, m.Ref.Term
	in := instruction{Opcode: program.Append, Flip: m.Ref.Flip, Term: t, Table: c.store.Table(t), Access: a.pass.keep(t.Ref(), matrix.RowMajor)}
	if m.Role == draft.Collecting {
		const mostBytes, shareOfArena = 32 << 20, 8
		bytes := in.Table.MatchBytes()
		rows := min(float64(min(mostBytes, int(c.store.budget.Arenas[program.Host])/shareOfArena)/bytes), float64(t.Rows)*float64(t.Matched))
		in.Total = &program.Total{Form: program.Band{Rows: round.Up(int(rows)+1, 8), Bytes: bytes}, Cols: 1}
		a.Totals = append(a.Totals, in.Total)
	}
	var sources []*register
	fields, mask := m.Panels[:len(in.Table.Fields)], m.Panels[len(in.Table.Fields)]
	for _, field := range fields {
		sources = append(sources, c.value(field))
	}
	g := c.as(mask, mask.Term.DType.Float())
	a.Tables = append(a.Tables, in.Table)
	c.emit(in, append(sources, c.convert(g, g.DType, matrix.RowMajor.Turned(in.Flip)))...)
}
