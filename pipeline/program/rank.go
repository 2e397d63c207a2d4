package program

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/kernels"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// Ranking is the same epilogue with a Rank in place of all that uses the tile, which need then
// never be computed. It is nil unless a GPU only takes the tile through a chain of maps that it
// can search, into one ranking. The two programs have the same registers, so only one may be placed.
func (p *Program) Ranking(summands int) *Program {
	ranking := &Program{Rows: p.Rows, Cols: p.Cols, Registers: p.Registers, External: p.External}
	rank := Instruction{Opcode: Rank, Space: Device, Sources: []*Register{p.External}}
	scores := rank.Sources[:1:1] // the tile, and what each link makes of it
	for _, in := range p.Instructions {
		isScore := func(g *Register) bool { return slices.Contains(scores, g) }
		arg := slices.IndexFunc(in.Sources, isScore)
		if arg < 0 && in.Total == nil && in.Opcode != Store {
			ranking.Instructions = append(ranking.Instructions, in)
			continue
		}
		if arg < 0 || rank.Total != nil || in.Space != Device || in.Sources[arg] != scores[len(scores)-1] || in.Sources[arg].DType != matrix.Float32 {
			return nil
		}
		switch others := slices.Delete(slices.Clone(in.Sources), arg, arg+1); {
		case in.Opcode == FoldDown:
			rank.Term, rank.Total = in.Term, in.Total
		case in.Opcode == Map && !slices.ContainsFunc(others, isScore):
			rank.Chain = append(rank.Chain, kernels.Link{Map: in.Term.Map, Arg: arg})
			rank.Sources, scores = append(rank.Sources, others...), append(scores, in.Dst)
		default:
			return nil
		}
	}
	if rank.Total == nil || !kernels.HasSearch(fold.Top{K: rank.Total.Ranks()}, summands, rank.Chain) {
		return nil
	}
	ranking.Instructions = append(ranking.Instructions, rank)
	ranking.ShareMemory()
	return ranking
}
