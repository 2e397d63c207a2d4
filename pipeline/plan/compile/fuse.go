package compile

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// fuseMaps makes one instruction of each pair of maps in op.Fusions, where nothing else
// needs what the first makes.
func fuseMaps(p *program.Program, result *register) {
	uses, makers := map[*register]int{result: 1}, map[*register]*instruction{}
	for _, in := range p.Instructions {
		for _, g := range in.Sources {
			uses[g]++
		}
	}
	for i := range p.Instructions {
		outer := &p.Instructions[i]
		if outer.Opcode != program.Map {
			continue
		}
		makers[outer.Dst] = outer
		between, inner := outer.A(), makers[outer.A()]
		// A map that broadcasts all its operands stays, for the plan to show how large it is.
		sameSize := func(g *register) bool { return g.Layout == outer.Dst.Layout && g.Position == outer.Dst.Position }
		if inner == nil || uses[between] > 1 || between.Use != program.Passing || !sameSize(between) || !slices.ContainsFunc(inner.Sources, sameSize) {
			continue
		}
		if n := slices.IndexFunc(op.Fusions, func(f op.Fusion) bool { return f.Outer == outer.Term.Map && f.Inner == inner.Term.Map }); n >= 0 {
			fused := *outer.Term
			fused.Map = op.Fusions[n].Map
			outer.Term, outer.Sources, *inner = &fused, slices.Concat(inner.Sources, outer.Sources[1:]), instruction{}
		}
	}
	p.Instructions = slices.DeleteFunc(p.Instructions, func(in instruction) bool { return in.Opcode == 0 })
}
